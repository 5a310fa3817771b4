import pytest

from playground import CompareRequest, PlaygroundError, stream
from playground.runs.kinds.compare.job import CompareJob
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.models import load_models
from playground.runs.service.run import Run, run_to_end
from tests.runs.service.asking import PETS, answer, ask, turns

TOY = {"table": PETS, "prompt": "The"}


def test_decoders_are_measured_and_their_first_difference_marked():
    runs = {
        "greedy": {"kind": "sample", "preset": "greedy", **TOY},
        "narrow": {"kind": "beam", "beam_width": 1, **TOY},
        "wide": {"kind": "beam", "beam_width": 2, **TOY},
        "human": {"kind": "text", "text": "nice guy", **TOY},
    }
    trace = ask("compare", runs=runs, seeds=[1, 2])
    assert [(it.text, it.first_difference) for it in trace.steps] == [
        (" nice woman", None),
        (" nice woman", None),
        (" dog has", 0),
        (" nice guy", 1),
    ]
    perplexities = [0.2 ** (-1 / 3), 0.2 ** (-1 / 3), 0.36 ** (-1 / 3), 0.15 ** (-1 / 2)]
    assert [it.perplexity for it in trace.outputs] == pytest.approx(perplexities)
    assert [it.forward_passes for it in trace.outputs] == [3, 3, 3, 1]
    assert trace.stats.forward_passes == 10


def test_a_decoders_perplexity_is_over_all_its_tokens_so_a_short_text_weighs_little():
    greedy = {"kind": "sample", "preset": "greedy", "table": PETS}
    trace = ask("compare", runs={"greedy": greedy}, prompts=["The", "The dog"])
    assert [it.text for it in trace.steps] == [" nice woman", " has"]  # 3 tokens and 2, with the end
    assert trace.outputs[0].perplexity == pytest.approx((0.2 * 0.9) ** (-1 / 5))


def test_equal_settings_on_the_same_dice_never_differ():
    run = {"kind": "sample", "preset": "raw", "n": 4, **TOY}
    trials = ask("compare", runs={"a": run, "b": run}, seeds=[1, 2]).steps
    assert len({it.text for it in trials}) > 2
    assert [it.first_difference for it in trials] == [None] * 16


def test_a_sweep_runs_each_value_on_each_prompt_and_seed():
    sweep = {"field": "top_k", "values": [1, 3]}
    trace = ask("compare", runs={"a": {"kind": "sample", **TOY}}, sweep=sweep, prompts=["The", "dog"], seeds=[5, 6])
    assert [(it.label, it.texts) for it in trace.outputs] == [("top_k 1", 4), ("top_k 3", 4)]
    assert [it.text for it in trace.steps] == [
        answer("sample", table=PETS, top_k=k, prompt=prompt, seed=seed).text
        for prompt in ("The", "dog")
        for seed in (5, 6)
        for k in (1, 3)
    ]


def test_sweeping_the_preset_changes_its_knobs():
    sweep = {"field": "preset", "values": ["greedy", "raw"]}
    greedy, *raw = ask("compare", runs={"a": {"kind": "sample", **TOY}}, sweep=sweep, seeds=[1, 2, 3]).steps
    assert greedy.text == " nice woman"
    assert [it.text for it in raw] == [answer("sample", **TOY, preset="raw", seed=seed).text for seed in (1, 2, 3)]


def test_loops_and_distinct_ngrams_are_averaged_over_the_texts():
    run = {"kind": "sample", "table": "a: b 1\nb: a 1\nx: y 1", "max_new_tokens": 14}
    summary = answer("compare", runs={"a": run}, prompts=["a", "x"])
    assert summary.loop_rate == 0.5
    assert summary.distinct == pytest.approx([(2 / 14 + 1) / 2, (2 / 13 + 1) / 2, 2 / 12])


def test_a_causal_model_judges_the_whole_text_of_a_denoiser(small):
    run = {"kind": "infill", "prefix": "the cat", "missing_tokens": 4}
    trials = ask("compare", runs={"a": run}, sweep={"field": "steps", "values": [1, 4]}).steps
    assert [(it.forward_passes, it.judge, len(it.tokens)) for it in trials] == [(1, "writer", 4), (4, "writer", 4)]
    assert [it.perplexity for it in trials] == pytest.approx([answer("text", text=it.text).perplexity for it in trials])


def test_perplexities_of_different_models_come_with_a_warning_unless_one_judges(small):
    runs = {"toy": {"kind": "sample", **TOY}, "model": {"kind": "sample", "prompt": "The", "max_new_tokens": 2}}
    assert "do not compare" in ask("compare", runs=runs).notices[0]
    judged = ask("compare", runs=runs, judge="writer")
    assert judged.notices == []
    assert judged.steps[0].perplexity == pytest.approx(
        answer("text", prompt="The", text=judged.steps[0].text).perplexity
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "compare", "runs": {"a": {"kind": "sample", **TOY}}},
        {"kind": "accuracy", "questions": [{"question": "The", "answer": "dog"}], "as_chat": False}
        | {"runs": {"a": {"kind": "sample", "table": PETS}}},
        {"kind": "choose", **TOY},
        {"kind": "choose", "texts": [" dog", " car"], **TOY},
        {"kind": "weigh", "regex": " dog .*", **TOY},
    ],
)
def test_an_inner_run_is_for_the_same_visitor_and_stops_with_the_outer_one(fields, monkeypatch):
    outer, callers = Caller(), []

    def noting(request, models, caller):
        callers.append(caller)
        return Run(request, models, caller)

    monkeypatch.setattr("playground.runs.service.nested.Run", noting)
    run_to_end(parse(fields), outer)
    assert [(it.visitor, it.trusted, it.cancelled) for it in callers] == [(outer.visitor, False, outer.cancelled)]


def test_a_model_that_cannot_be_used_is_refused_before_any_run(small):
    runs = {"first": {"kind": "sample", **TOY}, "second": {"kind": "sample", "model": "filler"}}
    with pytest.raises(PlaygroundError, match="filler"):
        next(stream({"kind": "compare", "runs": runs}))


def test_a_prompt_replaces_the_last_message_of_a_chat(small):
    run = {"kind": "sample", "messages": turns("old", system="S"), "max_new_tokens": 3}
    [trial] = ask("compare", runs={"a": run}, prompts=["new"]).steps
    assert trial.token_ids == answer("sample", messages=turns("new", system="S"), max_new_tokens=3).token_ids


def test_a_comparison_is_counted_without_building_its_runs_and_says_which_one_is_reading(monkeypatch):
    runs = {kind: {"kind": kind, "max_new_tokens": 1, **TOY} for kind in ("sample", "beam")}
    with monkeypatch.context() as patch:
        patch.setattr(CompareRequest, "plans", pytest.fail)
        request = parse({"kind": "compare", "runs": runs, "prompts": ["The", "nice"], "seeds": [1, 2, 3]})

    def reading(request, caller):
        caller.progress("Read 1 of 2 tokens", 0.5)
        return load_models(request, caller)

    told = []
    monkeypatch.setattr("playground.runs.service.nested.load_models", reading)
    trials = list(CompareJob(request, {}, Caller(progress=lambda *report: told.append(report))).steps())
    assert len(trials) == 8
    assert ("Run 8 of 8. Read 1 of 2 tokens", 7 / 8) in told
