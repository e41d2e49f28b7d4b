"""What a numba function holds: its source, and the outside values that it was compiled with."""

from __future__ import annotations

import weakref
from types import ModuleType
from typing import Any

import numpy as np

_MOST_FROZEN_BYTES = 10**6  # numba reads a larger array, or a strided one, where it is
_DATA = (int, float, complex, tuple, np.generic, np.ndarray)

# numba keeps the objects and not what they held, so we copy that when we first see them.
_seen: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()


def is_numba(function: Any) -> bool:
    return type(function).__module__.startswith("numba.") and source_of(function) is not None


def source_of(function: Any) -> Any:
    dispatcher = getattr(function, "_dispatcher", function)
    return getattr(dispatcher, "py_func", None) or getattr(function, "_pyfunc", None)


def frozen_names(dispatcher: Any) -> dict[str, Any]:
    """Empty if it is not compiled, runs in object mode, or has come from numba's disk cache."""
    overload: Any = next(iter(getattr(dispatcher, "overloads", {}).values()), None)
    annotation = overload and overload.type_annotation
    if not hasattr(annotation, "blocks") or overload.objectmode:
        return {}
    if annotation not in _seen:
        steps = (step for block in annotation.blocks.values() for step in block.body)
        values: list[Any] = [getattr(step, "value", None) for step in steps]
        attributes = {value.attr for value in values if getattr(value, "op", "") == "getattr"}
        _seen[annotation] = {
            value.name: _copied(value.value, attributes)
            for value in values
            if type(value).__name__ in ("Global", "FreeVar") and _is_held(value.value)
        }
    return _seen[annotation]


def _is_held(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] not in ("math", "cmath", "numpy", "scipy", "numba")
    return isinstance(value, _DATA) or is_numba(value)


def _copied(value: Any, attributes: set[str]) -> Any:
    """Of a module, only those `attributes` matter."""
    if isinstance(value, np.ndarray):
        return value.copy("A") if value.flags.forc and value.nbytes <= _MOST_FROZEN_BYTES else value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_copied(item, attributes) for item in value])
    if not isinstance(value, ModuleType):
        return value
    names, module = vars(value), ModuleType(value.__name__)
    held = (name for name in attributes if _is_held(names.get(name)))
    vars(module).update(names, **{name: _copied(names[name], attributes - {name}) for name in held})
    return module
