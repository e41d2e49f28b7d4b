"""The function that a kernel consists of: `body(slots, start, stop, meter, sums)`.

It computes the points from `start` to `stop` in whole steps. It returns 0; or 1 if it met a flagged
point, 2 if an assumption failed, or what the meter's callback returned.

Each argument and then each output has a slot of two words: a pointer to dense rows, a parameter's
bits, or a table's pointer and length. One more slot holds the position of point 0. `sums` holds two
doubles for each sum: a total and its error.
`meter` holds the work left before its second word is called, so that Ctrl-C reaches long loops.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ..foreign import Foreign
from ..graph import BOOL, F64, I64, DType, Node, Origin, Output, Program, ordered
from ..target import Target
from . import rows, widths
from .arms import arms_of
from .schedule import Copies, Schedule
from .text import UNLIKELY, Text, Value, constant, vector

SLOT_WORDS = 2
_PREFETCH_BYTES = 6144
_LOOP_COST = 16  # passes that a loop is assumed to make

_DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!1 = distinct !DISubprogram(name: "body", file: !2, unit: !0, type: !DISubroutineType(types: !{}), \
spFlags: DISPFlagDefinition)
!2 = !DIFile(filename: "origins", directory: "")
!3 = !{i32 2, !"Debug Info Version", i32 3}
"""


class Form(NamedTuple):
    scalar: bool = False  # it computes point 0 alone, and has no meter
    marked: bool = False  # with line numbers
    plain: bool = False  # it neither hoists nor interleaves
    streaming: bool = False  # for results too large for the cache, which must be aligned
    shape: tuple[int, int] | None = None  # lanes and copies; by default what suits the program


class Module(NamedTuple):
    """`cost` is roughly the instructions for 64 points, and `setup` those before any."""

    ir: str
    form: Form
    lanes: int
    copies: int
    cost: int
    setup: int
    has_loops: bool
    assumes: bool
    foreign: list[Foreign]
    origins: list[Origin | None]

    @property
    def step(self) -> int:
        return self.lanes * self.copies


def emitted(program: Program, target: Target, form: Form = Form()) -> Module:  # noqa: B008
    """`program` must be lowered."""
    return _Body(program, target, form).module()


class _Body:
    def __init__(self, program: Program, target: Target, form: Form) -> None:
        self._program, self._target, self._form = program, target, form
        self._text = Text(form.marked)
        self._nodes = ordered(program.roots)
        self._wide = wide = widths.varying(self._nodes)
        arguments = program.graph.arguments
        streams = [math.prod(a.shape) for a in arguments if a.role == "input"]
        self._lanes = self._copies = 1
        if not form.scalar and (wide or streams):
            streams += [len(output.nodes) for output in program.outputs] + [len(program.sums)]
            self._lanes = widths.lane_count(wide, target)
            self._copies = 1 if form.plain else widths.copy_count(wide, sum(streams), target)
        self._lanes, self._copies = shape = form.shape or (self._lanes, self._copies)
        self._schedule = Schedule(
            self._text, target, self._nodes, wide, shape, self._source, self._burn
        )
        if not form.plain:
            self._schedule.arms = arms_of(program.roots, self._nodes, wide)
        self._inputs = {node.attr: node for node in self._nodes if node.op == "input"}
        self._pointers: dict[int, str] = {}
        self._repeated = 0
        self._order = self._lane_order()

    def module(self) -> Module:
        text, program = self._text, self._program
        count = len(program.graph.arguments)
        tables = {node.attr: node for node in self._nodes if node.op == "table"}
        outputs = range(count, count + len(program.outputs))
        for place in sorted({*(place for place, _ in self._inputs), *tables, *outputs}):
            self._pointers[place] = text.let(f"load ptr, ptr {self._slot(place)}")
        self._schedule.tables = {node: self._pointers[place] for place, node in tables.items()}
        if (self._lanes > 1 or self._wide) and not self._form.plain:
            self._schedule.hoist(program.roots, uniform_only=True)
            self._schedule.verify()
        start = len(text.lines)
        self._batch_loop()
        cost = (len(text.lines) - start + _LOOP_COST * self._repeated) * 64
        if self._form.streaming:
            text.do("fence seq_cst")
        text.do("ret i64 0")
        parameters = "ptr noalias %slots, i64 %start, i64 %stop, ptr %meter, ptr %sums"
        width = self._target.vector_bits
        # Else spills straddle cache lines, which can halve the speed.
        stack = "" if self._form.scalar else f"alignstack={width // 8} "
        lines = [
            f'target triple = "{self._target.triple}"',
            f"define i64 @body({parameters}) #0{' !dbg !1' * self._form.marked} {{",
            "entry:",
            *text.lines,
            "}",
            *text.globals.values(),
            f'attributes #0 = {{ nounwind {stack}"min-legal-vector-width"="{width}" }}',
            _DEBUG_INFO * self._form.marked,
        ]
        foreign = list(dict.fromkeys(node.attr for node in self._nodes if node.op == "foreign"))
        shape = self._lanes, self._copies
        return Module(
            "\n".join(lines),
            self._form._replace(shape=shape),
            *shape,
            cost=cost // math.prod(shape),
            setup=start,
            has_loops=self._repeated > 0,
            assumes=any(node.op == "assume" for node in self._nodes),
            foreign=foreign,
            origins=[*text.origins],
        )

    def _batch_loop(self) -> None:
        text, program = self._text, self._program
        before = text.block
        text.enter("points")
        if self._form.scalar:
            text.do("%index = add i64 0, 0")
            self._points([])
            return
        index = text.reserve()
        zero = constant(0, F64, self._lanes)
        totals = [(zero._replace(name=text.name("%v")), text.reserve()) for _ in program.sums]
        sums = self._points([total for total, _ in totals])
        text.origin = None
        following = text.let(f"add nuw nsw i64 %index, {self._lanes * self._copies}")
        last = text.block
        text.do(f"br i1 {text.let(f'icmp slt i64 {following}, %stop')}, label %points, label %end")
        text.lines[index] = f"  %index = phi i64 [%start, %{before}], [{following}, %{last}]"
        text.start("end")
        for place, ((total, line), new) in enumerate(zip(totals, sums, strict=True)):
            incoming = f"[zeroinitializer, %{before}], [{new.name}, %{last}]"
            text.lines[line] = f"  {total.name} = phi {total.type} {incoming}"
            self._deposit(place, new)

    def _points(self, totals: list[Value]) -> list[Value]:
        """One step of the batch. Gives the new totals."""
        text, program = self._text, self._program
        for place, output in enumerate(program.outputs, len(program.graph.arguments)):
            self._store(place, output)
        sums = [self._added(t, term) for t, term in zip(totals, program.sums, strict=True)]
        flags = [] if program.flag is None else self._schedule.vectors(program.flag)
        self._schedule.verify()
        if flags:
            text.leave_if(text.any(flags), "1")
        return sums

    def _store(self, place: int, output: Output) -> None:
        """Each vector is written as soon as it is complete."""
        text, width = self._text, len(output.nodes)
        text.origin = None
        pointers = [self._row(place, output.dtype, width, copy) for copy in range(self._copies)]
        columns: list[dict[int, Value]] = [{} for _ in pointers]
        makers = [rows.RowMaker(text, width, self._order, own) for own in columns]
        for start, elements in rows.store_order(width, self._lanes):
            for i in elements:
                for own, value in zip(
                    columns, self._schedule.vectors(output.nodes[i]), strict=True
                ):
                    own[i] = value
            for pointer, maker in zip(pointers, makers, strict=True):
                address = text.offset(pointer, output.dtype, start)
                text.store(address, maker.vector(start), self._form.streaming)

    def _lane_order(self) -> list[int]:
        """The point that each lane takes. It is free if nothing depends on a point's position."""
        program, nodes = self._program, self._nodes
        rows_of = [(len(output.nodes), output.dtype.itemsize) for output in program.outputs]
        rows_of += [(self._width(n.attr[0]), n.dtype.itemsize) for n in nodes if n.op == "input"]
        size = self._target.vector_bits // 8 // self._lanes
        is_free = not program.sums and all(node.op != "position" for node in nodes)
        if is_free and self._lanes > 2 and set(rows_of) == {(2, size)}:
            return rows.pair_order(self._lanes, size)
        return list(range(self._lanes))

    def _width(self, place: int) -> int:
        """The real numbers in one point of an input."""
        argument = self._program.graph.arguments[place]
        return math.prod(argument.shape) * (2 if argument.dtype.kind == "c" else 1)

    def _slot(self, place: int, word: int = 0) -> str:
        return self._text.offset("%slots", I64, SLOT_WORDS * place + word)

    def _row(self, place: int, dtype: DType, width: int, copy: int) -> str:
        text = self._text
        first = "%index" if width == 1 else text.let(f"mul nuw nsw i64 %index, {width}")
        start = text.offset(self._pointers[place], dtype, first)
        return text.offset(start, dtype, copy * self._lanes * width)

    def _source(self, node: Node) -> Copies:
        text = self._text
        if node.op == "table":
            return []
        if node.op == "length":
            return [text.load(self._slot(node.args[0].attr, 1), I64)]
        if node.op == "parameter":
            place, part = node.attr if isinstance(node.attr, tuple) else (node.attr, 0)
            return [text.load(text.offset(self._slot(place), node.dtype, part), node.dtype)]
        if node.op == "position":
            return self._positions()
        place, element = node.attr
        width = self._width(place)
        group = rows.group_of(element, width, self._lanes)
        pointers = [self._row(place, node.dtype, width, copy) for copy in range(self._copies)]
        if self._form.streaming and group.start == 0:
            self._prefetch(pointers[0], width * node.dtype.itemsize * self._lanes * self._copies)
        loaded = [rows.load_group(text, p, node.dtype, width, group, self._order) for p in pointers]
        for i, copies in zip(group, zip(*loaded, strict=True), strict=True):
            if (place, i) in self._inputs:
                self._schedule.values.setdefault(self._inputs[place, i], list(copies))
        return self._schedule.values[node]

    def _prefetch(self, pointer: str, size: int) -> None:
        """The processor's own prefetcher loses track of many streams."""
        text = self._text
        text.globals["prefetch"] = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"
        for line in range(0, size, 64):
            ahead = text.offset(pointer, BOOL, max(_PREFETCH_BYTES, 4 * size) + line)
            text.do(f"call void @llvm.prefetch.p0(ptr {ahead}, i32 0, i32 3, i32 1)")

    def _indices(self) -> Copies:
        text, lanes = self._text, self._lanes
        first = text.splat(Value("%index", I64), lanes)
        steps = (vector(range(i * lanes, (i + 1) * lanes), I64) for i in range(self._copies))
        return [text.like(first, f"add {first}, {step.name}") for step in steps]

    def _positions(self) -> Copies:
        """The lanes that pad the last step repeat its last point."""
        text, program = self._text, self._program
        slot = self._slot(len(program.graph.arguments) + len(program.outputs))
        origin = text.splat(text.load(slot, I64), self._lanes)
        last = text.splat(text.value("sub i64 %stop, 1", I64), self._lanes)
        within = [text.call(f"llvm.smin.{i.suffix}", i, i, last) for i in self._indices()]
        return [text.like(index, f"add {index}, {origin.name}") for index in within]

    def _added(self, total: Value, term: Node) -> Value:
        text, lanes = self._text, self._lanes
        terms = self._schedule.vectors(term)
        stop = text.splat(Value("%stop", I64), lanes)
        parts = []
        for index, value in zip(self._indices(), terms, strict=True):
            real = text.value(f"icmp slt {index}, {stop.name}", BOOL, lanes)
            parts.append(
                text.like(value, f"select {real}, {value}, {constant(0, value.dtype, lanes)}")
            )
        while len(parts) > 1:
            parts = [*parts[2:], text.like(parts[0], f"fadd {parts[0]}, {parts[1].name}")]
        wide = parts[0].name if term.dtype == F64 else text.let(f"fpext {parts[0]} to {total.type}")
        return text.like(total, f"fadd {total}, {wide}")

    def _deposit(self, place: int, partial: Value) -> None:
        """Add the lanes pairwise, then into `sums`, keeping what that rounds away (Knuth)."""
        text = self._text
        while partial.lanes > 1:
            half = partial.lanes // 2
            low, high = (text.shuffle(partial, None, range(i, i + half)) for i in (0, half))
            partial = text.like(low, f"fadd {low}, {high.name}")

        def op(verb: str, a: Value, b: Value) -> Value:
            return text.like(a, f"{verb} {a}, {b.name}")

        pointers = [text.offset("%sums", F64, 2 * place + i) for i in (0, 1)]
        old, lost = (text.load(pointer, F64) for pointer in pointers)
        new = op("fadd", old, partial)
        share = op("fsub", new, old)
        error = op("fadd", op("fsub", old, op("fsub", new, share)), op("fsub", partial, share))
        text.store(pointers[0], new)
        text.store(pointers[1], op("fadd", lost, error))

    def _burn(self, work: int) -> None:
        self._repeated += work + 1
        if self._form.scalar:
            return
        text = self._text
        left = text.value(f"sub {text.load('%meter', I64)}, {work + 8}", I64)
        text.store("%meter", left)
        poll, stay = text.name("rare"), text.label("usual")
        text.do(
            f"br i1 {text.let(f'icmp slt {left}, 0')}, label %{poll}, label %{stay}, {UNLIKELY}"
        )
        text.start(poll)
        callback = text.let(f"load ptr, ptr {text.offset('%meter', I64, 1)}")
        status = text.let(f"call i64 {callback}(ptr %meter)")
        text.leave_if(text.let(f"icmp ne i64 {status}, 0"), status)
        text.enter(stay)
