"""Sampling on a GPU: all visitors' rows together, each with its own knobs, as one CUDA graph and one copy back.

It runs the same `run_stages` and `draw` as any other sampler, so it is never needed to understand them.
"""
