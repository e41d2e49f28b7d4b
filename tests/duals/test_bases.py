import decimal
import math
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from support.slopes import UFUNCS, central_difference, sample

import fastdual as fd
from fastdual import Dual

X = sympy.Symbol("x")


def test_fractions_are_exact():
    def f(x):
        return (x**3 - abs(x) / 7) / (1 + x**-2) + x % Fraction(1, 4)

    for order in range(1, 6):
        symbolic = ((X**3 - X / 7) / (1 + X**-2) + X).diff(X, order).subs(X, sympy.Rational(2, 3))
        result = fd.derivative(f, order=order)(Fraction(2, 3))
        assert type(result) is Fraction and result == Fraction(symbolic.p, symbolic.q)
    assert fd.derivative(lambda x: x**40)(Fraction(1, 3)) == Fraction(40, 3**39)


def test_an_irrational_function_of_a_fraction_is_a_float():
    assert fd.derivative(math.sin)(Fraction(1, 2)) == math.cos(0.5)


@pytest.mark.parametrize("name", UFUNCS)
def test_every_rule_holds_at_mpmaths_precision(name):
    ufunc, domain = UFUNCS[name]
    values, tangents = sample(domain, ())
    with mpmath.workdps(90):
        xs, ts = ([mpmath.mpf(float(v)) for v in group] for group in (values, tangents))
        slope = central_difference(lambda *x: ufunc(*map(Dual, x)).re, xs, ts, mpmath.mpf(1e-30))
        result = ufunc(*map(Dual, xs, ts))
        assert abs(result.ep - slope) < 1e-50
    assert float(result.re) == pytest.approx(ufunc(*values), rel=1e-13)


def test_mpmath_under_a_transform():
    def f(x):
        return math.log10(x) + np.exp2(x) + mpmath.sqrt(2) * mpmath.sin(x) + math.erf(x)

    def oracle(x):
        return mpmath.log10(x) + 2**x + mpmath.sqrt(2) * mpmath.sin(x) + mpmath.erf(x)

    with mpmath.workdps(60):
        for x in (mpmath.mpf(1) / 3, mpmath.mpf(5)):
            assert abs(fd.derivative(f, order=2)(x) - mpmath.diff(oracle, x, 2)) < 1e-55
        z = mpmath.mpc(1, 2) / 3
        assert abs(fd.derivative(lambda z: z * np.exp(z))(z) - (1 + z) * mpmath.exp(z)) < 1e-55


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long double is double here")
def test_long_double_keeps_its_digits():
    x = np.longdouble(1) / 3
    result = fd.derivative(lambda x: np.log2(x) + math.sin(x) + x**x)(x)
    expected = 1 / (x * np.log(np.longdouble(2))) + np.cos(x) + x**x * (1 + np.log(x))
    assert type(result) is np.longdouble and abs(result - expected) < 4e-18


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda x: x**3, 3 * X**2),
        (lambda x: x**x, X**X * (1 + sympy.log(X))),
        (lambda x: np.sin(x), sympy.cos(X)),
        (lambda x: math.sin(x**2), 2 * X * sympy.cos(X**2)),
        (lambda x: sympy.exp(2 * x), 2 * sympy.exp(2 * X)),
        (lambda x: np.log2(x), 1 / (X * sympy.log(2))),
        (lambda x: math.atan(x), 1 / (1 + X**2)),
        (lambda x: sympy.Symbol("a") * x, sympy.Symbol("a")),
    ],
)
def test_symbols_give_formulas(function, formula):
    assert fd.derivative(function)(X) == formula


@pytest.mark.parametrize("name", UFUNCS)
def test_every_rule_holds_for_symbols(name):
    ufunc, domain = UFUNCS[name]
    values, tangents = sample(domain, ())
    symbols = sympy.symbols(f"x:{len(values)}", real=True)
    result = ufunc(*(Dual(x, float(t)) for x, t in zip(symbols, tangents, strict=True)))
    slope = float(result.ep.subs(dict(zip(symbols, map(float, values), strict=True))))
    assert slope == pytest.approx(central_difference(ufunc, values, tangents), 1e-6, 1e-8)


def test_other_numbers_leave_their_operators_to_a_dual():
    for number in (X, sympy.Rational(1, 2), mpmath.mpf(2), Decimal(2), Fraction(1, 2)):
        assert (number * fd.eps).ep == (number + number * fd.eps).re == number


def test_decimals_follow_their_context():
    with decimal.localcontext(prec=50):
        x = Decimal(2)
        result = fd.derivative(lambda x: np.log(x) * np.sqrt(x) + x**3)(x)
        assert abs(result - (1 + x.ln() / 2) / x.sqrt() - 12) < Decimal("1e-47")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __add__(self, other):
        return Interval(self.low + other.low, self.high + other.high)

    def __mul__(self, other):
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Interval(min(ends), max(ends))

    def exp(self):
        return Interval(math.exp(self.low), math.exp(self.high))


fd.register_number(Interval, constant=lambda q: Interval(float(q), float(q)))


def test_a_registered_type():
    result = fd.derivative(lambda x: x * x + math.exp(x) + 3 * x)(Interval(0.0, 1.0))
    assert result == Interval(4.0, pytest.approx(5 + math.e))


def test_a_function_that_a_registered_type_lacks_is_named():
    with pytest.raises(fd.FastdualError, match="Interval has no sin"):
        fd.derivative(np.sin)(Interval(0.0, 1.0))


@pytest.mark.parametrize(
    ("kind", "functions"),
    [(1.0, {}), (float, {}), (Interval, {"sine": abs}), (Interval, {"sin": 1})],
)
def test_bad_registrations(kind, functions):
    with pytest.raises(fd.FastdualError):
        fd.register_number(kind, **functions)


def test_optional_libraries_are_not_imported():
    code = """
import sys, fastdual as fd
fd.Dual(1.0, 1) * fd.DualArray([1.0]), fd.generic, fd.register_number
print(*{"sympy", "mpmath", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("name", ["gammaln", "j0", "i1", "erf"])
def test_special_functions_of_every_base(name):
    import scipy.special

    g = fd.derivative(getattr(scipy.special, name), order=2)
    assert float(g(mpmath.mpf(0.75))) == pytest.approx(g(0.75), rel=1e-13)
    assert float(g(X).subs(X, 0.75)) == pytest.approx(g(0.75), rel=1e-13)
