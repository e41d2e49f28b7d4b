"""Follows every path through a function at once, joining them wherever they meet."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastdual_kernels.graph import BOOL

from ..errors import FastdualError
from ..numbers import Traced, traced
from ..rules.arithmetic import where
from ..session import GiveWay, MustUnroll
from .flow import RETURNED, THROWN, Block
from .instructions import INSTRUCTIONS
from .merging import Merger, Unmergeable
from .state import UNBOUND, Arrival, Ended, Frame, Outcomes, Path
from .tracebacks import passed_through

if TYPE_CHECKING:
    from .evaluator import Evaluator

MOST_PATHS = 64
_MOST_TRIES = 8  # of the paths that one may be joined with


def follow(
    run: Evaluator, frame: Frame, start: Sequence[Arrival], header: Block | None
) -> list[Arrival]:
    """Run the whole function, or one pass of the loop at `header`. Gives the paths that leave."""
    waiting: dict[tuple[float, int], list[Arrival]] = defaultdict(list)
    order: list[tuple[float, int]] = []
    leaving = []

    def arrive(arrival: Arrival) -> None:
        key = arrival.block.order, arrival.step
        if key not in waiting:
            heapq.heappush(order, key)
        waiting[key].append(arrival)

    for arrival in start:
        arrive(arrival)
    while order:
        arrivals = waiting.pop(heapq.heappop(order))
        block, _, step = arrivals[0]
        paths = [arrival.path for arrival in arrivals]
        for path in paths if step else joined(run, paths, block):
            is_loop = block.body and block is not header and not step
            for after in (
                run.looped(frame, block, path)
                if is_loop
                else _run_block(run, frame, block, path, step)
            ):
                is_inside = after.block is not header and (not header or after.block in header.body)
                if after.step or (is_inside and after.block not in (RETURNED, THROWN)):
                    arrive(after)
                else:
                    leaving.append(after)
    return leaving


def joined(run: Evaluator, paths: list[Path], block: Block) -> list[Path]:
    """As few paths as their states allow. The last to arrive are the most closely related."""
    for path in paths:
        for i in block.dead:
            path.variables[i] = UNBOUND
    if len(paths) < 2:
        return paths
    run.suspend()
    apart: list[Path] = []
    for path in sorted(paths, key=lambda path: -len(path.lanes.within)):
        for i, other in enumerate(apart[-_MOST_TRIES:], max(len(apart) - _MOST_TRIES, 0)):
            try:
                apart[i] = _merged(run, path, other)
                break
            except (Unmergeable, GiveWay):
                continue
        else:
            apart.append(path)
    for path in apart[MOST_PATHS:]:
        run.give_way(path.lanes.node, f"over {MOST_PATHS} paths differ in more than numbers")
    return apart[:MOST_PATHS]


def _merged(run: Evaluator, a: Path, b: Path) -> Path:
    condition, holds_on_a = a.lanes.separator(b.lanes)

    def select(x: Any, y: Any) -> Traced:
        x, y = alike(run, x, y)
        first, second = (x, y) if holds_on_a else (y, x)
        return Traced(condition.where(first.node, second.node), x.python, x.weak)

    path = Merger(run, select).paths(a, b)
    path.lanes = a.lanes.union(b.lanes)
    return path


def alike(run: Evaluator, x: Any, y: Any) -> tuple[Traced, Traced]:
    """Both in the type that holds either."""
    assert run.graph is not None
    x, y = traced(x, run.graph), traced(y, run.graph)
    first = where(Traced(run.graph.const(True, BOOL)), x, y)
    return first, Traced(y.node.cast(first.node.dtype), first.python, first.weak)


def _run_block(run: Evaluator, frame: Frame, block: Block, path: Path, start: int) -> list[Arrival]:
    run.enter(frame, block, path)
    arrivals: list[Arrival] = []
    outer, run.thrown = run.thrown, []
    try:
        for index in range(start, len(block.steps)):
            op, arg = block.steps[index]
            before = list(path.stack) if block.handler else []
            try:
                INSTRUCTIONS[op](run, frame, arg)
                is_over = False
            except Ended:
                is_over = True
            except GiveWay as reason:
                _abandon(run, block, str(reason))
                is_over = True
            except FastdualError as error:
                passed_through(error, block.origin)
                raise
            except Exception as error:
                if run.catches(type(error)):
                    run.throw(error)
                else:
                    _abandon(run, block, f"it raises {error!r}")
                is_over = True
            arrivals += (_rescued(block, path, before, thrown) for thrown in run.thrown)
            run.thrown.clear()
            if is_over:
                return arrivals
            if path.stack and type(path.stack[-1]) is Outcomes:
                for outcome in path.stack.pop().paths:
                    fork = path.fork(outcome.lanes, outcome.heap)
                    fork.stack += outcome.stack
                    arrivals.append(Arrival(block, fork, index + 1))
                return arrivals
    finally:
        run.thrown = outer
    return arrivals + _exits(run, block, path)


def _abandon(run: Evaluator, block: Block, reason: str) -> None:
    """Lanes on their way to a `raise` need not find out its message."""
    while len(block.exits) == 1 and block.exits[0].order > block.order and not block.handler:
        block = block.exits[0]
    is_raising = block.steps and block.steps[-1][0] == "raise_varargs"
    if is_raising and not any(frame.block.handler for frame in run.frames):
        run.raised |= run.mask
    elif run.prefers_unrolling:
        raise MustUnroll
    else:
        run.give_way(run.mask, reason)


def _rescued(block: Block, path: Path, stack: list[Any], thrown: Path) -> Arrival:
    if block.handler is None or block.rescue is None:
        return Arrival(THROWN, thrown)
    stack = stack[: block.handler.depth] + [None] * block.handler.pushes_offset + thrown.stack
    return Arrival(block.rescue, Path(thrown.lanes, list(path.variables), stack, thrown.heap))


def _exits(run: Evaluator, block: Block, path: Path) -> list[Arrival]:
    if len(block.exits) < 2:
        if block.exits == [RETURNED]:
            path.variables, path.stack = [], path.stack[-1:]
        return [Arrival(target, path) for target in block.exits]
    condition = run.decided(path.stack.pop())
    if type(condition) is not Traced:
        return [Arrival(block.exits[not condition], path)]
    sides = path.lanes.split(condition.node)
    heap = run.heap.save()
    return [Arrival(t, path.fork(lanes, heap)) for t, lanes in zip(block.exits, sides, strict=True)]


def at_point(run: Evaluator, frame: Frame, block: Block) -> Any:
    """With no graph there is one path, and exceptions are Python's own."""
    path = frame.path
    while block is not RETURNED:
        frame.block = block
        before = list(path.stack) if block.handler else []
        try:
            for op, arg in block.steps:
                INSTRUCTIONS[op](run, frame, arg)
            block = block.exits[len(block.exits) > 1 and not path.stack.pop()]
        except Exception as error:
            if not any(op == "reraise" for op, _ in block.steps):
                passed_through(error, block.origin)
            if block.handler is None or block.rescue is None or isinstance(error, FastdualError):
                raise
            path.stack = [
                *before[: block.handler.depth],
                *[None] * block.handler.pushes_offset,
                error,
            ]
            block = block.rescue
    return path.stack.pop()
