"""Numba's functions inside ours, and ours inside numba's."""

import math
from types import ModuleType

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastdual as fd

X = np.array([0.5, 1.5, 2.5])


@numba.njit
def series(x, terms=40):
    total = np.zeros(1)
    for k in numba.prange(1, terms):
        total[0] += (x / 9) ** k / k
    return total[0]


@numba.vectorize
def clipped(x, top):
    return x * x if x < top else top


def test_numbas_functions_are_followed():
    assert_allclose(fd.derivative(series)(X), 1 / (9 - X))
    assert_allclose(
        fd.derivative(lambda x: series(x) + clipped(x, 2.0))(X), 1 / (9 - X) + [1, 3, 0]
    )
    assert_allclose(fd.derivative(numba.cfunc("f8(f8)")(lambda x: math.sin(x)))(X), np.cos(X))


def test_a_callee_means_what_it_was_compiled_to():
    scope = {"rate": 2.0}
    scaled = numba.njit(eval("lambda x: rate * x", scope))
    wrapping = numba.njit(lambda x: x * (int(x) * 2**62 * 4 + 1))
    slope = fd.derivative(scaled)
    assert (slope(1.0), scaled(1.0)) == (2, 2)
    scope["rate"] = 3.0
    assert (slope(1.0), fd.derivative(wrapping)(1.5)) == (2, wrapping(1.5) / 1.5)


TABLE = np.sqrt(np.arange(100.0))


def model(x, k):
    if x > 99:
        raise ValueError("off the table")
    return k * TABLE[int(x)] * x + (1.0 if x == 0 else math.expm1(x) / x)


slope = fd.derivative(model)


def test_inside_njit_and_prange():
    @numba.njit(parallel=True)
    def each(x):
        y = np.empty_like(x)
        for i in numba.prange(len(x)):
            y[i] = slope(x[i], 2)
        return y

    x = np.linspace(0, 9, 100)
    assert_array_equal(each(x), slope(x, 2.0))
    assert each(x)[0] == 0.5
    assert_array_equal(
        numba.njit(lambda g, x: g(x[::2], x[:3, None]))(slope, x), slope(x[::2], x[:3, None])
    )
    with pytest.raises(ValueError, match="off the table"):
        numba.njit(lambda x: slope(x, 1.0))(100.0)


def test_gradients_inside_njit():
    def f(v):
        return v[0] * v[1] ** 2 + np.sum(v[2:])

    gradient, hessian, orders = fd.value_and_grad(f), fd.hessian(f), fd.derivatives(np.exp, 2)
    rows = fd.vmap(fd.grad(f))

    @numba.njit
    def caller(v):
        return gradient(v)[1], hessian(v), orders(v[0]), rows(v.reshape(1, -1))

    for v in (X[:2], X):
        expected = gradient(v)[1], hessian(v), orders(v[0]), rows(v[None])
        for result, truth in zip(caller(v), expected, strict=True):
            assert_allclose(result, truth)


def test_values_freeze_when_the_caller_compiles():
    rate = 2.0
    g = fd.derivative(lambda x: rate * x)
    first = numba.njit(lambda x: g(x))
    assert first(1.0) == 2
    rate = 3.0
    assert (first(1.0), numba.njit(lambda x: g(x))(1.0)) == (2, 3)


def test_duals_are_native():
    @numba.njit
    def power(d, n):
        return 1.0 if n == 0 else d * power(d, n - 1)

    @numba.njit
    def f(duals):
        total = 0.0
        for d in duals:
            total += math.sin(d) * np.exp(d) if d > 1 else 2.0
        return total, np.log(duals) * 2, fd.Dual(2.0, 1.0) ** 3, fd.DualArray(duals.re, duals.re)

    total, logs, cube, made = f(fd.DualArray(X, 1.0))
    assert total.ep == pytest.approx(np.sum((np.exp(X) * (np.sin(X) + np.cos(X)))[1:]))
    assert_allclose([logs.ep, made.ep], [2 / X, X])
    assert (cube.ep, power(fd.Dual(2.0, 1.0), 4).ep) == (12, 32)


def test_a_callee_keeps_the_array_that_it_was_compiled_with():
    scope = {"rates": np.array([2.0])}
    scaled = numba.njit(eval("lambda x: rates[0] * x", scope))
    scaled(1.0)
    scope["rates"] = np.array([3.0])
    assert fd.derivative(scaled)(1.0) == scaled(1.0) == 2


@pytest.mark.parametrize("read", ["rates[0]", "pair[0][0]", "config.rates[0]", "config.rate"])
@pytest.mark.parametrize(
    "make", [lambda: np.ones(3), lambda: np.ones(200_000), lambda: np.ones(6)[::2]]
)
def test_a_callee_sees_a_change_only_if_its_compiled_form_does(read, make):
    rates, config = make(), ModuleType("config")
    config.rates, config.rate = rates, 1.0
    scope = {"rates": rates, "pair": (rates, 0), "config": config}
    scaled = numba.njit(eval(f"lambda x: {read} * x", scope))
    slope = fd.derivative(scaled)
    assert scaled(1.0) == slope(1.0) == 1
    rates[0] = config.rate = 5.0
    assert slope(1.0) == slope(np.ones(3, np.float32))[0] == scaled(1.0)


def test_a_callee_in_object_mode_freezes_nothing():
    scope = {"rate": 2.0}
    scaled = numba.jit(forceobj=True)(eval("lambda x: rate * x", scope))
    assert scaled(1.0) == fd.derivative(scaled)(1.0) == 2
    scope["rate"] = 3.0
    assert fd.derivative(scaled)(1.0) == scaled(1.0) == 3


@pytest.mark.parametrize("jit", [numba.njit, numba.vectorize])
def test_callees_with_the_same_code_keep_their_own_values(jit):
    def scaling(rate):
        inner = jit(lambda x: rate * x)
        return numba.njit(lambda x: inner(x) + rate * x)

    for rate in (2.0, 3.0):
        scaled = scaling(rate)
        assert scaled(1.0) == fd.derivative(scaled)(1.0) == 2 * rate


def test_callees_with_the_same_code_keep_their_own_signatures():
    for signature in ("f8(f8)", "f4(f4)", "f8(f8)"):
        third = numba.njit(signature)(lambda x: x / 3)
        assert fd.vectorize(third)(1.0) == third(1.0)
