"""Powers and roots."""

from __future__ import annotations

import numpy as np

from ..foreign import Foreign
from ..graph import F64, Node
from .builder import INF, Maths, Pair, at_least, bits, magnitude, routine, tiny, two_sum, whole
from .exponential import exp_of, long_log, normal_exp, normal_reach

MOST_PRODUCTS = 64


@routine(single=True)
def power(m: Maths, a: Node, b: Node) -> Node:
    """exp(b log|a|), with the product in two parts. Small constant exponents are products."""
    if b.op == "const" and abs(b.attr) <= MOST_PRODUCTS and (2 * b.attr).is_integer():
        m.graph.savings["constant powers as products and roots"] += 1
        return _constant_power(m, a, float(b.attr))
    value, tail = long_log(m, magnitude(a))
    product, lost = m.two_product(b, value)
    low = m.muladd(b, tail, lost)
    # The product is not finite if a is 0 or either is not; without FMA its error may not be.
    is_plain = (a > 0) & (abs(product) < normal_reach(a))
    is_plain = is_plain if m.has_fma else is_plain & (abs(b) < 2.0**100)
    unusual = _unusual_power(m, a, b, exp_of(m, product, low))
    return m.rarely(~is_plain, unusual, normal_exp(m, product, low))


def _unusual_power(m: Maths, a: Node, b: Node, size: Node) -> Node:
    is_odd = m.floor(b * 0.5).not_equal(b * 0.5)
    signed = m.floor(b).equal(b).where(is_odd.where(-size, size), np.nan)
    is_finite = (abs(a) > 0) & (abs(a) < INF) & (abs(b) < 2.0**100)
    return is_finite.where((a > 0).where(size, signed), Foreign("pow")(~is_finite, a, b))


def _constant_power(m: Maths, x: Node, exponent: float) -> Node:
    """Up to two roundings are left alone; longer products carry their error along."""
    if not exponent.is_integer():
        x = (x.equal(0) | x.equal(-INF)).where(abs(x), x)
    match exponent:
        case 0:
            return m.const(1, x)
        case 1 | 2 | 3:
            return x * x * x if exponent == 3 else x * x if exponent == 2 else x
        case 4:
            return (x * x) * (x * x)
        case -1 | -2:
            return 1 / x if exponent == -1 else 1 / x / x
        case 0.5 | 1.5:
            return m.sqrt(x) if exponent == 0.5 else x * m.sqrt(x)
        case -0.5:
            return 1 / m.sqrt(x)
    base: tuple[Node, Node | None] = x, None
    if exponent < 0:
        inverse = 1 / x
        base = inverse, m.residual(-inverse, x, 1) * inverse
    result = None
    for digit in f"{int(abs(exponent)):b}":
        result = result and _product(m, result, result)
        if digit == "1":
            result = _product(m, result, base) if result else base
    assert result is not None
    if not exponent.is_integer():
        root = m.sqrt(base[0])
        gap = m.residual(-root, root, base[0])
        result = _product(
            m, result, (root, (gap + (0 if base[1] is None else base[1])) / (root + root))
        )
    value, error = result
    assert error is not None
    return (abs(error) < abs(value)).where(value + error, value)


def _product(m: Maths, a: tuple[Node, Node | None], b: tuple[Node, Node | None]) -> Pair:
    value, error = m.two_product(a[0], b[0])
    for (_, low), (high, _) in ((a, b), (b, a)):
        error = error if low is None else m.muladd(low, high, error)
    return value, error


@routine(single=True)
def power_term(m: Maths, c: Node, a: Node, b: Node, order: Node) -> Node:
    """c a**(b - n), by dividing a**b unless that has left the normal range."""
    return lowered_power(m, c, a, b, whole(order), m.power(a, b))


def lowered_power(m: Maths, c: Node, a: Node, b: Node, n: int, full: Node) -> Node:
    value = full
    for _ in range(n):
        value = value / a
    is_normal = (abs(full) >= tiny(a)) & (abs(value) < INF)
    wide = a.cast(F64)
    exponent, lost = two_sum(b.cast(F64), m.const(-n, wide))
    direct = Foreign("pow")(~is_normal, wide, exponent)
    fixed = m.muladd(direct, lost * Foreign("log")(~is_normal, abs(wide)), direct)
    direct = fixed.equal(fixed).where(fixed, direct)
    vanishes = c.equal(0) | (direct.equal(0) & c.equal(c))
    careful = vanishes.where(0, c.cast(F64) * direct).cast(a.dtype)
    return m.rarely(~is_normal, careful, c * value)


@routine(single=True)
def cbrt(m: Maths, x: Node) -> Node:
    """x = f 8**k: a polynomial for the root of f, and one step of Newton's."""
    fraction, e = m.split(abs(x))
    k, _ = m.rounded(e, 1 / 3)
    left = m.muladd(k, -3, e)
    f = m.scale(fraction, left)
    factor = m.horner(left, m.table("cube_roots_of_two", x))
    y = m.polynomial("cbrt", fraction) * factor
    y = m.muladd(f / (y * y) - y, 1 / 3, y)
    return ((abs(x) > 0) & (abs(x) < INF)).where(m.copysign(m.scale(y, k), x), x)


def _scaled_norm(m: Maths, a: Node, b: Node) -> tuple[Node, Node]:
    """hypot(a, b) s, and the power of two s that keeps the squares in range."""
    a, b = sorted((a, b), key=lambda node: node.id)  # so that (b, a) shares the work
    half = np.finfo(a.dtype).maxexp // 2
    large, far = at_least(abs(a), abs(b)), 2.0 ** (half + half // 3)
    scale = (large > 2.0 ** (half - 2)).where(
        1 / far, (large < 2.0 ** (30 - half)).where(m.const(far, a), 1)
    )
    a, b = a * scale, b * scale
    return m.sqrt(a * a + b * b), scale


@routine(single=True)
def hypot(m: Maths, a: Node, b: Node) -> Node:
    norm, scale = _scaled_norm(m, a, b)
    unscale = (bits(m.const(1, a)) * 2 - bits(scale)).bitcast(a.dtype)
    return (abs(a).equal(INF) | abs(b).equal(INF)).where(INF, norm * unscale)


@routine(single=True)
def direction(m: Maths, a: Node, b: Node) -> Node:
    norm, scale = _scaled_norm(m, a, b)
    is_alone = abs(a).equal(INF) & (abs(b) < INF)
    return is_alone.where(m.copysign(1, a), a * scale / norm)


@routine(single=True)
def one_minus_square(m: Maths, x: Node) -> Node:
    return m.fma(-x, x, 1) if m.has_fma else (1 - x) * (1 + x)


@routine(single=True)
def root_of_square_plus_one(m: Maths, x: Node) -> Node:
    return (abs(x) > 2.0**60).where(abs(x), m.sqrt(m.muladd(x, x, 1)))


@routine(single=True)
def root_of_square_minus_one(m: Maths, x: Node) -> Node:
    return (x > 2.0**60).where(x, (x < 1).where(np.nan, m.sqrt(0 - m.one_minus_square(x))))


@routine(single=True)
def square_guard(m: Maths, x: Node) -> Node:
    half = np.finfo(x.dtype).maxexp // 2
    return (abs(x) > 2.0 ** (half - 1)).where(m.const(2.0 ** (4 - 2 * half), x), 1)


@routine(single=True)
def ratio(m: Maths, a: Node, b: Node) -> Node:
    """a / b through a reciprocal that all quotients by b share, scaled so that it is normal."""
    if b.op == "const":
        return a / b
    is_tiny = magnitude(b) < tiny(b)
    scale = is_tiny.where(m.const(2.0**64, b), 1)
    return m.usually(~is_tiny, a * (1 / b), a * (1 / (b * scale)) * scale)
