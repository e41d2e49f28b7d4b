"""The way from an operator or a ufunc on a DualArray to its kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastdual_kernels.graph import DType
from fastdual_kernels.runtime import Dispatcher, script

from ..numbers import Dual
from ..numbers.traced import machine_dtype
from ..table import PRIMITIVES, Primitive, known
from .array import HANDLERS, WEAK, DualArray, as_dual_array, from_pairs, holding, parts
from .kernels import Operation, Slot
from .layout import stored_dtype

# Exponents that are worth a kernel of their own, made of products and a root.
_UNROLLED = frozenset(halves / 2 for halves in range(-32, 33))


def primitive_of(function: Any) -> Primitive | None:
    entry = known(function)
    return entry.model if entry is not None and isinstance(entry.model, Primitive) else None


def operation(function: Any, *operands: Any) -> Operation:
    """The call of `function` (a primitive, its name, or a ufunc) on arrays, duals and numbers."""
    if not isinstance(function, Primitive):
        function = PRIMITIVES.get(function) or primitive_of(function)
    slots, values, shapes = [], [], []
    for position, operand in enumerate(operands):
        re, ep = parts(operand)
        if isinstance(re, np.ndarray):
            value = re if ep is None else as_dual_array(operand)._pairs
            slots.append(Slot("input", _computed_in(value.dtype), ep is not None))
            values.append(value)
            shapes.append(re.shape)
        else:
            unrolls = function.name == "power" and position == 1 and ep is None and re in _UNROLLED
            dtype, constant = _computed_in(np.result_type(re)), re if unrolls else None
            slots.append(Slot("parameter", dtype, ep is not None, type(re) in WEAK, constant))
            values += [re] if ep is None else [re, ep]
    return Operation(function, tuple(slots), values, shapes)


def elementwise(primitive: Primitive, operands: Sequence[Any]) -> Any:
    return _result(operation(primitive, *operands))


def _result(call: Operation) -> Any:
    kernel = call.kernel
    quick = kernel.direct(*call.values) or kernel.copying(*call.values)
    (result,) = quick or kernel.run(call.values, call.shape)
    if call.primitive.kind in ("compare", "logic"):
        return result[()]
    return from_pairs(result) if result.ndim > 1 else Dual(*result)


def _computed_in(dtype: DType) -> DType:
    if dtype.kind in "fc" or dtype == np.uint64:
        return machine_dtype(stored_dtype(dtype))
    return machine_dtype(dtype)


Entries = dict[tuple[Any, ...], Callable[..., Any]]  # quick entries, which earlier calls have found


class _Method(Dispatcher):
    """Its `routes` are lines of scripts that call one of `entries`. `general` does the rest."""

    def __init__(
        self, routes: list[list[str]], entries: Entries, general: Callable[..., Any]
    ) -> None:
        self._lines, self._entries, self.__wrapped__ = routes, entries, general

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (DualArray, vars(self)["__name__"])

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        if lines := self._lines:  # translated only now, to keep the import short
            names = {"entries": self._entries, "unrolled": _UNROLLED, "duals": holding}
            names |= {"DualArray": DualArray, "ndarray": np.ndarray}
            self._routes = tuple(script(["_", "args", "kwargs"], each, names) for each in lines)
            self._lines = []
        return self.__wrapped__(*args, **kwargs)


def _making(operands: str) -> list[str]:
    return [f"[made] = kernel({operands})", "return duals(made) if made.ndim != 1 else None"]


def _operator(ufunc: np.ufunc, form: str) -> _Method:
    """`form` is "", "r" for the reflected operator, or "i" for the one that works in place."""
    primitive = PRIMITIVES[ufunc.__name__]
    is_power = ufunc is np.power and form != "r"
    entries: Entries = {}

    def general(self: DualArray, other: Any) -> Any:
        kind, key, operands = type(other), None, (other, self) if form == "r" else (self, other)
        if kind is DualArray or (kind is np.ndarray and other.dtype.kind == "f"):
            key = (other._pairs if kind is DualArray else other).dtype
        elif kind is float or (kind is int and -(2**63) < other < 2**63):
            key = other if is_power and other in _UNROLLED else None
        elif form == "i":
            return ufunc(self, other, out=(self,))
        else:
            return elementwise(primitive, operands) if self._accepts(other) else NotImplemented
        call = operation(primitive, *operands)
        entries[self._pairs.dtype, kind, key] = call.kernel.direct
        return ufunc(self, other, out=(self,)) if form == "i" else _result(call)

    def route(kind: str, value: str, key: str) -> list[str]:
        lines = ["[self, other] = args", f"if type(other) is not {kind}: return None"]
        lines += ["a = self._pairs", f"b = {value}", f"kernel = entries[a.dtype, {kind}, {key}]"]
        if form == "i":
            return [*lines, "[] = kernel(a, b, a)", "return self"]
        return lines + _making("b, a" if form else "a, b")

    scalar = "b if b in unrolled else None" if is_power else "None"
    routes = [route("DualArray", "other._pairs", "b.dtype"), route("float", "other", scalar)]
    routes += [route("int", "other", scalar), route("ndarray", "other", "b.dtype")]
    return _Method(routes, entries, general)


def _ufunc_method() -> _Method:
    entries: Entries = {}

    def general(self: DualArray, ufunc: np.ufunc, how: str, *args: Any, **options: Any) -> Any:
        key = ufunc, self._pairs.dtype
        is_plain = len(args) == 1 and how == "__call__" and not options
        primitive = primitive_of(ufunc) if is_plain and key not in entries else None
        if primitive and primitive.kind in ("float", "same"):
            entries[key] = operation(primitive, self).kernel.direct
        return HANDLERS["ufunc"](ufunc, how, *args, **options)

    lines = ["[self, ufunc, how, _] = args", "if kwargs or how != '__call__': return None"]
    lines += ["a = self._pairs", "kernel = entries[ufunc, a.dtype]"]
    return _Method([lines + _making("a")], entries, general)


_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "pow": np.power,
}
_METHODS = {
    "__array_ufunc__": _ufunc_method(),
    "_apply": lambda self, primitive, args: elementwise(primitive, args),
    **{
        f"__{form}{name}__": _operator(ufunc, form)
        for name, ufunc in _OPERATORS.items()
        for form in ("", "r", "i")
    },
}
for _name, _method in _METHODS.items():
    vars(_method).update(__name__=_name, __qualname__=f"DualArray.{_name}")
    setattr(DualArray, _name, _method)
