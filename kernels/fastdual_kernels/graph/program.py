"""What a kernel computes: the one interface between graphs and compiled code."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .dtypes import DType
from .graph import Graph
from .nodes import Node
from .walk import Visitor, rewrite


class Output(NamedTuple):
    """One result array: a point of `shape` for each lane, its elements in C order.

    With `rows`, the index of an axis, there is one such point for each position on that axis.
    """

    dtype: DType
    shape: tuple[int, ...]
    nodes: list[Node]
    rows: Node | None = None


@dataclass
class Program:
    """A kernel is called with one value for each of `graph.arguments`.

    `sums` are added up over the batch. A lane whose `flag` is true stops the kernel, so that the
    caller can turn to a more careful program.
    """

    graph: Graph
    outputs: list[Output]
    sums: list[Node] = field(default_factory=list)
    flag: Node | None = None

    @property
    def roots(self) -> list[Node]:
        flag = [] if self.flag is None else [self.flag]
        nodes = [n for out in self.outputs for n in (*out.nodes, out.rows) if n is not None]
        return [*nodes, *self.sums, *flag]

    def with_roots(self, graph: Graph, roots: list[Node]) -> Program:
        """The same interface over other nodes, given in the order of `roots`."""
        rest = iter(roots)
        outputs = [
            out._replace(
                nodes=[next(rest) for _ in out.nodes], rows=None if out.rows is None else next(rest)
            )
            for out in self.outputs
        ]
        sums = [next(rest) for _ in self.sums]
        flag = next(rest, None)
        return Program(graph, outputs, sums, None if flag is None or flag.is_const(0) else flag)

    def rewritten(self, graph: Graph, visit: Visitor | None = None) -> Program:
        return self.with_roots(graph, rewrite(self.roots, graph, visit))
