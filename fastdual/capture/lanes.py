"""Sets of lanes, kept as the branches that led to them, so that joins need the simplest mask."""

from __future__ import annotations

import bisect
import functools
import operator
from dataclasses import dataclass

from fastdual_kernels.graph import Node


@dataclass(eq=False)
class Side:
    """One side of a branch."""

    parent: Lanes
    condition: Node

    def __post_init__(self) -> None:
        self.other = self
        self.lanes = Lanes(self.parent.node & self.condition, (*self.parent.within, self), (self,))


@dataclass(eq=False)
class Lanes:
    """The union of `parts`, which lies `within` each of some sides, outermost first."""

    node: Node
    within: tuple[Side, ...] = ()
    parts: tuple[Side, ...] = ()

    def decides(self, condition: Node) -> bool | None:
        """The value of `condition` on all of these lanes, if a branch has shown it."""
        if condition.op == "const":
            return bool(condition.attr)
        for side in self.within:
            if condition is side.condition or condition is side.other.condition:
                return condition is side.condition
        return None

    def split(self, condition: Node) -> tuple[Lanes, Lanes]:
        taken, skipped = Side(self, condition), Side(self, ~condition)
        taken.other, skipped.other = skipped, taken
        return taken.lanes, skipped.lanes

    def shared_depth(self, other: Lanes) -> int:
        depths = range(min(len(self.within), len(other.within)))
        return bisect.bisect(depths, False, key=lambda i: self.within[i] is not other.within[i])

    def union(self, other: Lanes) -> Lanes:
        parts = dict.fromkeys(self.parts)
        waiting = list(other.parts)
        while waiting:
            side = waiting.pop()
            if side.other not in parts:
                parts[side] = None
                continue
            del parts[side.other]
            if not parts and not waiting:
                return side.parent
            waiting += side.parent.parts
        node = functools.reduce(operator.or_, (side.lanes.node for side in parts))
        return Lanes(node, self.within[: self.shared_depth(other)], tuple(parts))

    def separator(self, other: Lanes) -> tuple[Node, bool]:
        """A condition that tells the two apart, and whether it holds on ours."""
        depth = self.shared_depth(other)
        if depth < min(len(self.within), len(other.within)):
            ours, theirs = self.within[depth], other.within[depth]
            if ours.other is theirs:
                side = ours if theirs.condition.op == "invert" else theirs
                return side.condition, side is ours
        simplest = min(self, other, key=lambda lanes: len(lanes.parts))
        return simplest.node, simplest is self
