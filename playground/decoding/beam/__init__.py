"""Beam search: `search` is the algorithm, `scoring` its arithmetic, and `record` and `paths` explain it."""
