"""Straight-line Python as a builtin, for the checks that stand between a call and its kernel.

They take most of a small call if Python runs them. A line is one of:

    name = expression
    [name, ...] = name              misses unless that is a tuple of this length
    [name, ...] = kernel(...)       the same, but an error in the call is raised
    if condition: return None       a miss
    return expression

A miss gives None, and so does any other error. The common expressions become steps that `steps`
runs; the rest are handed to Python as they are.
"""

from __future__ import annotations

import ast
import builtins
import ctypes
import functools
import operator
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .layout import PAYLOAD, Kind, Script, Step
from .library import new_builtin

_COMPARISONS = [ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt, ast.GtE]  # in CPython's order
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}


def script(
    parameters: Sequence[str], lines: Iterable[str], constants: Mapping[str, Any]
) -> Callable[..., Any]:
    return Draft(parameters, lines, constants).finished()


class _Place:
    """A register, or a position among the steps. Its number is known only at the end."""

    __slots__ = ()


_MISS = _Place()


class Draft:
    """The first lines of several scripts."""

    def __init__(
        self, parameters: Sequence[str], lines: Iterable[str], constants: Mapping[str, Any]
    ) -> None:
        self._parameters = [_Place() for _ in parameters]
        self._names = dict(zip(parameters, self._parameters, strict=True))
        self._given: dict[str, Any] = {}
        self._constants: dict[int, tuple[_Place, Any]] = {}
        self._made: list[_Place] = []
        self._steps: list[_Place | tuple[Any, ...]] = []  # with the labels between them
        self._none = self._constant(None)
        self._add(lines, constants)

    def finished(
        self, lines: Iterable[str] = (), constants: Mapping[str, Any] | None = None
    ) -> Callable[..., Any]:
        whole = object.__new__(Draft)
        for name, part in vars(self).items():
            setattr(whole, name, part if part is self._none else part.copy())
        whole._add(lines, constants or {})
        return whole._assembled()

    def _assembled(self) -> Callable[..., Any]:
        self._step(Kind.GIVE, a=self._none)
        places, values = zip(*self._constants.values(), strict=True)
        registers = [*places, *self._parameters, *self._made]
        numbers = {register: number for number, register in enumerate(registers)} | {_MISS: 0}
        steps: list[tuple[Any, ...]] = []
        for entry in self._steps:
            if isinstance(entry, _Place):
                numbers[entry] = Script.STEPS + Step.WORDS * len(steps)
            else:
                steps.append(entry)
        words = [len(values), len(self._parameters), len(registers), 0]
        lists: list[int] = []
        for step in steps:
            for part in step:
                if type(part) is list:
                    words[Script.MOST_OPERANDS] = max(words[Script.MOST_OPERANDS], len(part))
                    words.append(Script.STEPS + Step.WORDS * len(steps) + len(lists))
                    lists += (numbers[register] for register in part)
                else:
                    words.append(numbers[part] if type(part) is _Place else part)
        return new_builtin("perform", (np.array(words + lists, np.int64), *values))

    def _step(self, kind: int, target: Any = 0, a: Any = 0, b: Any = 0, *rest: Any) -> None:
        self._steps.append((kind, target, a, b, *rest, 0, 0, 0)[: Step.WORDS])

    def _register(self) -> _Place:
        self._made.append(_Place())
        return self._made[-1]

    def _make(self, kind: int, *operands: Any) -> _Place:
        target = self._register()
        self._step(kind, target, *operands)
        return target

    def _constant(self, value: Any) -> _Place:
        return self._constants.setdefault(id(value), (_Place(), value))[0]

    def _add(self, lines: Iterable[str], constants: Mapping[str, Any]) -> None:
        self._given.update(constants)
        for statement in ast.parse("\n".join(lines)).body:
            onward = _Place()
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    self._names[name] = self._value(value)
                case ast.Assign([ast.List(names)], value):
                    is_call = isinstance(value, ast.Call)
                    source = self._call(Kind.RUN, value) if is_call else self._value(value)
                    items = [self._register() for _ in names]
                    first = items[0] if items else 0
                    self._step(Kind.UNPACK, onward, source, 0, _MISS, first, len(items))
                    self._names.update(zip(map(ast.unparse, names), items, strict=True))
                case ast.If(condition, [ast.Return(ast.Constant(None))], []):
                    self._branch(condition, _MISS, onward)
                case ast.Return(ast.expr() as value):
                    self._step(Kind.GIVE, a=self._value(value))
                case _:
                    raise SyntaxError(f"a script cannot use {ast.unparse(statement)}")
            self._steps.append(onward)

    def _branch(self, node: ast.expr, then: _Place, otherwise: _Place) -> None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                self._branch(operand, otherwise, then)
            case ast.BoolOp(logic, [*firsts, last]):
                for first in firsts:
                    onward = _Place()
                    is_all = isinstance(logic, ast.And)
                    self._branch(first, *((onward, otherwise) if is_all else (then, onward)))
                    self._steps.append(onward)
                self._branch(last, then, otherwise)
            case ast.Compare(left, [ast.IsNot()], right):
                self._branch(ast.Compare(left, [ast.Is()], right), otherwise, then)
            case ast.Compare(ast.Call(ast.Name("type"), [value], []), [ast.Is()], [kind]):
                self._step(Kind.HAS_TYPE, then, self._value(value), self._value(kind), otherwise)
            case ast.Compare(left, [ast.Is()], [right]):
                self._step(Kind.IS, then, self._value(left), self._value(right), otherwise)
            case ast.Compare(left, [ast.NotEq()], [right]) if self._if_equal(
                left, right, otherwise
            ):
                self._step(Kind.IS_TRUE, then, self._value(node), 0, otherwise)
            case ast.Compare(left, tests, rights) if all(type(t) in _COMPARISONS for t in tests):
                a = self._value(left)
                for test, right in zip(tests, rights, strict=True):
                    b, onward = self._value(right), then if right is rights[-1] else _Place()
                    holds = self._make(Kind.COMPARE, a, b, _COMPARISONS.index(type(test)))
                    self._step(Kind.IS_TRUE, onward, holds, 0, otherwise)
                    self._steps += [] if onward is then else [onward]
                    a = b
            case _:
                self._step(Kind.IS_TRUE, then, self._value(node), 0, otherwise)

    def _if_equal(self, left: ast.expr, right: ast.expr, then: _Place) -> bool:
        """Add a quick test that can show two integers to be equal, if there is one."""
        first, second, onward = _extent(left), _extent(right), _Place()
        number = right.value if isinstance(right, ast.Constant) else None
        if first and second and first[1] == second[1]:
            arrays = self._value(first[0]), self._value(second[0])
            self._step(Kind.SAME_EXTENT, then, *arrays, onward, first[1])
        elif first and type(number) is int and number < 2**63:
            self._step(Kind.HAS_EXTENT, then, self._value(first[0]), 0, onward, first[1], number)
        elif isinstance(left, ast.Name) and isinstance(number, int):
            self._step(Kind.IS, then, self._value(left), self._value(right), onward)
        else:
            return False
        self._steps.append(onward)
        return True

    def _value(self, node: ast.expr) -> _Place:
        if extent := _extent(node):
            general = self._constant(_lambda(node, [ast.unparse(extent[0])]))
            return self._make(Kind.EXTENT, self._value(extent[0]), general, extent[1])
        match node:
            case ast.Constant(value):
                return self._constant(value)
            case ast.Name(name) if name in self._names:
                return self._names[name]
            case ast.Name(name):
                return self._constant(
                    (self._given if name in self._given else vars(builtins))[name]
                )
            case ast.Attribute(owner, name):
                kind, *rest = _reading(name)
                return self._make(kind, self._value(owner), self._constant(name), *rest)
            case ast.Subscript(owner, key) if _are_plain([key]):
                index = key.value if isinstance(key, ast.Constant) else None
                index = index if type(index) is int and index < 2**63 else -1
                return self._make(Kind.ITEM, self._value(owner), self._value(key), index)
            case ast.Call(ast.Name("len"), [value], []):
                return self._make(Kind.LENGTH, self._value(value))
            case ast.Call(_, arguments, []) if _are_plain(arguments):
                return self._call(Kind.CALL, node)
            case ast.Tuple(items) if _are_plain(items):
                return self._make(Kind.TUPLE, 0, 0, [*map(self._value, items)], len(items))
            case ast.Compare(left, [test], [right]) if type(test) in _COMPARISONS:
                operands = self._value(left), self._value(right)
                return self._make(Kind.COMPARE, *operands, _COMPARISONS.index(type(test)))
            case ast.Compare(left, [ast.In()], [right]):
                operands = self._value(left), self._value(right)
                return self._applied(operator.contains, [*operands[::-1]])
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self._applied(_OPERATORS[type(op)], [self._value(left), self._value(right)])
            case ast.IfExp(condition, first, second):
                result, labels, done = self._register(), (_Place(), _Place()), _Place()
                self._branch(condition, *labels)
                for label, side in zip(labels, (first, second), strict=True):
                    self._steps.append(label)
                    self._step(Kind.MOVE, result, self._value(side))
                    self._step(Kind.JUMP, done)
                self._steps.append(done)
                return result
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        names = sorted(name for name in used if name in self._names or name in self._given)
        return self._applied(_lambda(node, names), [self._value(ast.Name(name)) for name in names])

    def _call(self, kind: int, node: Any) -> _Place:
        function = self._value(node.func)
        return self._make(kind, function, 0, [*map(self._value, node.args)], len(node.args))

    def _applied(self, function: Any, operands: list[_Place]) -> _Place:
        return self._make(Kind.CALL, self._constant(function), 0, operands, len(operands))


def _lambda(node: ast.expr, names: list[str]) -> Callable[..., Any]:
    return eval(f"lambda {', '.join(names)}: {ast.unparse(node)}", {})


def _extent(node: ast.expr) -> tuple[ast.expr, int] | None:
    """The array and the axis of `name.shape[axis]`; for `name.ndim` the axis is -1."""
    match node:
        case ast.Attribute(ast.Name() as array, "ndim"):
            return array, -1
        case ast.Subscript(ast.Attribute(ast.Name() as array, "shape"), ast.Constant(int(axis))):
            return array, axis
    return None


def _are_plain(nodes: Sequence[ast.expr]) -> bool:
    return not any(
        isinstance(node, (ast.Starred, ast.Slice))
        or (isinstance(node, ast.Tuple) and not _are_plain(node.elts))
        for node in nodes
    )


def _reading(name: str) -> tuple[int, ...]:
    """The quickest kind of step that reads an attribute of this name, and its numbers."""
    examples = _examples()
    if name in examples:
        example = examples[name]
        if_unset = 0 if name == "cell_contents" else id(None)
        return Kind.FIELD, _field(example, name), id(type(example)), if_unset
    if hasattr(types.ModuleType, name):
        return (Kind.ATTRIBUTE,)
    return Kind.GLOBAL, _field(operator, "__dict__")


@functools.cache
def _examples() -> dict[str, Any]:
    """Objects that keep an attribute in a word of their own, and all of whose like do."""
    cell = types.CellType(object())

    def function(a: Any = 0, *, b: Any = 0) -> Any:
        return cell

    names = "__code__", "__globals__", "__defaults__", "__kwdefaults__", "__closure__"
    method = types.MethodType(function, cell)
    others = {"cell_contents": cell, "dtype": np.empty(0), "__self__": method, "__func__": method}
    return dict.fromkeys(names, function) | others


def _field(example: Any, name: str) -> int:
    words = (ctypes.c_int64 * (type(example).__basicsize__ // 8)).from_address(id(example))
    return list(words).index(id(getattr(example, name)), PAYLOAD)
