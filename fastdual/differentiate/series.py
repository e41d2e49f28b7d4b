"""Truncated Taylor series over any scalars, traced ones included. Order 1 is the dual number.

Sums, products and quotients have their recurrences here. Any other primitive integrates its rule:
y' = rule(x', y, x), where term k of the right side needs only the terms of y up to k. So work grows
as the square of the order, and every base type and every order come from the one table.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

from fastdual_kernels.graph import DType

from ..errors import UnsupportedError
from ..numbers import Carrier, Traced, as_numpy, as_python
from ..numbers.traced import outlived
from ..rules.arithmetic import divide, muladd, ratio, where
from ..rules.common import constant, is_complex, same
from ..rules.exponential import log
from ..table import PRIMITIVES, Primitive, like

Term = Any  # a scalar, or None for one that is known to be zero

NOT_HOLOMORPHIC = ("real", "imag", "conjugate", "absolute")
_LINEAR = ("add", "subtract", "negative", "real", "imag", "conjugate")
_MOST_REMEMBERED = 4096
_ages = itertools.count(2)


class Series(Carrier):
    """`moves` is false on the lanes where a select has made it a constant: its terms are then
    absent there, rather than zeros that an infinite slope could turn into NaN."""

    __slots__ = ("_next", "_rank", "_slope", "moves", "re", "ring", "terms")

    def __init__(
        self, ring: Ring, value: Any, following: Callable[[int], Term], moves: Any = True
    ) -> None:
        self.ring, self.re, self.moves, self._rank = ring, value, moves, ring.rank
        self.terms = [value]
        self._next = following
        self._slope: Series | None = None

    def term(self, k: int) -> Term:
        terms = self.terms
        while len(terms) <= k:
            terms.append(self._next(len(terms)))
        return terms[k]

    @property
    def slope(self) -> Series:
        if self._slope is None:
            first = self.term(1)
            value = like(0, self.re) if first is None else first
            self._slope = Series(self.ring, value, lambda k: scaled(self.term(k + 1), k + 1))
            self._slope.terms[0] = first
        return self._slope

    def _apply(self, primitive: Primitive, args: Sequence[Any]) -> Any:
        return self.ring.apply(primitive, args)

    def _converted(self, dtype: DType | None, python: bool) -> Any:
        convert = as_python if python else as_numpy
        if dtype is not None and dtype.kind in "biu":
            return convert(self.re, dtype)
        terms = (self.term(k) for k in range(self.ring.order + 1))
        return self.ring.series([t if t is None else convert(t, dtype) for t in terms], self.moves)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.re, digits)

    def __float__(self) -> NoReturn:
        if not self.ring.live:
            raise outlived()
        raise UnsupportedError(
            "a value that is being differentiated reached code that needs a plain number, which "
            "would lose its derivative; give that code a rule with fastdual.custom_jvp"
        )

    def __reduce__(self) -> NoReturn:
        self.__float__()

    def __format__(self, spec: str) -> str:
        return format(self.re, spec)

    def __repr__(self) -> str:
        return str(self.re)


def scaled(term: Term, factor: int | Fraction) -> Term:
    if term is None or factor == 1:
        return term
    if type(term) is Traced and term.node.op == "negative":
        return -scaled(-term, factor)
    return operator.mul(*_gathered(term, like(factor, term)))


def _is_zero(term: Term) -> bool:
    return term is None or (type(term) is Traced and term.node.is_const(0))


def either(a: Any, b: Any) -> Any:
    return True if a is True or b is True else a if b is False else b if a is False else a | b


class Ring:
    """The series of one differentiation. The newer of two rings is the outer structure.

    With `sharing`, other directions will divide by the same numbers.
    """

    def __init__(self, order: int, sharing: bool = False) -> None:
        self.order = order
        self.rank = 2 - 1 / next(_ages)
        self.live = True
        self.comparisons = 0
        self.met: set[str] = set()  # "tie", and the names of what is not holomorphic
        self._divide = ratio if sharing or order > 1 else divide
        self._remembered: dict[tuple[Any, ...], tuple[Any, Sequence[Any]]] = {}
        self._expanding = False

    def series(self, terms: Sequence[Term], moves: Any = True) -> Series:
        return Series(self, terms[0], lambda k: terms[k] if k < len(terms) else None, moves)

    def owns(self, value: Any) -> bool:
        return type(value) is Series and value.ring is self

    def term(self, value: Any, k: int) -> Term:
        return value.term(k) if self.owns(value) else None if k else value

    def value(self, value: Any) -> Any:
        return value.re if self.owns(value) else value

    def moves(self, value: Any) -> Any:
        return value.moves if self.owns(value) else False

    def apply(self, primitive: Primitive, args: Sequence[Any]) -> Any:
        """Results are remembered, so that sin and cos, whose rules name each other, meet."""
        if not self.live:
            raise outlived()
        key = (primitive, *(arg.node if type(arg) is Traced else _identity(arg) for arg in args))
        if key not in self._remembered:
            self._remembered[key] = self._result(primitive, args), args
        result = self._remembered[key][0]
        if not self._expanding and self.owns(result):
            # All terms now, so that a long chain of operations never becomes a deep recursion.
            self._expanding = True
            try:
                result.term(self.order)
            finally:
                self._expanding = False
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.clear()
        return result

    def total(self, terms: Sequence[tuple[Any, ...]]) -> Term:
        """The sum of these terms, each of one factor or of two."""
        total = None
        for factors in terms:
            if any(map(_is_zero, factors)):
                continue
            if (
                total is not None
                and type(factors[0]) is Traced
                and factors[0].node.op == "multiply"
            ):
                factors = factors if factors[1:] else tuple(map(Traced, factors[0].node.args))
            factors = _gathered(*factors) if len(factors) == 2 else factors
            if total is not None and len(factors) == 2 and _fuses(factors, total):
                total = muladd(*factors, total)
            else:
                product = functools.reduce(PRIMITIVES["multiply"], factors)
                total = product if total is None else PRIMITIVES["add"](total, product)
        return total

    def compared(self, primitive: Primitive, a: Any, b: Any) -> Any:
        first, second = self.value(a), self.value(b)
        self.comparisons += 1
        if (
            type(first) is not Traced
            and a is not b
            and _is_true(PRIMITIVES["equal"](first, second))
        ):
            self.met.add("tie")
        return primitive(first, second)

    def quotient(self, a: Any, b: Any, primitive: Primitive) -> Any:
        lead, divided = self.value(b), ratio if primitive is ratio else self._divide
        result: Series

        def following(k: int) -> Term:
            lower = (self.term(b, j) for j in range(1, k + 1))
            products = [(-t, result.term(k - j)) for j, t in enumerate(lower, 1) if t is not None]
            rest = self.total([(self.term(a, k),), *products])
            return None if rest is None else divided(rest, lead)

        # With no shared reciprocal here, a/a is 1, and the later terms of it cancel exactly.
        result = self._masked(primitive(self.value(a), lead), following, (a, b))
        return result

    def _result(self, primitive: Primitive, args: Sequence[Any]) -> Any:
        name = primitive.name
        if primitive.kind == "compare":
            return self.compared(primitive, *args)
        if name in NOT_HOLOMORPHIC and is_complex(args[0]):
            self.met.add(name)
        if name == "where":
            return self._selected(*args)
        if name in ("divide", "ratio"):
            return self.quotient(*args, primitive)  # type: ignore[call-arg]
        if name == "power_term" and self.order > 1 and sum(map(self.owns, args)) > 1:
            return args[0] * PRIMITIVES["power"](args[1], args[2] - args[3])
        value = primitive(*map(self.value, args))
        if name in _LINEAR:
            moves = functools.reduce(either, map(self.moves, args))
            return Series(self, value, lambda k: self._linear(primitive, args, k), moves)
        if name in ("multiply", "muladd", "fma"):
            return self._masked(value, lambda k: self._product(k, *args), args)
        if not any(
            rule and self.owns(arg) for rule, arg in zip(primitive.rules, args, strict=True)
        ):
            return value
        if primitive.rules == (same,):
            return Series(self, value, args[0].term, args[0].moves)
        return self._integrated(primitive, value, args)

    def _linear(self, primitive: Primitive, args: Sequence[Any], k: int) -> Term:
        terms = [self.term(arg, k) for arg in args]
        if len(terms) == 1:
            return None if terms[0] is None else primitive(terms[0])
        if primitive.name == "subtract" and terms[1] is not None:
            terms[1] = -terms[1]
        return self.total([(term,) for term in terms])

    def _product(self, k: int, a: Any, b: Any, addend: Any = None) -> Term:
        if a is b:
            half = self.total([(a.term(j), a.term(k - j)) for j in range((k + 1) // 2)])
            middle = [] if k % 2 else [(a.term(k // 2),) * 2]
            products = [(None if half is None else half + half,), *middle]
        else:
            powers = range(k + 1) if self.owns(a) and self.owns(b) else [k * self.owns(a)]
            products = [(self.term(a, j), self.term(b, k - j)) for j in powers]
        return self.total([(self.term(addend, k),), *products])

    def _selected(self, condition: Any, a: Any, b: Any) -> Any:
        condition = condition != 0 if self.owns(condition) else condition
        if _is_plain_bool(condition):
            return a if condition else b
        value = where(condition, self.value(a), self.value(b))

        def following(k: int) -> Term:
            terms = [self.term(side, k) for side in (a, b)]
            if terms[0] is None and terms[1] is None:
                return None
            return where(condition, *(like(0, value) if term is None else term for term in terms))

        moves = [self.moves(side) for side in (a, b)]
        always = all(side is True for side in moves) or type(condition) is not Traced
        return Series(self, value, following, always or where(condition, *moves))

    def _masked(self, value: Any, following: Callable[[int], Term], args: Sequence[Any]) -> Series:
        moves = functools.reduce(either, map(self.moves, args))
        if moves is True:
            return Series(self, value, following)

        def masked(k: int) -> Term:
            term = following(k)
            return None if term is None else where(moves, term, like(0, term))

        return Series(self, value, masked, moves)

    def _integrated(self, primitive: Primitive, value: Any, args: Sequence[Any]) -> Series:
        @functools.cache
        def slope() -> Any:
            if self.order == 1:
                tangents = [self.term(arg, 1) for arg in args]
                tangent = primitive.tangent(value, [*map(self.value, args)], tangents)
                return shared(tangent) if self._divide is ratio else tangent
            if primitive.name == "power" and all(
                map(self.owns, args)
            ):  # its own rule would branch 3 ways
                return result * (args[1] * log(args[0])).slope
            tangents = [arg.slope if self.owns(arg) else None for arg in args]
            return primitive.tangent(result, args, tangents)

        def following(k: int) -> Term:
            return scaled(self.term(slope(), k - 1), Fraction(1, k))

        result = self._masked(value, following, args)
        return result


def shared(tangent: Term) -> Term:
    """A quotient, as one that shares its reciprocal."""
    if type(tangent) is not Traced:
        return tangent
    node = tangent.node
    if node.op == "negative":
        return -shared(Traced(node.args[0]))
    return Traced(node.graph.op("ratio", *node.args)) if node.op == "divide" else tangent


def _gathered(a: Any, b: Any) -> tuple[Any, Any]:
    """(x c) d as x (c d), for constants whose product is of moderate size."""
    a, b = (b, a) if constant(a) is not None else (a, b)
    if type(a) is type(b) is Traced and a.node.op == "multiply" and a.node.dtype == b.node.dtype:
        x, c, d = *a.node.args, b.node
        are_real = c.op == d.op == "const" and c.dtype.kind == "f"
        if are_real and 2.0**-100 < abs((c * d).attr) < 2.0**100:
            return Traced(x, a.python, a.weak), Traced(c * d, b.python, b.weak)
    return a, b


def _fuses(factors: Sequence[Any], total: Any) -> bool:
    """Not where the terms cancel, which they should do exactly."""
    if not all(type(x) is Traced for x in (*factors, total)) or constant(factors[0]) in (1, -1):
        return False
    product = operator.mul(*factors).node
    return bool(product.op != "const" and _unsigned(product) is not _unsigned(total.node)) and (
        constant(factors[1]) not in (1, -1)
    )


def _unsigned(node: Any) -> Any:
    return node.args[0] if node.op == "negative" else node


def _identity(value: Any) -> Any:
    return (value,) if type(value) is int else id(value)


def _is_plain_bool(value: Any) -> bool:
    return type(value).__name__ == "bool"


def _is_true(value: Any) -> bool:
    return _is_plain_bool(value) and bool(value)
