"""Fractions: exact wherever the result is rational, and floats elsewhere, as in Python."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ...table import Base, Primitive, register_base
from .common import PROTOCOLS, RATIONAL

_STAY_RATIONAL = {
    *("fma", "power_term", "ldexp", "copysign", "log_domain", "one_minus_square", "square_guard"),
    *("ceil", "trunc", "rint", "round_decimal", "fmod", "nearest_remainder"),
    *("ratio", "muladd", "with_slope", "xdivy"),
}


def _apply(primitive: Primitive, args: Sequence[Any]) -> Any:
    if primitive.body is not None:
        return primitive.body(*args)
    args = [int(arg) if isinstance(arg, (np.integer, np.bool_)) else arg for arg in args]
    inexact = [arg for arg in args if not isinstance(arg, (int, Fraction))]
    if primitive.kind == "compare" or primitive.name == "where":
        return PROTOCOLS[primitive.name](*args)  # exact beside floats too
    rational = primitive.name != "power" or (not inexact and args[1].denominator == 1)
    exact = primitive.definition if primitive.name in _STAY_RATIONAL else None
    exact = PROTOCOLS.get(primitive.name, exact)
    if rational and not inexact and exact is not None:
        try:
            return exact(Fraction(args[0]), *args[1:])
        except ZeroDivisionError:
            pass  # floats give the infinity or the NaN
    return primitive(*(_rounded(arg, inexact) for arg in args))


def _rounded(value: Any, beside: Sequence[Any]) -> Any:
    if not isinstance(value, Fraction):
        return value
    if any(isinstance(other, (np.longdouble, np.clongdouble)) for other in beside):
        return np.longdouble(value.numerator) / np.longdouble(value.denominator)
    return float(value)


register_base(Fraction, Base(RATIONAL, _apply, lambda value, example: Fraction(value)))
