"""Root finders, in Python that the evaluator follows like the user's, so that they become loops.

Each takes `probe`, which gives plain values, and returns a root, or NaN if it finds none.
"""

from __future__ import annotations

import math
from typing import Any

INTERPRETED = True


def damped_newton(probe: Any, x: Any, tolerance: Any, most_steps: Any) -> Any:
    """`probe(x)` is the residual's size and Newton's step. A step that does not help is halved."""
    floor = 1e-3 * max([abs(value) for value in x])
    base, step, best, has_tried_zero = x, x, math.inf, False
    for _ in range(most_steps):
        # No relative tolerance is ever met on the way to a root at 0, so that point is tried once.
        tries_zero = not has_tried_zero and max([abs(value) for value in x]) < tolerance * floor
        point = tuple([value - value for value in x]) if tries_zero else x
        size, proposal = probe(point)
        if size == 0:
            return point
        if tries_zero:
            has_tried_zero = True
            continue
        # Where rounding has stopped all progress, a step that is small beside the start will do.
        reach = tolerance * (max([abs(value) for value in x]) + (0 if size < best else floor))
        if sum([abs(value) for value in proposal]) <= reach:
            return tuple([a - b for a, b in zip(x, proposal)])  # noqa: B905
        if size < best:
            base, step, best = x, proposal, size
        else:
            step = tuple([value / 2 for value in step])
        x = tuple([a - b for a, b in zip(base, step)])  # noqa: B905
    return tuple([value * math.nan for value in x])


def bracketed_newton(
    probe: Any, x: Any, low: Any, high: Any, tolerance: Any, most_steps: Any
) -> Any:
    """`probe(x)` is the value and the slope. It bisects where Newton's step is outside, or slow."""
    at_low, at_high = probe(low)[0], probe(high)[0]
    if at_low == 0 or at_high == 0:
        return low if at_low == 0 else high
    if not (at_low < 0 < at_high or at_high < 0 < at_low):
        return x * math.nan
    if at_low > 0:
        low, high = high, low
    if not (x - low) * (x - high) < 0:
        x = (low + high) / 2
    last = width = abs(high - low)
    worst = max(abs(at_low), abs(at_high))
    for _ in range(most_steps):
        value, slope = probe(x)
        if value == 0:
            return x
        low, high = (x, high) if value < 0 else (low, x)
        new = x - value / slope
        if not ((new - low) * (new - high) <= 0 and 2 * abs(new - x) <= last):
            new = (low + high) / 2
        if low * high < 0 and abs(new) < tolerance * width:
            new -= new
        last, x = abs(new - x), new
        if last <= tolerance * abs(x):
            # A sign change that does not pass through zero is a pole or a jump.
            return x if abs(value) <= math.sqrt(tolerance) * worst else x * math.nan
    return x * math.nan


def brent(probe: Any, a: Any, b: Any, xtol: Any, rtol: Any, most_steps: Any) -> Any:
    """Brent's method (1973): `b` is the best point, `a` the last, and `c` brackets with `b`."""
    fa, fb = probe(a), probe(b)
    if fa == 0 or fb == 0:
        return a if fa == 0 else b
    if (fa < 0) == (fb < 0):
        raise ValueError("f(a) and f(b) must have different signs")
    c, fc, step, older = a, fa, b - a, b - a
    for _ in range(most_steps):
        if (fb < 0) == (fc < 0):
            c, fc, step, older = a, fa, b - a, b - a
        if abs(fc) < abs(fb):
            a, b, c, fa, fb, fc = b, c, b, fb, fc, fb
        slack, half = (xtol + rtol * abs(b)) / 2, (c - b) / 2
        if fb == 0 or abs(half) < slack:
            return b
        guess = fb * (a - b) / (fb - fa)
        if a != c:
            guess = fb / (fc - fa) * ((a - b) * fc / (fb - fa) - (c - b) * fa / (fb - fc))
        is_promising = abs(older) > slack and abs(fb) < abs(fa)
        if is_promising and 2 * abs(guess) < min(abs(older), 3 * abs(half) - slack):
            older, step = step, guess
        else:
            older = step = half
        a, fa = b, fb
        b += step if abs(step) > slack else math.copysign(slack, half)
        fb = probe(b)
    return b * math.nan


def bisection(probe: Any, a: Any, b: Any, xtol: Any, rtol: Any, most_steps: Any) -> Any:
    fa, fb, width = probe(a), probe(b), b - a
    if fa == 0 or fb == 0:
        return a if fa == 0 else b
    if (fa < 0) == (fb < 0):
        raise ValueError("f(a) and f(b) must have different signs")
    for _ in range(most_steps):
        width /= 2
        middle = a + width
        value = probe(middle)
        if value == 0 or abs(width) < xtol + rtol * abs(middle):
            return middle
        if (value < 0) == (fa < 0):
            a = middle
    return a * math.nan


def newton(probe: Any, x: Any, tol: Any, rtol: Any, most_steps: Any) -> Any:
    """`probe(x)` is the value, the slope, and the second derivative for Halley's step, or 0."""
    for _ in range(most_steps):
        value, slope, curvature = probe(x)
        if value == 0:
            return x
        step = value / slope
        bend = step * curvature / slope / 2
        if abs(bend) < 1:
            step /= 1 - bend
        if abs(step) <= tol + rtol * abs(x):
            return x - step
        x -= step
    return x * math.nan


def secant(probe: Any, a: Any, b: Any, tol: Any, rtol: Any, most_steps: Any) -> Any:
    fa, fb = probe(a), probe(b)
    if abs(fb) < abs(fa):
        a, b, fa, fb = b, a, fb, fa
    for _ in range(most_steps):
        new = b - fb * (b - a) / (fb - fa)
        if abs(new - b) <= tol + rtol * abs(b):
            return new
        a, fa, b, fb = b, fb, new, probe(new)
    return b * math.nan
