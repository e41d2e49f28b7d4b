"""Functions that only move elements. NumPy's own do the work, on arrays of their places."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..numbers import Traced, as_python, is_scalar
from .array import Array, member, viewed
from .axes import axis_of, dense, densified, index_of, moved, unselected
from .cells import cells_of, coerced, where
from .convert import asarray, astype, duplicate, node_of, unwrap
from .declaring import into, numpy
from .mapping import aligned, mapped

# Sizes that stand for the long dimensions while NumPy rearranges them.
_PROBES = (1009, 1013, 1019, 1021)
_UNROLLING = "roll tile fliplr flipud rot90 split array_split hsplit vsplit delete"
_MOVING_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")


def concrete(value: Any) -> Any:
    """An option, such as a shape or an axis, in plain numbers."""
    if type(value) in (tuple, list):
        return type(value)(map(concrete, value))
    if type(value) is Array:
        plain = unwrap(value)
        return (
            np.reshape(concrete(list(dense(value).flat)), value.shape) if plain is None else plain
        )
    return value._concrete() if type(value) is Traced else value


def _rearranged(function: Callable[[Any], Any], keeps_rows: bool, value: Any) -> Any:
    def make(array: Array) -> Any:
        if keeps_rows and any(array.axes) and (result := _with_axes(function, array)) is not None:
            return result
        array = densified(array)
        places = function(array.places)
        if isinstance(places, (list, tuple)):
            return type(places)(map(array.at_places, places))
        return array.at_places(places) if isinstance(places, np.ndarray) else array.memory[places]

    array = unselected(asarray(value))
    first = make(array)
    return (
        viewed(array, make)
        if type(first) is Array and (array.link or not array.is_dense)
        else first
    )


def _with_axes(function: Callable[[Any], Any], array: Array) -> Array | None:
    probes = dict(zip(_PROBES, filter(None, array.axes), strict=False))
    sizes = iter(probes)
    cells = array.cells
    shape = [
        next(sizes) if axis else size for size, axis in zip(cells.shape, array.axes, strict=True)
    ]
    try:
        result = function(np.broadcast_to(cells, shape))
    except ValueError:
        return None
    found = [
        size
        for size, stride in zip(result.shape, result.strides, strict=True)
        if not stride and size in probes
    ]
    if sorted(found) != list(probes):
        return None
    first = result[tuple(slice(1 if size in probes else None) for size in result.shape)]
    return Array(first, array.dtype, tuple(map(probes.get, result.shape)))


def _declare_view(name: str, keeps_rows: bool, method: bool) -> Callable[..., Any]:
    def rearrange(a: Any, *args: Any, **options: Any) -> Any:
        args, options = concrete(args), {key: concrete(value) for key, value in options.items()}
        function = getattr(np, name)
        return _rearranged(lambda places: function(places, *args, **options), keeps_rows, a)

    return numpy(name, method)(rearrange)


for _name in ("swapaxes", "squeeze", "ravel"):
    _declare_view(_name, True, True)
for _name in ("diagonal", "repeat"):
    _declare_view(_name, False, True)
for _name in _UNROLLING.split():
    _declare_view(_name, False, False)
transpose, moveaxis, expand_dims = (
    _declare_view(n, True, False) for n in ("transpose", "moveaxis", "expand_dims")
)
_reshape = _declare_view("reshape", True, False)  # `reshape` below takes its name over


def _declare_at_least(name: str) -> Callable[..., Any]:
    def at_least(*values: Any) -> Any:
        arrays = [asarray(value) for value in values]
        results = [
            a if a.ndim >= int(name[-2]) else _rearranged(getattr(np, name), True, a)
            for a in arrays
        ]
        return results[0] if len(results) == 1 else tuple(results)

    return numpy(name)(at_least)


atleast_1d, atleast_2d, _ = map(_declare_at_least, ("atleast_1d", "atleast_2d", "atleast_3d"))


def _packed(args: tuple[Any, ...]) -> Any:
    return args[0] if len(args) == 1 else args


@numpy("reshape")
def reshape(a: Any, shape: Any, order: str = "C") -> Any:
    """One size that is a long dimension's own is left for NumPy to infer, so that it stays long."""
    shape = list(shape) if isinstance(shape, (Array, np.ndarray)) else shape
    array, sizes = asarray(a), list(shape) if isinstance(shape, (tuple, list)) else [shape]
    lengths = [axis.length for axis in array.axes if axis]
    if len(lengths) == 1 and not any(type(size) is int and size == -1 for size in sizes):
        sizes = [-1 if type(size) is Traced and size.node is lengths[0] else size for size in sizes]
    return _reshape(array, sizes, order=order)


@numpy("flip")
def _flip(m: Any, axis: Any = None) -> Any:
    array = asarray(m)
    axes = (
        range(array.ndim)
        if axis is None
        else np.lib.array_utils.normalize_axis_tuple(axis, array.ndim)
    )
    return array[tuple(slice(None, None, -1 if i in axes else None) for i in range(array.ndim))]


@numpy("take", method=True)
def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    array = asarray(a)
    return (
        reshape(array, -1)[indices]
        if axis is None
        else array[(*[slice(None)] * (axis % array.ndim), indices)]
    )


@numpy("diff")
def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    array = asarray(a)
    before = [slice(None)] * (axis % array.ndim)
    for _ in range(n):
        array = array[(*before, slice(1, None))] - array[(*before, slice(None, -1))]
    return array


@numpy("broadcast_arrays")
def _broadcast_arrays(*values: Any, subok: bool = False) -> tuple[Any, ...]:
    return tuple(map(asarray, mapped(lambda *point: list(point), *map(asarray, values))))


@numpy("concatenate")
def concatenate(arrays: Sequence[Any], axis: Any = 0, out: Any = None, dtype: Any = None) -> Any:
    parts = [
        unselected(asarray(part if axis is not None else reshape(part, -1))) for part in arrays
    ]
    dtype = np.dtype(dtype or np.result_type(*(part.dtype for part in parts)))
    if len({part.ndim for part in parts}) > 1 or not parts[0].ndim:
        raise ValueError("all the input arrays must have the same number of dimensions, at least 1")
    parts, axis = [asarray(part, dtype) for part in parts], int(axis or 0) % parts[0].ndim
    for part in parts:
        if any(
            a != b
            for i, (a, b) in enumerate(zip(part.extents, parts[0].extents, strict=True))
            if i != axis
        ):
            raise ValueError(
                "all the input array dimensions except for the concatenation axis must match"
            )
    if any(part.axes[axis] for part in parts):
        return into(out, _joined_rows([moveaxis(part, axis, 0) for part in parts], axis))
    layout = aligned(parts, skip=axis)
    return into(out, Array(np.concatenate(layout.cells, axis), dtype, layout.axes))


def _joined_rows(parts: list[Array], place: int) -> Any:
    """Along a long dimension, as a select by position."""
    taken = sum({axis.bit for part in parts for axis in part.axes[1:] if axis})
    whole = axis_of(sum(part.extents[0] for part in parts), taken)
    start, pieces = 0, []
    for part in parts:
        axis = part.axes[0]
        rows = [part[i : i + 1] for i in range(len(part))] if axis is None else [part]
        for row in rows:
            cells = (
                moved(row.cells, {axis.index: whole.index - node_of(start)}) if axis else row.cells
            )
            pieces.append((start, Array(cells, row.dtype, (whole, *row.axes[1:]))))
            start = start + row.extents[0]
    result = pieces[0][1]
    for start, piece in pieces[1:]:
        result = mapped(
            lambda new, old, start=start: where(index_of(whole) >= start, new, old), piece, result
        )
    return duplicate(moveaxis(result, 0, place))


@numpy("stack")
def stack(arrays: Sequence[Any], axis: int = 0, out: Any = None) -> Any:
    return concatenate([expand_dims(array, axis) for array in arrays], axis, out)


@numpy("hstack")
def _hstack(tup: Sequence[Any]) -> Any:
    parts = [atleast_1d(part) for part in tup]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@numpy("column_stack")
def _column_stack(tup: Sequence[Any]) -> Any:
    return concatenate([transpose(atleast_2d(p)) if asarray(p).ndim < 2 else p for p in tup], 1)


numpy("vstack")(lambda tup: concatenate([atleast_2d(part) for part in tup]))
numpy("append")(lambda arr, values, axis=None: concatenate([arr, values], axis))


def _declare_filling(name: str) -> None:
    """For a function that fills with zeros: place 0 holds one."""

    def function(first: Any, *args: Any, **options: Any) -> Any:
        pool: list[Any] = [0]
        dtypes = []

        def places(value: Any) -> Any:
            if name == "block" and type(value) is list:
                return [places(item) for item in value]
            array = asarray(value)
            cells = dense(array)
            dtypes.append(array.dtype)
            pool.extend(cells.flat)
            return np.arange(len(pool) - cells.size, len(pool)).reshape(cells.shape)

        if name == "pad":
            pool[0] = options.pop("constant_values", 0)
            mode = (*args[1:], options.get("mode", "constant"))[0]
            is_odd = options.get("reflect_type") == "odd"
            if mode not in _MOVING_MODES or is_odd or not is_scalar(pool[0]):
                raise NotImplementedError("this kind of padding")
        result = getattr(np, name)(places(first), *concrete(args), **options)
        dtype = np.result_type(*dtypes)
        return Array(
            cells_of((coerced(pool[place], dtype) for place in result.flat), result.shape), dtype
        )

    numpy(name)(function)


for _name in ("diag", "diagflat", "triu", "tril", "block", "pad"):
    _declare_filling(_name)


@member("item")
def _item(array: Array, *index: Any) -> Any:
    if not index and array.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    return as_python(array[index] if index[1:] else reshape(array, -1)[index[0] if index else 0])


@member("tolist")
def _tolist(array: Array) -> Any:
    return [_tolist(asarray(row)) for row in array] if array.ndim else _item(array)


member("reshape")(lambda array, *shape, **options: reshape(array, _packed(shape), **options))
member("transpose")(lambda array, *axes: transpose(array, _packed(axes) or None))
member("flatten")(lambda array, order="C": duplicate(reshape(array, -1, order)))
member("astype")(
    lambda array, dtype, copy=True: astype(array, dtype) if copy else asarray(array, dtype)
)
member("fill")(lambda array, value: operator.setitem(array, ..., value))
member("flags")(property(lambda array: array.places.flags))
member("T")(property(transpose))
member("mT")(property(lambda array: moveaxis(array, -1, -2)))
member("flat")(property(lambda array: reshape(array, -1)))
numpy("copy", method=True)(lambda a, order="K": duplicate(asarray(a)))
numpy("shape")(lambda a: asarray(a).shape)
numpy("ndim")(lambda a: asarray(a).ndim)
numpy("size")(lambda a, axis=None: asarray(a).size if axis is None else asarray(a).shape[axis])
