"""Between our arrays and ndarrays, nested sequences and flat lists of scalars."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastdual_kernels.graph import I64, Axis, DType, Node

from ..errors import UnsupportedError
from ..numbers import Carrier, Dual, Number, Traced, traced
from ..numbers.traced import is_machine_dtype
from ..session import ACTIVE, GiveWay
from .array import Array, Source, member
from .axes import LONG, axis_of, dense, on_axes, unselected
from .cells import (
    OBJECT,
    Plain,
    active_graph,
    cells_of,
    coerced,
    common_dtype,
    is_plain,
    session,
    unsupported,
)

# Constants are worth unrolling a little further than data: they fold.
LONG_CONSTANT = 64


def wrap(plain: Plain) -> Array:
    """An array with the values that `plain` has now."""
    plain = np.array(plain)
    if plain.dtype == OBJECT:
        return Array(plain, OBJECT)
    if active_graph() and is_machine_dtype(plain.dtype) and max(plain.shape or [0]) > LONG_CONSTANT:
        array = _loaded(session().outside.table(plain), plain.shape, plain.dtype)
    else:
        array = Array(cells_of(plain.flat, plain.shape), plain.dtype)
    array.source = Source(plain, False, list(array.memory))
    return array


def captured(plain: Plain, outside: Any) -> Array:
    """An array that loads from `plain` as it is at each call. Stores do not reach `plain`."""
    extents = [outside.extent(plain, dimension) for dimension in range(plain.ndim)]
    array = _loaded(outside.table(plain), extents, plain.dtype)
    array.source = Source(plain, True, list(array.memory))
    return array


def _loaded(table: Node, extents: Sequence[Any], dtype: DType) -> Array:
    graph = table.graph
    axes: list[Axis | None] = []
    places = [graph.const(0, I64)]
    shape = []
    for extent in extents:
        if extent > LONG:
            axis = axis_of(extent, avoid=sum(axis.bit for axis in axes if axis))
            stride, indices = axis.length, [axis.index]
        else:
            axis, stride = None, graph.const(int(extent), I64)
            indices = [graph.const(i, I64) for i in range(stride.attr)]
        places = [
            i if place.is_const(0) else place * stride + i for place in places for i in indices
        ]
        axes.append(axis)
        shape.append(len(indices))
    loads = (
        Traced(graph.op("load", table, i, attr=None if any(axes) else "inside")) for i in places
    )
    return Array(cells_of(loads, tuple(shape)), dtype, tuple(axes))


def unwrap(array: Array) -> Plain | None:
    """A copy as an ndarray, if no element is a number of ours."""
    if array.constant is not None:
        return array.constant.copy()
    if not array.is_dense:
        return None
    memory, places = array.memory, array.places
    if not all(is_plain(memory[place]) for place in places.flat):
        return None
    cells = array.cells
    return cells if common_dtype(cells.flat) == OBJECT else cells.astype(array.dtype)


@member("__array__")
def _as_ndarray(array: Array, dtype: Any = None, copy: bool | None = None) -> Plain:
    plain = unwrap(array)
    if plain is None:
        unsupported("an array that carries derivatives is passed to code that cannot be followed")
    return np.asarray(plain, dtype)


def asarray(value: Any, dtype: Any = None) -> Array:
    """`np.asarray`: of an array, an ndarray, a scalar, or sequences of these."""
    if not isinstance(value, Array):
        if isinstance(value, (list, tuple)):
            value = _nested(value)
        elif _is_foreign(value):
            value = _from_foreign(value)
        elif isinstance(value, Number) or not hasattr(value, "__len__"):
            value = from_scalars([value], ())
        elif hasattr(value, "__array__") or isinstance(value, range):
            value = wrap(np.asarray(value))
        else:
            value = _nested(list(value))
    return value if dtype is None or np.dtype(dtype) == value.dtype else astype(value, dtype)


def _is_foreign(value: Any) -> bool:
    """Whether it is outside state, or an array of another library's."""
    outside = getattr(ACTIVE.get(), "outside", None)
    is_other = hasattr(value, "__array__") and not isinstance(value, (np.generic, Number))
    return (is_other and type(value) is not np.ndarray) or bool(outside and outside.owns(value))


def _from_foreign(value: Any) -> Array:
    if active_graph() is None or not session().outside.owns(value):
        return wrap(_plain(value))
    array = session().outside.call(_plain, [value], None)
    if type(array) is not Array:
        raise GiveWay(f"kernels do not compute in {array.dtype}")
    return duplicate(array)


def _plain(value: Any) -> Plain:
    if isinstance(value, np.ndarray) and (isinstance(value, np.matrix) or np.ma.is_masked(value)):
        raise UnsupportedError(
            f"a {type(value).__name__} has rules of its own, which would be lost beside a value "
            "that depends on the point; make it a plain array first"
        )
    return np.asarray(value)


def astype(array: Array, dtype: Any) -> Array:
    dtype = np.dtype(dtype)
    if array.constant is not None:
        return wrap(array.constant.astype(dtype))
    cells = array.cells
    converted = cells_of((coerced(cell, dtype) for cell in cells.flat), cells.shape)
    return Array(converted, dtype, array.axes, array.keep)


def _nested(items: Sequence[Any]) -> Array:
    if all(isinstance(item, (int, float, np.generic, str)) for item in items):
        return wrap(np.array(items))
    if not any(hasattr(item, "__len__") for item in items):
        return from_scalars(items, (len(items),))
    parts = [asarray(item) for item in items]
    if not all(part.is_dense for part in parts):
        stacked: Array = np.stack(parts)  # type: ignore[assignment,arg-type]
        return stacked
    if len({part.shape for part in parts}) > 1:
        raise ValueError("setting an array element with a sequence: the shape is inhomogeneous")
    flat = [cell for part in parts for cell in part.cells.flat]
    return from_scalars(flat, (len(parts), *parts[0].shape))


def from_scalars(items: Sequence[Any], shape: Sequence[int], rows: Node | None = None) -> Array:
    """An array of `shape`; with `rows`, an index, one of these for each position on its axis."""
    dtype = common_dtype(items)
    cells = cells_of((coerced(item, dtype) for item in items), tuple(shape))
    if rows is None:
        return Array(cells, dtype)
    return Array(cells[None], dtype, (rows.attr, *(None,) * cells.ndim))


def scalars(value: Any) -> tuple[list[Any], tuple[int, ...], Node | None]:
    """The inverse of `from_scalars`. Only a first dimension stays long."""
    array = unselected(asarray(value))
    first = array.axes[0] if array.ndim else None
    if first is None:
        cells = dense(array)
        return list(cells.flat), cells.shape, None
    cells = on_axes(array, (first, *(None,) * (array.ndim - 1)))
    return list(cells.flat), cells.shape[1:], first.index


def elements(value: Any) -> list[Any]:
    """A scalar for each element, of a long array too."""
    return list(dense(asarray(value)).flat)


def filled(shape: Sequence[Any], value: Any, dtype: DType, most: int = LONG) -> Array:
    """`value` everywhere. A size that may change is long past `LONG`; a fixed one, past `most`."""
    graph = active_graph()
    if any(size < 0 for size in shape if type(size) is not Traced):
        raise ValueError("negative dimensions are not allowed")
    sizes = [size if graph and type(size) is Traced else int(size) for size in shape]
    fixed = math.prod(size for size in sizes if type(size) is int)
    axes: list[Axis | None] = []
    for size in sizes:
        is_long = graph is not None and (type(size) is Traced or fixed > most) and size > LONG
        axes.append(axis_of(size, sum(axis.bit for axis in axes if axis)) if is_long else None)
    cells = np.empty(
        [1 if axis else int(size) for size, axis in zip(sizes, axes, strict=True)], object
    )
    cells.fill(coerced(value, dtype))
    return Array(cells, dtype, tuple(axes))


def for_promotion(value: Any) -> Any:
    """What stands for `value` in NumPy's promotion."""
    if type(value) in (bool, int, float, complex):
        return value
    return value._type(0) if getattr(value, "weak", False) else asarray(value).dtype


def type_of(value: Any) -> type:
    """The type that the user's code would see without a transform."""
    if isinstance(value, Number) and type(value) is not Dual:
        return value._type
    return np.ndarray if type(value) is Array else type(value)


def node_of(value: Any) -> Node:
    return traced(value, session().graph).node


def duplicate(array: Array) -> Array:
    copy = Array(array.cells, array.dtype, array.axes, array.keep)
    if array.source is not None and array.unmodified and array.link is None:
        copy.source = array.source._replace(contents=list(copy.memory))
    return copy


def value_of(scalar: Any) -> Any:
    """Without its derivatives."""
    return value_of(scalar.re) if isinstance(scalar, Carrier) else scalar


def shown(value: Any) -> Any:
    """What to format in place of `value`."""
    if type(value) is not Array:
        return value
    return np.array([value_of(cell) for cell in elements(value)]).reshape(value.shape)
