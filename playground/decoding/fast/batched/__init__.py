"""The sampler on a GPU: all visitors' rows together, each with its own knobs, as one CUDA graph and one copy back.

It computes what `Sampler` does, is tested against it, and is never needed to understand it. step.py runs the
stages' twins on tensors of a fixed size, card.py groups the rows, and sampler.py is what a run calls.
"""

from playground.decoding.fast.batched.sampler import BatchedSampler, working_card

__all__ = ["BatchedSampler", "working_card"]
