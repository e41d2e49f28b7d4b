"""The numba loop that takes a kernel over strided and broadcast arrays, through small buffers.

It is compiled once, for all kernels, and runs without Python's lock.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from llvmlite import ir

from .emit import SLOT_WORDS
from .errors import Flagged

if TYPE_CHECKING:
    from .kernel import Kernel

_BUFFER_BYTES = 1 << 15
_WORK_BETWEEN_SIGNALS = 1 << 28


@numba.extending.intrinsic
def run_kernel(typing: Any, entry: Any, plan: Any, slots: Any, count: Any) -> Any:
    """`Entry.unlocked`, called with the address of the slots. Gives the status."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return numba.int64(*[numba.int64] * 4), emit


@numba.extending.intrinsic(prefer_literal=True)
def _move(typing: Any, source: Any, target: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = ir.IntType(8 * size.literal_value).as_pointer()
        value = builder.load(builder.inttoptr(args[0], pointer), align=1)
        builder.store(value, builder.inttoptr(args[1], pointer), align=1)

    return numba.void(numba.int64, numba.int64, size), emit


@numba.njit(nogil=True)
def _walk(
    entry: int, plan: int, slots: Any, streams: Any, shape: Any, first: int, last: int, most: int
) -> int:
    """A stream is one element of one operand: its address, its buffer, the size of a row and its
    own, whether it is an output, and its strides.
    """
    for start in range(first, last, most):
        count = min(most, last - start)
        slots[-SLOT_WORDS] = start
        for is_output in range(2):
            if is_output and run_kernel(entry, plan, slots.ctypes.data, count):
                return 1
            for s in range(len(streams)):
                done = 0 if streams[s, 4] == is_output else count
                pitch, size = streams[s, 2], streams[s, 3]
                while done < count:
                    rest, address = start + done, streams[s, 0]
                    for axis in range(len(shape) - 1, -1, -1):
                        address += rest % shape[axis] * streams[s, 5 + axis]
                        rest //= shape[axis]
                    run = min(count - done, shape[-1] - (start + done) % shape[-1])
                    a, a_step = address, streams[s, -1]
                    b, b_step = streams[s, 1] + done * pitch, pitch
                    if is_output:
                        a, a_step, b, b_step = b, b_step, a, a_step
                    if size == 8:
                        for i in range(run):
                            _move(a + i * a_step, b + i * b_step, 8)
                    else:
                        for i in range(run):
                            _move(a + i * a_step, b + i * b_step, 4)
                    done += run
    return 0


def walk(
    kernel: Kernel, operands: list[Any], moved: list[int], shape: tuple[int, ...]
) -> Sequence[Any]:
    """The operands at `moved` are rows of real floats or 64-bit integers, in the kernel's types."""
    arguments, ndim, count = kernel.program.graph.arguments, len(shape), math.prod(shape)
    pitches = {i: operands[i].itemsize * math.prod(operands[i].shape[ndim:]) for i in moved}
    most = max(_BUFFER_BYTES // sum(pitches.values()) // 64, 1) * 64
    slots = np.zeros((len(operands) + 1, SLOT_WORDS), np.int64)
    buffers = {i: np.empty(most * pitch, np.uint8) for i, pitch in pitches.items()}
    streams = []
    for i, operand in enumerate(operands):
        if i in buffers:
            slots[i, 0] = buffers[i].ctypes.data
            for k, index in enumerate(np.ndindex(operand.shape[ndim:])):
                start, size = operand[(..., *index)].ctypes.data, operand.itemsize
                fields = start, slots[i, 0] + k * size, pitches[i], size, i >= len(arguments)
                streams.append((*fields, *operand.strides[:ndim]))
        elif arguments[i].role == "table":
            slots[i] = operand.ctypes.data if operand.size else slots.ctypes.data, operand.size
        else:
            slots[i].view(operand.dtype)[0] = operand
    stride = max(_WORK_BETWEEN_SIGNALS * 64 // (kernel.compiled[0].cost + 64) // most, 1) * most
    tables = slots.reshape(-1), np.array(streams, np.int64), np.array(shape, np.int64)
    for first in range(0, count, stride):
        if _walk(*kernel.entry.unlocked(), *tables, first, min(first + stride, count), most):
            raise Flagged
    return ()
