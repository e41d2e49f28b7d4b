"""DualArray and its storage. `elementwise` gives it its arithmetic."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from fastdual_kernels.runtime import empty, holder

from ..errors import ArgumentTypeError, ArgumentValueError, UnsupportedError
from ..numbers import Dual, Number
from ..numbers.compilable import Compilable
from ..numbers.number import Operators
from ..table import PRIMITIVES
from .layout import Array, dual_dtype, pairs_of, records_of, stored_dtype

# Filled by the modules beside this one, and keyed by NumPy's function; "ufunc" takes any other.
HANDLERS: dict[Any, Callable[..., Any]] = {}

WEAK = (bool, int, float, complex)


def _in_place(ufunc: np.ufunc) -> Callable[[DualArray, Any], Any]:
    return lambda self, other: ufunc(self, other, out=(self,))


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **options: function(self, *args, **options)


def _on_records(name: str) -> Callable[..., DualArray]:
    def method(self: DualArray, *args: Any, **options: Any) -> DualArray:
        return DualArray.from_records(getattr(self.records, name)(*args, **options))

    return method


def _part(index: int) -> Any:
    def assign(self: DualArray, value: Any) -> None:
        self._pairs[..., index] = value

    return property(lambda self: self._pairs[..., index], assign, doc="A view of one part.")


class DualArray(Operators, Compilable):
    """An array of `re + ep ε`, stored as a NumPy structured array with the fields `re` and `ep`.

    `DualArray(re, ep)` broadcasts the two parts and copies them. `DualArray(duals)` takes a nested
    list of Duals. `from_records` and `.records` share memory.
    """

    __slots__ = ("_pairs", "_records")
    _rank = math.inf
    _pairs: Array  # shape + (2,), the last axis contiguous
    _records: Array  # the same memory; set on first use

    def __init__(self, re: Any, ep: Any = None) -> None:
        value, tangent = parts(re)
        if ep is not None:
            given, nested = parts(ep)
            if tangent is not None or nested is not None:
                raise ArgumentTypeError("a DualArray cannot nest; Dual can, in an object array")
            tangent = given
        tangent = 0 if tangent is None else tangent
        dtype = stored_dtype(np.result_type(value, tangent))
        try:
            shape = np.broadcast_shapes(np.shape(value), np.shape(tangent))
        except ValueError:
            shapes = f"{np.shape(value)} and {np.shape(tangent)}"
            raise ArgumentValueError(f"re and ep have shapes {shapes}, which differ") from None
        self._pairs = empty((*shape, 2), dtype)
        self.re, self.ep = value, tangent

    @staticmethod
    def from_records(records: Array) -> DualArray:
        """The DualArray over `records`, a structured array of a `dual_dtype`. Nothing is copied."""
        if not isinstance(records, np.ndarray):
            raise ArgumentTypeError(f"records must be a NumPy array, not {type(records).__name__}")
        _refuse_mask(records)
        made = from_pairs(pairs_of(records))
        made._records = records
        return made

    @property
    def records(self) -> Array:
        if not hasattr(self, "_records"):
            self._records = records_of(self._pairs)
        return self._records

    re, ep = _part(0), _part(1)
    shape = property(lambda self: self._pairs.shape[:-1])
    ndim = property(lambda self: self._pairs.ndim - 1)
    size = property(lambda self: self._pairs.size // 2)
    nbytes = property(lambda self: self._pairs.nbytes)
    dtype = property(lambda self: dual_dtype(self._pairs.dtype))
    T = property(lambda self: self.transpose())
    mT = property(lambda self: self.swapaxes(-1, -2))
    real = property(lambda self: PRIMITIVES["real"](self))
    imag = property(lambda self: PRIMITIVES["imag"](self))

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return wrapped(self.records[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, str):
            self.records[key] = value
        else:
            self.records[key] = as_dual_array(value).astype(self.dtype, copy=False).records

    def astype(self, dtype: Any, *, copy: bool = True) -> DualArray:
        """With parts of another precision. `dtype` is that of a part, or of the records."""
        base = np.dtype(dtype)
        base = base[0] if base.names == ("re", "ep") else base
        if base.char not in "fdFD" or not np.can_cast(self._pairs.dtype, base, "same_kind"):
            raise UnsupportedError(f"{self._pairs.dtype} duals lose a part when cast to {base}")
        return from_pairs(self._pairs.astype(base, copy=copy))

    def tolist(self) -> Any:
        return np.asarray(self, dtype=object).tolist()

    def item(self, *index: int) -> Dual:
        return Dual(*self.records.item(*index))

    def fill(self, value: Any) -> None:
        self[...] = value

    reshape, transpose, swapaxes = map(_on_records, ("reshape", "transpose", "swapaxes"))
    ravel, flatten, squeeze, copy = map(_on_records, ("ravel", "flatten", "squeeze", "copy"))
    sum, prod, mean, var, std = map(_method, (np.sum, np.prod, np.mean, np.var, np.std))
    cumsum, cumprod, dot, trace = map(_method, (np.cumsum, np.cumprod, np.dot, np.trace))
    max, min, argmax, argmin = map(_method, (np.max, np.min, np.argmax, np.argmin))
    take, repeat, diagonal, clip = map(_method, (np.take, np.repeat, np.diagonal, np.clip))
    conj = conjugate = _method(np.conjugate)

    __ifloordiv__, __imod__ = _in_place(np.floor_divide), _in_place(np.remainder)
    __imatmul__ = _in_place(np.matmul)
    __neg__, __abs__, __matmul__ = map(_method, (np.negative, np.absolute, np.matmul))

    def __rmatmul__(self, other: Any) -> Any:
        return np.matmul(other, self)

    def _accepts(self, other: Any) -> bool:
        return super()._accepts(other) or isinstance(other, (np.ndarray, list, tuple))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return HANDLERS["function"](function, *args, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if dtype != np.dtype(object) or copy is False:
            self.__float__()
        return np.asarray(np.frompyfunc(Dual, 2, 1)(self.re, self.ep), dtype=object)

    def __float__(self) -> NoReturn:
        raise UnsupportedError(
            "converting a DualArray to plain numbers would lose its ε. "
            "`.re` and `.ep` are its parts, and `.records` is the array to save or to share"
        )

    __complex__ = __float__

    def __bool__(self) -> bool:
        return bool(self.re)

    def __reduce__(self) -> tuple[Any, ...]:
        return DualArray, (self.re, self.ep)

    def __repr__(self) -> str:
        re, ep = (np.array2string(p, separator=", ", prefix=" " * 10) for p in (self.re, self.ep))
        gap = "\n" + " " * 10 if "\n" in re + ep else " "
        base = self._pairs.dtype
        return f"DualArray({re},{gap}{ep})" + ("" if base == np.float64 else f".astype('{base}')")


DualArray.__module__ = "fastdual"  # pickles name the public class
holding: Callable[[Array], DualArray] = holder(DualArray)  # of its `_pairs`


def from_pairs(pairs: Array) -> DualArray:
    """The DualArray whose parts lie along the last axis of `pairs`; a view if they are adjacent."""
    return holding(pairs if pairs.strides[-1] == pairs.itemsize else pairs.copy())


def to_pairs(array: DualArray) -> Array:
    return array._pairs


def wrapped(found: Any) -> Any:
    """What NumPy gave for records, with the records in it as duals again."""
    if isinstance(found, (list, tuple)):
        return type(found)(map(wrapped, found))
    if isinstance(found, np.void):
        return Dual(found[0], found[1])
    return DualArray.from_records(found) if found.dtype.names else found


def joined(re: Any, ep: Any) -> Any:
    """A DualArray, or a Dual where NumPy would give a scalar."""
    if type(re) is type(ep) and isinstance(re, (np.float64, np.float32)):
        return Dual(re, ep)
    made = DualArray(re, ep)
    return made if made.ndim else made[()]


def as_dual_array(value: Any) -> DualArray:
    return value if isinstance(value, DualArray) else DualArray(value)


def parts(value: Any) -> tuple[Any, Any]:
    """`re` and `ep` of any operand, as arrays or machine scalars; `ep` is None if it is plain."""
    if isinstance(value, DualArray):
        return value.re, value.ep
    if isinstance(value, Number):
        if not isinstance(value, Dual) or isinstance(value.re, Number):
            raise UnsupportedError(
                "a DualArray has one ε, and cannot mix with nested duals or with a value that a "
                "transform is following; use plain arrays inside a differentiated function"
            )
        return parts(value.re)[0], parts(value.ep)[0]
    if isinstance(value, Fraction) or (type(value) is int and abs(value) >= 2**63):
        return float(value), None
    if type(value) in WEAK or isinstance(value, (np.number, np.bool_)):
        return value, None
    _refuse_mask(value)
    if isinstance(value, np.ndarray) and value.dtype == object and not value.ndim:
        return parts(value[()])
    try:
        array = np.asarray(value)
    except UnsupportedError:  # it holds DualArrays
        return parts(np.stack([as_dual_array(item) for item in value]))
    if array.dtype.names:
        return parts(DualArray.from_records(array))
    if (
        array.dtype == object
        and array.ndim
        and all(isinstance(item, numbers.Number) for item in array.flat)
    ):
        found = [parts(item) for item in array.flat]
        re = np.reshape([re for re, _ in found], array.shape)
        if all(ep is None for _, ep in found):
            return re, None
        return re, np.reshape([0 * re if ep is None else ep for re, ep in found], array.shape)
    if array.dtype.kind not in "biufc":
        raise ArgumentTypeError(f"a DualArray needs machine numbers, not {type(value).__name__}")
    return array, None


def _refuse_mask(value: Any) -> None:
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise ArgumentTypeError("a DualArray has no mask; fill the masked array first")
