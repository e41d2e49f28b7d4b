"""Which values need a vector, how wide it is, and how many of them an iteration works on."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import F32, F64, Node
from ..target import Target

_FEWEST_FOR_FOUR = 8  # less work than this is limited by memory alone
_MOST_INSTRUCTIONS = 2000  # beyond this, copies cost compile time and gain little
_WAITS = {"divide": 4, "sqrt": 5, "assume": 0, "bitcast": 0, "negative": 0}  # in multiplications


def varying(nodes: Sequence[Node]) -> set[Node]:
    """Of `nodes`, in order, those that differ from lane to lane."""
    found: set[Node] = set()
    count = -1
    while count != len(found):
        count = len(found)
        for node in nodes:
            sources = node.args
            if node.op == "carried":
                loop = node.attr[0]
                sources = (*sources, loop.running, loop.updates.get(node, node))
            elif node.op == "result":  # its loop runs as a whole
                sources = tuple(node.attr.variables)
            if node.op in ("input", "position") or not found.isdisjoint(sources):
                found.add(node)
    return found


def lane_count(wide: set[Node], target: Target) -> int:
    singles = sum(node.dtype == F32 for node in wide)
    doubles = sum(node.dtype == F64 for node in wide)
    return target.vector_bits // (32 if singles > doubles else 64)


def copy_count(wide: set[Node], streams: int, target: Target) -> int:
    """Independent vectors hide each other's latency, until the code or the spills grow too much."""
    if len(wide) < _FEWEST_FOR_FOUR:
        return 2 if streams <= 24 else 1
    choices = [(4, 16), (2, 24 if target.name == "avx512" else 48)]
    if _is_one_chain(wide):
        choices.insert(0, (6, 4))
    for copies, most_streams in choices:
        if len(wide) * copies <= _MOST_INSTRUCTIONS and streams <= most_streams:
            return copies
    return 1


def _is_one_chain(wide: set[Node]) -> bool:
    """Whether most operations wait for another. In a loop, more lanes also mean more passes."""
    depths: dict[Node, int] = {}
    for node in sorted(wide, key=lambda node: node.id):
        if node.op == "carried":
            return False
        wait = _WAITS.get(node.op, 1)
        operands = node.args[:1] if node.op == "assume" else node.args
        depths[node] = wait + max((depths.get(arg, 0) for arg in operands), default=0)
    return len(wide) > 40 and max(depths.values()) > 0.38 * len(wide)
