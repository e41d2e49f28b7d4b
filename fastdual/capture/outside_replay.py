"""Spells a node that is the same for all points as Python, so that a prologue can compute it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastdual_kernels.graph import BOOL, F64, I64, DType, Node, ordered

from ..session import GiveWay
from ..table import PRIMITIVES
from .outside_prologue import Prologue

# Where Python's own operators agree with the kernel's and cannot raise: much the quickest.
_OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
}


class Replay:
    """Every slot holds a Python scalar, whatever the node's dtype, or a table's array."""

    def __init__(self, prologue: Prologue, feeds: list[str]) -> None:
        self._prologue = prologue
        self._feeds = feeds
        self._slots: dict[Node, str] = {}

    def slot(self, node: Node) -> str:
        if node.scopes:
            raise GiveWay("a value that depends on the point is needed as a plain number")
        if node not in self._slots:
            known = all(arg in self._slots for arg in node.args)
            steps = [node] if known else [n for n in ordered([node]) if n not in self._slots]
            if any(step.scopes for step in steps):
                raise GiveWay("the result of a loop or a long sum is needed as a plain number")
            for step in steps:
                self._slots[step] = self._prologue.evaluate(self._expression(step))
        return self._slots[node]

    def _expression(self, node: Node) -> str:
        prologue = self._prologue
        args = [self._slots[arg] for arg in node.args]
        if node.op == "const":
            return prologue.constant(node.attr.item())
        if node.op == "table":
            return self._feeds[node.attr]
        if node.op == "parameter":
            kind, feed = type(node.dtype.type(0).item()), self._feeds[node.attr]
            return feed if type(prologue.values[feed]) is kind else prologue.call(kind, feed)
        if node.op == "length":
            return f"{args[0]}.size"
        if node.op == "load":
            return f"{args[0]}.take({args[1]}, mode='clip').item()"
        if node.op == "where":
            return "{1} if {0} else {2}".format(*args)
        if node.op in _OPERATORS and node.args[0].dtype in (F64, I64, BOOL):
            return _OPERATORS[node.op].format(*args)
        if node.op != "cast" and node.op not in PRIMITIVES:
            raise GiveWay(f"the result of {node.op} is needed as a plain number")
        signature = (node.op, node.dtype, [arg.dtype for arg in node.args])
        return prologue.call(_computed, prologue.constant(signature), *args)


def _computed(signature: tuple[str, DType, list[DType]], *values: Any) -> Any:
    op, dtype, operand_dtypes = signature
    operands = [kind.type(value) for kind, value in zip(operand_dtypes, values, strict=True)]
    with np.errstate(all="ignore"):
        result = operands[0] if op == "cast" else PRIMITIVES[op](*operands)
        return np.asarray(result).astype(dtype).item()
