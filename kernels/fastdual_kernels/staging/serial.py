"""A sum over an axis as a loop inside each lane, where the axis cannot be the vector loop."""

from __future__ import annotations

import math

from ..graph import I64, Axis, Node
from ..graph.substitute import substituted
from ..maths.builder import two_sum


def serial_total(axis: Axis, term: Node) -> Node:
    graph = term.graph
    loop = graph.loop()
    zero = graph.const(0, I64)
    running, row = loop.carry(zero < axis.length), loop.carry(zero)
    (value,) = substituted([term.args[0] if term.op == "peak" else term], {axis.index: row})
    loop.updates = {running: row + 1 < axis.length, row: row + 1}
    if term.op == "peak":
        lowest = -math.inf if value.dtype.kind == "f" else -(2**63)
        best, winner = loop.carry(graph.const(lowest, value.dtype)), loop.carry(zero)
        better = ~(value <= best) & best.equal(best)
        loop.updates |= {best: better.where(value, best), winner: better.where(row, winner)}
        return loop.result(winner)
    partial = loop.carry(graph.const(0, value.dtype))
    loop.updates[partial] = partial + value
    if value.dtype.kind not in "fc":
        return loop.result(partial)
    lost = loop.carry(graph.const(0, value.dtype))
    loop.updates[lost] = lost + two_sum(partial, value)[1]
    partial, lost = loop.result(partial), loop.result(lost)
    return lost.equal(lost).where(partial + lost, partial)
