"""Two models read one text, against transformers with no cache."""

import csv
import json
import math
import weakref

import pytest
import torch
from transformers import AutoTokenizer

import playground
from playground import PlaygroundError
from playground.cli import main
from playground.decoding.divergence import ModelPair, divergence
from playground.decoding.text import CHUNK, rows_along
from playground.files.code import as_python
from playground.files.links import fingerprint
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.engines.gguf.files import needs_llama_cpp, save_llama
from tests.fakes import Babbler
from tests.runs.service.asking import PETS, answer, ask, turns
from tests.tiny_models import VOCAB, byte_level, reference, save_tiny, sentencepiece
from tests.traces import changed

TEXT = {"prompt": "the cat", "text": " sat on the mat, and then 中文 and more of it, past a chunk"}


@pytest.fixture
def pair(small):
    """`rounded` is `writer` with coarser weights, as quantising leaves them."""
    model = reference(small.offer("rounded", "llama"))
    for weights in model.requires_grad_(False).parameters():
        weights.copy_((weights * 40).round() / 40)
    model.save_pretrained(small.folder / "rounded")
    return small


def slowly(trace, folder, width=VOCAB):
    ids = [*(token.id for token in trace.prompt), *trace.outputs[0].token_ids]
    with torch.inference_mode():
        return reference(folder)(torch.tensor([ids])).logits[0, len(trace.prompt) - 1 : -1, :width].double().softmax(-1)


def kl(p, q):
    return pytest.approx((p * (p / q).log()).sum(-1).tolist(), abs=1e-5, rel=1e-3)


@pytest.mark.parametrize("knobs", [{"preset": "raw"}, {"preset": "balanced", "xtc_probability": 0.5}])
def test_every_number_is_that_of_the_bare_models_whatever_the_knobs(pair, knobs):
    trace = ask("text", other_model="rounded", **TEXT, **knobs)
    [output], p, q = trace.outputs, slowly(trace, pair.folder / "writer"), slowly(trace, pair.folder / "rounded")
    assert output.kl == kl(p, q)
    assert output.flips == (p.argmax(-1) != q.argmax(-1)).nonzero().flatten().tolist()
    assert 0 < len(output.flips) < len(output.kl) > CHUNK
    assert output.other_perplexity == pytest.approx(answer("text", model="rounded", **TEXT).perplexity, rel=1e-4)
    for step, it in enumerate(trace.divergences()):
        assert {*p[step].topk(6).indices.tolist(), *q[step].topk(6).indices.tolist()} == {t.id for t in it.leaders}
        for token in (it.token, *it.leaders):
            assert (token.p, token.q) == pytest.approx((p[step, token.id].item(), q[step, token.id].item()), rel=1e-3)
    alone = ask("text", **TEXT, **knobs)
    assert (alone.outputs[0].removed_by, alone.outputs[0].kl) == (output.removed_by, None)
    assert fingerprint(alone) != fingerprint(trace)


@pytest.mark.slow
def test_gpt2_against_distilgpt2():
    text = {"prompt": "The Eiffel Tower", "text": " stands on the left bank of the Seine"}
    output = answer("text", model="gpt2", other_model="distilgpt2", **text)
    expected = [0.24694, 0.18875, 0.27808, 0.36557, 0.22607, 0.03458, 0.26422, 1.63914, 1.64915]
    assert (output.kl, output.flips) == (pytest.approx(expected, abs=2e-3), [1, 7, 8])


@pytest.mark.parametrize(
    ("p", "q", "flip"),
    [
        ([0.6, 0.3, 0.1], [0.4, 0.35, 0.25], None),
        ([0.44, 0.3, 0.26], [0.3, 0.44, 0.26], "near_tie"),
        ([0.46, 0.3, 0.24], [0.35, 0.36, 0.29], "change_of_mind"),
        ([0.36, 0.35, 0.29], [0.3, 0.46, 0.24], "change_of_mind"),
        ([0.5, 0.5, 0], [0.4, 0.5, 0.1], "near_tie"),
    ],
)
def test_a_flip_is_a_near_tie_only_if_it_is_close_in_both(p, q, flip):
    found = divergence(torch.tensor(p).log(), torch.tensor(q).log(), 0, str)
    assert found.flip == flip
    assert found.kl == pytest.approx(sum(a * math.log(a / b) for a, b in zip(p, q, strict=True) if a), abs=1e-6)


def test_an_infinite_divergence_is_refused():
    with pytest.raises(PlaygroundError, match="infinite"):
        divergence(torch.zeros(2), torch.tensor([0, -math.inf]), 0, str)


def test_a_precision_alone_compares_a_model_with_itself(small):
    halved = ask("text", other_precision="bf16", **TEXT)
    assert (halved.model.precision, halved.outputs[0].other_model.precision) == ("fp32", "bf16")
    assert 0 < max(halved.outputs[0].kl) < 0.01
    assert (halved.request.other_model, halved.notices) == ("writer", [])
    same = ask("text", other_model="writer", **TEXT)
    assert (set(same.outputs[0].kl), same.outputs[0].flips) == ({0}, [])
    assert "the same model in the same precision" in same.notices[0]


def with_tokens(host, name, tokens, *, special, vocab_size=VOCAB):
    host.write(name, source=f"./{name}", kind="causal")
    tokenizer = AutoTokenizer.from_pretrained(folder := save_tiny("llama", host.folder / name, vocab_size=vocab_size))
    tokenizer.add_tokens(tokens, special_tokens=special)
    tokenizer.save_pretrained(folder)
    return folder


def test_padding_may_differ_but_tokens_may_not(small):
    padded = with_tokens(small, "padded", [f"[PAD{n}]" for n in range(130)], special=True, vocab_size=VOCAB + 16)
    with_tokens(small, "wordier", ["cat"], special=False)
    small.offer("stranger", "gemma3")
    trace = ask("text", other_model="padded", **TEXT)
    assert trace.outputs[0].kl == kl(slowly(trace, small.folder / "writer"), slowly(trace, padded))
    assert "spare logits" in trace.notices[0]
    with pytest.raises(PlaygroundError, match=r"other_model has no token “\[PAD129\]”"):
        ask("text", model="padded", other_model="writer", prompt="[PAD129]", text="a")
    for name in ("stranger", "wordier"):  # Both give as many logits as `writer`.
        with pytest.raises(PlaygroundError, match=f"^other_model: .*{name} does not share that of writer"):
            ask("text", other_model=name, **TEXT)


@needs_llama_cpp
@pytest.mark.parametrize("make_tokenizer", [byte_level, sentencepiece])
def test_a_gguf_file_is_compared_with_another_and_with_the_folder_that_it_came_from(host, make_tokenizer):
    folder, exact, rounded = (host.folder / name for name in ("folder", "exact.gguf", "rounded.gguf"))
    save_llama(exact, make_tokenizer).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    save_llama(rounded, make_tokenizer, change=lambda tensors: {name: it.round(2) for name, it in tensors.items()})
    assert max(answer("text", model=str(folder), other_model=str(exact), **TEXT).kl) < 1e-5
    from_file, from_folder = (answer("text", model=str(it), other_model=str(rounded), **TEXT) for it in (exact, folder))
    assert from_file.kl == pytest.approx(from_folder.kl, rel=0.05)
    assert min(from_file.kl) > 1e-4


def test_both_read_the_same_window_of_a_long_text(small):
    small.write("brief", source="./brief", kind="causal")
    save_tiny("llama", small.folder / "brief", max_position_embeddings=24)  # the same weights
    trace = ask("text", other_model="brief", **TEXT)
    assert max(trace.outputs[0].kl) < 1e-6
    assert "context of 24 tokens" in trace.notices[0]


def test_a_long_text_keeps_one_chunk_of_rows():
    pair, chunks = ModelPair(Babbler(), Babbler(seed=1)), []
    for steps, logits in rows_along(pair, [0], [1] * 4 * CHUNK):
        chunks.append(weakref.ref(logits))
        assert (len(pair.rows), sum(it() is not None for it in chunks)) == (CHUNK, 1)
        for _ in steps:
            pair.rows.popleft()


def test_a_visitor_names_only_the_catalogue_and_a_toy_has_no_second_model(pair):
    request = parse({"kind": "text", "other_model": str(pair.folder / "rounded"), "messages": turns("Hi"), "text": "a"})
    assert run_to_end(request, Caller(trusted=True)).outputs[0].kl[0] > 0
    with pytest.raises(PlaygroundError, match=r"^other_model: .*not in the catalogue"):
        run_to_end(request, Caller())
    with pytest.raises(PlaygroundError, match="two real models"):
        ask("text", table=PETS, text="The", other_precision="bf16")


def test_the_terminal_the_table_the_chart_and_the_code_tell_the_same(pair, capsys):
    folders = ["--model", str(pair.folder / "writer"), "--other-model", str(pair.folder / "rounded")]
    assert main(["text", *folders, "--prompt", TEXT["prompt"], "--text", TEXT["text"]]) == 0
    printed = capsys.readouterr().out
    trace = read_trace(ask("text", other_model="rounded", **TEXT).to_json().encode())
    [output], flips = trace.outputs, [it.flip for it in trace.divergences()]
    ties, changes = flips.count("near_tie"), flips.count("change_of_mind")
    assert f"flips at {len(output.flips)} of {len(flips)} tokens: {ties} near tie" in output.verdict
    assert f"and {changes} change" in output.verdict
    assert output.verdict in printed
    assert (printed.count("→"), "1.5 times as likely" in printed) == (2 * len(output.flips), True)

    rows = list(csv.DictReader(trace.to_csv().splitlines()))
    assert [float(row["kl"]) for row in rows] == pytest.approx(output.kl)
    assert [row["flip"] or None for row in rows] == flips
    assert list(next(iter(trace.figures().values())).data[0].y) == [
        None if flip else it for flip, it in zip(flips, output.kl, strict=True)
    ]
    exec(as_python(trace.request), {})
    assert output.verdict in capsys.readouterr().out


def test_a_stopped_run_opens_and_a_damaged_one_does_not(pair):
    for steps in (0, 3):
        stopped = playground.run({"kind": "text", "other_model": "rounded", **TEXT}, stop_after=steps)
        opened = read_trace(stopped.to_json().encode())
        assert len(opened.outputs[0].kl) == len(opened.to_csv().splitlines()) - 1 == steps
        assert opened._repr_html_()
    for path, value in [("steps.0.divergence", None), ("steps.0.divergence.token.q", 2), ("outputs.0.flips", [3])]:
        with pytest.raises(PlaygroundError, match="damaged"):
            read_trace(json.dumps(changed(stopped.to_dict(), path, value)).encode())
