"""The text of one LLVM module: types, constants, instructions and their source lines."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..graph import BOOL, F32, F64, I32, I64, DType, Origin

_SCALARS = {BOOL: "i1", I32: "i32", I64: "i64", F32: "float", F64: "double"}
_SUFFIXES = {BOOL: "i1", I32: "i32", I64: "i64", F32: "f32", F64: "f64"}
_LONGEST_BLOCK = 500
UNLIKELY = '!prof !{!"branch_weights", i32 1, i32 100000}'


class Value(NamedTuple):
    """An operand. With one lane it is a scalar."""

    name: str
    dtype: DType
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_of(self.dtype, self.lanes)

    @property
    def suffix(self) -> str:
        return (f"v{self.lanes}" if self.lanes > 1 else "") + _SUFFIXES[self.dtype]

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def type_of(dtype: DType, lanes: int = 1) -> str:
    return _SCALARS[dtype] if lanes == 1 else f"<{lanes} x {_SCALARS[dtype]}>"


def stored_type(dtype: DType, lanes: int = 1) -> str:
    return type_of(dtype, lanes).replace("i1", "i8")


def _literal(value: Any, dtype: DType) -> str:
    if dtype.kind == "f":
        return f"0x{struct.pack('>d', dtype.type(value)).hex()}"
    return str(bool(value)).lower() if dtype == BOOL else str(int(value))


def constant(value: Any, dtype: DType, lanes: int = 1) -> Value:
    text = _literal(value, dtype)
    return Value(text if lanes == 1 else f"splat ({_SCALARS[dtype]} {text})", dtype, lanes)


def listed(values: Iterable[Any], dtype: DType) -> str:
    return ", ".join(f"{_SCALARS[dtype]} {_literal(value, dtype)}" for value in values)


def vector(values: Sequence[Any], dtype: DType) -> Value:
    if len(values) == 1:
        return constant(values[0], dtype)
    return Value(f"<{listed(values, dtype)}>", dtype, len(values))


class Text:
    """With `marked`, each instruction's line number is the position of its origin in `origins`."""

    def __init__(self, marked: bool = False) -> None:
        self.lines: list[str] = []
        self.globals: dict[str, str] = {}
        self.block = "entry"
        self.origin: Origin | None = None
        self.origins: dict[Origin | None, int] = {}
        self.rarity = 0  # of the rare arms that we are inside
        self._marked = marked
        self._count = self._block_start = 0

    def label(self, stem: str) -> str:
        return self.name("rare" if self.rarity else stem)

    def name(self, stem: str = "v") -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def do(self, instruction: str) -> None:
        if self._marked:
            line = self.origins.setdefault(self.origin, len(self.origins) + 1)
            instruction += f", !dbg !DILocation(line: {line}, scope: !1)"
        self.lines.append(f"  {instruction}")

    def let(self, instruction: str) -> str:
        name = self.name("%v")
        self.do(f"{name} = {instruction}")
        return name

    def value(self, instruction: str, dtype: DType, lanes: int = 1) -> Value:
        return Value(self.let(instruction), dtype, lanes)

    def like(self, example: Value, instruction: str) -> Value:
        return Value(self.let(instruction), example.dtype, example.lanes)

    def start(self, label: str) -> None:
        self.block, self._block_start = label, len(self.lines)
        self.lines.append(f"{label}:")

    def enter(self, label: str) -> None:
        self.do(f"br label %{label}")
        self.start(label)

    def leave_if(self, condition: str, status: str) -> None:
        leave, stay = self.name("rare"), self.label("usual")
        self.do(f"br i1 {condition}, label %{leave}, label %{stay}, {UNLIKELY}")
        self.start(leave)
        self.do(f"ret i64 {status}")
        self.start(stay)

    def end_long_block(self) -> None:
        """LLVM takes more than linear time in the length of a block."""
        if len(self.lines) - self._block_start > _LONGEST_BLOCK:
            self.enter(self.label("more"))

    def reserve(self) -> int:
        """The position of a line that can be written only later, as a loop's phi."""
        self.lines.append("")
        return len(self.lines) - 1

    def call(self, function: str, result: Value, *arguments: Value | str) -> Value:
        """Call and declare `function`, which returns the type of `result`."""
        types = (a.type if isinstance(a, Value) else a.rsplit(" ", 1)[0] for a in arguments)
        self.globals.setdefault(function, f"declare {result.type} @{function}({', '.join(types)})")
        return self.like(
            result, f"call {result.type} @{function}({', '.join(map(str, arguments))})"
        )

    def shuffle(self, first: Value, second: Value | None, picks: Sequence[int]) -> Value:
        if first.lanes == 1:
            single = f"<1 x {first.type}>"
            source = f"{single} {self.let(f'insertelement {single} poison, {first}, i64 0')}"
            operands = f"{source}, {single} poison"
        elif len(picks) == 1:
            return self.value(f"extractelement {first}, i64 {picks[0]}", first.dtype)
        else:
            operands = f"{first}, {second or f'{first.type} poison'}"
        return self.value(
            f"shufflevector {operands}, {vector(picks, I32)}", first.dtype, len(picks)
        )

    def splat(self, scalar: Value, lanes: int) -> Value:
        return scalar if lanes == 1 else self.shuffle(scalar, None, [0] * lanes)

    def joined(self, parts: Sequence[Value]) -> Value:
        """Vectors of one type, end to end, padded to a power of two of them."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.shuffle(a, b, range(2 * a.lanes)) for a, b in pairs]
        return parts[0]

    def any(self, masks: Sequence[Value]) -> str:
        mask = masks[0]
        for other in masks[1:]:
            mask = self.like(mask, f"or {mask}, {other.name}")
        if mask.lanes == 1:
            return mask.name
        return self.let(f"icmp ne i{mask.lanes} {self.let(f'bitcast {mask} to i{mask.lanes}')}, 0")

    def not_all(self, masks: Sequence[Value]) -> Value:
        """The lanes on which one of the masks is false."""
        mask = masks[0]
        for other in masks[1:]:
            mask = self.like(mask, f"and {mask}, {other.name}")
        return self.like(mask, f"xor {mask}, {constant(True, BOOL, mask.lanes).name}")

    def load(self, pointer: str, dtype: DType, lanes: int = 1) -> Value:
        kind = stored_type(dtype, lanes)
        name = self.let(f"load {kind}, ptr {pointer}, align 1")
        if dtype == BOOL:
            name = self.let(f"icmp ne {kind} {name}, zeroinitializer")
        return Value(name, dtype, lanes)

    def store(self, pointer: str, value: Value, streaming: bool = False) -> None:
        kind = stored_type(value.dtype, value.lanes)
        name = self.let(f"zext {value} to {kind}") if value.dtype == BOOL else value.name
        size = value.lanes * value.dtype.itemsize
        how = f"{size}, !nontemporal !{{i32 1}}" if streaming and size >= 16 else "1"
        self.do(f"store {kind} {name}, ptr {pointer}, align {how}")

    def offset(self, pointer: str, dtype: DType, index: int | str) -> str:
        if index == 0:
            return pointer
        return self.let(f"getelementptr {stored_type(dtype)}, ptr {pointer}, i64 {index}")
