"""What is kept and passed on: traces, links, uploaded contexts, CSV and code. Nothing here needs a model."""

from playground.storage.traces import load

__all__ = ["load"]
