"""The watermark detector, against transformers' own."""

import csv
import io
import json

import pytest
import torch
from scipy.stats import binom
from transformers import AutoConfig, AutoTokenizer, WatermarkDetector, WatermarkingConfig

from playground.cli import main
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.files.traces import read_trace
from playground.runs.kinds.detect.job import p_value, verdict
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import events, run_to_end
from tests.engines.loading.mock_hub import COMMIT
from tests.runs.service.asking import answer, ask
from tests.tiny_models import save_tiny
from tests.traces import MARKUP, changed

TEXT = "the cat sat on the mat, and the cat sat on 中文 too"

pytestmark = pytest.mark.usefixtures("small")


@pytest.mark.parametrize(("fraction", "key"), [(0.25, 15485863), (0.5, 0), (0.07, 2**53 - 1)])
@pytest.mark.parametrize("family", ["qwen3", "gemma4"])
def test_every_running_z_score_equals_transformers(small, family, fraction, key):
    folder = small.offer("other", family)
    trace = ask("detect", model="other", text=TEXT, watermark_fraction=fraction, watermark_key=key)

    ids = AutoTokenizer.from_pretrained(folder)(TEXT, add_special_tokens=False).input_ids
    config = AutoConfig.from_pretrained(folder).get_text_config()
    config.bos_token_id = -1
    settings = WatermarkingConfig(greenlist_ratio=fraction, hashing_key=key)
    oracle = WatermarkDetector(config, "cpu", settings, ignore_repeated_ngrams=True)
    found = [oracle(torch.tensor([ids[:end]]), return_dict=True) for end in range(2, len(ids) + 1)]
    assert [step.id for step in trace.steps] == ids
    assert [step.z for step in trace.steps] == pytest.approx([0, *(it.z_score[0] for it in found)])
    [output], whole = trace.outputs, found[-1]
    assert (output.scored, output.green) == (whole.num_tokens_scored[0], whole.num_green_tokens[0])
    assert output.z == pytest.approx(whole.z_score[0])
    assert output.scored < len(ids) - 1


def test_it_finds_the_samplers_watermark_with_the_right_key_alone():
    letters = [step.id for step in ask("detect", text="abcdefgijklmnopqrsuvwxyz0123456789").steps]
    fields = {"prompt": "a", "preset": "raw", "max_new_tokens": 80, "logit_bias": dict.fromkeys(letters, 40)}
    marked, plain = answer("sample", watermark_bias=6, **fields).text, answer("sample", **fields).text
    assert answer("detect", text=marked).verdict.startswith("Watermark found.")
    assert answer("detect", text=marked, watermark_key=1).verdict.startswith("No watermark found")
    assert answer("detect", text=plain).verdict.startswith("No watermark found")


def test_a_loop_raises_no_false_alarm():
    key = next(key for key in range(1, 99) if answer("detect", text="aa", watermark_key=key).green)
    trace = ask("detect", text="a" * 200, watermark_key=key)
    assert sum(bool(step.green) for step in trace.steps) == 199
    assert (trace.outputs[0].scored, trace.outputs[0].green, trace.outputs[0].z) == (1, 1, pytest.approx(3**0.5))


@pytest.mark.parametrize("text", ["", "a"])
def test_with_nothing_to_score_z_is_0(text):
    trace = ask("detect", text=text)
    assert (trace.outputs[0].scored, trace.outputs[0].z, trace.outputs[0].p_value) == (0, 0, 1)
    assert read_trace(trace.to_json().encode()).steps == trace.steps


@pytest.mark.parametrize(("green", "scored"), [(0, 9), (1, 9), (4, 4), (30, 64), (4300, 16_000)])
def test_the_p_value_is_the_binomial_tail(green, scored):
    assert p_value(green, scored, 0.25) == pytest.approx(binom.sf(green - 1, scored, 0.25))


@pytest.mark.parametrize(
    ("green", "scored", "words"),
    [
        (3, 3, "Too short to tell. Green tokens: 3 of 3"),
        (4, 4, "z = 3.46, above the threshold of 3. With no watermark, the chance of so many is 0.39%."),
        (21, 48, "No watermark found with this key. Green tokens: 21 of 48, where chance gives about 12.0."),
        (2000, 2000, "the chance of so many is <0.000001%."),
    ],
)
def test_the_verdict_gives_its_numbers(green, scored, words):
    assert words in verdict(green, scored, 0.25)


def test_the_weights_are_neither_downloaded_nor_loaded(small, hub, tmp_path):
    hub.repositories["me/tiny"] = save_tiny("llama", tmp_path / "published")
    small.write("tiny", source="me/tiny", kind="causal")
    trace = ask("detect", model="tiny", text=TEXT)
    assert (trace.model.revision, trace.model.vocab_size, registry().resident()) == (COMMIT, 384, [])
    assert "tokenizer.json" in hub.served
    assert "model.safetensors" not in hub.served

    assert ask("sample", model="tiny", max_new_tokens=1).complete
    assert ask("detect", model="tiny", text=TEXT).outputs == trace.outputs


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"watermark_fraction": 1}, "watermark_fraction must be"),
        ({"watermark_fraction": 0}, "watermark_fraction must be"),
        ({"watermark_key": True}, "watermark_key must be a number"),
        ({"watermark_bias": 2}, "watermark_bias is not a field"),
        ({"model": "filler"}, "filler is a masked model"),
        ({"text": "a" * 16_385}, "tokens in text is 16,385, over the limit of 16,384"),
    ],
)
def test_a_bad_request_is_refused_by_name(fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("detect", **{"text": TEXT} | fields)


def test_a_visitor_may_name_only_the_catalogue(small):
    with pytest.raises(PlaygroundError, match="not in the catalogue"):
        run_to_end(parse({"kind": "detect", "text": TEXT, "model": str(small.folder / "writer")}), Caller())


def test_a_stopped_run_says_how_much_its_verdict_covers():
    caller = Caller()
    for count, event in enumerate(events(parse({"kind": "detect", "text": "abcdef"}), caller)):
        trace = event
        if count == 3:
            caller.cancelled.set()
    assert trace.outputs[0].scored == 2
    assert trace.notices == ["The verdict covers only the first 3 of the text's 6 tokens."]


def test_the_table_the_figure_and_the_command_show_the_same_run(capsys):
    trace = ask("detect", text="=" + MARKUP)
    rows = list(csv.DictReader(io.StringIO(trace.to_csv())))
    assert [float(row["z"]) for row in rows] == [step.z for step in trace.steps]
    assert (rows[0]["token"], rows[0]["green"], rows[0]["counted"]) == ("'=", "", "0")
    marks = {mark.name: mark for mark in trace.figures()["evidence"].data}
    assert (len(marks["green"].x), marks["threshold"].y) == (trace.outputs[0].green, (3, 3))
    assert main(["detect", "--text", "=" + MARKUP]) == 0
    assert trace.outputs[0].verdict in capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "value"),
    [("steps.0.green", True), ("steps.1.green", None), ("outputs.0.scored", 1), ("outputs.0.p_value", 2)],
)
def test_a_damaged_trace_is_refused(path, value):
    stored = changed(ask("detect", text=TEXT).to_dict(), path, value)
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(stored).encode())
