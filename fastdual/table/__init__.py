"""The machinery of the rule table: primitives, base types, and the library names that we know."""

from .base import Base, base_of, is_number, like, register_base
from .known import Known, known, model, models_in, own_model
from .primitive import PRIMITIVES, Overloaded, Primitive, Rule, composite, primitive

__all__ = [
    "PRIMITIVES",
    "Base",
    "Known",
    "Overloaded",
    "Primitive",
    "Rule",
    "base_of",
    "composite",
    "is_number",
    "known",
    "like",
    "model",
    "models_in",
    "own_model",
    "primitive",
    "register_base",
]
