"""Every operator and function of the rule table, on duals and their arrays inside `@njit`.

Each is traced once for its argument types, and its IR is linked into the user's function.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import Context
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import extending, from_dtype, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.np.arrayobj import populate_array
from numba.np.npyimpl import numpy_ufunc_kernel

from fastdual_kernels.graph import I64, Graph, Output, Program

from ..numbers import Dual, Traced, as_numpy
from ..numbers.traced import machine_dtype
from ..records.kernels import point_output
from ..table import PRIMITIVES
from .arrays import as_ours, holds_duals
from .link import call_point
from .scalars import DualType, assembled, depth, is_scalar, leaf_dtype, leaves, nested

Formula = Callable[..., Any]

_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
}
_OTHER_OPERATORS = {
    "neg": "negative",
    "pos": "positive",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}


@functools.cache
def _traced(formula: Formula, kinds: tuple[Any, ...]) -> tuple[Program, Any]:
    """The program of `formula`, with one input for each leaf that is not a constant; its type."""
    graph = Graph()

    def operand(kind: Any) -> Any:
        if isinstance(kind, DualType):
            return Dual(operand(kind.base), operand(kind.base))
        if _constant(kind) is not None:
            return _constant(kind)
        return Traced(graph.input(machine_dtype(leaf_dtype(kind)))[0])

    result = Context().run(formula, *map(operand, kinds))
    dtype, _, nodes, _ = point_output(_flattened(result), graph, ())
    outputs = [Output(dtype, (), [node]) for node in nodes]
    return Program(graph, outputs), nested(dtype, len(nodes).bit_length() - 1)


def _flattened(value: Any) -> list[Any]:
    return [*_flattened(value.re), *_flattened(value.ep)] if isinstance(value, Dual) else [value]


def _constant(kind: Any) -> Any:
    """Numba hands over a constant exponent as a literal, or as the default of an omitted one."""
    return getattr(kind, "literal_value", getattr(kind, "value", None))


def _emit(context: Any, builder: Any, formula: Formula, kinds: Any, args: Sequence[Any]) -> Any:
    program, _ = _traced(formula, tuple(kinds))
    values = []
    for kind, arg in zip(kinds, args, strict=True):
        if isinstance(kind, DualType):
            values += leaves(builder, kind, arg)
        elif _constant(kind) is None:
            machine = from_dtype(machine_dtype(leaf_dtype(kind)))
            values.append(context.cast(builder, arg, kind, machine))
    results, _ = call_point(context, builder, program, values)
    return assembled(builder, results)


def _emit_loop(
    context: Any, builder: Any, formula: Formula, arity: int, signature: Any, args: Any
) -> Any:
    """Numba's own broadcasting loop around the scalar form."""

    class Body:
        def __init__(self, context: Any, builder: Any, inner: Any) -> None:
            self.inner = inner

        def generate(self, *elements: Any) -> Any:
            kinds = self.inner.args
            result = _emit(context, builder, formula, kinds, elements)
            return context.cast(builder, result, _traced(formula, kinds)[1], self.inner.return_type)

    kinds, values = list(signature.args), list(args)
    for i, kind in enumerate(kinds):
        if isinstance(kind, DualType):  # the loop takes no scalars but numba's own
            kinds[i], values[i] = _as_array(context, builder, kind, values[i])
    ufunc = SimpleNamespace(nin=arity, nout=1, __name__=str(formula))
    return numpy_ufunc_kernel(context, builder, signature.return_type(*kinds), values, ufunc, Body)


def _as_array(context: Any, builder: Any, kind: DualType, value: Any) -> tuple[Any, Any]:
    array_type = types.Array(kind, 0, "C")
    array = context.make_array(array_type)(context, builder)
    data = cgutils.alloca_once_value(builder, value)
    populate_array(array, data, [], [], context.get_abi_sizeof(value.type), None)
    return array_type, array._getvalue()


def define(function: Any, formula: Formula, arity: int, in_place: bool = False) -> None:
    """Let `function` compute `formula` elementwise wherever a dual is among its arguments."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(signature.return_type, types.Array):
            return _emit(context, builder, formula, signature.args, args)
        if in_place and isinstance(signature.args[0], types.Array):
            signature = signature.return_type(*signature.args, signature.args[0])
            args = [*args, args[0]]
        return _emit_loop(context, builder, formula, arity, signature, args)

    class Template(templates.AbstractTemplate):
        key = function
        prefer_literal = formula is PRIMITIVES["power"]

        def generic(self, args: Any, keywords: Any) -> Any:
            if keywords or not arity <= len(args) <= arity + isinstance(function, np.ufunc):
                return None
            stores = in_place and isinstance(args[0], types.Array)
            outs = args[:1] if stores else args[arity:]
            result = _result_type(self.context, formula, args[:arity], *outs)
            return None if result is None else result(*args)

        def get_impl_key(self, signature: Any) -> Any:
            return lower

    extending.lower_builtin(lower, types.VarArg(types.Any))(lower)
    templates.infer_global(function, types.Function(Template))


def _result_type(context: Any, formula: Formula, args: Any, out: Any = None) -> Any:
    arrays = [kind for kind in (*args, out) if isinstance(kind, types.Array)]
    kinds = tuple(kind.dtype if isinstance(kind, types.Array) else kind for kind in args)
    if not (any(map(depth, kinds)) or holds_duals(out)):
        return None
    constants = [kind for kind in args if _constant(kind) is not None]
    if constants and (arrays or formula is not PRIMITIVES["power"]):
        return None  # numba asks again without them
    if not all(is_scalar(kind) or isinstance(_constant(kind), float) for kind in kinds):
        return None
    element = _traced(formula, kinds)[1]
    if out is not None:
        fits = isinstance(out, types.Array) and out.mutable and _fits(element, out.dtype)
        return out if fits else None
    return as_ours(types.Array(element, max(a.ndim for a in arrays), "C")) if arrays else element


def _fits(element: Any, stored: Any) -> bool:
    lossless = np.can_cast(leaf_dtype(element), leaf_dtype(stored), "same_kind")
    return lossless and depth(element) <= depth(stored)


def _whole(name: str) -> Formula:
    return lambda x: as_numpy(PRIMITIVES[name](x), I64)


def _formulas() -> Iterator[tuple[Any, Formula, int]]:
    modules = {"math": math, "numpy": np}
    for primitive in PRIMITIVES.values():
        for module, _, name in (alias.partition(".") for alias in primitive.aliases):
            if hasattr(modules.get(module), name) and primitive.kind != "logic":
                yield getattr(modules[module], name), primitive, primitive.arity
    named = {getattr(operator, o): name for o, name in (_ARITHMETIC | _OTHER_OPERATORS).items()}
    named |= {abs: "absolute", pow: "power", math.log: "log", math.hypot: "hypot"}
    named |= {np.real: "real", np.imag: "imag", np.where: "where", np.ldexp: "ldexp"}
    yield from ((f, PRIMITIVES[name], PRIMITIVES[name].arity) for f, name in named.items())
    named = {
        math.floor: "floor",
        math.ceil: "ceil",
        math.trunc: "trunc",
        int: "trunc",
        round: "rint",
    }
    yield from ((function, _whole(name), 1) for function, name in named.items())
    where, log = PRIMITIVES["where"], PRIMITIVES["log"]
    yield bool, lambda x: x != 0, 1
    yield operator.truth, lambda x: x != 0, 1
    yield operator.not_, lambda x: x == 0, 1
    yield math.log, lambda x, base: log(x) / log(base), 2
    yield np.clip, lambda x, low, high: np.minimum(np.maximum(x, low), high), 3
    for count in (2, 3, 4):
        yield max, lambda *xs: functools.reduce(lambda a, b: where(b > a, b, a), xs), count
        yield min, lambda *xs: functools.reduce(lambda a, b: where(b < a, b, a), xs), count


for _definition in _formulas():
    define(*_definition)
for _operator, _name in _ARITHMETIC.items():
    define(getattr(operator, f"i{_operator}"), PRIMITIVES[_name], 2, in_place=True)
extending.overload_attribute(DualType, "real")(lambda x: lambda x: np.real(x))
extending.overload_attribute(DualType, "imag")(lambda x: lambda x: np.imag(x))
extending.overload_method(DualType, "conjugate")(lambda x: lambda x: np.conjugate(x))
