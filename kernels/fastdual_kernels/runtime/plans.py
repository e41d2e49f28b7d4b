"""Describes a program to the runtime, and compiles each of its bodies when a call needs it."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import threads
from ..emit import Module
from ..graph import C128, F64, I64, Argument, DType, Program
from ..machine import Code
from .layout import Body, Plan, Role
from .library import addresses, new_builtin

CACHED_BYTES = 20_000_000  # a call that moves more than this pushes its own results out
_LINE_COST = 12  # in instructions, to move 64 bytes
_ROLES = {"input": Role.ROWS, "parameter": Role.PARAMETER, "table": Role.TABLE}
_PYTHON_TYPES = {F64: float, C128: complex, I64: int}


class Entry:
    """`call` is the builtin that `entry` describes.

    `other(general, streaming)` compiles another form of `module`, with steps of the same shape.
    With `stacked`, the outputs are made as the rows of one array.
    """

    def __init__(
        self,
        program: Program,
        module: Module,
        code: Code,
        other: Callable[[bool, bool], Code],
        stacked: bool,
    ) -> None:
        threads.get_num_threads()
        outputs = (Argument("input", output.dtype, output.shape) for output in program.outputs)
        operands = [*program.graph.arguments, *outputs]
        totals = [Argument("parameter", C128 if n.dtype.kind == "c" else F64) for n in program.sums]
        shapes = {a.shape: np.array(a.shape, np.int64) for a in (*operands, *totals)}
        self.row_bytes = row_bytes = sum(_size(a) for a in operands if a.role == "input")
        codes = {0: code}

        def provide(body: int) -> None:
            form = body if module.assumes else body & Body.STREAMING
            if form not in codes:
                made = other(bool(form & Body.GENERAL), bool(form & Body.STREAMING))
                codes.setdefault(form, made)  # another thread may be running its own by now
            plan[Plan.BODIES + body] = codes[form].addresses["body"]

        self.most_cached = (
            CACHED_BYTES // row_bytes if program.outputs and row_bytes else sys.maxsize
        )
        header = {
            Plan.PROVIDE: id(provide),
            Plan.STEP: module.step,
            Plan.MOST_CACHED: max(self.most_cached, 1),
            Plan.COST: module.cost + 1 + _LINE_COST * row_bytes,
            Plan.SETUP: module.setup,
            Plan.HAS_LOOPS: module.has_loops,
            Plan.CAN_REPLACE: _reads_before_writing(program, module),
            Plan.IS_STACKED: stacked,
            Plan.ARGUMENTS: len(program.graph.arguments),
            Plan.OUTPUTS: len(program.outputs),
            Plan.TOTALS: len(totals),
            Plan.SUMS: sum(total.dtype.itemsize // 8 for total in totals),
            Plan.ROW_BYTES: row_bytes,
        }
        words = [header.get(i, 0) for i in range(Plan.WORDS)]
        for argument in (*operands, *totals):
            words += _operand(argument, shapes[argument.shape].ctypes.data)
        self._plan = plan = np.array(words, np.int64)
        self._provide = provide
        provide(0)
        self.call: Callable[..., Any] = new_builtin("enter", (plan, shapes, provide))

    def unlocked(self) -> tuple[int, int]:
        """For compiled callers: the address of `unlocked(plan, slots, count)`, and the plan's."""
        self._provide(Body.GENERAL)
        return addresses["unlocked"], self._plan.ctypes.data


def _reads_before_writing(program: Program, module: Module) -> bool:
    """And cannot stop half way. A row that fits in a vector is computed whole, and then stored."""
    if len(program.outputs) != 1 or program.sums or program.flag is not None:
        return False
    (output,) = program.outputs
    return len(output.nodes) * (2 if output.dtype.kind == "c" else 1) <= module.lanes


def _size(argument: Argument) -> int:
    return math.prod(argument.shape) * argument.dtype.itemsize


def _operand(argument: Argument, shape: int) -> Sequence[int]:
    dtype: DType = np.dtype(argument.dtype.type)  # NumPy's own object, which is never freed
    types = id(dtype.type), id(_PYTHON_TYPES.get(dtype))
    return _ROLES[argument.role], id(dtype), _size(argument), len(argument.shape), shape, *types
