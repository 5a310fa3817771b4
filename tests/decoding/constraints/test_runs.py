"""Constraints in each kind of run, on toys that can be worked by hand."""

import math
import random

import pytest
import torch

import playground
from playground import PlaygroundError
from playground.decoding.beam.record import REPEAT
from playground.decoding.constraints.constraint import Constraint
from playground.decoding.constraints.matcher import Vocabulary
from playground.decoding.constraints.rule import choices_rule
from playground.decoding.sampler import Sampler
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import History
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.visitors import LOCAL
from tests.runs.service.asking import PETS, answer, ask, turns

GO = {"table": "Go: left 0.5, right 0.5\nGo left: home 1\nGo right: home 0.1, away 0.9", "prompt": "Go"}
HOME = GO | {"choices": [" left home", " right home"]}
RIGHT, AWAY, END = 4, 6, 1


def test_a_masked_text_has_its_weight_and_ends_with_no_further_step():
    trace = ask("sample", **HOME, preset="raw", force={0: RIGHT})
    [output], (first, second) = trace.outputs, (step.choice for step in trace.steps)
    assert (output.text, output.finish_reason, output.valid) == (" right home", "stop", True)
    assert (output.allowed_mass, output.log_weight) == (pytest.approx([1, 0.1]), pytest.approx(-2.302585))
    assert [(it.allowance.overruled, it.allowance.no_choice) for it in (first, second)] == [
        (False, False),
        (True, True),
    ]
    [row] = second.funnel
    assert (row.label, row.kept, row.mass) == ("list of choices", 1, pytest.approx(0.1))
    assert row.reason.endswith("it expected “ home”")
    assert second.leaders[0].removed_by == "constraint"


@pytest.mark.parametrize(
    "constraint",
    [
        {"regex": " (left|right) home"},
        {"grammar": '\ufeff// saved on Windows\r\nstart: way " home"\r\nway: / \\w+/\r\n'},
    ],
)
def test_a_pattern_and_a_grammar_say_the_same_as_the_choices(constraint):
    texts = [
        [it.text for it in ask("sample", **GO, **rule, n=8).outputs]
        for rule in (constraint, {"choices": HOME["choices"]})
    ]
    assert texts[0] == texts[1]
    assert set(texts[0]) == set(HOME["choices"])


def test_a_stop_token_is_allowed_only_once_the_text_is_complete():
    toy = {"table": "a: a 0.1, <end> 0.9", "prompt": "a", "regex": "( a){2,}", "preset": "greedy"}
    output = answer("sample", **toy)
    assert (output.text, output.token_ids[-1], output.valid) == (" a a", END, True)
    assert output.allowed_mass == pytest.approx([0.1, 0.1, 1])


def test_a_text_that_a_limit_or_a_stop_string_cut_short_is_not_valid():
    assert answer("sample", **HOME, max_new_tokens=1).valid is False
    assert answer("sample", **HOME, max_new_tokens=2).valid is True
    assert answer("sample", **HOME, stop=["home"]).valid is False
    assert answer("sample", table="a: a 1", prompt="a", regex="( a)+", max_new_tokens=3).valid is False
    assert answer("sample", **GO).valid is None


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (
            "sample",
            HOME | {"force": {0: RIGHT, 1: AWAY}},
            "force: token 2 would be “ away”, which the list of choices forbids",
        ),
        ("sample", GO | {"regex": " left away"}, "regex: nothing that is allowed as token 2 has any chance"),
        ("beam", GO | {"regex": " left away"}, "regex: nothing that is allowed as token 2 has any chance"),
        ("sample", GO | {"choices": ["left home"]}, "each begin with a space"),
        ("weigh", GO | {"choices": ["left home"]}, "choices: the model gives none of them any chance"),
        ("weigh", GO, "no constraint to weigh"),
        ("distribution", HOME | {"generated": [RIGHT, AWAY]}, "generated holds a token that"),
        (
            "sample",
            GO | {"regex": " right home", "preset": "greedy", "order": ["temperature", "constraint"]},
            "before it",
        ),
        ("sample", HOME | {"regex": "a"}, "not regex and choices"),
        ("distribution", {"probs": [1], "heal_tokens": True}, "heal_tokens"),
    ],
)
def test_what_cannot_be_written_is_refused(kind, fields, message):
    with pytest.raises(PlaygroundError, match=message):
        ask(kind, **fields)


def test_allowed_mass_is_the_models_own_wherever_the_stage_stands():
    output = answer("sample", **HOME, force={0: RIGHT}, temperature=3, order=["temperature", "constraint"])
    assert output.allowed_mass == pytest.approx([1, 0.1])


def test_a_given_text_is_read_past_the_token_that_breaks_the_constraint():
    output = answer("text", table=PETS, prompt="", text="The car is", regex=" The dog.*", preset="raw")
    assert (output.removed_by, output.valid, output.log_weight) == ([None, "constraint", None], False, None)
    assert answer("text", **HOME, text="right home").valid is True


def test_toy_probabilities_are_constrained_by_their_labels():
    output = answer("distribution", probs=[0.5, 0.3, 0.2], labels=["sun", "snow", "fog"], regex="s.*", preset="raw")
    assert (output.probs, output.removed_by) == (pytest.approx([0.625, 0.375, 0]), [None, None, "constraint"])


def test_a_beam_keeps_the_models_own_log_probabilities_and_says_what_was_forbidden():
    trace = ask("beam", **HOME, beam_width=2, num_return_sequences=2, why_not=" right away")
    assert [(it.text, it.length, it.finish_reason, it.valid) for it in trace.outputs] == [
        (" left home", 2, "stop", True),
        (" right home", 2, "stop", True),
    ]
    assert [it.total for it in trace.outputs] == pytest.approx([math.log(0.5), math.log(0.05)])
    assert trace.outputs[1].allowed_mass == pytest.approx([1, 0.1])
    [blocked] = (it for it in trace.steps[1].extensions if it.fate == "blocked")
    assert (blocked.text, blocked.why.split(".")[0]) == (
        " away",
        "Blocked: the list of choices forbids it, and expected “ home”",
    )
    assert (trace.details.why_not.verdict, trace.details.greedy.verdict) == ("impossible", "won")
    assert answer("beam", **HOME, max_new_tokens=1).valid is False


def test_a_valid_beam_comes_before_a_likelier_one_that_was_cut_off():
    toy = {"table": "Go: on 0.8, home 0.2\non: on 0.9, home 0.1\nhome: <end> 1", "prompt": "Go", "max_new_tokens": 3}
    details = ask("beam", **toy, regex="( on)* home", why_not=" on on on").details
    assert [it.text for it in details.ranking] == [" home", " on on home", " on home", " on on on"]
    assert details.ranking[-1].score > details.ranking[0].score
    assert (details.why_not.verdict, "It is not valid" in details.why_not.why) == ("impossible", True)


def test_a_beam_lists_each_choice_once_however_many_ways_it_can_be_split(small):
    repeats = 0
    for seed in range(6):
        dice = random.Random(seed)
        choices = list({"".join(dice.choices([" the", " cat", " sat", " a"], k=dice.randint(1, 3))) for _ in range(4)})
        about = {"prompt": "a.", "choices": sorted(choices), "max_new_tokens": 14, "beam_width": 4}
        trace = ask("beam", **about)
        assert sorted(it.text for it in trace.details.ranking) == sorted(choices)
        assert all(it.valid for it in trace.details.ranking)
        repeats += sum(it.why == REPEAT for step in trace.steps for it in step.extensions)
        for how in ({"stochastic": True, "seed": seed}, {"beam_groups": 2}):
            texts = [it.text for it in ask("beam", **about, **how).details.ranking]
            assert len(set(texts)) == len(texts) > 0
    assert repeats > 5


def test_no_choice_means_that_the_text_was_fixed_however_it_could_be_split():
    words = ["a", "ab", "abc", "abd", "b", "c", "d"]
    vocabulary = Vocabulary([word.encode() for word in words])
    constraint = Constraint(choices_rule(["abc", "abd"]), vocabulary, words.__getitem__, frozenset(), 0)
    assert [word for token, word in enumerate(words) if constraint.dictates([], token)] == ["a", "ab"]
    assert [word for token, word in enumerate(words) if constraint.dictates([0], token)] == ["b"]


@pytest.mark.parametrize("knobs", [{"preset": "balanced"}, {"top_k": 300, "order": ["top_k", "constraint"]}])
def test_a_batch_of_wide_rows_is_recorded_as_each_row_alone_is(knobs):
    words = [f"{number} " for number in range(5000)]
    request = parse({"kind": "sample", "regex": r"([0-9]*[05] )+"} | knobs)
    constraint = Constraint(
        request.rule(), Vocabulary([it.encode() for it in words]), words.__getitem__, frozenset(), 0
    )
    stages = stages_of(request, constraint=constraint)
    logits = 3 * torch.randn(3, len(words), generator=torch.Generator().manual_seed(0))
    histories = [History([5 * sequence], 0, 1, sequence) for sequence in range(3)]
    sampler = Sampler(stages, words.__getitem__)
    alone = [sampler.step(*row)[0] for row in zip(logits, histories, strict=True)]
    for ours, theirs in zip(sampler.choose(logits, histories), alone, strict=True):
        assert (ours.token.id, ours.allowance) == (theirs.token.id, theirs.allowance)
        assert [(it.kept, it.reason) for it in ours.funnel] == [(it.kept, it.reason) for it in theirs.funnel]
        assert [it.removed_by for it in ours.leaders] == [it.removed_by for it in theirs.leaders]
        assert ours.token.id % 5 == 0


def test_a_moved_knob_or_another_constraint_needs_no_model(small):
    output = answer("sample", prompt="a", regex="[a-z]{6}", max_new_tokens=4)
    for fields in ({"regex": "[a-z]{6}", "temperature": 2}, {"regex": "[a-z]+"}):
        request = parse({"kind": "distribution", "prompt": "a", "generated": output.token_ids[:2]} | fields)
        trace = run_to_end(request, Caller(visitor=LOCAL, cached_only=True))
        assert (trace.stats.forward_passes, trace.steps[0].choice.funnel[0].stage) == (0, "constraint")


def test_a_reasoning_model_gives_its_answer_at_once(small):
    trace = ask("sample", messages=turns("hi"), choices=["<think>a"])
    assert (trace.outputs[0].text, trace.outputs[0].valid) == ("<think>a", True)
    assert "cannot think first" in trace.notices[0]


def test_a_constraint_that_joins_the_prompts_last_word_gets_a_notice(small):
    assert "joined to the prompt" in ask("sample", prompt="It is", choices=["red"]).notices[0]
    assert ask("sample", prompt="It is", choices=[" red"]).notices == []


def test_a_comparison_holds_the_free_texts_to_the_same_constraint():
    free = {"kind": "sample", "preset": "raw"} | GO
    trace = ask("compare", runs={"free": free, "held": free | HOME}, seeds=list(range(20)))
    texts = [trial.text for trial in trace.steps if trial.label == "free"]
    share = sum(text in HOME["choices"] for text in texts) / 20
    assert 0 < share < 1
    assert [it.valid for it in trace.outputs] == [share, 1]


@pytest.mark.parametrize("kind", ["sample", "beam", "weigh", "distribution"])
def test_a_constrained_trace_is_stored_and_opened_whole(kind, tmp_path):
    trace = ask(kind, **GO, regex=" (left|right) home")
    trace.save(tmp_path / "trace.json")
    opened = playground.load(tmp_path / "trace.json")
    assert opened.to_dict() == trace.to_dict()
    assert (opened.to_csv(), opened.figures().keys()) == (trace.to_csv(), trace.figures().keys())
