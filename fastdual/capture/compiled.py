"""Calls of compiled functions: numba's are followed in their source, and others are opaque."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np

from fastdual_kernels import foreign
from fastdual_kernels.graph import F64

from .. import arrays
from ..errors import needs_rule
from ..numbers import Carrier, Number, Traced, as_numpy, as_python, traced
from .frozen import frozen_names, source_of
from .native import folded, most_varying


def numba_call(run: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """As its compiled form would compute: with frozen globals, and integers that wrap."""
    if run.graph is None and not most_varying(run, None, args, kwargs):
        return folded(run, function, args, kwargs)
    dispatcher, source = getattr(function, "_dispatcher", function), source_of(function)
    if run.is_outside(function):
        run.outside.guard_identity(function)
        run.outside.pin(source)
        run.frozen_by_numba[source] = run.outside.call(frozen_names, [dispatcher], None)
    else:
        run.frozen_by_numba[source] = frozen_names(dispatcher)
    if dispatcher is not function:
        return arrays.elementwise(lambda *point: run.call(source, point), *args)
    signatures: Any = getattr(function, "nopython_signatures", ())
    if len(signatures) == 1 and not function._can_compile and not kwargs:
        args = list(map(_declared, args, signatures[0].args))
        return _declared(run.call(source, args), signatures[0].return_type)
    return run.call(source, args, kwargs)


def _declared(value: Any, kind: Any) -> Any:
    """`value` in the scalar type that a signature gives it."""
    is_scalar = isinstance(value, (Number, int, float)) and hasattr(kind, "bitwidth")
    return (
        (as_python if kind.bitwidth >= 64 else as_numpy)(value, np.dtype(kind.name))
        if is_scalar
        else value
    )


def is_scalar_function(function: Any, args: list[Any], kwargs: dict[str, Any]) -> bool:
    """Whether it maps these arguments, as doubles, to one double."""
    if isinstance(function, np.ufunc):
        types = "d" * len(args) + "->d"
        is_real = not any(arrays.asarray(arg).dtype.kind == "c" for arg in args)
        return not kwargs and types in function.types and is_real
    doubles = (ctypes.c_double,) * (len(args) + 1)
    return (
        hasattr(function, "restype") and (function.restype, *(function.argtypes or ())) == doubles
    )


def opaque_call(run: Any, function: Any, args: list[Any]) -> Any:
    """Right for values that are not differentiated. A derivative that needs it is an error."""
    name = getattr(function, "__name__", "a C function")

    def at_point(*point: Any) -> Any:
        if any(isinstance(x, Carrier) for x in point):
            raise needs_rule(name)
        if run.graph is None:
            return function(*point)
        nodes = [traced(x, run.graph).node.cast(F64) for x in point]
        return Traced(_foreign(_Identity(function), len(point), name)(run.mask, *nodes))

    if run.is_outside(function):
        run.outside.guard_identity(function)
    return arrays.elementwise(at_point, *args)


class _Identity:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: Any) -> bool:
        return self.value is other.value


@functools.lru_cache(maxsize=256)
def _foreign(key: _Identity, arity: int, name: str) -> foreign.Foreign:
    if isinstance(key.value, np.ufunc):
        return foreign.calling_python(key.value, arity, name)
    return foreign.at_address(ctypes.cast(key.value, ctypes.c_void_p).value or 0, key.value, name)
