"""A function or a derivative on an even grid, by recurrences where they pay."""

from __future__ import annotations

import contextlib
import math
import numbers
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from fastdual_kernels.errors import Flagged
from fastdual_kernels.grids import gridded
from fastdual_kernels.kernel import Kernel

from .errors import ArgumentTypeError, ArgumentValueError
from .transforms import derivative
from .transforms.public import whole_number

RUN = 32  # points between restarts
_PROBE = np.zeros(2)  # stands for the grid while the function is captured

_kernels: weakref.WeakKeyDictionary[Kernel, dict[int, tuple[Kernel, int]]] = (
    weakref.WeakKeyDictionary()
)


def tabulate(
    f: Callable[..., Any],
    start: float,
    step: float,
    n: int,
    order: int = 0,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Any:
    """`f`, or its derivative of `order`, at `start + step * i` for i in `range(n)`, in float64."""
    n = whole_number("n", n)
    for name, value in (("start", start), ("step", step)):
        if not isinstance(value, (float, numbers.Real)):
            raise ArgumentTypeError(f"{name} must be a real number, not {type(value).__name__}")
        if not math.isfinite(value):
            raise ArgumentValueError(f"{name} must be finite, not {value}")
    start, step = float(start), float(step)
    transform = derivative(f, order=order, ties=ties, errors=errors)
    for careful, run in ((None, RUN), (True, 1)):
        variant, values = transform.compiled_for(_PROBE, careful=careful)
        if not isinstance(variant.kernel, Kernel) or variant.results is None:
            break
        known = _kernels.setdefault(variant.kernel, {})
        if run not in known:
            program, length = gridded(variant.kernel.program, run)
            known[run] = Kernel(program), length
        kernel, length = known[run]
        values = (*(start if value is _PROBE else value for value in values), step)
        with contextlib.suppress(Flagged):
            runs = kernel.over(values, -(-n // length))
            return variant.results.pack([array.reshape(-1)[:n] for array in runs], 1)
    return transform(start + step * np.arange(n))
