"""A stage's file holds the maths that runs. Edit it as a student would, and every algorithm changes."""

import inspect

import pytest
import torch

import playground
from playground.decoding.gpu.sampler import GpuSampler
from playground.decoding.gpu.steps import Steps
from playground.decoding.sampler import Sampler
from playground.decoding.stages import penalties, top_k, top_p
from playground.decoding.stages.stage import History
from tests.runs.service.conftest import small  # noqa: F401

A_TENTH_OF_P = top_p, "TopP.__call__", "self.top_p - SLACK", "self.top_p / 10 - SLACK"


def edit(monkeypatch, module, method, old, new):
    source, edited = inspect.getsource(module), {"__name__": module.__name__}
    assert source.count(old) == 1
    exec(source.replace(old, new), edited)
    stage, name = method.split(".")
    monkeypatch.setattr(getattr(module, stage), name, getattr(edited[stage], name))


def result(request):
    return playground.run(request).to_dict()["outputs"][0]


@pytest.mark.slow
def test_editing_top_p_changes_a_real_models_text(monkeypatch):
    request = {"kind": "sample", "model": "smollm2-135m", "prompt": "My dog", "preset": "balanced", "seed": 3}
    request |= {"max_new_tokens": 16, "top_p": 0.9}
    before, with_a_tenth = result(request)["text"], result(request | {"top_p": 0.09})["text"]
    edit(monkeypatch, *A_TENTH_OF_P)
    assert result(request)["text"] == with_a_tenth != before


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    ("fields", "shown", "change", "knob", "value", "as_if"),
    [
        ({"kind": "distribution", "preset": "raw"}, "kept", A_TENTH_OF_P, "top_p", 0.9, 0.09),
        (
            {"kind": "speculate", "preset": "raw", "draft": "lookup", "time_plain": False, "max_new_tokens": 12},
            "token_ids",
            A_TENTH_OF_P,
            "top_p",
            0.9,
            0.09,
        ),
        (
            {"kind": "continue", "temperature": 2, "max_new_tokens": 8},
            "text",
            (top_k, "TopK.__call__", "kth_largest(logits, self.top_k)", "kth_largest(logits, 1)"),
            "top_k",
            30,
            1,
        ),
        (
            {"kind": "beam", "max_new_tokens": 12},
            "score",
            (penalties, "Penalties.changed", "scaled - (", "logits - ("),
            "repetition_penalty",
            0.2,
            1,
        ),
    ],
    ids=["sliders", "speculation", "denoising", "beams"],
)
def test_an_edited_stage_acts_as_another_setting_would(monkeypatch, fields, shown, change, knob, value, as_if):
    request = {"prompt": "a b a b"} | fields | ({} if fields["kind"] == "beam" else {"seed": 1})
    before, expected = result(request | {knob: value})[shown], result(request | {knob: as_if})[shown]
    edit(monkeypatch, *change)
    assert result(request | {knob: value})[shown] == pytest.approx(expected)
    assert expected != pytest.approx(before)


def test_a_shared_gpu_step_runs_the_edited_stage_too(monkeypatch):
    def kept():
        sampler = GpuSampler(Sampler([top_p.TopP(0.9)], str), Steps(torch.device("cpu")))
        logits = torch.tensor([[0.4, 0.3, 0.15, 0.1, 0.05]]).log()
        return sampler.choose_when_ready(lambda: logits, [History([])], None)[0].kept

    assert kept() == 4
    edit(monkeypatch, *A_TENTH_OF_P)
    assert kept() == 1
