"""The exact search, against every text of random toys, and against the sampler itself."""

import json
import math
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

import playground
from playground.decoding.search import best_first
from playground.errors import PlaygroundError
from playground.files.traces import read_trace
from tests.runs.service.asking import ask, turns
from tests.traces import changed

GO = {"table": "Go: left 0.6, home 0.4\nleft: now 0.36, soon 0.34, later 0.3", "prompt": "Go", "preset": "raw"}


def random_toy(seed, words="abcd"):
    """Each line looks back two words, so that texts seldom tie."""
    rng, lines = random.Random(seed), {}
    for context in [("Go",), *((first, second) for first in ("Go", *words) for second in words)]:
        weights = {it: rng.randint(1, 999) for it in rng.sample([*words, "<end>"], rng.randint(2, len(words) + 1))}
        lines[context] = {word: weight / sum(weights.values()) for word, weight in weights.items()}
    table = "\n".join(f"{' '.join(it)}: {', '.join(f'{w} {p:.12f}' for w, p in lines[it].items())}" for it in lines)
    return lines, {"table": table, "prompt": "Go", "preset": "raw"}


def every_text(lines, limit, temperature=1.0, top_k=99, stop=None, words=("Go",), p=1.0):
    """Each whole text's words and probability, worked out from the table alone."""
    if words[-1] in ("<end>", stop) or len(words) > limit:
        return {words[1:]: p}
    kept = dict(Counter({word: q ** (1 / temperature) for word, q in lines[words[-2:]].items()}).most_common(top_k))
    texts = {}
    for word, weight in kept.items():
        texts |= every_text(lines, limit, temperature, top_k, stop, (*words, word), p * weight / sum(kept.values()))
    return texts


def words_of(text):
    return tuple(token.text.strip() for token in text.tokens)


def close(value):
    return pytest.approx(value, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("seed", range(25))
def test_it_equals_full_enumeration(seed):
    (lines, toy), rng = random_toy(seed), random.Random(seed)
    limit, n, stop = rng.randint(1, 5), rng.choice([1, 3, 8, 32]), rng.choice([None, "c"])
    knobs = {"temperature": rng.choice([0.5, 1, 2]), "top_k": rng.choice([2, 3, 99])}
    texts = every_text(lines, limit, stop=stop, **knobs)
    trace = ask("search", **toy, **knobs, max_new_tokens=limit, n=n, stop=stop, budget=1000)
    assert trace.details.proved
    assert [it.probability for it in trace.outputs] == close(sorted(texts.values(), reverse=True)[:n])
    assert len({words_of(it) for it in trace.outputs}) == len(trace.outputs)
    for text in (*trace.outputs, *(it.best for it in trace.details.rivals)):
        assert text.probability == close(texts[words_of(text)])
    asked = [step.probability for step in trace.steps]
    assert asked == sorted(asked, reverse=True)
    if len(trace.outputs) == n:
        assert asked[-1] >= trace.outputs[-1].probability  # It asked nothing that the proof did not need.


@pytest.mark.parametrize("seed", range(25))
def test_out_of_budget_it_claims_no_more_than_is_true(seed):
    (lines, toy), rng = random_toy(seed, "abcdefghijk"), random.Random(seed)
    budget, temperature, stop = rng.choice([1, 2, 5, 20, 200]), rng.choice([0.3, 1, 2.5]), rng.choice([None, "k"])
    fields = {"max_new_tokens": 3, "n": 2, "stop": stop, "budget": budget}
    texts = every_text(lines, 3, stop=stop)
    on_tokens, total = every_text(lines, 3, temperature, stop=stop), sum(p ** (1 / temperature) for p in texts.values())
    plain, tempered = ask("search", **toy, **fields), ask("search", **toy, **fields, text_temperature=temperature)
    for trace in (plain, tempered):
        assert len(trace.steps) <= budget
        found = {words_of(it): it.probability for it in trace.outputs}
        assert found == close({words: texts[words] for words in found})
        best_missed = max(p for words, p in texts.items() if words not in found)
        if best_missed > min(found.values()) * 1.001:
            assert not trace.details.proved
            assert best_missed <= trace.details.unsearched * 1.001 <= 1.001 * (1.0001 - sum(found.values()))
    prefixes = len({words[:size] for words in texts for size in range(len(words))})
    for text in (*tempered.outputs, *(it.best for it in tempered.details.rivals)):
        truth, (low, high) = texts[words_of(text)] ** (1 / temperature) / total, text.tempered_bounds
        assert low * 0.999 <= truth <= high * 1.001
        assert text.tempered == (close(truth) if prefixes <= budget else None)
        assert text.token_tempered == close(on_tokens[words_of(text)])


def test_ten_thousand_samples_agree_with_its_probabilities(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_N", "500")
    knobs = {"temperature": 1.3, "top_p": 0.9, "repetition_penalty": 1.4, "max_new_tokens": 3, "stop": "b a"}
    request = random_toy(3, "abc")[1] | knobs
    drawn = Counter(
        (it.text, *it.token_ids) for seed in range(20) for it in ask("sample", **request, n=500, seed=seed).outputs
    )
    texts = {(it.text, *it.token_ids): it.probability for it in ask("search", **request, n=64).outputs}
    assert drawn.keys() == texts.keys()
    assert len(texts) > 5
    for text, p in texts.items():
        assert abs(drawn[text] - 10_000 * p) < 4 * math.sqrt(10_000 * p * (1 - p))


def test_the_worked_example():
    trace = ask("search", **GO, n=2, text_temperature=0.25)
    found = [(it.text, it.probability, it.token_tempered, it.tempered) for it in trace.outputs]
    assert found == [
        (" home", close(0.4), close(0.16495), close(0.83774)),
        (" left now", close(0.216), close(0.36659), close(0.07123)),
    ]
    assert [(it.decoder, it.best.text) for it in trace.details.rivals] == [("greedy", " left now"), ("beam", " home")]
    assert trace.details.verdict.endswith("Greedy finds a less likely text. A beam of width 4 finds the likeliest.")
    assert trace.details.unsearched == 0


def test_out_of_budget_it_finishes_greedily_and_says_what_is_left():
    trace = ask("search", **GO, n=2, budget=1)
    assert [it.text for it in trace.outputs] == [" home", " left now"]
    assert (trace.details.proved, trace.details.unsearched) == (False, close(0.384))
    assert "38.4% of the probability were not looked at" in trace.details.verdict
    assert ask("search", **GO | {"preset": "greedy"}, budget=1).details.proved


@pytest.mark.parametrize("seed", range(6))
def test_its_rivals_are_the_sampler_at_temperature_0_and_the_beam_with_no_length_penalty(seed):
    toy, width = random_toy(seed)[1] | {"max_new_tokens": 5}, 1 + seed % 3
    greedy, beam = ask("search", **toy, beam_width=width).details.rivals
    assert greedy.best.token_ids == ask("sample", **toy, temperature=0).outputs[0].token_ids
    del toy["preset"]
    best = ask("beam", **toy, beam_width=width, length_penalty=0, early_stopping=False).outputs[0]
    assert (beam.best.token_ids, beam.best.logprob) == (best.token_ids, close(best.total))


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("fields", [{"top_k": 4}, {"preset": "raw"}, {"regex": "[a-c]{2,5}", "stop": "cc"}])
def test_reading_ahead_saves_passes_and_changes_no_result(fields, monkeypatch):
    request = {"messages": turns("Hi"), "max_new_tokens": 4, "budget": 40} | fields
    together = ask("search", **request)
    monkeypatch.setattr(best_first, "BATCH", 1)
    alone = ask("search", **request)
    assert together.stats.forward_passes < alone.stats.forward_passes
    assert together.chosen() == alone.chosen()
    assert [[it.id for it in step.tokens] for step in together.steps] == [
        [it.id for it in step.tokens] for step in alone.steps
    ]
    best, sampled = together.outputs[0], {name: it for name, it in request.items() if name != "budget"}
    forced = ask("sample", **sampled, force=dict(enumerate(best.token_ids)))
    assert (forced.outputs[0].text, forced.outputs[0].finish_reason) == (best.text, best.finish_reason)
    assert math.prod(step.choice.token.final for step in forced.steps) == pytest.approx(best.probability, rel=1e-3)


def test_a_constraint_is_renormalised_as_in_the_sampler_and_a_dead_end_loses_its_share():
    trace = ask("search", **GO, choices=[" left soon", " left later", " home now"])
    assert {it.text: it.probability for it in trace.outputs} == close({" left soon": 0.31875, " left later": 0.28125})
    assert (trace.details.proved, trace.details.unsearched, trace.outputs[0].valid) == (True, 0, True)
    assert "less than 100%" in trace.notices[-1]


def test_a_text_too_unlikely_for_a_float_keeps_its_place_and_is_not_called_impossible():
    table = f"a: {', '.join(f'{word} 1/40' for word in ['a', *range(39)])}\n"
    table += "\n".join(f"{word}: {', '.join(f'{it} 1/40' for it in ['a', *range(39)])}" for word in range(39))
    trace = ask("search", table=table, prompt="a", preset="raw", max_new_tokens=210, n=1, budget=2, beam_width=1)
    assert (trace.outputs[0].probability, trace.outputs[0].logprob) == (0, close(-210 * math.log(40)))
    assert "&lt;0.000001%" in read_trace(trace.to_json().encode())._repr_html_()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"budget": 4097}, "budget is 4,097, over the limit of 4,096.*PLAYGROUND_MAX_SEARCH_BUDGET"),
        ({"n": 33}, "n is 33"),
        ({"text_temperature": 0}, "text_temperature"),
        ({"mirostat": 2}, "mirostat keeps a state"),
        ({"xtc_probability": 0.5}, "xtc_probability rolls dice"),
        ({"choices": [" home now"]}, "choices: no text"),
        ({"decoder": {"a": {}, "b": {}}}, "decoder names 2"),
        ({"decoder": {"nobody": {}}}, "decoder: no decoder named nobody"),
        ({"decoder": {"a": {}}, "text_temperature": 1}, "text_temperature needs the exact search"),
    ],
)
def test_what_cannot_be_searched_is_refused_by_name(fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("search", **GO | fields)


def test_a_host_can_raise_the_budget(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_SEARCH_BUDGET", "5000")
    assert ask("search", **GO, budget=5000).details.proved


def test_a_stopped_search_keeps_what_it_has_and_proves_nothing():
    trace = playground.run({"kind": "search", **GO, "n": 2}, stop_after=3)
    assert ([it.text for it in trace.outputs], trace.details.proved) == ([" home"], False)
    assert trace.details.unsearched == close(0.6)


@pytest.mark.parametrize(
    ("path", "value"), [("steps.1.parent", 1), ("outputs.0.probability", 2), ("outputs.0.tokens", [])]
)
def test_a_damaged_trace_is_refused(path, value):
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(changed(ask("search", **GO).to_dict(), path, value)).encode())


def test_the_figure_and_the_slide_draw_widths_and_hatch_what_was_not_searched(tmp_path):
    trace = playground.run({"kind": "search", **GO}, stop_after=3)
    trace.save(tmp_path / "slide.svg")
    boxes = ElementTree.parse(tmp_path / "slide.svg").findall(".//{*}rect[@fill='url(#hatch)']")
    assert [float(it.get("width")) / 960 for it in boxes] == pytest.approx([0.216, 0.204, 0.18], abs=1e-3)
    [tree] = trace.figures()["tree"].data
    assert (tree.base[tree.text.index("␣home")], tree.x[tree.text.index("␣home")]) == close((0.6, 0.4))
    hatched = [width for width, shape in zip(tree.x, tree.marker.pattern.shape, strict=True) if shape]
    assert sum(hatched) == close(trace.details.unsearched)
