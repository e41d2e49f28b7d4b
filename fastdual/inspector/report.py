"""`explain`: the short story of one compilation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastdual_kernels.emit.widths import varying
from fastdual_kernels.graph import Node, Program, ordered

from .inspection import Inspection, Line
from .listing import Listing, source_of

_LOGGING = ("log", "power", "power_term")
_IDLE = ("const", "input", "parameter", "table", "seed", "stop", "assume")
_KINDS = {
    "calls": r"call|bl$|blr",
    "branches": r"j|b$|b\.|cb|tb",
    "fused": r"vfn?m(add|sub)|fml[as]|fn?m(add|sub)",
    "divisions and roots": r"v?(div|sqrt)|f(div|sqrt)",
    "arithmetic": r"v?(add|sub|mul|min|max)[ps][sd]|f(add|sub|mul)|vscalef|vget",
    "moves": r"v?mov|v?p?broadcast|ld|st|dup",
    "shuffles": r"v?(perm|shuf|unpck|pshuf|insert|extract)|zip|uzp|trn",
    "masks": r"k|v?cmp.*p[sd]|v?p?blend|vpcmp|vptest|fcm|bsl|bi[tf]",
}


def explain(g: Any, /, *args: Any, target: str | None = None, **kwargs: Any) -> str:
    """What was compiled for this call, what each step saved, and what is not on the vector path."""
    rows = _rows(Inspection(g, args, kwargs, target, False))
    return Listing.of([Line(f"{title:<12}{text}") for title, text in rows], "text")


def _type(value: Any) -> str:
    is_array = getattr(value, "ndim", 0) > 0 and hasattr(value, "dtype")
    return (
        f"{value.dtype if type(value) is np.ndarray else type(value).__name__}{list(value.shape)}"
        if is_array
        else type(value).__name__
    )


def _work(program: Program) -> list[Node]:
    return [node for node in ordered(program.roots) if node.op not in _IDLE]


def _rows(inspection: Inspection) -> Iterator[tuple[str, str]]:
    found = inspection.found
    yield "call", f"{inspection.transform.__name__}({', '.join(map(_type, inspection.args))})"
    yield from (("chosen", note) for note in found.notes)
    if found.captured is not None and found.program is not None:
        yield from _passes(inspection, found.captured, found.program)
        yield from _code(inspection)
    for origin, cause in dict.fromkeys(found.reasons):
        scope = "every point runs" if found.program is None else "some points may run"
        place = f"line {origin.line} of {origin.file} ({source_of(origin)}): " if origin else ""
        yield (
            "slow path",
            f"{place}{scope} one by one, because {cause}; move that out of the function",
        )
    if not found.reasons:
        yield "slow path", "none"


def _passes(
    inspection: Inspection, captured: Program, program: Program
) -> Iterator[tuple[str, str]]:
    live, final, low = _work(captured), _work(program), _work(inspection.lowered)
    savings = captured.graph.savings + program.graph.savings
    made = sum(node.op not in _IDLE for node in captured.graph)
    yield (
        "recorded",
        f"{made} operations, derivatives included; {savings['folded']} "
        f"more were folded and {savings['shared']} shared",
    )
    yield (
        "pruned",
        f"{made - len(live)} were dead; the other {len(live)} become {len(final)}, "
        "once merged and with any checks for ties",
    )
    yield "lowered", f"{len(low)} operations, with the maths routines written out"
    wide = varying(ordered(inspection.lowered.roots))
    bits = inspection.lowered.graph.loop_bits
    if wide:
        yield (
            "hoisted",
            f"{sum(n not in wide for n in low)} depend on no point, and run outside the batch loop",
        )
    if bits and any(node.scopes & bits for node in low):
        yield (
            "hoisted",
            f"{sum(not n.scopes & bits for n in low)} do not change "
            "in the function's loops, and run outside them",
        )
    for what, count in inspection.lowered.graph.savings.items():
        if what not in ("folded", "shared"):
            yield "cheaper", f"{what}: {count}"
    angles = [{n.args[0] for n in final if n.op == op} for op in ("sin", "cos")]
    if angles[0] & angles[1]:
        yield "cheaper", f"sines and cosines that share a reduction: {len(angles[0] & angles[1])}"
    powers = {n.args[1:3] if n.op == "power_term" else n.args for n in final if n.op in _LOGGING}
    bases = Counter(base for base, *exponent in powers if not exponent or _needs_log(*exponent))
    if shared := sum(count for count in bases.values() if count > 1):
        yield "cheaper", f"powers and logarithms that share their base's log: {shared}"
    for node in final:
        if node.op == "foreign":
            line = f"line {node.origin.line}: " if node.origin else ""
            yield (
                "scalar",
                f"{line}{node.attr} is called lane by lane; write "
                "it in functions that fastdual knows",
            )


def _needs_log(exponent: Node) -> bool:
    return exponent.op != "const" or bool(exponent.attr.real % 0.5)


def _code(inspection: Inspection) -> Iterator[tuple[str, str]]:
    module, found = inspection.module, inspection.found
    yield "vectors", f"{inspection.target.name}: {module.lanes} lanes, {module.copies} at a time"
    lines = [line.text for line in inspection.native(whole=False) if line.text.startswith(" ")]
    kinds = Counter(
        next((k for k, p in _KINDS.items() if re.match(p, line.split()[0])), "other")
        for line in lines
    )
    calls = kinds.pop("calls", 0)
    spills = sum(bool(re.search(r"\(%r[sb]p\)|\[sp", line)) for line in lines)
    mix = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    yield "hot loop", f"{len(lines)} instructions for {module.step} points: {mix}"
    yield "", f"{spills} use the stack, {calls} are calls"
    kernels = found.kernel.kernels
    origin = "read from the cache" if inspection.kernel.compiled[1].cached else "newly compiled"
    yield (
        "compiled",
        f"{len(kernels)} kernel{'s' * (len(kernels) > 1)} in "
        f"{found.seconds * 1e3:.0f} ms, {origin}",
    )
