"""Cuts a program at its sums over data, into jobs that can each be one pass of a kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..graph import BOOL, C128, F64, I64, LANE, SEEDED, Axis, Graph, Node, Program, ordered, rewrite
from ..graph.substitute import substituted
from .serial import serial_total


class Job(NamedTuple):
    """`nodes`, at every row of `axis` if there is one.

    A "sum", a "peak" and a "value" give argument `place` of the later jobs; "rows" give output
    `place`; a "check" is part of the flag.
    """

    kind: Literal["sum", "peak", "value", "rows", "check"]
    nodes: list[Node]
    axis: Axis | None
    place: int = -1


class Plan(NamedTuple):
    """`passes` run in order, and then `program`, for its outputs that have no rows."""

    passes: list[list[Job]]
    program: Program
    batched: bool


def planned(program: Program) -> Plan:
    axes = [node.attr for node in ordered(program.roots) if node.op == "index"]
    closed, checks = _closed(program, axes)
    has_rows = any(output.rows is not None for output in program.outputs)
    batched = any(argument.role == "input" for argument in program.graph.arguments)
    graph = Graph(program.graph.arguments)
    jobs: list[Job] = []

    def cut(node: Node, args: tuple[Node, ...]) -> Node | None:
        if node.op != "total":
            return None
        term, axis = args[0], args[1].attr
        scopes = node.scopes & ~SEEDED
        place = len(graph.arguments)
        # Kernels add in doubles, which hold a count exactly but not every sum of integers.
        is_count = term.op == "cast" and term.args[0].dtype == BOOL
        if scopes == 0 and (term.dtype.kind in "fc" or term.op == "peak" or is_count):
            is_peak = term.op == "peak"
            terms = [term.args[0] if is_peak else term]
            jobs.append(Job("peak" if is_peak else "sum", terms, axis, place))
            given = I64 if is_peak else C128 if node.dtype.kind == "c" else F64
            return graph.parameter(given).cast(node.dtype)
        if scopes == LANE and has_rows:  # once for each point, not again in each of its rows
            jobs.append(Job("value", [serial_total(axis, term)], None, place))
            return graph.input(node.dtype)[0]
        return serial_total(axis, term)

    checked = [node for check in checks for node in check]
    count = len(closed.roots)
    copies = rewrite([*closed.roots, *checked], graph, cut)
    final = closed.with_roots(graph, copies[:count])
    for condition, index in zip(copies[count::2], copies[count + 1 :: 2], strict=True):
        jobs.append(Job("check", [condition], index.attr))
    for place, output in enumerate(final.outputs):
        if output.rows is not None:
            jobs.append(Job("rows", output.nodes, output.rows.attr, place))
    return Plan(_passes(jobs, batched), final, batched)


def _closed(program: Program, axes: list[Axis]) -> tuple[Program, list[tuple[Node, Node]]]:
    """The program with no index left loose, and the conditions that flag it at any of their rows.

    A loose index comes from a row that raises: a bool holds if it does at any row, and any other
    value matters only if no row raises, when it is the same at all of them.
    """

    def close(node: Node, rows: Node | None = None) -> Node:
        for axis in axes:
            if node.scopes & axis.bit and axis.index is not rows:
                if node.dtype == BOOL:
                    node = axis.total(node.cast(I64)).not_equal(0)
                else:
                    (node,) = substituted([node], {axis.index: node.graph.const(0, I64)})
        return node

    bits = {axis.bit: axis for axis in axes}
    loose = sum(bits)
    checks, flag = [], None
    waiting, seen = [program.flag] if program.flag is not None else [], set()
    while waiting:
        node = waiting.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.op == "bitwise_or" and node.scopes & loose:
            waiting += node.args
        elif node.scopes & ~SEEDED in bits:
            checks.append((node, bits[node.scopes & ~SEEDED].index))
        else:
            flag = close(node) if flag is None else flag | close(node)
    outputs = [
        output._replace(nodes=[close(node, output.rows) for node in output.nodes])
        for output in program.outputs
    ]
    return Program(program.graph, outputs, flag=flag), checks


def _passes(jobs: list[Job], batched: bool) -> list[list[Job]]:
    """Jobs share a pass if they need the same earlier passes and run over the same length."""
    makers = {job.place: job for job in jobs if job.kind in ("sum", "peak", "value")}
    depths: dict[Node, int] = {}

    def depth(nodes: Iterable[Node]) -> int:
        return max((depths.get(node, 0) for node in nodes), default=0)

    for node in ordered(node for job in jobs for node in job.nodes):
        if node.op in ("input", "parameter"):
            maker = makers.get(argument_of(node))
            depths[node] = 0 if maker is None else depth(maker.nodes) + 1
        elif node.op == "result":
            depths[node] = depth([*node.attr.updates, *node.attr.updates.values()])
        else:
            depths[node] = depth(node.args)
    passes: dict[tuple[int, int, int, bool], list[Job]] = defaultdict(list)
    for job in jobs:
        length = -1 if job.axis is None else job.axis.length.id
        alone = job.place if job.kind == "peak" else -1
        passes[depth(job.nodes), length, alone, batched and job.kind == "rows"].append(job)
    return [passes[key] for key in sorted(passes)]


def argument_of(node: Node) -> int:
    """The argument that an input, a parameter or a table is read from."""
    place: int = node.attr[0] if node.op == "input" else node.attr
    return place
