"""One suite for every back end. The tests run it, and so does `playground doctor` on the machine at hand."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from playground.kernels.arguments import PerRow, checked
from playground.kernels.backend import Backend, Kernel

VOCABULARIES = (5, 33, 1025, 8193, 50_257, 151_936, 262_144)

ROUNDING = 5e-7
"""A back end may add in float32, so a token this close to the nucleus's edge may fall on either side."""


@dataclass(frozen=True)
class Case:
    name: str
    probs: Tensor  # [batch, vocab]
    top_k: PerRow
    top_p: PerRow
    logits: Tensor | None = None
    """The logarithm of `probs`, unless given."""


def cases(device: torch.device) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(0)

    def noise(batch: int, vocab: int) -> Tensor:
        return torch.randn(batch, vocab, generator=generator).to(device)

    def table(*rows: list[float]) -> Tensor:
        return torch.tensor(rows, device=device)

    steps = [0.1, 0.4, 0.0, 0.2, 0.3]
    yield Case("the crossing token stays", table(steps), 3, 0.75)
    yield Case("mass within 1e-6 has reached p", table(steps, steps), 2, [0.7000004, 0.700002])
    yield Case("ties stay", table([0.2, 0.4, 0.2, 0.0, 0.2], [0.2] * 5), [2, 1], [0.5, 0.1])
    yield Case("wide ties stay", noise(2, 9000).round().softmax(-1), 100, 0.5)
    yield Case("the two zeros tie", table([0.3, 0.3, 0.2, 0.1, 0.1]), 1, 0.2, table([0.0, -0.0, -0.4, -1.1, -1.1]))
    yield Case("k = 0 and p = 1 are off", (noise(2, 5000) * 8).softmax(-1), 0, 1.0)
    yield Case("k at and beyond the vocabulary", noise(3, 7).softmax(-1), [7, 8, 2**40], 0.999999)
    yield Case("tiny p", noise(3, 3000).softmax(-1), 1, [0.0, 1e-12, 1e-6])
    yield Case("tiny p, few tokens", noise(2, 5).softmax(-1), 1, [0.0, 1e-12])
    sparse = noise(2, 3000)
    yield Case("-inf stays -inf", sparse.masked_fill(sparse < 2.5, -math.inf).softmax(-1), [5, 500], [0.9, 1.0])
    yield Case("one token has it all", table([0.0, 0.0, 1.0, 0.0, 0.0]), 3, 0.9)
    yield Case("rows that do not sum to 1", noise(2, 40).softmax(-1) * table([0.5], [3.0]), 4, 0.8)
    k, p = torch.tensor([1, 0, 40, 2999], device=device), torch.tensor([0.1, 1.0, 0.5, 0.99], device=device)
    yield Case("a value a row, on the device", noise(4, 3000).softmax(-1), k, p)
    for dtype in (torch.float16, torch.bfloat16):
        logits = (noise(2, 3000) * 3).to(dtype)
        yield Case(str(dtype).removeprefix("torch."), logits.softmax(-1), 40, 0.9, logits)
    logits = noise(6000, 3)
    yield Case("non-contiguous input", logits.softmax(0).T[:, ::2], 40, 0.9, logits.T[:, ::2])
    for vocab in VOCABULARIES:
        logits = noise(2, vocab) * table([4.0], [0.5])  # A peaked row, and one whose nucleus is most of it.
        yield Case(f"{vocab:,} tokens", logits.softmax(-1), [3, vocab // 2], [0.9, 0.95], logits)


def failures(backend: Backend, device: torch.device) -> list[str]:
    """One line for each case that the back end gets wrong."""
    found = []
    for case in cases(device):
        try:
            check(backend, case)
        except Exception as error:
            found.append(f"{case.name}: {str(error).strip().splitlines()[0] if str(error).strip() else repr(error)}")
    return found


def check(backend: Backend, case: Case) -> None:
    """Compare with the definitions, worked out by sorting in float64 on the CPU."""
    given = case.probs.log() if case.logits is None else case.logits
    probs, logits = case.probs.cpu().double(), given.cpu().double()
    k, p = _column(case.top_k), _column(case.top_p)
    tolerance = 4 * max(torch.finfo(given.dtype).eps, 1e-5)

    def close(result: Tensor, kept: Tensor) -> bool:
        return torch.allclose(result, kept / kept.sum(-1, keepdim=True), rtol=tolerance, atol=tolerance * 1e-5)

    masked = _run(backend, "top_k_mask_logits", given, case.top_k)
    _require(torch.equal(masked, logits.masked_fill(~_top_k(logits, k), -math.inf)), "top_k_mask_logits is wrong")

    top = _run(backend, "top_k_renorm_probs", case.probs, case.top_k)
    _require(torch.equal(top > 0, _top_k(probs, k) & (probs > 0)), "top_k_renorm_probs keeps the wrong tokens")
    _require(close(top, probs * (top > 0)), "top_k_renorm_probs scales wrongly")

    renormalised = _run(backend, "top_k_renorm_probs", given.float().softmax(-1), case.top_k)
    _require(close(renormalised, masked.softmax(-1)), "mask then softmax differs from renormalising")

    nucleus = _run(backend, "top_p_renorm_probs", case.probs, case.top_p)
    kept, least, most = nucleus > 0, _top_p(probs, p, -ROUNDING), _top_p(probs, p, ROUNDING)
    _require(bool(((least <= kept) & (kept <= most)).all()), "top_p_renorm_probs keeps the wrong tokens")
    _require(close(nucleus, probs * kept), "top_p_renorm_probs scales wrongly")


def _run(backend: Backend, kernel: Kernel, rows: Tensor, setting: PerRow) -> Tensor:
    """Straight to the back end: a fall-back would hide its failure."""
    original = rows.clone()
    result = getattr(backend, kernel)(*checked(kernel, rows, setting))
    _require(torch.equal(rows, original), f"{kernel} wrote into its input")
    _require((result.shape, result.device) == (rows.shape, rows.device), f"{kernel} changed the shape or device")
    return result.to(rows.dtype).cpu().double()


def _column(setting: PerRow) -> Tensor:
    return torch.as_tensor(setting.cpu() if isinstance(setting, Tensor) else setting, dtype=torch.float64).view(-1, 1)


def _top_k(rows: Tensor, k: Tensor) -> Tensor:
    """A token stays if fewer than k beat it."""
    better = rows.shape[1] - torch.searchsorted(rows.sort().values.contiguous(), rows.contiguous(), right=True)
    return (better < k) | (k == 0)


def _top_p(probs: Tensor, p: Tensor, slack: float) -> Tensor:
    """A token stays if those that beat it have not reached p."""
    rising = probs.sort().values.contiguous()
    running = rising.cumsum(-1)
    no_better = running.gather(1, torch.searchsorted(rising, probs.contiguous(), right=True) - 1)
    better = 1 - no_better / running[:, -1:]
    return ((better < p - 1e-6 + slack) | (probs == rising[:, -1:]) | (p == 1)) & (probs > 0)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
