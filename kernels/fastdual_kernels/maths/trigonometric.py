"""The circular functions and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..foreign import Foreign
from ..graph import F64, Node
from .builder import INF, Maths, Pair, at_least, at_most, bits, routine, tiny, whole

_QUICK_REACH = 2.0**20


def _circular(m: Maths, name: str, x: Node, chosen: Callable[[Node, Node, Node], Node]) -> Node:
    """`chosen(bits of n, sin r, cos r)`, where x = n π/2 + r by Cody and Waite's method."""
    n, quadrant = m.rounded(x, 2 / math.pi)
    reach = 2.0**40 if m.has_fma and x.dtype == F64 else 2.0**15 if m.has_fma else _QUICK_REACH
    value = chosen(quadrant, *_near_zero(m, *_reduced(m, x, n)))
    is_far = abs(x) > reach
    value = m.rarely(is_far, Foreign(name)(is_far, x), value, anywhere=True)
    if reach <= _QUICK_REACH:
        return value
    quick = chosen(quadrant, *_near_zero(m, *_quickly_reduced(m, x, n)))
    return m.rarely(abs(x) > _QUICK_REACH, value, quick, anywhere=True)


def _reduced(m: Maths, x: Node, n: Node) -> Pair:
    """r, and by how much that is too large."""
    first, *middle, last = m.table("half_pi_long" if m.has_fma else "half_pi_short", x)
    r, excess = m.muladd(n, -first, x), m.const(-0.0, x)
    for piece in middle:
        part, lost = m.two_product(n, piece) if m.has_fma else (n * piece, -0.0)
        previous, r = r, r - part
        excess = excess + ((r - previous) + part) + lost
    excess = m.muladd(n, last, excess)
    if m.has_fma:
        return r, excess
    nearest = r - excess  # after two roundings, and the cosine takes no account of the excess
    return nearest, (nearest - r) + excess


def _quickly_reduced(m: Maths, x: Node, n: Node) -> Pair:
    """The second piece is short enough for its product with n to be exact."""
    first, second, last = m.table("half_pi_quick", x)
    previous = m.fma(n, -first, x)
    r = m.fma(n, -second, previous)
    return r, m.fma(n, last, m.fma(n, second, r - previous))


def _near_zero(m: Maths, r: Node, excess: Node) -> Pair:
    """Signs are such that the sine of -0 is -0."""
    square = r * r
    sine = r - m.muladd(r * square, -m.polynomial("sin", square), excess)
    return sine, m.muladd(square, m.polynomial("cos", square), 1)


def _turned(m: Maths, quadrant: Node, sine: Node, cosine: Node) -> Pair:
    width = 8 * sine.dtype.itemsize
    is_even, sign = (quadrant & 1).equal(0), quadrant << (width - 2)
    cosine_sign = sign + (1 << (width - 2))
    return (
        m.flipped(is_even.where(sine, cosine), sign),
        m.flipped(is_even.where(cosine, sine), cosine_sign),
    )


@routine(single=True)
def sin(m: Maths, x: Node) -> Node:
    """sin and cos share one reduction and both polynomials."""
    return _circular(m, "sin", x, lambda *parts: _turned(m, *parts)[0])


@routine(single=True)
def cos(m: Maths, x: Node) -> Node:
    return _circular(m, "cos", x, lambda *parts: _turned(m, *parts)[1])


@routine(single=True)
def tan(m: Maths, x: Node) -> Node:
    def quotient(quadrant: Node, sine: Node, cosine: Node) -> Node:
        is_even = (quadrant & 1).equal(0)
        return is_even.where(sine, -cosine) / is_even.where(cosine, sine)

    return _circular(m, "tan", x, quotient)


@routine(single=True)
def sec_squared(m: Maths, x: Node) -> Node:
    tangent = m.tan(x)
    return m.muladd(tangent, tangent, 1)


def half_turns(m: Maths, x: Node) -> Pair:
    """sin πx and cos πx of a double, with an exact reduction."""
    x = m.muladd(m.rint(x * 0.5), -2, x)
    n, quadrant = m.rounded(x, 1.0, 1)
    r, lost = m.two_product(x - n, math.pi)
    return _turned(m, quadrant, *_near_zero(m, r, 0 - lost))


@routine()
def sinc_derivative(m: Maths, x: Node, order: Node) -> Node:
    """With u = πx: the series near 0; elsewhere u f⁽ᵏ⁾ = sin⁽ᵏ⁾ u - k f⁽ᵏ⁻¹⁾."""
    n, u = whole(order), x * math.pi
    sine, cosine = half_turns(m, x)
    inverse = (1 / math.pi) / x
    value = sine * inverse
    if n == 0:
        return (abs(x) < 2.0**-60).where(1, value)
    for k in range(1, n + 1):
        value = m.muladd(value, -k, (sine, cosine, -sine, -cosine)[k % 4]) * inverse
    powers = range(n % 2, min(22 + 3 * n, 170), 2)
    series = [(-1) ** ((n + k) // 2) / ((n + k + 1) * math.factorial(k)) for k in powers]
    near = m.horner(u * u, series) * (u if n % 2 else 1)
    return (abs(u) < 1 + n / 2).where(near, value) * math.pi**n


def _arcsine_parts(m: Maths, x: Node) -> Pair:
    """Whether |x| < 1/2; and asin|x| if so, else asin sqrt((1 - |x|)/2)."""
    small = abs(x) < 0.5
    square = small.where(x * x, m.muladd(abs(x), -0.5, 0.5))
    root = small.where(abs(x), m.sqrt(square))
    return small, m.muladd(root * square, m.polynomial("arcsin", square), root)


@routine(single=True)
def arcsin(m: Maths, x: Node) -> Node:
    small, angle = _arcsine_parts(m, x)
    high, low = m.table("half_pi", x)
    return m.copysign(small.where(angle, m.muladd(angle, -2, high) + low), x)


@routine(single=True)
def arccos(m: Maths, x: Node) -> Node:
    small, angle = _arcsine_parts(m, x)
    high, low = m.table("half_pi", x)
    far = (x < 0).where(2 * high - m.muladd(angle, 2, -2 * low), angle + angle)
    return small.where(high - (m.copysign(angle, x) - low), far)


def _angle(m: Maths, rise: Node, run: Node, is_behind: Node | None = None) -> Node:
    """The angle of (±run, rise) as eighths of a turn and a rest, which takes one division."""
    low, high = at_most(rise, run), at_least(run, rise)
    is_near_diagonal = low > high * 0.55
    t = is_near_diagonal.where(low - high, low) / is_near_diagonal.where(low + high, high)
    rest = m.muladd(t * (t * t), m.polynomial("arctan", t * t), t)
    eighths = is_near_diagonal.where(m.const(1, t), 0)
    for turns, half in ((rise > run, 2), (is_behind, 4)):
        if turns is not None:
            eighths, rest = turns.where(half - eighths, eighths), turns.where(-rest, rest)
    quarter, tail = m.table("half_pi", t)
    return m.muladd(eighths, quarter / 2, m.muladd(eighths, tail / 2, rest))


@routine(single=True)
def arctan(m: Maths, x: Node) -> Node:
    return m.copysign(_angle(m, abs(x), m.const(1, x)), x)


@routine(single=True)
def arctan2(m: Maths, y: Node, x: Node) -> Node:
    size = abs(x) + abs(y)
    usual = m.copysign(_angle(m, abs(y), abs(x), bits(x) < 0), y)
    return m.or_library(~((size > 16 * tiny(x)) & (size < INF)), "atan2", [y, x], usual)
