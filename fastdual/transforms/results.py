"""Turns the arrays that a kernel fills into what the user gets, or into the user's `out`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdual_kernels import runtime
from fastdual_kernels.graph import DType

from ..errors import ArgumentTypeError, ArgumentValueError
from ..numbers import Dual
from ..numbers.traced import machine_dtype
from ..records import DualArray, from_pairs, to_pairs
from ..records.array import holding
from ..trees import Rebuild, flatten
from .columns import Array

_DUALS = "(duals({0}) if {0}.ndim == 1 else holding({0}))"


class Layout(NamedTuple):
    """One result. `axes` is where its batch axes go: in a row from one axis, or listed."""

    dtype: DType
    point: tuple[int, ...]
    axes: int | tuple[int, ...] = 0
    dual: bool = False

    def batch_places(self, ndim: int) -> tuple[int, ...]:
        first = self.axes
        return first if isinstance(first, tuple) else tuple(range(first, first + ndim))

    def order(self, ndim: int) -> list[int]:
        """The transposition that brings the `ndim` batch axes of the result to the front."""
        places = self.batch_places(ndim)
        total = ndim + len(self.point) + self.dual
        return [*places, *(axis for axis in range(total) if axis not in places)]

    def shape(self, batch: tuple[int, ...]) -> tuple[int, ...]:
        sizes = list(self.point)
        for place, size in sorted(zip(self.batch_places(len(batch)), batch, strict=True)):
            sizes.insert(place, size)
        return tuple(sizes)


class Results:
    """Arrays come in with their batch axes first, and with (re, ep) last if they are dual."""

    def __init__(self, layouts: list[Layout], rebuild: Rebuild) -> None:
        self.layouts = layouts
        self.rebuild = rebuild
        self.moves_axes = any(layout.axes != 0 for layout in layouts)

    def packing(self, names: list[str]) -> tuple[str, dict[str, Any]] | None:
        """`pack` as an expression and its constants, if the results are of the kernel's types."""
        if any(lay.dtype != machine_dtype(lay.dtype) for lay in self.layouts):
            return None
        pairs = zip(names, self.layouts, strict=True)
        leaves = [_DUALS.format(name) if lay.dual else name for name, lay in pairs]
        tree = self.rebuild(range(len(leaves)))
        expression = (
            spelled(tree, leaves) or f"rebuild({spelled(tuple(range(len(leaves))), leaves)})"
        )
        return expression, {"duals": _duals, "holding": holding, "rebuild": self.rebuild}

    def allocate(self, batch: tuple[int, ...]) -> list[Array | None] | None:
        """Arrays to fill, for the results that must not be laid out as the kernel would."""
        if not self.moves_axes:
            return None
        return [
            runtime.empty(lay.shape(batch) + (2,) * lay.dual, lay.dtype).transpose(
                lay.order(len(batch))
            )
            if lay.axes != 0
            else None
            for lay in self.layouts
        ]

    def pack(self, results: Sequence[Array], ndim: int) -> Any:
        return self.rebuild(
            [_finished(array, lay, ndim) for array, lay in zip(results, self.layouts, strict=True)]
        )

    def targets(self, out: Any, batch: tuple[int, ...]) -> tuple[list[Array], tuple[int, ...]]:
        """Views of `out` to fill, and the batch shape, which `out` may extend as for a ufunc."""
        given = flatten(out)[0]
        if len(given) != len(self.layouts) or isinstance(out, list) != isinstance(
            self.rebuild(self.layouts), list
        ):
            raise ArgumentTypeError(
                f"out must be {len(self.layouts)} NumPy array(s), arranged as the result is"
            )
        for array, layout in zip(given, self.layouts, strict=True):
            _check_type(array, layout)
        if all(layout.axes == 0 and not layout.point for layout in self.layouts):
            batch = _extended(batch, given[0].shape)
        views = []
        for array, layout in zip(given, self.layouts, strict=True):
            if array.shape != layout.shape(batch):
                raise ArgumentValueError(
                    f"out has shape {array.shape}, but the result has {layout.shape(batch)}"
                )
            plain = to_pairs(array) if layout.dual else np.asarray(array)
            if not plain.flags.writeable:
                raise ArgumentValueError("out is read-only")
            if not np.can_cast(layout.dtype, plain.dtype, "same_kind"):
                raise ArgumentTypeError(
                    f"out has dtype {plain.dtype}, which cannot hold a result of {layout.dtype}"
                )
            views.append(plain.transpose(layout.order(len(batch))))
        return views, batch

    def filled(self, out: Any) -> Any:
        return self.rebuild(flatten(out)[0])


def at_precision(dtype: DType, precision: DType) -> DType:
    """Floating results take the precision of the arguments, whatever `math.*` computed in."""
    if dtype.kind == "f":
        return precision
    return np.result_type(precision, np.complex64) if dtype.kind == "c" else dtype


def _finished(array: Array, layout: Layout, ndim: int) -> Any:
    array = np.asarray(array, layout.dtype)
    if layout.axes != 0:
        array = np.asarray(array.transpose(np.argsort(layout.order(ndim))), order="C")
    if layout.dual:
        return _duals(array)
    return array if array.ndim else array[()]


def spelled(tree: Any, leaves: Sequence[str]) -> str | None:
    """Nested tuples of positions among `leaves`, as an expression."""
    if type(tree) is int:
        return leaves[tree]
    parts = [spelled(part, leaves) for part in tree] if type(tree) is tuple else [None]
    return None if None in parts else f"({''.join(f'{part}, ' for part in parts)})"


def _duals(pairs: Array) -> Any:
    return Dual(*pairs) if pairs.ndim == 1 else from_pairs(pairs)


def _check_type(array: Any, layout: Layout) -> None:
    if not isinstance(array, DualArray if layout.dual else np.ndarray):
        wanted = "DualArray" if layout.dual else "NumPy array"
        raise ArgumentTypeError(f"out must be a {wanted}, not {type(array).__name__}")


def _extended(batch: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    pairs = zip(batch[::-1], shape[::-1], strict=False)
    fits = len(batch) <= len(shape) and all(size in (1, other) for size, other in pairs)
    return shape if fits else batch
