"""The error function and the normal distribution, from fits of erfcx(a) = exp(a²) erfc(a)."""

from __future__ import annotations

import math

from ..graph import Node
from .builder import INF, Maths, at_most, routine, whole
from .exponential import exp_of

ROOT_HALF = math.sqrt(0.5)
ROOT_PI = math.sqrt(math.pi)
KNEE = 4.0  # erfcx is a polynomial in 1/(a + KNEE)
FITTED_ORDERS = 3
_FRACTION_DEPTH = 200


def _bell(m: Maths, x: Node, rate: float, shift: int = 0) -> Node:
    """exp(rate x²), for a rate that is a power of two, with the square exact."""
    square, lost = m.two_product(x, x)
    return exp_of(m, square * rate, lost * rate, shift)


def _scaled_tail(m: Maths, a: Node, n: int = 0) -> Node:
    """The n-th derivative of erfcx at a >= 0."""
    if n < FITTED_ORDERS:
        u = 1 / (a + KNEE)
        value = m.polynomial(f"erfcx{n}", m.muladd(u, -2 * KNEE, 1))
        for _ in range(n + 1):
            value = value * u
        return value
    # y⁽ⁿ⁾ = 2a y⁽ⁿ⁻¹⁾ + 2(n - 1) y⁽ⁿ⁻²⁾ is stable upward near 0; beyond, as a continued fraction.
    lower, previous = _scaled_tail(m, a, n - 2), _scaled_tail(m, a, n - 1)
    upward = m.muladd(a + a, previous, lower * (2 * (n - 1)))
    far = a > 1
    ratio = m.repeated(
        far, _FRACTION_DEPTH, m.const(0, a), lambda r, k: (k + (n - 1)) / (a + r) * 0.5
    )
    return far.where(previous * ratio * -2, upward)


@routine()
def erfcx_derivative(m: Maths, x: Node, order: Node) -> Node:
    """For x < 0, erfcx(x) = 2 exp(x²) - erfcx(-x)."""
    n = whole(order)
    lower, growth = m.const(0, x), _bell(m, x, 1, shift=1)
    for k in range(n):
        lower, growth = growth * (2 * (k + 1)), m.muladd(x + x, growth, lower)
    tail = _scaled_tail(m, abs(x), n)
    return (x < 0).where(growth + tail if n % 2 else growth - tail, tail)


@routine(single=True)
def erf_slope(m: Maths, x: Node) -> Node:
    return _bell(m, x, -1) * (2 / ROOT_PI)


@routine(single=True)
def normal_density(m: Maths, x: Node) -> Node:
    return _bell(m, x, -0.5) * (ROOT_HALF / ROOT_PI)


@routine(single=True)
def erf(m: Maths, x: Node) -> Node:
    """An odd polynomial near 0, and else 1 - erfc, from a fit that is just good enough."""
    a = at_most(abs(x), 6)
    u = 1 / (a + KNEE)
    far = m.muladd(_bell(m, x, -1) * -u, m.polynomial("erf_far", u), 1)
    return (a < 0.5).where(x * m.polynomial("erf", x * x), m.copysign(far, x))


@routine(single=True)
def erfc(m: Maths, x: Node) -> Node:
    tail = _bell(m, x, -1) * _scaled_tail(m, abs(x))
    return x.equal(0).where(1, (x < 0).where(2 - tail, tail))


def _normal_tail(m: Maths, x: Node) -> Node:
    return _bell(m, x, -0.5) * (_scaled_tail(m, abs(x) * ROOT_HALF) * 0.5)


@routine(single=True)
def ndtr(m: Maths, x: Node) -> Node:
    tail = _normal_tail(m, x)
    return x.equal(0).where(0.5, (x > 0).where(1 - tail, tail))


@routine()
def log_ndtr_derivative(m: Maths, x: Node, order: Node) -> Node:
    """Left of 0, that of -x²/2 + log erfcx(-x/√2); right of it, from h' = -h (x + h)."""
    n, a = whole(order), abs(x) * ROOT_HALF
    scaled, tail = _scaled_tail(m, a), _normal_tail(m, x)
    if n == 0:
        logarithm = m.log1p((x < 0).where(m.muladd(scaled, 0.5, -1), -tail))
        far = m.log(scaled * 0.5)
        return (x < 0).where(m.muladd(x * -0.5, x, far), logarithm)
    h = [(x < 0).where(m.const(2 * ROOT_HALF / ROOT_PI, x), m.normal_density(x))]
    h[0] = h[0] / (x < 0).where(scaled, 1 - tail)
    if n == 1:
        return h[0]
    bounded = at_most(x, 1e3)
    for k in range(n - 1):
        square = sum((h[j] * h[k - j] * math.comb(k, j) for j in range(k + 1)), m.const(-0.0, x))
        h.append(-(bounded * h[k] + h[k - 1] * k + square))
    ratios = [_scaled_tail(m, a, k) / scaled for k in range(n + 1)]
    logs = ratios[:1]
    for k in range(1, n + 1):
        terms = (logs[j] * ratios[k - j] * math.comb(k - 1, j - 1) for j in range(1, k))
        logs.append(ratios[k] - sum(terms, m.const(-0.0, x)))
    return (x < 0).where(logs[n] * (-ROOT_HALF) ** n - (n == 2), h[-1])


def _inverse_ratio(m: Maths, complement: Node) -> Node:
    """erfinv(x)/x as a function of w = -log(1 - x²), after Giles; far out, of log w."""
    w = -m.log(complement)
    fits = (m.polynomial(name, m.log(w)) for name in ("erfinv_far", "erfinv_farthest"))
    far = w.equal(INF).where(INF, m.sqrt(w) * (w < 36).where(*fits))
    return m.if_needed(w > 6.25, far, m.polynomial("erfinv", w))


@routine()
def erfinv(m: Maths, x: Node) -> Node:
    return x * _inverse_ratio(m, m.one_minus_square(x))


@routine()
def ndtri(m: Maths, p: Node) -> Node:
    return m.muladd(p, 2, -1) * math.sqrt(2) * _inverse_ratio(m, p * 4 * (1 - p))


@routine()
def erfinv_slope(m: Maths, x: Node) -> Node:
    slope = _scaled_tail(m, abs(m.erfinv(x))) * (ROOT_PI / 2) / (1 - abs(x))
    return abs(x).equal(1).where(INF, slope)


@routine()
def ndtri_slope(m: Maths, p: Node) -> Node:
    edge = at_most(p, 1 - p)
    slope = _scaled_tail(m, abs(m.ndtri(p)) * ROOT_HALF) * (ROOT_PI * ROOT_HALF) / edge
    return edge.equal(0).where(INF, slope)
