"""Iterators whose state is in the heap, so that a path can have its own and a loop carry it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..arrays import unsupported
from ..numbers import Traced
from ..session import ACTIVE


class Fixed:
    """A number that must stay concrete: paths on which it differs stay apart."""

    def __init__(self, number: int) -> None:
        self.number = number


class Stepper:
    """`more()` says whether `take()` may follow. Library code sees an ordinary iterator."""

    __slots__ = ()

    def more(self, session: Any) -> Any:
        raise NotImplementedError

    def take(self, session: Any) -> Any:
        raise NotImplementedError

    def remaining(self) -> Any:
        return None

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        session: Any = ACTIVE.get()
        if not session.single(self.more(session)):
            raise StopIteration
        return self.take(session)


class Range:
    """A range with traced bounds."""

    def __init__(self, start: Any, stop: Any, step: int) -> None:
        self.start, self.stop, self.step = start, stop, step

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.stop, self.step))

    def __len__(self) -> int:
        return len(range(self.start, self.stop, self.step))


class Counter(Stepper):
    """Over a range, or with `items` over the rows of a long array."""

    __slots__ = ("items", "position", "step", "stop")

    def __init__(self, start: Any, stop: Any, step: int, items: Any = None) -> None:
        self.position, self.stop, self.step, self.items = start, stop, Fixed(step), items

    def more(self, session: Any) -> Any:
        return self.position < self.stop if self.step.number > 0 else self.position > self.stop

    def take(self, session: Any) -> Any:
        session.touch(self)
        position, self.position = self.position, self.position + self.step.number
        return position if self.items is None else self.items[position]

    def remaining(self) -> Any:
        gap = self.stop - self.position
        return gap if type(gap) is Traced else gap // self.step.number


class Cursor(Stepper):
    """Over a sequence; or over what a library's iterator, `source`, has given so far."""

    __slots__ = ("items", "position", "source")

    def __init__(self, items: Any, source: Iterator[Any] | None = None) -> None:
        self.items, self.source, self.position = items, source, Fixed(0)

    def more(self, session: Any) -> bool:
        if self.source is not None and self.position.number == len(self.items):
            self.items.extend(item for _, item in zip((0,), self.source, strict=False))
        return self.position.number < len(self.items)

    def take(self, session: Any) -> Any:
        session.touch(self)
        position = self.position.number
        self.position = Fixed(position + 1)
        return session.seen(self.items[position])

    def remaining(self) -> int:
        return 0  # never worth a loop


class Generator(Stepper):
    """A suspended frame. `resume` is its next instruction, or None once it has returned."""

    __slots__ = ("function", "item", "resume", "stack", "variables")

    def __init__(self, function: Any, variables: list[Any]) -> None:
        self.function = function
        self.variables, self.stack = tuple(variables), ()  # type: tuple[Any, ...], tuple[Any, ...]
        self.resume: Fixed | None = Fixed(0)
        self.item: Any = None

    def more(self, session: Any) -> Any:
        return self.resume is not None and session.resumed(self)

    def take(self, session: Any) -> Any:
        session.touch(self)
        item, self.item = self.item, None
        return item

    def send(self, value: Any) -> Any:
        return unsupported("a generator is sent a value")

    def close(self) -> Any:
        return unsupported("a generator is closed early")

    def remaining(self) -> Any:
        """A guess: that of the first iterator that it holds."""
        held = (x for v in (*self.stack, *self.variables) for x in (v if type(v) is list else [v]))
        return next((x.remaining() for x in held if isinstance(x, Stepper)), None)
