"""What all transforms share: finding a kernel for a call, running it, and giving way."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastdual_kernels.errors import Flagged
from fastdual_kernels.graph import Node, Program
from fastdual_kernels.runtime import Dispatcher

from .. import adapters
from ..arguments import Arguments, joined
from ..capture import user_traceback
from ..errors import ArgumentTypeError, ArgumentValueError, FastdualError, PerformanceWarning
from ..numbers.compilable import Compilable
from ..session import ACTIVE, Session
from ..trees import Rebuild
from . import pointwise
from .call import Call
from .columns import Array, Column
from .recording import Reason
from .results import Results
from .variants import Variant, code_key, family_of, registry

_MOST_RECENT = 3


class Specialised(NamedTuple):
    """What serves one call. If that runs point by point there is no program, and `reasons` say why.

    `captured` is the program as recorded, and `program` what was compiled.
    """

    program: Program | None
    captured: Program | None
    kernel: Any
    values: Sequence[Any]
    shape: tuple[int, ...]
    reasons: list[Reason]
    notes: list[str]
    seconds: float
    doubts: Sequence[Node] = ()  # in `captured`: where a tie needs a closer look
    results: Results | None = None


class Transform(Dispatcher, Compilable):
    """A function made from `function`. Subclasses say which arguments are columns, and what
    the result is at one point."""

    name: ClassVar[str]
    elementwise = False
    takes_out = False
    leading_axes = 0  # of each result, before the batch's

    def __init__(
        self,
        function: Callable[..., Any],
        ties: str = "limit",
        errors: str = "raise",
        **options: Any,
    ) -> None:
        if not callable(function):
            raise ArgumentTypeError(f"{self.name} needs a function, not {type(function).__name__}")
        if ties not in ("limit", "branch"):
            raise ArgumentValueError(f"ties must be 'limit' or 'branch', not {ties!r}")
        if errors not in ("raise", "nan"):
            raise ArgumentValueError(f"errors must be 'raise' or 'nan', not {errors!r}")
        self.function = function
        self.ties = ties
        self.errors: str = (
            "nan" if isinstance(function, Transform) and function.errors == "nan" else errors
        )
        self.options = options
        self.settings = f"{self.name} {ties} {self.errors} {options}"
        self._recent: tuple[Variant, ...] = ()
        self._routes = ()
        self._warned = False
        self.__wrapped__ = function  # gives `inspect.signature` the function's parameters
        self.__name__ = f"{self.name}({getattr(function, '__name__', type(function).__name__)})"

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._call(args, kwargs)
        except Exception as error:
            raise error.with_traceback(user_traceback(error))  # noqa: B904

    def specialise(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], careful: bool | None = None
    ) -> Specialised:
        """Compile for a call, without making it: as `careful` says, or as the call would."""
        call = self._bound(args, dict(kwargs))
        if call.exact:
            reason = (None, "kernels do not compute in the number type of the arguments")
            return Specialised(None, None, None, (), call.shape, [reason], [], 0.0)
        variant, values = self._variant(call, args, dict(kwargs), careful)
        operands, shape = variant.operands(values) if variant.kernel else ([], call.shape)
        compiled = variant.program, variant.captured, variant.kernel
        return Specialised(
            *compiled,
            operands,
            shape,
            variant.reasons,
            variant.notes,
            variant.seconds,
            variant.doubts,
            variant.results,
        )

    def compiled_for(
        self, *args: Any, careful: bool | None = None
    ) -> tuple[Variant, tuple[Any, ...]]:
        """The variant that serves a call on kernels' own types, and its arguments."""
        found = family_of(self._family_key).find(self, tuple(args), {}, careful)
        return found or self._variant(self._bound(args, {}), args, {}, careful)

    def _columns(self, arguments: Arguments) -> list[Column]:
        raise NotImplementedError

    def _at_point(self, session: Session, function: Any, arguments: Arguments) -> Any:
        raise NotImplementedError

    def _batch_axes(self, rebuild: Rebuild, ndims: list[int]) -> list[int | tuple[int, ...]]:
        return [self.leading_axes] * len(ndims)

    def _maps(self, key: int | str, value: Any) -> bool:
        """Whether the leading axes of this argument are the batch's."""
        return False

    def _within(self, session: Session, function: Any, arguments: Arguments) -> Any:
        """The whole result, when called from a function that is itself being evaluated."""
        return self._at_point(session, function, arguments)

    def _inline(
        self, session: Session, args: Sequence[Any], kwargs: Mapping[str, Any] | None
    ) -> Any:
        arguments = joined(args, dict(kwargs or {}))
        out = arguments.pop("out", None) if self.takes_out else None
        result = self._within(session, self._function_in(session), arguments)
        if out is None:
            return result
        session.call(np.copyto, (out, result))
        return out

    def _function_in(self, session: Session) -> Any:
        """`function`, read so that a kernel notices if another transform replaces this one."""
        outside = session.outside
        if outside is None or not outside.owns(self):
            return self.function
        outside.attribute(self, "settings")
        return outside.attribute(self, "function")

    @property
    def _family_key(self) -> Hashable:
        return self.settings, code_key(self.function)

    def _bound(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Call:
        arguments = joined(args, kwargs)
        return Call(self, arguments, self._columns(arguments))

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        session = ACTIVE.get()
        if session is not None:
            return self._inline(session, args, kwargs)
        out = kwargs.pop("out", None) if self.takes_out else None
        found = self._found(args, kwargs)
        if found is None:
            adapter = adapters.adapter_for([*args, *kwargs.values()])
            if adapter is None:
                return self._first_call(self._bound(args, kwargs), args, kwargs, out)
            if out is not None:
                raise ArgumentTypeError("out can be given only if the arguments are NumPy's arrays")
            return adapter(adapters.Request(self, joined(args, kwargs)))
        variant, values = found
        if out is not None:
            if variant.fills(values, out):
                return out
        elif variant not in self._recent:  # else its routes have just missed
            self._prefer(variant)
            for route in variant.routes:
                if (result := route(self, args, kwargs)) is not None:
                    return result
        return self._run(variant, values, args, kwargs, out)

    def _prefer(self, variant: Variant) -> None:
        """A careful variant replaces the one that stopped at a tie, which would stop again."""
        others = () if variant.careful else self._recent
        self._recent = (variant, *(other for other in others if other is not variant))[
            :_MOST_RECENT
        ]
        self._routes = tuple(route for recent in self._recent for route in recent.routes)

    def _found(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Variant, tuple[Any, ...]] | None:
        for recent in self._recent:
            if (values := recent.read(self, args, kwargs)) is not None:
                return recent, values
        return family_of(self._family_key).find(self, args, kwargs)

    def _first_call(self, call: Call, args: Sequence[Any], kwargs: dict[str, Any], out: Any) -> Any:
        if call.exact:
            return delivered(*pointwise.at_all_points(call), call.shape, out)
        return self._run(*self._variant(call, args, kwargs), args, kwargs, out)

    def _variant(
        self, call: Call, args: Sequence[Any], kwargs: dict[str, Any], careful: bool | None = None
    ) -> tuple[Variant, tuple[Any, ...]]:
        _ = call.shape  # shapes that do not match are refused before any compiling
        family = family_of(self._family_key)
        with registry.capturing:
            found = family.find(self, tuple(args), kwargs, careful)
            if found is None:
                variant = Variant(call, bool(careful))
                values = variant.read(self, tuple(args), kwargs)
                if values is None and variant.kernel is not None:
                    raise FastdualError("what the function reads changed while it was compiled")
                if values is not None:
                    family.add(variant)
                found = variant, values or ()
        self._prefer(found[0])
        return found

    def _run(
        self,
        variant: Variant,
        values: Sequence[Any],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        out: Any,
    ) -> Any:
        results, program, captured = variant.results, variant.program, variant.captured
        if results is None or program is None or captured is None:
            call = self._bound(args, kwargs)
            computed = pointwise.at_all_points(call)
            self._warn(variant.reasons)
            return delivered(*computed, call.shape, out)
        operands, shape = variant.operands(values)
        try:
            # An error must not leave `out` half written.
            if out is None or captured.flag is not None:
                if out is not None:
                    results.targets(out, shape)
                filled = variant.kernel.run(operands, shape, results.allocate(shape))
                return delivered(filled, results, shape, out)
            targets, shape = results.targets(out, shape)
            # Nor may a kernel that stops at a tie have written over its own input.
            if program.flag is None or not _overlap(targets, operands):
                variant.kernel.run(operands, shape, targets)
                return results.filled(out)
        except Flagged:
            pass
        call = self._bound(args, kwargs)
        if not variant.careful:
            return self._run(*self._variant(call, args, kwargs, careful=True), args, kwargs, out)
        *filled, marks = variant.marking_kernel.run(operands, shape)
        patched, results = pointwise.patched(call, filled, results, marks)
        self._warn(variant.reasons)
        return delivered(patched, results, shape, out)

    def _warn(self, reasons: Sequence[Reason]) -> None:
        if self._warned or not reasons:
            return
        self._warned = True
        origin, cause = reasons[0]
        file, line = (origin.file, origin.line) if origin else ("<unknown>", 0)
        message = f"{self.__name__} runs point by point, because {cause} ({file}, line {line})"
        warnings.warn_explicit(message, PerformanceWarning, file, line, registry=_WARNED)

    def __reduce__(self) -> tuple[Any, ...]:
        return _remade, (type(self), self.function, self.ties, self.errors, self.options)

    def __repr__(self) -> str:
        return f"fastdual.{self.__name__}"


_WARNED: dict[Any, Any] = {}


def _remade(
    kind: type[Transform], function: Any, ties: str, errors: str, options: Any
) -> Transform:
    return kind(function, ties, errors, **options)


def _overlap(targets: Sequence[Array], operands: Sequence[Any]) -> bool:
    read = [operand for operand in operands if isinstance(operand, np.ndarray)]
    return any(np.may_share_memory(target, operand) for target in targets for operand in read)


def delivered(arrays: Sequence[Array], results: Results, shape: tuple[int, ...], out: Any) -> Any:
    if out is None:
        return results.pack(arrays, len(shape))
    for target, array in zip(results.targets(out, shape)[0], arrays, strict=True):
        np.copyto(target, array)
    return results.filled(out)
