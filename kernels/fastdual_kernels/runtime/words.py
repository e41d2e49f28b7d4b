"""Translates the runtime, which is Python over 64-bit words, to LLVM IR.

numba could compile it, but importing and starting numba takes longer than a whole first call.
A function may use assignments, `if`, `while`, `for` over a `range`, and the operations below.
A name that it does not assign is a constant of its module, or the address of a function.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

_ARITHMETIC = {"Add": "add", "Sub": "sub", "Mult": "mul", "FloorDiv": "sdiv", "Mod": "srem"}
_ARITHMETIC |= {"BitAnd": "and", "BitOr": "or"}
_PAUSES = {"x86": ("x86.sse2.pause", "", ""), "arm": ("aarch64.hint", "i32", "i32 1")}
_TESTS = {"Eq": "eq", "NotEq": "ne", "Lt": "slt", "LtE": "sle", "Gt": "sgt", "GtE": "sge"}

# The operations, declared for the type checker.
word: Any = None  # word[address, i] is the i-th word from an address
c: Any = None  # c.name(...) calls a function of C or of CPython
call: Any = None  # call(address, ...)
local: Any = None  # local(count) is the address of that many words on the stack
atomic: Any = None  # atomic.load(address, i), store; and add, xchg, max, which give the old word
pause: Any = None  # pause() tells the processor that this is a wait
shared: Any = None  # the address of the words that outlive calls
real: Any = None  # real.fadd(a, b) and its kin take and give the bits of doubles


def translated(modules: Sequence[ModuleType], shared_words: int, is_x86: bool) -> str:
    name, types, operands = _PAUSES["x86" if is_x86 else "arm"]
    declarations = {
        "shared": f"@shared = global [{shared_words} x i64] zeroinitializer, align 64",
        "pause": f"""declare void @llvm.{name}({types})
define internal i64 @pause() {{ call void @llvm.{name}({operands}) ret i64 0 }}""",
    }
    functions = [
        _Function(vars(module), declarations).text(node)
        for module in modules
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.FunctionDef)
    ]
    return "\n".join([*functions, *declarations.values()])


class _Function:
    def __init__(self, names: dict[str, Any], declarations: dict[str, str]) -> None:
        self._names, self._declarations = names, declarations
        self._lines: list[str] = []
        self._variables: dict[str, str] = {}

    def text(self, node: ast.FunctionDef) -> str:
        parameters = [argument.arg for argument in node.args.args]
        for name in parameters:
            self._assign(ast.Name(name), f"%{name}")
        self._block(node.body)
        header = f"define i64 @{node.name}({', '.join(f'i64 %{name}' for name in parameters)}) {{"
        places = (f"{place} = alloca i64" for place in self._variables.values())
        return "\n".join([header, *places, *self._lines, "ret i64 0", "}"])

    def _let(self, instruction: str) -> str:
        name = f"%t{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _branch(self, test: str, then: Callable[[], Any], otherwise: Callable[[], Any]) -> None:
        label = f"b{len(self._lines)}"
        self._lines.append(
            f"br i1 {self._let(f'icmp ne i64 {test}, 0')}, label %{label}y, label %{label}n"
        )
        for side, emit in (("y", then), ("n", otherwise)):
            self._lines.append(f"{label}{side}:")
            emit()
            self._lines.append(f"br label %{label}")
        self._lines.append(f"{label}:")

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([target], value):
                self._assign(target, self._value(value))
            case ast.AugAssign(target, op, value):
                self._assign(target, self._value(ast.BinOp(target, op, value)))
            case ast.Return(value):
                self._lines += [f"ret i64 {self._value(value) if value else 0}"]
                self._lines += [f"after{len(self._lines)}:"]
            case ast.If(test, body, orelse):
                self._branch(
                    self._value(test), lambda: self._block(body), lambda: self._block(orelse)
                )
            case ast.While(test, body):
                top = f"top{len(self._lines)}"
                self._lines += [f"br label %{top}", f"{top}:"]

                def repeat() -> None:
                    self._block(body)
                    self._lines += [f"br label %{top}", f"{top}after:"]

                self._branch(self._value(test), repeat, lambda: None)
            case ast.For(ast.Name() as counter, ast.Call(_, [*start, stop]), body):
                self._assign(counter, self._value(start[0]) if start else "0")
                step = ast.AugAssign(counter, ast.Add(), ast.Constant(1))
                self._statement(
                    ast.While(ast.Compare(counter, [ast.Lt()], [stop]), [*body, step], [])
                )
            case ast.Expr(ast.Call() as value):
                self._value(value)
            case ast.Expr(ast.Constant()):
                pass
            case _:
                raise SyntaxError(f"the runtime cannot use {ast.unparse(node)}")

    def _pointer(self, address: ast.expr, index: ast.expr) -> str:
        base = self._let(f"inttoptr i64 {self._value(address)} to ptr")
        return self._let(f"getelementptr i64, ptr {base}, i64 {self._value(index)}")

    def _place(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return self._variables.setdefault(node.id, f"%{node.id}.place")
        assert isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple)
        return self._pointer(*node.slice.elts)

    def _assign(self, target: ast.expr, value: str) -> None:
        self._lines.append(f"store i64 {value}, ptr {self._place(target)}")

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int() as number):
                return str(int(number))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):
                return str(-number)
            case ast.Attribute(ast.Name(record), field):
                return str(getattr(self._names[record], field))
            case ast.Name(name) if name not in self._variables:
                value = self._names[name]
                return f"ptrtoint (ptr @{name} to i64)" if type(value) is not int else str(value)
            case ast.Name() | ast.Subscript():
                return self._let(f"load i64, ptr {self._place(node)}")
            case ast.BinOp(left, op, right):
                verb = _ARITHMETIC[type(op).__name__]
                return self._let(f"{verb} i64 {self._value(left)}, {self._value(right)}")
            case ast.Compare(left, [test], [right]):
                operands = f"{self._value(left)}, {self._value(right)}"
                holds = self._let(f"icmp {_TESTS[type(test).__name__]} i64 {operands}")
                return self._let(f"zext i1 {holds} to i64")
            case ast.UnaryOp(ast.Not(), operand):
                return self._value(ast.Compare(operand, [ast.Eq()], [ast.Constant(0)]))
            case ast.BoolOp(logic, [first, *rest]):
                result = ast.Name(f"either{len(self._lines)}")
                self._assign(result, self._value(first))
                more = ast.Assign([result], ast.BoolOp(logic, rest) if rest[1:] else rest[0])
                undecided = result if isinstance(logic, ast.And) else ast.UnaryOp(ast.Not(), result)
                self._statement(ast.If(undecided, [more], []))
                return self._value(result)
            case ast.Call(function, arguments):
                return self._call(*ast.unparse(function).rpartition(".")[::2], arguments)
        raise SyntaxError(f"the runtime cannot use {ast.unparse(node)}")

    def _call(self, family: str, name: str, arguments: list[ast.expr]) -> str:
        if family == "atomic":
            pointer = self._pointer(*arguments[:2])
            if name == "load":
                return self._let(f"load atomic i64, ptr {pointer} seq_cst, align 8")
            value = self._value(arguments[2])
            if name == "store":
                self._lines.append(f"store atomic i64 {value}, ptr {pointer} release, align 8")
                return value
            return self._let(f"atomicrmw {name} ptr {pointer}, i64 {value} seq_cst")
        values = [self._value(argument) for argument in arguments]
        if family == "real":
            a, b = (self._let(f"bitcast i64 {value} to double") for value in values)
            return self._let(f"bitcast double {self._let(f'{name} double {a}, {b}')} to i64")
        if name == "int":
            return values[0]
        if name == "local":
            return self._let(f"ptrtoint ptr {self._let(f'alloca i64, i64 {values[0]}')} to i64")
        callee = f"@{name}"
        if name == "call":
            callee = self._let(f"inttoptr i64 {values.pop(0)} to ptr")
        elif name in ("min", "max"):
            callee = f"@llvm.s{name}.i64"
        if family == "c" or name in ("min", "max"):
            self._declarations[callee] = f"declare i64 {callee}({', '.join(['i64'] * len(values))})"
        return self._let(f"call i64 {callee}({', '.join(f'i64 {value}' for value in values)})")
