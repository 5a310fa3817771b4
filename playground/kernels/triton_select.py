"""Radix selection in Triton: where, in a row laid out by falling key, does the running weight pass a target?

Floats rank as their bits do, so the key at that point is found eleven bits at a time, in three rounds and with no sort.
A row is split into chunks, one program each. In a round, every chunk adds its weights into 2,048 buckets, and the last
chunk to finish picks the bucket in which the target lies. A fourth round writes the result.

All four rounds are one launch. Programs take tickets as they start, and a ticket says which round and chunk to do. So
a program only ever waits for programs that are already running, and the wait must end.

Sums are float64. The float32 values in a bucket share an exponent, so their sum is exact in whatever order they come.
"""

import triton
import triton.language as tl

BUCKETS, COPIES = tl.constexpr(2048), tl.constexpr(4)
"""The first round adds the whole row. It has several copies of the buckets, so that fewer additions collide."""
LAST = tl.constexpr(BUCKETS.value - 1)
"""Buckets lie by falling key, so `^ LAST` turns a key's bits into a bucket's place, and back."""

# A row's notes, which start at zero: the chunks that have finished each of the four rounds, and then these.
ROUNDS_DONE, FLOOR, BEFORE, THROUGH, TARGET, TOTAL = (tl.constexpr(16 + place) for place in range(6))
HEADER = tl.constexpr(32)
NOTES = tl.constexpr(HEADER.value + (3 + COPIES.value) * BUCKETS.value)


@triton.jit(do_not_specialize=["batch"])
def select(
    rows: tl.tensor,
    weights: tl.tensor,  # None to count the tokens, or the rows themselves, or other weights
    settings: tl.tensor,  # k or the share, for each row
    setting: tl.float64,  # the same for all rows, or -1 to read `settings`
    out: tl.tensor,
    workspace: tl.tensor,
    batch: tl.int32,
    vocab: tl.tensor,
    FILL: tl.constexpr,  # what stands for a removed token: 0 among probabilities, -inf among logits
    FIND: tl.constexpr,  # write the column and the share before it, and not the row with all later tokens removed
    BLOCK: tl.constexpr,
) -> None:
    chunks = tl.cdiv(vocab, BLOCK)
    ticket = tl.atomic_add(workspace, 1.0, sem="relaxed").to(tl.int32)
    round_, row, chunk = ticket // (batch * chunks), (ticket // chunks % batch).to(tl.int64), ticket % chunks
    notes = workspace + HEADER + row * NOTES
    buckets = notes + HEADER + (3 - round_) * BUCKETS
    columns = chunk * BLOCK + tl.arange(0, BLOCK)
    values, keys, weight = _read(rows, weights, row * vocab + columns, columns < vocab, FILL)
    while tl.atomic_add(notes + ROUNDS_DONE, 0.0, sem="acquire") < round_:
        pass
    floor = tl.load(notes + FLOOR, volatile=True).to(tl.uint32)  # the bits that earlier rounds have settled

    if round_ < 3:
        shift, settled = tl.maximum(21 - 11 * round_, 0).to(tl.uint32), ((32 - 11 * round_) & 31).to(tl.uint32)
        inside = (weight > 0) & ((round_ == 0) | ((keys ^ floor) >> settled == 0))
        places = ((keys ^ floor) >> shift).to(tl.int32) ^ LAST
        copy = tl.where(round_ == 0, chunk % COPIES, 0)
        tl.atomic_add(buckets + copy * BUCKETS + places, weight.to(tl.float64), mask=inside, sem="relaxed")
        if _is_last(notes + round_, chunks):
            masses = tl.load(buckets + tl.arange(0, BUCKETS), cache_modifier=".cg")
            target = tl.load(notes + TARGET, volatile=True)
            if round_ == 0:
                for other in tl.static_range(1, COPIES):
                    masses += tl.load(buckets + other * BUCKETS + tl.arange(0, BUCKETS), cache_modifier=".cg")
                total = tl.sum(masses)
                target = _target(settings, row, setting, total, weights is None)
                tl.store(notes + TOTAL, total)
            place, before, through = _first_past(masses, tl.load(notes + BEFORE, volatile=True), target)
            tl.debug_barrier()
            tl.store(notes + FLOOR, (floor | ((place ^ LAST).to(tl.uint32) << shift)).to(tl.float64))
            tl.store(notes + BEFORE, before)
            tl.store(notes + THROUGH, through)
            tl.store(notes + TARGET, target)
            tl.debug_barrier()
            tl.atomic_add(notes + ROUNDS_DONE, 1.0, sem="release")
    elif FIND:  # Of the tokens that tie at the floor, the lowest column goes first: find its chunk, then the column.
        tl.store(buckets + chunk, tl.sum(tl.where(keys == floor, weight, 0.0).to(tl.float64)))
        if _is_last(notes + 3, chunks):
            target = tl.load(notes + TARGET, volatile=True)
            masses = tl.load(buckets + tl.arange(0, BUCKETS), cache_modifier=".cg")
            found, before, through = _first_past(masses, tl.load(notes + BEFORE, volatile=True), target)
            columns = found * BLOCK + tl.arange(0, BLOCK)
            values, keys, weight = _read(rows, weights, row * vocab + columns, columns < vocab, FILL)
            place, before, through = _first_past(tl.where(keys == floor, weight, 0.0).to(tl.float64), before, target)
            tl.store(out + 2 * row, (found * BLOCK + place).to(tl.float64))
            tl.store(out + 2 * row + 1, before / tl.load(notes + TOTAL, volatile=True))
    else:
        if weights is not None:
            values = values / tl.load(notes + THROUGH, volatile=True).to(tl.float32)
        tl.store(out + row * vocab + columns, tl.where(keys >= floor, values, FILL), mask=columns < vocab)


@triton.jit
def _read(rows: tl.tensor, weights: tl.tensor, places: tl.tensor, inside: tl.tensor, FILL: tl.constexpr) -> tl.tuple:
    """A chunk's values, unsigned keys that rank as those do, and weights. The two zeros get the same key."""
    values = tl.load(rows + places, mask=inside, other=FILL)
    bits = values.to(tl.int32, bitcast=True)
    keys = (tl.where(bits < 0, -(bits & 0x7FFFFFFF), bits) ^ -0x80000000).to(tl.uint32, bitcast=True)
    if FILL == 0:
        keys = keys << 1  # A probability has no sign, so the first round can see one more bit.
    if weights is None:  # noqa: SIM108 (Triton must skip the branch that cannot compile)
        weight = tl.where(values > FILL, 1.0, 0.0)
    else:
        weight = tl.load(weights + places, mask=inside, other=0.0)
    return values, keys, weight


@triton.jit
def _target(
    settings: tl.tensor, row: tl.tensor, setting: tl.tensor, total: tl.tensor, COUNT: tl.constexpr
) -> tl.tensor:
    amount = tl.zeros_like(total) + setting
    if amount < 0:
        amount = tl.load(settings + row)
    return amount - 1 if COUNT else tl.where(amount < 1, amount * total, float("inf"))


@triton.jit
def _is_last(finished: tl.tensor, chunks: tl.tensor) -> tl.tensor:
    """Count this chunk as finished. The last one to be counted sees all that the others wrote."""
    tl.debug_barrier()
    return tl.atomic_add(finished, 1.0, sem="acq_rel") == chunks - 1


@triton.jit
def _first_past(masses: tl.tensor, start: tl.tensor, target: tl.tensor) -> tl.tuple:
    """The first place with any mass whose running total exceeds the target, and that total before and after it.

    If none does, it is the last place with any mass, and if none has any, place 0.
    """
    size: tl.constexpr = masses.shape[0]
    places, running = tl.arange(0, size), start + tl.cumsum(masses, 0)
    rank = tl.min(tl.where((masses > 0) & (running > target), places, 2 * size - 1 - tl.where(masses > 0, places, 0)))
    place = tl.where(rank < size, rank, 2 * size - 1 - rank)
    before = start + tl.sum(tl.where(places < place, masses, 0.0))
    return place, before, before + tl.sum(tl.where(places == place, masses, 0.0))
