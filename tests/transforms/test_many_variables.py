"""Gradients, Jacobians and Hessians, with NumPy inside, over batches and over data."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import difference
from support.modes import counting_captures, point_by_point

import fastdual as fd

RNG = np.random.default_rng(0)
A, V = RNG.normal(size=(3, 3)) + 2 * np.eye(3), RNG.normal(size=3)
T = np.linspace(0.1, 3, 200)
TABLE = RNG.normal(size=(200, 3))


def differences(f, x):
    units = np.eye(x.size).reshape(-1, *x.shape)
    columns = [difference(lambda h, unit=unit: np.asarray(f(x + h * unit)), 0.0) for unit in units]
    return np.stack(columns, -1).reshape(columns[0].shape + x.shape)


def filled(a):
    b = np.empty((2, 3))
    b[0], b[1, :2], b[1, 2] = a[1], a[::2, 0], a[2, 2] ** 2
    b[:, 1] *= b[::-1, 0]
    return b


def stencil(a):
    y = np.zeros_like(T)
    y[1:-1] = a[0, 0] * (T[2:] - T[:-2]) * np.sin(a[0, 1] * T[1:-1])
    y[T > 2] *= a[1, 1]
    y[::3] += a[2, 2]
    return y


OF_MATRIX = """
a @ a.T; a @ V; V @ a @ V; a.dot(a[0]); np.cross(a[0], a[1]); np.outer(a[0], a[:, 1])
np.trace(a @ a); np.tensordot(a, A); np.tensordot(a, a, (0, 1)); np.einsum("ij,jk,k->i", a, a, V)
np.einsum("ii", a); np.einsum("...j,j", a, a[0]); np.linalg.det(a); np.linalg.inv(a)
np.linalg.solve(a, V); np.linalg.solve(a[::-1], a.T); np.linalg.slogdet(a)[1]
np.linalg.cholesky(a @ a.T); np.linalg.norm(a); np.linalg.norm(a, axis=1); np.linalg.norm(a[0], 1)
np.linalg.eigvalsh(a + a.T); np.linalg.eigh(a.T @ a)[1] ** 2; np.linalg.det(np.stack([a, a @ a]))
np.linalg.det(np.kron(a, np.eye(3)) + np.tril(np.ones((9, 9)))); np.stack([a[0], a[1] ** 2], 1)
np.concatenate([a.ravel(), V]); np.hstack([a, a * a]); np.vstack([a, V]); a.reshape(9)[::-2]
a.sum(0); a.prod(); np.mean(a * a, 1, keepdims=True); a.max(); a.min(1); np.cumsum(a * a, 1)
np.cumprod(a[0]); a.std(); np.var(a, 0, ddof=1); np.diag(a) * np.diag(a[0]); np.triu(a)
np.roll(a, 1) * a; np.sort(a[0]); np.median(a); a[np.argmax(a[0])]; a[[0, 2], [1, 1]]
a[a > 0].sum(); np.where(a > 0, a, a * a); np.clip(a, -0.5, 1.5)
np.array([[a[0, 0], 1], [0, a[1, 1]]]); filled(a); np.block([[a, a], [A, a * a]])
np.linspace(a[0, 0], a[1, 1], 4); np.maximum.reduce(a); np.add.outer(a[0], V)
np.average(a[0], weights=a[1] ** 2); np.sum(np.exp(-a[0, 0] * T) * a[0, 1])
a[0, 0] * np.sin(a[1, 1] * T); TABLE @ a[0]; np.tanh(TABLE @ a).mean(0); (TABLE @ a).T @ TABLE
np.std(np.sin(a[0, 0] * T)); np.max(np.sin(a[0, 0] * T) * a[1, 1]); np.linalg.norm(T - a[0, 0])
np.cos(a[0, 0] * T) / np.cos(a[0, 1] * T).sum(); np.diff(T ** a[0, 0])
np.trapezoid(T ** a[0, 0], T); np.concatenate([a[0] ** 2, T * a[0, 0], T[:50] ** a[1, 1]])
stencil(a); np.sum((T * a[0, 0])[T > 1] ** 2); np.column_stack([T * a[0, 0], T ** a[0, 1]])
np.sum(a[0][(T // 1.01).astype(int)] * T); np.interp(T, [0, 1, 3.5], a[0])
np.sum(np.exp(-np.subtract.outer(T, T) ** 2 * a[0, 0])); np.cumsum(T * a[0, 0])
np.sum(fd.vmap(lambda row: (row @ a[0]) ** 2)(TABLE))
"""


@pytest.mark.parametrize(
    "expression", [e.strip() for e in OF_MATRIX.strip().replace("\n", ";").split(";")]
)
def test_numpy_inside(expression):
    f = eval(f"lambda a: {expression}")
    x = A @ A.T / 4 + A / 3
    expected = differences(f, x)
    value, jacobian = fd.value_and_jacobian(f)(x)
    assert_allclose(value, f(x), 1e-11, 1e-13, strict=True)
    assert_allclose(jacobian, expected, 1e-6, 1e-7, strict=True)
    assert_allclose(fd.vmap(fd.jacobian(f))(np.stack([x + 0.1, x]))[1], jacobian, 1e-10, 1e-12)
    if "outer(T" not in expression:
        assert_allclose(point_by_point(fd.jacobian(f), x), jacobian, 1e-9, 1e-11)


@pytest.mark.parametrize(
    "options", [{"mode": "reflect", "reflect_type": "odd"}, {"constant_values": (1.0, 2.0)}]
)
def test_padding_that_is_more_than_a_move_is_refused(options):
    with pytest.raises(fd.FastdualError, match="padding"):
        fd.jacobian(lambda a: np.pad(a, 1, **options))(np.arange(3.0))


def energy(f):
    return (
        np.trace(f.T @ f)
        - 2 * np.log(np.linalg.det(f))
        + np.sum(np.linalg.eigvalsh(f.T @ f) ** 1.5)
    )


def test_one_kernel_for_value_stress_and_tangent():
    batch = np.eye(3) + 0.2 * RNG.normal(size=(19, 3, 3))
    both = fd.vmap(lambda f: (energy(f), fd.grad(energy)(f), fd.hessian(energy)(f)))
    value, stress, tangent = both(batch)
    assert_allclose(value, [energy(f) for f in batch])
    assert_allclose(stress[18], differences(energy, batch[18]), 1e-7)
    assert_allclose(tangent[18], differences(fd.grad(energy), batch[18]), 1e-6, 1e-8)
    _, stress, tangent = both(np.eye(3)[None])
    assert_allclose(stress[0], 3 * np.eye(3))
    assert np.isnan(tangent).any()


@dataclasses.dataclass
class Line:
    slope: float
    offsets: np.ndarray


def test_trees_and_options():
    def f(p, scale, name="a"):
        return p["line"].slope ** 2 * scale + p["line"].offsets.sum() * p["k"][0], name

    point = {"line": Line(2.0, np.ones(2)), "k": (3,)}
    (value, name), (gradient, in_scale) = fd.value_and_grad(f, (0, 1), has_aux=True)(
        point, 5.0, name="b"
    )
    assert (value, name, gradient["line"].slope, gradient["k"], in_scale) == (26, "b", 20, (2,), 4)
    assert_array_equal(gradient["line"].offsets, [3, 3])
    assert fd.hessian(lambda x, y: x * x * y, (0, 1))(2.0, 3.0) == ((6, 4), (4, 0))
    assert fd.grad(lambda x: x * fd.stop_gradient(x))(3.0) == 3
    assert fd.grad(lambda x: x * x)(np.float32(2)).dtype == np.float32


def test_axes_of_vmap():
    x, y = RNG.normal(size=(3, 40)), RNG.normal(size=3)
    assert_allclose(fd.vmap(fd.grad(lambda a, b: a @ b * a[0]), (1, None), 1)(x, y)[1], y[1] * x[0])
    assert_allclose(
        fd.vmap(fd.vmap(lambda a, b: a * b, (0, None)), (None, 0))(y, x[0]), np.outer(x[0], y)
    )
    wide = RNG.normal(size=(2, 700))
    assert_allclose(fd.vmap(fd.grad(lambda v: v @ v))(wide), 2 * wide)
    with pytest.raises(fd.FastdualError, match="differ in length"):
        fd.vmap(np.add)(x, x[:1])


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def rosenbrock_by_loop(x):
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1))


@pytest.mark.parametrize(("f", "size"), [(rosenbrock, 10_000), (rosenbrock_by_loop, 200)])
def test_very_many_variables(f, size):
    x, v = RNG.normal(size=(2, size))
    assert_allclose(fd.grad(f)(x), scipy.optimize.rosen_der(x), 1e-10)
    assert_allclose(
        fd.hvp(f)(x[:90], v[:90]), scipy.optimize.rosen_hess_prod(x[:90], v[:90]), 1e-10
    )
    assert_allclose(fd.hessian(f)(x[:30]), scipy.optimize.rosen_hess(x[:30]), 1e-10)


def test_too_many_variables_are_refused():
    for call in (
        lambda: fd.grad(rosenbrock)(np.ones(10**6)),
        lambda: fd.hessian(rosenbrock)(np.ones(5000)),
    ):
        with pytest.raises(fd.FastdualError, match="limits"):
            call()


def test_a_long_data_axis():
    def loss(p, t, y):
        return np.sum((p[0] * np.exp(-p[1] * t) + p[2] - y) ** 2)

    p, t, threads = np.array([2.0, 0.5, 0.1]), np.linspace(0, 5, 1_000_003), fd.get_num_threads()
    y, gradient = np.cos(t), fd.grad(loss)
    gradient(p, t[:99], y[:99])
    tracemalloc.start()
    with counting_captures() as captures:
        result = gradient(p, t, y)
    assert (captures.call_count, tracemalloc.get_traced_memory()[1] < 200_000) == (0, True)
    tracemalloc.stop()
    e = np.exp(-p[1] * t)
    columns = np.stack([e, -p[0] * t * e, np.ones_like(t)])
    assert_allclose(result, (2 * columns * (p[0] * e + p[2] - y)).sum(1), 2e-15)
    fd.set_num_threads(1 if threads > 1 else 3)
    try:
        assert_array_equal(gradient(p, t, y), result)
    finally:
        fd.set_num_threads(threads)
    assert_allclose(fd.hessian(loss)(p, t, y), differences(lambda q: gradient(q, t, y), p), 1e-8)
