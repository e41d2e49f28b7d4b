"""The cache, threads, processes and signals."""

import ctypes
import gc
import mmap
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastdual as fd
from fastdual.transforms import variants
from fastdual_kernels import cache, machine, threads
from fastdual_kernels.runtime import library
from fastdual_kernels.runtime.layout import Shared

SCRIPT = (
    "import fastdual as fd, sys; print(fd.derivative(lambda x: x**3)(2.0), 'numba' in sys.modules)"
)


def started(folder, script=SCRIPT):
    environment = os.environ | {"FASTDUAL_CACHE_DIR": str(folder)}
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_a_damaged_cache_is_a_miss(tmp_path):
    folder = tmp_path / "cache"
    assert {p.communicate()[0] for p in [started(folder) for _ in range(3)]} == {"12.0 False\n"}
    files = sorted(folder.iterdir())
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *files))
    contents = [path.read_bytes() for path in files]
    for damaged in (
        [c[: len(c) // 2] for c in contents],
        [c[:99] + b"?" + c[100:] for c in contents],
        contents[1:] + contents[:1],
    ):
        for path, data in zip(files, damaged, strict=True):
            path.write_bytes(data)
        assert started(folder).communicate()[0] == "12.0 False\n"
    assert started(files[0] / "not a folder").communicate()[0] == "12.0 False\n"


def test_the_cache_is_bounded_and_survives_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTDUAL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    (tmp_path / "notes.txt").write_text("mine")
    for i in range(40):
        cache.store(cache.key(str(i)), bytes(10_000))
    assert len(cache.files()) == 9
    cache.files()[0].chmod(0o666)
    assert sum(cache.load(path.stem) is not None for path in cache.files()) == 8
    fd.clear_cache()
    limit = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)); "
    )
    assert (
        started(
            tmp_path, "import sys; sys.dont_write_bytecode = True; " + limit + SCRIPT
        ).communicate()[0]
        == "12.0 False\n"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_compiled_code_is_freed(monkeypatch):
    monkeypatch.setattr(variants, "MOST_FAMILIES", 5)
    monkeypatch.setattr(variants.registry, "families", type(variants.registry.families)())

    def held():
        gc.collect()
        return sum(type(value) is machine.Code for value in gc.get_objects())

    before = held()
    for k in range(40):
        assert fd.derivative(eval(f"lambda x: {k}.5 * x"))(1.0) == k + 0.5
    assert held() - before <= 6


def cubic(x):
    return x**3 + np.sin(x)


def slopes(g, size):
    return g(np.linspace(0, 1, size))


def test_many_threads_at_once():
    g = fd.derivative(lambda x: cubic(x) + 0.375)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(slopes, [g] * 64, [200_000] * 64))
    assert all(np.array_equal(result, results[0]) for result in results)
    assert results[0][-1] == pytest.approx(3 + np.cos(1))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes(method):
    g = fd.derivative(np.tanh)
    expected = slopes(g, 500_000)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_array_equal(pool.submit(g, np.linspace(0, 1, 500_000)).result(60), expected)
    assert pickle.loads(pickle.dumps(fd.vmap(fd.grad(np.sin))))([0.0]) == 1


@pytest.mark.parametrize("points", ["1.0", "np.linspace(1, 2, 10**6)"])
def test_ctrl_c_stops_an_endless_loop(tmp_path, points):
    script = f"""
import numpy as np, fastdual as fd, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def f(x):
    while x > 0:
        x = np.sin(x) + 1
    return x
g, x = fd.derivative(f), {points}
g(-x)
print(flush=True)
try:
    g(x)
except KeyboardInterrupt:
    print(np.min(g(-x)))
"""
    process = started(tmp_path, script)
    try:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "1.0\n"
    finally:
        process.kill()


@pytest.mark.parametrize("count", [1, 7, 33, 100])
def test_nothing_past_an_end_is_touched(count):
    page = mmap.PAGESIZE
    memories = [mmap.mmap(-1, 3 * page) for _ in range(2)]
    x, out = (np.frombuffer(m, float, 2 * page // 8)[-3 * count :] for m in memories)
    for array in (x, out):
        assert (
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(array.ctypes.data + array.nbytes), page, 0)
            == 0
        )
    x[:] = 2
    assert_array_equal(fd.derivative(lambda t: t * t)(x, out=out), 4)
    assert_array_equal(
        fd.vmap(fd.grad(lambda v: v @ v))(x.reshape(-1, 3), out=out.reshape(-1, 3)), 4
    )
    assert fd.grad(lambda a, t: np.sum(a * t[1:]))(1.0, x) == 2 * (len(x) - 1)


def test_more_than_two_to_the_31_points():
    x = np.zeros(2**31 + 99, bool)  # pages that are only read cost no memory
    x[-1] = True
    assert fd.grad(lambda a, t: np.sum(a * t))(1.0, x) == 1


def test_reused_memory_never_aliases_a_live_result():
    g, x = fd.derivative(lambda x: x * x), np.arange(100_000.0)
    view, exported = g(x)[5:], memoryview(g(2 * x))
    for _ in range(3):
        g(-x)
    assert_array_equal(view, 2 * x[5:])
    assert_array_equal(exported, 4 * x)


def test_unloaded_code_leaves_nothing_behind():
    script = """
import resource
from fastdual_kernels import machine, target
def load(count):
    for _ in range(count):
        machine.Code("define i64 @body() { ret i64 1 }", ["body"], target.current_target(), {})
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
print(-load(200) + load(3000))
"""
    growth = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(growth) < 3_000_000


def test_idle_memory_is_bounded():
    g, x = fd.derivative(lambda x: x * x), np.zeros(library.MOST_IDLE // 8 // 20)
    results = [g(x) for _ in range(22)]
    del results
    assert library.MOST_IDLE / 2 < library.shared[Shared.IDLE] <= library.MOST_IDLE
    g(x[: len(x) // 3])  # of a new size, so what is idle is let go
    assert library.shared[Shared.IDLE] < x.nbytes


def test_a_result_owns_its_memory_like_any_array():
    g, x = fd.derivative(lambda x: x * x), np.arange(50_000.0)
    grown, restored = g(x), g(-x)
    assert grown.flags.owndata and grown.base is None and grown.ctypes.data % 64 == 0
    grown.resize(80_000, refcheck=False)
    assert_array_equal(grown, np.append(2 * x, np.zeros(30_000)))
    restored.__setstate__(x[:7].__reduce__()[2])
    assert_array_equal(restored, x[:7])
    with pytest.raises(MemoryError):
        g(np.broadcast_to(1.0, 2**44))


def test_threads_respect_a_containers_quota(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert threads.usable_processors(tmp_path) == 1
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert threads.usable_processors(tmp_path) == len(os.sched_getaffinity(0))
    with pytest.raises(fd.FastdualError, match="whole number"):
        fd.set_num_threads(0)
