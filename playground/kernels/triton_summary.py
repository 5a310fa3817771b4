"""All that a record needs to know about a row of logits as a whole, in one reading that is split over many programs."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 4096
LOG2_E = tl.constexpr(math.log2(math.e))


def summarise(logits: Tensor) -> Tensor:  # [batch, vocab] -> [batch, 5]
    """The best logit, the softmax's denominator, the entropy in bits, how many are in play, and the least of those."""
    batch, vocab = logits.shape
    chunks = triton.cdiv(vocab, BLOCK)
    parts, out = logits.new_empty(batch, chunks, 5), logits.new_empty(batch, 5, dtype=torch.float32)
    _of_chunks[(batch, chunks)](logits.contiguous(), parts, vocab, BLOCK, num_warps=8)
    _of_rows[(batch,)](parts, out, chunks, triton.next_power_of_2(chunks), num_warps=1)
    return out


@triton.jit
def _of_chunks(rows: tl.tensor, parts: tl.tensor, vocab: tl.tensor, BLOCK: tl.constexpr) -> None:
    row, chunk = tl.program_id(0).to(tl.int64), tl.program_id(1)
    columns = chunk * BLOCK + tl.arange(0, BLOCK)
    logits = tl.load(rows + row * vocab + columns, mask=columns < vocab, other=-float("inf"))
    alive, best = logits != -float("inf"), tl.max(logits)
    gaps = tl.where(alive, (logits - best) * LOG2_E, 0.0)
    weights = tl.where(alive, tl.exp2(gaps), 0.0)
    part = parts + (row * tl.num_programs(1) + chunk) * 5
    tl.store(part, best)
    tl.store(part + 1, tl.sum(weights))
    tl.store(part + 2, tl.sum(gaps * weights))
    tl.store(part + 3, tl.sum(alive.to(tl.float32)))
    tl.store(part + 4, tl.min(tl.where(alive, logits, float("inf"))))


@triton.jit
def _of_rows(parts: tl.tensor, out: tl.tensor, chunks: tl.tensor, CHUNKS: tl.constexpr) -> None:
    """Each chunk measured its gaps from its own best logit, so its sums are scaled to the row's."""
    row, inside = tl.program_id(0), tl.arange(0, CHUNKS) < chunks
    part = parts + (row * chunks + tl.arange(0, CHUNKS)) * 5
    bests = tl.load(part, mask=inside, other=-float("inf"))
    totals, weighted = tl.load(part + 1, mask=inside, other=0.0), tl.load(part + 2, mask=inside, other=0.0)
    best = tl.max(bests)
    gaps = tl.where(bests != -float("inf"), (bests - best) * LOG2_E, 0.0)
    total = tl.sum(totals * tl.exp2(gaps))
    tl.store(out + row * 5, best)
    tl.store(out + row * 5 + 1, total)
    tl.store(out + row * 5 + 2, tl.log2(total) - tl.sum((weighted + gaps * totals) * tl.exp2(gaps)) / total)
    tl.store(out + row * 5 + 3, tl.sum(tl.load(part + 3, mask=inside, other=0.0)))
    tl.store(out + row * 5 + 4, tl.min(tl.load(part + 4, mask=inside, other=float("inf"))))
