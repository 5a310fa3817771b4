import pytest

from playground.runs.service.rows import ROWS


@pytest.fixture
def small(host, monkeypatch):
    """Offers `writer`, a tiny chat model that reads 512 tokens, and `filler`, a tiny masked one that reads 128."""
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", "off")
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "8")
    monkeypatch.setattr("playground.engines.loading.registry.DEFAULTS", {"causal": "writer", "masked": "filler"})
    monkeypatch.setattr("playground.engines.loading.registry.GPU_DEFAULT", "writer")
    host.offer("writer", "llama", reasoning=["<think>", "</think>"])
    host.offer("filler", "bert")
    ROWS.clear()
    return host
