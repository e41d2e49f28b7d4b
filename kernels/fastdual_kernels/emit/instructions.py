"""The instructions for one lane-wise operation, on scalars or on vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..foreign import Foreign
from ..graph import BOOL, F32, F64, I32, I64, DType, Node
from ..target import Target
from .text import Text, Value, constant, listed, stored_type, type_of, vector

# For floats, and for integers.
_BINARY = {
    "add": ("fadd", "add"),
    "subtract": ("fsub", "sub"),
    "multiply": ("fmul", "mul"),
    "divide": ("fdiv", ""),
    "bitwise_and": ("", "and"),
    "bitwise_or": ("", "or"),
    "bitwise_xor": ("", "xor"),
    "left_shift": ("", "shl"),
    "right_shift": ("", "ashr"),
    "logical_shift": ("", "lshr"),
}
# For floats, integers and bools.
_COMPARISONS = {
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
}
_INTRINSICS = {"absolute": "fabs", "rint": "roundeven"}
_INTRINSICS |= {name: name for name in ("sqrt", "copysign", "floor", "ceil", "trunc", "fma")}


def instruction(text: Text, target: Target, node: Node, args: Sequence[Value]) -> Value:
    op, x = node.op, args[0]
    if op in _BINARY:
        return text.like(x, f"{_BINARY[op][x.dtype.kind != 'f']} {x}, {args[1].name}")
    if op in _COMPARISONS:
        test = _COMPARISONS[op]["fib".index(x.dtype.kind)]
        return text.value(f"{test} {x}, {args[1].name}", BOOL, x.lanes)
    if op in _INTRINSICS:
        return text.call(f"llvm.{_INTRINSICS[op]}.{x.suffix}", x, *args)
    match op:
        case "negative":
            is_float = x.dtype.kind == "f"
            return text.like(
                x, f"fneg {x}" if is_float else f"sub {x.type} zeroinitializer, {x.name}"
            )
        case "invert":
            return text.like(x, f"xor {x}, {constant(-1, x.dtype, x.lanes).name}")
        case "where":
            return text.like(args[1], f"select {x}, {args[1]}, {args[2]}")
        case "cast":
            return _cast(text, x, node.dtype)
        case "bitcast":
            return text.value(f"bitcast {x} to {type_of(node.dtype, x.lanes)}", node.dtype, x.lanes)
        case "unsigned_minimum":
            return text.call(f"llvm.umin.{x.suffix}", x, *args)
        case "quotient":
            return text.like(x, f"sdiv {x}, {args[1].name}")
        case "lookup":
            return _lookup(text, target, node, x)
        case "intrinsic":
            return _by_register(text, target, args, lambda parts: _intrinsic(text, node, parts))
        case "foreign":
            return _foreign(text, node.attr, args)
    raise NotImplementedError(f"no instruction computes {op} of {x.dtype}")


def gather(text: Text, table: str, dtype: DType, index: Value) -> Value:
    if index.lanes == 1:
        index = _cast(text, index, I64)
        return text.load(text.offset(table, dtype, index.name), dtype)
    lanes, kind = index.lanes, stored_type(dtype, index.lanes)
    pointers = text.let(f"getelementptr {stored_type(dtype)}, ptr {table}, {index}")
    # Scalar loads: the gather instructions are no faster, and on many processors far slower.
    result = "poison"
    for lane in range(lanes):
        pointer = text.let(f"extractelement <{lanes} x ptr> {pointers}, i64 {lane}")
        item = text.let(f"load {stored_type(dtype)}, ptr {pointer}, align 1")
        result = text.let(f"insertelement {kind} {result}, {stored_type(dtype)} {item}, i64 {lane}")
    if dtype == BOOL:
        result = text.let(f"icmp ne {kind} {result}, zeroinitializer")
    return Value(result, dtype, lanes)


def _cast(text: Text, x: Value, dtype: DType) -> Value:
    kinds = x.dtype.kind + dtype.kind
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        test = "fcmp une" if kinds == "fb" else "icmp ne"
        return text.value(f"{test} {x}, zeroinitializer", BOOL, x.lanes)
    wider = dtype.itemsize > x.dtype.itemsize
    verb = {
        "ff": "fpext" if wider else "fptrunc",
        "ii": "sext" if wider else "trunc",
        "fi": "fptosi",
        "if": "sitofp",
        "bf": "uitofp",
        "bi": "zext",
    }[kinds]
    result = text.value(f"{verb} {x} to {type_of(dtype, x.lanes)}", dtype, x.lanes)
    return text.like(result, f"freeze {result}") if kinds == "fi" else result


def _by_register(
    text: Text, target: Target, args: Sequence[Value], compute: Callable[[list[Value]], Value]
) -> Value:
    """Apply an instruction that takes whole registers to operands of any width."""
    lanes, full = args[0].lanes, target.vector_bits // (8 * args[0].dtype.itemsize)
    if lanes == full:
        return compute(list(args))
    parts = [
        compute([text.shuffle(arg, None, [(at + i) % lanes for i in range(full)]) for arg in args])
        for at in range(0, lanes, full)
    ]
    return text.joined(parts) if lanes > full else text.shuffle(parts[0], None, range(lanes))


def _intrinsic(text: Text, node: Node, args: list[Value]) -> Value:
    name, *trailing = node.attr
    x = args[0]
    operands = [operand.format(vector=x.type, lanes=x.lanes) for operand in trailing]
    return text.call(name.format("pd" if x.dtype == F64 else "ps"), x, *args, *operands)


def _lookup(text: Text, target: Target, node: Node, index: Value) -> Value:
    entries, dtype = node.attr, node.dtype
    full = 64 // dtype.itemsize
    if target.name == "avx512" and len(entries) <= 2 * full and index.lanes > 1:
        both = list(entries) * (2 * full // len(entries))
        low, high = vector(both[:full], dtype), vector(both[full:], dtype)
        name = f"llvm.x86.avx512.vpermi2var.{'pd' if dtype == F64 else 'ps'}.512"
        return _by_register(text, target, [index], lambda i: text.call(name, low, low, i[0], high))
    if target.name == "avx2" and dtype == F32 and len(entries) == 16 and index.lanes > 1:
        return _by_register(text, target, [index], lambda i: _of_two_registers(text, entries, i[0]))
    contents = f"[{len(entries)} x {type_of(dtype)}] [{listed(entries, dtype)}]"
    table = f"@table{len(text.globals)}"
    table = text.globals.setdefault(contents, f"{table} = private constant {contents}").split()[0]
    last = constant(len(entries) - 1, index.dtype, index.lanes)
    return gather(text, table, dtype, text.like(index, f"and {index}, {last.name}"))


def _of_two_registers(text: Text, entries: Sequence[float], index: Value) -> Value:
    tables = vector(entries[:8], F32), vector(entries[8:], F32)
    low, high = (text.call("llvm.x86.avx2.permps", table, table, index) for table in tables)
    fourth_bit = text.like(index, f"shl {index}, {constant(28, I32, 8).name}")
    is_high = text.value(f"icmp slt {fourth_bit}, zeroinitializer", BOOL, 8)
    return text.like(low, f"select {is_high}, {high}, {low}")


def _foreign(text: Text, function: Foreign, args: Sequence[Value]) -> Value:
    """Calls a helper that goes through the lanes, so that the caller's loop stays small."""
    active, *operands = args
    result = operands[0]
    name = f"{function.symbol}.{result.suffix}"
    if name not in text.globals:
        helper = Text()
        helper.globals = text.globals
        parameters = [arg._replace(name=f"%a{i}") for i, arg in enumerate(args)]
        helper.start("entry")
        merged = constant(0, result.dtype, result.lanes)
        for lane in range(result.lanes):
            needed, *scalars = (
                p if p.lanes == 1 else helper.shuffle(p, None, [lane]) for p in parameters
            )
            before = helper.block
            helper.do(f"br {needed}, label %call{lane}, label %next{lane}")
            helper.start(f"call{lane}")
            made = helper.call(function.symbol, scalars[0], *scalars)
            if result.lanes > 1:
                made = helper.like(merged, f"insertelement {merged}, {made}, {constant(lane, I32)}")
            helper.enter(f"next{lane}")
            incoming = f"[{made.name}, %call{lane}], [{merged.name}, %{before}]"
            merged = helper.like(merged, f"phi {merged.type} {incoming}")
        helper.do(f"ret {merged}")
        header = f"define internal {result.type} @{name}({', '.join(map(str, parameters))})"
        text.globals[name] = "\n".join([f"{header} noinline nobuiltin #0 {{", *helper.lines, "}"])
    return text.call(name, result, active, *operands)
