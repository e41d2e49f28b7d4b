"""Library functions that we stand in for, recognised by identity under any import name.

They are declared by dotted name, so that declaring one imports nothing.
"""

import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

Model = TypeVar("Model", bound=Callable[..., Any])


class Known(NamedTuple):
    name: str
    model: Callable[..., Any]
    original: Any  # kept alive, so that its id stays its own


_by_id: dict[int, Known] = {}
_waiting: dict[str, list[tuple[str, Callable[..., Any]]]] = {}
_deferred: dict[str, str] = {}
_lock = threading.RLock()


def model(*names: str) -> Callable[[Model], Model]:
    """Declare a stand-in for `"numpy.linalg.det"`, or for a member: `"numpy:poly1d.__call__"`."""

    def register(function: Model) -> Model:
        for name in names:
            module, _, path = name.partition(":") if ":" in name else name.rpartition(".")
            with _lock:
                _waiting.setdefault(module, []).append((path, function))
        return function

    return register


def models_in(library: str, module: str) -> None:
    """Declare that importing our `module` declares the stand-ins for `library`."""
    _deferred[library] = module


def own_model(function: Model) -> Model:
    """Declare a function of ours that takes traced values as they are, and needs no stand-in."""
    _by_id[id(function)] = Known(function.__name__, function, function)
    return function


def known(function: Any) -> Known | None:
    for library in [name for name in list(_deferred) if name in sys.modules]:
        import_module(_deferred.get(library, __name__))
        _deferred.pop(library, None)
    with _lock:
        for module in [name for name in _waiting if name in sys.modules]:
            for path, stand_in in _waiting.pop(module):
                original: Any = sys.modules[module]
                for part in path.split("."):
                    original = getattr(original, part, None)  # newer than this Python or NumPy
                if original is not None:
                    _by_id[id(original)] = Known(f"{module}.{path}", stand_in, original)
    return _by_id.get(id(function))
