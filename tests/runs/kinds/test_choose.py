import csv
import io
import json
import math

import pytest
from transformers import AutoTokenizer

import playground
from playground import PlaygroundError
from playground.cli import main
from playground.files.links import fingerprint, make_link, read_link
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import events
from tests.runs.service.asking import PETS, answer, ask, turns
from tests.traces import MARKUP, changed

TOY = {"table": PETS, "prompt": "The", "preset": "raw"}
CHANCES = {" nice woman": 0.2, " nice house": 0.15, " nice guy": 0.15, " dog has": 0.36, " dog runs": 0.02}
CHANCES |= {" dog and": 0.02, " car drives": 0.05, " car is": 0.03, " car turns": 0.02}


@pytest.mark.parametrize("seed", range(5))
def test_the_pool_is_what_sample_draws_and_its_likelihood_is_the_models_before_the_knobs(seed):
    fields = TOY | {"seed": seed, "temperature": 2}
    trace, sampled = ask("choose", **fields), ask("sample", **fields, n=8)
    assert trace.details.samples == sampled.outputs
    assert trace.steps == [*sampled.steps, *trace.outputs]
    assert trace.stats.new_tokens == 8 * 3

    pool, (likelihood, per_token, vote, mbr) = trace.details.texts, trace.outputs
    assert likelihood.scores == pytest.approx([math.log(CHANCES[text]) for text in pool], abs=1e-5)
    assert per_token.scores == pytest.approx([it / 3 for it in likelihood.scores])  # two words and the stop token
    assert likelihood.text == max(pool, key=CHANCES.get)
    assert vote.scores == [pool.count(text) / 8 for text in pool]
    assert mbr.text == pool[mbr.winner]


@pytest.mark.parametrize("fields", [{"choices": [" dog has", " car is"]}, {"regex": " dog.*"}, {"heal_tokens": True}])
def test_a_constraint_shapes_the_pool_as_it_does_a_sample(fields):
    trace, sampled = ask("choose", **TOY, **fields), ask("sample", **TOY, **fields, n=8)
    assert (trace.details.samples, trace.details.healing) == (sampled.outputs, sampled.details)
    assert trace.details.samples != ask("choose", **TOY).details.samples
    assert trace.outputs[0].scores == pytest.approx([math.log(CHANCES[it]) for it in trace.details.texts], abs=1e-5)


def test_given_texts_are_read_in_the_order_of_the_rules_and_an_empty_one_pays_for_stopping():
    toy = TOY | {"table": PETS.replace("car 0.1", "<end> 0.1")}
    mean, total = ask(
        "choose", **toy, texts=["nice", "dog has", "", "dog has"], rules=["per_token", "likelihood"]
    ).outputs
    assert total.scores == pytest.approx([math.log(p) for p in (0.5, 0.36, 0.1, 0.36)], abs=1e-5)
    assert mean.scores == pytest.approx([math.log(p) for p in (0.5, 0.6, 0.1, 0.6)], abs=1e-5)
    assert (mean.winner, total.winner, total.tokens) == (1, 0, [1, 2, 1, 2])
    assert [it.winner for it in ask("choose", **toy, texts=[""]).outputs] == [0] * 4


@pytest.mark.parametrize("context", [{"prompt": "ab"}, {"prompt": ""}, {"messages": turns("ab")}])
def test_an_empty_text_has_the_probability_of_a_stop_token(small, context):
    chosen = answer("choose", **context, texts=["", "cd"], rules=["likelihood"], add_spaces=True)
    stop = AutoTokenizer.from_pretrained(small.folder / "writer").eos_token_id
    [logprob] = answer("sample", **context, force={0: stop}, preset="raw").logprobs
    assert (chosen.scores[0], chosen.tokens[0]) == (pytest.approx(logprob, abs=1e-3), 1)


def test_a_rule_that_needs_no_model_loads_none(small):
    trace = ask("choose", model="absent", judge="absent", texts=["a", "b", "B."], rules=["vote", "mbr"])
    assert (trace.model, trace.stats.forward_passes, trace.outputs[0].winner) == (None, 0, 1)


@pytest.mark.parametrize("context", [{"prompt": "ab"}, {"messages": turns("ab")}], ids=["prompt", "chat"])
def test_a_judge_scores_each_text_as_a_text_request_to_it_does(small, context):
    small.offer("other", "qwen3")
    drawing = {"model": "writer", "n": 3, "max_new_tokens": 4, "rules": ["likelihood"], **context}
    trace = ask("choose", **drawing, judge="other")
    pool = trace.details.texts
    empty = answer("choose", model="other", texts=[""], rules=["likelihood"], **context).scores[0]
    expected = [sum(answer("text", model="other", text=text, **context).logprobs) if text else empty for text in pool]
    assert trace.outputs[0].scores == pytest.approx(expected, abs=1e-3)
    assert answer("choose", **drawing).scores != pytest.approx(expected, abs=1e-3)
    assert answer("choose", **drawing, judge="writer").scores == pytest.approx(answer("choose", **drawing).scores)
    given = answer("choose", **drawing | {"model": "absent"}, judge="other", texts=pool)
    assert given.scores == pytest.approx(expected, abs=1e-3)


def test_add_spaces_puts_a_space_before_a_given_text(small):
    spaced, typed = ({"prompt": "ab", "rules": ["likelihood"], "texts": [text]} for text in (" cd", "cd"))
    assert answer("choose", **typed, add_spaces=True).scores == answer("choose", **spaced).scores
    assert answer("choose", **typed).scores != answer("choose", **spaced).scores


@pytest.mark.parametrize(("steps", "rules"), [(3, []), (24 + 1, ["likelihood"])])
def test_a_stopped_run_names_no_winner_of_half_a_pool(steps, rules):
    caller = Caller()
    for seen, trace in enumerate(events(parse({"kind": "choose", **TOY}), caller)):  # noqa: B007
        if seen == steps:
            caller.cancelled.set()
    assert (trace.complete, len(trace.steps), [it.rule for it in trace.outputs]) == (False, steps, rules)
    assert read_trace(trace.to_json().encode()).to_dict() == trace.to_dict()
    assert trace.to_csv().count("\n") == 9


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"texts": []}, "texts"),
        ({"texts": ["a"] * 65}, "The number of texts is 65, over the limit"),
        ({"texts": ["a" * 100_001]}, "most are in texts"),
        ({"n": 33}, "n is 33, over the limit"),
        ({"rules": []}, "rules"),
        ({"rules": ["best"]}, "rules"),
        ({"rules": ["vote", "vote"]}, "rules names vote twice"),
        ({"answer": "middle"}, "answer"),
        ({"texts": ["a"], "regex": "a"}, "regex acts only on texts that are drawn"),
        ({"regex": "(a"}, "^regex"),
        ({"judge": "absent"}, "^judge: "),
        ({"texts": ["dog woman"]}, "^texts: .* no chance"),
    ],
)
def test_bad_input_is_refused_by_its_field(small, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("choose", **TOY | fields)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("outputs.0.winner", 8),
        ("outputs.0.winner", -1),
        ("outputs.0.rule", "per_token"),
        ("outputs.1.scores", [0]),
        ("outputs.2.answers", []),
        ("outputs.2.scores.0", None),
        ("outputs.3.agreement.0", [1]),
        ("outputs.3.agreement.0.0", 2),
        ("steps.0.sequence", 8),
        ("steps.0.step", 1),
        ("steps.24.winner", 8),
        ("details.texts.0", "another"),
        ("details.samples.0.loop", {"start": 9, "period": 1}),
    ],
)
def test_a_damaged_trace_is_refused(path, value):
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(changed(ask("choose", **TOY).to_dict(), path, value)).encode())


def test_a_link_repeats_the_run():
    trace = ask("choose", **TOY)
    again = playground.run(read_link(make_link({"tab": "evaluate", "request": trace.request})).request)
    assert fingerprint(again) == fingerprint(trace) != fingerprint(ask("choose", **TOY, seed=1))


def test_a_text_stays_text_in_the_table_the_figure_and_the_notebook():
    trace = ask("choose", texts=["=1+1", MARKUP, MARKUP], rules=["vote", "mbr"])
    formula, markup, _ = csv.DictReader(io.StringIO(trace.to_csv()))
    assert (formula["text"], markup["text"]) == ("'=1+1", MARKUP)
    assert (formula["wins_vote"], markup["wins_vote"], float(markup["chrf_2"])) == ("0", "1", 1)
    figure = trace.figures()["scores"]
    assert [list(bars.x) for bars in figure.data] == [it.scores for it in trace.outputs]
    assert "<b>" not in "".join(figure.layout.yaxis.ticktext)
    assert "<b>x" not in trace._repr_html_()


def test_the_command_line_prints_each_winner(capsys):
    assert main(["choose", "--texts", "8", "7", "so 7", "--rules", "vote", "--answer", "last_number"]) == 0
    assert capsys.readouterr().out.split()[-3:] == ["vote", "2", '"7"']
