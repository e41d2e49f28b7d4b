"""Reading parts of an array, by constants, by computed indices and by masks."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastdual_kernels.graph import BOOL, I64, LANE, Axis

from ..numbers import Number, Traced
from ..session import GiveWay, MustUnroll
from ..table import PRIMITIVES
from .array import Array, Link, member, viewed
from .axes import LONG, axis_of, dense, densified, moved, unselected
from .cells import cells_of, coerced, dtype_of, raise_where, session, where
from .convert import asarray, duplicate, node_of, unwrap
from .mapping import aligned, mapped

_MOST_SELECTED = 32  # by the counter of a loop; a longer list is worth unrolling the loop for
_MOST_CHOICES = 4096
WHOLE = slice(None)
maximum, minimum = PRIMITIVES["maximum"], PRIMITIVES["minimum"]


def checked_index(index: Any, length: Any) -> Any:
    if dtype_of(index).kind not in "iub":
        raise IndexError("only integers, slices and arrays of integers or bools are valid indices")
    raise_where((index >= length) | (index < -length), IndexError("index is out of range"))
    return where(index < 0, index + length, index)


def position_among(count: int, index: Traced) -> Any:
    is_counter = not index.node.scopes & LANE
    if count > _MOST_SELECTED and is_counter and session().prefers_unrolling:
        raise MustUnroll
    if count > _MOST_CHOICES:
        raise GiveWay(f"a computed index picks one of over {_MOST_CHOICES} computed values")
    return checked_index(index, count)


def chosen(items: Sequence[Any], index: Traced) -> Any:
    """`items[index]`, of numbers, or of rows that are alike."""
    return _picked(items, position_among(len(items), index))


def _picked(items: Sequence[Any], index: Any) -> Any:
    first = items[0]
    if all(item is first for item in items):
        return first
    if isinstance(first, (tuple, list)) and all(
        type(i) is type(first) and len(i) == len(first) for i in items
    ):
        parts = [_picked(column, index) for column in zip(*items, strict=True)]
        return tuple.__new__(type(first), parts) if isinstance(first, tuple) else tuple(parts)
    if not all(isinstance(item, (Number, int, float, complex, np.generic)) for item in items):
        raise GiveWay("a computed index picks among things that are not numbers")
    return functools.reduce(
        lambda rest, i: where(index == i, items[i], rest), range(1, len(items)), first
    )


def with_item(items: Sequence[Any], index: Traced, value: Any) -> list[Any]:
    position = position_among(len(items), index)
    if not all(
        isinstance(item, (Number, int, float, complex, np.generic)) for item in (*items, value)
    ):
        raise GiveWay("a computed index replaces one of several things that are not numbers")
    return [where(position == i, value, item) for i, item in enumerate(items)]


def _part(value: Any) -> Any:
    """An entry of a key: as NumPy takes it, unless it has to stay traced."""
    if isinstance(value, (list, tuple, np.ndarray, range)):
        value = asarray(value) if len(value) else np.zeros(0, int)
    if type(value) is Array:
        plain = unwrap(value) if value.is_dense else None
        return plain if plain is not None else value if value.ndim else value.cells[()]
    return value


def key_parts(array: Array, key: Any) -> list[Any]:
    """With the ellipsis spelled out."""
    parts = [_part(part) for part in (key if type(key) is tuple else (key,))]
    used = sum(_dimensions(part) for part in parts)
    if used > array.ndim:
        raise IndexError("too many indices for array")
    at = next((i for i, part in enumerate(parts) if part is ...), len(parts))
    return [*parts[:at], *[WHOLE] * (array.ndim - used), *parts[at + 1 :]]


def is_mask(part: Any) -> bool:
    if isinstance(part, (Array, np.ndarray)):
        return bool(part.dtype == BOOL)
    return isinstance(part, (bool, np.bool_, Traced)) and dtype_of(part) == BOOL


def _dimensions(part: Any) -> int:
    if part is None or part is ...:
        return 0
    return getattr(part, "ndim", 0) if is_mask(part) else 1


def is_static(part: Any) -> bool:
    return type(part) is not Array and (
        type(part) is not Traced or (part.uniform and not is_mask(part))
    )


def static_key(parts: Sequence[Any], key: Any) -> tuple[Any, ...]:
    ellipsis = [...] * any(part is ... for part in (key if type(key) is tuple else (key,)))
    return (*(operator.index(part) if type(part) is Traced else part for part in parts), *ellipsis)


@member("__getitem__")
def _get(array: Array, key: Any) -> Any:
    array = unselected(array)
    parts = key_parts(array, key)
    if array.is_dense and all(map(is_static, parts)):
        index = static_key(parts, key)
        places = array.places[index]
        if not isinstance(places, np.ndarray):
            return array.memory[places]
        return viewed(array, lambda base: base.at_places(densified(base).places[index]), key)
    if any(map(is_mask, parts)):
        return _selected(array, parts)
    if any(isinstance(part, (Array, np.ndarray)) for part in parts):
        return _gathered(array, parts)
    if len(parts) == array.ndim and not any(
        isinstance(part, slice) or part is None for part in parts
    ):
        return _sliced(array, parts).cells[()]
    view = _sliced(array, parts)
    view.link = Link(array, lambda base: _sliced(base, parts), key, list(array.memory))
    return view


def span(part: slice, length: Any) -> tuple[Any, Any, int]:
    """The start, count and step of a slice of a long dimension."""
    step = 1 if part.step is None else operator.index(part.step)
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def bound(value: Any, default: Any) -> Any:
        if value is None:
            return default
        if type(value) is Traced and not value.uniform:
            raise GiveWay("the length of a slice depends on the point")
        if type(value) is int and abs(value) < LONG:  # every axis is longer
            return length + value if value < 0 else value
        return minimum(maximum(where(value < 0, value + length, value), low), high)

    start, stop = (
        bound(*pair)
        for pair in zip((part.start, part.stop), (low, high)[:: 1 if step > 0 else -1], strict=True)
    )
    size = stop - start if step > 0 else start - stop
    return start, size if abs(step) == 1 else (size + abs(step) - 1) // abs(step), step


def _sliced(array: Array, parts: Sequence[Any]) -> Array:
    """By slices and scalars. Dimensions are taken from the last, so that the others stay put."""
    cells: Any = array.cells
    axes = list(array.axes)
    dimension = array.ndim
    for part in reversed(parts):
        if part is None:
            cells = np.expand_dims(cells, dimension)
            axes.insert(dimension, None)
            continue
        dimension -= 1
        axis = axes[dimension]
        before: Any = (WHOLE,) * dimension
        if isinstance(part, slice):
            if axis is None:
                cells = cells[(*before, part)]
            elif any(bound is not None for bound in (part.start, part.stop, part.step)):
                cells, axes[dimension] = _window(cells, dimension, axis, part, axes)
            continue
        del axes[dimension]
        if axis is not None:
            position = node_of(checked_index(part, Traced(axis.length, True, True))).cast(I64)
            cells = moved(cells, {axis.index: position})[(*before, 0, ...)]
        elif is_static(part):
            cells = cells[(*before, operator.index(part), ...)]
        else:
            position = position_among(cells.shape[dimension], part)
            rows = np.moveaxis(cells, dimension, -1)
            picks = (_picked(list(row), position) for row in rows.reshape(-1, rows.shape[-1]))
            cells = cells_of((coerced(pick, array.dtype) for pick in picks), rows.shape[:-1])
    return Array(cells, array.dtype, tuple(axes))


def _window(
    cells: Any, dimension: int, axis: Axis, part: slice, axes: Sequence[Axis | None]
) -> tuple[Any, Axis | None]:
    start, count, step = span(part, Traced(axis.length, True, True))
    if count > LONG:
        new = axis_of(count, sum(other.bit for other in axes if other and other is not axis))
        return moved(cells, {axis.index: new.index * step + node_of(start)}), new
    rows = [
        moved(cells, {axis.index: node_of(start + i * step)}) for i in range(max(int(count), 0))
    ]
    return np.concatenate(rows or [cells.take([], dimension)], dimension), None


def _gathered(array: Array, parts: list[Any]) -> Any:
    listed = [i for i, part in enumerate(parts) if not isinstance(part, slice)]
    if any(part is None for part in parts) or listed != list(range(listed[0], listed[-1] + 1)):
        raise GiveWay("this mix of computed index arrays and slices cannot be followed")
    first, count = listed[0], len(listed)
    rest = array[tuple(part if isinstance(part, slice) else WHOLE for part in parts)]
    if count == array.ndim:
        return mapped(lambda *index: rest[index], *parts)
    shapes = []

    def block(*index: Any) -> list[Any]:
        cells = dense(rest[(*[WHOLE] * first, *index)])
        shapes.append(cells.shape)
        return list(cells.flat)

    layout = aligned(mapped(block, *parts[first : first + count]))
    cells = np.stack(layout.cells, -1).reshape(layout.cells[0].shape + shapes[0])
    rank = len(layout.axes)
    order = [*range(rank, rank + first), *range(rank), *range(rank + first, cells.ndim)]
    axes = (*layout.axes, *(None,) * len(shapes[0]))
    return Array(cells.transpose(order), array.dtype, tuple(axes[i] for i in order))


def leading_mask(array: Array, parts: list[Any]) -> Array:
    mask, *rest = parts
    if not is_mask(mask) or not all(isinstance(part, slice) and part == WHOLE for part in rest):
        raise GiveWay("a mask that depends on the point must be the whole index")
    mask = asarray(mask)
    if any(a != b for a, b in zip(mask.extents, array.extents, strict=False)):
        raise IndexError("boolean index did not match indexed array")
    return mask


def _selected(array: Array, parts: list[Any]) -> Array:
    mask = leading_mask(array, parts)
    if mask.ndim != 1:
        cells = dense(array)
        array = Array(cells.reshape(-1, *cells.shape[mask.ndim :]), array.dtype)
        mask = Array(dense(mask).reshape(-1), BOOL)
    return Array(array.cells, array.dtype, array.axes, duplicate(mask))
