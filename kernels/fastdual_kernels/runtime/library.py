"""Compiles and loads the runtime, once, and tells it where CPython's and NumPy's things are."""

from __future__ import annotations

import ctypes
import os
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import cache, machine, threads
from ..emit import SLOT_WORDS
from ..target import portable_target
from . import layout
from .layout import Shared, Worker

MOST_IDLE = min(1 << 30, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 16)
_SHARED_WORDS = Shared.WORKERS + Worker.WORDS * threads.MOST_THREADS
_BUILTINS = "enter", "perform", "empty", "hold"
_ALLOCATOR = "allocate", "allocate_zeros", "reallocate", "free_block"
_EXPORTS = [*_BUILTINS, *_ALLOCATOR, "unlocked", "dispatch", "bind", "shared"]
# Numbers that CPython's and NumPy's interfaces fix.
_METH_FASTCALL, _TP_CALL, _TP_DESCR_GET, _TPFLAGS_BASETYPE = 0x80, 50, 54, 1 << 10
_ARRAY_NEW_FROM_DESCR, _ARRAY_SCALAR, _DEFAULT_HANDLER = 94, 60, 306

_OBJECT, _WORD = ctypes.py_object, ctypes.c_void_p
_kept: list[Any] = []  # workers and arrays use these until the process ends
ctypes.pythonapi.Py_IncRef(_OBJECT(_kept))


def _python(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def _keep(value: Any) -> int:
    _kept.append(value)
    return id(value)


def _stored(*parts: bytes | int) -> int:
    """The address of these words and bytes, end to end."""
    data = b"".join(p if isinstance(p, bytes) else np.int64(p).tobytes() for p in parts)
    _keep(buffer := ctypes.create_string_buffer(data))
    return ctypes.addressof(buffer)


def _words_at(address: int, count: int) -> np.ndarray[Any, Any]:
    return np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(address))


def _loaded() -> dict[str, int]:
    target = portable_target()
    sources = (path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))
    key = cache.key(*sources, repr((target, layout.PAYLOAD, layout.ITEMS, SLOT_WORDS)))
    ir = cache.load(key)
    if ir is None:
        from . import entry, pool, sharing, steps, words

        text = words.translated([pool, sharing, entry, steps], _SHARED_WORDS, target.name != "neon")
        ir = machine.optimised(text, target, _EXPORTS).encode()
        cache.store(key, ir)
    _keep(code := machine.Code(ir.decode(), _EXPORTS, target, {}))
    return code.addresses


def _filled_shared() -> np.ndarray[Any, Any]:
    pointer_in = _python("PyCapsule_GetPointer", _WORD, _OBJECT, ctypes.c_char_p)
    capsule = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
    api = _words_at(pointer_in(capsule, None), _DEFAULT_HANDLER + 1).tolist()
    ours = _stored(
        b"fastdual".ljust(127, b"\0") + b"\1", 0, *map(addresses.__getitem__, _ALLOCATOR)
    )
    new_capsule = _python("PyCapsule_New", _OBJECT, _WORD, _WORD, _WORD)
    objects = {
        Shared.NONE: None,
        Shared.TRUE: True,
        Shared.INT_TYPE: int,
        Shared.TUPLE_TYPE: tuple,
        Shared.DICT_TYPE: dict,
        Shared.MODULE_TYPE: types.ModuleType,
        Shared.ARRAY_TYPE: np.ndarray,
        Shared.EXCEPTION_TYPE: Exception,
        Shared.NO_KEYWORDS: {},
        Shared.MISS_NAME: "_miss",
        Shared.HANDLER: new_capsule(ours, _stored(b"mem_handler"), None),
    }
    words = _words_at(addresses["shared"], _SHARED_WORDS)
    words[list(objects)] = [*map(_keep, objects.values())]
    words[[Shared.NEW_ARRAY, Shared.NEW_SCALAR]] = api[_ARRAY_NEW_FROM_DESCR], api[_ARRAY_SCALAR]
    numpy_handler = _OBJECT.from_address(api[_DEFAULT_HANDLER])
    words[Shared.NUMPY_ALLOCATOR] = pointer_in(numpy_handler, b"mem_handler")
    words[Shared.MOST_IDLE] = MOST_IDLE
    words[Shared.THREADS] = threads.wanted.ctypes.data
    _keep(threads.wanted)
    return words


addresses = _loaded()
shared = _filled_shared()
os.register_at_fork(after_in_child=lambda: shared[Shared.IS_POOL_LOCKED :].fill(0))

_methods = {n: _stored(_stored(b"kernel"), addresses[n], _METH_FASTCALL, 0) for n in _BUILTINS}
_new_function = _python("PyCFunction_NewEx", _OBJECT, _WORD, _OBJECT, _WORD)


def new_builtin(name: str, description: tuple[Any, ...]) -> Callable[..., Any]:
    """The runtime's function `name`, which gets `description` as its first argument."""
    made: Callable[..., Any] = _new_function(_methods[name], description, None)
    return made


def dispatching_type() -> Any:
    """A base class whose instances are called by `steps.dispatch`, and bind like functions."""
    slots = _stored(_TP_CALL, addresses["dispatch"], _TP_DESCR_GET, addresses["bind"], 0, 0)
    sizes = np.array([object.__basicsize__, 0, _TPFLAGS_BASETYPE, 0], np.int32).tobytes()
    specification = _stored(_stored(b"fastdual.Native"), sizes, slots)
    return _python("PyType_FromSpec", _OBJECT, _WORD)(specification)
