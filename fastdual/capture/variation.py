"""How much a value can change, which decides whether a library may be handed it."""

from __future__ import annotations

from collections import deque
from enum import IntEnum
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .. import arrays
from ..numbers import Number, Traced
from .heap import contents
from .iterators import Range
from .libraries import is_library


class Variation(IntEnum):
    CONSTANT = 0
    BY_CALL = 1  # the same for all points: the prologue can compute with it
    BY_POINT = 2  # or differentiated


_SIMPLE = (int, float, complex, str, bytes, type(None), np.generic, type, range)


def variation(run: Any, value: Any, depth: int = 0) -> Variation:
    if run.is_outside(value):
        return Variation.BY_CALL
    if isinstance(value, _SIMPLE):
        return Variation.CONSTANT
    if isinstance(value, Number):
        return Variation.BY_CALL if type(value) is Traced and value.uniform else Variation.BY_POINT
    if type(value) is arrays.Array:
        return _of_array(run, value)
    if isinstance(value, Range) or hasattr(type(value), "__next__") or depth > 20:
        return Variation.BY_POINT
    least = Variation.CONSTANT
    parts: Any = ()
    if isinstance(value, (tuple, list, deque)):
        parts = value
    elif isinstance(value, dict):
        parts = value.values()
    elif type(value) is slice:
        parts = value.start, value.stop, value.step
    elif type(value) in (MethodType, BuiltinMethodType):
        parts = (value.__self__,) if not isinstance(value.__self__, ModuleType) else ()
    elif type(value) is FunctionType and not is_library(value):
        cells = (item for cell in value.__closure__ or () for item in contents(cell).values)
        parts = [item for item in (*cells, value.__defaults__) if item is not value]
        # Run by a library, it would read its globals unseen.
        least = Variation.BY_POINT if run.graph is None else Variation.BY_CALL
    elif type(value) is np.ndarray and value.dtype == object:
        parts = value.flat
    elif id(value) in run.heap.objects or hasattr(value, "__dict__"):
        parts = () if isinstance(value, ModuleType) else contents(value).values
        if is_library(type(value)):
            parts = [part for part in parts if isinstance(part, (Number, arrays.Array))]
        if any(variation(run, part, depth + 1) for part in parts):
            return Variation.BY_POINT
        parts = ()
    return max([least, *(variation(run, part, depth + 1) for part in parts)])


def _of_array(run: Any, array: arrays.Array) -> Variation:
    if array.constant is not None:
        return Variation.CONSTANT
    if array.unmodified:
        return Variation.BY_CALL
    if not array.is_dense:
        return Variation.BY_POINT
    return max((variation(run, cell) for cell in array.cells.flat), default=Variation.CONSTANT)
