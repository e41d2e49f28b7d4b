"""What user code holds in place of an ndarray. The other modules give it its methods."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fastdual_kernels.graph import Axis, DType

from ..numbers import Traced, as_python
from ..numbers.number import Operators
from ..session import ACTIVE
from .cells import Cells, Plain, cells_of, nodes_of

Axes: TypeAlias = tuple[Axis | None, ...]
Member = TypeVar("Member")


class Source(NamedTuple):
    """The ndarray that an array equals for as long as its memory holds `contents`."""

    plain: Plain
    captured: bool  # its values may differ on the next call
    contents: list[Any]


class Link(NamedTuple):
    """How a view of a long array is remade. With a `key`, it is `base[key]`, and can be written."""

    base: Array
    make: Callable[[Array], Array]
    key: Any
    seen: list[Any]


class Form:
    """Where an array keeps its scalars. Two forms are equal if they are the very same places."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __eq__(self, other: Any) -> bool:
        return bool(self.parts[1] is other.parts[1])


class Array(Operators):
    """Scalars in a list, `memory`, at the `places` of a NumPy array, whose views are our views.

    A long dimension has an `Axis` in `axes` and just one place, whose scalar depends on the axis's
    index. The result of a boolean index that varies has all candidates along its first dimension,
    and `keep` says which of them it holds.
    """

    __slots__ = ("_axes", "_memory", "_places", "dtype", "keep", "link", "source")
    _rank = math.inf

    def __init__(
        self, cells: Cells, dtype: DType, axes: Axes | None = None, keep: Array | None = None
    ) -> None:
        self.dtype = dtype
        self.keep = keep
        self.link: Link | None = None
        self.source: Source | None = None
        self._memory: list[Any] = cells.ravel().tolist()
        self._places: Plain = np.arange(cells.size).reshape(cells.shape)
        self._axes = axes or (None,) * cells.ndim
        if (session := ACTIVE.get()) is not None:
            session.born(self._memory)

    def at_places(self, places: Plain) -> Array:
        """Of an array with no long dimension: the view with these places, if they are a view."""
        if places.size and not np.may_share_memory(places, self._places):
            return Array(self._read(places), self.dtype)
        view = object.__new__(Array)
        view.dtype, view.keep, view.link, view.source = self.dtype, None, None, None
        view._memory, view._places, view._axes = self._memory, places, (None,) * places.ndim
        return view

    def become(self, other: Array) -> None:
        """Hold the same values in another form."""
        _ = other.memory
        self.form = other.form

    @property
    def form(self) -> Form:
        return Form(self._memory, self._places, self._axes, self.source)

    @form.setter
    def form(self, form: Form) -> None:
        self._memory, self._places, self._axes, self.source = form.parts

    @property
    def memory(self) -> list[Any]:
        link = self.link
        if link is not None and not identical(link.base.memory, link.seen):
            self.become(link.make(link.base))
            self.link = link._replace(seen=list(link.base.memory))
        return self._memory

    @property
    def places(self) -> Plain:
        _ = self.memory
        return self._places

    @property
    def axes(self) -> Axes:
        _ = self.memory
        return self._axes

    @property
    def cells(self) -> Cells:
        """A copy of the scalars, in this array's shape."""
        cells = self._read(self.places)
        bits = sum(axis.bit for axis in self._axes if axis is not None)
        for node in (n for cell in cells.flat for n in nodes_of(cell)) if bits else ():
            if node.op == "carried":  # a loop's variable that stands for one row of many
                node.scopes |= bits
        return cells

    def _read(self, places: Plain) -> Cells:
        return cells_of(map(self._memory.__getitem__, places.ravel().tolist()), places.shape)

    @property
    def is_dense(self) -> bool:
        """Whether it has one scalar for each element."""
        return self.keep is None and not any(self.axes)

    @property
    def unmodified(self) -> bool:
        """Whether it still equals its source."""
        memory = self.memory
        return self.source is not None and identical(memory, self.source.contents)

    @property
    def constant(self) -> Plain | None:
        """The ndarray that it was made from and still equals, on every call."""
        return (
            self.source.plain
            if self.unmodified and self.source and not self.source.captured
            else None
        )

    @property
    def ndim(self) -> int:
        return self._places.ndim

    @property
    def extents(self) -> tuple[Any, ...]:
        """The shape, with the candidates that `keep` leaves out counted in."""
        return tuple(
            size if axis is None else Traced(axis.length, python=True, weak=True)
            for size, axis in zip(self.places.shape, self._axes, strict=True)
        )

    @property
    def shape(self) -> tuple[Any, ...]:
        return (
            self.extents if self.keep is None else (as_python(self.keep.sum()), *self.extents[1:])
        )

    @property
    def size(self) -> Any:
        return functools.reduce(operator.mul, self.shape, 1)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of unsized object")
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.truth())

    def truth(self) -> Any:
        """The scalar that `if array:` tests."""
        if any(self.axes) or self.size != 1:
            raise ValueError(
                "The truth value of an array with more than one element is ambiguous. "
                "Use a.any() or a.all()"
            )
        return self.item()

    def __index__(self) -> int:
        if self.ndim:
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def _accepts(self, other: Any) -> bool:
        return not isinstance(other, (str, bytes, dict, type(None)))

    def __repr__(self) -> str:
        return f"<array of {self.dtype}, {self.ndim}-d>"

    __getitem__: Callable[..., Any]
    __setitem__: Callable[..., None]
    item: Callable[..., Any]
    sum: Callable[..., Any]


def member(*names: str) -> Callable[[Member], Member]:
    """Make a function, or a property, an attribute of `Array`."""

    def attach(value: Member) -> Member:
        for name in names:
            setattr(Array, name, value)
        return value

    return attach


def identical(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def viewed(base: Array, make: Callable[[Array], Array], key: Any = None) -> Array:
    """`make(base)`, kept up to date where it cannot simply share the base's memory."""
    view = make(base)
    if view is not base and (base.link is not None or not base.is_dense):
        view.link = Link(base, make, key, list(base.memory))
    return view
