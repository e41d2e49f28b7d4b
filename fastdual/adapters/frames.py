"""pandas: Series keep their index, and a DataFrame's columns bind to parameters by name."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import Arguments, joined, split
from ..errors import ArgumentTypeError, ArgumentValueError
from .request import Request


def call(request: Request) -> Any:
    transform = request.transform
    if transform.takes_out:
        request = _with_columns_bound(request)
    wrapped = request.of_type((pd.Series, pd.DataFrame))
    mapped = _aligned({key: value for key, value in wrapped.items() if request.is_mapped(key)})
    whole = {key: value for key, value in wrapped.items() if key not in mapped}
    _require_same_order(list(whole.values()))
    labels = {k: v for k, v in mapped.items() if v.ndim == 1 and not _is_numeric(v)}
    plain = request.replacing({key: _values(value) for key, value in (whole | mapped).items()})
    if not mapped:
        leaves, rebuild = plain.run()
        return rebuild(leaves)
    example = max(mapped.values(), key=lambda value: value.ndim)
    if transform.elementwise and len({value.ndim for value in mapped.values()}) > 1:
        raise ArgumentTypeError("a DataFrame whose columns name no parameter cannot meet a Series")
    if labels and len(example):
        leaves, rebuild = plain.run_in_parts((len(example),), _groups(labels))
    else:
        leaves, rebuild = plain.run()
    return rebuild(_labelled(leaf, example, request) for leaf in leaves)


def _with_columns_bound(request: Request) -> Request:
    """Parameters that the call leaves open take the column of their name."""
    args, kwargs = split(request.arguments)
    place = next((i for i, arg in enumerate(args) if isinstance(arg, pd.DataFrame)), None)
    if place is None or isinstance(request.transform.function, np.ufunc):
        return request
    frame, rest = args[place], args[place + 1 :]
    parameters = list(inspect.signature(request.transform.function).parameters.values())[place:]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if not any(parameter.name in frame.columns for parameter in named):
        return request
    args, missing = args[:place], []
    for position, parameter in enumerate(named, place):
        name = parameter.name
        if name in kwargs:
            continue
        if name in frame.columns or rest:
            value = frame[name] if name in frame.columns else rest.pop(0)
            if position == len(args) and parameter.kind != parameter.KEYWORD_ONLY:
                args.append(value)
            else:
                kwargs[name] = value
        elif parameter.default is parameter.empty:
            missing.append(name)
    if missing:
        raise ArgumentTypeError(
            f"the DataFrame has no column for {', '.join(map(repr, missing))}; its columns are "
            f"{list(frame.columns)}. Add one, or pass the value by keyword"
        )
    return Request(request.transform, joined([*args, *rest], kwargs))


def _aligned(values: Arguments) -> Arguments:
    """On the union of their labels, as in pandas' own arithmetic."""
    for axis in (0, 1):
        having = {key: value for key, value in values.items() if value.ndim > axis}
        labels = [value.axes[axis] for value in having.values()]
        if not all(other.equals(labels[0]) for other in labels):
            union = functools.reduce(pd.Index.union, labels)
            name = ("index", "columns")[axis]
            values = values | {k: v.reindex(**{name: union}) for k, v in having.items()}
    return values


def _require_same_order(values: list[Any]) -> None:
    """The function sees these as plain arrays, which cannot align themselves."""
    by_length: dict[int, Any] = {}
    for value in values:
        index = by_length.setdefault(len(value), value.index)
        if not index.equals(value.index) and index.isin(value.index).any():
            raise ArgumentValueError("two Series have different indexes; align them first")


def _is_numeric(values: Any) -> bool:
    if values.ndim == 1 and values.dtype.kind in "biufc":
        return True
    kinds = values.dtypes if values.ndim == 2 else [values.infer_objects().dtype]
    return all(map(pd.api.types.is_numeric_dtype, kinds))


def _values(values: Any) -> Any:
    array = values.to_numpy()
    if array.dtype == object and _is_numeric(values):
        return values.to_numpy(float, na_value=np.nan)
    return array


def _groups(labels: Arguments) -> list[tuple[Any, Arguments]]:
    """The rows that share their strings, dates and the like, which the function gets as such."""
    table = pd.DataFrame({i: column.array for i, column in enumerate(labels.values())})
    groups = table.groupby(list(table), dropna=False, observed=True, sort=False).ngroup()
    return [
        (rows, {key: column.iloc[rows[0]] for key, column in labels.items()})
        for rows in groups.groupby(groups).indices.values()
    ]


def _labelled(leaf: Any, example: Any, request: Request) -> Any:
    """pandas has nothing for a result of more than two axes, which stays an array."""
    if request.transform.leading_axes:
        if leaf.shape[1:] != (len(example),):
            return leaf
        return pd.DataFrame(leaf.T, example.index, copy=False).rename_axis(columns="order")
    if request.transform.elementwise and leaf.shape != example.shape:
        return leaf
    if leaf.ndim == 1:
        return pd.Series(leaf, example.index, name=getattr(example, "name", None), copy=False)
    if leaf.ndim == 2:
        columns = example.columns if leaf.shape == example.shape else None
        return pd.DataFrame(leaf, example.index, columns, copy=False)
    return leaf
