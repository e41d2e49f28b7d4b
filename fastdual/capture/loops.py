"""A loop is unrolled while that is cheap, and else recorded as one whose lanes finish in turn.

The first pass is always unrolled: it gives the variables their types.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from fastdual_kernels.graph import BOOL, Node

from ..numbers import Traced
from ..session import GiveWay, MustUnroll
from .flow import Block
from .iterators import Stepper
from .lanes import Lanes
from .merging import Merger, Unmergeable
from .paths import alike, follow, joined
from .state import Arrival, Frame, Path

if TYPE_CHECKING:
    from .evaluator import Evaluator

MOST_UNROLLED = 32  # passes that add to the graph
MOST_FOLDED = 2000  # passes that do not
MOST_NODES = 400_000
_FEW_LEFT = 4
_MOST_ATTEMPTS = 2
_MOST_WIDENINGS = 20


def looped(run: Evaluator, frame: Frame, header: Block, path: Path) -> list[Arrival]:
    assert run.graph is not None
    paths, attempts = [path], 0
    reasons = len(run.reasons)
    exits: list[Arrival] = []
    for count in itertools.count(1):
        size = len(run.graph)
        paths, leaving = _one_pass(run, frame, header, paths)
        exits += leaving
        if not paths:
            break
        iterators = [value for value in paths[0].stack if isinstance(value, Stepper)]
        is_for = iterators and any(op in ("more", "take") for op, _ in header.steps[:1])
        left = iterators[-1].remaining() if is_for else None
        most = _FEW_LEFT if leaving else MOST_UNROLLED if len(run.graph) > size else MOST_FOLDED
        is_long = (
            (leaving or count >= most) if left is None else type(left) is Traced or left > most
        )
        if is_long and len(paths) == 1 and attempts < _MOST_ATTEMPTS:
            attempts += 1
            can_unroll = (is_for or not leaving) and len(run.reasons) == reasons
            recorded = _Recording(run, frame, header).attempt(paths[0], bool(can_unroll))
            if recorded is not None:
                return exits + recorded
        is_open_ended = leaving and (left is None or (type(left) is Traced and not left.uniform))
        if (
            (is_open_ended and count >= MOST_UNROLLED)
            or len(run.graph) > MOST_NODES
            or count > MOST_NODES
        ):
            run.graph.origin = header.origin
            for path in paths:
                run.give_way(path.lanes.node, "a long loop changes more than numbers, as by append")
            break
    return exits


def _one_pass(
    run: Evaluator, frame: Frame, header: Block, paths: list[Path]
) -> tuple[list[Path], list[Arrival]]:
    arrivals = follow(run, frame, [Arrival(header, path) for path in paths], header)
    again = [arrival.path for arrival in arrivals if arrival.block is header]
    return joined(run, again, header), [a for a in arrivals if a.block is not header]


class _Recording:
    """Runs the body on variables that stand for any pass, until it finds no more that change."""

    def __init__(self, run: Evaluator, frame: Frame, header: Block) -> None:
        assert run.graph is not None
        self._run, self._frame, self._header = run, frame, header
        self._graph = run.graph
        self._loop = run.graph.loop()
        self._updates: dict[Node, Node] = {}
        self._variables: set[Node] = set()
        self._never = run.graph.const(False, BOOL)

    def attempt(self, path: Path, can_unroll: bool) -> list[Arrival] | None:
        run = self._run
        run.suspend()
        before = run.raised, run.gave_way, list(run.reasons), dict(run.heap.frozen)
        outer, run.prefers_unrolling = run.prefers_unrolling, can_unroll
        try:
            exits = self._recorded(path, before[0] | before[1])
            run.raised |= before[0]
            run.gave_way |= before[1]
            run.note(
                f"the loop at line {self._header.origin and self._header.origin.line} stays a loop"
            )
            return exits
        except (MustUnroll, Unmergeable, GiveWay):
            run.suspend()
            run.raised, run.gave_way, run.reasons, run.heap.frozen = before
            return None
        finally:
            run.prefers_unrolling = outer

    def _recorded(self, entry: Path, failed: Node) -> list[Arrival]:
        run, loop = self._run, self._loop
        lanes = Lanes(loop.carry(entry.lanes.node & ~failed))
        state = entry
        for _ in range(_MOST_WIDENINGS):
            count = len(loop.variables)
            run.raised = run.gave_way = self._never
            again, exits = _one_pass(
                run, self._frame, self._header, [state.fork(lanes, state.heap)]
            )
            run.suspend()
            if len(again) != 1:
                raise Unmergeable
            self._updates = {}
            state = Merger(run, self._widened).paths(state, again[0])
            if len(loop.variables) == count:
                break
        else:
            raise Unmergeable
        self._updates[loop.running] = again[0].lanes.node & ~(run.raised | run.gave_way)
        loop.updates = {variable: variable for variable in self._variables} | self._updates
        self._carriers = {update: variable for variable, update in self._updates.items()}
        run.raised, run.gave_way = self._final(run.raised), self._final(run.gave_way)
        return self._left(entry.lanes, exits)

    def _widened(self, old: Any, new: Any) -> Traced:
        was_carried = type(old) is Traced and old.node in self._variables
        first, second = alike(self._run, old, new)
        is_settled = (
            was_carried
            and first.node is old.node
            and (first.python, first.weak) == (old.python, old.weak)
        )
        if is_settled and self._updates.setdefault(old.node, second.node) is second.node:
            return first
        initial = old.node.args[0].cast(first.node.dtype) if was_carried else first.node
        variable = self._loop.carry(initial)
        self._variables.add(variable)
        return Traced(variable, first.python, first.weak)

    def _final(self, node: Node) -> Node:
        """What `node` was in the last pass of each lane."""
        loop = self._loop
        if not node.scopes & loop.bit:
            return node
        if node not in self._carriers or self._carriers[node] is loop.running:
            self._carriers[node] = variable = loop.carry(self._graph.const(0, node.dtype))
            loop.updates[variable] = node
        return loop.result(self._carriers[node])

    def _left(self, lanes: Lanes, exits: list[Arrival]) -> list[Arrival]:
        run = self._run
        groups = defaultdict(list)
        for arrival in exits:
            groups[arrival.block].append(arrival.path)
        ways = [
            (block, path) for block, paths in groups.items() for path in joined(run, paths, block)
        ]

        def final(value: Any, _: Any) -> Any:
            return (
                Traced(self._final(value.node), value.python, value.weak)
                if type(value) is Traced
                else value
            )

        arrivals = []
        for i, (block, path) in enumerate(ways, 1):
            after = Merger(run, final, all_leaves=True).paths(path, path)
            after.lanes = lanes
            if i < len(ways):
                after.lanes, lanes = lanes.split(self._final(path.lanes.node))
            arrivals.append(Arrival(block, after))
        return arrivals
