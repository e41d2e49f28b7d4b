"""The instruction sets that kernels are compiled for."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cache

from .errors import FastdualError


@dataclass(frozen=True)
class Target:
    """`features` are those that a processor must have, under LLVM's names."""

    name: str
    triple: str
    cpu: str
    features: tuple[str, ...]
    vector_bits: int
    has_fma: bool


_X86 = "x86_64-unknown-linux-gnu"
_AVX2 = ("avx2", "fma", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512dq", "avx512vl", "avx512bw", "avx512cd")

# The best first.
TARGETS = {
    target.name: target
    for target in (
        Target("avx512", _X86, "x86-64-v4", _AVX512, 512, True),
        Target("avx2", _X86, "x86-64-v3", _AVX2, 256, True),
        Target("sse2", _X86, "x86-64", ("sse2",), 128, False),
        Target("neon", "aarch64-unknown-linux-gnu", "generic", ("neon",), 128, True),
    )
}


@cache
def host_targets() -> dict[str, Target]:
    """The targets that this processor can run, the best first."""
    import llvmlite.binding as llvm

    triple = llvm.get_process_triple()
    if triple.startswith(("aarch64", "arm64")):
        return {"neon": replace(TARGETS["neon"], triple=triple)}
    present = llvm.get_host_cpu_features()
    return {
        name: replace(target, triple=triple)
        for name, target in TARGETS.items()
        if all(present.get(feature) for feature in target.features)
    }


def named_target(name: str) -> Target:
    """A target to look at, which this processor need not be able to run."""
    if name not in TARGETS:
        raise FastdualError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return host_targets().get(name, TARGETS[name])


def require_runnable(target: Target) -> Target:
    runnable = host_targets()
    if target.name not in runnable:
        raise FastdualError(
            f"this processor cannot run the target {target.name!r}; "
            f"set FASTDUAL_TARGET to one of {', '.join(runnable)}, or unset it"
        )
    return runnable[target.name]


def portable_target() -> Target:
    """The least that this processor can run."""
    return _runnable()[-1]


def _runnable() -> list[Target]:
    if not host_targets():
        raise FastdualError("fastdual needs an x86-64 or an AArch64 processor")
    return [*host_targets().values()]


def current_target() -> Target:
    """The target that FASTDUAL_TARGET names, or else the best that this processor can run."""
    name = os.environ.get("FASTDUAL_TARGET")
    return require_runnable(named_target(name)) if name else _runnable()[0]
