"""The `unloop` request, on toys that can be worked by hand. tests/claims tries its answers on random runs."""

import csv
import json
from pathlib import Path

import pytest

import playground
from playground import PlaygroundError
from playground.cli import main
from playground.decoding.unloop import rows
from playground.decoding.unloop.records import GRIDS
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.fakes import Babbler
from tests.runs.service.asking import ask
from tests.traces import changed

STUCK = {"table": "a: a 0.6, <end> 0.4", "prompt": "a", "preset": "greedy", "max_new_tokens": 40}


def test_the_answers_worked_by_hand():
    """Against <end>, “a” leads by ln 1.5 = 0.405, and a text loops at its 13th “a”.

    Its logit, -0.511, must be multiplied by over 1.79. Nine uses at 0.05 cost 0.45, and the prompt is one of them.
    DRY costs 0.05 x 1.75^4 = 0.47 when the last six tokens are a repeat. Ten in a row may occur once.
    """
    trace = ask("unloop", **STUCK)
    assert [(it.knob, it.setting, it.first_change) for it in trace.outputs] == [
        ("repetition_penalty", 2, 0),
        ("frequency_penalty", 0.05, 8),
        ("dry_multiplier", 0.05, 6),
        ("no_repeat_ngram_size", 10, 9),
    ]
    assert trace.stats.forward_passes == len(trace.steps[0].tokens) == 13  # No other text needs a new row.


def test_a_loop_that_the_limit_hides_is_not_ended():
    """Any penalty that lets “b” through leads to an endless “c”, which needs 13 tokens to show."""
    run = STUCK | {"table": "a: a 0.6, b 0.4\nb: c 1\nc: c 1", "max_new_tokens": 14}
    assert ask("sample", **run, frequency_penalty=0.05).outputs[0].loop is None
    found = ask("unloop", **run).outputs[1]
    assert found.setting is None
    assert "At 0.3, a loop shows only past the length limit." in found.why


def test_a_text_that_is_cut_off_keeps_its_half_of_a_stop_string():
    run = STUCK | {"table": "a: a 0.6, b 0.4\nb: c 1\nc: d 1\nd: e 1\ne: f 1\nf: g 1", "stop": ["e x"]}
    run["max_new_tokens"] = 13
    found = ask("unloop", **run).outputs[3]
    assert found.text.endswith(" d e")
    assert found.text == ask("sample", **run, no_repeat_ngram_size=found.setting).outputs[0].text


def test_only_stronger_settings_are_tried():
    trace = ask("unloop", **STUCK, repetition_penalty=1.3, frequency_penalty=-0.5, no_repeat_ngram_size=20)
    assert trace.details.grids["repetition_penalty"] == [1.5, 2, 3]
    assert trace.details.grids["frequency_penalty"][0] == 0
    cornered = ask("unloop", **STUCK | {"table": "a: a 1"}, repetition_penalty=3, no_repeat_ngram_size=3)
    assert [it.setting for it in cornered.outputs] == [None] * 4
    assert "already as strong" in cornered.outputs[0].why
    assert cornered.outputs[3].why == "None of 2, 1 ends the loop."


def test_a_setting_that_makes_a_forced_token_impossible_does_not_end_the_loop():
    run = STUCK | {"table": "a: a 0.6, b 0.4\nb: b 1", "force": {12: 2}}
    trace = ask("unloop", **run)
    assert [it.setting for it in trace.outputs] == [None] * 4
    assert "At 2 the run fails: force: the model gives “ a” no chance" in trace.outputs[0].why
    assert trace.figures()
    with pytest.raises(PlaygroundError, match="force: the model gives"):
        ask("unloop", **run, repetition_penalty=2)


def test_the_knobs_share_passes_and_rows(small):
    trace = ask("unloop", prompt="the", preset="greedy", logit_bias={70: 3, 71: 3}, max_new_tokens=30)
    assert trace.stats.forward_passes < trace.stats.sequences_read < trace.stats.new_tokens


def test_the_kept_rows_are_bounded_and_right(monkeypatch):
    monkeypatch.setattr(rows, "MOST_LOGITS", 10 * Babbler().vocab_size)
    shared, texts = rows.SharedRows(model := Babbler()), [[1] * length for length in range(1, 31)]
    assert shared.logits([*texts, texts[0]]).tolist() == [model.row(ids) for ids in [*texts, texts[0]]]
    assert (model.calls, sum(map(shared.has, texts))) == ([texts], 10)


def test_a_search_that_reaches_the_hosts_limit_claims_only_what_it_tried(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_TOTAL_TOKENS", "70")
    trace = ask("unloop", **STUCK)
    assert trace.stats.new_tokens <= 70
    assert [it.setting for it in trace.outputs] == [None, 0.05, 0.05, 10]
    assert trace.outputs[0].why == "The search stopped before it had an answer for 1.1."
    assert "limit of 70 tokens" in trace.notices[0]


def test_stop_is_heard_in_the_middle_of_a_text_whose_rows_are_all_known():
    def progress(message, share):
        if message.endswith(": 15 tokens"):
            caller.cancelled.set()

    caller = Caller(progress=progress)
    trace = run_to_end(parse({"kind": "unloop", **STUCK}), caller)
    assert (trace.complete, len(trace.steps)) == (False, 1)
    assert all("stopped before" in it.why for it in trace.outputs)


def test_the_terminal_and_the_table_give_every_answer(capsys):
    trace = ask("unloop", **STUCK)
    assert main(["unloop", *(f"--{name.replace('_', '-')}={value}" for name, value in STUCK.items())]) == 0
    printed = capsys.readouterr().out
    assert all(f"{it.why}\na{it.text}\n" in printed for it in trace.outputs)
    ending = [row for row in csv.DictReader(trace.to_csv().splitlines()) if row["ends_the_loop"] == "1"]
    assert {row["knob"]: float(row["setting"]) for row in ending} == {it.knob: it.setting for it in trace.outputs}


@pytest.mark.parametrize(
    ("path", "value"), [("steps.1.setting", 77), ("steps.1.first_change", 99), ("steps.0.tokens", []), ("steps", [])]
)
def test_a_damaged_trace_is_refused(path, value):
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(changed(ask("unloop", **STUCK).to_dict(), path, value)).encode())


def test_the_text_must_be_one_of_the_runs():
    with pytest.raises(PlaygroundError, match="sequence must be under 1"):
        playground.run({"kind": "unloop", **STUCK, "sequence": 1})


def test_the_docs_name_the_settings_that_are_tried():
    page = (Path(__file__).parents[3] / "docs/loops.md").read_text(encoding="utf-8")
    assert all(f"| `{knob}` | {', '.join(map(str, grid))} |" in page for knob, grid in GRIDS.items())
