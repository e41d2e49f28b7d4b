"""New arrays, conversions, and questions about types."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastdual_kernels.graph import F64, I64

from ..numbers import Number, Traced, as_numpy
from ..table import PRIMITIVES
from .array import Array
from .axes import LONG, axis_of, index_of
from .cells import OBJECT, active_graph, cells_of, dtype_of, where
from .convert import LONG_CONSTANT, asarray, duplicate, filled, for_promotion
from .declaring import numpy
from .mapping import mapped
from .shapes import expand_dims, reshape


def _stored(dtype: Any, value: Any) -> Any:
    """Asking for floats leaves an exact base exact."""
    return (
        None
        if dtype is not None and value.dtype == OBJECT and np.dtype(dtype).kind in "fc"
        else dtype
    )


@numpy("asarray asanyarray asarray_chkfinite")
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Array:
    array = asarray(a)
    array = asarray(array, _stored(dtype, array))
    return duplicate(array) if copy else array


@numpy("array")
def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: Any = True,
    ndmin: int = 0,
    order: Any = None,
    subok: bool = False,
) -> Any:
    array = _asarray(object, dtype, copy=copy)
    return expand_dims(array, tuple(range(ndmin - array.ndim))) if ndmin > array.ndim else array


numpy("ascontiguousarray")(lambda a, dtype=None: _array(a, dtype, copy=None, ndmin=1))
numpy("fromiter")(lambda items, dtype, count=-1: _array(list(items), dtype))


@numpy("full")
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = None) -> Array:
    value = asarray(fill_value)
    sizes = list(shape) if isinstance(shape, (tuple, list, Array)) else [shape]
    array = filled(sizes, 0, np.dtype(dtype or value.dtype), LONG_CONSTANT)
    array[...] = value
    return array


@numpy("full_like")
def _full_like(a: Any, fill_value: Any, dtype: Any = None, shape: Any = None) -> Any:
    like = asarray(a)
    if shape is not None:
        return full(shape, fill_value, dtype or like.dtype)
    return asarray(mapped(lambda _, value: value, like, fill_value), dtype or like.dtype)


for _name, _value in (("zeros", 0), ("ones", 1), ("empty", 0)):
    numpy(_name)(
        lambda shape, dtype=None, order=None, value=_value: full(shape, value, dtype or F64)
    )
    numpy(f"{_name}_like")(
        lambda a, dtype=None, *, shape=None, value=_value: _full_like(a, value, dtype, shape)
    )
numpy("broadcast_to")(lambda array, shape: full(shape, array))


def _counted(count: Any) -> Array:
    if active_graph() and type(count) is Traced and count.uniform and count > LONG:
        axis = axis_of(count)
        return Array(cells_of([index_of(axis)], (1,)), I64, (axis,))
    return asarray(np.arange(int(count)))


@numpy("arange")
def _arange(*bounds: Any, dtype: Any = None) -> Array:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = (
        as_numpy(PRIMITIVES["ceil"]((stop - start) / step), I64)
        if bounds[1:] or dtype_of(stop).kind == "f"
        else stop
    )
    kind = np.result_type(*map(dtype_of, (start, stop, step)))
    return asarray(start + _counted(count) * step, dtype or kind)


@numpy("linspace")
def _linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False
) -> Any:
    if asarray(start).ndim or asarray(stop).ndim:
        raise NotImplementedError("linspace between arrays")
    steps = num - 1 if endpoint and num > 1 else num
    step = (stop - start) / steps
    points = mapped(lambda i: where(i == steps, stop, i * step + start), _counted(num))
    return (points, step) if retstep else points


@numpy("meshgrid")
def _meshgrid(*xi: Any, indexing: str = "xy") -> tuple[Any, ...]:
    places = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        places[:2] = 1, 0
    lines = [
        reshape(x, [-1 if i == at else 1 for i in range(len(xi))])
        for x, at in zip(xi, places, strict=True)
    ]
    return tuple(mapped(lambda *point: list(point), *lines))


def _declare_type(kind: type[np.generic]) -> None:
    def converted(value: Any) -> Any:
        return (
            as_numpy(value, np.dtype(kind)) if isinstance(value, Number) else asarray(value, kind)
        )

    numpy(kind.__name__)(converted)


for _kind in (np.float64, np.float32, np.complex128, np.complex64, np.int64, np.bool_):
    _declare_type(_kind)


def _type_or_value(value: Any) -> Any:
    return for_promotion(value) if isinstance(value, (Number, Array)) else value


numpy("result_type")(lambda *values: np.result_type(*map(_type_or_value, values)))
numpy("isscalar")(lambda value: isinstance(value, Number) or np.isscalar(value))
numpy("iterable")(lambda value: value.ndim > 0 if type(value) is Array else np.iterable(value))
numpy("iscomplexobj")(lambda value: asarray(value).dtype.kind == "c")
numpy("isrealobj")(lambda value: asarray(value).dtype.kind != "c")
