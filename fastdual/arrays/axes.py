"""Long dimensions: which axis one gets, moving along it, and, as a last resort, unrolling it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastdual_kernels.graph import I64, Axis, Node
from fastdual_kernels.graph.substitute import RowsInLoopError, substituted, total

from ..numbers import Traced, traced
from ..session import GiveWay
from .array import Array
from .cells import Cells, cells_of, nodes_of, session, with_nodes

# A dimension of data longer than this is an axis. Every axis is longer, by a guard.
LONG = 16
MOST_UNROLLED = 100_000

_CROSSES_ROWS = "a loop both updates a long array and combines its rows"


def axis_of(length: Any, avoid: int = 0) -> Axis:
    """The shared axis of this length, or a second one if the first is among the bits `avoid`."""
    graph = session().graph
    node = traced(length, graph).node.cast(I64)
    free = [axis for axis in graph.axes if not axis.bit & avoid]
    for axis in sorted(free, key=lambda axis: axis.length is not node):
        if equal_lengths(axis.length, node):
            found: Axis = axis
            return found
    graph.axes.append(found := graph.axis(node))
    return found


def equal_lengths(first: Node, second: Node) -> bool:
    return first is second or bool(Traced(first.equal(second)))


def index_of(axis: Axis) -> Traced:
    return Traced(axis.index)


def moved(cells: Cells, replacements: Mapping[Node, Node]) -> Cells:
    """The scalars at other indices."""
    nodes = [node for cell in cells.flat for node in nodes_of(cell)]
    try:
        copies = iter(substituted(nodes, dict(replacements)))
    except RowsInLoopError:
        raise GiveWay(_CROSSES_ROWS) from None
    return cells_of((with_nodes(cell, lambda _: next(copies)) for cell in cells.flat), cells.shape)


def summed(axis: Axis, term: Any) -> Any:
    """The total of a scalar over an axis."""
    graph = axis.length.graph
    if not hasattr(term, "ep"):
        term = traced(term, graph)
        try:
            return Traced(total(axis, term.node))
        except RowsInLoopError:
            raise GiveWay(_CROSSES_ROWS) from None
    return term._with(summed(axis, term.re), summed(axis, term.ep))


def on_axes(array: Array, wanted: Iterable[Axis | None]) -> Cells:
    """The cells with each long dimension along its wanted axis, or unrolled for None."""
    cells, renaming = array.cells, {}
    pairs = list(zip(array.axes, wanted, strict=True))
    for dimension, (axis, new) in enumerate(pairs):
        if axis is not None and new is None:
            cells = _unrolled(cells, dimension, axis)
        elif axis is not None and new is not None and new is not axis:
            renaming[axis.index] = new.index
    return moved(cells, renaming) if renaming else cells


def _unrolled(cells: Cells, dimension: int, axis: Axis) -> Cells:
    graph = axis.length.graph
    if Traced(axis.length) > MOST_UNROLLED // max(cells.size, 1):
        raise GiveWay(f"this operation would unroll an array of over {MOST_UNROLLED:,} elements")
    count = int(Traced(axis.length))
    length = {axis.length: graph.const(count, I64)}
    rows = [moved(cells, {axis.index: graph.const(i, I64), **length}) for i in range(count)]
    return np.concatenate(rows, dimension)


def unselected(array: Array) -> Array:
    """Without `keep`, whose values are needed for that: if they vary by point, we give way."""
    if array.keep is None:
        return array
    flags = dense(array.keep)
    if any(node.scopes for flag in flags for node in nodes_of(flag)):
        raise GiveWay("the length of an array depends on the point")
    axes = (None, *array.axes[1:])
    return Array(on_axes(array, axes)[np.array(list(map(bool, flags)), bool)], array.dtype, axes)


def dense(array: Array) -> Cells:
    """One scalar for each element."""
    array = unselected(array)
    constant = array.constant
    if constant is not None and any(array.axes) and constant.size <= MOST_UNROLLED:
        return cells_of(constant.flat, constant.shape)
    if any(array.axes) and array.link is None and array.unmodified and array.size <= MOST_UNROLLED:
        shape, table = tuple(map(int, array.shape)), array.memory[0].node.args[0]
        loads = (table.graph.op("load", table, i, attr="inside") for i in range(math.prod(shape)))
        return cells_of(map(Traced, loads), shape)
    return on_axes(array, (None,) * array.ndim)


def densified(array: Array) -> Array:
    return array if array.is_dense else Array(dense(array), array.dtype)
