"""A kernel as a CPython builtin, which takes and makes NumPy's objects directly. See `words`.

`kernel(*values)` gives the tuple of results; or None, unless all inputs are dense and of one batch
shape, and no point is flagged. `kernel(*values, *outputs)` fills the outputs if they fit as well,
and gives the sums. `kernel(*values, *outputs, count, first position)` trusts its caller.
"""

from ..emit import SLOT_WORDS
from .layout import (
    C_INT,
    ITEMS,
    LINE,
    PAYLOAD,
    TYPE,
    Array,
    Body,
    Operand,
    Plan,
    Role,
    Shared,
    Status,
)
from .pool import MOST_RANK, new_array
from .sharing import STACK_WORDS, operand, release, run, scratch
from .words import c, call, local, shared, word


def enter(description: int, values: int, given: int) -> int:
    plan = word[word[description, ITEMS], Array.DATA]
    count = word[plan, Plan.ARGUMENTS]
    operands = count + word[plan, Plan.OUTPUTS]
    # The slots, then room for a scalar behind each, the sums, and a batch's rank and shape.
    stack = local(STACK_WORDS)
    words = 2 * (SLOT_WORDS * (operands + 1) + word[plan, Plan.SUMS] + MOST_RANK + 1)
    slots = scratch(stack, 8 * words)
    spare = slots + 8 * SLOT_WORDS * (operands + 1)
    sums = spare + 8 * SLOT_WORDS * (operands + 1)
    batch = sums + 16 * word[plan, Plan.SUMS]
    word[batch, 0] = -1
    word[slots, SLOT_WORDS * operands] = 0
    is_trusted = given == operands + 2
    served = is_trusted or given == count or given == operands
    for i in range(count):
        offset = 8 * SLOT_WORDS * i
        served = served and take(plan, i, word[values, i], slots + offset, spare + offset, batch)
    points = product(batch + 8, word[batch, 0])
    if is_trusted:
        for i in range(count, operands):
            word[slots, SLOT_WORDS * i] = word[word[values, i], Array.DATA]
        points = c.PyLong_AsLongLong(word[values, operands])
        word[slots, SLOT_WORDS * operands] = c.PyLong_AsLongLong(word[values, operands + 1])
    elif served and given > count:
        served = take_outputs(plan, values, slots, batch)
    if not served:
        results = none()
    elif given == count:
        results = allocating(plan, slots, spare, sums, batch)
    else:
        status = completed(plan, slots, points, sums, is_in_place(plan, slots) * Body.GENERAL)
        results = finished(plan, status, c.PyTuple_New(word[plan, Plan.TOTALS]), 0, sums)
    release(stack, slots)
    return int(results)


def none() -> int:
    c.Py_IncRef(word[shared, Shared.NONE])
    return int(word[shared, Shared.NONE])


def take(plan: int, place: int, value: int, slot: int, spare: int, batch: int) -> int:
    """Fill the slot of one operand, if it is ready as it is."""
    entry = operand(plan, place)
    role = word[entry, Operand.ROLE]
    if word[value, TYPE] != word[shared, Shared.ARRAY_TYPE]:
        if role == Role.TABLE or word[entry, Operand.RANK]:
            return 0
        if role == Role.PARAMETER:
            return take_scalar(entry, value, slot)
        word[slot, 0] = spare
        return take_scalar(entry, value, spare) and joins(batch, 0, 0)
    if role == Role.PARAMETER or word[value, Array.DTYPE] != word[entry, Operand.DTYPE]:
        return 0
    if not word[value, Array.FLAGS] & Array.C_CONTIGUOUS:
        return 0
    word[slot, 0] = word[value, Array.DATA]
    rank = word[value, Array.NDIM] & C_INT
    shape = word[value, Array.SHAPE]
    if role == Role.TABLE:
        word[slot, 1] = product(shape, rank)
        if not word[slot, 1]:  # a load that no lane uses still reads element 0
            word[slot, 0] = spare
        return 1
    own = word[entry, Operand.RANK]
    if rank < own or not equal(shape + 8 * (rank - own), word[entry, Operand.SHAPE], own):
        return 0
    return joins(batch, rank - own, shape)


def take_scalar(entry: int, value: int, place: int) -> int:
    kind = word[value, TYPE]
    if kind != word[entry, Operand.NUMPY_TYPE] and kind != word[entry, Operand.PYTHON_TYPE]:
        return 0
    if kind == word[shared, Shared.INT_TYPE]:
        word[place, 0] = c.PyLong_AsLongLongAndOverflow(value, place + 8)
        return not word[place, 1] & C_INT
    if word[entry, Operand.SIZE] == 8:
        word[place, 0] = word[value, PAYLOAD]
    else:
        c.memcpy(place, value + 8 * PAYLOAD, word[entry, Operand.SIZE])
    return 1


def take_outputs(plan: int, values: int, slots: int, batch: int) -> int:
    """They must not overlap another operand, except that one may be the very same rows."""
    first = word[plan, Plan.ARGUMENTS]
    if word[batch, 0] < 0:
        return 0
    for i in range(first, first + word[plan, Plan.OUTPUTS]):
        array = word[values, i]
        if word[array, TYPE] != word[shared, Shared.ARRAY_TYPE]:
            return 0
        if not word[array, Array.FLAGS] & Array.WRITEABLE:
            return 0
        if not take(plan, i, array, slots + 8 * SLOT_WORDS * i, 0, batch):
            return 0
        start = word[array, Array.DATA]
        end = end_of(plan, i, slots, batch)
        for j in range(i):
            role = word[operand(plan, j), Operand.ROLE]
            other = word[slots, SLOT_WORDS * j]
            if role != Role.PARAMETER and other < end and start < end_of(plan, j, slots, batch):
                is_same = other == start and end_of(plan, j, slots, batch) == end
                if not (word[plan, Plan.CAN_REPLACE] and role == Role.ROWS and is_same):
                    return 0
    return 1


def end_of(plan: int, place: int, slots: int, batch: int) -> int:
    entry = operand(plan, place)
    count = word[slots, SLOT_WORDS * place + 1]
    if word[entry, Operand.ROLE] == Role.ROWS:
        count = product(batch + 8, word[batch, 0])
    return int(word[slots, SLOT_WORDS * place] + count * word[entry, Operand.SIZE])


def is_in_place(plan: int, slots: int) -> int:
    first = word[plan, Plan.ARGUMENTS]
    for i in range(first):
        is_same = word[slots, SLOT_WORDS * i] == word[slots, SLOT_WORDS * first]
        if is_same and word[operand(plan, i), Operand.ROLE] == Role.ROWS:
            return 1
    return 0


def joins(batch: int, rank: int, shape: int) -> int:
    if word[batch, 0] < 0:
        word[batch, 0] = rank
        copy(batch + 8, shape, rank)
    return int(rank == word[batch, 0] and equal(batch + 8, shape, rank))


def copy(target: int, source: int, count: int) -> None:
    for i in range(count):
        word[target, i] = word[source, i]


def equal(first: int, second: int, count: int) -> int:
    for i in range(count):
        if word[first, i] != word[second, i]:
            return 0
    return 1


def product(sizes: int, count: int) -> int:
    size = 1
    for i in range(count):
        size *= word[sizes, i]
    return size


def allocating(plan: int, slots: int, spare: int, sums: int, batch: int) -> int:
    rank = max(word[batch, 0], 0)
    count = product(batch + 8, rank)
    first = word[plan, Plan.ARGUMENTS]
    outputs = word[plan, Plan.OUTPUTS]
    rows = 1
    if word[plan, Plan.IS_STACKED]:
        rows = outputs
        outputs = 1
        word[batch, 0] = rows
        rank += 1
    else:
        batch += 8
    results = c.PyTuple_New(outputs + word[plan, Plan.TOTALS])
    for i in range(outputs):
        entry = operand(plan, first + i)
        size = count * word[entry, Operand.SIZE]
        data = spare + 8 * SLOT_WORDS * (first + i)
        own = word[entry, Operand.RANK]
        if rank + own:
            copy(batch + 8 * rank, word[entry, Operand.SHAPE], own)
            array = new_array(word[entry, Operand.DTYPE], rank + own, batch, rows * size)
            if not array:
                c.Py_DecRef(results)
                return 0
            word[results, ITEMS + i] = array
            data = word[array, Array.DATA]
        for row in range(rows):
            word[slots, SLOT_WORDS * (first + i + row)] = data + row * size
    status = completed(plan, slots, count, sums, 0)
    for i in range(outputs):
        if not word[results, ITEMS + i]:
            data = word[slots, SLOT_WORDS * (first + i)]
            word[results, ITEMS + i] = new_scalar(operand(plan, first + i), data)
    return finished(plan, status, results, outputs, sums)


def completed(plan: int, slots: int, count: int, sums: int, body: int) -> int:
    """Only a general body may write over its input, since another can need a second try."""
    if count > word[plan, Plan.MOST_CACHED] and are_aligned(plan, slots):
        body |= Body.STREAMING
    if not provided(plan, body):
        return Status.INTERRUPTED
    status = run(plan, slots, count, sums, body)
    if status != Status.UNUSUAL:
        return status
    if not provided(plan, body | Body.GENERAL):
        return Status.INTERRUPTED
    return run(plan, slots, count, sums, body)


def are_aligned(plan: int, slots: int) -> int:
    first = word[plan, Plan.ARGUMENTS]
    for i in range(first, first + word[plan, Plan.OUTPUTS]):
        if word[slots, SLOT_WORDS * i] % LINE:
            return 0
    return 1


def provided(plan: int, body: int) -> int:
    if not word[plan, Plan.BODIES + body]:
        number = c.PyLong_FromLongLong(body)
        c.Py_DecRef(c.PyObject_CallOneArg(word[plan, Plan.PROVIDE], number))
        c.Py_DecRef(number)
        return not c.PyErr_Occurred()
    return 1


def new_scalar(entry: int, data: int) -> int:
    return int(call(word[shared, Shared.NEW_SCALAR], data, word[entry, Operand.DTYPE], 0))


def finished(plan: int, status: int, results: int, filled: int, sums: int) -> int:
    """`results` with the sums added, as float64 or complex128; or what `status` calls for."""
    if status:
        c.Py_DecRef(results)
        return status != Status.INTERRUPTED and none()
    for i in range(word[plan, Plan.TOTALS]):
        entry = operand(plan, word[plan, Plan.ARGUMENTS] + word[plan, Plan.OUTPUTS] + i)
        if word[entry, Operand.SIZE] == 16:
            word[sums, 1] = word[sums, 2]
        word[results, ITEMS + filled + i] = new_scalar(entry, sums)
        sums += 2 * word[entry, Operand.SIZE]
    return results
