"""`derivative`, `derivatives` and `vectorize` take what a ufunc takes."""

import math
import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastdual as fd
from fastdual_kernels import blocks

BASE = np.arange(1.0, 241).reshape(12, 20)
slope = fd.derivative(lambda x, y=3.0: x * x * y)


def unaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize(
    "x",
    [
        *(
            2.0,
            2,
            True,
            np.float32(2),
            np.int8(2),
            np.array(2.0),
            [1, 2.5],
            (1.0, 2.0),
            [],
            range(3),
        ),
        *(
            BASE[::2, ::-3],
            BASE.T,
            BASE[:0],
            np.asfortranarray(BASE),
            BASE.astype(">f8"),
            unaligned(BASE),
        ),
        *(BASE.astype(kind) for kind in ("i4", "u1", "f2", "f4", "c16", bool)),
        np.broadcast_to(BASE[0], (3, 20)),
    ],
    ids=lambda x: f"{type(x).__name__}-{np.asarray(x).dtype}",
)
def test_kinds_of_input(x):
    expected = 6.0 * np.asarray(x)
    result = slope(x)
    assert type(result) is type(expected)
    assert_array_equal(result, expected, strict=True)
    assert result.flags.f_contiguous == expected.flags.f_contiguous or not result.size


def test_memory_mapped_and_read_only(tmp_path):
    np.save(tmp_path / "x.npy", BASE)
    assert_array_equal(slope(np.load(tmp_path / "x.npy", mmap_mode="r")), 6 * BASE)


@pytest.mark.parametrize("walker_seconds", [math.inf, 0], ids=["numpy", "numba"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_large_strided_and_broadcast(monkeypatch, walker_seconds, dtype):
    monkeypatch.setattr(blocks, "WALKER_SECONDS", walker_seconds)
    x, y = np.arange(701, dtype=dtype)[:, None], np.arange(600, dtype=dtype)[::-2]
    out = np.zeros((701, 900), dtype)
    assert slope(x, y, out=out[:, 1::3]).base is out
    assert_array_equal(out[:, 1::3], 2 * x * y)
    assert not out[:, ::3].any()


@pytest.mark.parametrize("view", [slice(None), slice(None, None, -1)])
@pytest.mark.parametrize("shift", [0, 1, -1])
def test_out_may_overlap(view, shift):
    memory = np.arange(5000.0)
    x = memory[1:-1]
    expected = 6 * x
    assert_array_equal(slope(x, out=memory[1 + shift : 4999 + shift][view]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: slope("a"), "'x'"),
        (lambda: slope(None), "'x'"),
        (lambda: slope([[1, 2], [3]]), "'x'"),
        (lambda: slope(np.ones(2), np.ones(3)), r"'x'.*\(2,\).*'y'.*\(3,\)"),
        (lambda: slope(BASE, out=np.ones(3)), "out has shape"),
        (lambda: slope(BASE, out=BASE.astype(int)), "out has dtype"),
        (lambda: slope(BASE, out=[]), "out must"),
        (lambda: slope(BASE[0], out=np.broadcast_to(0.0, 20)), "read-only"),
        (lambda: fd.derivative(lambda x: x * BASE)(BASE), "'BASE'.*argument"),
        (lambda: fd.derivative(lambda x: np.sum((x - BASE) ** 2))(BASE), "'BASE'.*argument"),
        (lambda: fd.derivative(lambda x: x - np.mean(x))(BASE), "mean.*grad"),
        (lambda: fd.derivative(lambda x: np.array([x, x]))(1.0), "jacobian"),
        (lambda: fd.derivative(lambda x: None)(1.0), "returns None"),
        (lambda: fd.derivative(np.sin, order=-1), "order"),
        (lambda: fd.derivative(np.sin, argnums=1)(1.0), "argnums"),
        (lambda: fd.derivative(lambda z: abs(z))(1j), "complex derivative"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(fd.FastdualError, match=message):
        call()


def test_argnums_and_nesting():
    def f(x, y, kind="cubic"):
        return x**3 * y**2 if kind == "cubic" else x

    assert fd.derivative(f, argnums=(0, 1))(2.0, 3.0) == (108, 48)
    assert fd.derivative(f, argnums="y")(y=3.0, x=2.0) == 48
    assert fd.derivative(fd.derivative(f), argnums=1)(2.0, 3.0) == 72
    assert fd.derivative(fd.derivative(f))(2.0, 3.0, kind="linear") == 0
    assert fd.derivative(lambda z: z * z)(1 + 2j) == 2 + 4j


def test_arithmetic_is_bit_exact():
    def f(x):
        return (x * 0.1 + 0.3) * x / 0.7 - math.sqrt(x) + x / 3

    x = np.random.default_rng(0).uniform(0, 9, 999)
    assert fd.vectorize(f)(x).tolist() == [f(point) for point in x.tolist()]


def wave(x, m=np):
    return m.exp(-(x**2)) * m.sin(3 * x) + m.log(1 + x**2)


def test_a_result_depends_on_its_point_alone():
    g = fd.derivative(lambda x: wave(x) + abs(x - 1) ** x)
    x = np.random.default_rng(0).normal(size=100_003)
    whole, threads = g(x), fd.get_num_threads()
    assert [g(point) for point in x[:50]] == whole[:50].tolist()
    x[::7], x[1] = 1e300, 1.0
    fd.set_num_threads(1 if threads > 1 else 3)
    try:
        assert_array_equal(g(x)[2::7], whole[2::7])
    finally:
        fd.set_num_threads(threads)


def test_order_twenty():
    x = np.array([-1.3, 0.4, 2.2])
    with mp.workprec(400):
        truths = [
            [float(d) for d in mp.diffs(lambda t: wave(t, mp), mp.mpf(point), 20)] for point in x
        ]
    assert_allclose(fd.derivatives(wave, 20)(x).T, truths, rtol=1e-11)
    assert_allclose(fd.derivatives(wave, 20)(0.4), truths[1], rtol=1e-11)
    assert_allclose(fd.derivative(lambda t: t**t**t, order=7)(1.0), 6524)


@pytest.mark.parametrize(
    "prepare", [np.asarray, lambda x: x[::-1], lambda x: x.astype(">f8"), lambda x: x.astype("i4")]
)
def test_a_call_allocates_little_but_its_output(prepare):
    x = prepare(np.arange(1_000_001.0))
    slope(x[:9])
    tracemalloc.start()
    slope(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9_000_000


def test_a_saturated_softplus_has_no_negative_curvature():
    curvature = fd.derivative(lambda x: np.log(1 + np.exp(x)), order=2)
    assert np.all(curvature(np.linspace(38, 709, 5000)) >= 0)
