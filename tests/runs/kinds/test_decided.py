"""The `decided` request, on toys that can be worked by hand."""

import csv
from xml.etree import ElementTree

import pytest

import playground
from playground import PlaygroundError
from playground.engines.running.table import TableModel
from playground.runs.kinds.decided.job import continuing_seed
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.runs.service.asking import ask

START = "Q: well 0.5, so 0.5\nwell: we 1\nso: we 1\n"
FORK = f"""{START}we: add 0.3, times 0.5, guess 0.2
add: up 0.6, on 0.4
up: 5 1
on: 5 1
times: 6 1
guess: 5 0.25, 7 0.75
"""
"""After " add" the answer is 5. Before it, 5 has 0.3 + 0.2 x 0.25 = 35%."""
COIN = f"{START}we: a 0.5, b 0.5\na: c 0.5, d 0.5\nb: c 0.5, d 0.5\nc: 1 0.5, 2 0.5\nd: 1 0.5, 2 0.5"
"""No word has any bearing on the number that ends the text."""


def decided(table, reply, **fields):
    toy = TableModel(table)
    generated = [token for word in reply.split() for token in ([toy.end_id] if word == "." else toy.encode(word))]
    return ask("decided", **{"table": table, "prompt": "Q", "preset": "raw", "generated": generated} | fields)


def shares(group):
    return {it.answer: it.votes / group.continuations for it in group.shares}


@pytest.mark.parametrize("seed", range(5))
def test_the_deciding_token_is_named_with_where_its_rivals_lead(seed):
    trace = decided(FORK, "well we add up 5 .", seed=seed)
    [output] = trace.outputs
    assert (output.finding, output.step, trace.details.answer) == ("moved", 2, "5")
    assert output.verdict.startswith("At token 3, “ add”, the share of the answer “5” rose from ")
    assert [it.place for it in output.points] == list(range(7))
    assert [shares(it)["5"] for it in output.points] == [pytest.approx(0.35, abs=0.2)] * 3 + [1] * 4
    assert {it.token.text: shares(it) for it in output.paths} == {
        " add": {"5": 1},
        " times": {"6": 1},
        " guess": pytest.approx({"7": 0.75, "5": 0.25}, abs=0.24),
    }
    assert sum(len(step.continuations) for step in trace.steps) <= 300


def test_the_intervals_hold_the_true_share():
    runs = [decided(FORK, "well we add up 5 .", seed=seed, continuations=80) for seed in range(100, 130)]
    fives = [point.shares[0] for run in runs for point in run.points if point.place == 2]
    assert sum(it.low <= 0.35 <= it.high for it in fives) >= 26


def test_on_a_toy_with_no_deciding_token_one_is_named_in_at_most_5_percent_of_runs():
    outputs = [decided(COIN, "well we a c", seed=seed, continuations=100).outputs[0] for seed in range(40)]
    assert all(it.checks for it in outputs)
    assert sum(it.step is not None for it in outputs) <= 2
    assert "not finished" in next(it.verdict for it in outputs if it.finding == "noise")


def test_the_continuations_have_the_knobs_of_the_run_and_not_its_dice():
    trace = decided(FORK, "well we add up 5 .", top_k=2)
    assert {it.answer for step in trace.steps for it in step.continuations} == {"5", "6"}
    assert continuing_seed(42) not in (42, continuing_seed(43))


def test_a_forced_token_can_decide_a_greedy_run():
    [output] = decided(FORK, "well we add up 5 .", temperature=0).outputs
    assert "rose from 0% to 100%" in output.verdict
    assert [it.token.text for it in output.paths] == [" add", " times"]


@pytest.mark.parametrize(
    ("fields", "finding", "words"),
    [
        ({"preset": "greedy"}, "no_rivals", "as in a greedy run"),
        ({"top_k": 1, "table": FORK.replace("well 0.5, so 0.5", "well 0.6, so 0.4")}, "no_rivals", "only one token"),
        ({"table": START}, "no_answer", "has no number written in digits"),
        ({"table": f"{START}we: 4 1\n4: and 1\nand: 4 1"}, "no_answer", "The length limit cut this reply off"),
    ],
)
def test_a_reply_with_no_rivals_or_no_answer_is_told_so_at_once(fields, finding, words):
    trace = ask("decided", **{"table": FORK, "prompt": "Q", "preset": "raw"} | fields)
    [output] = trace.outputs
    assert (trace.complete, trace.steps, output.finding, output.step) == (True, [], finding, None)
    assert words in output.verdict
    trace.check()


def test_another_reading_finds_the_answer_and_writes_no_more_than_it_needs():
    trace = decided("Q: yes 0.3, no 0.7\nyes: so 1\nno: so 1\nso: so 1", "yes so so so", answer="first_word")
    assert (trace.details.answer, len(trace.details.tokens), trace.outputs[0].step) == ("yes", 2, 0)
    assert {it.text for step in trace.steps for it in step.continuations} == {" yes so", " no so"}


def test_a_continuation_that_is_cut_off_casts_no_vote_on_its_last_number():
    trace = decided("Q: short 0.5, long 0.5\nshort: 4 1\nlong: 9 1\n9: 9 1", "short 4 .", max_new_tokens=5)
    assert shares(trace.outputs[0].paths[1]) == {None: 1}
    assert "counts as no answer" in trace.notices[0]


def test_stopping_can_be_what_decides_and_the_run_says_what_it_is_doing():
    told, table = [], "Q: 4 1\n4: <end> 0.3, or 0.7\nor: 5 1"
    request = decided(table, "4 .", continuations=80).request
    trace = run_to_end(request, Caller(progress=lambda *news: told.append(news)))
    assert trace.outputs[0].verdict.startswith("At token 2, the stop token, the share of the answer “4” rose")
    assert ("Testing on fresh continuations", 25 / 80) in told


def test_an_answer_that_never_varies_takes_only_the_survey():
    trace = decided(f"{START}we: 4 1", "so we 4 .")
    assert trace.outputs[0].verdict.startswith("All 96 continuations gave “4”")


def test_with_no_tokens_given_it_studies_the_reply_that_the_seed_writes():
    fields = {"table": FORK, "prompt": "Q", "preset": "raw", "seed": 3}
    assert ask("decided", **fields, continuations=80).request.generated == ask("sample", **fields).outputs[0].token_ids


def test_a_stopped_run_names_nothing_and_its_steps_do_not_depend_on_the_batch(monkeypatch):
    whole = decided(FORK, "well we add up 5 .")
    monkeypatch.setenv("PLAYGROUND_MAX_N", "5")
    part = playground.run(whole.request, stop_after=3)
    assert (part.steps, part.outputs[0].finding, part.outputs[0].step) == (whole.steps[:3], "stopped", None)


def test_the_table_has_each_share_and_each_rival_and_a_slide_has_the_verdict(tmp_path):
    trace = decided(FORK, "well we add up 5 .")
    rows = [row for row in csv.DictReader(trace.to_csv().splitlines()) if row["share"] == "1.0"]
    assert {(it["token"], it["rival"], it["answer"]) for it in rows if it["place"] == "3"} == {
        (" add", "0", "5"),
        (" times", "1", "6"),
    }
    trace.save(tmp_path / "slide.svg")
    assert "At token 3" in "".join(ElementTree.parse(tmp_path / "slide.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("reply", "fields", "words"),
    [
        ("well add", {}, "^generated: the model gives “ add” no chance"),
        ("well we times 6 . we", {}, "keep its first 5 tokens"),
        ("well we", {"max_new_tokens": 1}, "raise max_new_tokens"),
        ("well", {"generated": [99]}, "generated names token 99"),
        ("well", {"max_new_tokens": 2048}, "continuations times max_new_tokens .* PLAYGROUND_MAX_CONTINUED_TOKENS"),
    ],
)
def test_a_reply_that_does_not_fit_is_refused_by_name(reply, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        decided(FORK, reply, **fields)


@pytest.mark.parametrize(
    "damage",
    [
        lambda it: setattr(it.outputs[0], "step", 6),
        lambda it: setattr(it.steps[0].points[0], "place", 7),
        lambda it: setattr(it.outputs[0].paths[0], "continuations", 0),
        lambda it: it.steps[5].points[0].shares.pop(),
    ],
)
def test_a_damaged_trace_is_refused(damage):
    trace = decided(FORK, "well we add up 5 .", continuations=120)
    trace.check()
    damage(trace)
    with pytest.raises(PlaygroundError, match="damaged"):
        trace.check()
