"""What a call does: follow Python code, use a model of a library's function, or let Python call."""

from __future__ import annotations

import functools
import inspect
from collections import deque
from types import (
    BuiltinMethodType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
)
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import arrays
from ..errors import FastdualError, needs_rule
from ..numbers import Number
from ..session import GiveWay
from ..table import Known, Primitive, is_number, known
from . import compiled
from .flow import variable_names
from .frozen import is_numba
from .iterators import Generator
from .libraries import is_library, is_pure, module_of
from .native import IS_VIEW, folded, most_varying, replayed
from .operators import applied, key_of
from .state import UNBOUND
from .tracebacks import is_ours
from .variation import Variation

if TYPE_CHECKING:
    from .evaluator import Evaluator

_CONTAINERS = (list, dict, set, deque, tuple)
# What NumPy passes on for an omitted option.
_NO_VALUE = vars(np)["_NoValue"]
_READERS = frozenset(
    {"get", "keys", "values", "items", "copy", "index", "count", "__getitem__", "__len__"}
)
_UNSUPPORTED_CODE = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def invoked(run: Evaluator, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """The result, or `Outcomes`."""
    if type(function) is MethodWrapperType and function.__name__ == "__call__":
        function = field(run, function, "__self__")
    while type(function) is MethodType or isinstance(function, functools.partial):
        if type(function) is MethodType:
            if _is_internal(function.__func__):
                return _modelled(run, function, function.__name__, args, kwargs)
            args = [field(run, function, "__self__"), *args]
            function = field(run, function, "__func__")
        else:
            args, kwargs = (
                [*field(run, function, "args"), *args],
                field(run, function, "keywords") | kwargs,
            )
            function = field(run, function, "func")
    entry = known(function)
    if entry is not None:
        return _known(run, entry, args, kwargs)
    if hasattr(type(function), "_inline"):
        return function._inline(run, args, kwargs)
    if type(function) is FunctionType and not is_library(function):
        if _is_internal(function):
            return _modelled(run, function, function.__name__, args, kwargs)
        return interpreted(run, function, args, kwargs)
    if isinstance(function, type):
        return _instance(run, function, args, kwargs)
    if is_numba(function):
        return compiled.numba_call(run, function, args, kwargs)
    method = inspect.getattr_static(type(function), "__call__", None)
    if type(method) is FunctionType and (not is_library(method) or known(method)):
        return invoked(
            run, class_member(run, type(function), "__call__"), [function, *args], kwargs
        )
    return _library_call(run, function, args, kwargs)


def field(run: Evaluator, owner: Any, name: str) -> Any:
    """An attribute that is stored, not computed."""
    if run.is_outside(owner):
        return run.outside.attribute(owner, name)
    return run.seen(getattr(owner, name))


def class_member(run: Evaluator, kind: type, name: str) -> Any:
    if run.outside is not None and not is_library(kind):
        member = run.outside.class_attribute(kind, name)
        return UNBOUND if member is run.outside.MISSING else member
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNBOUND)


def _is_internal(function: Any) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and is_ours(code.co_filename) and not _is_interpreted(function)


def _is_interpreted(function: Any) -> bool:
    return bool(getattr(function, "__globals__", {}).get("INTERPRETED"))


def interpreted(
    run: Evaluator, function: FunctionType, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    code = function.__code__
    if code.co_flags & _UNSUPPORTED_CODE:
        return arrays.unsupported("it calls an async function")
    is_users = not is_library(function) and not is_ours(code.co_filename)
    if (
        run.outside is not None
        and is_users
        and id(function) not in run.made
        and not run.outside.owns(function)
    ):
        run.outside.pin(function)
    variables = _bound(run, function, args, kwargs)
    count = len(variable_names(code))
    closure = function.__closure__ or ()
    variables += [UNBOUND] * (count - len(variables) - len(closure)) + [*closure, None]
    if run.is_outside(function):
        run.outer_cells |= {id(cell): (function, i) for i, cell in enumerate(closure)}
    if not code.co_flags & inspect.CO_GENERATOR:
        return run.ran(function, variables)
    generator = Generator(function, variables)
    run.born(generator)
    return generator


def _bound(
    run: Evaluator, function: FunctionType, args: list[Any], kwargs: dict[str, Any]
) -> list[Any]:
    """The parameters' values, as Python binds them for an empty function of this signature."""
    code = function.__code__
    is_simple = not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    if is_simple and not kwargs and not code.co_kwonlyargcount and len(args) == code.co_argcount:
        return list(args)
    binder = FunctionType(_binder(code), {}, function.__name__)
    binder.__qualname__ = function.__qualname__
    binder.__defaults__ = field(run, function, "__defaults__")
    binder.__kwdefaults__ = field(run, function, "__kwdefaults__")
    return [run.seen(value) for value in binder(*args, **kwargs)]


@functools.lru_cache(maxsize=1024)
def _binder(code: Any) -> Any:
    flags = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    count = code.co_argcount + code.co_kwonlyargcount + flags.bit_count()
    names = "".join(f"a{i}, " for i in range(count))
    plain = eval(f"lambda {names}: ({names})").__code__
    return plain.replace(
        co_argcount=code.co_argcount,
        co_posonlyargcount=code.co_posonlyargcount,
        co_kwonlyargcount=code.co_kwonlyargcount,
        co_varnames=code.co_varnames[:count],
        co_flags=plain.co_flags | flags,
    )


def _known(run: Evaluator, entry: Known, args: list[Any], kwargs: dict[str, Any]) -> Any:
    model: Any = entry.model
    if getattr(model, "always", False):
        return model(run, *args, **kwargs)
    if model is entry.original:
        return model(*args, **kwargs)
    kwargs = {name: value for name, value in kwargs.items() if value is not _NO_VALUE}
    level = most_varying(run, None, args, kwargs)
    if level == Variation.BY_CALL and isinstance(model, Primitive) and any(map(_wraps, args)):
        return replayed(run, entry.original, args, kwargs)
    is_exact = any(
        is_number(a) and type(a).__module__.startswith(("mpmath", "sympy")) for a in args
    )
    is_lazy = _is_interpreted(model) and model.__code__.co_flags & inspect.CO_GENERATOR
    if level == Variation.CONSTANT and not is_exact and not is_lazy and entry.original is not list:
        try:
            result = folded(run, entry.original, args, kwargs)
            if result is not IS_VIEW:
                return result
        except (ValueError, ArithmeticError, TypeError):
            if not isinstance(model, Primitive) and not entry.name.startswith("math."):
                raise
    if _is_interpreted(model):
        return interpreted(run, model, args, kwargs)
    try:
        if isinstance(model, Primitive):
            return _modelled(run, applied, entry.name, [run, entry.name, model, *args], kwargs)
        return _modelled(run, model, entry.name, args, kwargs)
    except GiveWay:
        if level == Variation.BY_POINT:
            raise
    return replayed(run, entry.original, args, kwargs)


def _wraps(value: Any) -> bool:
    """Whether it holds integers of another width than a kernel's."""
    return type(value) is arrays.Array and value.dtype.kind in "iu" and value.dtype != np.int64


def _modelled(
    run: Evaluator, model: Any, name: str, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    """A failure of our own must not pass for one that the user's code may catch."""
    try:
        return run.seen(model(*args, **kwargs))
    except FastdualError:
        raise
    except (TypeError, AttributeError, NotImplementedError) as error:
        return arrays.unsupported(f"{name} cannot be followed with these arguments ({error})")
    except Exception as error:
        if run.graph is None:
            raise
        raise GiveWay(f"{name} raises {error!r}") from None


def _instance(run: Evaluator, kind: type, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if issubclass(kind, BaseException) or (issubclass(kind, tuple) and hasattr(kind, "_make")):
        return kind(*args, **kwargs)
    if module_of(kind).startswith("fastdual"):
        return _modelled(run, kind, kind.__name__, args, kwargs)
    is_plain = type(kind).__call__ is type.__call__ and kind.__new__ is object.__new__
    if not is_plain or (
        is_library(kind) and most_varying(run, None, args, kwargs) < Variation.BY_POINT
    ):
        return _library_call(run, kind, args, kwargs)
    instance: Any = object.__new__(kind)
    run.born(instance)
    initialiser = class_member(run, kind, "__init__")
    if type(initialiser) is FunctionType:
        run.single(interpreted(run, initialiser, [instance, *args], kwargs))
    else:
        initialiser(instance, *args, **kwargs)
    return instance


def _library_call(run: Evaluator, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    name = getattr(function, "__name__", type(function).__name__)
    if type(function) is MethodDescriptorType and args and isinstance(args[0], _CONTAINERS):
        function, args = function.__get__(args[0]), args[1:]
    owner = function.__self__ if type(function) is BuiltinMethodType else None
    if isinstance(owner, _CONTAINERS) and not run.is_outside(owner):
        return _container_call(run, function, owner, args, kwargs)
    if isinstance(owner, np.ufunc) and known(owner):
        return _modelled(run, arrays.ufunc_method, name, [owner, name, *args], kwargs)
    if isinstance(owner, np.ndarray) and most_varying(run, None, args, kwargs):
        return _modelled(run, getattr(arrays.wrap(owner), name), name, args, kwargs)
    is_cached = isinstance(function, functools._lru_cache_wrapper)
    level = most_varying(
        run, None, args if inspect.isroutine(function) else [function, *args], kwargs
    )
    level = max(level, most_varying(run, function, [], {}))
    if run.graph is not None and not (is_pure(function) or is_cached):
        if compiled.is_scalar_function(function, args, kwargs):
            return compiled.opaque_call(run, function, args)
        raise GiveWay(f"it calls {name}, which may have effects or give another result each time")
    if isinstance(owner, _CONTAINERS) and name not in _READERS:
        run.touch(owner)
    is_foreign = any(map(run.is_outside, args))
    is_container = isinstance(function, type) and (
        module_of(function) in _STRUCTURAL[1:] or function in _CONTAINERS
    )
    if is_container and not is_foreign:
        if module_of(function) in ("itertools", "collections"):  # these call what they are given
            args = [_followed(run, arg) for arg in args]
            kwargs = {name: _followed(run, value) for name, value in kwargs.items()}
        made = function(*args, **kwargs)
        if isinstance(made, _CONTAINERS[:-1]):
            run.born(made)
        return made
    if level < Variation.BY_POINT:
        result = (replayed if level or is_cached else folded)(run, function, args, kwargs)
        if result is not IS_VIEW:
            return result
    python = getattr(function, "_implementation", None) or (
        function.__wrapped__ if is_cached else function
    )
    if type(python) is FunctionType:
        return interpreted(run, python, args, kwargs)
    method = inspect.getattr_static(type(function), "__call__", None)
    if type(method) is FunctionType:
        return interpreted(run, method, [function, *args], kwargs)
    if compiled.is_scalar_function(function, args, kwargs):
        return compiled.opaque_call(run, function, args)
    is_textual = module_of(function) == "builtins" and function is not slice
    if run.graph is not None and (is_textual or module_of(function).lstrip("_") not in _STRUCTURAL):
        raise GiveWay(f"{name} is given a value that depends on the point, and cannot be followed")
    if is_textual:
        args = [
            arrays.shown(arg) if function in (str, repr, print, format) else arg for arg in args
        ]
    elif module_of(function).startswith(("numpy", "scipy")):
        raise needs_rule(name)
    try:
        return run.seen(function(*args, **kwargs))
    except TypeError as error:
        if isinstance(error, FastdualError):
            raise
        return arrays.unsupported(f"{name} cannot take a value that is being differentiated")


def _followed(run: Evaluator, value: Any) -> Any:
    is_users = isinstance(value, (FunctionType, MethodType, functools.partial))
    return (lambda *args: run.call(value, args)) if is_users else value


# These only move values about, or ask them for what they can safely give.
_STRUCTURAL = ("builtins", "itertools", "collections", "functools", "types")


def _container_call(
    run: Evaluator, method: Any, owner: Any, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    name = method.__name__
    if name == "sort":
        run.touch(owner)
        owner[:] = run.call(sorted, [owner], kwargs)
        return None
    if name not in _READERS and not isinstance(owner, tuple):
        args = [list(args[0])] if name == "extend" else args
        run.touch(owner)
    if name == "get" and args and isinstance(args[0], Number):
        args = [key_of(args[0]), *args[1:]]
    return run.seen(method(*args, **kwargs))
