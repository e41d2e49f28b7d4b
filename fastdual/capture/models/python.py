"""Builtins and the `operator` module, which must see through our numbers and arrays."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from fastdual_kernels.graph import C128, F64, I64

from ... import arrays
from ...numbers import Number, Traced, as_python
from ...rules.common import is_complex, is_integer
from ...session import GiveWay
from ...table import PRIMITIVES, model
from .. import protocols
from ..calls import field, invoked
from ..heap import contents, fill
from ..iterators import Cursor, Range
from ..libraries import is_library
from ..native import most_varying
from ..operators import SYMBOLS
from ..variation import Variation


def always(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A model that takes the evaluator first, and serves constant arguments too."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        function.always = True  # type: ignore[attr-defined]
        return model(*names)(function)

    return declare


def type_of(value: Any) -> type:
    return range if type(value) is Range else arrays.type_of(value)


@always("builtins.isinstance")
def _isinstance(run: Any, value: Any, kinds: Any) -> bool:
    return (
        isinstance(value, kinds)
        if type_of(value) is type(value)
        else issubclass(type_of(value), kinds)
    )


@always("builtins.hasattr")
def _hasattr(run: Any, owner: Any, name: str) -> bool:
    if type_of(owner) is not type(owner):
        return hasattr(type_of(owner), name)
    return _getattr(run, owner, name, _hasattr) is not _hasattr


@always("builtins.getattr")
def _getattr(run: Any, owner: Any, name: str, *default: Any) -> Any:
    if default and type_of(owner) is not type(owner) and not hasattr(type_of(owner), name):
        return default[0]
    try:
        return protocols.attribute(run, owner, name)
    except AttributeError:
        if not default:
            raise
        return default[0]


@always("builtins:object.__setattr__")
def _store_field(run: Any, owner: Any, name: str, value: Any) -> None:
    run.touch(owner)
    object.__setattr__(owner, name, value)


@always("builtins.len")
def _len(run: Any, value: Any) -> Any:
    if type(value) is arrays.Array and value.ndim:
        return value.shape[0]
    function = protocols.special(run, value, "__len__")
    return invoked(run, function, [value], {}) if function else protocols.natively(run, len, value)


@always("builtins.range", "numba.prange")
def _range(run: Any, *bounds: Any) -> Any:
    if not any(type(bound) is Traced and bound.node.op != "const" for bound in bounds[:2]):
        return range(*bounds)
    if not all(map(is_integer, bounds)):
        raise TypeError("the bounds of a range must be integers")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return Range(as_python(start, I64), as_python(stop, I64), range(0, 1, step).step)


@always("builtins.reversed")
def _reversed(run: Any, value: Any) -> Any:
    if type(value) is Range:
        count = (
            value.stop - value.start + value.step - (1 if value.step > 0 else -1)
        ) // value.step
        value = Range(value.start + (count - 1) * value.step, value.start - value.step, -value.step)
    elif isinstance(value, (range, list, tuple, arrays.Array)):
        value = value[::-1]
    else:
        return Cursor(protocols.natively(run, lambda items: list(reversed(items)), value))
    return protocols.iterator(run, value)


@always("builtins.abs", "operator.abs")
def _abs(run: Any, value: Any) -> Any:
    return protocols.unary(run, "abs", value)


@always("builtins.bool", "operator.truth")
def _bool(run: Any, value: Any = False) -> Any:
    return as_python(protocols.truth(run, value))


def _scalar(value: Any) -> Any:
    return value.item() if type(value) is arrays.Array else value


@always("builtins.float")
def _float(run: Any, value: Any = 0.0) -> Any:
    value = _scalar(value)
    if function := protocols.special(run, value, "__float__"):
        return invoked(run, function, [value], {})
    if isinstance(value, Number) and is_complex(value):
        raise TypeError("float() argument must be a real number, not 'complex'")
    return (
        as_python(value, F64)
        if isinstance(value, Number)
        else protocols.natively(run, float, value)
    )


def whole(run: Any, rounding: str, value: Any) -> Any:
    """A Python integer. Where there is none that a kernel can hold, Python has the last word."""
    value = _scalar(value)
    if is_integer(value):
        return as_python(value, I64)
    while isinstance(value, Number) and type(value) is not Traced:
        value = value.re  # type: ignore[attr-defined]
    if type(value) is not Traced:
        return _ROUNDINGS[rounding](value)
    run.raise_where(value != value, ValueError("cannot convert float NaN to integer"))
    run.raise_where(PRIMITIVES["isinf"](value), OverflowError("cannot convert infinity to integer"))
    is_huge = (abs(value) >= 2.0**62) & PRIMITIVES["isfinite"](value)
    run.give_way_where(is_huge, "an integer outgrows 64 bits")
    return as_python(PRIMITIVES[rounding](value), I64)


_ROUNDINGS: dict[str, Callable[[Any], int]] = {
    "trunc": int,
    "floor": math.floor,
    "ceil": math.ceil,
    "rint": round,
}


@always("builtins.int")
def _int(run: Any, value: Any = 0, *base: Any) -> Any:
    return (
        whole(run, "trunc", value)
        if isinstance(value, (Number, arrays.Array))
        else protocols.natively(run, int, value, *base)
    )


@always("builtins.round")
def _round(run: Any, number: Any, ndigits: Any = None) -> Any:
    if type(number) is not Traced:
        return round(number, ndigits)
    if ndigits is None or (is_integer(number) and ndigits >= 0):
        return whole(run, "rint", number)
    if not number.python:
        return run.call(np.round, [number, ndigits])
    if abs(ndigits) > 22 or is_integer(number):
        raise GiveWay("it rounds to a power of ten that is not exact")
    return PRIMITIVES["round_decimal"](number, ndigits)


@model("builtins.complex")
def _complex(real: Any = 0, imag: Any = 0) -> Any:
    return as_python(_scalar(real), C128) + as_python(_scalar(imag)) * 1j


def _copied(run: Any, value: Any, copies: dict[int, Any] | None) -> Any:
    """A deep copy has `copies`, by the id of their originals."""
    if copies is not None and id(value) in copies:
        return copies[id(value)]
    if isinstance(value, Number):
        return value
    if isinstance(value, tuple):
        parts = value if copies is None else (_copied(run, part, copies) for part in value)
        return tuple.__new__(type(value), parts)
    is_users = hasattr(value, "__dict__") and not is_library(type(value)) and not callable(value)
    is_users = is_users and not isinstance(value, (Enum, arrays.Array))
    if type(value) is arrays.Array:
        made = arrays.duplicate(value)
    elif type(value) in (list, dict) or is_users:
        made = value.__new__(type(value))
    elif most_varying(run, None, [value], {}) == Variation.BY_POINT and not callable(value):
        arrays.unsupported(f"a {type(value).__name__} of computed values is copied")
    else:
        return protocols.natively(run, copy.copy if copies is None else copy.deepcopy, value)
    if copies is not None:
        copies[id(value)] = made
    if type(value) is not arrays.Array:
        if any(protocols.special(run, value, name) for name in ("__copy__", "__deepcopy__")):
            arrays.unsupported("a class has its own way of copying")
        form, parts = contents(value)
        parts = tuple(field(run, value, name) for name in form) if is_users else parts
        fill(made, form, parts if copies is None else _copied(run, parts, copies))
        run.born(made)
    return made


always("copy.copy")(lambda run, value: _copied(run, value, None))
always("copy.deepcopy")(lambda run, value: _copied(run, value, {}))
always("builtins.type")(lambda run, value, *rest: type(value, *rest) if rest else type_of(value))
always("builtins.callable")(lambda run, value: callable(value))
always("builtins.iter")(lambda run, value: protocols.iterator(run, value))
always("builtins.setattr")(lambda run, *args: protocols.set_attribute(run, *args))
always("builtins.super")(lambda run, *args: super(*args))
always("builtins.divmod")(
    lambda run, a, b: tuple(protocols.binary(run, s, a, b) for s in ("//", "%"))
)
always("builtins.pow")(
    lambda run, a, b, *m: pow(a, b, *m) if m else protocols.binary(run, "**", a, b)
)
always("operator.getitem")(lambda run, *args: protocols.item(run, *args))
always("operator.setitem")(lambda run, *args: protocols.set_item(run, *args))
always("operator.index")(
    lambda run, value: as_python(value) if is_integer(value) else operator.index(value)
)
for _name in ("neg", "pos", "invert"):
    always(f"operator.{_name}")(lambda run, value, name=_name: protocols.unary(run, name, value))
for _symbol, (_method, _) in SYMBOLS.items():
    always(f"operator.__{_method}__")(
        lambda run, a, b, symbol=_symbol: protocols.binary(run, symbol, a, b)
    )


class _Unchanged:
    """A context in which nothing is different."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: Any) -> None:
        return None


@always("numpy.errstate")
def _errstate(run: Any, **settings: str) -> Any:
    if "raise" in settings.values():
        arrays.unsupported(
            "np.errstate asks for exceptions, which NumPy's numbers do not raise here"
        )
    return _Unchanged()


@always("numpy:vectorize.__call__")
def _vectorized(run: Any, wrapper: Any, *args: Any) -> Any:
    function, excluded, signature = (
        protocols.attribute(run, wrapper, n) for n in ("pyfunc", "excluded", "signature")
    )
    if protocols.truth(run, excluded) or signature:
        arrays.unsupported("np.vectorize has `excluded` or `signature`")
    return arrays.asarray(arrays.elementwise(lambda *point: run.call(function, point), *args))
