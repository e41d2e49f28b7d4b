"""Finds the suspect points of a batch with kernels, and looks closely at the first few."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastdual_kernels import staging
from fastdual_kernels.graph import BOOL, Origin, Output, Program

from .. import differentiate
from ..arguments import Arguments, chosen_keys, describe, joined, split
from ..errors import ArgumentTypeError, ArgumentValueError
from ..inspector.listing import source_of
from ..transforms import Transform, derivative
from ..transforms.public import whole_number
from . import coordinates, witness
from .differences import well_stepped

MOST_DESCRIBED = 5  # of each kind


class Finding(NamedTuple):
    """`kind` is "tie", "kink", "jump", "not finite" or "disagreement"."""

    kind: str
    at: tuple[int, ...]  # its index in the batch
    text: str


@dataclass
class Report:
    """True if nothing is suspect. `suspect` marks the points; `findings` describe the first few."""

    suspect: np.ndarray[Any, Any]
    findings: list[Finding]

    def __bool__(self) -> bool:
        return not self.suspect.any()

    def __repr__(self) -> str:
        count, size = int(self.suspect.sum()), self.suspect.size
        if not count:
            return f"Nothing is suspect at {size:,} point{'s' * (size != 1)}."
        more = count - len({finding.at for finding in self.findings})
        lines = [
            f"{count:,} of {size:,} points are suspect:",
            *(f"- {f.kind} {f.text}" for f in self.findings),
        ]
        return "\n".join(lines + [f"- and {more:,} more; `.suspect` marks them all"] * bool(more))


def check(
    f: Callable[..., Any], /, *args: Any, argnums: int | str = 0, order: int = 1, **kwargs: Any
) -> Report:
    """Look for ties, kinks, NaN and disagreement with a finite difference, at a point or a batch.

    For a function of a whole array, each of its elements is checked as a variable.
    """
    arguments, order = joined(args, kwargs), whole_number("order", order, 1)
    (key,) = chosen_keys(f, argnums, arguments)
    name = describe(f, (key,)).removeprefix("argument ").strip("'")
    name = f"argument {name}" if name.isdigit() else name
    x = np.asarray(arguments[key])
    if x.dtype.kind not in "biuf":
        raise ArgumentTypeError(f"check needs real numbers for {name}")
    x = x.astype(float)
    if x.ndim and _takes_whole(f, {**arguments, key: x}):
        places = np.arange(x.size).reshape(x.shape)
        rest = {name: value for name, value in arguments.items() if name != key}

        along = coordinates.along(f, x, places, key, rest, len(args))
        return _Checker(along, {0: x, 1: places}, 0, name, order).report()
    return _Checker(f, {**arguments, key: x}, key, name, order).report()


def _takes_whole(f: Any, arguments: Arguments) -> bool:
    args, kwargs = split(arguments)
    try:
        with np.errstate(all="ignore"):
            return (
                np.ndim(f(*args, **kwargs)) == 0
                and derivative(f, order=0).specialise(args, kwargs).program is None
            )
    except ArgumentValueError:
        return True
    except Exception:
        return False


def _line(origin: Origin | None) -> str:
    return f" in line {origin.line} ({source_of(origin)})" if origin else ""


def _close(a: Any, b: Any) -> bool:
    return bool(np.isclose(a, b, 1e-8, 1e-300))


class _Checker:
    def __init__(self, f: Any, arguments: Arguments, key: int | str, name: str, order: int) -> None:
        self._f, self._arguments, self._order = f, arguments, order
        self._key, self._name = key, name

    def _transform(self, order: int) -> Transform:
        return derivative(self._f, order=order, argnums=self._key, errors="nan")

    def _at(self, transform: Transform, x: Any) -> Any:
        args, kwargs = split({**self._arguments, self._key: x})
        result = transform(*args, **kwargs)
        if not isinstance(result, (np.ndarray, np.generic)):
            raise ArgumentTypeError("check needs a function that returns one number")
        return np.asarray(result, np.result_type(result, float))

    def report(self) -> Report:
        x = self._arguments[self._key]
        value, slope = (self._at(self._transform(order), x) for order in (0, self._order))
        self._x = x = np.broadcast_to(x, value.shape)
        with np.errstate(all="ignore"):
            estimate, error = well_stepped(
                functools.partial(self._at, self._transform(self._order - 1)), x
            )
            differs = abs(slope - estimate) > 100 * error + 1e-5 * abs(estimate) + 1e-290
        is_lost, is_tied = ~(np.isfinite(value) & np.isfinite(slope)), self._doubted(value.shape)
        findings = []
        for index in self._first(is_lost):
            fault = witness.first_fault(self._point(index), float(x[index]), self._order)
            cause = f"; first, {fault[0]}{_line(fault[1])}" if fault else ""
            text = f"the value is {value[index]} and the derivative {slope[index]}{cause}"
            findings.append(self._finding("not finite", index, text))
        for index in np.argwhere(is_tied)[:1000]:
            if sum(finding.kind != "not finite" for finding in findings) >= MOST_DESCRIBED:
                break
            found = self._tie(tuple(map(int, index)), value, slope)
            is_tied[tuple(index)] = found is not None
            findings += [found] if found else []
        for index in self._first(differs & ~is_tied):
            text = (
                f"the derivative is {slope[index]:.9g}, but a finite "
                f"difference gives {estimate[index]:.9g}. "
                "Look for a shortcut that drops terms, or for a search or "
                "an iteration, which fastdual.root can replace"
            )
            findings.append(self._finding("disagreement", index, text))
        return Report(is_lost | is_tied | differs, findings)

    def _first(self, marks: Any) -> Iterator[tuple[int, ...]]:
        return (tuple(map(int, index)) for index in np.argwhere(marks)[:MOST_DESCRIBED])

    def _finding(self, kind: str, index: tuple[int, ...], text: str) -> Finding:
        place = f" (index {index[0] if len(index) == 1 else index})" if index else ""
        return Finding(kind, index, f"at {self._name} = {self._x[index]}{place}: {text}")

    def _doubted(self, shape: tuple[int, ...]) -> Any:
        """The points at which a comparison may be tied."""
        found = self._transform(self._order).specialise(*split(self._arguments), careful=False)
        if found.captured is None:
            points = (self._point(index) for index in np.ndindex(shape))
            tied = [
                bool(witness.sides(f, float(x), 1)[1])
                for f, x in zip(points, self._x.flat, strict=True)
            ]
            return np.reshape(tied, shape)
        marks = [*found.doubts, *([] if found.captured.flag is None else [found.captured.flag])]
        if not marks:
            return np.zeros(shape, bool)
        program = Program(
            found.captured.graph, [Output(BOOL, (), [functools.reduce(operator.or_, marks)])]
        )
        return np.array(
            staging.compiled(differentiate.finish(program)).run(found.values, found.shape)[0]
        )

    def _point(self, index: tuple[int, ...]) -> Callable[[Any, Any], Any]:
        point = {
            key: np.broadcast_to(value, self._x.shape)[index].item()
            if isinstance(value, (np.ndarray, list))
            else value
            for key, value in self._arguments.items()
        }
        return lambda session, x: session.call(self._f, *split({**point, self._key: x}))

    def _tie(self, index: tuple[int, ...], value: Any, slope: Any) -> Finding | None:
        (left, right), lines = witness.sides(self._point(index), float(self._x[index]), self._order)
        if not lines:
            return None
        where = "a comparison is tied" + "".join(map(_line, lines[:3]))
        if any(math.isnan(abs(side[-1])) for side in (left, right)):
            return self._finding(
                "tie",
                index,
                f"{where}, and one side cannot be told; the derivative is {slope[index]}",
            )
        if not (_close(left[0], value[index]) and _close(right[0], value[index])):
            return self._finding(
                "jump",
                index,
                f"{where}; the value is {value[index]}, between {left[0]} and {right[0]}",
            )
        if not all(map(_close, left[1:], right[1:])):
            k = next(k for k in range(1, len(left)) if not _close(left[k], right[k]))
            what = "slope" if k == 1 else f"derivative of order {k}"
            return self._finding(
                "kink",
                index,
                f"{where}; the {what} is {left[k] + 0} on the left and {right[k] + 0} on the right",
            )
        return self._finding(
            "tie", index, f"{where}, but both sides give the derivative {slope[index]}"
        )
