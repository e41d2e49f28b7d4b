"""A straight-line function, run step by step while it is written and whole on later calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from fastdual_kernels.runtime import Draft


class Prologue:
    """Expressions are made of slot names only; users' values and text enter through `constant`."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {}
        self._constant_names: dict[int, str] = {}
        self._slots: dict[str, str] = {}
        self._guards: set[str] = set()
        self.values: dict[str, Any] = {}

    def constant(self, value: Any) -> str:
        if id(value) not in self._constant_names:
            name = self._constant_names[id(value)] = f"c{len(self._constants)}"
            self._constants[name] = self.values[name] = value
        return self._constant_names[id(value)]

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        return f"{self.constant(function)}({', '.join(arguments)})"

    def evaluate(self, expression: str) -> str:
        """The slot that holds the value of `expression`. If that raises, so must later calls."""
        if expression not in self._slots:
            slot = f"v{len(self._slots)}"
            try:
                self.values[slot] = eval(expression, self.values)
            except Exception as error:
                again = self.call(_raises, f"lambda: {expression}", self.constant(type(error)))
                self.miss_if(f"not {again}")
                raise
            self._slots[expression] = slot
            self._lines.append(f"{slot} = {expression}")
        return self._slots[expression]

    def miss_if(self, condition: str) -> None:
        if condition not in self._guards:
            self._guards.add(condition)
            self._lines.append(f"if {condition}: return None")

    def draft(self, parameters: Sequence[str], first_lines: Sequence[str]) -> Draft:
        """The start of a script, which misses if a guard or a read fails."""
        return Draft(parameters, [*first_lines, *self._lines], self._constants)


def _raises(read: Callable[[], Any], kind: type[Exception]) -> bool:
    try:
        read()
    except kind:
        return True
    return False
