"""Where the runtime finds things: the words of its own records, and of CPython's and NumPy's."""

PAYLOAD = object.__basicsize__ // 8  # the first word after an object's header
TYPE = PAYLOAD - 1
SIZE = PAYLOAD  # of a tuple
ITEMS = tuple.__basicsize__ // 8
C_INT = 0xFFFFFFFF
LINE = 64


class Array:
    """NumPy's PyArrayObject_fields, and the bits of its flags."""

    DATA, NDIM, SHAPE, _, _, DTYPE, FLAGS, _, _, HANDLER = range(PAYLOAD, PAYLOAD + 10)
    C_CONTIGUOUS, OWNS_DATA, WRITEABLE = 0x1, 0x4, 0x400


class Allocator:
    """NumPy's PyDataMem_Handler, after its name and version."""

    CONTEXT, MALLOC, CALLOC, REALLOC, FREE, WORDS = range(16, 22)


class Plan:
    """Describes a kernel. An `Operand` for each argument, each output and each sum follows it."""

    (
        PROVIDE,  # a Python callable that fills in one of the bodies
        STEP,
        MOST_CACHED,  # points whose results are worth keeping in the processor's cache
        COST,
        SETUP,
        HAS_LOOPS,
        CAN_REPLACE,  # whether its output may be one of its inputs
        IS_STACKED,  # whether the outputs are the rows of one result
        ARGUMENTS,
        OUTPUTS,
        TOTALS,  # results that are sums
        SUMS,  # their real parts
        ROW_BYTES,  # of one point, over all inputs and outputs
        BODIES,  # the address of each `Body`, or 0 until it is needed
    ) = range(14)
    WORDS = BODIES + 4


class Body:
    """Bits. With neither, a body assumes usual inputs and stores its results in the cache."""

    GENERAL, STREAMING = 1, 2


class Operand:
    ROLE, DTYPE, SIZE, RANK, SHAPE, NUMPY_TYPE, PYTHON_TYPE, WORDS = range(8)


class Role:
    ROWS, PARAMETER, TABLE = range(3)


class Status:
    """What a body returns, if not 0. The greater prevails."""

    FLAGGED, UNUSUAL, INTERRUPTED = 1, 2, 3


class Job:
    """One call. Its chunks are claimed one at a time."""

    PLAN, SLOTS, COUNT, CHUNK, CHUNKS, PARTIALS, HELPERS, STATUS, BODY = range(9)
    CLAIMED, FROM_END = 16, 17  # on a cache line of their own
    WORDS = 25


class Meter:
    FUEL, CALLBACK, JOB, IS_CALLER, WORDS = range(5)


class Worker:
    NUMBER, ASLEEP, LOCK = range(3)
    WORDS = 8


class Block:
    """The words before the memory of a result."""

    START, LENGTH, CAPACITY, CLASS, NEXT, RIVALS = range(-6, 0)


class Step:
    """One step of a script. `steps` says what its operands mean."""

    KIND, TARGET, A, B, C, D, E, WORDS = range(8)


class Kind:
    IS, HAS_TYPE, HAS_EXTENT, SAME_EXTENT, IS_TRUE, JUMP, GIVE, UNPACK = range(8)
    FIELD, GLOBAL, ATTRIBUTE, ITEM, EXTENT, LENGTH, COMPARE, TUPLE, MOVE, CALL, RUN = range(8, 19)


class Script:
    """Its registers hold the constants, the parameters, and then what its steps make."""

    CONSTANTS, PARAMETERS, REGISTERS, MOST_OPERANDS, STEPS = range(5)


class Shared:
    """What all calls share. The words from IS_POOL_LOCKED on are cleared after a fork."""

    (
        NONE,
        TRUE,
        INT_TYPE,
        TUPLE_TYPE,
        DICT_TYPE,
        MODULE_TYPE,
        ARRAY_TYPE,
        EXCEPTION_TYPE,
        NO_KEYWORDS,
        MISS_NAME,
        NEW_ARRAY,
        NEW_SCALAR,
        HANDLER,  # our allocator, as NumPy refers to it
        NUMPY_ALLOCATOR,
        THREADS,  # the address of the number that is wanted
        MOST_IDLE,
        IDLE,  # bytes
        SERIAL,
        IDLE_LISTS,
    ) = range(19)
    CLASSES = 512
    IS_POOL_LOCKED = 536
    ARE_WORKERS_TAKEN, STARTED, LAST_CALL, STREAK = range(544, 548)
    JOB, ROUND = 552, 553
    BUSY = 560
    WORKERS = 568
