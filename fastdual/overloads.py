"""`generic`: one function with overloads, chosen by the number types of all its arguments."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .arrays import type_of
from .errors import ArgumentTypeError
from .session import Session

_Accepted = tuple[type, ...]


class _Overload:
    """One implementation, with the classes that each of its parameters accepts."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature = inspect.signature(function)

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        """Read at the first call, when the names in postponed annotations exist."""
        plain = inspect.unwrap(self.function)
        cells = inspect.getclosurevars(plain).nonlocals
        variables = {
            variable.__name__: variable for variable in getattr(plain, "__type_params__", ())
        }
        try:
            return typing.get_type_hints(plain, localns={**cells, **variables})
        except NameError as error:
            raise ArgumentTypeError(
                f"the annotations of {self} cannot be read: {error}; define it at module level"
            ) from None

    def match(self, kinds: Sequence[type], named: Mapping[str, type]) -> _Match | str:
        """How these argument types fit, or why they do not."""
        try:
            bound = self.signature.bind(*enumerate(kinds), **{k: (k, v) for k, v in named.items()})
        except TypeError as error:
            return str(error)
        match = _Match(self)
        first: dict[Any, tuple[Any, str, type]] = {}
        for name, key, kind in _flattened(bound):
            hint = self.hints.get(name, Any)
            match.accepted[key] = _classes(hint)
            if not issubclass(kind, match.accepted[key]):
                return f"{name} is {kind.__name__}, not {_text(hint)}"
            if isinstance(hint, TypeVar):
                other_key, other, other_kind = first.setdefault(hint, (key, name, kind))
                if _unified(kind) is not _unified(other_kind):
                    return (
                        f"{name} is {kind.__name__}, but {other} made {hint} {other_kind.__name__}"
                    )
                if other_key != key:
                    match.alike.add(frozenset((key, other_key)))
        return match

    def __str__(self) -> str:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        place = f" at {code.co_filename}:{code.co_firstlineno}" if code else ""
        return f"{self.signature.replace(return_annotation=inspect.Signature.empty)}{place}"


class _Match:
    """What one overload asks of each argument of a call, and which it asks to be `alike`."""

    def __init__(self, overload: _Overload) -> None:
        self.overload = overload
        self.accepted: dict[Any, _Accepted] = {}
        self.alike: set[frozenset[Any]] = set()

    def _within(self, other: _Match) -> bool:
        return all(
            issubclass(kind, other.accepted[key])
            for key, kinds in self.accepted.items()
            for kind in kinds
        )

    def beats(self, other: _Match) -> bool:
        """Narrower classes win; between equal ones, asking for the same type does."""
        return self._within(other) and (not other._within(self) or self.alike > other.alike)


class Generic:
    """A function with overloads. See `generic`."""

    __name__: str

    def __init__(self, body: Callable[..., Any]) -> None:
        if not callable(body):
            raise ArgumentTypeError(f"generic takes a function, not {type(body).__name__}")
        self.__name__ = repr(body)
        functools.update_wrapper(self, body)
        self._body = _Overload(body)
        self._overloads: list[_Overload] = []
        self._chosen: dict[tuple[Any, ...], _Overload] = {}
        self._version = ""  # a string, because kernels are specialised on those

    def register(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Add an overload, for the types in its annotations. A later twin replaces an earlier."""
        if not callable(function) or isinstance(function, type):
            raise ArgumentTypeError("register takes a function with annotated parameters")
        self._overloads.insert(0, _Overload(function))
        self._chosen = {}
        self._version = str(len(self._overloads))
        # Registering under the generic's own name must not hide it.
        return self if getattr(function, "__name__", None) == self.__name__ else function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._choice(args, kwargs).function(*args, **kwargs)

    def _inline(self, session: Session, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        chosen = self._choice(args, kwargs)
        if session.graph is not None:
            session.outside.guard_identity(self)
            session.outside.attribute(self, "_version")
            kinds = ", ".join(type_of(value).__name__ for value in (*args, *kwargs.values()))
            role = "its generic body" if chosen is self._body else "the overload"
            session.note(f"{self.__name__}({kinds}) is {role} {chosen}")
        return session.call(chosen.function, args, kwargs)

    def _choice(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Overload:
        kinds, named = tuple(map(type_of, args)), {k: type_of(v) for k, v in kwargs.items()}
        key, chosen = (kinds, *named.items()), self._chosen
        if key not in chosen:
            chosen[key] = self._resolved(kinds, named)
        return chosen[key]

    def _resolved(self, kinds: Sequence[type], named: Mapping[str, type]) -> _Overload:
        given = [kind.__name__ for kind in kinds] + [f"{k}={v.__name__}" for k, v in named.items()]
        call = f"{self.__name__}({', '.join(given)})"
        tried = {each: each.match(kinds, named) for each in (*self._overloads, self._body)}
        matches = [m for m in map(tried.get, self._overloads) if isinstance(m, _Match)]
        best = [m for m in matches if not any(other.beats(m) for other in matches)]
        if any(m.accepted != best[0].accepted or m.alike != best[0].alike for m in best):
            rivals = "".join(f"\n  {m.overload}" for m in best)
            raise ArgumentTypeError(f"{call} is ambiguous; register an overload for it:{rivals}")
        if best:
            return best[0].overload
        if isinstance(tried[self._body], _Match):
            return self._body
        reasons = "".join(f"\n  {overload}: {reason}" for overload, reason in tried.items())
        raise ArgumentTypeError(f"no overload matches {call}:{reasons}")

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(vars(self).get("__qualname__", self.__name__))  # by name, as functions are

    def __repr__(self) -> str:
        return f"<generic function {self.__name__}>"


def generic(body: Callable[..., Any]) -> Generic:
    """Give `body` overloads, added with `.register` and chosen by their annotations.

    The most specific overload that accepts all the arguments runs, and `body` if none does.
    Parameters annotated with one TypeVar must have the same type. Under a transform the choice
    follows the type of the plain number, and is made once, when the function is captured.
    """
    return Generic(body)


def _unified(kind: type) -> type:
    """NumPy's float64 is a Python float, and its complex128 a Python complex."""
    return {np.float64: float, np.complex128: complex}.get(kind, kind)


def _flattened(bound: inspect.BoundArguments) -> Iterator[tuple[str, Any, type]]:
    """Each argument's parameter name, its position or keyword in the call, and its type."""
    for name, value in bound.arguments.items():
        kind = bound.signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_KEYWORD:
            value = value.values()
        elif kind is not inspect.Parameter.VAR_POSITIONAL:
            value = [value]
        yield from ((name, key, given) for key, given in value)


def _classes(hint: Any) -> _Accepted:
    if isinstance(hint, TypeVar):
        options = hint.__constraints__ or (hint.__bound__ or Any,)
    elif typing.get_origin(hint) in (typing.Union, types.UnionType):
        options = typing.get_args(hint)
    elif hasattr(hint, "__value__"):  # made by a `type` statement
        options = (hint.__value__,)
    else:
        kind = object if hint is Any else typing.get_origin(hint) or hint
        if not isinstance(kind, type):
            raise ArgumentTypeError(f"overloads are chosen by class, and {hint!r} is not one")
        return (kind,)
    return tuple(kind for option in options for kind in _classes(option))


def _text(hint: Any) -> str:
    return " or ".join(kind.__name__ for kind in _classes(hint))
