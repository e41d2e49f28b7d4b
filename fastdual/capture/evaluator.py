"""One run of the user's code: the `Session` that numbers, arrays and transforms talk to."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any, Self

import numpy as np

from fastdual_kernels.graph import BOOL, Graph, Node, Origin, Program, ordered

from .. import arrays
from ..numbers import Traced
from ..session import ACTIVE, GiveWay
from .calls import invoked
from .flow import RETURNED, THROWN, Block, entry_block
from .heap import Heap
from .instructions import INSTRUCTIONS
from .iterators import Generator
from .lanes import Lanes
from .libraries import is_library
from .loops import looped
from .paths import at_point, follow, joined
from .state import Arrival, Ended, Frame, Outcomes, Path
from .tracebacks import is_ours

MOST_DEPTH = 5000
MOST_BRANCHING_DEPTH = 3  # of a recursion that depends on the point; deeper lanes give way
_MOST_BRANCHING_CALLS = 8
_FRAMES_PER_CALL = 24


class Evaluator:
    """`raised` and `gave_way` mark the lanes that have left their paths, for `reasons`."""

    def __init__(self, graph: Graph | None, outside: Any) -> None:
        self.graph, self.outside = graph, outside
        self.heap = Heap()
        self.frames: list[Frame] = []
        self.thrown: list[Path] = []  # by the instruction under way, each with its exception
        self.reasons: list[tuple[Origin | None, str]] = []
        self.notes: list[str] = []
        self.reduced_point: str | None = None
        self.wraps_integers = self.prefers_unrolling = False
        self.outer_cells: dict[int, tuple[FunctionType, int]] = {}
        self.made: dict[int, FunctionType] = {}  # the functions that were defined during the call
        self.frozen_by_numba: dict[FunctionType, dict[str, Any]] = {}
        self.stand_ins: dict[int, tuple[Any, Any]] = {}  # for ndarrays and iterators, by id
        self.raised = self.gave_way = (Graph() if graph is None else graph).const(False, BOOL)
        self.path = Path(Lanes(~self.raised), [], [])
        self._is_live = True
        self._recursions: Counter[Any] = Counter()
        self._guarded: list[Frame] = []  # the frames that have handlers
        self._recursion_limit = sys.getrecursionlimit()
        self._raised_limit = False
        if outside is not None:
            outside.on_shadow = self.heap.share

    def __enter__(self) -> Self:
        self._token = ACTIVE.set(self)
        self._quiet = np.errstate(all="ignore")
        self._quiet.__enter__()
        return self

    def __exit__(self, *_: Any) -> None:
        self._quiet.__exit__(None, None, None)
        ACTIVE.reset(self._token)
        if self._raised_limit:
            with suppress(RecursionError):
                sys.setrecursionlimit(self._recursion_limit)
        for plain, stand_in in self.stand_ins.values():
            if type(stand_in) is arrays.Array:
                plain[...] = np.reshape(
                    [arrays.value_of(x) for x in stand_in.cells.flat], plain.shape
                )

    @property
    def mask(self) -> Node:
        return self.path.lanes.node

    def call(
        self,
        function: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return self.single(invoked(self, function, [*map(self.seen, args)], dict(kwargs or {})))
        except Ended:
            if self.frames:
                raise
            raise GiveWay("no point returns a value") from None

    def single(self, result: Any) -> Any:
        if type(result) is Outcomes:
            raise GiveWay("the type or the shape of a result depends on the point")
        return result

    def seen(self, value: Any) -> Any:
        """What the user's code gets in place of a plain array."""
        if type(value) is not np.ndarray:
            return value
        if self.graph is not None:
            is_constant = value.dtype.kind in "biufcO" and not self.outside.owns(value)
            return arrays.wrap(value) if is_constant else value
        owner = value.base if type(value.base) is np.ndarray else value
        if id(owner) not in self.stand_ins:
            return value
        whole, size = self.stand_ins[id(owner)][1], owner.itemsize
        if value is owner:
            return whole
        if value.dtype != owner.dtype:
            arrays.unsupported("an array that holds derivatives is viewed as another type")
        start = (value.ctypes.data - owner.ctypes.data) // size
        strides = [stride // size * whole.places.itemsize for stride in value.strides]
        places = whole.places.reshape(-1)[start:]
        return whole.at_places(np.lib.stride_tricks.as_strided(places, value.shape, strides))

    def concrete(self, value: Any) -> Any:
        return self.outside.concrete(value)

    def decided(self, condition: Any) -> Any:
        """A bool if all lanes agree. A test of captured integers is guarded, not selected."""
        if type(condition) is not Traced:
            return bool(condition)
        node = condition.node
        known = self.path.lanes.decides(node)
        if (
            known is None
            and condition.uniform
            and all(n.dtype.kind in "bi" for n in ordered([node]) if n.op != "table")
        ):
            with suppress(GiveWay):
                return bool(self.concrete(condition))
        return condition if known is None else known

    def is_outside(self, value: Any) -> bool:
        """Whether `value` is an object from before the call, which is read under guards."""
        return self.outside is not None and self.outside.owns(value)

    def born(self, value: Any) -> None:
        if self.graph is not None:
            self.heap.born(value)

    def touch(self, value: Any) -> None:
        if self.graph is not None:
            if self.outside.owns(value) or self.outside.original(value) is not None:
                raise GiveWay("it changes an object that outlives the call")
            self.heap.touch(value)

    def raise_where(self, condition: Any, error: BaseException) -> None:
        condition = self.decided(condition)
        if condition is True and self.graph is None:
            raise error
        if condition is True:
            self.throw(error)
            raise Ended
        if condition is False:
            return
        if self.catches(type(error)):
            failing, self.path.lanes = self.path.lanes.split(condition.node)
            self.thrown.append(Path(failing, [], [error], self.heap.save()))
        else:
            self.raised |= self.mask & condition.node

    def throw(self, error: BaseException) -> None:
        """For all the lanes of the current path."""
        if self.catches(type(error)):
            self.thrown.append(Path(self.path.lanes, [], [error], self.heap.save()))
        else:
            self.raised |= self.mask

    def catches(self, kind: type[BaseException]) -> bool:
        for frame in self._guarded:
            for clause in frame.block.clauses:
                path, frame.path = frame.path, frame.path.fork(frame.path.lanes, {})
                try:
                    for op, arg in clause:
                        INSTRUCTIONS[op](self, frame, arg)
                    if issubclass(kind, frame.path.stack[-1]):
                        return True
                finally:
                    frame.path = path
        return False

    def give_way_where(self, condition: Any, reason: str) -> None:
        if type(condition) is Traced:
            self.give_way(self.mask & condition.node, reason)
        elif condition:
            raise GiveWay(reason)

    def give_way(self, lanes: Node, reason: str) -> None:
        if not lanes.is_const(False):
            self.gave_way |= lanes
            self.reasons.append((lanes.graph.origin, reason))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_reduced_point(self, name: str) -> None:
        self.reduced_point = name

    def held(self) -> list[Any]:
        """What the callers of the running function refer to."""
        return [
            (frame.path.variables, frame.path.stack, frame.generator) for frame in self.frames[:-1]
        ] + [frame.generator for frame in self.frames[-1:]]

    def suspend(self) -> None:
        """Bring the current path's heap up to date, before others are looked at."""
        if self._is_live:
            self.path.heap, self._is_live = self.heap.save(), False

    def enter(self, frame: Frame, block: Block, path: Path) -> None:
        if path is not self.path or not self._is_live:
            self.suspend()
            self.heap.restore(path.heap)
            self.path, self._is_live = path, True
        frame.block, frame.path = block, path
        self._locate()

    def _locate(self) -> None:
        """New nodes belong to the user's line, not to that of a library or of ours."""
        assert self.graph is not None
        for frame in reversed(self.frames):
            if not frame.library:
                self.graph.origin = frame.block.origin
                return

    def ran(
        self, function: FunctionType, variables: list[Any], generator: Generator | None = None
    ) -> Any:
        """The result of a Python function, or whether a generator has yielded."""
        code, caller = function.__code__, self.path
        start = generator.resume.number if generator and generator.resume else 0
        block = entry_block(code, code.co_filename, start)
        path = Path(caller.lanes, variables, [*generator.stack] if generator else [])
        library = is_ours(code.co_filename) or is_library(function)
        fixed = self.frozen_by_numba.get(function)
        frame = Frame(function, block, path, caller.lanes, library, fixed or {}, generator)
        self._make_room(code)
        self.frames.append(frame)
        self._guarded += [frame] * bool(code.co_exceptiontable)
        wraps, self.wraps_integers = self.wraps_integers, self.wraps_integers or fixed is not None
        self.path = path
        try:
            if self.graph is None:
                return at_point(self, frame, block)
            arrivals = follow(self, frame, [Arrival(block, path)], None)
            returned = joined(self, [a.path for a in arrivals if a.block is RETURNED], RETURNED)
        finally:
            self.frames.pop()
            if code.co_exceptiontable:
                self._guarded.pop()
            self.wraps_integers = wraps
            self.suspend()
            self.path, self._is_live = caller, True
        return self._returned(caller, returned, arrivals)

    def looped(self, frame: Frame, header: Block, path: Path) -> list[Arrival]:
        return looped(self, frame, header, path)

    def resumed(self, generator: Generator) -> Any:
        return self.ran(generator.function, [*generator.variables], generator)

    def _returned(self, caller: Path, paths: list[Path], arrivals: list[Arrival]) -> Any:
        self.thrown += (arrival.path for arrival in arrivals if arrival.block is THROWN)
        if len(paths) == 1:
            self.heap.restore(paths[0].heap)
            caller.lanes = paths[0].lanes
        self._locate()
        if not paths:
            raise Ended
        return paths[0].stack[0] if len(paths) == 1 else Outcomes(paths)

    def _make_room(self, code: Any) -> None:
        depth = len(self.frames)
        if depth >= MOST_DEPTH:
            raise RecursionError("maximum recursion depth exceeded")
        if self.graph is not None:
            entries = [frame.entered for frame in self.frames if frame.function.__code__ is code]
            branches = len({*entries, self.path.lanes}) - 1
            is_deeper = bool(entries) and entries[-1] is not self.path.lanes
            self._recursions[code] = self._recursions[code] + is_deeper if entries else 0
            is_too_wide = self._recursions[code] > _MOST_BRANCHING_CALLS
            if branches > MOST_BRANCHING_DEPTH or (branches and is_too_wide):
                raise GiveWay("the depth of a recursion depends on the point")
        needed = self._recursion_limit + _FRAMES_PER_CALL * depth
        if depth > 8 and needed > sys.getrecursionlimit():
            self._raised_limit = True
            sys.setrecursionlimit(needed + 1000)

    def vouch_for(self, program: Program) -> None:
        """Give way unless the program is all that the function's calls would do."""
        graph = program.graph
        if any(root.scopes & graph.loop_bits for root in program.roots):
            raise GiveWay("a value leaves a loop in a container that cannot be followed")
        for shadow in self.outside.shadows:
            pairs = zip(shadow.source.contents, shadow.memory, strict=False)
            changed = [(old, new) for old, new in pairs if old is not new]
            if not changed:
                continue
            if self.outside.overlaps_another(shadow):
                raise GiveWay(
                    "it stores into an array that outlives the call, and reads a view of it"
                )
            written = [new.node for _, new in changed if type(new) is Traced]
            lost = {old.node if shadow.is_dense else old.node.args[0] for old, _ in changed}
            if not lost.isdisjoint(ordered([*program.roots, *written])):
                raise GiveWay("an array that outlives the call is read before it is written")
