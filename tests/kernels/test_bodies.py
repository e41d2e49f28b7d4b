"""The forms of a kernel's body: assuming and general, streaming, in place, and with wide rows."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.modes import on_target

import fastdual as fd
from fastdual_kernels import kernel
from fastdual_kernels.runtime import plans
from fastdual_kernels.target import host_targets

RNG = np.random.default_rng(3)


@pytest.fixture
def general_bodies(monkeypatch):
    made, compiled = [], kernel._compiled

    def counted(program, target, form, general=False):
        made.extend([form] * general)
        return compiled(program, target, form, general)

    monkeypatch.setattr(kernel, "_compiled", counted)
    return made


def guarded(x):
    if x > 0:
        return x**1.3 + math.log(x)
    return 0.5 if x > -1 else math.log(-1 - x)


@pytest.mark.parametrize("target", host_targets())
def test_lanes_off_their_path_are_not_unusual(target, general_bodies):
    x = RNG.uniform(-3, 3, 500)
    with on_target(target):
        g = fd.derivative(guarded)
        slopes = g(x)
        assert not general_bodies
        assert_array_equal(g(np.append(x, 1e-310))[:-1], slopes)
        assert len(general_bodies) == 1
    assert_allclose(slopes, np.where(x > 0, 1.3 * abs(x) ** 0.3 + 1 / x, (x < -1) / (1 + x)), 1e-14)


def test_a_guard_in_a_loop_leaves_unusual_lanes_right():
    def f(x):
        total = 0.0
        while x > 1e-320:
            total += x**0.37 if total < 3 else math.log(x)
            x *= 1e-40
        return total

    x = np.array([2.0, -1.0, 1e-315, 50.0, 0.0, 1e300, 0.3])
    for target in host_targets():
        with on_target(target):
            assert_allclose(fd.vectorize(f)(x), [f(v) for v in x.tolist()], 1e-14)


@pytest.mark.parametrize("first", [2, 20, np.array([20, 31])])
def test_a_running_product_may_start_anywhere(first):
    def tail(x, m):
        total = 0.0
        for k in range(m, m + 50):
            total += x**k if k % 7 else 0.0
        return total

    k = np.add.outer(first, np.arange(50))
    expected = np.sum(k * 0.9 ** (k - 1) * (k % 7 != 0), -1)
    assert_allclose(fd.derivative(tail)(0.9, first), expected, 1e-13)


def costly_branches(x, a):
    shared = math.exp(x / 3)
    if x < 0:
        inner = math.sin(x) * math.cos(2 * x) if x < -1 else math.erf(x) * shared
        return inner + math.gamma(2 - x) if a > 1 else inner
    return x**x + math.atan(shared)


@pytest.mark.parametrize("a", [0.5, 1.5])
@pytest.mark.parametrize("target", host_targets())
def test_skipping_a_branch_changes_no_result(target, a):
    x, order = np.linspace(-2.5, 2.5, 800), RNG.permutation(800)
    with on_target(target):
        g = fd.derivatives(costly_branches, 1)
        results = g(x, a)
        assert_array_equal(g(x[order], a), results[:, order])
        assert "arm" in fd.code_llvm(g, x, a)
    assert_allclose(results[0], [costly_branches(v, a) for v in x], 1e-13, 1e-15)


def test_a_second_try_neither_adds_twice_nor_reads_its_own_results():
    x = RNG.uniform(1, 2, 5000)
    x[[1234, 4999]] = 1e13
    assert_allclose(fd.grad(lambda a, t: np.sum(a * np.sin(t)))(1.0, x), np.sin(x).sum(), 1e-14)
    y = x.copy()
    assert fd.derivative(np.sin)(y, out=y) is y
    assert_allclose(y, np.cos(x), 0, 1e-15)


@pytest.mark.parametrize("count", [4096, 4099])
def test_streaming_gives_the_same_results(count, monkeypatch):
    monkeypatch.setattr(plans, "CACHED_BYTES", 1000 + count)
    x = RNG.uniform(-2, 2, count)
    x[77] = 1e13
    orders = fd.derivatives(eval(f"lambda x: np.sin(x) + {count}"), 2)(x)
    assert_allclose(orders, [np.sin(x) + count, np.cos(x), -np.sin(x)], 1e-15, 1e-15)
    rows = fd.vmap(eval(f"lambda x: np.array([np.sin(x), x, {count}])"))(x)
    assert_allclose(rows, np.stack([np.sin(x), x, 0 * x + count], 1), 0, 1e-15)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.complex64])
@pytest.mark.parametrize("target", host_targets())
def test_rows_of_any_width_keep_their_order(target, dtype):
    with on_target(target):
        for width in (1, 2, 3, 4, 5, 6, 8, 9, 12, 16):
            rows = np.arange(70 * width).reshape(70, width).astype(dtype)
            assert_array_equal(fd.vmap(lambda row: row[::-1] * 2)(rows), rows[:, ::-1] * 2)
        rows = np.arange(70 * 9).reshape(70, 9).astype(dtype)
        outer = fd.vmap(lambda row: np.subtract.outer(row, row[:5] * 2))(rows)
    assert_array_equal(outer, rows[:, :, None] - rows[:, None, :5] * 2)


@pytest.mark.parametrize("width", [2, 3, 9, 20])
def test_rows_may_be_replaced(width):
    rows = RNG.normal(size=(101, width))
    expected, g = rows[:, ::-1] * 2, fd.vmap(lambda row: row[::-1] * 2)
    g(rows)
    assert_array_equal(g(rows, out=rows), expected)


def test_duals_change_in_place_beside_views_of_themselves():
    for _ in range(2):  # the second time, by the quick entries
        re = np.arange(1.0, 101)
        d = same = fd.DualArray(re, 1)
        d *= d
        d += 1
        d[1:] -= d[:-1]
        assert d is same
        assert_array_equal(d.re, np.diff(re * re + 1, prepend=0))
        assert_array_equal(d.ep, 2)
