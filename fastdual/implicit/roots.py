"""`root`: a solution that is found without derivatives, and then differentiated implicitly."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import arrays
from ..arrays.linalg import solved
from ..differentiate import DEPTH, jacobian, stop_gradient
from ..differentiate.sides import roundoff
from ..errors import ArgumentTypeError, ArgumentValueError
from ..numbers.dual import depth_of
from ..rules.arithmetic import absolute, with_slope
from ..session import ACTIVE, Session
from ..table import like, own_model
from ..transforms import vectorize, vmap
from ..transforms.differentiating import as_float
from ..transforms.flat import Flat
from ..transforms.mapping import Whole
from . import iterations

LARGEST_SYSTEM = 16
Residual = Callable[[list[Any]], list[Any]]


def start_of(x: Any) -> Any:
    return stop_gradient(float(x) if isinstance(x, int) else as_float(x))


def linearised(residual: Residual, point: Sequence[Any]) -> tuple[list[Any], list[list[Any]]]:
    values, rows = jacobian(residual, list(point), "branch", lambda: len(point))
    return values, rows


def _newton_step(values: list[Any], rows: list[list[Any]]) -> list[Any]:
    return [step for (step,) in solved(rows, [[value] for value in values], strict=False)]


def implicit(residual: Residual, solution: Sequence[Any]) -> list[Any]:
    """`solution`, with its derivatives. Each Newton step doubles the orders that are right."""
    point = solution = [stop_gradient(x) for x in solution]
    order = DEPTH.get() + max(map(depth_of, residual(list(point))))
    for _ in range(order.bit_length()):
        point = [
            x - step
            for x, step in zip(point, _newton_step(*linearised(residual, point)), strict=True)
        ]
    # A point with no root has no derivative either.
    return [with_slope(x, moved, 1 + (x - x)) for x, moved in zip(solution, point, strict=True)]


def plain(value: Any) -> Any:
    return plain(value.re) if depth_of(value) else stop_gradient(value)


def _solve(f: Any, settings: tuple[Any, Any], x0: Any, bracket: Any, *args: Any) -> Any:
    session = ACTIVE.get()
    assert session is not None
    unknowns = Flat(
        session, arrays.asarray(x0) if isinstance(x0, (list, tuple)) else x0, variables=True
    )
    start = tuple(plain(start_of(x)) for x in unknowns.scalars)
    if not 0 < len(start) <= LARGEST_SYSTEM or (bracket is not None and len(start) > 1):
        raise ArgumentValueError(
            f"root takes 1 to {LARGEST_SYSTEM} unknowns, and a bracket only for one"
        )

    def residual(point: list[Any]) -> list[Any]:
        values = Flat(
            session, session.call(f, [unknowns.like(point), *args]), variables=True
        ).scalars
        if len(values) != len(point):
            raise ArgumentValueError(
                f"root is given {len(point)} unknowns and {len(values)} equations"
            )
        return values

    def probe(point: Any) -> Any:
        values, rows = linearised(residual, point if bracket is None else [point])
        values, rows = [*map(plain, values)], [[*map(plain, row)] for row in rows]
        if bracket is not None:
            return values[0], rows[0][0]
        return sum(map(absolute, values)), tuple(_newton_step(values, rows))

    tolerance, most_steps = settings
    tolerance = roundoff(start[0]) ** 0.75 if tolerance is None else tolerance
    if bracket is None:
        solution = session.call(iterations.damped_newton, [probe, start, tolerance, most_steps])
    else:
        ends = [plain(end) + like(0, start[0]) for end in bracket]
        solution = [
            session.call(iterations.bracketed_newton, [probe, *start, *ends, tolerance, most_steps])
        ]
    return unknowns.like(implicit(residual, solution))


def _at_point(f: Any, settings: Any, count: int, x0: Any, *rest: Any) -> Any:
    return _solve(f, settings, x0, rest[:count] or None, *rest[count:])


def _shape_of_result(f: Any, *args: Any) -> tuple[int, ...] | None:
    with contextlib.suppress(Exception), np.errstate(all="ignore"):
        return np.shape(f(*args))
    return None


@own_model
def root(
    f: Callable[..., Any],
    x0: Any,
    *args: Any,
    bracket: Any = None,
    tol: Any = None,
    max_steps: int = 100,
) -> Any:
    """The x near `x0`, or within `bracket`, at which `f(x, *args)` is 0; NaN if none is found.

    Its derivatives are those of the exact solution, at every order. `tol` is relative. For a
    function of scalars the arguments broadcast; for a system, rows of `x0` are a batch.
    """
    if not callable(f):
        raise ArgumentTypeError(f"root needs a function, not {type(f).__name__}")
    if bracket is not None and len(bracket) != 2:
        raise ArgumentValueError("bracket must be a pair (low, high)")
    ends = () if bracket is None else tuple(bracket)
    solve, values = functools.partial(_at_point, f, (tol, max_steps), len(ends)), (x0, *ends, *args)
    session = ACTIVE.get()
    if session is not None:
        return _inside(session, f, solve, values, args)
    firsts = [np.ravel(v)[0] if isinstance(v, np.ndarray) and v.size else v for v in (x0, *args)]
    is_one_problem = np.ndim(x0) == 0 and _shape_of_result(f, x0, *args) == ()
    if is_one_problem and any(np.ndim(end) for end in ends):
        is_one_problem = False
    if not is_one_problem and (np.ndim(x0) == 0 or _shape_of_result(f, *firsts) == ()):
        return vectorize(solve)(*values)
    if np.ndim(x0) == 2:
        axes = [0 if np.shape(value)[:1] == np.shape(x0)[:1] else None for value in values]
        return vmap(solve, tuple(axes))(*values)
    return Whole(solve)(*values)


def _inside(
    session: Session, f: Any, solve: Any, values: Sequence[Any], args: Sequence[Any]
) -> Any:
    x0 = arrays.asarray(values[0])
    listed = [
        i
        for i, value in enumerate(values)
        if isinstance(value, (arrays.Array, np.ndarray)) and value.ndim
    ]
    if x0.ndim:
        is_batch = not x0.is_dense or x0.size > LARGEST_SYSTEM
    else:
        is_batch = bool(listed) and bool(
            arrays.asarray(session.call(f, [start_of(values[0]), *args])).ndim
        )
    if not is_batch:
        return solve(*values)

    def at(*point: Any) -> Any:
        given = dict(zip(listed, point, strict=True))
        return solve(*(given.get(i, value) for i, value in enumerate(values)))

    return arrays.elementwise(at, *(values[i] for i in listed))
