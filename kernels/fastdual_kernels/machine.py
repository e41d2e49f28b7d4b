"""From LLVM IR to machine code in this process."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from . import cache
from .target import Target

# LLVM's optimising instruction selector takes more than linear time on a long block.
_MOST_OPTIMISED_LINES = 40_000

_LIBRARIES_A_LINKER = 32
_serial = itertools.count()
_lock = threading.RLock()  # a target machine serves one thread at a time
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


@functools.cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@functools.cache
def _machine(target: Target, level: int) -> Any:
    _initialise()
    features = ",".join(f"+{feature}" for feature in target.features)
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, features, level, reloc="pic", codemodel="small", jit=True
    )


@functools.lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """JITLink, because MCJIT's loader can put code out of reach of its constants.

    It keeps 9 kB for each library that it has ever linked, so we change it now and then.
    """
    _initialise()
    return llvm.create_lljit_compiler(use_jit_link=True)


def _unload(library: Any, linker: Any) -> None:
    """Holds the linker until then: the garbage collector might free that first."""
    library.close()


@contextlib.contextmanager
def _parsed(ir: str, target: Target) -> Iterator[tuple[Any, Any]]:
    """In a context of its own, since a shared one keeps every constant that it has ever seen.

    Both are closed here: the garbage collector might free the context first.
    """
    with _lock, llvm.create_context() as context, llvm.parse_assembly(ir, context) as module:
        machine = _machine(target, 2 if ir.count("\n") < _MOST_OPTIMISED_LINES else 0)
        module.data_layout = str(machine.target_data)
        module.verify()
        yield machine, module


def optimised(ir: str, target: Target, entries: Sequence[str]) -> str:
    """For IR that was not built from a graph, which is already simplified."""
    with _parsed(ir, target) as (machine, module):
        for function in module.functions:
            if not function.is_declaration and function.name not in entries:
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(1)
        options.loop_unrolling = False
        with llvm.create_pass_builder(machine, options) as passes:
            passes.getModulePassManager().run(module, passes)
        return str(module)


def assembly(ir: str, target: Target) -> str:
    with _parsed(ir, target) as (machine, module):
        machine.set_asm_verbosity(True)
        return str(machine.emit_assembly(module))


class Code:
    """Machine code that lives as long as this object. It defines `entries`, and calls `symbols`."""

    def __init__(
        self, ir: str, entries: Sequence[str], target: Target, symbols: Mapping[str, int]
    ) -> None:
        key = cache.key(ir, repr(target), llvmlite.__version__)
        binary = cache.load(key)
        self.cached = binary is not None
        with _lock:
            if binary is None:
                with _parsed(ir, target) as (machine, module):
                    binary = machine.emit_object(module)
                cache.store(key, binary)
            library = llvm.JITLibraryBuilder().add_object_img(binary).add_current_process()
            for name, address in symbols.items():
                library.import_symbol(name, address)
            for name in entries:
                library.export_symbol(name)
            serial = next(_serial)
            linker = _linker(serial // _LIBRARIES_A_LINKER)
            linked = library.link(linker, f"kernel{serial}")
        weakref.finalize(self, _unload, linked, linker).atexit = False
        self.addresses = {name: int(linked[name]) for name in entries}
