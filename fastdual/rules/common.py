"""What rules share: test domains, the two trivial maps, and questions about a number's type."""

import numbers
from typing import Any

import numpy as np

ANY = (-4.0, 4.0)
POSITIVE = (0.25, 4.0)
UNIT = (-0.9, 0.9)


def same(t: Any, *_: Any) -> Any:
    return t


def negated(t: Any, *_: Any) -> Any:
    return -t


def plain_type(x: Any) -> type:
    return getattr(x, "_type", type(x))


def is_complex(x: Any) -> bool:
    kind = plain_type(x)
    return issubclass(kind, numbers.Complex) and not issubclass(kind, numbers.Real)


def is_integer(x: Any) -> bool:
    return issubclass(plain_type(x), (int, np.integer, np.bool_))


def constant(x: Any) -> Any:
    """The value of a plain real number or of a constant in a graph; else None."""
    node = getattr(x, "node", None)
    if node is not None and node.op == "const":
        x = node.attr.real if node.attr.imag == 0 else None
    return x if isinstance(x, numbers.Real) else None
