"""Every routine against mpmath and NumPy, on every target."""

import csv
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.special as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import bounds
from support.modes import on_target

import fastdual as fd
from fastdual.table import PRIMITIVES
from fastdual_kernels.target import TARGETS, host_targets

DTYPES = [np.float64, np.float32]
EDGES = [0.0, 5e-324, 1e-310, 1e-40, 0.5, 1.0, 2.0, 2.5, 3.0, 89.0, 710.0, 1e22, 1e300, np.inf]
EDGES = np.array([*EDGES, *(-x for x in EDGES), np.nan])
UFUNCS = sorted(
    {
        function
        for primitive in PRIMITIVES.values()
        for module, _, name in (alias.rpartition(".") for alias in primitive.aliases)
        if isinstance(
            function := getattr({"numpy": np, "scipy.special": sp}.get(module), name, 0), np.ufunc
        )
        and primitive.kind != "logic"
    },
    key=lambda function: function.__name__,
)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", bounds.CASES)
def test_value_and_derivatives_are_within_bounds(name, dtype):
    case = bounds.CASES[name]
    x, truths = bounds.sample(name, dtype, 40)
    for target, (order, bound) in itertools.product(host_targets(), enumerate(case[3:6])):
        with on_target(target):
            g = fd.derivative(case.function, order=order)
            results = g(x)
            # Alone, a usual point takes the body that assumes so; beside others, the general one.
            assert_array_equal(np.concatenate([g(point[None]) for point in x]), results)
        error, point = bounds.worst(case, order, x, truths, results)
        assert error <= bound, f"order {order} on {target} at {point!r}"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_edges_are_as_in_numpy(ufunc, dtype):
    is_numpy = getattr(np, ufunc.__name__, None) is ufunc
    # SciPy's own functions fail or differ among themselves at the far edges.
    edges = EDGES if is_numpy else EDGES[(abs(EDGES) < 100) & ((abs(EDGES) > 0.1) | (EDGES == 0))]
    edges = edges[edges > 0] if ufunc in (sp.beta, sp.betaln) else edges
    with np.errstate(all="ignore"):
        args = np.meshgrid(*[edges.astype(dtype)] * ufunc.nin)
        expected = ufunc(*args)
    if ufunc not in (np.nextafter, np.spacing, np.floor_divide) and expected.dtype.kind == "f":
        with np.errstate(all="ignore"):
            expected = ufunc(*(arg.astype(float) for arg in args)).astype(dtype)
    for target in host_targets():
        with on_target(target):
            result = fd.vectorize(ufunc)(*args)
        info = np.finfo(dtype)
        floor = 24 * info.eps if ufunc is sp.betaln else info.smallest_subnormal  # 0 at (1, 1)
        assert_allclose(
            result * 1.0,
            expected * 1.0,
            (4 if is_numpy else 2000) * info.eps,
            floor,
        )
        if is_numpy and not ufunc.__name__.startswith(("fm", "max", "min", "logadd")):
            assert_array_equal(
                np.signbit(result[expected == 0]), np.signbit(expected[expected == 0])
            )


@pytest.mark.parametrize(
    "path",
    sorted(Path(np.__file__).parent.glob("_core/tests/data/umath-validation-set-*.csv")),
    ids=lambda p: p.stem[21:],
)
def test_numpys_own_tables(path):
    name = path.stem[21:]
    rows = [
        row for row in csv.reader(path.read_text().splitlines()) if row and row[0].startswith("np.")
    ]
    for dtype, target in itertools.product(DTYPES, host_targets()):
        kind = f"u{np.dtype(dtype).itemsize}"
        chosen = [row for row in rows if row[0] == f"np.{dtype.__name__}"]
        x, y = (np.array([int(row[i], 16) for row in chosen], kind).view(dtype) for i in (1, 2))
        with on_target(target):
            result = fd.vectorize(getattr(np, name))(x)
        # The tables themselves are rounded, and some are a unit off.
        np.testing.assert_array_max_ulp(result, y, math.ceil(bounds.CASES[name].value + 0.5))


def test_the_far_tail_of_ndtri():
    p = 10.0 ** -np.arange(40.0, 324)
    assert_allclose(fd.vectorize(sp.ndtri)(p), sp.ndtri(p), 2e-15)


def test_whole_results_are_exact():
    assert_array_equal(fd.vectorize(np.log10)(10.0 ** np.arange(23)), np.arange(23))
    assert_array_equal(fd.vectorize(np.log2)(2.0 ** np.arange(-1074, 1024)), np.arange(-1074, 1024))
    assert_array_equal(
        fd.vectorize(math.gamma)(np.arange(1.0, 17)), sp.factorial(np.arange(16), True)
    )
    assert_array_equal(fd.vectorize(math.lgamma)([1.0, 2.0]), 0)
    assert_array_equal(fd.vectorize(np.cbrt)(np.arange(-50.0, 50) ** 3), np.arange(-50, 50))


@pytest.mark.parametrize(
    "function",
    [lambda x, y: x % y, lambda x, y: x // y, math.fmod, math.remainder, lambda x, y: round(x, 2)],
)
def test_steps_are_exactly_pythons(function):
    rng = np.random.default_rng(1)
    x = np.r_[rng.integers(-9999, 9999, 500) / 1000, rng.normal(size=100) * 1e18]
    y = rng.choice([0.1, -0.3, 2.0, 1e-3], 600)
    for target in host_targets():
        with on_target(target):
            assert fd.vectorize(function)(x, y).tolist() == list(
                map(function, x.tolist(), y.tolist())
            )


@pytest.mark.parametrize(
    "name",
    ["erfcx", "log_ndtr", "digamma", "j0", "i1", "exprel", "sinc", "erfinv", "betaln", "tanh"],
)
def test_high_orders(name):
    import mpmath as mp

    case, x = (
        bounds.CASES[name],
        np.array([0.3, 0.8] if name == "erfinv" else [0.3, 1.7, 4.1, 9.5, 21.0]),
    )
    x = np.r_[x, -x[:3]] if name != "betaln" else x
    with mp.workprec(200):
        truths = [[float(d) for d in mp.diffs(case.oracle, mp.mpf(point), 5)] for point in x]
    assert_allclose(fd.derivatives(case.function, 5)(x).T, truths, rtol=1e-10)


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "arcsin",
        "arccos",
        "arctan",
        "arcsinh",
        "arccosh",
        "arctanh",
    ],
)
@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_complex_functions_have_numpys_cuts(name, dtype):
    parts = [-2.5, -0.5, -0.0, 0.0, 0.25, 3.0]
    z = np.array([complex(a, b) for a in parts for b in parts if a or b], dtype)
    function, eps = getattr(np, name), np.finfo(dtype).eps
    assert_allclose(fd.vectorize(function)(z), function(z), 16 * eps)
    along = np.where(z.imag == 0, 1e-5, 1e-5j)  # steps that stay on their side of a cut
    ends = [z.astype(complex) for _ in range(2)]
    for end, sign in zip(ends, (1, -1), strict=True):
        end.real[z.imag == 0] += sign * 1e-5
        end.imag[z.imag != 0] += sign * 1e-5
    assert_allclose(
        fd.derivative(function)(z),
        (function(ends[0]) - function(ends[1])) / (2 * along),
        1e-8 + 64 * eps,
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name", ["exp", "log", "sin", "x**0.37", "tanh", "arctan", "erf", "gammaln"]
)
def test_hot_loop_is_packed_and_calls_nothing(name, target):
    code = fd.code_native(fd.derivatives(bounds.CASES[name].function, 1), np.ones(9), target=target)
    packed = {"avx512": "pd .*zmm", "avx2": "pd .*ymm", "sse2": "mulpd .*xmm", "neon": r"fm.*\.2d"}[
        target
    ]
    assert re.search(packed, code)
    assert not re.search(r"^ +(call|bl |v?(mul|add)sd)", code, re.M)


def test_a_target_that_the_processor_lacks_is_an_error():
    lacking = next(name for name in TARGETS if name not in host_targets())
    with on_target(lacking), pytest.raises(fd.FastdualError, match="cannot run"):
        fd.derivative(np.exp)(1.0)


def test_powers_near_the_ends_of_the_range():
    y = np.r_[np.linspace(-2345.5, -2100.1, 99), np.linspace(2100.1, 2228.5, 99)]
    assert_allclose(fd.vectorize(np.power)(1.375, y), 1.375**y, 5e-16, 5e-324)
