"""Builtins that iterate, written in Python so that the evaluator can follow them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..table import model

INTERPRETED = True
_NOTHING: Any = object()


def stepping(iterator: Any) -> Iterator[Any]:
    while True:
        try:
            item = iterator.__next__()
        except StopIteration:
            return
        yield item


@model("builtins.next")
def next_(iterator: Any, default: Any = _NOTHING) -> Any:
    for item in iterator:
        return item
    if default is _NOTHING:
        raise StopIteration
    return default


@model("builtins.sum")
def sum_(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


@model("math.fsum")
def fsum(items: Any) -> Any:
    total = lost = 0.0
    for item in items:
        item = float(item)
        rounded = total + item
        share = rounded - total
        lost += (total - (rounded - share)) + (item - share)
        total = rounded
    return total + lost if lost == lost else total


@model("math.prod")
def prod(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@model("builtins.any")
def any_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@model("builtins.all")
def all_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _extreme(is_max: bool, values: Any, key: Any, default: Any) -> Any:
    best = rank = _NOTHING
    for item in values[0] if len(values) == 1 else values:
        size = item if key is None else key(item)
        if best is _NOTHING or (size > rank if is_max else size < rank):
            best, rank = item, size
    if best is _NOTHING and default is _NOTHING:
        raise ValueError("the iterable is empty")
    return default if best is _NOTHING else best


@model("builtins.max")
def max_(*values: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(True, values, key, default)


@model("builtins.min")
def min_(*values: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(False, values, key, default)


@model("builtins.sorted")
def sorted_(values: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    pairs = [(item if key is None else key(item), item) for item in values]
    for end in range(1, len(pairs)):
        for i in range(end, 0, -1):
            a, b = pairs[i - 1], pairs[i]
            if a[0] < b[0] if reverse else b[0] < a[0]:
                pairs[i - 1], pairs[i] = b, a
    return [item for _, item in pairs]


@model("builtins.list")
def list_(items: Any = ()) -> list[Any]:
    return [item for item in items]  # noqa: C416


@model("builtins.tuple")
def tuple_(items: Any = ()) -> tuple[Any, ...]:
    return (*items,)


@model("builtins.enumerate")
def enumerate_(iterable: Any, start: Any = 0) -> Iterator[Any]:
    for item in iterable:
        yield start, item
        start += 1


@model("builtins.zip")
def zip_(*iterables: Any, strict: bool = False) -> Iterator[Any]:
    iterators = [iter(iterable) for iterable in iterables]
    while iterators:
        row: tuple[Any, ...] = ()
        for iterator in iterators:
            for item in iterator:
                row += (item,)
                break
            else:
                if strict and (row or any(True for other in iterators for _ in other)):
                    raise ValueError("zip() arguments differ in length")
                return
        yield row


@model("builtins.map")
def map_(function: Any, *iterables: Any) -> Iterator[Any]:
    for row in zip(*iterables, strict=False):
        yield function(*row)


@model("builtins.filter")
def filter_(function: Any, items: Any) -> Iterator[Any]:
    for item in items:
        if item if function is None else function(item):
            yield item


@model("functools.reduce")
def reduce(function: Any, items: Any, total: Any = _NOTHING) -> Any:
    for item in items:
        total = item if total is _NOTHING else function(total, item)
    if total is _NOTHING:
        raise TypeError("reduce() of empty iterable with no initial value")
    return total


@model("itertools.count")
def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start += step


@model("itertools.accumulate")
def accumulate(items: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = initial
    if total is not None:
        yield total
    for item in items:
        total = item if total is None else total + item if func is None else func(total, item)
        yield total


@model("dataclasses.replace")
def replace(instance: Any, /, **changes: Any) -> Any:
    names = [name for name, field in type(instance).__dataclass_fields__.items() if field.init]
    return type(instance)(**{name: getattr(instance, name) for name in names} | changes)


@model("math.isclose")
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    gap = abs(a - b)
    return a == b or (gap < 1e999 and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
