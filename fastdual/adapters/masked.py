"""NumPy's masked arrays. Masked points are not evaluated, so what they hold cannot raise."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..errors import ArgumentValueError
from .request import Request


def call(request: Request) -> Any:
    transform = request.transform
    wrapped = request.of_type(np.ma.MaskedArray)
    masks = [np.ma.getmaskarray(value) for key, value in wrapped.items() if request.is_mapped(key)]
    plain = request.replacing(
        {k: v.data if request.is_mapped(k) else without_mask(v) for k, v in wrapped.items()}
    )
    if not masks:
        leaves, rebuild = plain.run()
        return rebuild(leaves)
    if transform.elementwise:
        batch = np.broadcast_shapes(*map(np.shape, plain.mapped().values()))
    else:
        masks = [np.asarray(mask.any(axis=tuple(range(1, mask.ndim)))) for mask in masks]
        batch = masks[0].shape
    hidden = np.broadcast_to(functools.reduce(np.logical_or, masks), batch)
    leaves, rebuild = plain.run_in_parts(
        batch, [(np.flatnonzero(~hidden) if len(batch) == 1 else ~hidden, {})]
    )

    def masked(leaf: Any) -> Any:
        trailing = leaf.ndim - transform.leading_axes - len(batch)
        mask = np.broadcast_to(hidden.reshape(batch + (1,) * trailing), leaf.shape)
        return np.ma.MaskedArray(leaf, mask.copy())

    return rebuild(map(masked, leaves))


def without_mask(array: Any) -> Any:
    if np.ma.is_masked(array):
        raise ArgumentValueError(
            "a masked array keeps its mask only as an argument that runs along the batch; "
            "pass its compressed() or filled() instead"
        )
    return array.data
