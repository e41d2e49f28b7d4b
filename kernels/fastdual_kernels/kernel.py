"""A program, compiled on first use, and run over arrays of any layout."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from . import blocks, runtime
from .blocks import Array, Shape
from .emit import Form, Module, emitted
from .errors import Flagged
from .graph import Output, Program
from .lowering import lowered
from .machine import Code
from .target import Target, current_target

_MOST_COPIED = 1 << 18  # bytes


class Kernel:
    """With `stacked`, the quick entry gives all outputs as the rows of one array."""

    def __init__(
        self, program: Program, target: Target | None = None, stacked: bool = False
    ) -> None:
        self.program, self._stacked = program, stacked
        self.target = target or current_target()

    @property
    def kernels(self) -> list[Kernel]:
        return [self]

    @cached_property
    def compiled(self) -> tuple[Module, Code]:
        return _compiled(self.program, self.target, Form())

    @cached_property
    def entry(self) -> runtime.Entry:
        (module, code), program, target = self.compiled, self.program, self.target

        def other(general: bool, streaming: bool) -> Code:
            return _compiled(program, target, module.form._replace(streaming=streaming), general)[1]

        return runtime.Entry(program, module, code, other, self._stacked)

    @cached_property
    def direct(self) -> Callable[..., tuple[Any, ...] | None]:
        """The quick entry: the results for these values, or None if the call needs `run`."""
        return self.entry.call

    def copying(self, *values: Any) -> tuple[Any, ...] | None:
        """As `direct`, on dense copies of inputs that are small and have no order of their own."""
        arguments, inputs, shapes = self.program.graph.arguments, [], set()
        for i, (role, _, point) in enumerate(arguments):
            if role == "input":
                value = values[i]
                if type(value) is not np.ndarray or not (
                    value.flags.c_contiguous or value.ndim <= len(point) + 1
                ):
                    return None
                inputs.append(i)
                shapes.add(value.shape[: value.ndim - len(point)])
        try:
            shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        except ValueError:
            return None
        if math.prod(shape) * self.entry.row_bytes > _MOST_COPIED:
            return None
        copies = list(values)
        for i in inputs:
            copies[i] = np.empty(shape + arguments[i].shape, arguments[i].dtype)
            copies[i][...] = values[i]
        return self.direct(*copies)

    def streams(self, shape: Shape) -> bool:
        return math.prod(shape) > self.entry.most_cached

    @cached_property
    def by_element(self) -> Kernel:
        """With an output for each element, for results whose batch axes come last."""
        program = self.program
        outputs = [Output(out.dtype, (), [node]) for out in program.outputs for node in out.nodes]
        return Kernel(replace(program, outputs=outputs), self.target, stacked=True)

    def run(
        self, values: Sequence[Any], shape: Shape, out: Sequence[Any] | None = None
    ) -> list[Any]:
        """The outputs, each of `shape` and then its own, and the sums. Raises `Flagged`.

        Inputs broadcast to `shape`. Entries of `out` that are not None are filled and returned.
        """
        outputs, ndim = self.program.outputs, len(shape)
        values = list(values)
        inputs = []
        for i, (role, dtype, point) in enumerate(self.program.graph.arguments):
            if role == "input":
                array = np.asarray(values[i])
                fits = array.shape == shape + point
                values[i] = array if fits else np.broadcast_to(array, shape + point)
                inputs.append(i)
            elif role == "table":
                values[i] = np.ascontiguousarray(values[i], dtype).view(dtype.type)
            else:
                values[i] = dtype.type(values[i])
        given = list(out or [None] * len(outputs))
        order = _memory_order([values[i] for i in inputs], ndim)
        if order and not any(output.shape for output in outputs):
            for i in inputs:
                values[i] = values[i].transpose(*order, *range(ndim, values[i].ndim))
            given = [None if array is None else array.transpose(order) for array in given]
            shape = tuple(shape[axis] for axis in order)
        else:
            order = []
        targets = [
            runtime.empty(shape + output.shape, output.dtype) if array is None else array
            for array, output in zip(given, outputs, strict=True)
        ]
        buffered = False
        for target in (array for array in given if array is not None):
            for i, value in enumerate(values):
                if isinstance(value, np.ndarray) and np.may_share_memory(value, target):
                    if i in inputs and _same_points(value, target):
                        buffered = buffered or len(targets) > 1 or target.ndim > ndim
                    elif _may_overlap(value, target):
                        values[i] = value.copy()
        sums = self._fill(values, inputs, targets, shape, buffered)
        if order:
            targets = [target.transpose(np.argsort(order)) for target in targets]
        return [*targets, *sums]

    def _fill(
        self,
        values: list[Any],
        inputs: list[int],
        targets: list[Array],
        shape: Shape,
        buffered: bool,
    ) -> Sequence[Any]:
        ndim = len(shape)
        if any(
            t.ndim > ndim > 0 and not t.flags.c_contiguous and _is_planar(t, ndim) for t in targets
        ):
            planes = [t[(..., *index)] for t in targets for index in np.ndindex(t.shape[ndim:])]
            return self.by_element._fill(values, inputs, planes, shape, buffered)
        pairs = zip(targets, self.program.outputs, strict=True)
        if not buffered and all(blocks.is_dense(target, output.dtype) for target, output in pairs):
            arguments = self.program.graph.arguments
            if all(blocks.is_dense(values[i], arguments[i].dtype) for i in inputs):
                return self.dense([*values, *targets], math.prod(shape), 0)
        return blocks.run(self, values, inputs, targets, shape)

    def over(self, values: Sequence[Any], count: int) -> list[Any]:
        """The outputs at `count` positions, of a program that has no inputs. Raises `Flagged`."""
        targets = [runtime.empty((count, *out.shape), out.dtype) for out in self.program.outputs]
        if self.direct(*values, *targets, count, 0) is None:  # flagged, or a value is not ready
            return self.run(values, (count,))
        return targets

    def dense(self, operands: list[Any], count: int, first: int) -> tuple[Any, ...]:
        """The sums, after `count` points, of which the first has the position `first`."""
        sums = self.direct(*operands, count, first)
        if sums is None:
            raise Flagged
        return sums


def _compiled(
    program: Program, target: Target, form: Form, general: bool = False
) -> tuple[Module, Code]:
    module = emitted(lowered(program, target, general), target, form)
    symbols = {f.symbol: f.address for f in module.foreign if f.address is not None}
    return module._replace(ir=""), Code(module.ir, ["body"], target, symbols)


def _memory_order(inputs: list[Array], ndim: int) -> list[int]:
    """The batch axes from slowest to fastest, if the full inputs agree on another order."""
    if ndim < 2:
        return []
    orders = {
        tuple(sorted(range(ndim), key=lambda axis: -abs(array.strides[axis])))
        for array in inputs
        if not array.flags.c_contiguous and all(array.strides[:ndim])
    }
    is_usual = any(array.flags.c_contiguous for array in inputs) or len(orders) != 1
    return [] if is_usual else list(orders.pop())


def _is_planar(target: Array, ndim: int) -> bool:
    first: Any = (..., *[0] * (target.ndim - ndim))
    return bool(target.size) and target[first].flags.c_contiguous


def _same_points(value: Array, target: Array) -> bool:
    """Whether each point is written just where it is read."""
    layouts = [(a.ctypes.data, a.strides, a.shape, a.itemsize) for a in (value, target)]
    return layouts[0] == layouts[1]


def _may_overlap(value: Array, target: Array) -> bool:
    """Exact where that is quick, as for two columns of one table."""
    try:
        return np.shares_memory(value, target, max_work=1000)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
