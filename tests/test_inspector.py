"""The inspector, the optimisations that it shows, and `tabulate`."""

import math
import operator
import re

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastdual as fd

X = np.linspace(0.1, 0.9, 50)


def mnemonics(code):
    return [line.split()[0] for line in code.splitlines() if line.startswith(" ")]


def cubic(x):
    return 2 * x**3 + 3 * x**2 + 6 * x + 6


def test_the_derivative_of_x_is_a_constant():
    g = fd.derivative(lambda x: x)
    assert "store <8 x double> 1.0" in fd.code_llvm(g, 1.0, target="avx512")
    code = fd.code_native(g, 1.0, target="avx2", scalar=True)
    assert "$1.0" in code and len(mnemonics(code)) <= 5


def test_a_cubic_is_a_few_packed_instructions():
    code = fd.code_native(fd.derivative(cubic), X, target="avx512")
    assert sum(word.endswith("pd") and "mov" not in word for word in mnemonics(code)) <= 4 * 4
    assert "call" not in code and "return 2 * x**3" in code


def test_layers_leave_no_trace():
    @fd.generic
    def power(x, n):
        raise NotImplementedError

    @power.register
    def _(x: float, n: int):
        return x**n

    class Term:
        def __init__(self, factor, degree):
            self.factor, self.degree = factor, degree

        def __call__(self, x):
            return self.factor * power(x, self.degree)

    def add(a, b):
        return a + b

    def upper(x):
        return add(Term(2, 3)(x), Term(3, 2)(x))

    def layered(x):
        return add(add(upper(x), 6 * x), 6)

    plain, indirect = (fd.code_native(fd.derivative(f), X) for f in (cubic, layered))
    assert mnemonics(plain) == mnemonics(indirect)
    assert "power(float, int) is the overload" in fd.explain(fd.derivative(layered), X)


def test_adding_duals_and_integers():
    def adds(*args):
        return [
            w for w in mnemonics(fd.code_native(*args, target="avx2", scalar=True)) if "add" in w
        ]

    assert adds(operator.add, fd.Dual(1.0, 2.0), fd.Dual(3.0, 4.0)) in (["vaddsd"] * 2, ["vaddpd"])
    assert adds(np.add, 1, 2) == ["addq"]


@pytest.mark.parametrize(
    ("g", "args"),
    [
        (fd.derivatives(np.sin, 3), [X]),
        (fd.grad(lambda p: np.sum(np.exp(p[0] * X) * p[1])), [np.ones(2)]),
        (fd.hessian(lambda v: v[0] * np.sin(v[1])), [np.ones(2)]),
        (fd.vmap(fd.jacobian(np.sin)), [np.ones((9, 2))]),
        (np.log, [fd.DualArray(X, X)]),
    ],
)
def test_every_form_of_every_kind(g, args):
    assert "return" in fd.code_graph(g, *args) and "return" in fd.code_graph(
        g, *args, optimised=False
    )
    assert "fmul" in fd.code_llvm(g, *args) and "define" in fd.code_llvm(
        g, *args, whole=True, optimised=False
    )
    assert re.search("fmul|fmla", fd.code_native(g, *args, target="neon"))
    assert "<span" in fd.code_native(g, *args, whole=True)._repr_html_()
    assert "instructions" in fd.explain(g, *args)


def test_explain_tells_what_was_saved_and_what_is_slow():
    def f(x, k):
        total = np.sin(x) * x**2.5 + x**x + x ** (2 * x) + math.exp(k)
        for n in range(60):
            total += x ** (2 * n + 1) / (2 * n + 1) * k
        return total

    story = fd.explain(fd.derivative(f), X, 1.0)
    for words in (
        "running products",
        "share a reduction",
        "products and roots",
        "base's log",
        "stays a loop",
    ):
        assert words in story

    def oracle(t):
        series = sum(t**n / n for n in range(1, 120, 2))
        return mp.sin(t) * t**2.5 + t**t + t ** (2 * t) + mp.e + series

    for order in (0, 1, 2):
        with mp.workprec(120):
            truths = [float(mp.diff(oracle, x, order)) for x in X[::10]]
        assert_allclose(fd.derivative(f, order=order)(X[::10], 1.0), truths, 1e-13)
    assert re.search(r"line \d+.*print", fd.explain(fd.derivative(lambda x: print(x) or x), X))


def test_work_on_scalars_is_hoisted():
    code = fd.code_native(
        fd.derivative(lambda x, k: x * x * math.exp(k) / math.sqrt(k + 1)), X, 2.0
    )
    assert not re.search("sqrt[ps]|scalef", "".join(mnemonics(code)))


def damped(t, m=np):
    return m.exp(-0.00001 * t) * m.sin(3.1 * t + 0.3)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(
    "f",
    [
        damped,
        lambda t, m=np: (t - 7) ** 3 / 1e15 + m.cos(t / 3),
        lambda t, m=np: 2 * t**3 - t * t + 1,
    ],
)
def test_tabulate_follows_the_exact_grid(f, order):
    start, step, n = -0.7, 0.1, 1_000_003
    table = fd.tabulate(f, start, step, n, order)
    places = np.r_[np.random.default_rng(0).integers(0, n, 60), n - 1]
    with mp.workprec(150):
        truths = [
            float(mp.diff(lambda t: f(t, mp), start + mp.mpf(step) * int(i), order)) for i in places
        ]
    assert table.shape == (n,)
    assert_allclose(table[places], truths, 0, 1e-14 * abs(table).max())


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.sqrt(t * t - 1),
        lambda t: max(t, 0) + np.log1p(np.exp(-abs(t))),
        lambda t: np.exp(400 * t),
        lambda t: 2.0,
    ],
)
def test_tabulate_agrees_with_derivative(f):
    grid = -3 + 0.125 * np.arange(50)
    assert_allclose(fd.tabulate(f, -3, 0.125, 50, 1), fd.derivative(f)(grid), 1e-13)
    assert_array_equal(fd.tabulate(f, 0, 1, 0), [])


def test_explain_counts_the_check_for_ties():
    story = fd.explain(fd.derivative(lambda x: np.sin(x) if x < 0.5 else np.exp(x)), X)
    live, final = map(int, re.search(r"the other (\d+) become (\d+)", story).groups())
    assert final > live > 0
