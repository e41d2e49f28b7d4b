"""Builds nodes: each distinct computation once, simplified as it is made."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from .dtypes import BOOL, C64, C128, F32, I64, DType, real_dtype
from .nodes import LANE, SEEDED, Axis, Loop, Node, Operand, Origin
from .simplify import simplified

COMPARISONS = frozenset({"less", "less_equal", "equal", "not_equal"})
_COMMUTATIVE = frozenset(
    {"add", "multiply", "equal", "not_equal", "bitwise_and", "bitwise_or", "bitwise_xor"}
)
_OWN_SCOPES = {"input": LANE, "position": LANE, "seed": SEEDED}


class Argument(NamedTuple):
    """One value that a kernel is called with. `shape` is that of one point of an input."""

    role: Literal["input", "parameter", "table"]
    dtype: DType
    shape: tuple[int, ...] = ()


class Graph:
    """The nodes of one compilation. New nodes are stamped with `origin`."""

    def __init__(self, arguments: Iterable[Argument] = ()) -> None:
        self.arguments = list(arguments)
        self.axes: list[Axis] = []  # those that arrays of one length share
        self.loop_bits = 0
        self.origin: Origin | None = None
        self.savings: Counter[str] = Counter()  # how often each kind of work was spared
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._last_bit = SEEDED

    def __len__(self) -> int:
        return len(self._nodes)

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes.values())

    def input(self, dtype: DType, shape: tuple[int, ...] = ()) -> list[Node]:
        """A new argument with one point for each lane: its elements, in C order."""
        position = self._declare(Argument("input", dtype, shape))
        return [self.op("input", dtype=dtype, attr=(position, i)) for i in range(math.prod(shape))]

    def parameter(self, dtype: DType) -> Node:
        return self.op("parameter", dtype=dtype, attr=self._declare(Argument("parameter", dtype)))

    def table(self, dtype: DType) -> Node:
        return self.op("table", dtype=dtype, attr=self._declare(Argument("table", dtype)))

    def loop(self) -> Loop:
        loop = Loop(self, self._new_bit())
        self.loop_bits |= loop.bit
        return loop

    def axis(self, length: Node) -> Axis:
        return Axis(length, self._new_bit())

    def const(self, value: Any, dtype: DType) -> Node:
        if dtype.char in "fF":
            with np.errstate(over="ignore"):
                value = dtype.type(value)
        scalar = dtype.type(value)
        # Keyed by bits, because 0.0 == -0.0 and NaN != NaN.
        key = ("const", dtype, scalar.tobytes())
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(self, "const", (), dtype, scalar, 0)
        return node

    def op(self, op: str, *operands: Operand, dtype: DType | None = None, attr: Any = None) -> Node:
        """The node for `op`. Plain numbers take the dtype of the nodes beside them."""
        args = self._as_nodes(op, operands, dtype)
        if dtype is None:
            dtype = _result_dtype(op, args)
        if op in _COMMUTATIVE and _operand_order(args[0]) > _operand_order(args[1]):
            args = args[::-1]
        simpler = simplified(self, op, args, dtype, attr)
        if simpler is not None:
            self.savings["folded"] += 1
            return simpler
        scopes = _OWN_SCOPES.get(op, 0)
        for arg in args:
            scopes |= arg.scopes
        return self.intern(op, args, dtype, attr, scopes & ~SEEDED if op == "stop" else scopes)

    def intern(self, op: str, args: tuple[Node, ...], dtype: DType, attr: Any, scopes: int) -> Node:
        key = (op, args, dtype, attr)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(self, op, args, dtype, attr, scopes)
        else:
            self.savings["shared"] += 1
        return node

    def _as_nodes(
        self, op: str, operands: tuple[Any, ...], dtype: DType | None
    ) -> tuple[Node, ...]:
        for operand in operands:
            if type(operand) is not Node:
                break
        else:
            return operands
        peers = operands[1:] if op == "where" else operands
        like = I64 if op == "load" else next((a.dtype for a in peers if type(a) is Node), dtype)
        if like is None:
            raise TypeError(f"{op} of plain numbers needs a dtype")
        return tuple(a if type(a) is Node else self.const(a, like) for a in operands)

    def _declare(self, argument: Argument) -> int:
        self.arguments.append(argument)
        return len(self.arguments) - 1

    def _new_bit(self) -> int:
        self._last_bit <<= 1
        return self._last_bit


def _operand_order(node: Node) -> tuple[bool, int]:
    """Constants go last, so that a rewrite need look on one side only."""
    return node.op == "const", node.id


def _result_dtype(op: str, args: tuple[Node, ...]) -> DType:
    if op == "length":
        return I64
    if op in ("load", "assume"):
        return args[0].dtype
    peers = args[1:] if op == "where" else args
    dtype = peers[0].dtype
    for peer in peers:
        if peer.dtype != dtype:
            raise TypeError(f"{op} mixes {dtype} with {peer.dtype}")
    if op in COMPARISONS:
        return BOOL
    if op == "complex":
        return C64 if dtype == F32 else C128
    return real_dtype(dtype) if op in ("real", "imag", "absolute") else dtype
