"""Picks the quickest sampler that gives a plain sampler's results."""

import torch

from playground.decoding.fast.batched import BatchedSampler, working_card
from playground.decoding.fast.sampler import FastSampler
from playground.decoding.fast.twins import TWINS, UNCHANGED
from playground.decoding.sampler import Sampler
from playground.kernels import backend_name

SMALL = 4096
"""On a CPU, the plain sampler is as quick for a vocabulary under this size."""


def quicker(plain: Sampler, device: torch.device, vocab_size: int) -> Sampler:
    """A stage opts in by having a twin. One that has none, such as a user's own, sees every row whole."""
    without_twin = [stage for stage in plain.stages if type(stage) not in TWINS]
    if any(type(stage) not in UNCHANGED for stage in without_twin):
        return plain
    if vocab_size < SMALL and device.type != "cuda" and backend_name(device) == "torch":
        return plain
    if not without_twin and (card := working_card(device)):
        return BatchedSampler(plain.stages, plain.label, plain.stop_ids, card=card)
    return FastSampler(plain.stages, plain.label, plain.stop_ids)
