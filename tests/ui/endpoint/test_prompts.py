"""Token ids, several prompts and `echo`, as evaluation harnesses use them. transformers checks the numbers."""

import itertools
import random

import pytest
import torch
from transformers import AutoTokenizer

import playground
from playground.files.links import read_link
from playground.runs.service import zerogpu
from tests.tiny_models import reference

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of legacy completions

HARNESS = {"temperature": 0, "max_tokens": 1, "logprobs": 1, "seed": 1234, "echo": True}
"""What lm-evaluation-harness sends beside its prompts."""


def as_a_harness_reads(choice, context):
    """The continuation's log-likelihood, and whether greedy decoding would have written it."""
    own, tops = choice.logprobs.token_logprobs[context:-1], choice.logprobs.top_logprobs[context:-1]
    return sum(own), all(logprob == max(top.values()) for logprob, top in zip(own, tops, strict=True))


@torch.no_grad()
def by_transformers(model, ids, context):
    logprobs = model(torch.tensor([ids])).logits[0, context - 1 : -1].log_softmax(-1)
    total = logprobs[range(len(logprobs)), ids[context:]].sum().item()
    return pytest.approx(total, abs=1e-3), logprobs.argmax(-1).tolist() == ids[context:]


@pytest.mark.parametrize("name", ["writer", "opener"])
def test_a_harness_gets_transformers_log_likelihoods_for_a_batch_of_token_ids(site, name):
    model, dice = reference(site.folder.parent / name), random.Random(0)
    contexts = [[dice.randrange(110, 250) for _ in range(size)] for size in (1, 2, 31, 32, 33, 70)]
    texts = [[*it, *(dice.randrange(110, 250) for _ in range(dice.randint(1, 40)))] for it in contexts]
    contexts.append(texts[2])
    texts.append([*texts[2], model(torch.tensor([texts[2]])).logits[0, -1].argmax().item()])

    reply = site.client.completions.create(model=name, prompt=texts, **HARNESS)
    found = [as_a_harness_reads(choice, len(it)) for choice, it in zip(reply.choices, contexts, strict=True)]
    assert found == [by_transformers(model, ids, len(it)) for ids, it in zip(texts, contexts, strict=True)]
    assert {greedy for _, greedy in found} == {True, False}
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (sum(map(len, texts)), len(texts))


@pytest.mark.parametrize(("name", "start"), [("writer", ""), ("opener", ""), ("opener", "<bos>")])
def test_a_text_is_echoed_with_its_own_tokens_and_no_added_start_token(site, name, start):
    folder, context, text = site.folder.parent / name, f"{start}Is the", f"{start}Is the cat there?"
    tokenizer = AutoTokenizer.from_pretrained(folder)
    typed, read = tokenizer.encode(context, add_special_tokens=False), tokenizer.encode(text.removeprefix(start))
    [choice] = site.client.completions.create(model=name, prompt=text, **HARNESS).choices
    added = len(read) - len(tokenizer.encode(text, add_special_tokens=False))
    assert as_a_harness_reads(choice, len(typed)) == by_transformers(reference(folder), read, added + len(typed))

    reply = site.client.completions.create(model=name, prompt=text, **HARNESS | {"max_tokens": 0})
    [choice], listed = reply.choices, reply.choices[0].logprobs
    assert (choice.text, choice.finish_reason, reply.usage.completion_tokens) == (text, "length", 0)
    assert [text[start:end] for start, end in itertools.pairwise([*listed.text_offset, None])] == listed.tokens
    assert (listed.token_logprobs[0], listed.top_logprobs[0], reply.playground["link"]) == (None, None, None)


def test_several_prompts_run_one_at_a_time_and_give_what_each_gives_alone(site, monkeypatch):
    prompts, fields = ["The cat", [40, 41], ""], {"model": "writer", "n": 2, "seed": 3, "max_tokens": 4, "echo": True}
    alone = [it.text for prompt in prompts for it in site.client.completions.create(prompt=prompt, **fields).choices]
    waiting, events = [], zerogpu.events
    monkeypatch.setenv("PLAYGROUND_MAX_RUNS", "1")
    monkeypatch.setattr(zerogpu, "events", lambda *run: waiting.append(len(site.queue.waiting)) or events(*run))

    reply = site.client.completions.create(prompt=prompts, **fields)
    assert [(it.index, it.text) for it in reply.choices] == list(enumerate(alone))
    assert waiting == [0, 0, 0]
    for choice in reply.choices[::2]:
        request = read_link(choice.playground["link"]).request
        assert request.prompt + playground.run(request).outputs[0].text == choice.text

    usage = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = site.client.completions.create(prompt=prompts, **fields, **usage)
    assert ["".join(it.choices[0].text for it in chunks if it.choices[0].index == at) for at in range(6)] == alone
    assert last.usage == reply.usage


def test_ids_that_no_text_is_split_into_get_no_link_to_another_run(site):
    letters = AutoTokenizer.from_pretrained(site.folder).convert_tokens_to_ids(["h", "e"])  # "he" is one token
    reply = site.client.completions.create(model="writer", prompt=letters, max_tokens=1)
    assert (reply.usage.prompt_tokens, reply.playground["link"]) == (2, None)
    assert "No text is split into these token ids" in reply.playground["notices"][0]
