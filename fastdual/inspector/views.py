"""The three listings. `g` is a transform, or any function of scalars, duals or arrays of them.

`target` is "avx512", "avx2", "sse2" or "neon", whatever this machine is. `kwargs` go to `g`.
"""

from __future__ import annotations

from typing import Any

from fastdual_kernels.emit import Form, emitted

from .inspection import Inspection
from .listing import Listing


def code_graph(
    g: Any, /, *args: Any, target: str | None = None, optimised: bool = True, **kwargs: Any
) -> str:
    """The graph that is compiled; with a `target`, with its maths routines written out."""
    inspection = Inspection(g, args, kwargs, target, False)
    program = inspection.kernel.program if target is None else inspection.lowered
    return Listing.of(
        inspection.graph(program if optimised else inspection.found.captured), "python"
    )


def code_llvm(
    g: Any,
    /,
    *args: Any,
    target: str | None = None,
    whole: bool = False,
    scalar: bool = False,
    optimised: bool = True,
    **kwargs: Any,
) -> str:
    """The IR of the hot loop, or the `whole` module. `scalar` is the form used inside `@njit`.

    Unless `optimised`, it is shown before work is hoisted and vectors are interleaved.
    """
    inspection = Inspection(g, args, kwargs, target, scalar)
    module = inspection.module
    if not optimised:
        module = emitted(
            inspection.lowered, inspection.target, Form(scalar, marked=True, plain=True)
        )
    return Listing.of(inspection.llvm(module, whole), "llvm")


def code_native(
    g: Any,
    /,
    *args: Any,
    target: str | None = None,
    whole: bool = False,
    scalar: bool = False,
    **kwargs: Any,
) -> str:
    """The assembly of the hot loop, or the `whole` kernel. `scalar` is the form in `@njit`."""
    return Listing.of(Inspection(g, args, kwargs, target, scalar).native(whole), "gas")
