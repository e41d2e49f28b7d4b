"""One kernel of a pipeline. Each argument and result has a slot in a list that all stages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..graph import I64, Graph, Node, Program, ordered
from ..graph.substitute import substituted
from ..kernel import Kernel
from ..target import Target
from .plan import argument_of
from .windows import Window, streamed

Shape = tuple[int, ...]

_PEAK_ROWS = 1 << 16  # the search for a largest value holds this many rows at a time


def names(places: Iterable[int]) -> str:
    """Slots, as a script knows them."""
    return "".join(f"s{place}, " for place in places)


def _named(constants: dict[str, Any], value: Any) -> str:
    constants[name := f"c{len(constants)}"] = value
    return name


class Stage:
    """Runs once, or once for each point if `batched`. Its results go to the slots `places`."""

    def __init__(
        self, program: Program, places: list[int], target: Target | None, batched: bool = False
    ) -> None:
        nodes = ordered(program.roots)
        read = (node for node in nodes if node.op in ("input", "parameter", "table"))
        self.arguments = sorted(set(map(argument_of, read)))
        self.kernel = Kernel(_renumbered(program, self.arguments), target)
        self.weight = len(nodes)
        self._places = places
        self._batched = batched
        self.is_quick = not batched  # in a batch, the work dwarfs the cost of `run`

    def run(self, slots: list[Any], shape: Shape) -> None:
        values = [slots[i] for i in self.arguments]
        self._keep(slots, self.kernel.run(values, shape if self._batched else ()))

    def lines(self, constants: dict[str, Any]) -> list[str]:
        """Of a script that does what `run` does with no batch, or misses."""
        call = f"{_named(constants, self.kernel.direct)}({names(self.arguments)})"
        return [f"[{names(self._places)}] = {call}"]

    def _keep(self, slots: list[Any], results: Iterable[Any]) -> None:
        for place, result in zip(self._places, results, strict=False):
            slots[place] = result


class RowStage(Stage):
    """Its lanes are the rows of the axes `indices`, whose length is in the slot `length`."""

    def __init__(
        self,
        program: Program,
        places: list[int],
        target: Target | None,
        indices: set[Node],
        length: int,
        batched: bool = False,
    ) -> None:
        graph = program.graph
        self._length = length
        self._point_axes = {
            place: len(argument.shape)
            for place, argument in enumerate(graph.arguments)
            if argument.role == "input"
        }
        replacements = dict.fromkeys(indices, self._row(graph, batched))
        inputs: dict[Window, list[Node]] = {}
        for load, (window, element) in streamed(program.roots, indices).items():
            if window not in inputs:
                inputs[window] = graph.input(load.dtype, window.shape)
            replacements[load] = inputs[window][element]
        self._windows = [(argument_of(row[0]), window) for window, row in inputs.items()]
        roots = substituted(program.roots, replacements)
        super().__init__(program.with_roots(graph, roots), places, target, batched)
        self.is_quick &= bool(inputs)  # the quick entry learns the length from them

    def _row(self, graph: Graph, batched: bool) -> Node:
        """What stands for the index. In a batch, `position` counts the points' rows together."""
        row = graph.input(I64)[0] if batched else graph.op("position", dtype=I64)
        self._counter = argument_of(row) if batched else None
        return row

    def run(self, slots: list[Any], shape: Shape) -> None:
        count = int(slots[self._length])
        self._keep(slots, self._rows(slots, 0, count, shape if self._batched else ()))

    def lines(self, constants: dict[str, Any]) -> list[str]:
        lines, count = [], f"s{self._length}"
        for place, window in self._windows:
            table = f"s{window.table}"
            rows = f"{_named(constants, window.of)}({table}, 0, {count})"
            if not window.start:
                sizes = [count, *window.shape]
                tests = "".join(f" and {table}.shape[{i}] == {n}" for i, n in enumerate(sizes))
                rows = f"{table} if {table}.ndim == {len(sizes)}{tests} else {rows}"
            lines.append(f"s{place} = {rows}")
        return lines + super().lines(constants)

    def _rows(self, slots: list[Any], first: int, count: int, shape: Shape = ()) -> list[Any]:
        for place, window in self._windows:
            slots[place] = window.of(slots[window.table], first, count)
        if self._counter in self.arguments:
            slots[self._counter] = np.arange(count)
        values = [
            np.expand_dims(slots[i], -1 - self._point_axes[i])
            if i in self._point_axes
            else slots[i]
            for i in self.arguments
        ]
        return self.kernel.run(values, (*shape, count))


class PeakStage(RowStage):
    """Finds the row at which its one output is first largest."""

    def _row(self, graph: Graph, batched: bool) -> Node:
        first = graph.parameter(I64)
        self._first = argument_of(first)
        return super()._row(graph, batched) + first

    def run(self, slots: list[Any], shape: Shape) -> None:
        count = int(slots[self._length])
        rows, values = [], []
        for first in range(0, count, _PEAK_ROWS):
            slots[self._first] = first
            (chunk,) = self._rows(slots, first, min(_PEAK_ROWS, count - first))
            best = int(chunk.argmax())
            rows.append(first + best)
            values.append(chunk[best])
        self._keep(slots, [rows[int(np.argmax(values))]])

    def lines(self, constants: dict[str, Any]) -> list[str]:
        first = [f"if s{self._length} > {_PEAK_ROWS}: return None", f"s{self._first} = 0"]
        result = f"s{self._places[0]}"
        return [*first, *super().lines(constants), f"{result} = {result}.argmax()"]


def _renumbered(program: Program, arguments: Sequence[int]) -> Program:
    """The program with only these of its graph's arguments."""
    graph = Graph(program.graph.arguments[i] for i in arguments)
    places = {old: new for new, old in enumerate(arguments)}

    def visit(node: Node, args: tuple[Node, ...]) -> Node | None:
        if node.op not in ("input", "parameter", "table"):
            return None
        place = places[argument_of(node)]
        attr = (place, node.attr[1]) if node.op == "input" else place
        return graph.op(node.op, dtype=node.dtype, attr=attr)

    return program.rewritten(graph, visit)
