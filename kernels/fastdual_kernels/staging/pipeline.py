"""Runs the passes of a plan one after another, behind the interface of one kernel."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph import I64, Node, Output, Program, ordered
from ..kernel import Kernel
from ..runtime import script
from ..target import Target
from .plan import Job, planned
from .stage import PeakStage, RowStage, Shape, Stage, names


def compiled(program: Program, target: Target | None = None) -> Kernel | Pipeline:
    if any(node.op == "index" for node in ordered(program.roots)):
        return Pipeline(program, target)
    return Kernel(program, target)


class Pipeline:
    """A pass over the data for each depth of sums, and a last kernel for what follows them.

    The program has no `sums` of its own.
    """

    def __init__(self, program: Program, target: Target | None = None) -> None:
        passes, self._final, self._batched = planned(program)
        self._target = target
        self._graph = graph = self._final.graph
        outputs, flag = self._final.outputs, self._final.flag
        self._count = len(program.graph.arguments)
        self._results: list[int] = [graph.parameter(output.dtype).attr for output in outputs]
        self._stages: list[Stage] = []
        self._lengths = self._measured([jobs[0].axis.length for jobs in passes if jobs[0].axis])
        self._stages += map(self._pass, passes)
        rest = [i for i, output in enumerate(outputs) if output.rows is None]
        if rest or flag is not None:
            closing = Program(graph, [outputs[i] for i in rest], flag=flag)
            places = [self._results[i] for i in rest]
            self._stages.append(Stage(closing, places, target, self._batched))
        self._blank = [None] * (len(graph.arguments) - self._count)

    @property
    def kernels(self) -> list[Kernel]:
        """The one that does the most comes first; it runs over the data if any does."""
        stages = sorted(self._stages, key=lambda s: (isinstance(s, RowStage), s.weight))
        return [stage.kernel for stage in reversed(stages)]

    def run(
        self, values: Sequence[Any], shape: Shape, out: Sequence[Any] | None = None
    ) -> list[Any]:
        slots: list[Any] = [*values, *self._blank]
        for stage in self._stages:
            stage.run(slots, shape)
        # Copied last, as `out` may overlap what a later stage reads.
        for place, array in zip(self._results, out or (), strict=False):
            if array is not None:
                np.copyto(array, slots[place])
                slots[place] = array
        return [slots[place] for place in self._results]

    @functools.cached_property
    def direct(self) -> Callable[..., tuple[Any, ...] | None]:
        lines: list[str] = []
        constants: dict[str, Any] = {}
        if not self._batched and all(stage.is_quick for stage in self._stages):
            lines = [line for stage in self._stages for line in stage.lines(constants)]
            lines.append(f"return ({names(self._results)})")
        return script([f"s{place}" for place in range(self._count)], lines, constants)

    def _measured(self, lengths: list[Node]) -> dict[Node, int]:
        """The slot of each length. Those that are not arguments get a stage ahead of the rest."""
        slots = {length: length.attr for length in lengths if length.op == "parameter"}
        computed = [length for length in dict.fromkeys(lengths) if length not in slots]
        if computed:
            places = [self._graph.parameter(I64).attr for _ in computed]
            program = Program(self._graph, [Output(I64, (), [length]) for length in computed])
            self._stages.append(Stage(program, places, self._target))
            slots.update(zip(computed, places, strict=True))
        return slots

    def _pass(self, jobs: list[Job]) -> Stage:
        outputs, places = [], []
        for job in jobs:
            if job.kind == "rows":
                outputs.append(self._final.outputs[job.place]._replace(rows=None))
                places.append(self._results[job.place])
            elif job.kind in ("peak", "value"):
                outputs.append(Output(job.nodes[0].dtype, (), job.nodes))
                places.append(job.place)
        sums = [job for job in jobs if job.kind == "sum"]
        places += [job.place for job in sums]
        checks = [job.nodes[0] for job in jobs if job.kind == "check"]
        flag = functools.reduce(operator.or_, checks) if checks else None
        program = Program(self._graph, outputs, [job.nodes[0] for job in sums], flag)
        kind, _, axis, _ = jobs[0]
        if axis is None:
            return Stage(program, places, self._target, batched=True)
        indices = {job.axis.index for job in jobs if job.axis}
        batched = self._batched and kind == "rows"
        stage = PeakStage if kind == "peak" else RowStage
        return stage(program, places, self._target, indices, self._lengths[axis.length], batched)
