"""Quicker ways to the plain sampler's results. They are tested against it, and are never needed to understand it.

choice.py picks a sampler for a run. sampler.py takes many rows at once through chain.py, which runs each stage's twin
(twins.py) on fewer and fewer candidates (candidates.py). compiled.py has the loops for a CPU, kernels/ those for a
GPU, and batched/ samples all visitors' rows together on a GPU.
"""
