"""The transforms, as users call them.

Each takes `ties`, the rule at branch points ("limit" or "branch"), and `errors`, which says
what a `raise` at some point does ("raise", or "nan" to give NaN there).
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from .. import differentiate
from ..errors import ArgumentTypeError, ArgumentValueError
from ..session import ACTIVE
from ..table import models_in, own_model
from ..trees import flatten
from .elementwise import Derivative, Derivatives, Vectorize
from .flat import Flat
from .gradients import (
    FitJacobian,
    Grad,
    Hessian,
    Hvp,
    Jacobian,
    Jvp,
    ValueAndGrad,
    ValueAndJacobian,
)
from .mapping import Vmap
from .transform import Transform

MOST_ORDER = 170  # 171! is beyond float64
models_in("scipy.optimize", "fastdual.implicit")  # which builds on the transforms


@own_model
def vectorize(f: Callable[..., Any], *, ties: str = "limit", errors: str = "raise") -> Transform:
    """`f`, a function of scalars, compiled to run over arrays like a ufunc."""
    return Vectorize(f, ties, errors)


@own_model
def derivative(
    f: Callable[..., Any],
    *,
    order: int = 1,
    argnums: Any = 0,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """The derivative of `f`, a function of scalars, elementwise over arrays like a ufunc.

    `argnums` is the position or the name of the variable; a tuple gives a tuple of derivatives.
    """
    order, argnums = _checked_order(order), _checked_argnums(argnums)
    is_alike = (
        isinstance(f, Derivative)
        and f.name == "derivative"
        and (f.options["argnums"], f.ties) == (argnums, ties)
    )
    if is_alike and not isinstance(argnums, tuple) and ACTIVE.get() is None:
        assert isinstance(f, Derivative)  # one series does the work of both, and much less of it
        errors = f.errors if errors == "raise" else errors
        order = _checked_order(order + f.options["order"])
        f = f.function
    return Derivative(f, ties, errors, order=order, argnums=argnums)


@own_model
def derivatives(
    f: Callable[..., Any],
    order: int,
    *,
    argnums: int | str = 0,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """`f` and its derivatives up to `order`, in one pass, stacked on a new first axis."""
    return Derivatives(
        f, ties, errors, order=_checked_order(order), argnums=_checked_argnums(argnums)
    )


@own_model
def grad(
    f: Callable[..., Any],
    argnums: Any = 0,
    has_aux: bool = False,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """The gradient of `f`, which returns one scalar, shaped as the arguments at `argnums`."""
    return Grad(f, ties, errors, argnums=_checked_argnums(argnums), has_aux=bool(has_aux))


@own_model
def value_and_grad(
    f: Callable[..., Any],
    argnums: Any = 0,
    has_aux: bool = False,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """`f` and its gradient, in one pass."""
    return ValueAndGrad(f, ties, errors, argnums=_checked_argnums(argnums), has_aux=bool(has_aux))


@own_model
def jacobian(
    f: Callable[..., Any],
    argnums: Any = 0,
    has_aux: bool = False,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """The Jacobian of `f`: the axes of the result, then those of the argument."""
    return Jacobian(f, ties, errors, argnums=_checked_argnums(argnums), has_aux=bool(has_aux))


@own_model
def value_and_jacobian(
    f: Callable[..., Any],
    argnums: Any = 0,
    has_aux: bool = False,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """`f` and its Jacobian, in one pass."""
    return ValueAndJacobian(
        f, ties, errors, argnums=_checked_argnums(argnums), has_aux=bool(has_aux)
    )


@own_model
def hessian(
    f: Callable[..., Any],
    argnums: Any = 0,
    has_aux: bool = False,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """The second derivatives of `f`: the axes of the result, then those of the argument twice."""
    return Hessian(f, ties, errors, argnums=_checked_argnums(argnums), has_aux=bool(has_aux))


@own_model
def jvp(
    f: Callable[..., Any],
    primals: Any,
    tangents: Any,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Any:
    """`f(*primals)`, and its derivative along `tangents`."""
    if not all(isinstance(values, (tuple, list)) for values in (primals, tangents)):
        raise ArgumentTypeError("jvp takes primals and tangents as tuples, one entry an argument")
    return Jvp(f, ties, errors)(tuple(primals), tuple(tangents))


@own_model
def hvp(f: Callable[..., Any], *, ties: str = "limit", errors: str = "raise") -> Transform:
    """`(x, v, *args)` gives the Hessian of `f(x, *args)` times `v`, as SciPy's `hessp` does."""
    return Hvp(grad(f, ties=ties), ties, errors)


@own_model
def fit_jacobian(
    model: Callable[..., Any], *, ties: str = "limit", errors: str = "raise"
) -> Transform:
    """`(x, *params)` gives the (N, K) Jacobian of `model` in `params`: the `jac` of `curve_fit`."""
    return FitJacobian(model, ties, errors)


@own_model
def vmap(
    f: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    *,
    ties: str = "limit",
    errors: str = "raise",
) -> Transform:
    """`f` over a batch, as one kernel. Scalars, and arguments with axis None, go to all points."""
    in_axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes
    return Vmap(f, ties, errors, in_axes=_checked_axes(in_axes), out_axes=_checked_axes(out_axes))


@own_model
def stop_gradient(x: Any) -> Any:
    """`x`, as a constant to every derivative. It may be an array, or a tree of them."""
    session = ACTIVE.get()
    if session is None:
        return x
    flat = Flat(session, x)
    return flat.like([differentiate.stop_gradient(scalar) for scalar in flat.scalars])


def _checked_axes(axes: Any) -> Any:
    leaves, rebuild = flatten(axes)
    return rebuild(None if axis is None else whole_number("an axis", axis, None) for axis in leaves)


def _checked_order(order: Any) -> int:
    order = whole_number("order", order)
    if order > MOST_ORDER:
        raise ArgumentValueError(f"order is {order}, but the highest is {MOST_ORDER}")
    return int(order)


def _checked_argnums(argnums: Any) -> Any:
    several = isinstance(argnums, (tuple, list, range))
    entries = [
        entry if isinstance(entry, str) else whole_number("argnums", entry, None)
        for entry in (argnums if several else [argnums])
    ]
    if not entries:
        raise ArgumentValueError("argnums names no argument")
    return tuple(entries) if several else entries[0]


def whole_number(name: str, value: Any, least: int | None = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be an integer, not {value!r}") from None
    if least is not None and number < least:
        raise ArgumentValueError(f"{name} must be at least {least}, not {number}")
    return number
