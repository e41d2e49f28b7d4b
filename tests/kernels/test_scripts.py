"""Scripts against Python itself, and the references that the runtime holds."""

import gc
import inspect
import itertools
import math
import operator
import pickle
import sys
import types
import weakref

import numpy as np
import pytest

import fastdual as fd
from fastdual_kernels.runtime import script

CELL = 2.5
VALUES = [
    *(None, True, 0, 1, 2, 1000, math.nan, "ab", (), (1, 2.0), [3], {1: "x"}, math),
    *(np.zeros(()), np.zeros(2), np.zeros((2, 1000)), np.ma.zeros(3), np.float32(2)),
    *((lambda a=1: a), (lambda c: lambda: c)(CELL), types.CellType(), types.CellType(CELL)),
    types.SimpleNamespace(ndim=1, dtype=1, pi=3, shape=(4,)),
]
EXPRESSIONS = """
a.shape[0] != 2; a.shape[1] != a.shape[1]; a.ndim != b.ndim; a.shape[0] != -1
a.ndim; a.ndim != 1; a.shape[0]; a.shape[1]; a.shape[-1]; a.dtype; a.pi; a.__name__; a.__defaults__
a.__closure__[0].cell_contents; a.cell_contents; a.__code__; a[0]; a[1]; a[-1]; a[b]; a[:1]; len(a)
a is b; a is not None; type(a) is b; type(a) is not int; a != 1; a != True; a == b; a < b; b in a
not 0 < a <= b; a and b; a or not b; a + b; (a, (b,)); a if b else 7; abs(a); max(*a); {id(a), 1}
"""


def outcome(function, *args):
    try:
        return function(*args)
    except Exception:
        return None


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_a_script_means_what_python_does(expression):
    value = script(["a", "b"], [f"v = {expression}", "return (v,)"], {})
    test = script(["a", "b"], [f"if {expression}: return None", "return 1"], {})
    python = eval(f"lambda a, b: ({expression},)")
    for a, b in itertools.product(VALUES, [*VALUES[:7], int, np.ones(2)]):
        assert repr(value(a, b)) == repr(outcome(python, a, b))
        assert test(a, b) == outcome(lambda a, b: None if python(a, b)[0] else 1, a, b)


def test_an_error_is_a_miss_unless_it_is_a_kernels_or_an_interruption():
    def failing(error):
        raise error

    reading = script(["e"], ["v = f(e)", "return 1"], {"f": failing})
    running = script(["e"], ["[v] = f(e)", "return 1"], {"f": failing})
    assert reading(ValueError) is None
    with pytest.raises(KeyboardInterrupt):
        reading(KeyboardInterrupt)
    with pytest.raises(ValueError):
        running(ValueError)


def test_calls_keep_no_reference():
    scale, x = np.full(3, 2.0), np.linspace(1, 2, 300)
    g, d = fd.derivative(lambda x, k=1.0: k * x**2 * scale[0]), fd.DualArray(x, 1)
    loss, orders = fd.grad(lambda a, t: np.sum(a * t)), fd.derivatives(np.log, 2)

    def calls():
        g(x), g(x[::2]), g(x, k=CELL), g(x, out=x.copy()), g(CELL), loss(CELL, x), orders(x)
        np.exp(d * d + CELL), operator.iadd(d, 0.0)
        outcome(g, "text")

    def counts():
        gc.collect()
        watched = scale, x, g, d, CELL, x.dtype, fd.DualArray, np.ndarray
        return [*map(sys.getrefcount, watched), sys.getallocatedblocks() // 500]

    for _ in range(20):
        calls()
    before = counts()
    for _ in range(2000):
        calls()
    assert np.allclose(counts(), before, 0, 1)


def test_dispatchers_act_as_functions_do():
    g, d = fd.derivative(math.sin), fd.DualArray([2.0], 1)
    assert fd.derivative(lambda x: g.__call__(x))(0.0) == fd.derivative(g.__call__)(0.0) == 0
    assert pickle.loads(pickle.dumps(d.__mul__))(d).ep == 4
    assert pickle.loads(pickle.dumps(fd.DualArray.__add__)) is fd.DualArray.__add__
    assert list(inspect.signature(d.__add__).parameters) == ["other"]


def test_a_transform_is_freed_with_what_its_function_holds():
    table = np.ones(100)
    g, watch = fd.derivative((lambda t: lambda x: x * t[3])(table)), weakref.ref(table)
    assert g(2.0) == g(2.0) == 1
    del g, table
    gc.collect()
    assert watch() is None
