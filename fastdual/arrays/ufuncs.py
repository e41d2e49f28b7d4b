"""Ufuncs with their options and methods, and NumPy's other elementwise functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastdual_kernels.graph import BOOL

from ..numbers import as_numpy, is_scalar
from ..rules.common import is_integer
from ..table import PRIMITIVES, Primitive, known
from .array import Array, member
from .cells import dtype_of, session, unsupported, where
from .convert import asarray, astype, for_promotion
from .declaring import into, numpy
from .mapping import elementwise, mapped
from .reductions import accumulated, reduced

P = PRIMITIVES


def ufunc_call(
    primitive: Primitive, *args: Any, out: Any = None, dtype: Any = None, **options: Any
) -> Any:
    mask = options.pop("where", True)
    for kind in map(type, args):
        if kind.__module__.startswith(("pandas", "xarray")):
            unsupported(f"a {kind.__name__} aligns by label and skips NaN; use its .to_numpy()")
    if options.keys() - {"casting", "order", "subok"} or len(args) > primitive.arity + 1:
        raise TypeError(f"{primitive.name} is given arguments that it does not take")
    args, out = args[: primitive.arity], args[-1] if len(args) > primitive.arity else out
    if dtype is not None:
        args = tuple(astype(asarray(arg), dtype) for arg in args)
    if all(map(is_scalar, args)):
        if all(dtype_of(arg).kind in "bi" for arg in args):
            args = tuple(map(as_numpy, args))
        result = as_numpy(primitive(*args))
    else:
        result = elementwise(primitive, *args)
    if mask is not True:
        result = mapped(where, mask, result, math.nan if out is None else out)
    if out is not None:
        require_same_kind(result, out[0] if type(out) is tuple else out)
    return into(out, result)


def require_same_kind(result: Any, target: Any) -> None:
    dtype = asarray(result).dtype
    if dtype.kind != "O" and not np.can_cast(dtype, target.dtype, "same_kind"):
        raise TypeError(f"cannot cast a result of {dtype} to {target.dtype}")


def ufunc_method(ufunc: np.ufunc, name: str, *args: Any, **options: Any) -> Any:
    entry = known(ufunc)
    assert entry is not None
    if name == "outer":
        a, b = map(asarray, args)
        return ufunc_call(entry.model, a[(..., *[None] * b.ndim)], b, **options)  # type: ignore[arg-type]
    if name == "at":
        target, indices, *values = args
        for index, *value in zip(
            *map(np.ravel, np.broadcast_arrays(indices, *values)), strict=True
        ):
            target[index] = entry.model(target[index], *value)
        return None
    array, axis = args[0], args[1] if args[1:] else options.pop("axis", 0)
    if name == "reduce":
        return reduced(array, entry.model, ufunc.identity, axis, **options)
    if name == "accumulate":
        return accumulated(array, entry.model, axis, **options)
    raise NotImplementedError(name)


@member("__array_ufunc__")
def _array_ufunc(_: Array, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
    return session().call(ufunc if method == "__call__" else getattr(ufunc, method), args, options)


@member("__array_function__")
def _array_function(_: Array, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    return session().call(function, args, kwargs)


def each(function: Callable[..., Any], *args: Any) -> Any:
    return as_numpy(function(*args)) if all(map(is_scalar, args)) else mapped(function, *args)


@numpy("where")
def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise NotImplementedError("the length of the result depends on the point")

    def choose(c: Any, a: Any, b: Any) -> Any:
        return where(c if dtype_of(c) == BOOL else c != 0, a, b)

    dtype = np.result_type(*map(for_promotion, choices))
    return astype(asarray(mapped(choose, condition, *choices)), dtype)


@numpy("clip", method=True)
def clip(
    x: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    for name, bounds in (("maximum", (a_min, min)), ("minimum", (a_max, max))):
        for bound in (bound for bound in bounds if bound is not None):
            x = ufunc_call(P[name], x, bound)
    return into(out, x)


@numpy("round around", method=True)
def _round(x: Any, decimals: int = 0, out: Any = None) -> Any:
    unit = 10.0 ** abs(int(decimals))

    def rounded(value: Any) -> Any:
        if is_integer(value) and decimals >= 0:
            return value
        return P["rint"](value * unit) / unit if decimals >= 0 else P["rint"](value / unit) * unit

    return into(out, each(rounded, x))


@numpy("isclose")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return each(
        lambda x, y: ((abs(x - y) <= atol + rtol * abs(y)) & P["isfinite"](y)) | (x == y), a, b
    )


@numpy("nan_to_num")
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    def replaced(value: Any) -> Any:
        most = float(np.finfo(np.result_type(dtype_of(value), np.float32)).max)
        value = where(value == math.inf, most if posinf is None else posinf, value)
        value = where(value == -math.inf, -most if neginf is None else neginf, value)
        return where(value != value, nan, value)

    return into(None if copy or is_scalar(x) else x, each(replaced, x))


@numpy("angle")
def _angle(z: Any, deg: bool = False) -> Any:
    angle = each(lambda v: P["arctan2"](P["imag"](v), P["real"](v)), z)
    return angle * (180 / math.pi) if deg else angle


@numpy("select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    pairs = reversed(list(zip(condlist, choicelist, strict=True)))
    return functools.reduce(lambda rest, pair: _where(*pair, rest), pairs, default)


@numpy("piecewise")
def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    x = asarray(x)
    conditions = list(condlist) if isinstance(condlist, (list, tuple)) else [condlist]
    if len(funclist) == len(conditions) + 1:
        conditions.append(each(P["logical_not"], functools.reduce(P["logical_or"], conditions)))
    result = asarray(mapped(lambda _: 0, x), x.dtype)
    for condition, piece in zip(conditions, funclist, strict=True):
        value = session().call(piece, [x[condition], *args], kwargs) if callable(piece) else piece
        result[condition] = value
    return result


@numpy("copyto")
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    into(dst, src if where is True else _where(where, src, dst))


def _declare(name: str, function: Callable[..., Any]) -> None:
    numpy(name)(lambda *args: each(function, *args))


for _name in ("real", "imag"):
    _declare(_name, P[_name])
    setattr(Array, _name, property(lambda array, name=_name: asarray(each(P[name], array))))  # type: ignore[misc]
Array.conj = Array.conjugate = lambda array: each(P["conjugate"], array)  # type: ignore[attr-defined]
_declare("fix", P["trunc"])
_declare("ldexp", P["ldexp"])
_declare("isposinf", lambda x: x == math.inf)
_declare("isneginf", lambda x: x == -math.inf)
_declare("isreal", lambda x: P["imag"](x) == 0)
_declare("iscomplex", lambda x: P["imag"](x) != 0)
numpy("divmod")(lambda a, b: tuple(ufunc_call(P[n], a, b) for n in ("floor_divide", "remainder")))
numpy("allclose")(lambda *args, **options: asarray(isclose(*args, **options)).all())  # type: ignore[attr-defined]
numpy("array_equal")(lambda a, b: np.shape(a) == np.shape(b) and asarray(asarray(a) == b).all())  # type: ignore[attr-defined]


def modf(x: Any) -> list[Any]:
    whole = P["trunc"](x)
    return [P["copysign"](where(P["isinf"](x), 0.0, x - whole), x), whole]


def frexp(x: Any) -> list[Any]:
    exponent = P["binary_exponent"](x)
    return [P["ldexp"](x, -exponent), as_numpy(exponent, np.dtype(np.int64))]


numpy("modf")(lambda x: tuple(mapped(modf, x)))
numpy("frexp")(lambda x: tuple(mapped(frexp, x)))
