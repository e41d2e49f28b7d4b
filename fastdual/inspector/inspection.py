"""The kernel behind one call, in each of its forms, as lines that know their source."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastdual_kernels import machine
from fastdual_kernels.emit import Form, Module, emitted
from fastdual_kernels.graph import Node, Origin, Program, ordered
from fastdual_kernels.kernel import Kernel
from fastdual_kernels.lowering import lowered
from fastdual_kernels.target import named_target

from ..errors import FastdualError
from ..numbers import Dual
from ..records import DualArray
from ..transforms import Transform, vectorize


class Line(NamedTuple):
    text: str
    origin: Origin | None = None


class Inspection:
    def __init__(
        self, g: Any, args: Sequence[Any], kwargs: dict[str, Any], target: str | None, scalar: bool
    ) -> None:
        if not hasattr(g, "specialise"):
            g, args = vectorize(g), [_as_batch(arg) for arg in args]
        self.transform: Transform = g
        self.args, self.found, self.scalar = args, g.specialise(args, kwargs), scalar
        self._target = None if target is None else named_target(target)

    @property
    def kernel(self) -> Kernel:
        if self.found.kernel is None:
            origin, cause = self.found.reasons[0]
            place = f" ({origin.file}, line {origin.line})" if origin else ""
            raise FastdualError(
                f"there is no code to show: it runs point by point, because {cause}{place}"
            )
        kernel: Kernel = self.found.kernel.kernels[0]
        return kernel.by_element if self.transform.leading_axes and self.found.shape else kernel

    @property
    def target(self) -> Any:
        return self._target or self.kernel.target

    @cached_property
    def lowered(self) -> Program:
        return lowered(self.kernel.program, self.target, general=self.scalar)

    @cached_property
    def module(self) -> Module:
        is_scalar = self.scalar and not self.lowered.sums
        streams = not is_scalar and self.kernel.streams(self.found.shape)
        return emitted(self.lowered, self.target, Form(is_scalar, marked=True, streaming=streams))

    def graph(self, program: Program) -> list[Line]:
        nodes = [node for node in ordered(program.roots) if node.op != "const"]
        names = {node: f"%{i}" for i, node in enumerate(nodes)}

        def name(node: Node) -> str:
            return names.get(node) or str(node.attr)

        lines = []
        for node in nodes:
            has_detail = (
                node.op in ("input", "parameter", "table", "foreign", "where")
                and node.attr is not None
            )
            detail = (
                f"[{node.attr[0] if node.op == 'input' and not node.attr[1] else node.attr}]"
                * has_detail
            )
            operands = ", ".join(map(name, node.args))
            if node.op == "carried":
                operands += f" then {name(node.attr[0].updates.get(node, node))}"
            lines.append(
                Line(f"{names[node]} = {node.op}{detail}({operands}) : {node.dtype}", node.origin)
            )
        results = [*(out.nodes for out in program.outputs), *([total] for total in program.sums)]
        lines += (Line(f"return {', '.join(map(name, result))}") for result in results)
        return (
            lines
            if program.flag is None
            else [*lines, Line(f"look closer where {name(program.flag)}")]
        )

    def llvm(self, module: Module, whole: bool) -> list[Line]:
        lines, is_shown = [], whole
        for text in module.ir.splitlines():
            if text.startswith("!") or (not whole and text == "}"):
                break
            if not whole and text.endswith(":"):
                is_shown = not text.startswith(("rare", "entry", "end")) or (
                    text == "entry:" and module.lanes == 1
                )
            mark = re.search(r", !dbg !DILocation\(line: (\d+), scope: !1\)| !dbg !1", text)
            origin = module.origins[int(mark[1]) - 1] if mark and mark[1] else None
            text = text.replace(mark[0], "") if mark else text
            if is_shown:
                lines.append(Line(text if whole else _readable(text), origin))
        return lines

    @cached_property
    def _assembly(self) -> str:
        return machine.assembly(self.module.ir, self.target)

    def native(self, whole: bool) -> list[Line]:
        """By default the blocks of the batch loop that are not rare, or all if there is no loop."""
        constants = _constants(self._assembly)
        body = self._assembly.partition("\nbody:")[2].partition(".Lfunc_end")[0]
        blocks: list[tuple[str, list[Line]]] = [("", [])]
        origin = None
        for text in (
            self._assembly.partition("\t.section\t.debug")[0] if whole else body
        ).splitlines():
            code, comment = (*re.split(r"\s*(?:#\s|//\s)", text + " ", maxsplit=1), "")[:2]
            if place := re.match(r"\s*\.loc\s+\d+ (\d+)", code):
                origin = self.module.origins[int(place[1]) - 1] if int(place[1]) else origin
            elif code.startswith(".LBB") or comment.startswith("%bb."):
                blocks.append((comment, [Line(code.strip())] if code.strip() else []))
            elif not code.strip():
                blocks[-1] = blocks[-1][0] + comment, blocks[-1][1]
            elif re.match(r"\s+[a-z]", code):
                words = code.split(None, 1)
                shown = f"    {words[0]:<13} {''.join(words[1:]).strip()}".rstrip()
                if not whole:
                    shown = re.sub(
                        r"(\.LCPI\w+)\(%rip\)", lambda m: constants.get(m[1], m[0]), shown
                    )
                    shown = re.sub(r"(?<=movabsq       )\$(-?\d{19})", _as_double, shown)
                blocks[-1][1].append(Line(shown, origin))
            elif whole and not re.match(r"\s*\.(cfi|Ltmp|file)", code):
                blocks[-1][1].append(Line(text.rstrip()))
        usual = [block for block in blocks if whole or "%rare" not in block[0]]
        looping = [
            block for block in usual if "Loop" in block[0] and not whole and self.module.lanes > 1
        ]
        return [line for _, lines in looping or usual for line in lines]


def _as_batch(value: Any) -> Any:
    """A scalar that would otherwise be folded in, or be a parameter."""
    if isinstance(value, Dual):
        return DualArray([value.re], [value.ep])
    return np.array([value]) if isinstance(value, (int, float, complex, np.number)) else value


def _readable(text: str) -> str:
    text = re.sub(
        r"0x[0-9a-f]{16}", lambda m: repr(struct.unpack(">d", bytes.fromhex(m[0][2:]))[0]), text
    )
    return re.sub(r", align 1$|, !prof .*", "", re.sub(r"splat \(\w+ ([^)]*)\)", r"\1", text))


def _as_double(bits: re.Match[str]) -> str:
    return f"${struct.unpack('d', struct.pack('q', int(bits[1])))[0]!r}"


def _constants(assembly: str) -> dict[str, str]:
    """Each entry of the constant pool that is one number, or one repeated."""
    found = {}
    for label, data in re.findall(
        r"^(\.LCPI\w+):.*\n((?:\s+\.(?:quad|long|xword|word).*\n)+)", assembly, re.M
    ):
        numbers = set(re.findall(r"(?:double|float) (\S+)", data))
        if len(numbers) == 1:
            found[label] = f"[{float(numbers.pop().replace('+Inf', 'inf'))!r}]"
    return found
