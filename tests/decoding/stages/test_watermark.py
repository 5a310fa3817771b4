import pytest
import torch
from transformers import WatermarkLogitsProcessor

from playground.decoding.stages.stage import History
from playground.decoding.stages.watermark import Watermark
from tests.fakes import noise
from tests.runs.service.asking import ask


def theirs(vocab, bias, fraction, key):
    return WatermarkLogitsProcessor(vocab, "cpu", greenlist_ratio=fraction, bias=bias, hashing_key=key)


@pytest.mark.parametrize("knobs", [(2.0, 0.25, 15485863), (-1.5, 0.6, 7), (4.0, 0.01, 2**53 - 1)])
@pytest.mark.parametrize("previous", [0, 1, 4999])
def test_it_equals_the_processor_in_transformers(knobs, previous):
    logits = torch.tensor(noise(5000, previous))
    expected = theirs(5000, *knobs)(torch.tensor([[9, previous]]), logits[None].clone())[0]
    assert torch.equal(Watermark(*knobs)(logits[None], [History([9, previous])])[0], expected)


def test_each_step_records_whether_its_token_was_green(host):
    host.offer("tiny", "llama")
    trace = ask("sample", model="tiny", prompt="the", preset="raw", seed=1, max_new_tokens=30, watermark_bias=1)
    ids = [trace.prompt[-1].id, *trace.outputs[0].token_ids]
    lists = theirs(384, 1, 0.25, 15485863)(torch.tensor(ids[:-1])[:, None], torch.zeros(len(ids) - 1, 384))
    green = [float(row[token]) for row, token in zip(lists, ids[1:], strict=True)]
    assert [step.choice.notes["watermark"].numbers["green"] for step in trace.steps] == green
    assert set(green) == {0, 1}
