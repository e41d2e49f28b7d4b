"""Describes a compiled program to the runtime."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import threads
from ..emit import Module
from ..graph import C128, F64, I64, Argument, DType, Program
from ..machine import Code
from .layout import Plan, Role
from .library import addresses, new_builtin

_ROLES = {"input": Role.ROWS, "parameter": Role.PARAMETER, "table": Role.TABLE}
_LINE_COST = 12  # in instructions, to move 64 bytes
_PYTHON_TYPES = {F64: float, C128: complex, I64: int}


class Entry:
    """`call` is the builtin that `entry` describes. It refuses more than `most` points.

    If the code assumes usual inputs, `general` compiles the code that does not, when that is
    first needed. With `stacked`, the outputs are made as the rows of one array.
    """

    def __init__(
        self,
        program: Program,
        module: Module,
        code: Code,
        general: Callable[[], Code],
        most: int,
        stacked: bool,
    ) -> None:
        threads.get_num_threads()
        outputs = (Argument("input", output.dtype, output.shape) for output in program.outputs)
        operands = [*program.graph.arguments, *outputs]
        totals = [Argument("parameter", C128 if n.dtype.kind == "c" else F64) for n in program.sums]
        shapes = {a.shape: np.array(a.shape, np.int64) for a in (*operands, *totals)}
        row_bytes = sum(_size(a) for a in operands if a.role == "input")
        codes = [code]

        def generalise() -> None:
            if not plan[Plan.GENERAL]:
                codes.append(made := general())
                plan[Plan.GENERAL] = made.addresses["body"]

        header = {
            Plan.BODY: code.addresses["body"],
            Plan.GENERAL: 0 if module.assumes else code.addresses["body"],
            Plan.GENERALISE: id(generalise),
            Plan.STEP: module.step,
            Plan.MOST_POINTS: max(most, 1),
            Plan.COST: module.cost + 1 + _LINE_COST * row_bytes,
            Plan.SETUP: module.setup,
            Plan.HAS_LOOPS: module.has_loops,
            Plan.HAS_FLAG: program.flag is not None,
            Plan.CAN_REPEAT: not totals and not module.form.streaming,
            Plan.IS_STACKED: stacked,
            Plan.ARGUMENTS: len(program.graph.arguments),
            Plan.OUTPUTS: len(program.outputs),
            Plan.TOTALS: len(totals),
            Plan.SUMS: sum(total.dtype.itemsize // 8 for total in totals),
            Plan.ROW_BYTES: row_bytes,
        }
        words = [header[i] for i in range(Plan.WORDS)]
        for argument in (*operands, *totals):
            words += _operand(argument, shapes[argument.shape].ctypes.data)
        self._plan = plan = np.array(words, np.int64)
        self._generalise = generalise
        self.call: Callable[..., Any] = new_builtin(
            "enter", (plan, shapes, generalise, module.foreign)
        )

    def unlocked(self) -> tuple[int, int]:
        """For compiled callers: the address of `unlocked(plan, slots, count)`, and the plan's."""
        self._generalise()
        return addresses["unlocked"], self._plan.ctypes.data


def _size(argument: Argument) -> int:
    return math.prod(argument.shape) * argument.dtype.itemsize


def _operand(argument: Argument, shape: int) -> Sequence[int]:
    dtype: DType = np.dtype(argument.dtype.type)  # NumPy's own object, which is never freed
    types = id(dtype.type), id(_PYTHON_TYPES.get(dtype))
    return _ROLES[argument.role], id(dtype), _size(argument), len(argument.shape), shape, *types
