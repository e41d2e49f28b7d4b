"""Moves points of several elements between rows in memory and one vector for each element."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..graph import DType
from .text import Text, Value

_BLOCK = 16  # bytes, within which shuffles are cheapest


def pair_order(lanes: int, itemsize: int) -> list[int]:
    """The point for each lane, such that no element of a pair has to leave its block."""
    run = _BLOCK // 2 // itemsize
    firsts = range(0, lanes // 2, run)
    return [start + half + i for start in firsts for half in (0, lanes // 2) for i in range(run)]


def group_of(element: int, width: int, lanes: int) -> range:
    """The elements that are loaded with this one. The last square overlaps the one before it."""
    start = max(min(element - element % lanes, width - lanes), 0)
    return range(start, min(start + lanes, width))


def load_group(
    text: Text, pointer: str, dtype: DType, width: int, group: range, order: Sequence[int]
) -> list[Value]:
    """`order` has the point for each lane."""
    lanes = len(order)
    if len(group) == lanes:
        starts = (text.offset(pointer, dtype, point * width + group.start) for point in order)
        return _transposed(text, [text.load(start, dtype, lanes) for start in starts])
    whole = text.load(pointer, dtype, width * lanes)
    if width == 1:
        return [whole]
    return [text.shuffle(whole, None, [point * width + i for point in order]) for i in group]


def _transposed(text: Text, rows: list[Value]) -> list[Value]:
    """Each round swaps the off-diagonal blocks of one size."""
    count = len(rows)
    size = 1
    while size < count:
        low = [count + j - size if j & size else j for j in range(count)]
        high = [count + j if j & size else j + size for j in range(count)]
        for i in range(count):
            if not i & size:
                pair = rows[i], rows[i + size]
                rows[i], rows[i + size] = text.shuffle(*pair, low), text.shuffle(*pair, high)
        size *= 2
    return rows


def store_order(width: int, lanes: int) -> Iterator[tuple[int, list[int]]]:
    """Where each vector of the rows starts, and its elements; those that are ready first, first."""
    starts = range(0, width * lanes, lanes)
    elements = {start: sorted({(start + i) % width for i in range(lanes)}) for start in starts}
    return iter(sorted(elements.items(), key=lambda entry: entry[1][-1]))


class _Part(NamedTuple):
    """A vector, and the place in the rows of each of its lanes."""

    value: Value
    places: list[int]


class RowMaker:
    """Makes the vectors that rows consist of, from `columns`, which has one for each element.

    Runs of 2, 4, ... neighbours are joined from their halves, and runs that start with the same
    element share a vector. So for any width, a vector costs one shuffle for each doubling.
    """

    def __init__(
        self, text: Text, width: int, order: Sequence[int], columns: Mapping[int, Value]
    ) -> None:
        self._text, self._width, self._order, self._columns = text, width, order, columns
        self._parts: dict[range, _Part] = {}

    def vector(self, start: int) -> Value:
        return self._part(len(self._order), start).value

    def _part(self, size: int, start: int) -> _Part:
        """That which holds the run of `size` places from `start`."""
        width, element = self._width, start % self._width
        if size == 1:
            return _Part(self._columns[element], [p * width + element for p in self._order])
        stride = math.lcm(width, size)
        span = stride * len(self._order) // size
        first = start - start % span + start % stride
        starts = range(first, first + span, stride)
        key = range(first, first + size)
        if key not in self._parts:
            if width <= 3:
                sources = [self._part(1, i) for i in {(start + i) % width for i in range(size)}]
            else:
                sources = [self._part(size // 2, first + half) for half in (0, size // 2)]
            places = [run + i for run in starts for i in range(size)]
            if stride > size < len(places) and size * sources[0].value.dtype.itemsize > _BLOCK:
                places = [p for source in sources for p in source.places if p in places]
            self._parts[key] = self._merged(sources, places)
        return self._parts[key]

    def _merged(self, sources: Iterable[_Part], places: list[int]) -> _Part:
        merged, *others = sources
        for other in others if merged.places != places else ():
            both = merged.places + other.places
            picks = [both.index(place) if place in both else 0 for place in places]
            held = [both[pick] for pick in picks]
            merged = _Part(self._text.shuffle(merged.value, other.value, picks), held)
        return merged
