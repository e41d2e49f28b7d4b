"""Constant folding, and rewrites that keep every bit: NaN, infinities and signed zeros too."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .dtypes import BOOL, C64, C128, F32, F64, DType
from .nodes import Node

if TYPE_CHECKING:
    from .graph import Graph

_WIDER = {F32: F64, C64: C128}
_REWRITES: dict[str, Callable[..., Node | None]] = {}


def simplified(
    graph: Graph, op: str, args: tuple[Node, ...], dtype: DType, attr: Any
) -> Node | None:
    """A simpler node with the same value, if there is one."""
    if args and args[-1].op == "const" and all(arg.op == "const" for arg in args):
        value = _folded(op, [arg.attr for arg in args], dtype, attr)
        if value is not None:
            return graph.const(value, dtype)
    if op in ("cast", "bitcast"):
        return _conversion(op, args[0], dtype)
    rewrite = _REWRITES.get(op)
    return rewrite(*args) if rewrite else None


def _folded(op: str, values: list[Any], dtype: DType, attr: Any) -> Any:
    with np.errstate(all="ignore"):
        if op == "cast":
            return values[0].astype(dtype)
        if op == "bitcast":
            return values[0].view(dtype)
        if op == "lookup":
            return attr[int(values[0]) % len(attr)]
        if op == "complex":
            return complex(*values)
        if op in ("real", "imag"):
            return getattr(values[0], op)
        ufunc = None if op == "ldexp" else vars(np).get(op)  # our exponent is a float
        if not isinstance(ufunc, np.ufunc) or (op == "power" and dtype.kind == "i"):
            return None
        # Rounding twice is harmless for + - * / sqrt, and beats NumPy's float32 functions.
        return ufunc(*(value.astype(_WIDER.get(value.dtype, value.dtype)) for value in values))


def _conversion(op: str, x: Node, dtype: DType) -> Node | None:
    if x.dtype == dtype:
        return x
    if x.op != op or x.args[0].dtype != dtype:
        return None
    lossless = op == "bitcast" or dtype == BOOL or (dtype, x.dtype) in _WIDER.items()
    return x.args[0] if lossless else None


def _rewrites(*ops: str) -> Callable[[Callable[..., Node | None]], Callable[..., Node | None]]:
    def register(rewrite: Callable[..., Node | None]) -> Callable[..., Node | None]:
        _REWRITES.update(dict.fromkeys(ops, rewrite))
        return rewrite

    return register


def _is_zero(x: Node, sign: float) -> bool:
    if x.dtype.kind == "c" or not x.is_const(0):
        return False
    return x.dtype.kind != "f" or math.copysign(1, x.attr) == sign


def _opposite(a: Node, b: Node) -> bool:
    return (a.op == "invert" and a.args[0] is b) or (b.op == "invert" and b.args[0] is a)


@_rewrites("add")
def _add(a: Node, b: Node) -> Node | None:
    if _is_zero(b, -1):
        return a
    if b.op == "negative":
        return a - b.args[0]
    return b - a.args[0] if a.op == "negative" else None


@_rewrites("subtract")
def _subtract(a: Node, b: Node) -> Node | None:
    if _is_zero(b, 1):
        return a
    return a + b.args[0] if b.op == "negative" else None


@_rewrites("multiply")
def _multiply(a: Node, b: Node) -> Node | None:
    if b.is_const(1):
        return a
    if b.is_const(-1):
        return -a
    # Signs move outward, where a sum absorbs them and x*y is shared with -x*y.
    if a.op == "negative":
        return a.args[0] * -b if b.op == "const" else -(a.args[0] * b)
    return -(a * b.args[0]) if b.op == "negative" else None


@_rewrites("divide")
def _divide(a: Node, b: Node) -> Node | None:
    if b.op == "const" and b.dtype.kind == "f":
        fraction, exponent = math.frexp(b.attr)
        if abs(fraction) == 0.5 and abs(exponent) < np.finfo(b.dtype).maxexp - 2:
            return a * (1 / float(b.attr))
    return -(a.args[0] / b) if a.op == "negative" else None


@_rewrites("negative")
def _negative(x: Node) -> Node | None:
    return x.args[0] if x.op == "negative" else None


@_rewrites("absolute")
def _absolute(x: Node) -> Node | None:
    return abs(x.args[0]) if x.op in ("negative", "absolute") else None


@_rewrites("invert")
def _invert(x: Node) -> Node | None:
    return x.args[0] if x.op == "invert" else None


@_rewrites("bitwise_and")
def _and(a: Node, b: Node) -> Node | None:
    if a is b or (a.dtype == BOOL and b.is_const(True)):
        return a
    if b.is_const(0) or _opposite(a, b):
        return a.graph.const(0, a.dtype)
    return b if b.op == "bitwise_and" and a in b.args else None


@_rewrites("bitwise_or")
def _or(a: Node, b: Node) -> Node | None:
    if a is b or b.is_const(0):
        return a
    if a.dtype != BOOL:
        return None
    if b.is_const(True) or _opposite(a, b):
        return a.graph.const(True, BOOL)
    if a.op == b.op == "bitwise_and":
        # Where the two sides of a branch meet: (m & c) | (m & ~c) is m.
        for shared, left in (a.args, a.args[::-1]):
            for other, right in (b.args, b.args[::-1]):
                if shared is other and _opposite(left, right):
                    return shared
    return a if b.op == "bitwise_and" and a in b.args else None


@_rewrites("where")
def _where(condition: Node, a: Node, b: Node) -> Node | None:
    if condition.op == "const":
        return a if condition.attr else b
    if a is b:
        return a
    if a.dtype == BOOL and a.op == "const":
        return condition | b if a.attr else ~condition & b
    if a.dtype == BOOL and b.op == "const":
        return ~condition | a if b.attr else condition & a
    return None


@_rewrites("assume")
def _assume(value: Node, condition: Node) -> Node | None:
    """One comparison each."""
    op, graph = condition.op, value.graph
    if op == "invert" and condition.args[0].op == "bitwise_or":
        op, parts = "bitwise_and", tuple(~part for part in condition.args[0].args)
    else:
        parts = condition.args
    if op == "bitwise_and":
        return graph.op("assume", graph.op("assume", value, parts[0]), parts[1])
    return value if condition.is_const(True) else None


@_rewrites("real")
def _real(z: Node) -> Node | None:
    if z.dtype.kind != "c":
        return z
    return z.args[0] if z.op == "complex" else None


@_rewrites("imag")
def _imag(z: Node) -> Node | None:
    if z.dtype.kind != "c":
        return z.graph.const(0, z.dtype)
    return z.args[1] if z.op == "complex" else None


@_rewrites("conjugate")
def _conjugate(z: Node) -> Node | None:
    return None if z.dtype.kind == "c" else z
