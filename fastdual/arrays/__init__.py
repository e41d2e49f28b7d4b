"""NumPy's arrays and functions, over scalars that are traced or carry derivatives."""

from . import creation, linalg, lookups, products, reductions, shapes, stores
from .array import Array
from .cells import unsupported
from .convert import (
    asarray,
    captured,
    duplicate,
    elements,
    from_scalars,
    scalars,
    shown,
    type_of,
    unwrap,
    value_of,
    wrap,
)
from .indexing import chosen, with_item
from .mapping import elementwise, map_rows, mapped
from .ufuncs import require_same_kind, ufunc_call, ufunc_method

__all__ = [
    "Array",
    "asarray",
    "captured",
    "chosen",
    "creation",
    "duplicate",
    "elements",
    "elementwise",
    "from_scalars",
    "linalg",
    "lookups",
    "map_rows",
    "mapped",
    "products",
    "reductions",
    "require_same_kind",
    "scalars",
    "shapes",
    "shown",
    "stores",
    "type_of",
    "ufunc_call",
    "ufunc_method",
    "unsupported",
    "unwrap",
    "value_of",
    "with_item",
    "wrap",
]
