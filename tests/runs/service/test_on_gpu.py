"""Each kind of request, from the public door, gives on a card what it gives on the CPU. It needs no Gradio."""

import pytest

import playground
from playground.engines.loading import registry as registry_module
from playground.runs.service.rows import ROWS
from tests.backends import on_gpu

pytestmark = on_gpu

STORY = {"model": "writer", "prompt": "the cat sat on the"}
KNOBS = {"seed": 3, "dry_multiplier": 0.8, "no_repeat_ngram_size": 2, "typical_p": 0.9, "xtc_probability": 0.5}
GAP = {"model": "filler", "seed": 3, "check_clashes": True, "steps": 2}
REQUESTS = [
    {"kind": "sample", **STORY, **KNOBS, "n": 3, "max_new_tokens": 12, "force": {"2": 70}},
    {"kind": "text", **STORY, **KNOBS, "text": " mat and the hat"},
    {"kind": "distribution", **STORY, **KNOBS, "why_not": [" the"], "draws": 100},
    {
        "kind": "beam",
        **STORY,
        "max_new_tokens": 8,
        "repetition_penalty": 1.2,
        "no_repeat_ngram_size": 2,
        "why_not": " a",
    },
    {"kind": "score", "model": "writer", "prompts": ["the cat", "a dog"], "candidates": [" sat", " ran away"]},
    {"kind": "infill", **GAP, "prefix": "the cat", "suffix": "sat", "missing_tokens": 4},
    {"kind": "continue", **GAP, "prompt": "the cat", "max_new_tokens": 6},
]


def numbers_and_names(value):
    """Every leaf but the sentences, which quote rounded numbers."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("why", "reason")]
    return [leaf for item in value for leaf in numbers_and_names(item)] if isinstance(value, list) else [value]


@pytest.mark.parametrize("family", ["qwen3", "gemma3"])
@pytest.mark.parametrize("fields", REQUESTS, ids=lambda fields: fields["kind"])
def test_a_card_gives_the_trace_of_the_cpu(fields, family, host, monkeypatch, caplog):
    host.offer("writer", family)
    host.offer("filler", "bert")
    found = {}
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("PLAYGROUND_DEVICE", device)
        monkeypatch.setattr(registry_module, "_registry", None)
        ROWS.clear()
        trace = playground.run(fields | {"precision": "fp32"}).to_dict()
        assert trace["model"]["device"] == device
        found[device] = numbers_and_names([trace["steps"], trace["outputs"], trace["details"]])
    expected = [pytest.approx(leaf, rel=2e-3, abs=1e-4) if isinstance(leaf, float) else leaf for leaf in found["cpu"]]
    assert found["cuda"] == expected
    assert trace["model"]["kernels"] == ("torch" if fields["kind"] in ("beam", "score") else "triton")
    assert "fast path" not in caplog.text
