"""Each function with its oracle, its ranges, and its worst errors in units of the last place.

`floor` makes the bound absolute below that size, for a function or derivative that has zeros.
"""

import math
from typing import NamedTuple

import mpmath as mp
import numpy as np
import scipy.special as sp


class Case(NamedTuple):
    function: object
    oracle: object
    ranges: tuple
    value: float
    slope: float = 8
    curvature: float = 256
    floors: tuple = (0, 0, 0)


def span(low, high):
    return lambda rng, n, info: rng.uniform(low, high, n)


def decades(low=None, high=None, sign=None, offset=0):
    """Log-uniform; by default over all floats, subnormals too."""

    def draw(rng, n, info):
        least = math.log(max(low or 0, float(info.smallest_subnormal)))
        most = math.log(min(high or math.inf, float(info.max)))
        return offset + np.exp(rng.uniform(least, most, n)) * (sign or rng.choice([-1, 1], n))

    return draw


def exponents(scale=1.0):
    return lambda rng, n, info: rng.uniform(-1.05, 1.01, n) * math.log(info.max) * scale


def quarter_turns(rng, n, info):
    return rng.integers(1, 10 ** rng.integers(1, 9, n)) * (math.pi / 2)


def ndtri(p):
    start = sp.ndtri(float(p))
    goal, side = (mp.log(p), 1) if p < 0.5 else (mp.log(1 - p), -1)
    return mp.findroot(lambda y: mp.log(mp.ncdf(side * y)) - goal, start)


def log_ndtr(x):
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


ALL, PLUS, SMALL = decades(), decades(sign=1), decades(high=1)
NEAR = span(-4, 4)
TURNS = (NEAR, span(-100, 100), SMALL, ALL, quarter_turns)
LOGS = (span(0.5, 2), PLUS, decades(1e-12, 0.1, offset=1))
UNIT = (span(-1, 1), SMALL, decades(1e-15, 1, -1, 1))
GROWING = (NEAR, span(-1, 1), SMALL, exponents())
GAMMAS = (span(0, 10), span(-30, 0), decades(1e-30, 170, 1), span(-170, 171))
ZEROS = (1, 1, 1)

ELEMENTARY = {
    "exp": Case(np.exp, mp.exp, GROWING, 1.5),
    "exp2": Case(np.exp2, lambda x: 2**x, (NEAR, exponents(1.44)), 1.5),
    "expm1": Case(np.expm1, mp.expm1, GROWING, 2.5),
    "log": Case(np.log, mp.log, LOGS, 1.5),
    "log2": Case(np.log2, lambda x: mp.log(x, 2), LOGS, 2),
    "log10": Case(np.log10, mp.log10, LOGS, 2),
    "log1p": Case(np.log1p, mp.log1p, (span(-1, 2), SMALL, PLUS), 2),
    "sqrt": Case(np.sqrt, mp.sqrt, LOGS, 0.5),
    "cbrt": Case(np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), (NEAR, ALL), 1.5),
    "sin": Case(np.sin, mp.sin, TURNS, 1.5),
    "cos": Case(np.cos, mp.cos, TURNS, 1.5),
    "tan": Case(np.tan, mp.tan, TURNS, 3),
    "arcsin": Case(np.arcsin, mp.asin, UNIT, 2.5),
    "arccos": Case(np.arccos, mp.acos, UNIT, 2),
    "arctan": Case(np.arctan, mp.atan, (NEAR, ALL), 2.5),
    "sinh": Case(np.sinh, mp.sinh, GROWING, 2.5),
    "cosh": Case(np.cosh, mp.cosh, GROWING, 2),
    "tanh": Case(np.tanh, mp.tanh, (NEAR, SMALL, exponents(0.5)), 2.5),
    "arcsinh": Case(np.arcsinh, mp.asinh, (NEAR, ALL), 3),
    "arccosh": Case(np.arccosh, mp.acosh, (span(1, 4), decades(1e-6, None, 1, 1)), 3),
    "arctanh": Case(np.arctanh, mp.atanh, UNIT, 3),
    "sinc": Case(np.sinc, mp.sincpi, (NEAR, SMALL, span(-99, 99)), 3.5, floors=(0, 1, 1)),
    "x**0.37": Case(lambda x: x ** type(x)(0.375 - 2**-8), lambda x: x ** (0.375 - 2**-8), LOGS, 2),
    "x**-91.25": Case(lambda x: x**-91.25, lambda x: x**-91.25, (span(0.4, 2.5), span(1, 2e3)), 2),
    "1.375**x": Case(lambda x: 1.375**x, lambda x: 1.375**x, (NEAR, exponents(3.1)), 2),
    "x**3": Case(lambda x: x**3, lambda x: x**3, (NEAR, ALL), 1.5),
    "x**4": Case(lambda x: x**4, lambda x: x**4, (NEAR, ALL), 2),
    "x**-12": Case(lambda x: x**-12, lambda x: x**-12, (NEAR, decades(1e-30, 1e30)), 2),
    "x**2.5": Case(lambda x: x**2.5, lambda x: x**2.5, LOGS, 2),
    "hypot": Case(lambda x: np.hypot(x, 0.75), lambda x: mp.hypot(x, 0.75), (NEAR, ALL), 1.5),
    "arctan2": Case(lambda x: np.arctan2(0.75, x), lambda x: mp.atan2(0.75, x), (NEAR, ALL), 2.5),
    "logaddexp": Case(lambda x: np.logaddexp(x, 0), lambda x: mp.log1p(mp.exp(x)), GROWING, 3),
}
SPECIAL = {
    "erf": Case(sp.erf, mp.erf, (NEAR, SMALL, span(-27, 27)), 6),
    "erfc": Case(sp.erfc, mp.erfc, (NEAR, span(-6, 27)), 8),
    "erfcx": Case(
        sp.erfcx,
        lambda x: mp.exp(x * x) * mp.erfc(x),
        (NEAR, span(-26, 30), decades(1, 1e9, 1)),
        8,
        32,
    ),
    "erfinv": Case(sp.erfinv, mp.erfinv, UNIT, 8, 16),
    "ndtr": Case(sp.ndtr, mp.ncdf, (NEAR, span(-38, 9)), 8),
    "log_ndtr": Case(sp.log_ndtr, log_ndtr, (NEAR, span(-38, 37), decades(1, 1e9, -1)), 8, 16),
    "ndtri": Case(sp.ndtri, ndtri, (span(0, 1), decades(1e-40, 1, 1)), 12, 16),
    "gamma": Case(sp.gamma, mp.gamma, GAMMAS, 48, 64, floors=(0, "value", 0)),
    "gammaln": Case(
        sp.gammaln,
        lambda x: mp.re(mp.loggamma(x)),
        (*GAMMAS, decades(1, 1e30, 1)),
        24,
        24,
        floors=(1, 1, 0),
    ),
    "digamma": Case(
        sp.digamma, mp.digamma, (*GAMMAS[:3], decades(1, 1e30, 1)), 24, 16, floors=(1, 0, 1)
    ),
    "trigamma": Case(lambda x: sp.polygamma(1, x), lambda x: mp.psi(1, x), GAMMAS[:3:2], 16, 16),
    "betaln": Case(
        lambda x: sp.betaln(x, 0.75),
        lambda x: mp.log(mp.beta(x, 0.75)),
        (span(0, 10), decades(1e-30, 1e12, 1)),
        24,
        16,
        floors=(1, 0, 0),
    ),
    "expit": Case(sp.expit, lambda x: 1 / (1 + mp.exp(-x)), GROWING, 3.5),
    "log_expit": Case(sp.log_expit, lambda x: -mp.log1p(mp.exp(-x)), GROWING, 3),
    "logit": Case(
        sp.logit,
        lambda p: mp.log(p / (1 - p)),
        (span(0, 1), decades(high=1, sign=1), decades(1e-9, 0.4, offset=0.5)),
        3,
        floors=(0, 0, 1),
    ),
    "exprel": Case(sp.exprel, lambda x: mp.expm1(x) / x, GROWING, 6, 24),
    "xlogy": Case(lambda x: sp.xlogy(0.75, x), lambda x: 0.75 * mp.log(x), LOGS, 2.5),
    "xlog1py": Case(
        lambda x: sp.xlog1py(0.75, x), lambda x: 0.75 * mp.log1p(x), (span(-1, 2), SMALL), 3
    ),
    "i0": Case(sp.i0, lambda x: mp.besseli(0, x), (span(-12, 12), SMALL, exponents()), 8, 8),
    "i1": Case(sp.i1, lambda x: mp.besseli(1, x), (span(-12, 12), SMALL, exponents()), 8, 8),
    "j0": Case(sp.j0, mp.j0, (span(-12, 12), SMALL, decades(8, 1e9)), 8, 16, floors=ZEROS),
    "j1": Case(sp.j1, mp.j1, (span(-12, 12), SMALL, decades(8, 1e9)), 16, 16, floors=ZEROS),
}
CASES = ELEMENTARY | SPECIAL


def sample(name, dtype, count, seed=0):
    """Points, and the true value and first two derivatives at each."""
    case, rng = CASES[name], np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        x = np.concatenate([draw(rng, count, np.finfo(dtype)) for draw in case.ranges]).astype(
            dtype
        )
        x = x[np.isfinite(x) & (x != 0) & (abs(x) != 1)]
    return x, [_truths(case.oracle, float(point)) for point in x]


def _truths(oracle, x):
    """By central differences, in enough digits to lose none that matter."""
    size = abs(math.log2(abs(x)))
    with mp.workprec(int(330 + 4.2 * size + (3 * min(x * x, 760) if abs(x) < 800 else 0))):
        x = mp.mpf(x)
        h = mp.ldexp(min(abs(x), 1), -100)
        low, middle, high = (mp.re(oracle(x + k * h)) for k in (-1, 0, 1))
        return middle, (high - low) / (2 * h), (high - 2 * middle + low) / h**2


def worst(case, order, x, truths, results):
    """The largest error and its point. Derivatives count where they and the value are normal."""
    info, errors = np.finfo(x.dtype), [(0.0, 0.0)]
    most, least = float(info.max), float(info.smallest_normal)
    for point, row, result in zip(x, truths, results, strict=True):
        truth, floor = row[order], case.floors[order]
        if order and not (least <= abs(truth) <= most and abs(row[0]) <= most):
            continue
        if abs(truth) > most:
            errors.append((0.0 if result == mp.sign(truth) * math.inf else math.inf, point))
            continue
        size = max(abs(truth), abs(row[0]) if floor == "value" else floor, least)
        unit = mp.ldexp(1, mp.frexp(size)[1] - info.nmant - 1)
        error = float(abs(float(result) - truth) / unit)
        errors.append((math.inf if math.isnan(error) else error, point))
    return max(errors)
