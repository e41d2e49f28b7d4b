"""Arrays of dual numbers, stored as NumPy records."""

from . import algebra, functions, linalg, ufuncs
from .array import DualArray, from_pairs, to_pairs
from .layout import dual_dtype

__all__ = [
    "DualArray",
    "algebra",
    "dual_dtype",
    "from_pairs",
    "functions",
    "linalg",
    "to_pairs",
    "ufuncs",
]
