import csv
import hashlib
import io
import json
import math
import re

import pytest

from playground.cli import main
from playground.errors import PlaygroundError
from playground.files.links import make_link, read_link
from playground.files.traces import read_trace
from playground.runs.kinds.speculate.cost import Clock, cost_of
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.ui.unqueued import redraw
from tests.runs.service.asking import answer, ask
from tests.tiny_models import save_tiny
from tests.traces import MARKUP, changed

TARGET = {"sun": {"sun": 0.6, "fog": 0.3, "rain": 0.1}, "fog": {"sun": 0.2, "fog": 0.35, "rain": 0.45}}
TARGET |= {"rain": {"sun": 0.25, "fog": 0.3, "rain": 0.4, "<end>": 0.05}}
DRAFT = {"rain": {"rain": 0.7, "<end>": 0.2, "fog": 0.1}, "sun": {"sun": 0.8, "rain": 0.2}}
DRAFT |= {"fog": {"sun": 0.15, "fog": 0.6, "rain": 0.25}}


def table(rows):
    return "\n".join(f"{word}: " + ", ".join(f"{it} {p}" for it, p in row.items()) for word, row in rows.items())


TOYS = {"table": table(TARGET), "draft_table": table(DRAFT), "prompt": "sun", "preset": "raw", "max_new_tokens": 12}
ECHO = {"table": "a: b 1\nb: c 1\nc: a 1", "prompt": "a b c a", "max_new_tokens": 10}


def by_the_book(seed, length, guesses):
    """The words, and the guesses kept in each round, with dicts and the documented dice."""

    def dart(position, *use):
        key = ":".join(map(str, (seed, 0, position, *use)))
        return int(hashlib.sha256(key.encode()).hexdigest()[:16], 16) // 2**11 / 2**53

    def drawn(chances, u):
        left = u * sum(chances.values())
        return next(
            word for word in sorted(chances, key=chances.get, reverse=True) if (left := left - chances[word]) < 0
        )

    text, kept = ["sun"], []
    while len(text) <= length and text[-1] != "<end>":
        draft = list(text)
        while len(draft) < min(len(text) + guesses, length) and draft[-1] != "<end>":
            draft.append(drawn(DRAFT[draft[-1]], dart(len(draft) - 1, "draft")))
        kept.append(0)
        for guess in draft[len(text) :]:
            p, q = TARGET[text[-1]], DRAFT[text[-1]]
            if dart(len(text) - 1, "test") >= p.get(guess, 0) / q[guess]:
                text.append(drawn({word: max(0, p[word] - q.get(word, 0)) for word in p}, dart(len(text) - 1)))
                break
            text.append(guess)
            kept[-1] += 1
        else:
            if text[-1] != "<end>":
                text.append(drawn(TARGET[text[-1]], dart(len(text) - 1)))
    return text[1:], kept


@pytest.fixture
def pair(small):
    """`writer`, and a `guesser` with its vocabulary and other weights."""
    small.write("guesser", source="./guesser", kind="causal")
    save_tiny("llama", small.folder / "guesser", intermediate_size=48)
    small.offer("stranger", "gemma3")
    return {"model": "writer", "draft": "guesser", "prompt": "the cat", "max_new_tokens": 12}


@pytest.mark.parametrize("guesses", [1, 2, 4, 16])
def test_a_seed_gives_the_text_that_the_rules_give(guesses):
    for seed in range(15):
        trace = ask("speculate", **TOYS, seed=seed, draft_tokens=guesses)
        words = [position.token.text.strip() for it in trace.steps for position in it.positions]
        assert (words, trace.outputs[0].kept) == by_the_book(seed, 12, guesses)
        assert trace.outputs[0].finish_reason == ("stop" if words[-1] == "<end>" else "length")
        steps = zip(["sun", *words], words, strict=False)
        assert trace.outputs[0].logprobs == pytest.approx([math.log(TARGET[a][b]) for a, b in steps])
        assert read_trace(trace.to_json().encode()).steps == trace.steps


def test_a_position_records_p_q_their_overlap_and_the_residual():
    first = ask("speculate", **TOYS).steps[0].positions[0]
    shares = {bar.text: (bar.p, bar.q, bar.overlap, bar.residual) for bar in first.bars}
    expected = {" sun": (0.6, 0.8, 0.6, 0), " fog": (0.3, 0, 0, 1), " rain": (0.1, 0.2, 0.1, 0)}
    assert list(shares) == list(expected)
    assert all(shares[word] == pytest.approx(expected[word]) for word in expected)
    assert (first.test.overlap, first.others.p, first.others.q) == pytest.approx((0.7, 0, 0))


@pytest.mark.parametrize(
    "knobs",
    [{}, {"repetition_penalty": 1.5}, {"guidance_scale": 2}, {"force": {3: 40}}, {"draft": "lookup"}],
    ids=str,
)
def test_at_temperature_0_the_text_is_greedys(pair, knobs):
    fields = pair | {"preset": "greedy"} | knobs
    ours = answer("speculate", **fields)
    greedy = answer("sample", **{name: value for name, value in fields.items() if name != "draft"})
    assert (ours.token_ids, ours.text) == (greedy.token_ids, greedy.text)
    assert ours.logprobs == pytest.approx(greedy.logprobs, abs=1e-4)


def test_a_text_may_outgrow_the_context(pair):
    fields = {"prompt": "x" * 505, "preset": "greedy", "max_new_tokens": 16}
    trace = ask("speculate", **fields, draft="writer")
    assert trace.outputs[0].token_ids == answer("sample", **fields).token_ids
    assert "older half" in trace.notices[0]


def test_a_model_keeps_all_its_own_guesses_and_checks_them_in_one_pass(pair):
    trace = ask("speculate", **pair | {"draft": "writer"}, preset="greedy", draft_tokens=4)
    assert trace.outputs[0].kept == [4, 4, 1]
    assert (trace.stats.forward_passes, trace.stats.new_tokens) == (9 + 3, 12)


def test_a_stop_string_ends_a_round_and_leaves_its_other_guesses_untested():
    trace = ask("speculate", **ECHO, stop=" c")
    output = trace.outputs[0]
    assert (output.text, output.finish_reason, output.kept, output.tested, output.drafted) == (" b", "stop", [2], 2, 3)
    assert [row["origin"] for row in csv.DictReader(io.StringIO(trace.to_csv()))] == ["kept", "kept", "untested"]


def test_a_skipped_stage_leaves_a_notice():
    assert "skipped at 10 steps" in ask("speculate", **ECHO, no_repeat_ngram_size=1).notices[0]


@pytest.mark.parametrize(
    ("fields", "q"),
    [({}, DRAFT["sun"]), ({"draft_table": None, "prompt": "sun fog sun"}, {"fog": 1}), ({"draft_table": None}, {})],
    ids=["toy", "lookup", "no guess"],
)
def test_the_draws_follow_the_target_whatever_was_guessed(fields, q):
    draws = answer("speculate", **TOYS | fields, draws=10_000).draws
    assert [it.text for it in draws.tokens] == [" sun", " fog", " rain"]
    for it in draws.tokens:
        p, guessed = TARGET["sun"][it.text.strip()], q.get(it.text.strip(), 0)
        counts = [it.kept + it.redrawn, it.guessed, it.kept]
        assert counts == pytest.approx([10_000 * share for share in (p, guessed, min(p, guessed))], abs=150)


def test_the_draws_at_any_tested_position_need_no_model_call(pair):
    request = {"kind": "speculate", "preset": "raw", "draws": 100} | pair
    assert json.loads(redraw(request | {"max_new_tokens": 0}, "me")) == {"missing": True}
    trace = run_to_end(parse(request), Caller(visitor="me"))
    tested = [position for it in trace.steps for position in it.positions if position.test]
    assert len(tested) > len(trace.steps)
    for position in tested:
        before = trace.outputs[0].token_ids[: position.step]
        again = json.loads(redraw(request | {"max_new_tokens": 0, "draws_after": before}, "me"))["trace"]
        draws = again["outputs"][0]["draws"]
        assert (again["stats"]["forward_passes"], draws["step"]) == (0, position.step)
        assert {it["id"]: it["p"] for it in draws["tokens"]}.items() <= {it.id: it.p for it in position.bars}.items()
    with pytest.raises(PlaygroundError, match="kind must be"):
        redraw(request, "me")


def test_timing_writes_the_same_tokens_again_with_a_pass_for_each(pair):
    timed, untimed = (ask("speculate", **pair, time_plain=timed) for timed in (True, False))
    assert timed.outputs[0].token_ids == untimed.outputs[0].token_ids
    assert timed.stats.forward_passes >= untimed.stats.forward_passes + timed.stats.new_tokens
    assert (timed.details.timing is None, untimed.details.timing is None) == (False, True)


@pytest.mark.parametrize(("drafting", "words"), [(0.4, "1.40 plain steps, and a guess 0.05"), (8.0, "a guess 1.00")])
def test_the_forecast_is_the_textbook_formula_with_the_measured_costs(drafting, words):
    output = answer("speculate", **ECHO | {"max_new_tokens": 8})
    output.kept, output.drafted, output.acceptance = [3, 3], 8, 0.8
    cost = cost_of(output, Clock(speculative=drafting + 2.8, drafting=drafting, plain=8.0), 4, 1.0)
    guess = drafting / 8
    assert (cost.timing.guess_cost, cost.timing.check_cost) == pytest.approx((guess, 1.4))
    assert re.search(words, cost.timing.verdict)
    for g, it in enumerate(cost.forecasts, 1):
        tokens = (1 - 0.8 ** (g + 1)) / (1 - 0.8)
        expected = tokens, tokens / (g * guess + 1), tokens / (g * guess + 1 + 0.1 * g)
        assert (it.tokens, it.ideal_speedup, it.speedup) == pytest.approx(expected)


def test_the_forecast_is_what_a_long_run_gives():
    fields = {"table": "a: a 0.5, b 0.5\nb: a 0.5, b 0.5", "draft_table": "a: a 0.8, b 0.2\nb: a 0.8, b 0.2"}
    trace = ask("speculate", **fields, prompt="a", preset="raw", max_new_tokens=1000, draft_tokens=3)
    assert trace.outputs[0].acceptance == pytest.approx(0.7)
    assert trace.details.forecasts[2].tokens == pytest.approx(1000 / len(trace.steps), rel=0.06)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"draft": "stranger"}, "draft: The two models must share a vocabulary"),
        ({"draft": "filler"}, "draft: .*masked"),
        ({"draft": "nobody"}, "draft: .*not in the catalogue"),
        ({"draft_tokens": 0}, "draft_tokens must be at least 1"),
        ({"draft_tokens": 17}, "draft_tokens must be at most 16"),
        ({"n": 2}, "n must be at most 1"),
        ({"max_new_tokens": 0}, "max_new_tokens must be at least 1"),
        ({"max_new_tokens": 2049}, "max_new_tokens is 2,049, over the limit"),
        ({"draws_after": [384]}, "draws_after names token 384"),
        ({"draws_after": [0] * 2049}, "draws_after is 2,049, over the limit"),
        ({"regex": "a+"}, "regex does not work with speculation"),
        ({"json_schema": {}}, "json_schema does not work with speculation"),
        ({"heal_tokens": True}, "heal_tokens does not work with speculation"),
        ({"mirostat": 2}, "mirostat keeps state"),
        ({"draft_table": "a: b 1"}, "draft_table guesses for a toy"),
        (TOYS | {"draft": "lookup"}, "draft or draft_table, not both"),
        (ECHO | {"draft": "writer"}, "draft must share the toy"),
        (TOYS | {"draft_table": "sun: sun 1\nfog: hail 1"}, "draft_table, line 2: .*vocabulary.*'hail'"),
        (TOYS | {"draft_table": "sun: sun 0.5"}, "draft_table, line 1: the probabilities add up to 0.5"),
        (TOYS | {"draft_table": ""}, "draft_table is empty"),
        (ECHO | {"force": {1: 1}}, "force.*no chance at all at step 1"),
    ],
)
def test_a_bad_request_is_refused_by_the_name_of_its_field(pair, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("speculate", **fields)


def test_a_run_can_be_shared_and_its_text_stays_text(capsys):
    word = "=" + MARKUP
    fields = {"table": f"a: {word} 1\n{word}: a 1", "prompt": f"a {word} a", "max_new_tokens": 4, "draws": 5}
    trace = ask("speculate", **fields)
    assert read_link(make_link({"tab": "speculate", "request": trace.request})).request == trace.request
    assert list(trace.figures()) == ["rounds", "forecast"]
    assert "<b>x" not in trace.to_html() + trace._repr_html_()
    assert not any(cell.lstrip().startswith("=") for row in csv.reader(io.StringIO(trace.to_csv())) for cell in row)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
    assert main(["speculate", *flags]) == 0
    out, err = capsys.readouterr()
    assert "4 tokens in 2 rounds" in err
    assert "5 draws at token 1" in err
    assert "\x1b" not in out + err


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("steps.0.positions", []),
        ("steps.0.draft", []),
        ("steps.0.positions.0.step", 5),
        ("steps.0.positions.0.bars", []),
        ("steps.0.positions.0.test.q", 0),
        ("steps.0.positions.0.origin", "bonus"),
        ("steps.0.positions.0.others.p", 2),
        ("outputs.0.kept", []),
        ("outputs.0.draws.others.kept", 1),
    ],
)
def test_a_damaged_trace_is_refused(path, value):
    stored = changed(ask("speculate", **TOYS, draws=10).to_dict(), path, value)
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(stored).encode())
