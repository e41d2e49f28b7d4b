"""Walks and copies graphs, without recursion. What no output needs is never visited."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from .graph import Graph
from .nodes import Axis, Loop, Node

Visitor = Callable[[Node, tuple[Node, ...]], Node | None]


def ordered(outputs: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes that `outputs` need, each after its operands, leaving out ids below `since`.

    A loop's results follow all of its live variables and their updates.
    """
    live = _live(outputs, since)
    bodies: dict[Loop, list[Node]] = defaultdict(list)
    for node in live:
        if node.op == "carried" and node in node.attr[0].updates:
            bodies[node.attr[0]] += node, node.attr[0].updates[node]
    if not bodies:
        return live
    waiting = set(live)
    order = []
    stack = [(node, False) for node in reversed(live)]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node in waiting:
            waiting.remove(node)
            stack.append((node, True))
            needs = bodies[node.attr] if node.op == "result" else node.args
            stack += ((need, False) for need in reversed(needs) if need in waiting)
    return order


def _live(outputs: Iterable[Node], since: int) -> list[Node]:
    seen: set[Node] = set()
    stack = list(outputs)
    while stack:
        node = stack.pop()
        if node in seen or node.id < since:
            continue
        seen.add(node)
        stack += node.args
        if node.op == "carried":
            loop = node.attr[0]
            stack.append(loop.running)
            if node in loop.updates:
                stack.append(loop.updates[node])
    return sorted(seen, key=lambda node: node.id)


def rewrite(
    outputs: Sequence[Node],
    graph: Graph,
    visit: Visitor | None = None,
    made: dict[Node, Node] | None = None,
    split: bool = False,
) -> list[Node]:
    """Copy `outputs` into the new `graph`. With `split`, loops carry complex numbers as two reals.

    `visit(node, copied operands)` may return a replacement, or None for a plain copy. Each copy
    is entered in `made`.
    """
    copies = {} if made is None else made
    loops: dict[Loop, Loop] = {}
    axes: dict[Axis, Axis] = {}

    def copy(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op == "const":
            return graph.const(node.attr, node.dtype)
        if node.op == "carried":
            if node.attr[1] == 0:
                loops[node.attr[0]] = graph.loop()
            loop = loops[node.attr[0]]
            return _by_part(loop.carry, args[0]) if split else loop.carry(args[0])
        if node.op == "result":
            loop = loops[node.attr]
            if loop.running not in loop.updates:
                for old, new in node.attr.updates.items():
                    if old in copies:
                        _update(loop, copies[old], copies[new])
            return _by_part(loop.result, args[0]) if split else loop.result(args[0])
        if node.op == "index":
            axes[node.attr] = graph.axis(args[0])
            return axes[node.attr].index
        if node.op == "total":
            return axes[node.attr].total(args[0])
        return graph.op(node.op, *args, dtype=node.dtype, attr=node.attr)

    for node in ordered(outputs):
        graph.origin = node.origin
        args = tuple(copies[arg] for arg in node.args)
        replacement = visit(node, args) if visit else None
        copies[node] = copy(node, args) if replacement is None else replacement
    return [copies[output] for output in outputs]


def _by_part(change: Callable[[Node], Node], node: Node) -> Node:
    if node.dtype.kind != "c":
        return change(node)
    graph = node.graph
    return graph.op("complex", *(change(graph.op(part, node)) for part in ("real", "imag")))


def _update(loop: Loop, variable: Node, value: Node) -> None:
    if variable.op == "carried":
        loop.updates[variable] = value
    else:
        for carried, part in zip(variable.args, ("real", "imag"), strict=True):
            loop.updates[carried] = value.graph.op(part, value)
