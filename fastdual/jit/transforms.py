"""Transforms as functions that users' `@njit` code can call.

A point's body is compiled into the caller, and an elementwise batch calls the vector kernel. What
is left (a `raise`, `vmap`, or an array of another size than was foreseen) goes back to Python.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from numba import extending, from_dtype, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.np.numpy_support import as_dtype

from fastdual_kernels.emit import SLOT_WORDS
from fastdual_kernels.kernel import Kernel
from fastdual_kernels.walker import run_kernel

from ..numbers.traced import machine_dtype
from ..transforms import Specialised, Transform, vmap
from ..transforms.mapping import Vmap
from ..transforms.results import Results, spelled
from ..trees import flatten
from .link import call_point

# Numba's types have no sizes, so we look for the least that the function takes.
_SIZES = range(1, 13)

# Compiled callers refer to these by address, and numba never frees its code.
_KEPT: list[Any] = []


class TransformType(types.Function):
    """Its type says all there is to know, so it can be an argument as well as a global."""


extending.register_model(TransformType)(extending.models.OpaqueModel)
extending.unbox(TransformType)(
    lambda kind, value, c: extending.NativeValue(c.context.get_dummy_value())
)


class _Callee:
    """One numba function for a transform, with what it read when it was compiled."""

    def __init__(self, transform: Transform) -> None:
        self._transform = transform
        self._frozen: list[tuple[Transform, Sequence[Any], Specialised]] = []

        def stub(*args: Any) -> Any:
            return transform(*args)

        extending.overload(stub, strict=False, jit_options={"error_model": "numpy"})(
            self._implementation
        )
        cpu_target.typing_context.refresh()
        self.type = TransformType(cpu_target.typing_context.resolve_value_type(stub).templates)

    def is_current(self) -> bool:
        for transform, examples, old in self._frozen:
            new = transform.specialise(examples, {}, careful=True)
            if new.program is not old.program or not all(
                map(np.array_equal, new.values, old.values)
            ):
                return False
        return True

    def _implementation(self, *kinds: Any) -> Callable[..., Any]:
        transform = self._transform
        kinds = tuple(types.unliteral(kind) for kind in kinds)
        examples, result = _trial(transform, kinds)
        names = ", ".join(f"a{i}" for i in range(len(kinds)))
        scope: dict[str, Any] = {
            "np": np,
            "numba": numba,
            "transform": transform,
            "run_kernel": run_kernel,
        }
        scope["result_type"] = _type_of(result)
        exec(_IN_PYTHON.format(names=names), scope)
        scope["in_python"] = numba.njit(scope["in_python"])
        is_batch = transform.elementwise and any(isinstance(kind, types.Array) for kind in kinds)
        lines = []
        if not isinstance(transform, Vmap) and (found := self._specialised(examples, is_batch)):
            lines = (_batch_lines if is_batch else _point_lines)(found, kinds, examples, scope)
        source = [f"def implementation({names}):", *lines, f"return in_python({names})"]
        exec("\n    ".join(source), scope)
        return scope["implementation"]

    def _specialised(self, examples: Sequence[Any], is_batch: bool) -> Specialised | None:
        transform = self._transform
        if is_batch and (
            transform.leading_axes or any(type(example) is tuple for example in examples)
        ):
            return None
        if not is_batch:
            transform = vmap(transform)
        leaves, rebuild = flatten(list(examples))
        examples = rebuild(
            np.array(leaf, ndmin=1) if is_batch else np.array([leaf]) for leaf in leaves
        )
        found = transform.specialise(examples, {}, careful=True)
        if not isinstance(found.kernel, Kernel):
            return None
        found = found._replace(values=[np.array(value) for value in found.values])
        self._frozen.append((transform, examples, found))
        _KEPT.append(found)
        return found


_IN_PYTHON = """
def in_python({names}):
    with numba.objmode(result=result_type):
        result = transform({names})
    return result
"""


@extending.typeof_impl.register(Transform)
def _typeof(transform: Transform, context: Any) -> Any:
    callee = vars(transform).get("_callee")
    if callee is None or not callee.is_current():
        callee = vars(transform)["_callee"] = _Callee(transform)
    return callee.type


def _example(kind: Any, size: int) -> Any:
    if isinstance(kind, types.BaseTuple):
        return tuple(_example(part, size) for part in kind)
    if isinstance(kind, types.Array):
        return np.ones((size,) * kind.ndim, as_dtype(kind.dtype))
    if isinstance(kind, (types.Number, types.Boolean)):
        return as_dtype(kind).type(1)
    raise TypingError(f"inside @njit a transform takes numbers, arrays and tuples, not {kind}")


def _trial(transform: Transform, kinds: Sequence[Any]) -> tuple[list[Any], Any]:
    """Arguments that the function takes, and a result of the right types. Nothing is computed."""
    reason: Any = None
    for size in _SIZES:
        examples = [_example(kind, size) for kind in kinds]
        with contextlib.suppress(ValueError, IndexError):
            found = transform.specialise(examples, {}, careful=True)
            if found.results is not None:
                layouts = found.results.layouts
                shapes = ((1,) * (len(found.shape) + len(layout.point)) for layout in layouts)
                leaves = (
                    np.ones(shape, lay.dtype)[()]
                    for shape, lay in zip(shapes, layouts, strict=True)
                )
                return examples, found.results.rebuild(leaves)
            reason = found.reasons[0][1]
        if not any(isinstance(kind, types.Array) for kind in kinds):
            break
    with contextlib.suppress(Exception):
        examples = [_example(kind, 1) for kind in kinds]
        return examples, transform(*examples)
    raise TypingError(f"{transform!r} cannot be compiled for these arguments: {reason}")


def _type_of(result: Any) -> Any:
    if type(result) is tuple:
        return types.BaseTuple.from_types([_type_of(part) for part in result])
    if isinstance(result, np.ndarray):
        return types.Array(from_dtype(result.dtype), result.ndim, "A")
    if not isinstance(result, np.generic):
        raise TypingError(
            f"inside @njit a result is of numbers, arrays and tuples, not {type(result)}"
        )
    return from_dtype(result.dtype)


def _returned(results: Results, names: list[str]) -> str:
    return f"    return {spelled(results.rebuild(range(len(names))), names)}"


def _leaves(name: str, example: Any) -> Iterator[tuple[str, Any]]:
    if type(example) is tuple:
        for i, part in enumerate(example):
            yield from _leaves(f"{name}[{i}]", part)
    else:
        yield name, example


def _point_lines(
    found: Specialised, kinds: Any, examples: Sequence[Any], scope: dict[str, Any]
) -> list[str]:
    assert found.results is not None
    leaves = [leaf for i, example in enumerate(examples) for leaf in _leaves(f"a{i}", example)]
    sizes = [
        f"{name}.shape == {leaf.shape}" for name, leaf in leaves if isinstance(leaf, np.ndarray)
    ]
    elements = [
        name + (f"[{index}]" if isinstance(leaf, np.ndarray) else "")
        for name, leaf in leaves
        for index in np.ndindex(leaf.shape)
    ]
    scope["point"] = _point_intrinsic(found)
    lines, results, place = (
        [f"r = point(({''.join(f'{e}, ' for e in elements)}))", "if not r[0]:"],
        [],
        1,
    )
    for i, layout in enumerate(found.results.layouts):
        kind = f"np.{layout.dtype.type.__name__.replace('bool', 'bool_')}"
        lines.append(
            f"    y{i} = np.empty({layout.point}, {kind})"
            if layout.point
            else f"    y{i} = {kind}(r[{place}])"
        )
        indices = enumerate(np.ndindex(layout.point), place) if layout.point else ()
        lines += (f"    y{i}[{index}] = r[{k}]" for k, index in indices)
        place += math.prod(layout.point)
        results.append(f"y{i}")
    lines.append(_returned(found.results, results))
    return [f"if {' and '.join(sizes)}:", *(f"    {line}" for line in lines)] if sizes else lines


def _point_intrinsic(found: Specialised) -> Any:
    program = found.kernel.program
    outputs = [from_dtype(output.dtype) for output in program.outputs for _ in output.nodes]
    result = types.BaseTuple.from_types([types.boolean, *outputs])

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, args[0]), signature.args[0], strict=True)
        values = []
        for (role, dtype, shape), value in zip(program.graph.arguments, found.values, strict=True):
            if role == "input":
                values += [
                    context.cast(builder, *next(given), from_dtype(dtype))
                    for _ in range(math.prod(shape))
                ]
            elif role == "parameter":
                values.append(
                    context.get_constant_generic(builder, from_dtype(dtype), value.item())
                )
            else:
                address = context.add_dynamic_addr(builder, value.ctypes.data, "a table")
                values.append((address, context.get_constant(types.int64, value.size)))
        results, flagged = call_point(context, builder, program, values)
        return context.make_tuple(builder, result, [flagged, *results])

    return extending.intrinsic(lambda typing, elements: (result(elements), emit))


def _batch_lines(
    found: Specialised, kinds: Any, examples: Sequence[Any], scope: dict[str, Any]
) -> list[str]:
    assert found.results is not None
    arguments, layouts = found.kernel.program.graph.arguments, found.results.layouts
    if any(layout.dtype != machine_dtype(layout.dtype) for layout in layouts):
        return []
    slots = np.zeros((len(arguments) + len(layouts) + 1, SLOT_WORDS), np.int64)
    shapes = [f"a{i}.shape" for i, kind in enumerate(kinds) if isinstance(kind, types.Array)]
    lines = [f"shape = np.broadcast_shapes({', '.join(shapes)})", "slots = template.copy()"]
    arrays, given = [], iter(range(len(kinds)))
    for place, ((role, dtype, _), value) in enumerate(zip(arguments, found.values, strict=True)):
        if role == "input":
            scope[f"type{place}"] = dtype.type
            whole = f"np.broadcast_to(np.asarray(a{next(given)}, type{place}), shape)"
            lines.append(f"x{place} = np.ascontiguousarray({whole})")
            arrays.append(place)
        elif role == "table":
            slots[place] = value.ctypes.data, value.size
        else:
            slots[place].view(dtype)[0] = value
    results = range(len(arguments), len(arguments) + len(layouts))
    for place, layout in zip(results, layouts, strict=True):
        scope[f"type{place}"] = layout.dtype.type
        lines.append(f"x{place} = np.empty(shape, type{place})")
    scope |= {"template": slots, "keep": _keep}
    return [
        *lines,
        *(f"slots[{place}, 0] = x{place}.ctypes.data" for place in (*arrays, *results)),
        "status = run_kernel({}, {}, slots.ctypes.data, x{}.size)".format(
            *found.kernel.entry.unlocked(), results[0]
        ),
        f"keep(slots, {', '.join(f'x{place}' for place in arrays)})",
        "if not status:",
        _returned(found.results, [f"x{place}" for place in results]),
    ]


@numba.njit
def _keep(*arrays: Any) -> None:
    """Numba frees an array after its last use by name, which this is."""
