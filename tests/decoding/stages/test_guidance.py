import math

import pytest
import torch
from transformers import AutoTokenizer

from playground import PlaygroundError
from playground.decoding.stages.guidance import Guidance
from playground.decoding.stages.stage import History
from tests.fakes import Babbler
from tests.runs.service.asking import PETS, ask
from tests.tiny_models import reference

GREEDY = {"model": "tiny", "prompt": "the cat", "preset": "greedy", "max_new_tokens": 8}


class Fixed:
    def __init__(self, *probs):
        self.row = torch.tensor([probs]).log()

    def logits(self, sequences):
        return self.row


def guided(probs, contrast, scale, plausibility=0.0):
    stage = Guidance(scale, plausibility=plausibility, amateur=Fixed(*contrast))
    return stage(torch.tensor([probs]).log(), [History([0])])[0].softmax(-1).tolist()


def test_a_hand_worked_contrast():
    """At a scale of 2 the probabilities go as c² / u: 0.25 / 0.8, 0.16 / 0.1 and 0.01 / 0.1."""
    chances = [0.3125, 1.6, 0.1]
    assert guided([0.5, 0.4, 0.1], [0.8, 0.1, 0.1], 2) == pytest.approx([it / sum(chances) for it in chances])
    assert guided([0.5, 0.4, 0.1], [0.8, 0.1, 0.1], 2, 0.8) == pytest.approx([0.3125 / 1.9125, 1.6 / 1.9125, 0])


@pytest.mark.parametrize("scale", [-1, 0, 0.5, 3])
def test_a_removed_token_stays_removed_and_a_contrast_of_zero_gives_numbers(scale):
    probs = guided([0.5, 0.5, 0], [0, 0.5, 0.5], scale)
    assert (probs[2], math.fsum(probs)) == (0, pytest.approx(1))


def test_the_amateur_reads_the_same_text():
    amateur = Babbler()
    Guidance(2, amateur=amateur)(torch.zeros(1, 6), [History([3, 1, 4], 2)])
    assert amateur.calls == [[[3, 1, 4]]]


@pytest.mark.parametrize("negative", [None, "a dog ran"])
@pytest.mark.parametrize("scale", [0.5, 3.0])
def test_a_run_equals_generate(host, negative, scale):
    folder = host.offer("tiny", "llama")
    trace = ask("sample", **GREEDY, guidance_scale=scale, negative_prompt=negative)
    ids = torch.tensor([[token.id for token in trace.prompt]])
    against = negative and torch.tensor([AutoTokenizer.from_pretrained(folder).encode(negative)])
    theirs = reference(folder).generate(
        ids, do_sample=False, max_new_tokens=8, guidance_scale=scale, negative_prompt_ids=against
    )
    assert trace.outputs[0].token_ids == theirs[0, ids.shape[1] :].tolist()
    assert trace.outputs[0].token_ids != ask("sample", **GREEDY).outputs[0].token_ids


def test_contrastive_decoding_equals_a_slow_loop_and_records_its_three_columns(host):
    expert = reference(host.offer("tiny", "llama"))
    amateur = reference(host.offer("weak", "qwen3"))
    trace = ask("sample", **GREEDY, guidance_scale=2, amateur_model="weak", plausibility=0.3)
    ids = [token.id for token in trace.prompt]
    for step in trace.steps:
        c, u = (it(torch.tensor([ids])).logits[0, -1].detach().log_softmax(-1) for it in (expert, amateur))
        result = (2 * c - u).masked_fill(c < c.max() + math.log(0.3), -math.inf)
        assert step.choice.token.id == int(result.argmax())
        shown, columns = [it.id for it in step.choice.leaders], step.choice.notes["guidance"].leaders
        for name, row in {"model": c, "contrast": u, "result": result}.items():
            assert columns[name] == pytest.approx(row.softmax(-1)[shown].tolist(), abs=1e-4)
        ids.append(step.choice.token.id)


def test_two_vocabularies_of_the_same_size_are_still_two(host):
    host.offer("tiny", "llama")
    host.offer("other", "gemma3")
    with pytest.raises(PlaygroundError, match="must share a vocabulary"):
        ask("sample", **GREEDY, guidance_scale=2, amateur_model="other")


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("distribution", {"probs": [0.5, 0.5]}, "guidance_scale.*need a model"),
        ("sample", {"table": PETS, "negative_prompt": "a", "amateur_model": "gpt2"}, "not both"),
    ],
)
def test_a_contrast_that_cannot_be_had_is_refused(kind, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask(kind, guidance_scale=2, **fields)
