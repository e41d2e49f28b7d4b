"""What routines are written with. All that differs between targets is here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ..foreign import Foreign
from ..graph import BOOL, F32, F64, I32, I64, Graph, Node, Operand
from ..target import Target
from .coefficients import COEFFICIENTS

Pair: TypeAlias = tuple[Node, Node]  # a value and what its rounding left out
Body = TypeVar("Body", bound=Callable[..., Node])

INF, NAN = math.inf, math.nan
_ALL_LANES = ("{vector} zeroinitializer", "i{lanes} -1", "i32 4")
_LONG_POLYNOMIAL = 9


class Routine(NamedTuple):
    """Float32 is computed in float64, unless the routine is `exact` in its own type on any
    target, or has a `single` form and the target has FMA."""

    body: Callable[..., Node]
    single: bool
    exact: bool


ROUTINES: dict[str, Routine] = {}
INTEGER_ROUTINES: dict[str, Callable[..., Node]] = {}


def routine(single: bool = False, exact: bool = False, name: str = "") -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        ROUTINES[name or body.__name__] = Routine(body, single, exact)
        return body

    return register


def bits(x: Node) -> Node:
    return x.bitcast(I64 if x.dtype == F64 else I32)


def precision(x: Node) -> int:
    """The bits of the fraction."""
    return int(np.finfo(x.dtype).nmant)


def tiny(x: Node) -> float:
    return float(np.finfo(x.dtype).smallest_normal)


def at_most(x: Node, limit: Operand) -> Node:
    """This and `at_least` keep NaN."""
    return (x > limit).where(limit, x)


def at_least(x: Node, limit: Operand) -> Node:
    return (x < limit).where(limit, x)


def is_unsigned(x: Node, depth: int = 5) -> bool:
    """Whether its form shows that x is +0 or more, or NaN."""
    if x.op == "const":
        return not np.signbit(x.attr)
    if x.op == "absolute" or not depth:
        return x.op == "absolute"
    terms = x.args[:1] if x.op == "assume" else x.args
    if x.op in ("multiply", "fma") and x.args[0] is x.args[1]:
        terms = x.args[2:]
    is_closed = x.op in ("add", "multiply", "fma", "divide", "sqrt", "assume")
    return is_closed and all(is_unsigned(term, depth - 1) for term in terms)


def is_negated(x: Node) -> bool:
    """The same for -x."""
    if x.op == "multiply" and x.args[1].op == "const":
        return bool(x.args[1].attr < 0) and is_unsigned(x.args[0])
    return x.op == "negative" and is_unsigned(x.args[0])


def magnitude(x: Node) -> Node:
    """|x|, but for the sign of a NaN."""
    return x if is_unsigned(x) else abs(x)


def two_sum(a: Node, b: Node) -> Pair:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def ordered_sum(larger: Node, smaller: Node) -> Pair:
    total = larger + smaller
    return total, (larger - total) + smaller


def whole(order: Node) -> int:
    assert order.op == "const"
    return int(order.attr)


class Maths:
    """Any operation or routine is a method: `m.sqrt(x)`, `m.exp(x)`."""

    def __init__(self, graph: Graph, target: Target, general: bool) -> None:
        self.graph, self._is_general = graph, general
        self.guard: list[tuple[Node, bool]] = []  # of the lanes that use the routine at hand
        self.bases: set[Node] = set()  # of powers, whose long logarithm serves `log` too
        self.has_fma = target.has_fma
        self.is_avx512 = target.name == "avx512"

    def __getattr__(self, op: str) -> Callable[..., Node]:
        def apply(*operands: Operand) -> Node:
            dtype = next(x.dtype for x in operands if isinstance(x, Node))
            args = [x if isinstance(x, Node) else self.graph.const(x, dtype) for x in operands]
            expansion = self.expansion(op, args)
            return self.graph.op(op, *args) if expansion is None else expansion

        return apply

    def expansion(self, op: str, args: Sequence[Node]) -> Node | None:
        """The routine's nodes, unless `op` is an instruction."""
        if not args:
            return None
        dtype = args[0].dtype
        if dtype.kind != "f":
            body = INTEGER_ROUTINES.get(op)
            return body(self, *(arg.cast(I64) for arg in args)).cast(dtype) if body else None
        entry = ROUTINES.get(op)
        if entry is None:
            return None
        if dtype == F32 and not (entry.exact or (entry.single and self.has_fma)):
            return entry.body(self, *(arg.cast(F64) for arg in args)).cast(F32)
        return entry.body(self, *args)

    def usually(self, holds: Node, quick: Node, general: Node, anywhere: bool = False) -> Node:
        """`general`, which `quick` must equal bit for bit on the lanes where `holds`.

        A branch often guards a domain, so lanes off the path are excused, unless `holds` is likely
        `anywhere`.
        """
        if self._is_general or holds.is_const(False):
            return general
        is_excused = self.guard and not anywhere
        return self.graph.op("assume", quick, ~self._used(~holds) if is_excused else holds)

    def rarely(self, rare: Node, other: Node, usual: Node, anywhere: bool = False) -> Node:
        return self.usually(~rare, usual, self.if_needed(rare, other, usual), anywhere)

    def if_needed(self, condition: Node, other: Node, usual: Node) -> Node:
        """A select whose first arm is computed only if a lane needs it."""
        return self._used(condition).where(other, usual, rare=True)

    def _used(self, condition: Node) -> Node:
        path = self.graph.const(True, BOOL)
        for part, truth in self.guard:
            path &= part if truth else ~part
        return path & condition

    def const(self, value: Any, like: Node) -> Node:
        return self.graph.const(value, like.dtype)

    def table(self, name: str, like: Node) -> tuple[float, ...]:
        return COEFFICIENTS[name if like.dtype == F64 else f"{name}_single"]

    def lookup(self, name: str, index: Node, like: Node) -> Node:
        return self.graph.op("lookup", index, dtype=like.dtype, attr=self.table(name, like))

    def horner(self, x: Node, coefficients: Sequence[float]) -> Node:
        """The lowest power first. A long one runs as two chains, for half the latency."""
        if len(coefficients) > _LONG_POLYNOMIAL:
            even, odd = (self._chain(x * x, coefficients[i:][::2]) for i in (2, 3))
            rest = self.muladd(odd, x, even)
            return self.muladd(self.muladd(rest, x, coefficients[1]), x, coefficients[0])
        return self._chain(x, coefficients)

    def _chain(self, x: Node, coefficients: Sequence[float]) -> Node:
        total = self.const(coefficients[-1], x)
        for coefficient in coefficients[-2::-1]:
            total = self.muladd(total, x, coefficient)
        return total

    def polynomial(self, name: str, x: Node) -> Node:
        """A fit from `coefficients`, which lists its centre first."""
        centre, *coefficients = self.table(name, x)
        return self.horner(x - centre, coefficients)

    def two_product(self, a: Node, b: Operand) -> Pair:
        """Exact, barring overflow and underflow. Without FMA, by Dekker's splitting."""
        product = a * b
        if self.has_fma:
            return product, self.fma(a, b, -product)
        (a1, a2), (b1, b2) = (
            self._halves(v if isinstance(v, Node) else self.const(v, a)) for v in (a, b)
        )
        return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2

    def _halves(self, x: Node) -> Pair:
        scaled = x * (2.0**27 + 1)
        high = scaled - (scaled - x)
        return high, x - high

    def plus_product(self, larger: Node, a: Node, b: Node) -> Pair:
        """`larger` + a b, where that is at least twice the product."""
        if self.has_fma:
            total = self.fma(a, b, larger)
            return total, self.fma(a, b, larger - total)
        product, lost = self.two_product(a, b)
        total, error = ordered_sum(larger, product)
        return total, error + lost

    def residual(self, a: Node, b: Node, c: Operand) -> Node:
        """a b + c, rounded once if the two nearly cancel."""
        if self.has_fma:
            return self.fma(a, b, c)
        product, error = self.two_product(a, b)
        return (product + c) + error

    def rounded(self, x: Node, factor: float, fraction_bits: int = 0) -> Pair:
        """`x * factor` to the nearest multiple of 2**-fraction_bits, and bits that end in it."""
        shift = 1.5 * 2.0 ** (precision(x) - fraction_bits)
        shifted = self.muladd(x, factor, shift)
        return shifted - shift, bits(shifted)

    def scale(self, x: Node, n: Node) -> Node:
        """x 2**n for a whole n, within twice the range of exponents."""
        if self.is_avx512:
            return self._intrinsic("scalef", x, n)
        half, low = self.rounded(n, 0.5)
        _, high = self.rounded(n - half, 1.0)
        one = bits(self.const(1, x))
        first, second = (((k << precision(x)) + one).bitcast(x.dtype) for k in (low, high))
        return x * first * second

    def split(self, x: Node) -> Pair:
        """m and e with x = m 2**e and 3/4 <= m < 3/2. Where log(x) is not finite, nor is m + e."""
        if self.is_avx512:
            m = self._intrinsic("getmant", x, immediate=("i32 15",))
            return m, self._intrinsic("getexp", x) - self._intrinsic("getexp", m)
        is_normal = (x >= tiny(x)) & (x < INF)
        m, e = self._fields(x)
        small = x < tiny(x)
        any_m, any_e = self._fields(small.where(x * 2.0 ** precision(x), x))
        any_e = small.where(any_e - precision(x), any_e)
        odd = x.equal(0).where(-INF, (x < 0).where(NAN, x))
        any_e = ((x > 0) & (x < INF)).where(any_e, odd)
        return self.usually(is_normal, m, any_m), self.usually(is_normal, e, any_e)

    def _fields(self, x: Node) -> Pair:
        # Biased, since SSE2 and AVX2 neither shift nor convert signed 64-bit integers.
        width, bias = precision(x), np.finfo(x.dtype).maxexp
        biased = self.logical_shift(bits(x) + ((bias << width) - bits(self.const(0.75, x))), width)
        m = (bits(x) + (bias << width) - (biased << width)).bitcast(x.dtype)
        e = (biased | bits(self.const(2.0**width, x))).bitcast(x.dtype)
        return m, e - (2.0**width + bias)

    def _intrinsic(self, name: str, *args: Node, immediate: tuple[str, ...] = ()) -> Node:
        attr = (f"llvm.x86.avx512.mask.{name}.{{}}.512", *immediate, *_ALL_LANES)
        return self.graph.op("intrinsic", *args, attr=attr)

    def flipped(self, x: Node, sign: Node) -> Node:
        """`x`, negated where the top bit of the integer `sign` is set."""
        return (bits(x) ^ (sign & bits(self.const(-0.0, x)))).bitcast(x.dtype)

    def or_library(self, rare: Node, name: str, args: Sequence[Node], usual: Node) -> Node:
        """`usual`, but for the `rare` lanes, which call the C library one by one."""
        return self.rarely(rare, Foreign(name)(rare, *args), usual)

    def repeated(
        self, active: Node, count: int, start: Node, step: Callable[[Node, Node], Node]
    ) -> Node:
        """`value = step(value, k)` for k from `count` down to 1, as a loop on the active lanes."""
        loop = self.graph.loop()
        running, k = loop.carry(active.cast(BOOL)), loop.carry(self.const(count, start))
        value = loop.carry(start)
        loop.updates = {running: k > 1, k: k - 1, value: step(value, k)}
        return loop.result(value)
