"""Series on one side of a point, x + h v for a small h > 0, and what two sides say of a derivative.

A tied comparison is decided by the first term that differs, and a common power of h is cancelled
from a quotient or taken out of a root. Terms that this loses are NaN.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rules.arithmetic import absolute, divide, isfinite, logical_not, subtract, where
from ..rules.common import constant, is_complex, plain_type
from ..rules.powers import sqrt
from ..table import Primitive, like
from .series import Ring, Series, Term, either

SPARE_TERMS = 4  # so 0/0 is resolved where both vanish up to this order
SPARE_WORK = 500  # a side may take twice the point's passes or comparisons, and this many more
_ROUNDING = 64  # units of the last place


class Undecided(BaseException):
    """A side takes far more work than the point did, and may never end."""


def roundoff(example: Any) -> float:
    kind: Any = plain_type(example)
    if issubclass(kind, (float, complex, np.inexact)):
        return float(np.finfo(kind).eps)
    context = getattr(example, "context", None)  # mpmath's
    return 0.0 if context is None else float(context.eps)


class Side(Ring):
    """`rounds` counts ties that were broken one after another. What counts as rounding grows with
    it, so that an iteration whose series has converged is let go.

    At a single point, `most_comparisons` bounds the work.
    """

    def __init__(self, order: int, most_comparisons: int | None = None) -> None:
        super().__init__(order)
        self.broke_tie: Any = False
        self.rounds: Any = 0
        self._most_comparisons = most_comparisons

    def total(self, terms: Sequence[tuple[Any, ...]]) -> Term:
        """What is left of a cancellation is rounding, and becomes 0."""
        parts = [part for part in (Ring.total(self, [t]) for t in terms) if part is not None]
        if len(parts) < 2:
            return parts[0] if parts else None
        total, size = (functools.reduce(operator.add, p) for p in (parts, map(absolute, parts)))
        growth = 1 + where(self.rounds < SPARE_WORK, self.rounds, SPARE_WORK)
        noise = _ROUNDING * roundoff(total) * growth * growth
        return where(absolute(total) < size * noise, like(0, total), total)

    def compared(self, primitive: Primitive, a: Any, b: Any) -> Any:
        first, second = self.value(a), self.value(b)
        if a is b or is_complex(first) or is_complex(second):
            return primitive(first, second)
        gap: Any = 0
        for k in range(self.order, 0, -1):
            term = self._linear(subtract, (a, b), k)
            if term is not None:
                gap = where((term < 0) | (term > 0), term, where(term == 0, gap, 0))
        is_broken = (first == second) & (gap != 0)
        self.broke_tie = either(self.broke_tie, is_broken)
        if self._most_comparisons is not None:
            self.comparisons += 1
            self.rounds += bool(is_broken)
            if self.comparisons > self._most_comparisons:
                raise Undecided
        return where(is_broken, primitive(gap, 0), primitive(first, second))

    def quotient(self, a: Any, b: Any, primitive: Primitive) -> Any:
        if not self.owns(b) or self._expanding:
            return super().quotient(a, b, primitive)
        above, below = self._terms(a), self._terms(b)
        for _ in range(min(SPARE_TERMS, self.order - 1)):
            vanishes = (above[0] == 0) & (below[0] == 0)
            above, below = (_shifted(terms, vanishes, 1) for terms in (above, below))
        moves = either(self.moves(a), self.moves(b))
        return super().quotient(self.series(above, moves), self.series(below, moves), divide)

    def _result(self, primitive: Primitive, args: Sequence[Any]) -> Any:
        name = primitive.name
        if name == "sqrt" or (name == "power" and constant(args[1]) == 0.5):
            return self._root(args[0])
        result = super()._result(primitive, args)
        if name != "hypot":
            return result
        at_origin = self._root(args[0] * args[0] + args[1] * args[1])
        return self._selected(result.re == 0, at_origin, result)

    def _root(self, x: Series) -> Series:
        terms, steps = self._terms(x), []
        for _ in range(min(SPARE_TERMS, self.order) // 2):
            steps.append((terms[0] == 0) & (terms[1] == 0))
            terms = _shifted(terms, steps[-1], 2)
        expanding, self._expanding = self._expanding, True
        terms = self._terms(self._integrated(sqrt, sqrt(terms[0]), [self.series(terms, x.moves)]))
        self._expanding = expanding
        for step in steps:
            terms = [where(step, *pair) for pair in zip([like(0, x), *terms], terms, strict=False)]
        return self._masked(where(x.re == 0, x.re, terms[0]), self.series(terms).term, [x])

    def _terms(self, value: Any) -> list[Any]:
        terms = (self.term(value, k) for k in range(self.order + 1))
        return [like(0, value) if term is None else term for term in terms]


def _shifted(terms: list[Any], condition: Any, count: int) -> list[Any]:
    later = [*terms[count:], *[math.nan] * count]
    return [where(condition, *pair) for pair in zip(later, terms, strict=True)]


def resolved(
    plain: Sequence[Any], left: Sequence[Any], right: Sequence[Any], broke_tie: Any, scale: Any
) -> list[Any]:
    """The value and derivatives of one result along a direction, in which the point has `scale`.

    Where the sides agree, that is the derivative. Where they show a kink or a jump, or one of them
    bears out the branch that was taken, it is that branch's. Else it is NaN.
    """
    unit = roundoff(plain[0])
    results = [plain[0]]

    def agree(a: Any, b: Any, slack: Any = 0) -> Any:
        gap = absolute(a - b)
        return (a == b) | ((gap < (absolute(a) + absolute(b)) * unit**0.625) | (gap < slack))

    smooth: list[Any] = [True, True]
    broken: Any = False
    for k in range(1, len(plain)):
        for i, side in enumerate((left, right)):
            slack = absolute(side[1]) * scale * (8 * unit) if k == 1 else 0
            joins = agree(side[k - 1], results[-1], slack)
            is_off = logical_not(joins) & (side[k - 1] == side[k - 1])
            broken = broken | (smooth[i] & (is_off | (absolute(side[k]) == math.inf)))
            smooth[i] = smooth[i] & joins
        branch, a, b = plain[k], left[k], right[k]
        is_limit = smooth[0] & smooth[1] & agree(a, b) & isfinite(b)
        is_branch = broken | ((a == a) & (b == b)) | agree(a, branch) | agree(b, branch)
        judged = where(
            is_limit & logical_not(agree(b, branch)), b, where(is_branch, branch, math.nan)
        )
        results.append(where(broke_tie | (branch != branch), judged, branch))
    return results
