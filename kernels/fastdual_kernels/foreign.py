"""Scalar functions of doubles that a kernel calls lane by lane."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .graph import F64, Node

_serial = itertools.count()


@dataclass(frozen=True)
class Foreign:
    """Without an `address`, `symbol` is in the C library. `owner` keeps the code alive."""

    symbol: str
    address: int | None = None
    owner: Any = field(default=None, compare=False)
    name: str = ""

    def __call__(self, active: Node, *args: Node) -> Node:
        wide = (arg.cast(F64) for arg in args)
        return active.graph.op("foreign", active, *wide, dtype=F64, attr=self).cast(args[0].dtype)

    def __repr__(self) -> str:
        return self.name or self.symbol


def at_address(address: int, owner: Any, name: str) -> Foreign:
    return Foreign(f"fastdual_foreign{next(_serial)}", address, owner, name)


def calling_python(function: Callable[..., Any], arity: int, name: str) -> Foreign:
    """A point at which `function` raises gives NaN, since no exception can cross a kernel."""

    def guarded(*args: float) -> float:
        try:
            return float(function(*args))
        except Exception:
            return math.nan

    callback = ctypes.CFUNCTYPE(*[ctypes.c_double] * (arity + 1))(guarded)
    return at_address(ctypes.cast(callback, ctypes.c_void_p).value or 0, callback, name)
