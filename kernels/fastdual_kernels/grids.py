"""A program of one real input, rewritten to run along an even grid without reading it.

Each lane takes a run of consecutive points. At the first, a linear argument is found in two doubles
and its exp, sin or cos is computed in full; at the others they follow by the addition theorems,
and a polynomial follows by forward differences. So errors never build up beyond one run.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from .graph import F64, I64, LANE, Graph, Node, Output, Program, ordered, rewrite
from .maths.builder import Pair, two_sum

_HIGHEST_DEGREE = 8
_ARITHMETIC = ("add", "subtract", "multiply", "negative", "muladd")
_SAFE_EXPONENT = 300.0


class Gridded(NamedTuple):
    """It takes the arguments of the original, with start for its input, then the step."""

    program: Program
    run: int


def gridded(program: Program, run: int) -> Gridded:
    """With a `run` of 1 all is computed directly, as it is where runs would gain nothing."""
    nodes = ordered(program.roots)
    degrees = _degrees(nodes)
    waves = {n for n in nodes if n.op in ("exp", "sin", "cos") and degrees.get(n.args[0]) == 1}
    polynomials = _safe_polynomials(program, nodes, degrees)
    is_simple = not any(node.op in ("carried", "index") for node in nodes)
    direct = sum(
        1
        for n in nodes
        if n.scopes & LANE and n.op not in (*_ARITHMETIC, "input") and n not in waves
    )
    if run == 1 or not is_simple or not (waves or polynomials) or direct > 4 * len(waves):
        run, waves, polynomials = 1, set(), set()
    builder = _Builder(program, run, degrees, waves, polynomials)
    points = [program.with_roots(builder.graph, builder.at(j)) for j in range(run)]
    outputs = [
        Output(output.dtype, (run,), [point.outputs[i].nodes[0] for point in points])
        for i, output in enumerate(program.outputs)
    ]
    flag = builder.unsafe
    for point in points:
        flag = flag if point.flag is None else flag | point.flag
    return Gridded(
        Program(builder.graph, outputs, flag=None if flag.is_const(False) else flag), run
    )


def _degrees(nodes: list[Node]) -> dict[Node, int]:
    degrees: dict[Node, int] = {}
    for node in (node for node in nodes if node.dtype == F64):
        known = [degrees.get(arg, _HIGHEST_DEGREE + 1) for arg in node.args]
        if node.op == "input" or not node.scopes:
            degree = int(node.op == "input")
        elif node.op in ("multiply", "muladd"):
            degree = max([known[0] + known[1], *known[2:]])
        elif node.op in _ARITHMETIC or (node.op in ("divide", "ratio") and known[1] == 0):
            degree = max(known)
        elif node.op == "power" and node.args[1].op == "const" and node.args[1].attr in range(2, 9):
            degree = known[0] * int(node.args[1].attr)
        else:
            continue
        if degree <= _HIGHEST_DEGREE:
            degrees[node] = degree
    return degrees


def _safe_polynomials(program: Program, nodes: list[Node], degrees: dict[Node, int]) -> set[Node]:
    """Those that only sums and products use: a root or a test would magnify their error."""
    delicate = set(
        ordered(
            arg for n in nodes if n not in degrees and n.op not in _ARITHMETIC for arg in n.args
        )
    )
    used = {*program.roots, *(arg for node in nodes if node not in degrees for arg in node.args)}
    return {node for node in used - delicate if degrees.get(node, 0) > 1}


class _Builder:
    def __init__(
        self,
        program: Program,
        run: int,
        degrees: dict[Node, int],
        waves: set[Node],
        polynomials: set[Node],
    ) -> None:
        self._program, self._run, self._degrees = program, run, degrees
        self._waves, self._polynomials = waves, polynomials
        arguments = program.graph.arguments
        self.graph = graph = Graph(
            a._replace(role="parameter") if a.role == "input" else a for a in arguments
        )
        place = next(i for i, argument in enumerate(arguments) if argument.role == "input")
        self._start, self._step = graph.op("parameter", dtype=F64, attr=place), graph.parameter(F64)
        self._first = (graph.op("position", dtype=I64) * run).cast(F64)
        self._zero = graph.const(0, F64)
        self.unsafe = self._zero.not_equal(0)
        self._lines: dict[Node, tuple[Pair, Pair]] = {}
        self._tables: dict[Node, list[Node]] = {}
        self._expansions: dict[Node, list[Node]] = {}

    def at(self, j: int) -> list[Node]:
        """The roots at point `j` of each run. Call it for each in turn."""

        def visit(node: Node, args: tuple[Node, ...]) -> Node | None:
            if node.op == "input":
                return self._start + self._step * (self._first + j)
            if j == 0 and node in self._degrees and self._run > 1:
                self._expand(node, args)
            if node in self._waves:
                return self._wave(node.op, *self._parts(node.args[0], args[0])[1], j)
            return self._advanced(node) if node in self._polynomials else None

        return rewrite(self._program.roots, self.graph, visit)

    def _sum(self, a: Pair, b: Pair) -> Pair:
        high, low = two_sum(a[0], b[0])
        return high, low + (a[1] + b[1])

    def _product(self, a: Pair, b: Pair) -> Pair:
        high = a[0] * b[0]
        return high, self.graph.op("fma", a[0], b[0], -high) + (a[0] * b[1] + a[1] * b[0])

    def _parts(self, node: Node, copy: Node) -> tuple[list[Node], tuple[Pair, Pair]]:
        """Its coefficients in j; and if it is linear, its value at start and its step."""
        zero = self._zero
        if node.op == "input":
            line = (self._start, zero), (self._step, zero)
            return [self._at_first(*line)[0], self._step], line
        if not node.scopes:
            return [copy], ((copy, zero), (zero, zero))
        return self._expansions[node], self._lines[node]

    def _at_first(self, offset: Pair, rate: Pair) -> Pair:
        return two_sum(*self._sum(offset, self._product(rate, (self._first, self._zero))))

    def _expand(self, node: Node, args: tuple[Node, ...]) -> None:
        if not node.scopes:
            return
        (p, a), *others = map(self._parts, node.args, args)
        if node.op == "negative":
            p, a = _negated(p, a)
        elif node.op == "power":
            base = p
            for _ in range(int(args[1].attr) - 1):
                p = _times(p, base)
        elif node.op in ("divide", "ratio"):
            inverse = 1 / args[1]
            factor = inverse, self.graph.op("fma", -inverse, args[1], 1) * inverse
            p, a = (
                [c / args[1] for c in p],
                (self._product(a[0], factor), self._product(a[1], factor)),
            )
        elif node.op in ("multiply", "muladd"):
            q, b = others.pop(0)
            rate = self._product(a[1], b[0]) if len(p) > 1 else self._product(a[0], b[1])
            p, a = _times(p, q), (self._product(a[0], b[0]), rate)
        if node.op in ("add", "subtract", "muladd"):
            q, b = _negated(*others[0]) if node.op == "subtract" else others[0]
            p, a = _plus(p, q), (self._sum(a[0], b[0]), self._sum(a[1], b[1]))
        self._expansions[node], self._lines[node] = p, a

    def _wave(self, op: str, offset: Pair, rate: Pair, j: int) -> Node:
        graph = self.graph
        first, turn = (
            self._at_first(offset, rate),
            self._product(rate, (graph.const(j, F64), self._zero)),
        )
        if op == "exp":
            self.unsafe |= ~((abs(first[0]) < 2 * _SAFE_EXPONENT) | (first[0] < 0) & (rate[0] <= 0))
            self.unsafe |= ~(abs(rate[0]) * self._run < _SAFE_EXPONENT / 3)
            start, factor = (graph.op("exp", high) * (1 + low) for high, low in (first, turn))
            return start * factor if j else start
        (s, c), (ts, tc) = map(self._sine_and_cosine, (first, turn))
        self.unsafe |= ~(abs(first[0]) + abs(turn[0]) < 2.0**36)
        if not j:
            return s if op == "sin" else c
        return (
            graph.op("muladd", s, tc, c * ts)
            if op == "sin"
            else graph.op("muladd", c, tc, -(s * ts))
        )

    def _sine_and_cosine(self, angle: Pair) -> Pair:
        high, low = angle
        s, c, shrink = self.graph.op("sin", high), self.graph.op("cos", high), 1 - low * low * 0.5
        return s * shrink + c * low, c * shrink - s * low

    def _advanced(self, node: Node) -> Node:
        if node in self._tables:
            table = self._tables[node]
            table[:-1] = [a + b for a, b in itertools.pairwise(table)]
        else:
            terms = self._expansions[node]
            table = self._tables[node] = [
                sum(
                    (terms[n] * _difference_of_power(k, n) for n in range(k + 1, len(terms))),
                    terms[k] * math.factorial(k),
                )
                if k
                else terms[0]
                for k in range(len(terms))
            ]
        return table[0]


def _difference_of_power(k: int, n: int) -> int:
    """The k-th forward difference of j**n at 0."""
    return int(sum((-1) ** (k - i) * math.comb(k, i) * i**n for i in range(k + 1)))


def _negated(p: list[Node], line: tuple[Pair, Pair]) -> tuple[list[Node], tuple[Pair, Pair]]:
    (a, b), (c, d) = line
    return [-term for term in p], ((-a, -b), (-c, -d))


def _plus(p: list[Node], q: list[Node]) -> list[Node]:
    return [*(a + b for a, b in zip(p, q, strict=False)), *p[len(q) :], *q[len(p) :]]


def _times(p: list[Node], q: list[Node]) -> list[Node]:
    total = [p[0] * term for term in q]
    for i, factor in enumerate(p[1:], 1):
        total = [*total[:i], *_plus(total[i:], [factor * term for term in q])]
    return total
