"""Rewrites a program into the operations that have instructions."""

from __future__ import annotations

from .graph import F64, Graph, Node, Output, Program, ordered, real_dtype, rewrite
from .graph.guards import guards
from .maths import Maths, complex_operation
from .running_products import RunningProducts
from .target import Target


def lowered(program: Program, target: Target, general: bool = False) -> Program:
    """Routines are expanded, complex numbers become pairs of reals, and sums are of floats.

    Unless it is to be `general`, the result assumes that inputs are usual. Where they are, the
    two give the same bits.
    """
    graph = Graph(program.graph.arguments)
    maths = Maths(graph, target, general)
    guarded = guards(program.roots)
    copies: dict[Node, Node] = {}
    products = RunningProducts(maths)
    powers = (node for node in ordered(program.roots) if node.op in ("power", "power_term"))
    pairs = (node.args[node.op == "power_term" :] for node in powers if node.dtype.kind == "f")
    bases = {base for base, exponent, *_ in pairs if exponent.op != "const"}

    def visit(node: Node, args: tuple[Node, ...]) -> Node | None:
        # A condition serves if it is known by now, and varies no more than the node does.
        conditions = sorted(guarded[node], key=lambda entry: (entry[0].id, entry[1]))
        maths.guard = [
            (copies[condition], truth)
            for condition, truth in conditions
            if condition in copies and not condition.scopes & program.graph.loop_bits & ~node.scopes
            if node.scopes or not condition.scopes
        ]
        if node.op in ("carried", "result"):
            return None
        if node.op in ("table", "length"):
            return graph.op(node.op, *args, dtype=node.dtype, attr=node.attr)
        if node.op == "load":
            return _load(args[0], args[1], node.attr == "inside")
        if node.dtype.kind == "c" and node.op in ("input", "parameter"):
            place, element = node.attr if node.op == "input" else (node.attr, 0)
            parts = ((place, 2 * element + part) for part in (0, 1))
            dtype = real_dtype(node.dtype)
            return graph.op("complex", *(graph.op(node.op, dtype=dtype, attr=at) for at in parts))
        if node.op != "const" and any(n.dtype.kind == "c" for n in (node, *args)):
            return complex_operation(maths, node, args)
        if node.op == "log" and node.args[0] in bases:
            maths.bases.add(args[0])
        running = products.replacement(node, args)
        return maths.expansion(node.op, args) if running is None else running

    copy = program.with_roots(graph, rewrite(program.roots, graph, visit, copies, split=True))
    outputs = [
        Output(real_dtype(out.dtype), out.shape, [p for node in out.nodes for p in _parts(node)])
        for out in copy.outputs
    ]
    sums = [p if p.dtype.kind == "f" else p.cast(F64) for node in copy.sums for p in _parts(node)]
    return Program(graph, outputs, sums, copy.flag)


def _parts(node: Node) -> list[Node]:
    return (
        [node.graph.op(part, node) for part in ("real", "imag")]
        if node.dtype.kind == "c"
        else [node]
    )


def _load(table: Node, index: Node, is_inside: bool) -> Node:
    """A lane that is off its path may hold any index, and then reads the last element."""
    graph = table.graph
    if not is_inside:
        length = graph.op("length", table)
        index = graph.op("unsigned_minimum", index, (length > 0).where(length - 1, 0))
    if table.dtype.kind != "c":
        return graph.op("load", table, index)
    dtype = real_dtype(table.dtype)
    parts = (graph.op("load", table, index * 2 + part, dtype=dtype) for part in (0, 1))
    return graph.op("complex", *parts)
