"""Python's data model: operators, items, truth, iteration and attributes, on any object."""

from __future__ import annotations

import functools
import operator
from collections import deque
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import arrays
from ..numbers import Dual, Number, Traced, as_numpy, is_scalar
from ..session import GiveWay
from ..table import PRIMITIVES, known
from .calls import class_member, field, invoked
from .interpreted import stepping
from .iterators import Counter, Cursor, Range, Stepper
from .libraries import is_library
from .native import folded, most_varying, replayed
from .operators import SYMBOLS, key_of, on_scalars
from .state import UNBOUND
from .variation import Variation, variation

if TYPE_CHECKING:
    from .evaluator import Evaluator

_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_UFUNCS = {"shift_left": "left_shift", "shift_right": "right_shift", "": "matmul"}
_UNARY_UFUNCS = {"neg": np.negative, "pos": np.positive, "invert": np.invert, "abs": np.absolute}
_PLAIN = (arrays.Array, np.ndarray, np.memmap)
_BUILTIN = (list, tuple, dict, set, deque, str, range)


def special(run: Evaluator, value: Any, name: str) -> Any:
    """The special method `name`, if the user wrote it."""
    kind = type(value)
    if isinstance(value, (Number, arrays.Array, Stepper, Range)) or is_library(kind):
        return None
    method = class_member(run, kind, name)
    return method if type(method) is FunctionType and not is_library(method) else None


def natively(run: Evaluator, function: Any, *args: Any) -> Any:
    """An operation on objects of Python's or of a library's."""
    is_foreign = any(map(run.is_outside, args))
    if is_foreign and most_varying(run, None, list(args), {}) < Variation.BY_POINT:
        return replayed(run, function, list(args), {})
    if is_foreign:
        raise GiveWay(f"a {type(args[0]).__name__} meets a value that depends on the point")
    return run.seen(function(*args))


def binary(run: Evaluator, symbol: str, a: Any, b: Any) -> Any:
    if symbol == "[]":
        return item(run, a, b)
    in_place = symbol not in SYMBOLS
    method, name = SYMBOLS[symbol[:-1] if in_place else symbol]
    if is_scalar(a) and is_scalar(b) and name:
        return on_scalars(run, method, name, a, b)
    attempts = [(a, f"__i{method}__", b)] * in_place + [(a, f"__{method}__", b)]
    attempts.append((b, f"__{_MIRRORED.get(method, 'r' + method)}__", a))
    for owner, special_name, other in attempts:
        if (function := special(run, owner, special_name)) is not None:
            result = run.call(function, [owner, other])
            if result is not NotImplemented:
                return result
    plain = getattr(operator, f"__{method}__")
    if not all(is_scalar(x) or type(x) in _PLAIN or isinstance(x, _BUILTIN) for x in (a, b)):
        if any(isinstance(x, (Number, arrays.Array, np.ndarray)) for x in (a, b)):
            return _with_foreign(run, plain, a, b, in_place)
    elif any(type(x) in _PLAIN for x in (a, b)) and not isinstance(a, str):
        result = run.call(getattr(np, _UFUNCS.get(name, name)), [a, b])
        if not in_place or not isinstance(a, (arrays.Array, np.ndarray)):
            return result
        arrays.require_same_kind(result, a)
        set_item(run, a, ..., result)
        return run.seen(a)
    if in_place and isinstance(a, (list, set, dict, deque)):
        b = list(b) if isinstance(b, Stepper) else b
        run.touch(a)
        return getattr(operator, f"__i{method}__")(a, b)
    if isinstance(a, str) and variation(run, b) and run.graph is not None:
        return replayed(run, plain, [a, b], {})
    result = natively(run, plain, a, b)
    if type(result) is list and result is not a:
        run.born(result)
    return result


def _with_foreign(run: Evaluator, plain: Any, a: Any, b: Any, in_place: bool) -> Any:
    """One operand is an object of a library's, with arithmetic of its own."""
    level = most_varying(run, None, [a, b], {})
    foreign = b if is_scalar(a) or type(a) in _PLAIN else a
    if foreign is None or isinstance(foreign, Enum):
        return plain(a, b)
    if level < Variation.BY_POINT and not in_place:
        return (replayed if level else folded)(run, plain, [a, b], {})
    if not hasattr(foreign, "shape"):
        return natively(run, plain, a, b)
    return arrays.unsupported(
        f"a {type(foreign).__name__} has arithmetic of its own, which cannot be followed; "
        "make it a plain NumPy array first"
    )


def unary(run: Evaluator, name: str, value: Any) -> Any:
    if type(value) is arrays.Array:
        return run.call(_UNARY_UFUNCS[name], [value])
    function = special(run, value, f"__{name}__")
    return (
        invoked(run, function, [value], {})
        if function
        else natively(run, getattr(operator, name), value)
    )


def truth(run: Evaluator, value: Any) -> Any:
    if type(value) is arrays.Array:
        value = value.truth()
    if isinstance(value, Number):
        return value if value._type in (bool, np.bool_) else value != 0
    if function := special(run, value, "__bool__") or special(run, value, "__len__"):
        return truth(run, run.call(function, [value]))
    return natively(run, bool, value)


def negation(condition: Any) -> Any:
    return Traced(~condition.node, True, True) if type(condition) is Traced else not condition


def contains(run: Evaluator, container: Any, value: Any) -> Any:
    if function := special(run, container, "__contains__"):
        return truth(run, run.call(function, [container, value]))
    is_listed = isinstance(container, (list, tuple, set, frozenset, dict, range, arrays.Array))
    members = container if isinstance(container, (list, tuple)) else [container]
    if not is_listed or not any(isinstance(x, (Number, arrays.Array)) for x in (value, *members)):
        return natively(run, operator.contains, container, value)
    found: Any = False
    for member in arrays.elements(container) if type(container) is arrays.Array else container:
        found = found | (member == value)
    return found


def item(run: Evaluator, container: Any, key: Any) -> Any:
    container = run.seen(container)
    if type(container) is arrays.Array:
        return container[key]
    if function := special(run, container, "__getitem__"):
        return invoked(run, function, [container, key], {})
    if isinstance(container, (list, tuple)) and type(key) is Traced and not key.uniform:
        return arrays.chosen(container, key)
    if isinstance(container, (np.ndarray, np.generic, Number)):
        if run.is_outside(container):
            return natively(run, operator.getitem, container, key)
        if (
            type(container) not in _PLAIN
            and isinstance(container, np.ndarray)
            and variation(run, key)
        ):
            arrays.unsupported(f"a {type(container).__name__} is given a computed index")
        if isinstance(container, Number) or variation(run, key):
            return arrays.asarray(container)[key]
        return folded(run, operator.getitem, [container, key], {})
    if isinstance(container, dict):
        key = key_of(key)
        if hasattr(container, "__missing__") and key not in container:
            run.touch(container)
    elif known(type(container).__getitem__ if hasattr(container, "__getitem__") else None):
        return invoked(run, type(container).__getitem__, [container, key], {})
    return natively(run, operator.getitem, container, key)


def set_item(run: Evaluator, container: Any, key: Any, value: Any) -> None:
    if function := special(run, container, "__setitem__"):
        run.call(function, [container, key, value])
    elif type(container) is arrays.Array:
        container[key] = value
    elif isinstance(container, np.ndarray) and run.graph is None and container.dtype != object:
        _store_at_point(run, container, key, value)
    elif type(container) is list and type(key) is Traced and not key.uniform:
        run.touch(container)
        container[:] = arrays.with_item(container, key, value)
    else:
        run.touch(container)
        container[key_of(key) if isinstance(container, dict) else key] = value


def _store_at_point(run: Evaluator, plain: Any, key: Any, value: Any) -> None:
    """A plain array cannot hold a derivative, so one of ours stands in until the call is over."""
    if type(run.seen(plain)) is not arrays.Array:
        if not variation(run, value):
            folded(run, operator.setitem, [plain, key, value], {})
            return
        owner = plain if plain.base is None else plain.base
        if (
            type(owner) is not np.ndarray
            or not owner.flags.c_contiguous
            or owner.dtype.kind not in "fc"
        ):
            arrays.unsupported("a derivative is stored in an array that cannot hold it")
        run.stand_ins[id(owner)] = owner, arrays.wrap(owner)
        owner[...] = np.nan  # for any library that has kept it
    run.seen(plain)[key] = value


def iterator(run: Evaluator, value: Any) -> Stepper:
    made: Stepper
    if isinstance(value, Stepper):
        return value
    if function := special(run, value, "__iter__"):
        value = run.call(function, [value])
        if function := special(run, value, "__next__"):
            return iterator(run, run.call(stepping, [value]))
        return iterator(run, value)
    if isinstance(value, (range, Range)):
        made = Counter(value.start, value.stop, value.step)
    elif type(value) is arrays.Array and value.ndim and value.axes[0] and value.keep is None:
        made = Counter(0, value.shape[0], 1, value)
    elif isinstance(value, (list, tuple, str, arrays.Array)) and not run.is_outside(value):
        made = Cursor(value)
    elif run.is_outside(value):
        if hasattr(value, "__next__"):
            raise GiveWay("it advances an iterator that outlives the call")
        made = Cursor(replayed(run, tuple, [value], {}))
    elif id(value) in run.stand_ins:
        return run.stand_ins[id(value)][1]
    else:
        made = Cursor([], iter(value))
        if made.source is value:
            run.stand_ins[id(value)] = value, made
            if run.graph is not None:
                run.heap.share(made)
            return made
    run.born(made)
    return made


def attribute(run: Evaluator, owner: Any, name: str) -> Any:
    kind = type(owner)
    if isinstance(owner, Number):
        return _of_number(run, owner, name)
    if kind is arrays.Array:
        if not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        return getattr(owner, name) if hasattr(kind, name) else _of_plain_array(run, owner, name)
    is_guarded = run.outside is not None and not (run.frames and run.frames[-1].library)
    if isinstance(owner, (ModuleType, type)):
        is_fixed = isinstance(owner, type) and is_library(owner)
        return (
            run.outside.attribute(owner, name)
            if is_guarded and not is_fixed
            else run.seen(getattr(owner, name))
        )
    if kind is super:
        found = getattr(type(owner.__self__), name, None)
        if isinstance(found, property):
            mro = type(owner.__self__).__mro__
            bases = mro[mro.index(owner.__thisclass__) + 1 :]
            member = next(vars(base)[name] for base in bases if name in vars(base))
            return invoked(run, member.fget, [owner.__self__], {})
        return getattr(owner, name)
    member = class_member(run, kind, name)
    has_own = name in getattr(owner, "__dict__", ())
    if isinstance(member, property) and not is_library(member.fget):
        return invoked(run, field(run, member, "fget"), [owner], {})
    if (
        isinstance(member, functools.cached_property)
        and not has_own
        and not is_library(member.func)
    ):
        if run.is_outside(owner):
            return field(run, owner, name)
        value = run.call(field(run, member, "func"), [owner])
        run.touch(owner)
        vars(owner)[name] = value
        return value
    if (
        type(member) in (FunctionType, staticmethod, classmethod)
        and not has_own
        and not is_library(kind)
    ):
        _guard_absent(run, owner, name)
        function = member if type(member) is FunctionType else field(run, member, "__func__")
        return (
            function
            if type(member) is staticmethod
            else MethodType(function, kind if type(member) is classmethod else owner)
        )
    if member is UNBOUND and not has_own and (function := special(run, owner, "__getattr__")):
        _guard_absent(run, owner, name)
        return invoked(run, function, [owner, name], {})
    if not has_own and member is not UNBOUND and not hasattr(type(member), "__get__"):
        return field(run, owner, name) if run.is_outside(owner) else run.seen(member)
    if hasattr(type(member), "_inline") and not has_own:
        return MethodType(member, owner)
    return field(run, owner, name)


def _guard_absent(run: Evaluator, owner: Any, name: str) -> None:
    if run.is_outside(owner) and hasattr(owner, "__dict__"):
        run.outside.guard_absent(owner, name)


def _of_number(run: Evaluator, number: Number, name: str) -> Any:
    if type(number) is Dual and name in ("re", "ep"):
        return getattr(number, name)
    if name == "__class__":
        return number._type
    if name == "is_integer":
        return lambda: number % 1 == 0
    if name in ("real", "imag"):
        return PRIMITIVES[name](number)
    if name == "conjugate":
        return lambda: PRIMITIVES[name](number)
    if not hasattr(np.float64, name):
        raise AttributeError(f"{number._type.__name__!r} object has no attribute {name!r}")
    if name == "astype":
        return lambda dtype, **_: as_numpy(number, np.dtype(dtype))
    return attribute(run, arrays.asarray(number), name)


def _of_plain_array(run: Evaluator, array: arrays.Array, name: str) -> Any:
    if callable(member := getattr(np.ndarray, name)):
        return functools.partial(member, array)
    if variation(run, array) == Variation.BY_POINT:
        arrays.unsupported(f"an array's {name} cannot be followed")
    return replayed(run, getattr, [array, name], {})


def set_attribute(run: Evaluator, owner: Any, name: str, value: Any) -> None:
    if function := special(run, owner, "__setattr__"):
        run.call(function, [owner, name, value])
        return
    member = class_member(run, type(owner), name)
    if isinstance(member, property) and member.fset is not None:
        run.call(field(run, member, "fset"), [owner, value])
        return
    if run.graph is not None and isinstance(owner, (ModuleType, type)):
        raise GiveWay("it changes an object that outlives the call")
    if type(owner) is arrays.Array:
        arrays.unsupported(f"an array's {name} is set")
    run.touch(owner)
    setattr(owner, name, value)
