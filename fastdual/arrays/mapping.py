"""Broadcasting, and scalar functions mapped over arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdual_kernels.graph import DType

from ..numbers import Number, Traced
from ..table import Primitive
from .array import Array, Axes, member
from .axes import axis_of, dense, equal_lengths, on_axes, unselected
from .cells import Cells, cells_of, coerced, common_dtype, same
from .convert import asarray, unwrap, wrap


class Aligned(NamedTuple):
    """Cells that NumPy can broadcast together, along the same `axes`."""

    cells: list[Cells]
    axes: Axes
    keep: Array | None


def aligned(arrays: Sequence[Array], skip: int | None = None, private: bool = False) -> Aligned:
    """Dimension `skip` is left as it is in each array. `private` axes are shared with no other."""
    if all(array.is_dense for array in arrays):
        ndim = max(array.ndim for array in arrays)
        return Aligned([array.cells for array in arrays], (None,) * ndim, None)
    arrays, keep = _one_selection(arrays)
    ndim = max(array.ndim for array in arrays)
    arrays = list(arrays)
    axes = []
    taken = 0
    if skip is not None:
        for array in arrays:
            taken |= axis.bit if (axis := array.axes[skip]) else 0
    for dimension in range(-ndim, 0):
        axis = None if dimension + ndim == skip else _shared_axis(arrays, dimension)
        if axis is not None and private:
            axis = axis.length.graph.axis(axis.length)
        elif axis is not None and axis.bit & taken:
            axis = axis_of(Traced(axis.length), avoid=taken)
        taken |= axis.bit if axis else 0
        axes.append(axis)
    cells = []
    for array in arrays:
        wanted = axes[ndim - array.ndim :]
        if skip is not None:
            wanted[skip] = array.axes[skip]
        cells.append(on_axes(array, wanted) if any(wanted) else dense(_candidates(array)))
    return Aligned(cells, tuple(axes), keep)


def _candidates(array: Array) -> Array:
    return array if array.keep is None else Array(array.cells, array.dtype, array.axes)


def _one_selection(arrays: Sequence[Array]) -> tuple[Sequence[Array], Array | None]:
    """Arrays that one mask selected line up candidate by candidate; others, only once cut down."""
    selected = [array for array in arrays if array.keep is not None]
    if not selected:
        return arrays, None
    keep, ndim = selected[0].keep, selected[0].ndim
    assert keep is not None

    def fits(array: Array) -> bool:
        if array.keep is not None:
            return array.ndim == ndim and same_selection(array.keep, keep)
        single = array.ndim == ndim and array.axes[0] is None and array.extents[0] == 1
        return array.ndim < ndim or single

    return (arrays, keep) if all(map(fits, arrays)) else ([*map(unselected, arrays)], None)


def same_selection(first: Array, second: Array) -> bool:
    if first is second:
        return True
    if first.extents[0] != second.extents[0]:
        return False
    ours, theirs = aligned([first, second]).cells
    return all(map(same, ours.flat, theirs.flat))


def _shared_axis(arrays: list[Array], dimension: int) -> Any:
    """The axis for one dimension of a broadcast, if no operand needs it unrolled.

    An operand that is not long there, but has the same scalar throughout, is cut to that one.
    """
    present = [i for i, array in enumerate(arrays) if array.ndim >= -dimension]
    long = [axis for i in present if (axis := arrays[i].axes[dimension])]
    if not long:
        return None
    axis = long[0]
    graph = axis.length.graph
    listed = [i for i in present if not arrays[i].axes[dimension]]
    listed = [i for i in listed if arrays[i].extents[dimension] != 1]
    sizes = [graph.const(arrays[i].extents[dimension], axis.length.dtype) for i in listed]
    if not all(equal_lengths(axis.length, n) for n in [*sizes, *(a.length for a in long)]):
        shapes = " ".join(str(tuple(map(int, array.extents))) for array in arrays)
        raise ValueError(f"operands could not be broadcast together with shapes {shapes}")
    firsts = {}
    for i in listed:
        cells = arrays[i].cells
        firsts[i] = first = cells.take([0], dimension)
        if not all(map(same, cells.flat, np.broadcast_to(first, cells.shape).flat)):
            return None
    for i, first in firsts.items():
        arrays[i] = Array(first, arrays[i].dtype, arrays[i].axes, arrays[i].keep)
    return axis


def operand(value: Any) -> Array:
    """Like `asarray`, but a Python scalar stays one, and so yields to a float32 array."""
    if isinstance(value, (Number, int, float, complex)):
        return Array(cells_of([value], ()), common_dtype([value]))
    return asarray(value)


def packed(results: Sequence[Any], shape: tuple[int, ...], layout: Aligned, empty: DType) -> Any:
    """An array of the results, or the one result if it has no dimensions, as from a ufunc."""
    dtype = common_dtype(results, empty)
    cells = cells_of((coerced(result, dtype) for result in results), shape)
    return Array(cells, dtype, layout.axes, layout.keep) if shape else cells[()]


def mapped(function: Callable[..., Any], *args: Any, private: bool = False) -> Any:
    """`function` of each element of the broadcast arguments. Lists give a list of arrays."""
    arrays = [operand(arg) for arg in args]
    layout = aligned(arrays, private=private)
    shape = np.broadcast_shapes(*(cells.shape for cells in layout.cells))
    columns = [
        (cells if cells.shape == shape else np.broadcast_to(cells, shape)).ravel().tolist()
        for cells in layout.cells
    ]
    with np.errstate(all="ignore"):
        results = list(map(function, *columns))
    empty = arrays[0].dtype
    if not results and isinstance(function, Primitive) and function.kind == "compare":
        empty = np.dtype(bool)
    if results and type(results[0]) is list:
        return [packed(column, shape, layout, empty) for column in zip(*results, strict=True)]
    return packed(results, shape, layout, empty)


def elementwise(function: Callable[..., Any], *args: Any) -> Any:
    """`mapped`, for a function that may itself run over arrays of the same length."""
    if isinstance(function, Primitive):
        return _apply(asarray(args[0]), function, args)
    return mapped(function, *args, private=True)


@member("_apply")
def _apply(_: Array, primitive: Primitive, args: Sequence[Any]) -> Any:
    ufunc = vars(np).get(primitive.name)
    if isinstance(ufunc, np.ufunc) and not any(isinstance(arg, Number) for arg in args):
        plain = [unwrap(arg) if isinstance(arg, Array) else arg for arg in args]
        if all(np.asarray(value).dtype.kind in "biufc" for value in plain):
            with np.errstate(all="ignore"):
                result = ufunc(*plain)
            return wrap(result) if isinstance(result, np.ndarray) else result
    return mapped(primitive, *args)


def map_rows(function: Callable[[list[Any]], Sequence[Any]], arrays: Sequence[Any]) -> list[Array]:
    """Each result of `function(a row of each array)`, stacked over the rows."""
    arrays = [unselected(asarray(array)) for array in arrays]
    if not all(array.extents[0] == arrays[0].extents[0] for array in arrays):
        raise ValueError("the mapped arrays differ in length")
    first = arrays[0].axes[0]
    if not all(array.axes[0] for array in arrays):
        results = [function([array[i] for array in arrays]) for i in range(len(arrays[0]))]
        return [asarray(column) for column in zip(*results, strict=True)]
    axis = first.length.graph.axis(first.length)
    rows = []
    for array in arrays:
        row = on_axes(array, (axis, *array.axes[1:]))[0, ...]
        rows.append(Array(row, array.dtype, array.axes[1:]) if row.ndim else row[()])
    stacked = []
    for result in function(rows):
        result = unselected(asarray(result))
        stacked.append(Array(result.cells[None], result.dtype, (axis, *result.axes)))
    return stacked
