"""Where the textbook derivative cannot be trusted: at ties, and at the tip of a root."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator

from fastdual_kernels.graph import BOOL, I64, Axis, Node
from fastdual_kernels.graph.graph import COMPARISONS
from fastdual_kernels.graph.substitute import largest, total

from .region import Region

_SINGULAR_AT_ZERO = ("absolute", "sqrt", "cbrt", "hypot", "power")


def suspects(region: Region) -> Iterator[tuple[Node, Node]]:
    """Each operation that can be at such a point, with the condition that it is."""
    always = region.seeds[0].graph.const(True, BOOL)
    never = ~always
    moves: dict[Node, Node] = {}

    def any_moves(args: tuple[Node, ...]) -> Node:
        return functools.reduce(operator.or_, (moves.get(arg, never) for arg in args))

    for node in region.nodes:
        if node in region.active:
            if node.op == "where":
                moves[node] = node.args[0].where(*(moves.get(arg, never) for arg in node.args[1:]))
            else:
                is_local = node.op not in ("seed", "carried", "result", "total")
                moves[node] = any_moves(node.args) if is_local else always
        if node.op in COMPARISONS:
            a, b = node.args
            condition = a.equal(b) if a is not b and a.dtype.kind == "f" else never
        elif node.op == "peak":
            if node.args[0] in region.active:
                yield node, has_rivals(node.args[1].attr, node.args[0])
            continue
        elif node.op in _SINGULAR_AT_ZERO and node in region.useful and not _is_polynomial(node):
            condition = (node if node.op == "hypot" else node.args[0]).equal(0)
        else:
            continue
        condition &= any_moves(node.args)
        if not condition.is_const(False):
            yield node, condition


def has_rivals(axis: Axis, term: Node) -> Node:
    """Whether several rows share the largest value."""
    return total(axis, term.equal(largest(axis, term)).cast(I64)) > 1


def _is_polynomial(node: Node) -> bool:
    return node.op == "power" and node.args[1].op == "const" and node.args[1].attr.real % 1 == 0


def suspicion(region: Region) -> Node:
    """Whether any operation is at such a point, in any pass of the region's loops."""
    graph = region.seeds[0].graph
    conditions = [condition for _, condition in suspects(region)]
    loops = {node.attr for node in region.nodes if node.op == "result"}
    for loop in sorted(loops, key=lambda loop: -loop.bit):  # inner loops were made later
        inside = [condition for condition in conditions if condition.scopes & loop.bit]
        if inside:
            ever = loop.carry(graph.const(False, BOOL))
            loop.updates[ever] = functools.reduce(operator.or_, inside, ever)
            conditions = [c for c in conditions if not c.scopes & loop.bit] + [loop.result(ever)]
    return functools.reduce(operator.or_, conditions, graph.const(False, BOOL))
