"""Emits each node when it is first needed: loops as loops, and costly arms behind a branch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..graph import BOOL, LANE, SEEDED, Loop, Node
from ..graph.graph import COMPARISONS
from ..target import Target
from .arms import Arm
from .instructions import gather, instruction
from .text import UNLIKELY, Text, Value, constant

Copies = list[Value]  # a scalar alone, or one vector for each copy


class Schedule:
    """`source` gives the values of inputs, parameters and the like; `tables` holds pointers."""

    def __init__(
        self,
        text: Text,
        target: Target,
        nodes: Sequence[Node],
        wide: set[Node],
        shape: tuple[int, int],
        source: Callable[[Node], Copies],
        on_repeat: Callable[[int], None],
    ) -> None:
        self.values: dict[Node, Copies] = {}
        self.tables: dict[Node, str] = {}
        self.arms: dict[Node, list[Arm]] = {}
        self._entered: list[Arm] = []
        self._text, self._target, self._wide = text, target, wide
        self._lanes, self._copies = shape
        self._source, self._on_repeat = source, on_repeat
        self._splats: dict[Value, Value] = {}
        self._met: set[Value] = set()
        self._open = LANE | SEEDED
        self._assumed: dict[bool, Copies] = {}  # what is yet to be verified, wide and not
        self._variables: dict[Loop, list[Node]] = defaultdict(list)
        self._results: dict[Loop, list[Node]] = defaultdict(list)
        for node in nodes:
            if node.op == "carried":
                self._variables[node.attr[0]].append(node)
            elif node.op == "result":
                self._results[node.attr].append(node)

    def vectors(self, node: Node) -> Copies:
        self.need([node])
        return self._operand(node, True)

    def need(self, roots: Iterable[Node]) -> None:
        values = self.values
        stack = list(roots)[::-1]
        while stack:
            node = stack[-1]
            if node not in values and (arm := self._arm_around(node)):
                self._arm(arm)
            waiting = node not in values and [n for n in self._needs(node) if n not in values]
            if waiting:
                stack += sorted(waiting, key=lambda n: -n.id)
            elif stack.pop() not in values:
                self._text.origin = node.origin
                self._emit(node)

    def hoist(self, roots: Iterable[Node], uniform_only: bool = False) -> None:
        """Emit all that `roots` need and that can be computed here, outside of further loops."""
        found, seen, stack = [], set(), list(roots)
        while stack:
            node = stack.pop()
            if node in seen or node in self.values:
                continue
            seen.add(node)
            if not node.scopes & ~self._open and not (uniform_only and node in self._wide):
                found.append(node)
                continue
            stack += self._needs(node)
            if node.op == "carried":
                stack.append(node.attr[0].updates.get(node, node))
            elif node.op == "result":
                stack += self._variables[node.attr]
        self.need(sorted(found, key=lambda node: node.id))

    def verify(self) -> None:
        """Leave the body if an assumption has failed since the last time."""
        text = self._text
        while self._assumed:
            text.leave_if(text.any([text.not_all(self._assumed.popitem()[1])]), "2")

    def _assume(self, condition: Node) -> None:
        """A comparison under the mask of those before it is one instruction."""
        wide, masks = condition in self._wide, self.values[condition]
        if masks[0] in self._met:
            return
        if not (self._text.rarity or self._entered) and self._open == LANE | SEEDED:  # on all paths
            self._met.add(masks[0])
        if wide in self._assumed:
            pairs = zip(self._assumed[wide], masks, strict=True)
            masks = [self._text.like(a, f"and {a}, {b.name}") for a, b in pairs]
        self._assumed[wide] = masks

    def _needs(self, node: Node) -> Sequence[Node]:
        if node.op == "result":
            return [variable.args[0] for variable in self._variables[node.attr]]
        if node.op == "where" and node.attr:
            return [*_tested(node.args[0]), node.args[2]]
        return node.args

    def _operand(self, node: Node, wide: bool) -> Copies:
        values = self.values[node]
        if not wide or node in self._wide:
            return values
        if node.op == "const":
            return [constant(node.attr, node.dtype, self._lanes)] * self._copies
        return [self._splats[values[0]]] * self._copies

    def _define(self, node: Node, values: Copies) -> None:
        self.values[node] = values
        if node not in self._wide and node.op != "const" and values:
            self._splats[values[0]] = self._text.splat(values[0], self._lanes)

    def _emit(self, node: Node) -> None:
        text, wide = self._text, node in self._wide
        if node.op == "const":
            values = [constant(node.attr, node.dtype)]
        elif node.op in ("input", "parameter", "position", "table", "length"):
            values = self._source(node)
        elif node.op == "result":
            return self._loop(node.attr)
        elif node.op == "carried":
            raise AssertionError("a loop's variable is used outside of it")
        elif node.op == "load":
            table = self.tables[node.args[0]]
            values = [gather(text, table, node.dtype, i) for i in self.values[node.args[1]]]
        elif node.op == "where" and node.attr:
            values = self._rare(node)
        elif node.op == "assume":
            self._assume(node.args[1])
            values = self._operand(node.args[0], wide)
        else:
            operands = zip(*(self._operand(arg, wide) for arg in node.args), strict=True)
            values = [instruction(text, self._target, node, args) for args in operands]
        self._define(node, values)
        if node.dtype != BOOL:
            text.end_long_block()

    def _rare(self, node: Node) -> Copies:
        text, wide = self._text, node in self._wide
        condition, arm, otherwise = node.args
        usual, known = self._operand(otherwise, wide), len(self.values)
        self.need([condition])
        is_needed = text.any(self.values[condition])
        self._forget(known)  # found again if it is needed, so that no mask is kept meanwhile

        def blended() -> Copies:
            self.need([condition, arm])
            text.origin = node.origin
            operands = zip(*(self._operand(arg, wide) for arg in node.args), strict=True)
            return [instruction(text, self._target, node, args) for args in operands]

        return self._only_if(is_needed, blended, usual, is_rare=True)

    def _arm_around(self, node: Node) -> Arm | None:
        """The outermost that is yet to be entered. Rare code is not worth more branches."""
        arms = () if self._text.rarity else self.arms.get(node, ())
        return next((arm for arm in arms if not any(arm is e for e in self._entered)), None)

    def _arm(self, arm: Arm) -> None:
        text, wanted, stack, seen = self._text, [arm.condition], list(arm.results), set()
        while stack:
            if (node := stack.pop()) not in arm.members:
                wanted.append(node)
            elif node not in seen:
                seen.add(node)
                stack += self._needs(node)
        self.need(sorted(wanted, key=lambda node: node.id))
        masks = self.values[arm.condition]
        is_needed = text.any(masks) if arm.truth else text.any([text.not_all(masks)])

        def results() -> Copies:
            self._entered.append(arm)
            self.need(arm.results)
            self._entered.pop()
            return [value for node in arm.results for value in self.values[node]]

        zeros = [
            constant(0, node.dtype, self._lanes)
            for node in arm.results
            for _ in range(self._copies)
        ]
        merged = self._only_if(is_needed, results, zeros, is_rare=False)
        for i, node in enumerate(arm.results):
            self.values[node] = merged[i * self._copies : (i + 1) * self._copies]

    def _only_if(
        self, condition: str, compute: Callable[[], Copies], otherwise: Copies, is_rare: bool
    ) -> Copies:
        text, known = self._text, len(self.values)
        done, before = text.label("usual"), text.block
        text.rarity += is_rare
        inside = text.label("arm")
        text.do(f"br i1 {condition}, label %{inside}, label %{done}" + f", {UNLIKELY}" * is_rare)
        text.start(inside)
        assumed, self._assumed = self._assumed, {}
        values = compute()
        self.verify()
        self._assumed = assumed
        text.rarity -= is_rare
        self._forget(known)
        last = text.block
        text.enter(done)
        return [
            text.like(a, f"phi {a.type} [{a.name}, %{last}], [{b.name}, %{before}]")
            for a, b in zip(values, otherwise, strict=True)
        ]

    def _forget(self, known: int) -> None:
        while len(self.values) > known:
            self.values.popitem()

    def _loop(self, loop: Loop) -> None:
        text = self._text
        variables = self._variables[loop]
        updates = [loop.updates.get(variable, variable) for variable in variables]
        self.hoist(updates)
        self.verify()  # a loop might not end on what a failed assumption left
        firsts = [self._operand(v.args[0], v in self._wide) for v in variables]
        running = variables.index(loop.running)
        body, done = text.label("loop"), text.label("done")
        started = text.any(firsts[running])
        before = text.block
        text.do(f"br i1 {started}, label %{body}, label %{done}")
        text.start(body)
        known, start = len(self.values), len(text.lines)
        phis = [[(v._replace(name=text.name("%v")), text.reserve()) for v in vs] for vs in firsts]
        for variable, copies in zip(variables, phis, strict=True):
            self._define(variable, [value for value, _ in copies])
        self._open |= loop.bit
        self.need(updates)
        nexts = [self._next(loop, *pair) for pair in zip(variables, updates, strict=True)]
        self.verify()
        self._open &= ~loop.bit
        self._forget(known)
        self._on_repeat(len(text.lines) - start)
        again = text.any(nexts[running])
        last = text.block
        text.do(f"br i1 {again}, label %{body}, label %{done}")
        text.start(done)
        finals: dict[Node, Copies] = defaultdict(list)
        for variable, *columns in zip(variables, phis, firsts, nexts, strict=True):
            for (value, line), first, following in zip(*columns, strict=True):
                phi = f"phi {value.type} [{first.name}, %{before}], [{following.name}, %{last}]"
                text.lines[line] = f"  {value.name} = {phi}"
                finals[variable].append(text.like(value, phi))
        for result in self._results[loop]:
            values = finals[result.args[0]]
            if result in self._wide and result.args[0] not in self._wide:
                values = [text.splat(values[0], self._lanes)] * self._copies
            self._define(result, values)

    def _next(self, loop: Loop, variable: Node, update: Node) -> Copies:
        """Lanes that have finished keep what they ended with."""
        values = self._operand(update, variable in self._wide)
        is_kept = variable is loop.running or any(variable in r.args for r in self._results[loop])
        if loop.running not in self._wide or not is_kept:
            return values
        text, rows = (
            self._text,
            zip(self.values[loop.running], values, self.values[variable], strict=True),
        )
        if variable is loop.running:
            return [text.value(f"and {new}, {old.name}", BOOL, old.lanes) for _, new, old in rows]
        return [text.like(old, f"select {running}, {new}, {old}") for running, new, old in rows]


def _tested(condition: Node, depth: int = 0) -> list[Node]:
    """What a small condition compares."""
    is_logic = condition.op in ("invert", "bitwise_and", "bitwise_or") and depth < 4
    if condition.dtype == BOOL and is_logic:
        return [node for arg in condition.args for node in _tested(arg, depth + 1)]
    return list(condition.args) if condition.op in COMPARISONS else [condition]
