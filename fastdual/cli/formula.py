"""The function that a command is given: a formula, which is only mathematics, or `file.py:name`."""

from __future__ import annotations

import ast
import difflib
import inspect
import linecache
import math
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import rules  # noqa: F401  (fills the table)
from ..errors import ArgumentValueError
from ..table import PRIMITIVES

MOST_CHARACTERS = 5000
_FILE = "<formula>"
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
_ALLOWED = (
    *(ast.Expression, ast.Load, ast.Name, ast.Constant, ast.Call, ast.IfExp),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)

FUNCTIONS: dict[str, Any] = {
    alias.rpartition(".")[2]: primitive
    for primitive in PRIMITIVES.values()
    for alias in primitive.aliases
    if primitive.kind in ("float", "same")
}
FUNCTIONS |= {
    "abs": PRIMITIVES["absolute"],
    "max": PRIMITIVES["maximum"],
    "min": PRIMITIVES["minimum"],
    "ln": PRIMITIVES["log"],
}


def function_of(text: str, given: list[str]) -> tuple[Callable[..., Any], list[str]]:
    """The function, and the names of the variables that it needs. `given` names hide constants."""
    path, _, name = text.rpartition(":")
    return (
        _from_file(Path(path), name, given)
        if path.endswith(".py")
        else _from_formula(text.strip(), given)
    )


def _from_file(path: Path, name: str, given: list[str]) -> tuple[Callable[..., Any], list[str]]:
    if not path.is_file():
        raise ArgumentValueError(f"there is no file {path}")
    sys.path.insert(0, str(path.resolve().parent))
    function = runpy.run_path(str(path), run_name=path.stem).get(name)
    if not callable(function):
        raise ArgumentValueError(f"{path} defines no function {name!r}")
    parameters = inspect.signature(function).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return function, [p.name for p in named if p.default is p.empty or p.name in given]


def _from_formula(text: str, given: list[str]) -> tuple[Callable[..., Any], list[str]]:
    if len(text) > MOST_CHARACTERS:
        raise ArgumentValueError(
            f"a formula has at most {MOST_CHARACTERS} characters; use file.py:function"
        )
    if "^" in text:
        raise ArgumentValueError(f"write powers with **, not ^: {text.replace('^', '**')}")
    try:
        tree = ast.parse(text, _FILE, "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ArgumentValueError(
            f"cannot read the formula ({getattr(error, 'msg', error)}); write products as 2*x"
        ) from None
    callees = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    variables = []
    for node in ast.walk(tree):
        _check(node)
        if isinstance(node, ast.Constant) and type(node.value) is int:
            node.value = float(str(node.value))  # so that 9**9**9 is an infinity, not a wait
        if (
            isinstance(node, ast.Name)
            and node not in callees
            and (node.id in given or node.id not in _CONSTANTS)
        ):
            variables.append((node.lineno, node.col_offset, node.id))
        elif isinstance(node, ast.Name) and node in callees:
            node.id += "()"  # so that a variable may be called gamma
    names = list(dict.fromkeys(name for *_, name in sorted(variables))) or ["x"]
    function = ast.parse(f"lambda {', '.join(names)}: 0", mode="eval")
    function.body.body = tree.body  # type: ignore[attr-defined]
    linecache.cache[_FILE] = (len(text), None, text.splitlines(keepends=True), _FILE)
    scope = {"__builtins__": {}, **_CONSTANTS, **{f"{name}()": f for name, f in FUNCTIONS.items()}}
    made = eval(compile(function, _FILE, "eval"), scope)
    made.__name__ = text
    return made, names


def _check(node: ast.AST) -> None:
    if isinstance(node, ast.Attribute):
        raise ArgumentValueError(f"a formula has no dots: write sin(x), not {ast.unparse(node)}")
    if not isinstance(node, _ALLOWED) or (
        isinstance(node, ast.Constant) and type(node.value) not in (int, float, complex)
    ):
        raise ArgumentValueError(
            "a formula is only mathematics, which "
            f"{ast.unparse(node) or type(node).__name__} is not"
        )
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if isinstance(node.func, ast.Attribute):
            _check(node.func)
        if name not in FUNCTIONS:
            hint = "".join(
                f"; did you mean {close}?"
                for close in difflib.get_close_matches(name, FUNCTIONS, 1)
            )
            raise ArgumentValueError(f"unknown function {name!r}{hint}")
        if len(node.args) != FUNCTIONS[name].arity:
            raise ArgumentValueError(
                f"{name} takes {FUNCTIONS[name].arity} argument(s), not {len(node.args)}"
            )
