"""transformers' logits processors as stages, against `generate` with the same processor."""

import copy
import threading

import pytest
import torch
import transformers
from transformers import LogitsProcessor, LogitsProcessorList

import playground
from playground import PlaygroundError
from playground.decoding.stages import own
from tests.engines.architectures import tiny
from tests.tiny_models import VOCAB, byte_level
from tests.traces import TOY

PROMPT = "the cat sat"
REQUEST = {"kind": "sample", "model": "mine", "prompt": PROMPT, "max_new_tokens": 8, "stages": {"theirs": {}}}


class Counting(LogitsProcessor):
    """Its state is the number of calls so far."""

    def __init__(self, start: int = 5):
        self.token = start

    def __call__(self, input_ids, scores):
        self.token += 1
        scores[:, self.token + input_ids[0, 0] % 7] += 100
        return scores


@pytest.fixture(autouse=True)
def no_stages(monkeypatch):
    monkeypatch.setattr(own, "_decorated", {})


@pytest.fixture
def model(host):
    tokenizer = byte_level()
    model = tiny("llama", vocab_size=VOCAB, eos_token_id=tokenizer.eos_token_id)
    playground.add_model("mine", model, tokenizer)
    return model


def generate(model, processors, **options):
    ids = torch.tensor([byte_level().encode(PROMPT)])
    options |= {"max_new_tokens": 8, "return_dict_in_generate": True, "output_scores": True}
    output = model.generate(ids, logits_processor=LogitsProcessorList(processors), **options)
    return output.sequences[0, ids.shape[1] :].tolist(), output.scores


@pytest.mark.parametrize(
    "make",
    [
        lambda model: Counting(),
        lambda model: transformers.EncoderRepetitionPenaltyLogitsProcessor(9.0, torch.arange(40)[None]),
        lambda model: transformers.PrefixConstrainedLogitsProcessor(lambda _, ids: [len(ids), ids[-3].item()], 1),
        lambda model: transformers.UnbatchedClassifierFreeGuidanceLogitsProcessor(3.0, model),
        lambda model: LogitsProcessorList([Counting(), transformers.SuppressTokensLogitsProcessor(range(12))]),
        lambda model: lambda input_ids, scores: scores.roll(input_ids.shape[1], 1),
    ],
)
def test_every_text_of_every_run_is_the_one_that_generate_writes(model, make):
    processor = make(model)
    playground.stage(processor, name="theirs")
    expected, _ = generate(model, processor if isinstance(processor, list) else [processor])
    assert expected != generate(model, [])[0]
    for _ in range(2):
        trace = playground.run(REQUEST | {"preset": "greedy", "n": 2})
        assert [it.token_ids for it in trace.outputs] == [expected, expected]


def test_it_runs_after_the_penalties_and_before_the_cuts_and_a_later_step_can_be_explained(model):
    class Tilting(Counting):
        def __call__(self, input_ids, scores):
            self.token += 1
            return scores + torch.arange(VOCAB) % self.token / 2

    knobs = {"temperature": 0.5, "top_k": 5, "repetition_penalty": 1.5}
    written, scores = generate(model, [Tilting()], do_sample=True, **knobs)
    playground.stage(Tilting(), name="theirs")
    request = {"kind": "distribution", "model": "mine", "prompt": PROMPT, "preset": "raw", "stages": {"theirs": {}}}
    trace = playground.run(request | knobs | {"generated": written[:4], "watch": list(range(VOCAB))})
    assert trace.outputs[0].probs == pytest.approx(scores[4][0].softmax(-1).tolist(), abs=1e-4)


def test_a_class_has_its_arguments_as_knobs(model):
    playground.stage(Counting)
    trace = playground.run(REQUEST | {"stages": {"Counting": {"start": 30}}, "preset": "greedy"})
    assert trace.outputs[0].token_ids == generate(model, [Counting(30)])[0]


def test_neither_the_processor_nor_a_model_inside_it_is_touched(model, monkeypatch):
    processor = Counting()
    processor.parts = {"judge": [model]}
    monkeypatch.setattr(type(model), "__deepcopy__", lambda *_: pytest.fail("The model was copied."), raising=False)
    before = copy.copy(vars(processor))
    playground.run(REQUEST | {"stages": {type(playground.stage(processor)).__name__: {}}})
    assert vars(processor) == before


def test_a_processor_that_cannot_run_is_named():
    locked = Counting()
    locked.lock = threading.Lock()
    with pytest.raises(PlaygroundError, match="Counting cannot be copied"):
        playground.stage(locked)
    with pytest.raises(PlaygroundError, match="name must be"):
        playground.stage(Counting(), name="two words")
    playground.stage(Counting(1000))
    with pytest.raises(PlaygroundError, match=r"Counting failed at line \d+ of test_processors.py: IndexError"):
        playground.run({"kind": "sample", **TOY, "stages": {"Counting": {}}})
