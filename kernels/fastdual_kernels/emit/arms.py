"""The work that only one side of a condition uses, where it is worth a branch to skip it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..graph import Node
from ..graph.guards import guards

_FEWEST_SKIPPED = 24  # operations; fewer cost less than the test and a wrong guess at it
_MOST_ARMS = 64
_FREE = ("const", "input", "position", "assume", "bitcast")


class Arm(NamedTuple):
    """Where `condition` is not `truth`, nothing depends on `members`. Others use its `results`."""

    condition: Node
    truth: bool
    members: frozenset[Node]
    results: tuple[Node, ...]


def arms_of(roots: Sequence[Node], nodes: Sequence[Node], wide: set[Node]) -> dict[Node, list[Arm]]:
    """The arms that each node is in, the outermost first. None is inside a loop, or holds one."""
    if not any(node.op == "where" and not node.attr for node in nodes):
        return {}
    sides = defaultdict(set)
    for node, guard in guards(roots).items():
        if node in wide and node.op not in ("input", "position"):
            for side in guard:
                sides[side].add(node)
    rare = {node.args[0] for node in nodes if node.op == "where" and node.attr}
    found: dict[Node, list[Arm]] = defaultdict(list)
    largest = sorted(sides.items(), key=lambda item: (-len(item[1]), item[0][0].id, item[0][1]))
    for (condition, truth), members in largest[:_MOST_ARMS]:
        work = sum(node.op not in _FREE for node in members)
        is_worth = work >= _FEWEST_SKIPPED or condition not in wide
        loops = condition.graph.loop_bits
        if not is_worth or any(n.op == "result" or n.scopes & loops for n in (condition, *members)):
            continue
        outer = {tuple(map(id, found.get(node, ()))) for node in members}
        if len(outer) > 1 or condition in rare:  # it straddles another, or has a branch already
            continue
        results = _results(nodes, condition, members)
        if results is not None:
            arm = Arm(condition, truth, frozenset(members), results)
            for node in members:
                found[node].append(arm)
    return dict(found)


def _results(nodes: Sequence[Node], condition: Node, members: set[Node]) -> tuple[Node, ...] | None:
    """None unless all of the arm can be computed before any use of it."""
    results: dict[Node, None] = {}
    later: set[Node] = set()
    for node in nodes:
        args = node.args
        if node.op == "result":
            args = (*node.attr.updates, *node.attr.updates.values())
        if node in members:
            if not later.isdisjoint(args):
                return None
        elif not (members.isdisjoint(args) and later.isdisjoint(args)):
            later.add(node)
            results |= dict.fromkeys(arg for arg in args if arg in members)
    return None if condition in later else tuple(results)
