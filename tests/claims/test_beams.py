"""What a search says of its beams is checked against every text that a small toy can write."""

import itertools
import math
import random
import re
from collections import Counter

import pytest

from tests.claims.random_runs import toy
from tests.runs.service.asking import ask

LENGTH = 3


def searches(seeds):
    for seed in seeds:
        dice = random.Random(seed)
        rules = toy(dice, "abc") | {"max_new_tokens": LENGTH, "length_penalty": dice.choice([-1, 0, 1, 2])}
        extras = {"no_repeat_ngram_size": 2, "repetition_penalty": 1.5, "scoring": "transformers"}
        extras |= {"regex": "( [ab])( [a-c])*", "stop": [" c"]}
        rules |= dict(dice.sample(sorted(extras.items()), dice.randint(0, 2)))
        how = dice.choice([{}, {}, {"beam_width": 4, "beam_groups": 2, "diversity_penalty": 1}])
        yield rules | {"beam_width": dice.randint(1, 3), "early_stopping": dice.random() < 0.5} | how


def score_of(rules, ids):
    """By the textbook, from the table. None if the rules forbid the text."""
    rows = [dict(re.findall(r"(\S+) (\d+)/", line)) for line in rules["table"].splitlines()]
    words, total = ["a", *({1: "<end>", 2: "a", 3: "b", 4: "c"}[it] for it in ids)], 0.0
    gnmt, penalty = rules.get("scoring") != "transformers", rules.get("repetition_penalty", 1)
    for at in range(1, len(words)):
        row = rows["abc".index(words[at - 1])]
        logs = {it: math.log(int(weight) / sum(map(int, row.values()))) for it, weight in row.items()}
        logs = {it: value * (penalty if it in words[:at] else 1) for it, value in logs.items()}
        if "no_repeat_ngram_size" in rules:
            logs = {
                it: value for it, value in logs.items() if (words[at - 1], it) not in itertools.pairwise(words[:at])
            }
        if words[at] not in logs or ("regex" in rules and words[1] not in "ab"):
            return None
        total += logs[words[at]] - (math.log(sum(map(math.exp, logs.values()))) if gnmt else 0)
    return total / ((5 + len(ids)) / 6 if gnmt else len(ids)) ** rules["length_penalty"]


def every_text(rules):
    ends = {1, 4} if "stop" in rules else {1}
    texts = (ids for size in range(1, LENGTH + 1) for ids in itertools.product((1, 2, 3, 4), repeat=size))
    whole = (ids for ids in texts if ends.isdisjoint(ids[:-1]) and (ids[-1] in ends or len(ids) == LENGTH))
    return {ids: score for ids in whole if (score := score_of(rules, ids)) is not None}


def is_whole(rules, ids):
    """Under a constraint, a text that was cut off is not valid, and comes after all that are."""
    return "regex" not in rules or ids[-1] in ({1, 4} if "stop" in rules else {1})


def paths_in(trace):
    """The extensions of each step, each with its tokens."""
    paths = {None: ()}
    for step in trace.steps:
        paths = {at: (*paths[it.parent], it.id) for at, it in enumerate(step.extensions)}
        yield list(zip(paths.values(), step.extensions, strict=True))


def test_each_verdict_on_a_text_agrees_with_the_scores_of_all_texts():
    """ "It won." "The search missed it." "It could score at most −2.1." "No search could write these tokens." """
    seen = Counter()
    for rules in searches(range(25)):
        texts, dice = every_text(rules), random.Random(repr(rules))
        best = max(texts, key=texts.get)
        for asked in (best, *([dice.choice((2, 3, 4)) for _ in range(size)] for size in (1, 2, 3))):
            trace = ask("beam", **rules, why_not=" ".join(["", "<end>", *"abc"][it] for it in asked))
            winner = trace.outputs[0]
            assert winner.score == pytest.approx(texts[tuple(winner.token_ids)], abs=1e-5)
            best_found = is_whole(rules, winner.token_ids), winner.score
            assert best_found == max((is_whole(rules, it.token_ids), it.score) for it in trace.details.ranking)
            for report in (trace.details.why_not, trace.details.greedy):
                ids = tuple(it.id for it in report.tokens)
                scores = [(is_whole(rules, text), score) for text, score in texts.items() if text[: len(ids)] == ids]
                seen[report.verdict] += 1
                assert (report.verdict == "won") == (tuple(winner.token_ids[: len(ids)]) == ids)
                not_valid = ids in texts and best_found[0] and not is_whole(rules, ids)
                assert (report.verdict == "impossible") == (not scores or not_valid)
                assert report.verdict != "search_error" or (is_whole(rules, ids), texts[ids]) > best_found
                assert report.verdict != "model_error" or max(scores) <= (best_found[0], winner.score + 1e-5)
                if ended := re.search(r"it would score (\S+)\.$", report.why):
                    assert float(ended[1].replace("−", "-")) == pytest.approx(texts[(*ids, 1)], abs=1e-3)
                    seen["ended"] += 1
                alive = [{path for path, it in step if it.fate in ("kept", "finished")} for step in paths_in(trace)]
                if "fell out of the beam at" in report.why:
                    assert [ids[: at + 1] in step for at, step in enumerate(alive)].index(False) == report.lost_at
    assert min(seen[it] for it in ("won", "impossible", "search_error", "model_error", "open", "ended")) >= 2, seen


def test_a_beam_dies_only_of_what_its_reason_names():
    """ "Pruned: it ranks 3, and there is room for 2." "Blocked: it would repeat “a b”, already in the text." """
    seen = Counter()
    for rules in searches(range(40)):
        trace, texts = ask("beam", **rules), every_text(rules)
        width = trace.request.beam_width // trace.request.beam_groups
        for step in paths_in(trace):
            for path, it in step:
                seen[it.fate] += 1
                assert (it.fate == "blocked") == all(text[: len(path)] != path for text in texts)
                if "would repeat" in it.why:
                    assert (2, *path)[-2:] in itertools.pairwise((2, *path[:-1]))
                if it.fate == "pruned":
                    rivals = [other for _, other in step if other.group == it.group and other.fate != "blocked"]
                    ahead = [other for other in rivals if other.rank < it.rank]
                    assert len(ahead) >= width
                    assert min(map(merit, ahead)) >= merit(it) - 1e-9
    assert min(seen.values()) >= 10


def merit(extension):
    return extension.total if extension.adjusted is None else extension.adjusted


def test_a_search_ends_for_the_reason_that_it_gives():
    """ "The search ended because no live beam could still enter the best 2", or "because every extension…"."""
    seen = Counter()
    for rules in searches(range(150)):
        rules |= {"beam_groups": 1, "beam_width": 1 + len(repr(rules)) % 2, "early_stopping": False, "stop": [" c"]}
        rules["stop"] += [" b", " a"][: len(repr(rules)) % 3]
        trace, texts = ask("beam", **rules), every_text(rules)
        *_, last = paths_in(trace)
        live = [path for path, it in last if it.fate == "kept"]
        if "could still enter" in trace.details.ended:
            bar = trace.details.ranking[trace.request.beam_width - 1].score
            assert all(score <= bar + 1e-5 for ids, score in texts.items() if ids[: len(trace.steps)] in live)
            seen["hopeless"] += 1
        if "come to its end" in trace.details.ended:
            assert all(it.text in ["<end>", *rules["stop"]] for _, it in last if it.rank)
            seen["ended"] += 1
    assert min(seen["hopeless"], seen["ended"]) >= 5


def test_a_search_that_is_cornered_had_only_repeats_left():
    """ "The search ended because every next token of every live beam was blocked." """
    for size in range(2, 6):
        words = "abcde"[:size]
        table = "\n".join(f"{word}: " + ", ".join(f"{it} 1/{size}" for it in words) for word in words)
        trace = ask("beam", table=table, prompt="a", no_repeat_ngram_size=1, beam_width=2)
        assert "every live beam was blocked" in trace.details.ended
        assert all(sorted(it.text.split()) == list(words[1:]) for it in trace.details.ranking)


def test_a_stochastic_search_that_ends_early_draws_what_a_wider_one_draws_first():
    """ "The search ended because no live beam had a higher noisy sum than the last draw." "It is draw 2 of 2." """
    early = 0
    for seed in range(15):
        rules = toy(random.Random(seed), "abc") | {
            "stochastic": True,
            "seed": seed,
            "max_new_tokens": 8,
            "stop": [" c"],
        }
        wide = ask("beam", **rules, beam_width=6).details.ranking
        narrow = ask("beam", **rules, beam_width=2, why_not=wide[1].text or "<end>").details
        assert [it.token_ids for it in narrow.ranking] == [it.token_ids for it in wide[:2]]
        assert narrow.why_not.verdict == "drawn" or not wide[1].text
        early += "higher noisy sum" in narrow.ended
    assert early >= 5


def test_a_text_is_found_in_the_tokens_that_the_search_wrote_it_in(small):
    """ "It won." "The winner begins with exactly this text." The tokenizer would split each of these otherwise."""
    other_splits = 0
    for prompt, width in itertools.product(("Hi.", "One."), (1, 3)):
        rules = {
            "prompt": prompt,
            "regex": "( the| cat){3}",
            "beam_width": width,
            "max_new_tokens": 14,
            "greedy": False,
        }
        winner = ask("beam", **rules).outputs[0]
        other_splits += ask("text", prompt=prompt, text=winner.text).outputs[0].token_ids != winner.token_ids
        whole, start = (ask("beam", **rules, why_not=it).details.why_not for it in (winner.text, winner.text[:8]))
        assert (whole.why, whole.score) == ("It won.", pytest.approx(winner.score, abs=1e-4))
        assert start.why == "The winner begins with exactly this text."
    assert other_splits >= 3
