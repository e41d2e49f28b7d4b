"""The gamma function and its relatives: fits below 8, Stirling's series above, and reflection."""

from __future__ import annotations

import functools
import math
from fractions import Fraction

import numpy as np

from ..graph import Node
from .builder import INF, NAN, Maths, Pair, at_most, ordered_sum, routine, two_sum, whole
from .exponential import exp_of, long_log
from .trigonometric import half_turns

LARGE = 8
_HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
_TERMS = 9


@functools.cache
def _bernoulli(n: int) -> Fraction:
    return Fraction(n == 0) - sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n)) / Fraction(
        n + 1
    )


def _stirling_terms(n: int) -> list[float]:
    """Of x**-(2k + n), k from 1, in |the n-th derivative of digamma|; n = -1 gives log gamma's."""
    terms = range(2, 2 * _TERMS + 1, 2)
    return [float(_bernoulli(k) * math.factorial(k + n - 1) / math.factorial(k)) for k in terms]


def _stirling_tail(m: Maths, x: Node) -> Node:
    inverse = 1 / x
    return inverse * m.horner(inverse * inverse, _stirling_terms(-1))


def _small_log_gamma(m: Maths, x: Node) -> Node:
    """log Γ(x) from 1/2 to 8, with its zeros as factors; below that, log Γ(1 + x)."""
    middle = (x - 1) * (x - 2) * m.polynomial("gammaln", m.log(x))
    return (x < 0.5).where(x * m.polynomial("gammaln_near_zero", x), middle)


def _positive_log_gamma(m: Maths, x: Node) -> Node:
    small = _small_log_gamma(m, x) - (x < 0.5).where(m.log(x), 0)
    large = m.muladd(x - 0.5, m.log(x) - 1, _stirling_tail(m, x) + (_HALF_LOG_TWO_PI - 0.5))
    return (x < LARGE).where(small + 0, large)


@routine()
def gammaln(m: Maths, x: Node) -> Node:
    a = abs(x)
    value = _positive_log_gamma(m, a)
    reflected = -m.log(abs(half_turns(m, x)[0]) * a * (1 / math.pi)) - value
    reflected = (a < 2.0**-60).where(value, (a < 2.0**52).where(reflected, INF))
    return m.if_needed(x < 0, reflected, value)


def _long_log_gamma(m: Maths, x: Node) -> Pair:
    """As `_small_log_gamma` below 8."""
    logarithm, tail = long_log(m, x)
    product, lost = m.two_product(x - 0.5, logarithm)
    total, error = ordered_sum(product, -x)
    rest = m.muladd(x - 0.5, tail, lost + error) + (_stirling_tail(m, x) + _HALF_LOG_TWO_PI)
    total, error = two_sum(total, rest)
    return (x < LARGE).where(_small_log_gamma(m, x), total), (x < LARGE).where(0, error)


@routine()
def gamma(m: Maths, x: Node) -> Node:
    a = at_most(abs(x), 200)
    logarithm, tail = _long_log_gamma(m, a)
    value = exp_of(m, logarithm, tail) / (a < 0.5).where(x, 1)
    value = (m.floor(x).equal(x) & (x < 17)).where(m.rint(value), value)
    sine, _ = half_turns(m, x)
    factor = math.pi / (sine * (a < 0.5).where(1, a))
    reflected = exp_of(m, -logarithm, -tail, shift=128) * (factor * 2.0**-128)
    reflected = m.floor(x).equal(x).where(NAN, (a < 2.0**-60).where(1 / x, reflected))
    return m.if_needed(x < 0, reflected, value)


@routine()
def gammasgn(m: Maths, x: Node) -> Node:
    lower = m.floor(x)
    left = lower.equal(x).where(
        NAN, m.floor(lower * 0.5).equal(lower * 0.5).where(m.const(1, x), -1)
    )
    return (x >= 0).where(m.copysign(1, x), x.equal(x).where(left, x))


def _shift(n: int) -> int:
    """Far enough out for the series of the n-th derivative."""
    return LARGE + 2 * (n + 1) + 2 * (n // 2)


def _positive_digamma(m: Maths, x: Node, n: int) -> Node:
    far = x + _shift(n)
    inverse = 1 / far
    series = m.muladd(
        m.horner(inverse * inverse, _stirling_terms(n)), inverse, math.factorial(n) / 2
    )
    if n == 0:
        total = series * inverse - m.log(far)
    else:
        total = m.muladd(series, inverse, float(math.factorial(n - 1))) * m.power(inverse, n)
    for k in reversed(range(0, _shift(n), 2)):
        # One division for two terms. Past 2**500 they are lost in the total anyway.
        first, second = (at_most(x, 2.0**500) + (k + i) for i in (0, 1))
        shared = (x > 2.0**500).where(0, 1 / (first * second))
        pair = (
            m.power(shared * first, n + 1) + m.power(shared * second, n + 1)
            if n
            else shared * (first + second)
        )
        total = m.muladd(pair, float(math.factorial(n)), total)
    return total if n % 2 else -total


@routine()
def digamma_derivative(m: Maths, x: Node, order: Node) -> Node:
    """For x < 0, that of digamma(1 - x) - π cot πx, whose derivatives are polynomials in cot."""
    n = whole(order)
    value = _positive_digamma(m, (x < 0).where(1 - x, x), n)
    value = x.equal(0).where(m.power(-1 / x, n + 1), value)
    cotangent = np.polynomial.Polynomial([0.0, math.pi])
    for _ in range(n):
        cotangent = cotangent.deriv() * np.polynomial.Polynomial([-math.pi, 0, -math.pi])
    sine, cosine = half_turns(m, x)
    reflected = (-value if n % 2 else value) - m.horner(cosine / sine, list(cotangent.coef))
    reflected = sine.equal(0).where(INF if n % 2 else NAN, reflected)
    return m.if_needed(x < 0, reflected, value)


def _power_drops(m: Maths, a: Node, b: Node, count: int) -> list[Node]:
    """a**-k - (a + b)**-k for k from 0, with no subtraction."""
    p, q = 1 / a, 1 / (a + b)
    drops, lower = [m.const(0, a), b * q * p], q
    while len(drops) < count:
        drops.append(m.muladd(p, drops[-1], lower * drops[1]))
        lower = lower * q
    return drops


def _series_drop(m: Maths, drops: list[Node], n: int) -> Node:
    terms = list(enumerate(_stirling_terms(n), 1))[::-1]
    return sum((drops[2 * k + n] * term for k, term in terms), m.const(-0.0, drops[0]))


@routine()
def digamma_drop(m: Maths, a: Node, b: Node, order: Node) -> Node:
    """`digamma_derivative`'s sum, term by term."""
    n = whole(order)
    far = a + _shift(n)
    drops = _power_drops(m, far, b, 2 * _TERMS + n + 1)
    total = m.muladd(drops[n + 1], math.factorial(n) / 2, _series_drop(m, drops, n))
    total += drops[n] * float(math.factorial(n - 1)) if n else m.log1p(b / far)
    for k in reversed(range(_shift(n))):
        total = m.muladd(_power_drops(m, a + k, b, n + 2)[n + 1], float(math.factorial(n)), total)
    plain = m.digamma_derivative(a, n) - m.digamma_derivative(a + b, n)
    return m.if_needed(~((a > 0) & (b > 0)), plain, total if n % 2 else -total)


@routine()
def betaln(m: Maths, a: Node, b: Node) -> Node:
    """log Γ of the smaller, less the rise of log Γ from the larger, which is taken term by term."""
    low, high = (a < b).where(a, b), (a < b).where(b, a)
    far = high + LARGE
    tails = _stirling_tail(m, far + low) - _stirling_tail(m, far)
    rise = m.muladd(far - 0.5, m.log1p(low / far), low * (m.log(far + low) - 1)) + tails
    above = below = m.const(1, a)
    for k in range(LARGE):
        above, below = above * ((high + low + k) * (1 / far)), below * ((high + k) * (1 / far))
    usual = _positive_log_gamma(m, low) - rise + m.log(above / below)
    plain = m.gammaln(a) + m.gammaln(b) - m.gammaln(a + b)
    return m.if_needed(~((low > 2.0**-900) & (high < INF)), plain, usual)
