"""On which lanes each value matters. Elsewhere a select drops it, so it may be anything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from .dtypes import BOOL
from .nodes import Node
from .walk import ordered

Guard: TypeAlias = frozenset[tuple[Node, bool]]  # conditions, each with the truth that it has

_ALWAYS: Guard = frozenset()
_MOST_CONDITIONS = 6


def guards(roots: Sequence[Node]) -> dict[Node, Guard]:
    """For each node that `roots` need, conditions that hold at every use of it."""
    nodes = ordered(roots)
    found = dict.fromkeys(roots, _ALWAYS)
    for node in nodes:
        if node.op == "carried":
            loop = node.attr[0]
            update, guard = loop.updates.get(node, node), frozenset({(loop.running, True)})
            found[update] = found.get(update, guard) & guard
            found[node] = _ALWAYS
    for node in reversed(nodes):
        own = found.setdefault(node, _ALWAYS)
        for arg, more in zip(node.args, _conditions(node), strict=False):
            guard = own | more if len(own) < _MOST_CONDITIONS else own
            found[arg] = found.get(arg, guard) & guard
    return found


def _conditions(node: Node) -> Sequence[Guard]:
    """Those under which `node` uses each of its operands."""
    if node.op == "where":
        return [_ALWAYS, *(frozenset(_parts(node.args[0], truth)) for truth in (True, False))]
    if node.op == "bitwise_and" and node.dtype == BOOL:
        return [_ALWAYS, frozenset(_parts(node.args[0], True))]
    return [_ALWAYS] * len(node.args)


def _parts(condition: Node, truth: bool, depth: int = 4) -> Iterator[tuple[Node, bool]]:
    if condition.op == "invert":
        yield from _parts(condition.args[0], not truth, depth)
    elif depth and condition.op == ("bitwise_and" if truth else "bitwise_or"):
        for part in condition.args:
            yield from _parts(part, truth, depth - 1)
    else:
        yield condition, truth
