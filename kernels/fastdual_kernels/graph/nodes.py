"""Nodes, and the loops and data axes that scope them.

A node is a pure value of one lane. Operations carry NumPy's names and meaning, never trap, and
take operands of one dtype; `cast` converts.

| Operation                                   | Meaning                                            |
| ------------------------------------------- | -------------------------------------------------- |
| const                                       | `attr`, a NumPy scalar                             |
| input                                       | `attr` = (argument, element of the point)          |
| parameter, table                            | argument `attr`: a scalar, or a flat array         |
| length(table), load(table, i)               | any value if out of range; `attr` "inside": never  |
| position                                    | the lane's index in the batch                      |
| add subtract multiply divide negative       | IEEE; integers wrap                                |
| absolute sqrt copysign floor ceil trunc rint| IEEE                                               |
| fma(a, b, c), muladd(a, b, c)               | a*b + c: rounded once; fused if the target can     |
| less less_equal equal not_equal             | bool                                               |
| bitwise_and bitwise_or bitwise_xor invert   | on bools and integers                              |
| left_shift right_shift logical_shift        | by 0 <= count < bits; the last shifts zeros in     |
| unsigned_minimum                            | of two integers, taken as unsigned                 |
| quotient                                    | toward zero; the divisor must not be 0 or -1       |
| where(c, a, b)                              | `attr` "rare": compute `a` only if a lane needs it |
| assume(a, c)                                | `a`; the kernel gives up unless `c` holds          |
| cast, bitcast                               | a float out of an integer's range is unspecified   |
| lookup(i)                                   | `attr[i % len(attr)]`; the length is a power of 2  |
| intrinsic(...)                              | a lane-wise instruction of the target              |
| foreign(active, ...)                        | `attr`, an opaque function, on the active lanes    |
| carried(initial), result(carried)           | a variable of a `Loop`, and its final value        |
| index, total(x)                             | the position on an `Axis`, and a sum over it       |
| peak(x, index)                              | `index` where x is first largest (or NaN), else 0  |
| complex(re, im), real, imag                 | split into pairs of reals by lowering              |

Any other name is a maths routine, which lowering expands, or belongs to the graph's user, who
removes it before compiling.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .dtypes import DType

if TYPE_CHECKING:
    from .graph import Graph

# Bits of `Node.scopes`. Each loop and axis has one more.
LANE = 1  # differs from point to point
SEEDED = 2  # downstream of a `seed`, but not of a `stop`: identities for the graph's user

Operand: TypeAlias = "Node | complex"


class Origin(NamedTuple):
    """The line of the user's code that a node came from."""

    file: str
    line: int
    function: str


def _binary(op: str, swapped: bool = False) -> Callable[[Node, Operand], Node]:
    def method(self: Node, other: Operand) -> Node:
        return self.graph.op(op, other, self) if swapped else self.graph.op(op, self, other)

    return method


class Node:
    """One value. `==` is identity, so that nodes can be keys; `equal` records a comparison.

    `scopes` says what the value varies with; it is 0 if one value serves the whole call.
    """

    __slots__ = ("args", "attr", "dtype", "graph", "id", "op", "origin", "scopes")
    __array_ufunc__ = None

    def __init__(
        self, graph: Graph, op: str, args: tuple[Node, ...], dtype: DType, attr: Any, scopes: int
    ) -> None:
        self.graph = graph
        self.op = op
        self.args = args
        self.dtype = dtype
        self.attr = attr
        self.scopes = scopes
        self.id = len(graph)
        self.origin = graph.origin

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __and__, __rand__ = _binary("bitwise_and"), _binary("bitwise_and", True)
    __or__, __ror__ = _binary("bitwise_or"), _binary("bitwise_or", True)
    __xor__, __rxor__ = _binary("bitwise_xor"), _binary("bitwise_xor", True)
    __lshift__, __rshift__ = _binary("left_shift"), _binary("right_shift")
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", True)
    equal, not_equal = _binary("equal"), _binary("not_equal")

    def __neg__(self) -> Node:
        return self.graph.op("negative", self)

    def __abs__(self) -> Node:
        return self.graph.op("absolute", self)

    def __invert__(self) -> Node:
        return self.graph.op("invert", self)

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth value; use `where`")

    def cast(self, dtype: DType) -> Node:
        return self.graph.op("cast", self, dtype=dtype)

    def bitcast(self, dtype: DType) -> Node:
        return self.graph.op("bitcast", self, dtype=dtype)

    def where(self, chosen: Operand, otherwise: Operand, *, rare: bool = False) -> Node:
        return self.graph.op("where", self, chosen, otherwise, attr="rare" if rare else None)

    def is_const(self, value: complex) -> bool:
        return self.op == "const" and bool(self.attr == value)

    def __repr__(self) -> str:
        operands = ", ".join(f"%{arg.id}" for arg in self.args)
        detail = "" if self.attr is None else f"[{self.attr}]"
        return f"%{self.id} = {self.op}{detail}({operands}): {self.dtype}"


@dataclass(eq=False, repr=False)
class Loop:
    """For each lane: `while running: every variable = its update`, all at once.

    Make variables with `carry` (the first is the bool `running`), give each its entry in
    `updates`, then ask for a `result`. More variables may join later, if they do not depend on the
    loop's own results. Only those that a result needs are computed.
    """

    graph: Graph
    bit: int
    variables: list[Node] = field(default_factory=list)
    updates: dict[Node, Node] = field(default_factory=dict)

    @property
    def running(self) -> Node:
        return self.variables[0]

    def carry(self, initial: Node) -> Node:
        slot = (self, len(self.variables))
        variable = self.graph.intern(
            "carried", (initial,), initial.dtype, slot, initial.scopes | self.bit
        )
        self.variables.append(variable)
        return variable

    def result(self, variable: Node) -> Node:
        scopes = 0
        for carried, update in self.updates.items():
            scopes |= carried.scopes | update.scopes
        return self.graph.intern("result", (variable,), variable.dtype, self, scopes & ~self.bit)

    def __repr__(self) -> str:
        return f"loop{self.bit.bit_length()}"


@dataclass(eq=False, repr=False)
class Axis:
    """A long data axis, never unrolled: `index` runs over `range(length)`."""

    length: Node
    bit: int

    @property
    def index(self) -> Node:
        length = self.length
        return length.graph.intern("index", (length,), length.dtype, self, length.scopes | self.bit)

    def total(self, term: Node) -> Node:
        scopes = (term.scopes | self.length.scopes) & ~self.bit
        return term.graph.intern("total", (term, self.index), term.dtype, self, scopes)

    def __repr__(self) -> str:
        return f"axis{self.bit.bit_length()}"
