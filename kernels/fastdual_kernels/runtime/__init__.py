"""The native code around every kernel: its Python entry, its threads and its results' memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph import DType
from .library import dispatching_type, new_builtin
from .plans import Entry
from .scripts import Draft, script

__all__ = ["Dispatcher", "Draft", "Entry", "empty", "holder", "script"]

_empty = new_builtin("empty", ())


def empty(shape: tuple[int, ...], dtype: DType) -> np.ndarray[Any, Any]:
    """An array for a result: aligned, and in memory that an earlier result may have used."""
    size = math.prod(shape) * dtype.itemsize
    return _empty(shape, dtype, size) if size < 1 << 48 else np.empty(shape, dtype)


def holder(kind: type) -> Callable[[Any], Any]:
    """Quickly makes an instance of `kind`, with the first of its slots, in order of name, set."""
    return new_builtin("hold", (kind,))


if TYPE_CHECKING:

    class _Native:
        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
        def __get__(self, instance: Any, owner: type | None = None) -> Any: ...
else:
    _Native = dispatching_type()


class Dispatcher(_Native):
    """A call tries each of `_routes`, which are scripts of (self, args, kwargs); then `_miss`."""

    __slots__ = ("_routes",)

    _routes: tuple[Callable[..., Any], ...]

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError
