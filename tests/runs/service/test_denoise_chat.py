"""A conversation with a denoiser, on ModernBERT's real weights, against a plain loop over the stock model."""

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from playground.errors import PlaygroundError
from tests.runs.service.asking import ask, turns

SOURCE = "answerdotai/ModernBERT-base"
TEMPLATE = "[CLS]{% for it in messages %}{{ it.role | title }}: {{ it.content }}\n{% endfor %}Assistant:"
TALK = turns("Hello!", "Hello. How can I help?", "What is the capital of France?")
FIELDS = {"messages": TALK, "max_new_tokens": 6, "block_size": 3, "steps": 3, "temperature": 0, "allow_eos": False}


@pytest.mark.slow
@torch.inference_mode()
def test_a_reply_equals_a_slow_loop_and_ends_at_the_first_stop_string(host):
    tokenizer, model = AutoTokenizer.from_pretrained(SOURCE), AutoModelForMaskedLM.from_pretrained(SOURCE)
    prompt = tokenizer.apply_chat_template(TALK, chat_template=TEMPLATE, return_dict=False)
    ids = torch.tensor([*prompt, *[tokenizer.mask_token_id] * 6])
    banned = [token for token, it in tokenizer.added_tokens_decoder.items() if it.special or "[unused" in it.content]
    for step in range(6):
        probs = model(ids[None]).logits[0].index_fill(-1, torch.tensor(banned), -torch.inf).softmax(-1)
        block = range(len(prompt) + step // 3 * 3, len(prompt) + step // 3 * 3 + 3)
        best = max((at for at in block if ids[at] == tokenizer.mask_token_id), key=lambda at: probs[at].max())
        ids[best] = probs[best].argmax()
    reply = ids[len(prompt) :].tolist()

    host.write("talker", source=SOURCE, kind="masked", chat_template=TEMPLATE, layout="canvas")
    trace = ask("continue", model="talker", **FIELDS)
    assert ([it.id for it in trace.prompt], trace.request.layout) == (prompt, "canvas")
    assert (trace.outputs[0].token_ids, trace.outputs[0].text) == (reply, tokenizer.decode(reply))

    stop = tokenizer.decode(reply[1:3])[1:]
    [cut] = ask("continue", model="talker", stop=["never", stop], **FIELDS).outputs
    assert (cut.text, cut.token_ids) == (tokenizer.decode(reply).partition(stop)[0], reply[:3])
    assert (cut.finish_reason, cut.remaining) == ("stop", [2, 1, 0])


def test_a_model_files_stop_strings_and_stop_tokens_end_a_reply(small):
    template = "{% for it in messages %}{{ it.content }} {% endfor %}"
    small.offer("talker", "bert", chat_template=template, stop_strings=["cat sat"], stop_tokens=["the"])
    fields = {"model": "talker", "messages": turns("cat"), "max_new_tokens": 4, "block_size": 2}
    for pins, text, length in (
        ({0: "sat", 1: "cat", 2: "sat", 3: "sat"}, " sat ", 3),
        ({0: "cat", 1: "the"}, " cat", 2),
    ):
        [output] = ask("continue", pins=pins, **fields).outputs
        assert (output.text, len(output.token_ids), output.finish_reason, output.remaining) == (
            text,
            length,
            "stop",
            [],
        )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"messages": TALK}, "no chat template"),
        ({"messages": TALK, "prompt": "the"}, "prompt or messages"),
        ({"layout": "canvas", "max_new_tokens": 127}, "needs 129 tokens.*holds 128: lower max_new_tokens"),
        ({"policy": "ancestral", "steps": 256, "block_size": 1}, "steps over all blocks"),
    ],
)
def test_a_bad_request_is_told_what_to_change(small, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("continue", **fields)
