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
    (result,) = kernel.direct(*call.values) or kernel.run(call.values, call.shape)
    if call.primitive.kind in ("compare", "logic"):
        return result[()]
    return from_pairs(result) if result.ndim > 1 else Dual(*result)


def _computed_in(dtype: DType) -> DType:
    if dtype.kind in "fc" or dtype == np.uint64:
        return machine_dtype(stored_dtype(dtype))
    return machine_dtype(dtype)


class _Method(Dispatcher):
    """A method whose common calls go straight to a kernel that an earlier call put in `entries`.

    Each route is the lines that find the `kernel`, and its call.
    """

    def __init__(
        self, routes: Sequence[tuple[list[str], str]], general: Callable[..., Any]
    ) -> None:
        self.entries: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self._lines, self._general = routes, general

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._lines:
            names = {"entries": self.entries, "DualArray": DualArray, "ndarray": np.ndarray}
            names |= {"small": _UNROLLED, "duals": holding}
            ending = ["if pairs.ndim != 2 and pairs.ndim < 2: return None", "return duals(pairs)"]
            self._routes = tuple(
                script(["method", "args", "kwargs"], [*start, f"[pairs] = {call}", *ending], names)
                for start, call in self._lines
            )
            self._lines = ()
        return self._general(*args, **kwargs)


def _operator(name: str, swapped: bool = False) -> Any:
    primitive = PRIMITIVES[name]
    is_power = name == "power" and not swapped

    def general(self: DualArray, other: Any) -> Any:
        kind, key = type(other), None
        if kind is DualArray or (kind is np.ndarray and other.dtype.kind == "f"):
            key = (other._pairs if kind is DualArray else other).dtype
        elif kind is float or (kind is int and -(2**63) < other < 2**63):
            key = other if is_power and other in _UNROLLED else None
        elif self._accepts(other):
            return elementwise(primitive, (other, self) if swapped else (self, other))
        else:
            return NotImplemented
        call = operation(primitive, *((other, self) if swapped else (self, other)))
        method.entries[self._pairs.dtype, kind, key] = call.kernel.direct
        return _result(call)

    def route(kind: str, value: str, key: str) -> tuple[list[str], str]:
        lines = ["[self, other] = args", f"if type(other) is not {kind}: return None"]
        lines += ["a = self._pairs", f"b = {value}", f"kernel = entries[a.dtype, {kind}, {key}]"]
        return lines, "kernel(b, a)" if swapped else "kernel(a, b)"

    scalar = "b if b in small else None" if is_power else "None"
    routes = [route("DualArray", "other._pairs", "b.dtype"), route("float", "other", scalar)]
    routes += [route("int", "other", scalar), route("ndarray", "other", "b.dtype")]
    method = _Method(routes, general)
    return method


def _ufunc_method() -> Any:
    def general(self: DualArray, ufunc: np.ufunc, how: str, *args: Any, **options: Any) -> Any:
        key = ufunc, self._pairs.dtype
        is_plain = len(args) == 1 and how == "__call__" and not options
        primitive = primitive_of(ufunc) if is_plain and key not in method.entries else None
        if primitive and primitive.kind in ("float", "same"):
            method.entries[key] = operation(primitive, self).kernel.direct
        return HANDLERS["ufunc"](ufunc, how, *args, **options)

    lines = ["[self, ufunc, how, _] = args", "if kwargs or how != '__call__': return None"]
    lines += ["a = self._pairs", "kernel = entries[ufunc, a.dtype]"]
    method = _Method([(lines, "kernel(a)")], general)
    return method


_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "pow": "power",
}
_METHODS = {
    "__array_ufunc__": _ufunc_method(),
    "_apply": lambda self, primitive, args: elementwise(primitive, args),
    **{f"__{method}__": _operator(name) for method, name in _OPERATORS.items()},
    **{f"__r{method}__": _operator(name, True) for method, name in _OPERATORS.items()},
}
for _name, _method in _METHODS.items():
    setattr(DualArray, _name, _method)
