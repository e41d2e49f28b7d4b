"""Records one call as a program, with the guards under which that program serves other calls."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from fastdual_kernels.graph import (
    BOOL,
    C128,
    F32,
    F64,
    LANE,
    Graph,
    Node,
    Origin,
    Output,
    Program,
    ordered,
)
from fastdual_kernels.runtime import Draft

from .. import arrays, differentiate
from ..capture import Evaluator
from ..capture.outside import Outside
from ..numbers import Dual, Traced, eps, traced
from ..numbers.traced import machine_dtype
from ..session import GiveWay
from ..trees import Path
from .call import Call, captured_batch
from .columns import Column, unchanged
from .flat import Flat, Flattening, numbers_only
from .results import Layout, Results, at_precision

Reason = tuple[Origin | None, str]


class Recording(NamedTuple):
    """`guards` starts a script of (transform, args, kwargs), which misses on another kind of call.
    After it, `feeds` lists the program's arguments.

    The program's flag marks the points that must run one by one. Without a program, all must.
    """

    guards: Draft
    feeds: str
    program: Program | None
    results: Results | None
    input_names: list[str]
    reasons: list[Reason]
    notes: list[str]
    doubts: list[Node]


class Recorder:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._graph = Graph()
        self._outside = Outside(self._graph)
        self._prologue = self._outside.prologue
        self._input_slots: list[str] = []
        self._names = [f"a{key}" for key in call.arguments if isinstance(key, int)]
        keywords = {key: value for key, value in call.arguments.items() if isinstance(key, str)}
        self._prologue.values.update(zip(self._names, call.arguments.values(), strict=False))
        self._prologue.values.update(function=call.recipe.function, kwargs=keywords)
        expected = self._prologue.constant(list(keywords))
        self._prologue.miss_if(f"list(kwargs) != {expected}" if keywords else "kwargs")

    def record(self, careful: bool) -> Recording:
        program = results = None
        session = Evaluator(self._graph, self._outside)
        try:
            with differentiate.carefully(careful) as doubts, session:
                flat, scalars = self._evaluate(session)
                program, results = self._program(session, flat, scalars)
                session.vouch_for(program)
            reasons = session.reasons
        except GiveWay as error:
            program, reasons = None, session.reasons[-1:] or [(self._graph.origin, str(error))]
        if program is not None:
            self._refuse_misreading(session, program)
        names = [column.name for column in self._call.mapped]
        self._outside.guard_distinct()
        opening = [f"[{', '.join(self._names)}] = args", "function = transform.function"]
        guards = self._prologue.draft(["transform", "args", "kwargs"], opening)
        feeds = "".join(f"{feed}, " for feed in self._outside.feeds)
        findings = reasons, session.notes, doubts.conditions
        return Recording(guards, feeds, program, results, names, *findings)

    def _evaluate(self, session: Evaluator) -> tuple[Flat, list[Any]]:
        call = self._call
        points = {column.path: self._input(column) for column in call.mapped}
        if not call.recipe.elementwise:
            self._guard_equal_batches()
        function = self._outside.adopt("function")
        duals = [column for column in call.mapped if column.dual]

        def view(column: Column) -> Any:
            if column.point is None:
                return self._outside.adopt(self._prepared(column))
            scalars = points[column.path]
            return arrays.from_scalars(scalars, column.point) if column.point else scalars[0]

        def evaluate(values: list[Any]) -> Any:
            rest = iter(values)
            points.update(
                {c.path: [next(rest) for _ in range(math.prod(c.point or ()))] for c in duals}
            )
            return call.recipe._at_point(session, function, call.substituted(view, self._passed))

        run = Flattening(session, evaluate)
        if not duals:
            scalars = run([])
            return run.result, scalars
        # As a direction to differentiate in, ε passes through branches and loops like any other.
        parts = [part for column in duals for part in points[column.path]]
        values, slopes = differentiate.jvp(run, parts[::2], call.recipe.ties, parts[1::2])
        pairs = zip(values, slopes, strict=True)
        return run.result, [y if self._is_bool(y) else _joined(y, slope) for y, slope in pairs]

    def _is_bool(self, value: Any) -> bool:
        return not isinstance(value, Dual) and traced(value, self._graph).node.dtype == BOOL

    def _slot(self, path: Path) -> str:
        prologue, key = self._prologue, path[-1]
        if len(path) == 1 and isinstance(key, int):
            return self._names[key]
        parent = self._slot(path[:-1]) if len(path) > 1 else "kwargs"
        container = prologue.values[parent]
        self._outside.guard_type(parent)
        if isinstance(container, dict):
            prologue.miss_if(f"list({parent}) != {prologue.constant(list(container))}")
        elif isinstance(container, (tuple, list)):
            prologue.miss_if(f"len({parent}) != {len(container)}")
        else:
            return prologue.evaluate(prologue.call(getattr, parent, prologue.constant(key)))
        return prologue.evaluate(f"{parent}[{prologue.constant(key)}]")

    def _passed(self, path: Path, value: Any) -> Any:
        slot = self._slot(path)
        if isinstance(value, np.ndarray):  # of other contents, it might have been a column
            self._outside.guard_array(slot)
        return self._outside.adopt(slot)

    def _prepared(self, column: Column) -> str:
        slot = self._slot(column.path)
        self._outside.guard_type(slot)
        if column.prepare is unchanged:
            return slot
        return self._prologue.evaluate(self._prologue.call(column.prepare, slot))

    def _input(self, column: Column) -> list[Traced]:
        assert column.point is not None
        slot = self._prepared(column)
        if isinstance(column.value, np.ndarray):
            self._outside.guard_array(slot)
        if not self._call.recipe.elementwise:
            self._prologue.miss_if(f"{slot}.ndim != {column.value.ndim}")
            for axis, size in enumerate(column.point, len(column.batch)):
                self._prologue.miss_if(f"{slot}.shape[{axis}] != {size}")
        self._outside.feeds.append(slot)
        self._input_slots.append(slot)
        dtype = machine_dtype(column.dtype)
        python = not column.point and (dtype.kind in "bi" or dtype in (F64, C128))
        weak = not isinstance(column.value, (np.ndarray, np.generic))
        nodes = self._graph.input(dtype, column.point + (2,) * column.dual)
        return [Traced(node, python, weak) for node in nodes]

    def _guard_equal_batches(self) -> None:
        """Kernels broadcast an axis of one point, which a mapped axis must not."""
        mapped = list(zip(self._call.mapped, self._input_slots, strict=True))
        for level in range(len(self._call.shape)):
            sizes = [f"{slot}.shape[{level}]" for column, slot in mapped if level in column.levels]
            for size in sizes[1:]:
                self._prologue.miss_if(f"{size} != {sizes[0]}")

    def _program(
        self, session: Evaluator, flat: Flat, scalars: list[Any]
    ) -> tuple[Program, Results]:
        call, graph = self._call, self._graph
        flat.require_numbers(also=(str, type(None)))
        leaves = [leaf for leaf in flat.leaves if leaf.span is not None]
        blank = call.recipe.errors == "nan" and not session.raised.is_const(False)
        outputs, layouts = [], []
        for leaf in leaves:
            items = scalars[leaf.span or slice(0)]
            dual = any(isinstance(item, Dual) for item in items)
            if dual:
                items = [
                    p for x in items for p in ((x.re, x.ep) if isinstance(x, Dual) else (x, 0))
                ]
            nodes = [traced(item, graph).node for item in items]
            dtypes = {node.dtype for node in nodes} | (
                {F32} if blank or dual or not nodes else set()
            )
            dtype = at_precision(np.result_type(*dtypes), call.precision)
            nodes = [node.cast(machine_dtype(dtype)) for node in nodes]
            if blank:
                nodes = [session.raised.where(math.nan, node) for node in nodes]
            outputs.append(Output(machine_dtype(dtype), leaf.shape + (2,) * dual, nodes, leaf.rows))
            point = leaf.shape if leaf.rows is None else (-1, *leaf.shape)
            layouts.append(Layout(dtype, point, dual=dual))
        rebuild = numbers_only(flat)
        redo: Node = session.gave_way if blank else session.gave_way | session.raised
        program = Program(graph, outputs, flag=None if redo.is_const(False) else redo)
        return program, Results(call.placed(layouts, rebuild), rebuild)

    def _refuse_misreading(self, session: Evaluator, program: Program) -> None:
        call, prologue = self._call, self._prologue
        if not call.recipe.elementwise:
            return
        slots = [s for s in self._input_slots if isinstance(prologue.values[s], np.ndarray)]
        if session.reduced_point:
            call.refuse_reduced_point(session.reduced_point)
            for slot in slots:
                prologue.miss_if(f"{slot}.size > 1")
        if not any(n.op == "total" and n.scopes & LANE for n in ordered(program.roots)):
            return
        # Every point sums over a whole array. If that matches the batch, one element was meant.
        for name, array in self._outside.array_names.items():
            if array.size > 1 and array.shape == call.shape:
                raise captured_batch(name)
            source = next(slot for slot, value in prologue.values.items() if value is array)
            for slot in slots:
                prologue.miss_if(f"1 < {source}.size and {source}.shape == {slot}.shape")


def _joined(value: Any, slope: Any) -> Any:
    """The function may have used ε itself."""
    return value + slope * eps if isinstance(value, Dual) else Dual(value, slope)
