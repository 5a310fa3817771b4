import pytest

from playground.runs.service.rows import ROWS
from tests.runs.service.conftest import small

__all__ = ["small"]


@pytest.fixture(params=["llama", "gemma3"], ids=["byte-level", "sentencepiece"])
def speller(request, host, monkeypatch):
    """A tiny model whose tokenizer splits every non-Latin character into bytes. Gives its folder."""
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", "off")
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "8")
    ROWS.clear()
    return host.offer("speller", request.param)
