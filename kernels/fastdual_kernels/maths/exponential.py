"""Exponentials, logarithms, and the functions that are made of them."""

from __future__ import annotations

import math

import numpy as np

from ..graph import F32, Node
from .builder import (
    INF,
    NAN,
    Maths,
    Pair,
    at_least,
    at_most,
    bits,
    is_negated,
    is_unsigned,
    magnitude,
    ordered_sum,
    precision,
    routine,
    two_sum,
    whole,
)

LN2 = math.log(2)


def _reach(x: Node) -> float:
    """Beyond this, exp is 0 or infinite even after a modest scaling."""
    return 1.25 * np.finfo(x.dtype).maxexp * LN2


def _reduced(m: Maths, x: Node, fraction_bits: int) -> tuple[Node, Node, Node]:
    """n, its bits and r, with x = n ln 2 + r."""
    n, index = m.rounded(x, 1 / LN2, fraction_bits)
    high, low = m.table("ln2", x)
    return n, index, m.muladd(n, -low, m.muladd(n, -high, x))


def normal_reach(x: Node) -> float:
    """Within this, exp is a normal number."""
    return (np.finfo(x.dtype).maxexp - 4) * LN2


def exp_of(m: Maths, x: Node, low: Node | None = None, shift: int = 0) -> Node:
    """exp(x + low) 2**shift."""
    bounded = x if is_negated(x) else at_most(x, _reach(x))
    bounded = bounded if is_unsigned(x) else at_least(bounded, -_reach(x))
    kept = None if low is None else (abs(x) < _reach(x)).where(low, 0)
    value, n, _ = _exp_parts(m, bounded, kept)
    general = m.scale(value, n + shift if shift else n)
    if m.is_avx512 and low is None:  # the bounds cost no more than testing them would
        return general
    limit = 2.0 ** (0.6 * precision(x)) if m.is_avx512 else normal_reach(x) - abs(shift) * LN2
    holds = x > -limit if is_negated(x) else magnitude(x) < limit
    return m.usually(holds, normal_exp(m, x, low, shift), general, anywhere=True)


def normal_exp(m: Maths, x: Node, low: Node | None, shift: int = 0) -> Node:
    """The same, if the result is normal. AVX-512's scaling serves far beyond that."""
    value, n, index = _exp_parts(m, x, low)
    if m.is_avx512:
        return m.scale(value, n + shift if shift else n)
    return (bits(value) + ((index + shift) << precision(x))).bitcast(x.dtype)


def _exp_parts(m: Maths, x: Node, low: Node | None) -> tuple[Node, Node, Node]:
    """As 2**n exp(r). Where a table of 16 entries fits in registers, n is in sixteenths."""
    n, index, r = _reduced(m, x, 4 * m.is_avx512)
    return _exp_near_zero(m, index, r if low is None else r + low), n, index


def _exp_near_zero(m: Maths, index: Node, r: Node) -> Node:
    """With the fraction of n, which scaling floors."""
    if not m.is_avx512:
        return 1 + m.muladd(r * r, m.polynomial("expm1", r), r)
    step = m.lookup("exp_steps", index, r)
    return m.muladd(step * r, m.muladd(m.polynomial("exp", r), r, 1), step)


@routine(single=True)
def exp(m: Maths, x: Node) -> Node:
    return exp_of(m, x)


@routine(single=True)
def exp2(m: Maths, x: Node) -> Node:
    """As exp, with an exact reduction."""
    x = at_least(at_most(x, _reach(x) / LN2), -_reach(x) / LN2)
    n, index = m.rounded(x, 1.0, 4 * m.is_avx512)
    return m.scale(_exp_near_zero(m, index, (x - n) * LN2), n)


@routine(single=True)
def expm1(m: Maths, x: Node) -> Node:
    """2 (s expm1(r) + (s - 1/2)) with s = 2**(n - 1), which cannot overflow too early."""
    top = (np.finfo(x.dtype).maxexp + 0.25) * LN2
    n, _, r = _reduced(m, at_least(at_most(x, top), -64), 0)
    near = m.muladd(r * r, m.polynomial("expm1", r), r)
    s = m.scale(m.const(0.5, x), n)
    half = m.muladd(s, near, s - 0.5)
    return (abs(x) < 2.0**-60).where(x, half + half)


def _log_parts(m: Maths, x: Node) -> tuple[Node, Node, Node, Node]:
    """x = 2**e c (1 + r). Gives e ln 2 + log c as an exact head and a tail, x / 2**e, and 1/c.

    The 16 values of c were chosen to have logarithms that are short in binary.
    """
    fraction, e = m.split(x)
    _, index = m.rounded(fraction, 20.0)
    high, low = m.table("ln2", x)
    head = m.muladd(e, high, m.lookup("log_steps", index, x))
    return head, e * low, fraction, m.lookup("log_inverses", index, x)


def _log_by_ratio(m: Maths, x: Node, correction: Node | None) -> Node:
    """log(1 + f) = 2 arctanh(f / (2 + f)), for targets on which a table costs more."""
    fraction, e = m.split(x)
    high, low = m.table("ln2", x)
    f = fraction - 1
    s, half_square = f / (fraction + 1), f * f * 0.5
    rest = m.muladd(s * s * 2, m.polynomial("arctanh", s * s), half_square)
    tail = e * low if correction is None else m.muladd(e, low, correction)
    return m.muladd(e, high, f - (half_square - m.muladd(s, rest, tail)))


def _log(m: Maths, x: Node, correction: Node | None = None) -> Node:
    if not m.is_avx512:
        return _log_by_ratio(m, x, correction)
    head, tail, fraction, inverse = _log_parts(m, x)
    r = m.residual(fraction, inverse, -1)
    if correction is not None:
        return head + (r + m.muladd(r * r, m.polynomial("log", r), tail + correction))
    return head + m.muladd(
        r * r, m.polynomial("log", r), m.muladd(m.split(x)[1], m.table("ln2", x)[1], r)
    )


@routine(single=True)
def log(m: Maths, x: Node) -> Node:
    if x not in m.bases:
        return _log(m, x)
    return m.rarely(~((x > 0) & (x < INF)), _log(m, x), long_log(m, magnitude(x))[0])


def long_log(m: Maths, x: Node) -> Pair:
    """log(x) of a positive finite number, to 11 bits more than its type has."""
    head, tail, fraction, inverse = _log_parts(m, x)
    product, lost = m.two_product(fraction, inverse)
    r = product - 1
    total, first = ordered_sum(head, r)
    total, second = m.plus_product(total, r, r * -0.5)
    square = r * r
    if x.dtype == F32:  # too few bits to choose each c from
        tail += m.lookup("log_rests", m.rounded(fraction, 20.0)[1], x)
    tail = m.muladd(lost, (1 - r) * (1 + square), tail) + (first + second)
    return ordered_sum(total, m.muladd(square * r, m.polynomial("long_log", r), tail))


def _in_base(m: Maths, x: Node, name: str) -> Node:
    """Nearly rounded once, so that the powers of the base give whole numbers."""
    high, low = m.table(name, x)
    head, tail, fraction, inverse = _log_parts(m, x)
    r = m.residual(fraction, inverse, -1)
    value, lost = ordered_sum(head, r)
    tail = m.muladd(r * r, m.polynomial("log", r), tail) + lost
    rest = m.muladd(tail, high, value * low)
    usual = m.residual(value, m.const(high, x), rest)
    return (abs(value) < INF).where(usual, value)


@routine()
def log2(m: Maths, x: Node) -> Node:
    return _in_base(m, x, "log2_e")


@routine()
def log10(m: Maths, x: Node) -> Node:
    return _in_base(m, x, "log10_e")


@routine(single=True)
def log1p(m: Maths, x: Node) -> Node:
    """log(u) + (x - (u - 1)) / u, with u = 1 + x rounded."""
    u = 1 + x
    correction = (x - (u - 1)) / u
    result = _log(m, u, correction.equal(correction).where(correction, 0))
    return x.equal(0).where(x, result)


@routine(single=True)
def log_domain(m: Maths, x: Node) -> Node:
    return x if is_unsigned(x) else m.usually(x > 0, x, (x < 0).where(NAN, abs(x)))


def _register_sums(suffix: str, unit: float) -> None:
    def gap(m: Maths, a: Node, b: Node) -> Node:
        """The smaller term over the larger, with what the subtraction rounds away."""
        low, high = (a < b).where(a, b), (a < b).where(b, a)
        d, lost = two_sum(low, -high)
        d = a.equal(b).where(0, d)
        ratio = getattr(m, f"exp{suffix}")(d)
        return (abs(lost) < 1).where(m.muladd(ratio, lost * unit, ratio), ratio)

    @routine(name=f"logaddexp{suffix}")
    def log_of_sum(m: Maths, a: Node, b: Node) -> Node:
        return m.log1p(gap(m, a, b)) / unit + (a < b).where(b, a)

    @routine(name=f"exp{suffix}_share")
    def share(m: Maths, a: Node, b: Node) -> Node:
        ratio = gap(m, a, b)
        return (a < b).where(ratio, 1) / (1 + ratio)


_register_sums("", 1.0)
_register_sums("2", LN2)


@routine(single=True)
def sinh(m: Maths, x: Node) -> Node:
    """Below 1, an odd polynomial; else h - 1/(4h), with the h = exp|x|/2 of cosh."""
    half = exp_of(m, abs(x), shift=-1)
    near = m.muladd(x * (x * x), m.polynomial("sinh", x * x), x)
    return m.copysign((abs(x) < 1).where(near, half - 0.25 / half), x)


@routine(single=True)
def cosh(m: Maths, x: Node) -> Node:
    half = exp_of(m, abs(x), shift=-1)
    return half + 0.25 / half


def _tanh(m: Maths, x: Node, twice: Node) -> Node:
    """An odd polynomial near 0; else 1 - 2e/(1 + e), with e = exp(-|twice|)."""
    e = m.exp(-abs(twice))
    near = m.muladd(x * (x * x), m.polynomial("tanh", x * x), x)
    return m.copysign((abs(x) < 0.55).where(near, m.muladd(e * (1 / (1 + e)), -2, 1)), x)


@routine(single=True)
def tanh(m: Maths, x: Node) -> Node:
    return _tanh(m, x, x + x)


@routine(single=True)
def tanh_of_half(m: Maths, x: Node) -> Node:
    return _tanh(m, x * 0.5, x)


@routine(single=True)
def sech_squared(m: Maths, x: Node) -> Node:
    return m.expit_slope(x + x) * 4


@routine(single=True)
def expit(m: Maths, x: Node) -> Node:
    e = m.exp(-abs(x))
    return (x < 0).where(e, 1) * (1 / (1 + e))


@routine(single=True)
def expit_slope(m: Maths, x: Node) -> Node:
    e = m.exp(-abs(x))
    inverse = 1 / (1 + e)
    return e * inverse * inverse


@routine(single=True)
def log_expit(m: Maths, x: Node) -> Node:
    return at_most(x, 0) - m.log1p(m.exp(-abs(x)))


@routine(single=True)
def logit(m: Maths, p: Node) -> Node:
    """log1p(|2p - 1| / min(p, 1 - p)), which keeps its digits at 1/2 and at both ends."""
    centred, edge = m.muladd(p, 2, -1), at_most(p, 1 - p)
    usual = m.log1p(abs(centred) / edge)
    far = edge < 2.0**-100
    return m.copysign(m.rarely(far, -m.log(edge), usual), centred)


@routine(single=True)
def arcsinh(m: Maths, x: Node) -> Node:
    """log1p(a + a²/(1 + sqrt(1 + a²))); for a huge a, log1p(a) + ln 2."""
    a = abs(x)
    usual = a + a * a / (1 + m.root_of_square_plus_one(x))
    return m.copysign(_log1p_or_doubled(m, a, usual), x)


@routine(single=True)
def arccosh(m: Maths, x: Node) -> Node:
    usual = (x - 1) + m.root_of_square_minus_one(x)
    return (x < 1).where(NAN, _log1p_or_doubled(m, x, usual))


def _log1p_or_doubled(m: Maths, a: Node, usual: Node) -> Node:
    huge = a > 2.0**60
    return m.log1p(huge.where(a, usual)) + huge.where(m.const(LN2, a), 0)


@routine(single=True)
def arctanh(m: Maths, x: Node) -> Node:
    a = abs(x)
    return m.copysign(m.log1p((a + a) / (1 - a)) * 0.5, x)


@routine(single=True)
def xdivy(m: Maths, a: Node, b: Node) -> Node:
    return a.equal(0).where(0, a / b)


@routine(single=True)
def xlogy(m: Maths, a: Node, b: Node) -> Node:
    return (a.equal(0) & b.equal(b)).where(0, a * m.log(b))


@routine(single=True)
def xlog1py(m: Maths, a: Node, b: Node) -> Node:
    return (a.equal(0) & b.equal(b)).where(0, a * m.log1p(b))


@routine()
def exprel_derivative(m: Maths, x: Node, order: Node) -> Node:
    """The series near 0; elsewhere x f⁽ᵏ⁾ = exp(x) - k f⁽ᵏ⁻¹⁾, scaled so as not to overflow."""
    n = whole(order)
    positive = x > 0
    lead = positive.where(1, m.exp(-abs(x)))
    value = m.expm1(-abs(x)) / -abs(x)
    for k in range(1, n + 1):
        value = m.muladd(value, -k, lead) / x
    value = positive.where(value * exp_of(m, x, shift=-64) * 2.0**64, value)
    value = x.equal(INF).where(INF, value)
    if n == 0:
        return x.equal(0).where(1, value)
    reach = 0.5 + n / 2
    series = [1 / (math.factorial(k) * (n + k + 1)) for k in range(min(16 + 3 * n, 170))]
    return (abs(x) < reach).where(m.horner(x, series), value)
