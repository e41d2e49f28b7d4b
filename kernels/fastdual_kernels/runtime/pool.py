"""Makes arrays for results, from memory that NumPy hands back to us. See `words`.

Fresh pages cost more than most kernels do, since the system clears each one on first use. So the
arrays name an allocator of ours (NEP 49), which keeps freed blocks, by size, for the next result.
"""

from .layout import ITEMS, LINE, SIZE, Allocator, Array, Block, Shared
from .words import atomic, c, call, local, shared, word

SMALLEST_POOLED = 1024  # NumPy has its own cache for less
MOST_RIVALS = 256  # idle blocks of one size
MOST_RANK = 64
PAGE = 4096
NUMPY_DOMAIN = 389047  # of tracemalloc


def new_array(dtype: int, rank: int, shape: int, size: int) -> int:
    """`size` is in bytes. If we cannot meet it, NumPy says why."""
    data = 0
    if size >= SMALLEST_POOLED:
        data = allocate(0, size)
    c.Py_IncRef(dtype)
    kind = word[shared, Shared.ARRAY_TYPE]
    flags = data and Array.WRITEABLE
    array = call(word[shared, Shared.NEW_ARRAY], kind, dtype, rank, shape, 0, data, flags, 0)
    if not array:
        free_block(0, data, size)
    elif data:
        c.PyTraceMalloc_Track(NUMPY_DOMAIN, data, size)
        c.Py_IncRef(word[shared, Shared.HANDLER])
        word[array, Array.HANDLER] = word[shared, Shared.HANDLER]
        word[array, Array.FLAGS] |= Array.OWNS_DATA
    return int(array)


def empty(_: int, values: int, given: int) -> int:
    """The builtin `empty(shape, dtype, size)`, which trusts its caller."""
    shape = local(MOST_RANK)
    sizes = word[values, 0]
    for i in range(min(word[sizes, SIZE], MOST_RANK)):
        word[shape, i] = c.PyLong_AsLongLong(word[sizes, ITEMS + i])
    size = c.PyLong_AsLongLong(word[values, 2])
    return new_array(word[values, 1], word[sizes, SIZE], shape, size)


def allocate(context: int, size: int) -> int:
    """Sizes are rounded up to one of eight classes for each power of two."""
    unit = LINE
    place = 0
    while size // 16 >= unit:
        unit *= 2
        place += 8
    place += size // unit + 1
    capacity = (size // unit + 1) * unit
    data = 0
    if not atomic.xchg(shared, Shared.IS_POOL_LOCKED, 1):
        data = word[shared, Shared.IDLE_LISTS + place]
        if data:
            word[shared, Shared.IDLE_LISTS + place] = word[data, Block.NEXT]
            word[shared, Shared.IDLE] -= capacity
        elif word[shared, Shared.IDLE] > word[shared, Shared.MOST_IDLE] // 16:
            drain()
        atomic.store(shared, Shared.IS_POOL_LOCKED, 0)
    return data or new_block(capacity, place)


def new_block(capacity: int, place: int) -> int:
    """Aligned to a cache line; and each to another, so that several results do not collide."""
    slack = min(capacity // 16 // LINE + 1, PAGE // LINE)
    length = capacity + (slack + 1) * LINE
    numpy = word[shared, Shared.NUMPY_ALLOCATOR]
    start = call(word[numpy, Allocator.MALLOC], word[numpy, Allocator.CONTEXT], length)
    if not start:
        return 0
    word[shared, Shared.SERIAL] += 5
    line = (start + 2 * LINE - 1) // LINE
    data = (line + (word[shared, Shared.SERIAL] + slack - line % slack) % slack) * LINE
    word[data, Block.START] = start
    word[data, Block.LENGTH] = length
    word[data, Block.CAPACITY] = capacity
    word[data, Block.CLASS] = place
    return int(data)


def free_block(context: int, data: int, size: int) -> None:
    if data and not atomic.xchg(shared, Shared.IS_POOL_LOCKED, 1):
        idle = word[shared, Shared.IDLE] + word[data, Block.CAPACITY]
        first = word[shared, Shared.IDLE_LISTS + word[data, Block.CLASS]]
        rivals = first and word[first, Block.RIVALS] + 1
        if idle <= word[shared, Shared.MOST_IDLE] and rivals < MOST_RIVALS:
            word[data, Block.NEXT] = first
            word[data, Block.RIVALS] = rivals
            word[shared, Shared.IDLE_LISTS + word[data, Block.CLASS]] = data
            word[shared, Shared.IDLE] = idle
            data = 0
        atomic.store(shared, Shared.IS_POOL_LOCKED, 0)
    if data:
        discard(data)


def discard(data: int) -> None:
    numpy = word[shared, Shared.NUMPY_ALLOCATOR]
    context = word[numpy, Allocator.CONTEXT]
    call(word[numpy, Allocator.FREE], context, word[data, Block.START], word[data, Block.LENGTH])


def drain() -> None:
    for place in range(Shared.IDLE_LISTS, Shared.IDLE_LISTS + Shared.CLASSES):
        while word[shared, place]:
            data = word[shared, place]
            word[shared, place] = word[data, Block.NEXT]
            discard(data)
    word[shared, Shared.IDLE] = 0


def allocate_zeros(context: int, count: int, size: int) -> int:
    data = allocate(context, count * size)
    if data:
        c.memset(data, 0, count * size)
    return data


def reallocate(context: int, old: int, size: int) -> int:
    data = allocate(context, size)
    if data and old:
        c.memcpy(data, old, min(size, word[old, Block.CAPACITY]))
        free_block(context, old, 0)
    return data
