"""Puts a program's scalar body inside the function that numba is compiling."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils

from fastdual_kernels.emit import SLOT_WORDS, Form, emitted
from fastdual_kernels.graph import Program
from fastdual_kernels.lowering import lowered
from fastdual_kernels.target import Target, current_target, named_target

_WORD = ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()


def _target(context: Any) -> Target:
    """Numba may have been told to compile for a lesser processor than this one."""
    target, features = current_target(), context.codegen().magic_tuple()[2].split(",")
    if target.name != "neon" and not all(f"+{feature}" in features for feature in target.features):
        target = named_target("sse2")
    return replace(target, triple=llvm.get_process_triple())


def call_point(
    context: Any, builder: Any, program: Program, values: Sequence[Any]
) -> tuple[list[Any], Any]:
    """The elements of the outputs, and whether the point was flagged.

    `values` has the elements of each input, each parameter, and (address, length) for each table.
    """
    target = _target(context)
    module = emitted(lowered(program, target, general=True), target, Form(scalar=True))
    name = f"fastdual_{hashlib.sha256(module.ir.encode()).hexdigest()[:24]}"
    text = module.ir.replace("define i64 @body(", f"define i64 @{name}(")
    for function in module.foreign:
        if function.address is not None:
            llvm.add_symbol(function.symbol, function.address)
    library = context.codegen().create_library(name)
    body = llvm.parse_assembly(text.replace("{ nounwind", "{ alwaysinline nounwind"))
    body.data_layout = str(context.target_data)
    library.add_llvm_module(body)
    context.active_code_library.add_linking_library(library)

    arguments = program.graph.arguments
    slots = cgutils.alloca_once(
        builder, _WORD, SLOT_WORDS * (len(arguments) + len(program.outputs) + 1)
    )
    rest = iter(values)

    def put(place: int, value: Any, word: int = 0) -> None:
        slot = builder.gep(slots, [_WORD(SLOT_WORDS * place + word)])
        builder.store(value, builder.bitcast(slot, value.type.as_pointer()))

    def row(place: int, dtype: Any, count: int) -> list[Any]:
        memory = cgutils.alloca_once(builder, context.get_data_type(from_dtype(dtype)), count)
        put(place, builder.bitcast(memory, _POINTER))
        return [builder.gep(memory, [_WORD(i)]) for i in range(count)]

    for place, (role, dtype, shape) in enumerate(arguments):
        kind = from_dtype(dtype)
        if role == "input":
            for pointer in row(place, dtype, math.prod(shape)):
                context.pack_value(builder, kind, next(rest), pointer)
        elif role == "parameter":
            put(place, context.get_value_as_data(builder, kind, next(rest)))
        else:
            for word, value in enumerate(next(rest)):
                put(place, value, word)
    outputs = [
        (from_dtype(output.dtype), pointer)
        for place, output in enumerate(program.outputs, len(arguments))
        for pointer in row(place, output.dtype, len(output.nodes))
    ]
    signature = ir.FunctionType(_WORD, [_POINTER, _WORD, _WORD, _POINTER, _POINTER])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    status = builder.call(
        function,
        [builder.bitcast(slots, _POINTER), _WORD(0), _WORD(1), _POINTER(None), _POINTER(None)],
    )
    results = [context.unpack_value(builder, kind, pointer) for kind, pointer in outputs]
    return results, builder.icmp_unsigned("!=", status, _WORD(0))
