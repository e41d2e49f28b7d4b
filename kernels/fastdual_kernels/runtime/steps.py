"""Runs a script, and calls an object by trying its scripts. See `scripts`, and `words`."""

from .entry import copy, none
from .layout import C_INT, ITEMS, PAYLOAD, SIZE, TYPE, Array, Kind, Script, Shared, Step
from .sharing import STACK_WORDS, release, scratch
from .words import c, local, shared, word


def dispatch(self: int, args: int, keywords: int) -> int:
    """The call of a `Dispatcher`."""
    values = local(3)
    word[values, 0] = self
    word[values, 1] = args
    word[values, 2] = keywords or word[shared, Shared.NO_KEYWORDS]
    routes = word[self, PAYLOAD]
    result = word[shared, Shared.NONE]
    if routes:
        c.Py_IncRef(routes)
        for i in range(word[routes, SIZE]):
            if result == word[shared, Shared.NONE]:
                result = c.PyObject_Vectorcall(word[routes, ITEMS + i], values, 3, 0)
                if result == word[shared, Shared.NONE]:
                    c.Py_DecRef(result)
        c.Py_DecRef(routes)
    if result != word[shared, Shared.NONE]:
        return int(result)
    method = c.PyObject_GetAttr(self, word[shared, Shared.MISS_NAME])
    result = method and c.PyObject_Call(method, args, keywords)
    c.Py_DecRef(method)
    return int(result)


def bind(self: int, instance: int, owner: int) -> int:
    if instance and instance != word[shared, Shared.NONE]:
        return int(c.PyMethod_New(self, instance))
    return owned(self)


def hold(description: int, values: int, given: int) -> int:
    """The builtin of `holder`, whose description is the class."""
    made = c.PyType_GenericAlloc(word[description, ITEMS], 0)
    if made and given:
        word[made, PAYLOAD] = owned(word[values, 0])
    return int(made)


def perform(description: int, values: int, given: int) -> int:
    """The builtin of a script. Its description is its words, then its constants."""
    script = word[word[description, ITEMS], Array.DATA]
    if given != word[script, Script.PARAMETERS]:
        return none()
    constants = word[script, Script.CONSTANTS]
    count = word[script, Script.REGISTERS]
    stack = local(STACK_WORDS)
    registers = scratch(stack, 8 * (count + word[script, Script.MOST_OPERANDS]))
    c.memcpy(registers, description + 8 * (ITEMS + 1), 8 * constants)
    copy(registers + 8 * constants, values, given)
    c.memset(registers + 8 * (constants + given), 0, 8 * (count - constants - given))
    result = outcome(script, registers, registers + 8 * count)
    for i in range(constants + given, count):
        if word[registers, i]:
            c.Py_DecRef(word[registers, i])
    release(stack, registers)
    return result


def outcome(script: int, registers: int, operands: int) -> int:
    """A test goes on at TARGET if it holds, and else at C. A miss is the position 0."""
    position = Script.STEPS
    while position:
        step = script + 8 * position
        kind = word[step, Step.KIND]
        a = word[registers, word[step, Step.A]]
        b = word[registers, word[step, Step.B]]
        if kind > Kind.UNPACK:
            value = made(script, step, kind, a, b, registers, operands)
            if not value:
                return kind != Kind.RUN and missed()
            word[registers, word[step, Step.TARGET]] = value
            position += Step.WORDS
        elif kind == Kind.GIVE:
            return owned(a)
        else:
            holds = 1
            if kind == Kind.IS:
                holds = a == b
            elif kind == Kind.HAS_TYPE:
                holds = word[a, TYPE] == b
            elif kind == Kind.HAS_EXTENT:
                holds = extent(a, word[step, Step.D]) == word[step, Step.E]
            elif kind == Kind.SAME_EXTENT:
                size = extent(a, word[step, Step.D])
                holds = size >= 0 and size == extent(b, word[step, Step.D])
            elif kind == Kind.IS_TRUE:
                holds = a == word[shared, Shared.TRUE] or c.PyObject_IsTrue(a) & C_INT
                if holds == C_INT:
                    return missed()
            elif kind == Kind.UNPACK:
                holds = unpacked(a, registers + 8 * word[step, Step.D], word[step, Step.E])
            position = word[step, Step.C]
            if holds:
                position = word[step, Step.TARGET]
    return none()


def missed() -> int:
    """An error is a miss, but Ctrl-C is not."""
    if c.PyErr_Occurred():
        if not c.PyErr_ExceptionMatches(word[shared, Shared.EXCEPTION_TYPE]) & C_INT:
            return 0
        c.PyErr_Clear()
    return none()


def unpacked(value: int, registers: int, count: int) -> int:
    if word[value, TYPE] != word[shared, Shared.TUPLE_TYPE] or word[value, SIZE] != count:
        return 0
    for i in range(count):
        word[registers, i] = owned(word[value, ITEMS + i])
    return 1


def owned(value: int) -> int:
    c.Py_IncRef(value)
    return value


def made(script: int, step: int, kind: int, a: int, b: int, registers: int, operands: int) -> int:
    """A new reference, or 0 on an error. C, D and E are plain numbers."""
    number = word[step, Step.C]
    own = word[a, TYPE]
    if kind == Kind.FIELD and own == word[step, Step.D]:
        return owned(word[a, number] or word[step, Step.E])
    if kind == Kind.GLOBAL and own == word[shared, Shared.MODULE_TYPE] and word[a, number]:
        return owned(c.PyDict_GetItemWithError(word[a, number], b)) or c.PyObject_GetAttr(a, b)
    if kind <= Kind.ATTRIBUTE:
        return int(c.PyObject_GetAttr(a, b))
    if kind == Kind.ITEM:
        if own == word[shared, Shared.TUPLE_TYPE] and number >= 0 and number < word[a, SIZE]:
            return owned(word[a, ITEMS + number])
        if own == word[shared, Shared.DICT_TYPE]:
            return owned(c.PyDict_GetItemWithError(a, b))
        return int(c.PyObject_GetItem(a, b))
    if kind == Kind.EXTENT:
        size = extent(a, number)
        if size < 0:
            return int(c.PyObject_CallOneArg(b, a))
        return int(c.PyLong_FromLongLong(size))
    if kind == Kind.LENGTH:
        length = c.PyObject_Size(a)
        return int(length >= 0 and c.PyLong_FromLongLong(length))
    if kind == Kind.COMPARE:
        return int(c.PyObject_RichCompare(a, b, number))
    if kind == Kind.MOVE:
        return owned(a)
    count = word[step, Step.D]
    for i in range(count):
        word[operands, i] = word[registers, word[script, number + i]]
    if kind != Kind.TUPLE:
        return int(c.PyObject_Vectorcall(a, operands, count, 0))
    result = c.PyTuple_New(count)
    for i in range(result and count):
        word[result, ITEMS + i] = owned(word[operands, i])
    return int(result)


def extent(array: int, axis: int) -> int:
    """`array.shape[axis]`, or `array.ndim` for an axis of -1. It is -1 if Python must be asked."""
    if word[array, TYPE] != word[shared, Shared.ARRAY_TYPE]:
        return -1
    rank = word[array, Array.NDIM] & C_INT
    if axis < 0:
        return int(rank)
    if axis >= rank:
        return -1
    return int(word[word[array, Array.SHAPE], axis])
