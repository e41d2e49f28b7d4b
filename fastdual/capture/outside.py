"""State that existed before the call. Every read of it is repeated, under guards, on later calls.

Floats become parameters and arrays become tables, so changing them compiles nothing. What shapes
the graph (types, small integers, strings, code) is guarded instead. Objects are followed by how
they were reached, not by identity, so a new lambda or a new instance reuses the kernel.
"""

from __future__ import annotations

import datetime
import enum
import itertools
import keyword
import types
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from fastdual_kernels.blocks import is_dense
from fastdual_kernels.graph import C128, F64, I64, DType, Graph, Node

from .. import arrays
from ..arrays.array import identical
from ..numbers import Dual, Number, Traced
from ..numbers.traced import is_machine_dtype, machine_dtype, outlived
from ..session import ACTIVE, GiveWay
from ..table import known
from .libraries import IMMUTABLE
from .outside_prologue import Prologue
from .outside_replay import Replay

MISSING: Any = object()

# Integers this small are counts, exponents and flags, and worth a kernel each.
_SMALL_INTEGER = 16
# Longer lists of floats go to the kernel as one table.
_MOST_PARAMETERS = 32
_MOST_PAIRED = 12

_BY_IDENTITY = (
    type,
    types.ModuleType,
    types.NoneType,
    types.EllipsisType,
    types.NotImplementedType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.MemberDescriptorType,
    types.GetSetDescriptorType,
    bool,
    enum.Enum,
    np.bool_,
    np.ufunc,
)
_BY_EQUALITY = (int, str, bytes)
# Equal values of these types can still differ, as two time zones or Decimal("1.0") and ("1.00") do.
_BY_SPELLING = (
    Fraction,
    Decimal,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    range,
    slice,
    frozenset,
    np.dtype,
    np.integer,
    np.datetime64,
    np.timedelta64,
    np.str_,
)
_BOUND = (types.BuiltinMethodType, types.MethodWrapperType)


class Outside:
    MISSING = MISSING

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.prologue = Prologue()
        self.feeds: list[str] = []  # the expression for each argument of the kernel
        self.array_names: dict[str, np.ndarray[Any, Any]] = {}
        self.shadows: list[arrays.Array] = []
        self.on_shadow: Callable[[Any], None] = lambda _: None
        self._replay = Replay(self.prologue, self.feeds)
        self._adopted: dict[str, Any] = {}
        self._slots: dict[int, str] = {}  # of real objects, by id
        self._originals: dict[int, tuple[str, Any]] = {}  # of shadows, by id: slot, first contents
        self._tables: dict[str, Node] = {}
        self._extents: dict[str, Traced] = {}

    def owns(self, value: Any) -> bool:
        return id(value) in self._slots

    def original(self, shadow: Any) -> Any:
        entry = self._originals.get(id(shadow))
        return None if entry is None else self.prologue.values[entry[0]]

    def attribute(self, owner: Any, name: str) -> Any:
        slot = self._source(owner)
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
            return self._read(f"{slot}.{name}", name)
        return self._read(self.prologue.call(getattr, slot, self.prologue.constant(name)), name)

    def class_attribute(self, kind: type, name: str) -> Any:
        key = self.prologue.constant(name)
        for base in kind.__mro__:
            members = vars(base)
            mutable = not base.__flags__ & IMMUTABLE
            if name in members:
                if not mutable:
                    return members[name]
                return self._read(f"{self._members(base)}[{key}]", name)
            if mutable:
                self.prologue.miss_if(f"{key} in {self._members(base)}")
        return MISSING

    def global_(self, function: types.FunctionType, name: str) -> Any:
        prologue = self.prologue
        key = prologue.constant(name)
        owner = self._source(function) if self.owns(function) else None
        for space in ("__globals__", "__builtins__"):
            names = getattr(function, space)
            slot = prologue.evaluate(f"{owner}.{space}") if owner else self._namespace(names)
            self._slots.setdefault(id(names), slot)
            if name in names:
                return self._read(f"{slot}[{key}]", name)
            prologue.miss_if(f"{key} in {slot}")
        raise NameError(f"name {name!r} is not defined", name=name)

    def cell(self, function: types.FunctionType, index: int) -> Any:
        cells = self.prologue.evaluate(f"{self._source(function)}.__closure__")
        return self._read(f"{cells}[{index}].cell_contents", function.__code__.co_freevars[index])

    def call(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> Any:
        sources = [self._source(arg) for arg in args]
        if kwargs:
            sources.append(f"**{self._source(dict(kwargs))}")
        expression = f"{self._source(function)}({', '.join(sources)})"
        token = ACTIVE.set(None)
        try:
            slot = self.prologue.evaluate(expression)
        finally:
            ACTIVE.reset(token)
        return self.adopt(slot)

    def concrete(self, value: Traced) -> Any:
        node = value.node
        if node.op == "const":
            plain = node.attr
        else:
            slot = self._replay.slot(node)
            plain = node.dtype.type(self.prologue.values[slot])
            if node.dtype.kind in "bi":
                self.prologue.miss_if(f"{slot} != {plain.item()}")
            else:
                self._guard_spelling(slot)
        return plain.item() if value.python else plain

    def table(self, array: np.ndarray[Any, Any]) -> Node:
        dtype = machine_dtype(array.dtype)
        if not self.owns(array):
            self.feeds.append(self.prologue.constant(np.array(array, dtype, order="C", ndmin=1)))
            return self.graph.table(dtype)
        return self._table(self._slots[id(array)], dtype)

    def extent(self, array: np.ndarray[Any, Any], axis: int) -> Traced:
        if not self.owns(array):
            return Traced(self.graph.const(array.shape[axis], I64), python=True, weak=True)
        slot = self.prologue.evaluate(f"{self._slots[id(array)]}.shape[{axis}]")
        if slot not in self._extents:
            self._extents[slot] = self._parameter(slot, I64, python=True)
        return self._extents[slot]

    def guard_distinct(self) -> None:
        """What was two objects must not become one: `is`, and a store, would tell."""
        groups = defaultdict(list)
        for slot in self._slots.values():
            value = self.prologue.values[slot]
            if slot in self._adopted:
                groups[getattr(value, "__code__", None) or type(value)].append(slot)
        for slots in groups.values():
            if len(slots) <= _MOST_PAIRED:
                for pair in itertools.combinations(slots, 2):
                    self.prologue.miss_if(" is ".join(pair))
            else:
                identities = ", ".join(f"id({slot})" for slot in slots)
                self.prologue.miss_if(f"len({{{identities}}}) != {len(slots)}")

    def adopt(self, slot: str) -> Any:
        """What the user's code sees of the value in `slot`."""
        if slot not in self._adopted:
            self._adopted[slot] = self._view(slot, self.prologue.values[slot])
        return self._adopted[slot]

    def guard_type(self, slot: str) -> None:
        kind = self.prologue.constant(type(self.prologue.values[slot]))
        self.prologue.miss_if(f"type({slot}) is not {kind}")

    def pin(self, value: Any) -> None:
        """Guard what is read from `value`, which was not reached through a guarded read."""
        self.adopt(self.prologue.evaluate(self.prologue.constant(value)))

    def guard_identity(self, value: Any) -> None:
        self.prologue.miss_if(f"{self._source(value)} is not {self.prologue.constant(value)}")

    def overlaps_another(self, shadow: arrays.Array) -> bool:
        slots = [self._originals[id(other)][0] for other in self.shadows if other is not shadow]
        own = self._originals[id(shadow)][0]
        tests = (self.prologue.call(np.may_share_memory, own, slot) for slot in slots)
        slot = self.prologue.evaluate(" or ".join([*tests, "False"]))
        self.prologue.miss_if(f"{slot} != {self.prologue.values[slot]}")
        return bool(self.prologue.values[slot])

    def guard_absent(self, owner: Any, name: str) -> None:
        self.prologue.miss_if(f"{self.prologue.constant(name)} in {self._source(owner)}.__dict__")

    def guard_array(self, slot: str) -> None:
        array = self.prologue.values[slot]
        self.guard_type(slot)
        dtype = self.prologue.constant(array.dtype)
        self.prologue.miss_if(f"{slot}.dtype is not {dtype} and {slot}.dtype != {dtype}")

    def _read(self, expression: str, name: str = "") -> Any:
        slot = self.prologue.evaluate(expression)
        if name and isinstance(self.prologue.values[slot], np.ndarray):
            self.array_names[name] = self.prologue.values[slot]
        return self.adopt(slot)

    def _members(self, kind: type) -> str:
        return self.prologue.constant(vars(kind))  # a live view

    def _namespace(self, names: dict[str, Any]) -> str:
        """The globals of a function made during capture: those of its maker, which we reached."""
        return self._slots.get(id(names)) or self.prologue.constant(names)

    def _view(self, slot: str, value: Any) -> Any:
        prologue = self.prologue
        kind = type(value)
        if isinstance(value, Number) and kind is not Dual:
            raise outlived()
        dtype = _parameter_dtype(value)
        if dtype is not None:
            self.guard_type(slot)
            if dtype == I64:
                prologue.miss_if(f"not {_SMALL_INTEGER} < abs({slot}) < {2**63}")
            return self._parameter(slot, dtype, python=not isinstance(value, np.generic))
        if _is_fixed(value):
            prologue.miss_if(f"{slot} is not {prologue.constant(value)}")
            return value
        if kind in _BY_EQUALITY:
            same, kind_name = prologue.constant(value), prologue.constant(kind)
            differs = f"type({slot}) is not {kind_name} or {slot} != {same}"
            prologue.miss_if(f"{slot} is not {same} and ({differs})")
            return value
        if isinstance(value, _BY_SPELLING):
            self._guard_spelling(slot)
            return value
        if kind is Dual:
            return self._dual(slot, value)
        if isinstance(value, tuple) and (kind is tuple or hasattr(kind, "_make")):
            items = self._items(slot, value)
            return tuple.__new__(kind, items)
        first = self._slots.setdefault(id(value), slot)
        if first != slot:
            prologue.miss_if(f"{slot} is not {first}")
            return self._adopted.get(first, value)
        return self._mutable(slot, value)

    def _mutable(self, slot: str, value: Any) -> Any:
        prologue = self.prologue
        kind = type(value)
        if kind is list:
            items = self._adopted[slot] = []  # registered first, as it may contain itself
            items += self._items(slot, value)
            self._originals[id(items)] = slot, list(items)
            return items
        if kind in (dict, OrderedDict):
            self.guard_type(slot)
            entries = self._adopted[slot] = kind()
            prologue.miss_if(f"list({slot}) != {prologue.constant(list(value))}")
            for key in value:
                entries[key] = self._read(f"{slot}[{prologue.constant(key)}]")
            self._originals[id(entries)] = slot, [*entries, *entries.values()]
            return entries
        if kind in (np.ndarray, np.memmap) and is_machine_dtype(value.dtype):
            self.guard_array(slot)
            prologue.miss_if(f"{slot}.ndim != {value.ndim}")
            array = arrays.captured(value, self)
            self.shadows.append(array)
            self.on_shadow(array.memory)
            self._originals[id(array)] = slot, None
            return array
        if kind is types.FunctionType:
            code = prologue.constant(value.__code__)
            prologue.miss_if(f"{slot}.__code__ is not {code} and {slot}.__code__ != {code}")
        elif kind is np.ndarray:
            self.guard_array(slot)
        elif kind is set:
            prologue.miss_if(f"{slot} != {prologue.constant(set(value))}")
        elif kind in _BOUND:
            prologue.miss_if(f"{slot}.__name__ != {prologue.constant(value.__name__)}")
        self.guard_type(slot)
        return value

    def _items(self, slot: str, sequence: Sequence[Any]) -> list[Any]:
        prologue = self.prologue
        self.guard_type(slot)
        prologue.miss_if(f"len({slot}) != {len(sequence)}")
        kinds = set(map(type, sequence))
        if len(sequence) <= _MOST_PARAMETERS or kinds not in ({float}, {np.float64}):
            return [self._read(f"{slot}[{i}]") for i in range(len(sequence))]
        prologue.miss_if(f"set(map(type, {slot})) != {prologue.constant(kinds)}")
        table = self._table(slot, F64)
        python = kinds == {float}
        loads = (self.graph.op("load", table, i, attr="inside") for i in range(len(sequence)))
        return [Traced(load, python, python) for load in loads]

    def _dual(self, slot: str, value: Dual) -> Dual:
        self.guard_type(slot)
        return Dual(self._read(f"{slot}.re"), self._read(f"{slot}.ep"))

    def _parameter(self, slot: str, dtype: DType, python: bool) -> Traced:
        self.feeds.append(slot)
        return Traced(self.graph.parameter(dtype), python, python)

    def _table(self, slot: str, dtype: DType) -> Node:
        if slot not in self._tables:
            value, dense = self.prologue.values[slot], slot
            # A later array that is not dense is refused by the quick entry, and copied then.
            if not (type(value) is np.ndarray and value.ndim and is_dense(value, dtype)):
                copy = self.prologue.call(np.ascontiguousarray, slot, self.prologue.constant(dtype))
                dense = self.prologue.evaluate(copy)
            self.feeds.append(dense)
            self._tables[slot] = self.graph.table(dtype)
        return self._tables[slot]

    def _guard_spelling(self, slot: str) -> None:
        value = self.prologue.values[slot]
        same, spelling = self.prologue.constant(value), self.prologue.constant(repr(value))
        self.prologue.miss_if(f"{slot} is not {same} and repr({slot}) != {spelling}")

    def _source(self, value: Any) -> str:
        """An expression for the plain object that `value` stands for, as it is now."""
        prologue = self.prologue
        if id(value) in self._slots:
            return self._slots[id(value)]
        slot, first_contents = self._originals.get(id(value), (None, None))
        if isinstance(value, Traced):
            plain = self._replay.slot(value.node)
            return plain if value.python else prologue.call(value.node.dtype.type, plain)
        if isinstance(value, Dual):
            raise GiveWay("a dual number is passed to code that cannot be followed")
        if isinstance(value, arrays.Array):
            return slot if slot and value.unmodified else self._array_source(value)
        if isinstance(value, (list, tuple, dict)):
            contents = [*value, *value.values()] if isinstance(value, dict) else list(value)
            if slot and _identical(contents, first_contents or ()):
                return slot
            listed = f"[{', '.join(map(self._source, contents))}]"
            return prologue.call(_container, prologue.constant(type(value)), listed)
        if isinstance(value, types.MethodType):
            parts = self._source(value.__func__), self._source(value.__self__)
            return prologue.call(types.MethodType, *parts)
        if isinstance(value, types.FunctionType) and (value.__closure__ or value.__defaults__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            state = (value.__defaults__, value.__kwdefaults__, cells)
            code, names = prologue.constant(value.__code__), self._namespace(value.__globals__)
            return prologue.call(_function, code, names, *map(self._source, state))
        return prologue.constant(value)

    def _array_source(self, array: arrays.Array) -> str:
        plain = arrays.unwrap(array)
        if plain is not None:
            return f"{self.prologue.constant(plain.copy())}.copy()"
        elements, shape, rows = arrays.scalars(array)
        if rows is not None:
            raise GiveWay("a long computed array is passed to code that cannot be followed")
        dtype = self.prologue.constant(array.dtype)
        return f"{self.prologue.call(np.array, self._source(elements), dtype)}.reshape({shape})"


def _parameter_dtype(value: Any) -> DType | None:
    kind = type(value)
    if kind is float or kind is complex:
        return F64 if kind is float else C128
    if kind is int or isinstance(value, np.signedinteger):
        large = not isinstance(value, np.timedelta64) and _SMALL_INTEGER < abs(int(value)) < 2**63
        return I64 if large else None
    if isinstance(value, np.inexact) and is_machine_dtype(value.dtype):
        return machine_dtype(value.dtype)
    return None


def _is_fixed(value: Any) -> bool:
    """Whether `value` means something by being that very object."""
    if type(value) is types.BuiltinFunctionType:
        return isinstance(value.__self__, (types.ModuleType, types.NoneType))
    return type(value) is object or isinstance(value, _BY_IDENTITY) or known(value) is not None


def _identical(first: Sequence[Any], second: Sequence[Any]) -> bool:
    nested = any(isinstance(item, (list, dict, arrays.Array)) for item in first)
    return not nested and identical(first, second)


def _container(kind: Any, contents: list[Any]) -> Any:
    if issubclass(kind, dict):
        half = len(contents) // 2
        return kind(zip(contents[:half], contents[half:], strict=True))
    return tuple.__new__(kind, contents) if issubclass(kind, tuple) else kind(contents)


def _function(
    code: types.CodeType, names: dict[str, Any], defaults: Any, keywords: Any, cells: list[Any]
) -> types.FunctionType:
    function = types.FunctionType(code, names, None, defaults, tuple(map(types.CellType, cells)))
    function.__kwdefaults__ = keywords
    return function
