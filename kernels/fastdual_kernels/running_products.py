"""A power whose exponent advances with a loop's counter, as in a series, becomes a running product.

After k passes its error is at most k units in the last place.
"""

from __future__ import annotations

from collections.abc import Sequence

from .graph import Loop, Node
from .maths import Maths
from .maths.builder import INF, tiny, whole
from .maths.powers import MOST_PRODUCTS, lowered_power


class RunningProducts:
    def __init__(self, maths: Maths) -> None:
        self._maths = maths
        self._made: dict[tuple[Node, Node], Node] = {}

    def replacement(self, node: Node, args: Sequence[Node]) -> Node | None:
        """For `node` of the old graph, whose operands in the new one are `args`."""
        if node.op not in ("power", "power_term") or node.dtype.kind != "f":
            return None
        place = node.op == "power_term"
        (base, exponent), line = (
            args[place : place + 2],
            _line(node.args[place + 1], args[place + 1]),
        )
        if line is None or line[0] is None or not 0 < abs(line[2]) <= MOST_PRODUCTS:
            return None
        m, loop, (_, first, step) = self._maths, line[0], line
        # Loops with later bits are nested inside this one.
        if base.scopes & m.graph.loop_bits >= loop.bit:
            return None
        if (base, exponent) not in self._made:
            m.graph.savings["powers of a loop's counter as running products"] += 1
            guard, m.guard = m.guard, []  # it starts outside the loop, and other nodes share it
            product = self._made[base, exponent] = loop.carry(m.power(base, first))
            loop.updates[product] = product * m.power(base, step)
            m.guard = guard
        product = self._made[base, exponent]
        has_left_range = ~((abs(product) >= tiny(product)) & (abs(product) < INF))
        product = m.rarely(has_left_range, m.power(base, exponent), product)
        return (
            lowered_power(m, args[0], base, exponent, whole(args[3]), product) if place else product
        )


def _line(old: Node, new: Node, depth: int = 0) -> tuple[Loop | None, Node, float] | None:
    """If the value steps evenly with a counter: the new loop, the first value, and the step."""
    if not old.scopes & old.graph.loop_bits:
        return None, new, 0
    if old.op == "carried" and old.dtype.kind == "i":
        update = old.attr[0].updates.get(old, old)
        if (
            update.op in ("add", "subtract")
            and update.args[0] is old
            and update.args[1].op == "const"
        ):
            return (
                new.attr[0],
                new.args[0],
                int(update.args[1].attr) * (1 if update.op == "add" else -1),
            )
    is_linear = old.op in ("add", "subtract", "multiply") and old.args[1].op == "const"
    if (
        depth > 6
        or new.op != old.op
        or not (is_linear or (old.op == "cast" and old.args[0].dtype.kind == "i"))
    ):
        return None
    inner = _line(old.args[0], new.args[0], depth + 1)
    if inner is None or (is_linear and old.args[1].attr % 0.5):  # other steps would be rounded
        return None
    loop, first, step = inner
    first = new.graph.op(new.op, first, *new.args[1:], dtype=new.dtype)
    return loop, first, step * float(old.args[1].attr) if old.op == "multiply" else step
