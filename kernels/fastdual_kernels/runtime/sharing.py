"""Runs a batch: in chunks, on a pool of threads, with a padded last step. See `words`.

Where there are sums, chunks depend on the kernel and the batch alone, so that any number of
threads gives the same sums. Workers spin briefly after a job, since waking one takes longer than
many batches do.
"""

from time import CLOCK_MONOTONIC

from ..emit import SLOT_WORDS
from .layout import C_INT, LINE, Body, Job, Meter, Operand, Plan, Role, Shared, Status, Worker
from .words import atomic, c, call, local, pause, real, shared, word

# Work is counted in instructions, of which a core runs some ten thousand a microsecond.
CHUNK_WORK = 10_000
SHARED_WORK = 15_000  # for each thread that is awake
WAKING_WORK = 200_000  # in all, unless calls come in a stream
STREAM_GAP = 50_000  # nanoseconds
POLL_WORK = 200_000_000
MOST_CHUNKS = 256
CHUNKS_EACH = 16  # for a thread. Each claim stalls a kernel that is limited by memory
BLOCK = 1024  # the most points whose terms are added up plainly
STACK_WORDS = 512
SPINS = 8_000
EXPONENT_BITS = 0x7FF << 52


def scratch(stack: int, size: int) -> int:
    """Small needs are met from `stack`, since an allocation would be much of a scalar call."""
    if size <= 8 * STACK_WORDS:
        return stack
    return int(c.malloc(size))


def release(stack: int, memory: int) -> None:
    if memory != stack:
        c.free(memory)


def operand(plan: int, place: int) -> int:
    return plan + 8 * (Plan.WORDS + Operand.WORDS * place)


def block_of(plan: int) -> int:
    """`BLOCK`, in whole steps."""
    return int(BLOCK // word[plan, Plan.STEP] * word[plan, Plan.STEP])


def prepare(job: int, plan: int, slots: int, count: int) -> None:
    c.memset(job, 0, 8 * Job.WORDS)
    cost = word[plan, Plan.COST]
    unit = word[plan, Plan.STEP] * 2
    most = CHUNKS_EACH * word[word[shared, Shared.THREADS], 0]
    if word[plan, Plan.SUMS]:
        unit = block_of(plan)
        most = MOST_CHUNKS
    least = max(CHUNK_WORK, 32 * word[plan, Plan.SETUP])
    chunk = (max(least * 64 // cost, count // most) // unit + 1) * unit
    word[job, Job.PLAN] = plan
    word[job, Job.SLOTS] = slots
    word[job, Job.COUNT] = count
    word[job, Job.CHUNK] = chunk
    word[job, Job.CHUNKS] = (count + chunk - 1) // chunk


def unlocked(plan: int, slots: int, count: int) -> int:
    """Gives the status. For compiled callers, which have no sums, and need not hold the GIL."""
    job = local(Job.WORDS)
    prepare(job, plan, slots, count)
    work(job, 0)
    return int(word[job, Job.STATUS])


def run(plan: int, slots: int, count: int, sums: int, body: int) -> int:
    """Gives the status, and leaves each sum in every other word of `sums`."""
    total_work = count * word[plan, Plan.COST] // 64
    is_light = not word[plan, Plan.SUMS] and not word[plan, Plan.HAS_LOOPS]
    is_alone = word[word[shared, Shared.THREADS], 0] == 1 and total_work < WAKING_WORK
    if is_light and (is_alone or total_work < 2 * SHARED_WORK):
        return points(plan, slots, 0, count, 0, 0, body)
    job = local(Job.WORDS)
    prepare(job, plan, slots, count)
    word[job, Job.BODY] = body
    if word[plan, Plan.SUMS]:
        word[job, Job.PARTIALS] = c.calloc(word[job, Job.CHUNKS] + 1, 16 * word[plan, Plan.SUMS])
    if word[job, Job.CHUNKS] > 1 or word[plan, Plan.HAS_LOOPS]:
        thread = c.PyEval_SaveThread()
        share(job, total_work)
        c.PyEval_RestoreThread(thread)
    else:
        work(job, 1)
    for i in range(word[plan, Plan.SUMS]):
        word[sums, 2 * i] = total(
            word[job, Job.PARTIALS] + 16 * i, word[job, Job.CHUNKS], word[plan, Plan.SUMS]
        )
    c.free(word[job, Job.PARTIALS])
    return int(word[job, Job.STATUS])


def total(partials: int, chunks: int, stride: int) -> int:
    value = 0
    lost = 0
    for i in range(chunks):
        term = word[partials, 2 * stride * i]
        rounded = real.fadd(value, term)
        part = real.fsub(rounded, value)
        error = real.fadd(real.fsub(value, real.fsub(rounded, part)), real.fsub(term, part))
        lost = real.fadd(lost, real.fadd(error, word[partials, 2 * stride * i + 1]))
        value = rounded
    if value & EXPONENT_BITS != EXPONENT_BITS:
        value = real.fadd(value, lost)
    return value


def is_in_stream() -> int:
    """Whether the last call that asked was so recent that more are likely."""
    clock = local(2)
    c.clock_gettime(CLOCK_MONOTONIC, clock)
    now = word[clock, 0] * 1_000_000_000 + word[clock, 1]
    word[shared, Shared.STREAK] = (word[shared, Shared.STREAK] + 1) * (
        now - word[shared, Shared.LAST_CALL] < STREAM_GAP
    )
    word[shared, Shared.LAST_CALL] = now
    return int(word[shared, Shared.STREAK] > 8)


def share(job: int, total_work: int) -> None:
    """A caller that finds the pool in use works alone."""
    worth = min(total_work // SHARED_WORK, word[job, Job.CHUNKS])
    helpers = min(word[word[shared, Shared.THREADS], 0], worth) - 1
    is_due = helpers > 0 and (total_work >= WAKING_WORK or is_in_stream())
    if not is_due or atomic.xchg(shared, Shared.ARE_WORKERS_TAKEN, 1):
        work(job, 1)
        return
    word[job, Job.HELPERS] = helpers
    atomic.xchg(shared, Shared.JOB, job)
    atomic.add(shared, Shared.ROUND, 1)
    for i in range(helpers):
        worker = shared + 8 * (Shared.WORKERS + Worker.WORDS * i)
        if i == word[shared, Shared.STARTED]:
            word[worker, Worker.NUMBER] = i
            word[worker, Worker.LOCK] = c.PyThread_allocate_lock()
            c.PyThread_acquire_lock(word[worker, Worker.LOCK], 1)
            c.PyThread_start_new_thread(serve, worker)
            word[shared, Shared.STARTED] += 1
        elif atomic.xchg(worker, Worker.ASLEEP, 0):
            c.PyThread_release_lock(word[worker, Worker.LOCK])
    work(job, 1)
    atomic.xchg(shared, Shared.JOB, 0)
    waits = 0
    while atomic.load(shared, Shared.BUSY):
        waits += 1
        pause()
        if waits > SPINS:
            c.usleep(50)
            if waits % 256 == 0:
                check_signals(job)
    atomic.xchg(shared, Shared.ARE_WORKERS_TAKEN, 0)


def serve(worker: int) -> None:
    seen = 0
    while True:
        spins = 0
        while atomic.load(shared, Shared.ROUND) == seen:
            spins += 1
            pause()
            if spins > SPINS:
                spins = 0
                atomic.xchg(worker, Worker.ASLEEP, 1)
                # If a caller has taken the mark, it will release the lock, which we must take.
                if atomic.load(shared, Shared.ROUND) == seen or not atomic.xchg(
                    worker, Worker.ASLEEP, 0
                ):
                    c.PyThread_acquire_lock(word[worker, Worker.LOCK], 1)
        seen = atomic.load(shared, Shared.ROUND)
        atomic.add(shared, Shared.BUSY, 1)
        job = atomic.load(shared, Shared.JOB)
        if job and word[worker, Worker.NUMBER] < word[job, Job.HELPERS]:
            work(job, 0)
        atomic.add(shared, Shared.BUSY, -1)


def check_signals(job: int) -> None:
    if word[job, Job.STATUS] < Status.INTERRUPTED:
        state = c.PyGILState_Ensure()
        if c.PyErr_CheckSignals() & C_INT:
            atomic.max(job, Job.STATUS, Status.INTERRUPTED)
        c.PyGILState_Release(state)


def poll(meter: int) -> int:
    word[meter, Meter.FUEL] = POLL_WORK
    if word[meter, Meter.IS_CALLER]:
        check_signals(word[meter, Meter.JOB])
    return int(atomic.load(word[meter, Meter.JOB], Job.STATUS))


def work(job: int, is_caller: int) -> None:
    """The caller starts at the front and the others at the end, so that each keeps its cache."""
    plan = word[job, Job.PLAN]
    meter = local(Meter.WORDS)
    word[meter, Meter.FUEL] = POLL_WORK
    word[meter, Meter.CALLBACK] = poll
    word[meter, Meter.JOB] = job
    word[meter, Meter.IS_CALLER] = is_caller
    body = word[job, Job.BODY]
    stride = block_of(plan)
    if not word[plan, Plan.SUMS]:
        stride *= 32
    front = 0
    while not word[job, Job.STATUS] and atomic.add(job, Job.CLAIMED, 1) < word[job, Job.CHUNKS]:
        index = front
        front += 1
        if not is_caller:
            index = word[job, Job.CHUNKS] - 1 - atomic.add(job, Job.FROM_END, 1)
        start = index * word[job, Job.CHUNK]
        end = min(start + word[job, Job.CHUNK], word[job, Job.COUNT])
        sums = word[job, Job.PARTIALS] + 16 * word[plan, Plan.SUMS] * index
        while start < end:
            stop = min(end, start + stride)
            status = points(plan, word[job, Job.SLOTS], start, stop, meter, sums, body)
            word[meter, Meter.FUEL] -= (stop - start) * word[plan, Plan.COST] // 64
            if not status and word[meter, Meter.FUEL] < 0:
                status = poll(meter)
            if status:
                atomic.max(job, Job.STATUS, status)
                return
            start = stop


def points(plan: int, slots: int, start: int, stop: int, meter: int, sums: int, body: int) -> int:
    step = word[plan, Plan.STEP]
    whole = stop - (stop - start) % step
    status = 0
    if start < whole:
        status = steps(plan, slots, start, whole, meter, sums, body)
    if whole == stop or status:
        return status
    if start < whole and not body and not word[plan, Plan.SUMS]:  # some points twice is quicker
        return steps(plan, slots, stop - step, stop, meter, sums, 0)
    return last_step(plan, slots, whole, stop - whole, meter, sums, body)


def steps(plan: int, slots: int, start: int, stop: int, meter: int, sums: int, body: int) -> int:
    """A body that meets an unusual input has left the sums as they were."""
    status = call(word[plan, Plan.BODIES + body], slots, start, stop, meter, sums)
    general = word[plan, Plan.BODIES + (body | Body.GENERAL)]
    if status == Status.UNUSUAL and general:
        status = call(general, slots, start, stop, meter, sums)
    return int(status)


def last_step(
    plan: int, slots: int, start: int, count: int, meter: int, sums: int, body: int
) -> int:
    """On copies, padded with the last point, so that nothing past an array's end is touched."""
    step = word[plan, Plan.STEP]
    operands = word[plan, Plan.ARGUMENTS] + word[plan, Plan.OUTPUTS]
    slot_bytes = 8 * SLOT_WORDS * (operands + 1)
    stack = local(STACK_WORDS)
    copies = scratch(stack, slot_bytes + step * word[plan, Plan.ROW_BYTES] + LINE * operands)
    c.memcpy(copies, slots, slot_bytes)
    word[copies, SLOT_WORDS * operands] += start
    buffer = copies + slot_bytes
    for i in range(operands):
        if word[operand(plan, i), Operand.ROLE] == Role.ROWS:
            size = word[operand(plan, i), Operand.SIZE]
            buffer = (buffer + LINE - 1) // LINE * LINE
            word[copies, SLOT_WORDS * i] = buffer
            if i < word[plan, Plan.ARGUMENTS]:
                pad(buffer, word[slots, SLOT_WORDS * i] + start * size, size, count, step)
            buffer += step * size
    status = steps(plan, copies, 0, count, meter, sums, body)
    for i in range(word[plan, Plan.ARGUMENTS], operands):
        size = word[operand(plan, i), Operand.SIZE]
        c.memcpy(
            word[slots, SLOT_WORDS * i] + start * size, word[copies, SLOT_WORDS * i], count * size
        )
    release(stack, copies)
    return int(status)


def pad(buffer: int, rows: int, size: int, count: int, step: int) -> None:
    c.memcpy(buffer, rows, count * size)
    last = buffer + (count - 1) * size
    wanted = (step - count + 1) * size
    filled = size
    while filled < wanted:
        c.memcpy(last + filled, last, min(filled, wanted - filled))
        filled *= 2
