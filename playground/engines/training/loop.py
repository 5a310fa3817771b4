"""Training a denoiser: hide some tokens of a line, and learn to predict them (Sahoo et al. 2024, MDLM)."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from playground.engines.training.model import Transformer
from playground.engines.training.muon import Muon
from playground.engines.training.tokens import END, MASK, PAD, START
from playground.protocols import Ids

TOKENS_PER_STEP = 1200
FEWEST_LINES_PER_STEP = 32
POOL = 512  # lines; each step looks for right answers among this many


def positions_for(lines: Sequence[Ids]) -> int:
    """Room for the start token, the longest line, the end token and one more."""
    return max(map(len, lines)) + 3


def train(model: Transformer, lines: Sequence[Ids], steps: int) -> Iterator[float]:
    """Yields each step's loss."""
    positions, device = model.shape.positions, model.position.device
    batch_size = max(TOKENS_PER_STEP // positions, FEWEST_LINES_PER_STEP)
    optimizers = optimizers_for(model)
    for step in range(steps):
        pool = framed([lines[index] for index in torch.randperm(len(lines))[:POOL].tolist()], positions).to(device)
        clean = pool[torch.randint(len(pool), (batch_size,))]  # [lines, positions]
        rate = torch.rand(batch_size, 1, device=device)
        masked = maskable(clean) & (torch.rand(clean.shape, device=device) < rate)
        noisy = clean.masked_fill(masked, MASK)
        loss = cross_entropy(model(noisy, masked), answers(noisy, pool, model.shape.vocab))

        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        # The learning rate climbs for the first twentieth of the steps, and then falls to zero.
        share = min(20 * (step + 1) / steps, 1 - step / steps)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
            optimizer.step()
        yield loss.item()


def optimizers_for(model: Transformer) -> list[torch.optim.Optimizer]:
    """Muon for the blocks' matrices, and Adam for every other weight."""
    matrices = [weight for weight in model.blocks.parameters() if weight.ndim == 2]
    others = [weight for weight in model.parameters() if not any(weight is matrix for matrix in matrices)]
    return [Muon(matrices, lr=0.02), torch.optim.AdamW(others, lr=0.01, betas=(0.9, 0.98), fused=True)]


def framed(lines: Sequence[Ids], positions: int) -> Tensor:
    """Two rows for each line.

    `<s> a b </s> <pad> <pad>` shows where the line ends, as `infill` does.
    `<s> a b </s> </s> </s>` has its end tokens masked like words, which teaches `continue` when to stop.
    """
    padded = torch.tensor([[START, *line, END] + [PAD] * (positions - len(line) - 2) for line in lines])
    return torch.cat([padded, padded.masked_fill(padded == PAD, END)])


def maskable(rows: Tensor) -> Tensor:
    open_ended = rows[:, -1:] == END
    return (rows != START) & (rows != PAD) & (open_ended | (rows != END))


def answers(noisy: Tensor, pool: Tensor, vocab: int) -> Tensor:
    """For each mask, each token's share among the rows of `pool` that agree with what is on show: [masks, vocab].

    A large model's target is just the token that was hidden. On average that is the same loss, but it is noisier,
    since another answer may be as right (Xu et al. 2023, stable targets).
    """
    masked = noisy == MASK
    agrees = ((noisy[:, None] == pool) | (masked[:, None] & maskable(pool))).all(-1).float()  # [lines, pool]
    shares = agrees / agrees.sum(-1, keepdim=True)
    line, position = masked.nonzero(as_tuple=True)
    return shares.new_zeros(len(line), vocab).scatter_add(-1, pool.T[position], shares[line])


@torch.no_grad()
def write(model: Transformer, count: int, dice: torch.Generator) -> list[list[int]]:
    """Some lines, from nothing but masks: one token a pass, in random order, at temperature 1."""
    positions, device = model.shape.positions, model.position.device
    ids = torch.tensor([[START] + [MASK] * (positions - 1)] * count, device=device)
    order = 1 + torch.rand(count, positions - 1, generator=dice, device=device).argsort(-1)
    for chosen in order.T:
        wanted = torch.arange(positions, device=device) == chosen[:, None]
        ids[wanted] = model(ids, wanted).softmax(-1).multinomial(1, generator=dice)[:, 0]
    return [row[1 : [*row, END].index(END)] for row in ids.tolist()]
