"""Compiled forms of a transform, each serving the calls that pass its guards."""

from __future__ import annotations

import functools
import os
import threading
import time
import types
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from fastdual_kernels import staging
from fastdual_kernels.graph import BOOL, Output, Program
from fastdual_kernels.kernel import Kernel

from .. import differentiate
from .call import Call
from .columns import batch_shape
from .recording import Recorder, Recording
from .results import Results

# These bound the machine code that a process holds.
MOST_FAMILIES = 512
MOST_VARIANTS = 32


class Variant:
    """A `careful` one resolves ties in its kernel; the others only notice them, and stop.

    `read` and `routes` are scripts of (transform, args, kwargs). The first gives the kernel's
    arguments, and a route gives the result of a call that one of the kernel's quick entries serves.
    """

    def __init__(self, call: Call, careful: bool) -> None:
        start = time.perf_counter()
        recording = Recorder(call).record(careful)
        self.read = recording.guards.finished([f"return ({recording.feeds})"])
        self.captured, self.results = recording.program, recording.results
        self.reasons, self.notes = recording.reasons, recording.notes
        self.careful, self.doubts = careful, recording.doubts
        self._input_names = recording.input_names
        self.program: Program | None = None
        self.kernel: Any = None
        self.routes: tuple[Callable[..., Any], ...] = ()
        if self.captured is not None and self.results is not None:
            self.program = differentiate.finish(self.captured, recording.doubts)
            self.kernel = staging.compiled(self.program)
            arguments = enumerate(self.captured.graph.arguments)
            self._inputs = [(i, len(a.shape)) for i, a in arguments if a.role == "input"]
            self.routes = tuple(self._routes(call, recording, self.results))
        self.seconds = time.perf_counter() - start

    def _routes(
        self, call: Call, recording: Recording, results: Results
    ) -> Iterator[Callable[..., Any]]:
        kernel = self.kernel
        if results.moves_axes and any(isinstance(c.value, np.ndarray) for c in call.mapped):
            if not (call.recipe.elementwise and self._has_one_array()):
                return
            kernel = kernel.by_element
        names = [f"r{i}" for i in range(len(results.layouts))]
        if packing := results.packing(names):
            lines = [f"[{', '.join(names)}] = kernel({recording.feeds})", f"return {packing[0]}"]
            is_batch = isinstance(kernel, Kernel) and any(c.batch for c in call.mapped)
            for entry in [kernel.direct, kernel.copying] if is_batch else [kernel.direct]:
                yield recording.guards.finished(lines, {"kernel": entry, **packing[1]})

    def fills(self, values: Sequence[Any], out: Any) -> bool:
        """Whether the quick entry has put the result in `out`."""
        return self._is_safe_to_fill and self.kernel.direct(*values, out) is not None

    @functools.cached_property
    def _is_safe_to_fill(self) -> bool:
        """An error must not leave `out` half written."""
        results, captured = self.results, self.captured
        if results is None or captured is None or captured.flag is not None or results.moves_axes:
            return False
        return self._has_one_array() and type(results.rebuild([0])) is int

    def _has_one_array(self) -> bool:
        assert self.results is not None
        layouts = self.results.layouts
        return isinstance(self.kernel, Kernel) and len(layouts) == 1 and not layouts[0].dual

    def operands(self, values: Sequence[Any]) -> tuple[list[Any], tuple[int, ...]]:
        """What the kernel is run with, and the shape of the batch."""
        operands, shapes = list(values), []
        for position, point_ndim in self._inputs:
            array = operands[position] = np.asarray(operands[position])
            shapes.append(array.shape[: array.ndim - point_ndim])
        return operands, batch_shape(self._input_names, shapes)

    @functools.cached_property
    def marking_kernel(self) -> Any:
        """Never stops; its last output marks the points that must run one by one."""
        program = self.captured
        assert program is not None and program.flag is not None
        outputs = [*program.outputs, Output(BOOL, (), [program.flag])]
        return staging.compiled(differentiate.finish(Program(program.graph, outputs)))


class Family:
    """The variants of all transforms with the same options and code, the newest first."""

    def __init__(self) -> None:
        self._variants: tuple[Variant, ...] = ()

    def find(
        self,
        transform: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        careful: bool | None = None,
    ) -> tuple[Variant, tuple[Any, ...]] | None:
        for variant in self._variants:
            if careful in (None, variant.careful):
                values = variant.read(transform, args, kwargs)
                if values is not None:
                    return variant, values
        return None

    def add(self, variant: Variant) -> None:
        self._variants = (variant, *self._variants[: MOST_VARIANTS - 1])


class _Registry:
    def __init__(self) -> None:
        self.families: OrderedDict[Hashable, Family] = OrderedDict()
        self.renew_locks()

    def renew_locks(self) -> None:
        self.finding = threading.Lock()
        # Capture writes to the user's objects and undoes it, so one runs at a time.
        self.capturing = threading.RLock()


registry = _Registry()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=registry.renew_locks)


def family_of(key: Hashable) -> Family:
    with registry.finding:
        families = registry.families
        family = families[key] = families.pop(key) if key in families else Family()
        if len(families) > MOST_FAMILIES:
            families.popitem(last=False)
        return family


def code_key(function: Any) -> Hashable:
    """Equal for callables that are likely to share a kernel. Guards decide whether they do."""
    if isinstance(function, types.MethodType):
        return code_key(function.__func__)
    if isinstance(function, functools.partial):
        return code_key(function.func)
    if isinstance(function, types.FunctionType):
        wrapped = function.__dict__.get("__wrapped__")
        return function.__code__ if wrapped is None else (function.__code__, code_key(wrapped))
    kind: Any = type(function), getattr(function, "__name__", None)
    return getattr(function, "_family_key", kind)
