"""What the page says about comparisons, accuracies, chosen texts and weighed ones. Each test quotes its sentence."""

import csv
import itertools
import math
import random
import re
from collections import Counter

import pytest

import playground
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.requests.knobs import DEFAULT_ORDER, PRESETS
from playground.runs.service.caller import Caller
from playground.runs.service.run import events
from playground.runs.trace import Trace

WORDS = ["ant", "bee", "cat", "dog", "7"]
PATTERNS = [r"( ant| bee| cat){1,2}", r" (dog|7)( [a-z]+)?", r"( [a-z]+){2}"]
SEEDS = range(8)


def ask(kind, **fields):
    return playground.run({"kind": kind} | fields)


def toy(rng):
    """Any word may follow any but "7", after which the text ends."""
    lines = []
    for before in WORDS[:-1]:
        weights = {word: rng.randint(1, 20) for word in WORDS}
        lines.append(f"{before}: " + ", ".join(f"{it} {weights[it]}/{sum(weights.values())}" for it in WORDS))
    return {"table": "\n".join(lines), "max_new_tokens": 4}


def knobs(rng):
    order = rng.sample(DEFAULT_ORDER[1:], 4)
    return {"preset": rng.choice(list(PRESETS)), "order": order, "regex": rng.choice([None, None, *PATTERNS])}


def decoders(rng):
    model = toy(rng)
    runs = {f"sampler {at}": {"kind": "sample", **model, **knobs(rng), "n": rng.choice([1, 1, 3])} for at in (1, 2)}
    runs |= {"greedy": {"kind": "sample", "preset": "greedy", **model}, "beam": {"kind": "beam", **model}}
    return dict(rng.sample(list(runs.items()), len(runs)))


def quiz(rng, questions=6):
    asked = [{"question": rng.choice(WORDS[:-1]), "answer": rng.choice(WORDS)} for _ in range(questions)]
    return {"questions": asked, "as_chat": False, "runs": decoders(rng), "seed": rng.randrange(1000)}


def stopped(request, steps):
    """The trace of a run that was stopped after so many steps, as it is when it has been saved and opened."""
    caller = Caller(trusted=True)
    for done, event in enumerate(events(parse(request), caller)):
        if done == steps:
            caller.cancelled.set()
        last = event
    assert isinstance(last, Trace)
    return read_trace(last.to_json().encode())


def rows(trace):
    return list(csv.DictReader(trace.to_csv().splitlines()))


def measures(trace):
    return [(it.label, it.texts, it.perplexity, it.distinct, it.loop_rate, it.valid) for it in trace.outputs]


@pytest.mark.parametrize("seed", range(2))
def test_a_stopped_comparison_equals_a_whole_one_of_what_all_finished(seed):
    """The run was stopped, so the decoders are compared only on what all of them finished."""
    runs, prompts, seeds = decoders(random.Random(seed)), ["ant", "bee", "cat"], [4, 5]
    request = {"kind": "compare", "runs": runs, "prompts": prompts, "seeds": seeds}
    # Each smaller comparison in which every prompt weighs the same for every decoder.
    smaller = [request | {"prompts": prompts[:1], "seeds": seeds[:1]}]
    smaller += [request | {"prompts": prompts[:size]} for size in (1, 2, 3)]
    wholes = [playground.run(it) for it in smaller]
    for steps in range(len(wholes[0].steps), len(wholes[-1].steps), 2):
        trace, expected = stopped(request, steps), [it for it in wholes if len(it.steps) <= steps][-1]
        assert measures(trace) == measures(expected)
        assert [row["text"] for row in rows(trace)] == [row["text"] for row in rows(expected)]
        assert any("all of them finished" in it for it in trace.notices) == (steps > len(expected.steps))


@pytest.mark.parametrize("seed", range(2))
def test_a_stopped_accuracy_run_equals_a_whole_one_of_the_questions_that_all_answered(seed):
    """The run was stopped during question 3. Not every decoder had answered it, so it is not counted."""
    request = {"kind": "accuracy", **quiz(random.Random(seed), 3)}
    for whole in (1, 2):
        expected = playground.run(request | {"questions": request["questions"][:whole]})
        for extra in (0, 1, 3):
            trace = stopped(request, 4 * whole + extra)
            assert (trace.outputs, rows(trace)) == (expected.outputs, rows(expected))
            assert any(f"during question {whole + 1}" in it for it in trace.notices) == (extra > 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_wins_and_losses_are_those_of_the_decoders_run_alone(seed):
    """“A” won 3 questions against “B”, and lost 1. p is how often a coin would split the wins this unevenly."""
    fields = quiz(random.Random(seed))
    trace, marks = ask("accuracy", **fields), {label: Counter() for label in fields["runs"]}
    for reply in trace.steps:
        asked, run = fields["questions"][reply.question], fields["runs"][reply.label]
        texts = [it.text for it in playground.run(run | {"prompt": asked["question"], "seed": reply.seed}).outputs]
        marks[reply.label][str(asked)] += asked["answer"] in max(texts, key=texts.count).split()  # repeats count as one
    for decoder in trace.outputs:
        for pair in decoder.differences:
            ours, theirs = marks[decoder.label], marks[pair.rival]
            won = Counter((ours[it] > theirs[it], ours[it] < theirs[it]) for it in ours)
            wins = {decoder.label: won[True, False], pair.rival: won[False, True]}
            if said := re.fullmatch(r"“(.+)” won (\d+) questions? against “(.+)”, and lost (\d+)\.", pair.verdict):
                assert wins == {said[1]: int(said[2]), said[3]: int(said[4])}
                assert int(said[2]) >= int(said[4])
            else:
                assert "same mark on every question" in pair.verdict
                assert marks[decoder.label] == marks[pair.rival]
            leads = [abs(sum(tosses)) for tosses in itertools.product((1, -1), repeat=sum(wins.values()))]
            lead = abs(won[True, False] - won[False, True])
            assert pair.p_value == pytest.approx(sum(it >= lead for it in leads) / len(leads))


def test_the_notices_count_the_votes_that_decided_nothing_and_the_texts_that_were_cut_off():
    """In 5 of 6 votes, no two samples gave the same answer. The length limit cut off 9 of 12 texts."""
    seen = Counter()
    for rng in map(random.Random, SEEDS):
        run = {"kind": "sample", **toy(rng), **knobs(rng), "n": 2, "temperature": 1}
        trace = ask("accuracy", **quiz(rng) | {"runs": {"vote": run}})
        asked = [run | {"prompt": trace.request.questions[it.question].question, "seed": it.seed} for it in trace.steps]
        votes, notices = [playground.run(it).outputs for it in asked], " ".join(trace.notices)
        if said := re.search(r"In (\d+) of 6 votes", notices):
            seen["split"] += 1
            assert int(said[1]) == sum(a.text != b.text for a, b in votes)
        if said := re.search(r"cut off (\d+) of 12 texts", notices):
            seen["cut off"] += 1
            assert int(said[1]) == sum(it.finish_reason == "length" for vote in votes for it in vote)
    assert len(seen) == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_two_texts_part_where_the_frame_is_and_each_is_valid_as_marked(seed):
    """They part ways at the framed tokens. A text is valid if it ends by itself and all of it matches."""
    rng = random.Random(seed)
    pattern, shared = rng.choice(PATTERNS), {"kind": "sample", "prompt": "ant", **toy(rng)}
    runs = {"free": shared | knobs(rng) | {"regex": None}, "held": shared | knobs(rng) | {"regex": pattern}}
    runs["held"]["temperature"] = runs["free"]["temperature"] = 1
    steps = ask("compare", runs=runs, seeds=[1, 2, 3]).steps
    for free, held in zip(steps[::2], steps[1::2], strict=True):
        alone = [playground.run(run | {"seed": held.seed}).outputs[0] for run in runs.values()]
        ids = [it.token_ids for it in alone]
        assert [free.token_ids, held.token_ids] == ids
        differing = [at for at, (one, other) in enumerate(itertools.zip_longest(*ids)) if one != other]
        assert held.first_difference == min(differing, default=None)
        assert free.valid == (alone[0].finish_reason == "stop" and bool(re.fullmatch(pattern, free.text)))
        assert not held.valid or re.fullmatch(pattern, held.text)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_decoder_that_writes_once_would_have_written_the_same_with_any_seed(seed):
    """At temperature 0 the dice decide nothing, so each side wrote one text."""
    rng = random.Random(seed)
    extra = rng.choice([{}, {"xtc_probability": 1}, {"typical_p": 0.5}, {"watermark_bias": 2}])
    run = {"kind": "sample", "prompt": "bee", **toy(rng), **knobs(rng), **extra, "temperature": 0}
    [trial] = ask("compare", runs={"cold": run}, seeds=[1, 2, 3]).steps
    assert {playground.run(run | {"seed": it}).outputs[0].text for it in (1, 2, 3)} == {trial.text}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_rule_picks_the_text_that_it_says(seed):
    """The highest sum of log-probabilities. That sum, divided by the number of tokens. The first text with the
    commonest answer. 2 texts tie, and the first wins."""
    rng = random.Random(seed)
    fields = {"prompt": "cat", "n": 6, "seed": seed, **toy(rng), **knobs(rng)}
    drawn = ask("sample", **fields).outputs
    sums, answers = [math.fsum(it.logprobs) for it in drawn], [it.text.split()[0] for it in drawn]
    scores = {
        "likelihood": sums,
        "per_token": [total / len(it.token_ids) for total, it in zip(sums, drawn, strict=True)],
        "vote": [answers.count(it) for it in answers],
    }
    for output in ask("choose", **fields, rules=list(scores), answer="first_word").outputs:
        best = scores[output.rule].index(max(scores[output.rule]))
        assert (output.winner, output.text) == (best, drawn[best].text)


@pytest.mark.parametrize("seed", range(3))
def test_masking_and_conditioning_give_each_text_as_often_as_is_said(seed):
    """Masking writes “x” 62% of the time, and conditioning 20%. Conditioning: let the model write freely, and keep
    only the texts that match."""
    rng = random.Random(seed)
    choices = [f" {first} {second}" for first, second in rng.sample(list(itertools.product(WORDS[:2], WORDS)), 3)]
    fields = {"prompt": "dog", **toy(rng), "max_new_tokens": 3}
    weighed = ask("weigh", **fields, choices=choices).outputs
    runs = [ask("sample", **fields, choices=choices, preset="raw", n=32, seed=at) for at in range(6)]
    masked = Counter(it.text for run in runs for it in run.outputs)
    read = [ask("text", prompt="dog", table=fields["table"], text=it.text, preset="raw") for it in weighed]
    free = [math.exp(sum(it.outputs[0].logprobs)) for it in read]
    for it, chance in zip(weighed, free, strict=True):
        assert masked[it.text] / 192 == pytest.approx(it.masked, abs=4 * math.sqrt(it.masked * (1 - it.masked) / 192))
        assert it.conditioned == pytest.approx(chance / sum(free), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_weighted_samples_are_the_samplers_own(seed):
    """“x” is 25% of the samples, and has 40% of their weight."""
    rng = random.Random(seed)
    fields = {"prompt": "ant", "regex": rng.choice(PATTERNS), "n": 12, "seed": seed, **toy(rng)}
    drawn = ask("sample", **fields, preset="raw").outputs
    weights = [math.exp(it.log_weight) if it.valid else 0 for it in drawn]
    for it in ask("weigh", **fields).outputs:
        own = [at for at, text in enumerate(drawn) if (text.text, text.valid) == (it.text, it.valid)]
        assert it.masked == pytest.approx(len(own) / 12)
        assert it.conditioned == pytest.approx(sum(weights[at] for at in own) / (sum(weights) or 1))


def test_masking_gets_stuck_as_often_as_is_said():
    """Masking gets stuck 70% of the time, with no allowed token left."""
    fields = {"table": "go: a 0.7, b 0.3\na: y 1\nb: x 1", "prompt": "go", "choices": [" a x", " b x"]}
    stuck = 0
    for seed in range(100):
        try:
            ask("sample", **fields, preset="raw", seed=seed)
        except playground.PlaygroundError as error:
            stuck += "nothing that is allowed" in str(error)
    assert stuck / 100 == pytest.approx(ask("weigh", **fields).details.stuck, abs=0.15)
