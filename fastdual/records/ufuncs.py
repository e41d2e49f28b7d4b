"""NumPy's two protocols on a DualArray: ufuncs with their options, and the other functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..errors import ArgumentValueError, UnsupportedError
from ..numbers import Dual
from ..table import Primitive
from .array import (
    HANDLERS,
    DualArray,
    as_dual_array,
    joined,
    to_pairs,
)
from .elementwise import elementwise, operation, primitive_of

Handler = TypeVar("Handler", bound=Callable[..., Any])

_REDUCTIONS: dict[tuple[np.ufunc, str], Callable[..., Any]] = {
    (np.add, "reduce"): np.sum,
    (np.add, "accumulate"): np.cumsum,
    (np.multiply, "reduce"): np.prod,
    (np.multiply, "accumulate"): np.cumprod,
    (np.maximum, "reduce"): np.max,
    (np.minimum, "reduce"): np.min,
}


def handles(*functions: Any) -> Callable[[Handler], Handler]:
    """Declare what NumPy's `functions` do to duals. `out=` is dealt with for all of them."""

    def declare(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return declare


def lacking(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"{name} is not defined for a DualArray, and would lose its ε; "
        "write it in functions that are, or apply it to `.re` and `.ep` as its derivative demands"
    )


def is_dual(value: Any) -> bool:
    return isinstance(value, (DualArray, Dual))


def require_plain(name: str, *values: Any) -> None:
    if any(map(is_dual, values)):
        raise lacking(f"{name} with a dual in that position")


@handles("function")
def call_function(function: Any, /, *args: Any, out: Any = None, **options: Any) -> Any:
    if function in HANDLERS:
        return _stored(HANDLERS[function](*args, **options), out)
    primitive = primitive_of(function)
    if primitive is None or options or len(args) != primitive.arity:
        raise lacking(f"{function.__module__}.{function.__name__}")
    return _stored(elementwise(primitive, args), out)


@handles("ufunc")
def call_ufunc(ufunc: np.ufunc, method: str, /, *args: Any, **options: Any) -> Any:
    if not all(map(_is_ours, args)):
        return NotImplemented
    outs = options.pop("out", None) or (None,) * ufunc.nout
    if (ufunc, method) in _REDUCTIONS:
        return _REDUCTIONS[ufunc, method](*args, out=outs[0], **{"axis": 0, **options})
    if method == "outer":
        first, second = args
        first = first if is_dual(first) else np.asarray(first)
        args = (np.reshape(first, np.shape(first) + (1,) * np.ndim(second)), second)
    elif method != "__call__":
        raise lacking(f"{ufunc.__name__}.{method}")
    where, dtype = options.pop("where", True), options.pop("dtype", None)
    casting = options.pop("casting", "same_kind")
    if options.keys() - {"order", "subok"}:
        raise lacking(f"{ufunc.__name__} with {', '.join(options)}")
    if dtype is not None:
        args = tuple(_cast(arg, dtype) for arg in args)
    if ufunc in HANDLERS:
        results = HANDLERS[ufunc](*args)
    elif (primitive := primitive_of(ufunc)) is None:
        raise lacking(ufunc.__name__)
    elif where is True and _computed_into(outs[0], primitive, args):
        return outs[0]
    else:
        results = elementwise(primitive, args)
    if ufunc.nout == 1:
        return _stored(results, outs[0], where, casting)
    return tuple(_stored(*pair, where, casting) for pair in zip(results, outs, strict=True))


def call_with_scalar(ufunc: np.ufunc, method: str, /, *args: Any, **options: Any) -> Any:
    """A Dual meets an array: the result is a DualArray if one can hold it, else an object array."""
    duals = [arg for arg in args if isinstance(arg, Dual)]
    of_objects = any(isinstance(arg, np.ndarray) and arg.dtype == object for arg in args)
    if not of_objects and all(np.asarray(dual.re).dtype.char not in "OgG" for dual in duals):
        return call_ufunc(ufunc, method, *args, **options)
    boxed = (np.array(arg, dtype=object) if isinstance(arg, Dual) else arg for arg in args)
    return getattr(ufunc, method)(*boxed, **options)


def _is_ours(operand: Any) -> bool:
    """Another library's array has its own turn at a ufunc."""
    known = isinstance(operand, (DualArray, Dual, np.ndarray, np.generic))
    return known or not hasattr(operand, "__array_ufunc__") or hasattr(operand, "_rank")


def _cast(operand: Any, dtype: Any) -> Any:
    return as_dual_array(operand).astype(dtype) if is_dual(operand) else np.asarray(operand, dtype)


def _computed_into(out: Any, primitive: Primitive, args: tuple[Any, ...]) -> bool:
    """Let the kernel write straight into `out`, if that has the result's own type and shape."""
    if not isinstance(out, DualArray):
        return False
    call, pairs = operation(primitive, *args), to_pairs(out)
    (result,) = call.program.outputs
    if not (result.shape and result.dtype == pairs.dtype and pairs.flags.writeable):
        return False
    if any(shape != out.shape for shape in call.shapes):
        return False
    call.kernel.run(call.values, out.shape, out=[pairs])
    return True


def _stored(result: Any, out: Any, where: Any = True, casting: Any = "same_kind") -> Any:
    if out is None:
        if where is True:
            return result
        shape = np.broadcast_shapes(np.shape(result), np.shape(where))
        out = np.zeros_like(as_dual_array(result) if is_dual(result) else result, shape=shape)
    if isinstance(out, DualArray):
        source = as_dual_array(result)
        if np.broadcast_shapes(source.shape, out.shape) != out.shape:
            raise ArgumentValueError(f"out has shape {out.shape}, and the result {source.shape}")
        mask = where if where is True else np.asarray(where)[..., None]
        np.copyto(to_pairs(out), to_pairs(source), casting, mask)
    elif is_dual(result):
        raise UnsupportedError(
            f"storing duals in a plain {type(out).__name__} would lose their ε; "
            "make it a DualArray first, or write `y = y + d` for `y += d`"
        )
    else:
        np.copyto(out, result, casting, where)
    return out


@handles(np.divmod)
def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return np.floor_divide(a, b), np.remainder(a, b)


@handles(np.ldexp)
def _ldexp(x: Any, exponent: Any) -> Any:
    require_plain("ldexp", exponent)
    return joined(np.ldexp(x.re, exponent), np.ldexp(x.ep, exponent))


@handles(np.frexp)
def _frexp(x: Any) -> tuple[Any, Any]:
    exponent = np.frexp(x.re)[1]
    return np.ldexp(x, -exponent), exponent


@handles(np.modf)
def _modf(x: Any) -> tuple[Any, Any]:
    return np.fmod(x, 1), np.trunc(x)
