"""Writing parts of an array, by constants, by computed indices and by masks."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from fastdual_kernels.graph import BOOL

from ..numbers import Traced
from ..session import GiveWay
from .array import Array, member
from .axes import dense, densified, index_of, moved
from .cells import cells_of, coerced, session, where
from .convert import asarray, duplicate
from .indexing import (
    WHOLE,
    is_mask,
    is_static,
    key_parts,
    leading_mask,
    position_among,
    span,
    static_key,
)
from .mapping import aligned, mapped, operand, same_selection


@member("__setitem__")
def _set(array: Array, key: Any, value: Any) -> None:
    if array.link is not None:
        base, _, base_key, _ = array.link
        if base_key is None:
            raise GiveWay("a store goes through a reshaped view of a long array")
        changed = duplicate(array)
        changed[key] = value
        base[base_key] = changed
        return
    parts, value = key_parts(array, key), operand(value)
    if value.dtype.kind == "c" and array.dtype.kind != "c":
        raise TypeError("a complex value cannot be stored in a real array")
    is_whole = all(isinstance(part, slice) and part == WHOLE for part in parts)
    if array.keep is not None and not is_whole:
        raise GiveWay("a store goes into an array whose length depends on the point")
    if any(is_mask(part) and not is_static(part) for part in parts):
        _store_masked(array, leading_mask(array, parts), value)
    elif is_whole and not array.is_dense:
        _replace(array, mapped(lambda _, new: new, array, value))
    elif array.is_dense or not _store_long(array, parts, value):
        _make_dense(array)
        if all(map(is_static, parts)):
            places = np.asarray(array.places[static_key(parts, key)])
            cells = dense(value)
            cells = cells.reshape(cells.shape[max(cells.ndim - places.ndim, 0) :])
            _write(array, places, np.broadcast_to(cells, places.shape))
        else:
            _store_computed(array, parts, value)


def _make_dense(array: Array) -> None:
    if not array.is_dense:
        session().touch(array)
        array.become(densified(array))


def _write(array: Array, places: Any, cells: Any) -> None:
    memory = array.memory
    session().touch(memory)
    for place, cell in zip(places.flat, cells.flat, strict=True):
        memory[place] = coerced(cell, array.dtype)


def _replace(array: Array, new: Any) -> None:
    """All of its elements."""
    new = asarray(new)
    if new.axes != array.axes:
        _make_dense(array)
        new = densified(new)
    if new.places.shape != array.places.shape:
        raise ValueError("could not broadcast the value into the array")
    _write(array, array.places, new.cells)


def _store_masked(array: Array, mask: Array, value: Array) -> None:
    if value.keep is not None:
        flat = mask if mask.ndim == 1 else Array(dense(mask).reshape(-1), BOOL)
        if not same_selection(value.keep, flat):
            raise GiveWay("values that one mask selected are stored under another")
        cells = (
            value.cells if mask.ndim == 1 else dense(Array(value.cells, value.dtype, value.axes))
        )
        shape = cells.shape if mask.ndim == 1 else mask.places.shape + cells.shape[1:]
        value = Array(cells.reshape(shape), value.dtype, value.axes if mask.ndim == 1 else None)
    elif value.ndim > array.ndim - mask.ndim:
        if value.extents[0] != 1:
            raise GiveWay("the number of values that a mask takes depends on the point")
        value = operand(value[0])
    spread = mask[(..., *[None] * (array.ndim - mask.ndim))]
    _replace(array, mapped(where, spread, value, array))


def _store_long(array: Array, parts: list[Any], value: Array) -> bool:
    """A store by slices of the long dimensions, as a select by position."""
    if not all(
        isinstance(p, slice) or (isinstance(p, int) and not a)
        for p, a in zip(parts, array.axes, strict=False)
    ):
        return False
    target = array[tuple(parts)]
    layout = aligned([target, value])
    if layout.axes != target.axes or sum(map(bool, target.axes)) != sum(map(bool, array.axes)):
        return False
    cells, inside, renaming = np.broadcast_to(layout.cells[1], target.places.shape), True, {}
    sliced = [
        (part, axis)
        for part, axis in zip(parts, array.axes, strict=True)
        if isinstance(part, slice)
    ]
    for (part, axis), window in zip(sliced, target.axes, strict=True):
        if axis is not None and window is not None and part != WHOLE:
            start, count, step = span(part, Traced(axis.length, True, True))
            offset = index_of(axis) - start
            position = offset if step == 1 else offset // step
            inside = (
                inside & (position >= 0) & (position < count) & (step == 1 or offset % step == 0)
            )
            renaming[window.index] = position.node
    places = array.places[tuple(WHOLE if a else p for p, a in zip(parts, array.axes, strict=True))]
    new = moved(cells, renaming).flat
    olds = (array.memory[place] for place in places.flat)
    _write(array, places, cells_of(map(functools.partial(where, inside), new, olds), places.shape))
    return True


def _store_computed(array: Array, parts: list[Any], value: Array) -> None:
    """Each element that the index might name becomes a select."""
    at = next(i for i, part in enumerate(parts) if not is_static(part))
    if type(parts[at]) is not Traced or any(part is None for part in parts):
        raise GiveWay("a store by an array of computed indices cannot be followed")
    count = array.places.shape[at]
    position = position_among(count, parts[at])
    for i in range(count):
        key = (*parts[:at], i, *parts[at + 1 :])
        array[key] = mapped(where, position == i, value, array[key])
