"""Stop strings, groups and stochastic search, against slow plain loops and exact enumeration."""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace

import pytest

from playground.decoding.beam.groups import diverse_search
from playground.decoding.beam.paths import Outcome, follow
from playground.decoding.beam.record import Recorder
from playground.decoding.beam.record_groups import GroupRecorder
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import search
from playground.decoding.beam.stochastic import Noise, capped, gumbels
from playground.decoding.beam.stops import StopStrings
from playground.engines.running.table import TableModel
from playground.wording import decimal
from tests.decoding.test_beam import PROMPT, every_text, next_logprobs, random_rules, score_of, searched, total_of
from tests.fakes import Babbler, Letters

STRINGS = [[], ["a"], ["ba", "c"], ["a", "b", "c"]]


def with_strings(rules, strings):
    return replace(rules, stop_strings=StopStrings(strings, Letters(), PROMPT) if strings else None)


def in_groups(model, rules):
    recorder = GroupRecorder(Letters(), PROMPT, rules)
    return [recorder.record(rounds) for rounds in diverse_search(model, PROMPT, rules)], recorder.ranking()


def drawn(model, rules, tokenizer=None, prompt=PROMPT):
    recorder = Recorder(tokenizer or Letters(), prompt, rules)
    steps = [recorder.record(it) for it in search(model, prompt, rules, Noise(rules.seed).best_extensions)]
    return steps, recorder.ranking()


def group_rules(seed, **changes):
    dice = random.Random(-seed)
    groups = {"groups": dice.randint(2, 3), "diversity_penalty": dice.choice([0, 0.5, 1.5, 20])}
    return random_rules(seed, **{"width": dice.randint(1, 3)} | groups | changes)


def dice_rules(seed, **changes):
    return replace(random_rules(seed, length_penalty=0, early_stopping=False, **changes), seed=seed)


def slow_groups(model, rules, strings):
    """(group, ids, score) of each finished text. One group is a plain beam."""
    live, done = {group: [(0.0, [])] for group in range(rules.groups)}, []
    for length in range(1, rules.max_new_tokens + 1):
        taken = []
        for group, beams in live.items():
            grown = [(s + p, [*ids, t]) for s, ids in beams for t, p in enumerate(next_logprobs(model, ids, rules))]
            grown = [pair for pair in grown if pair[0] > -math.inf]
            grown.sort(key=lambda pair: rules.diversity_penalty * taken.count(pair[1][-1]) - pair[0])
            live[group] = []
            for rank, (total, ids) in enumerate(grown[: max(2, 1 + len(rules.stop_ids)) * rules.width]):
                stops = ids[-1] in rules.stop_ids or any(it in Letters().decode(ids) for it in strings)
                if stops or length == rules.max_new_tokens:
                    if rank < rules.width:
                        done.append((group, ids, score_of(total, length, rules)))
                        taken.append(ids[-1])
                elif len(live[group]) < rules.width:
                    live[group].append((total, ids))
                    taken.append(ids[-1])
            scores = sorted((score for owner, _, score in done if owner == group), reverse=True)
            if len(scores) >= rules.width and live[group]:
                longest = rules.max_new_tokens if rules.length_penalty > 0 else length
                if rules.early_stopping or score_of(max(live[group])[0], longest, rules) <= scores[rules.width - 1]:
                    live[group] = []
    return sorted(done)


def assert_texts(found, expected):
    found = sorted((it.group, it.token_ids, it.score) for it in found if it.finish_reason != "blocked")
    assert [it[:2] for it in found] == [it[:2] for it in expected]
    assert [it[2] for it in found] == pytest.approx([it[2] for it in expected], abs=1e-4, rel=1e-5)


def test_stop_strings_equal_a_slow_loop_and_are_cut_from_the_text():
    cut = 0
    for seed in range(120):
        model, strings = Babbler(7, seed), STRINGS[1 + seed % 3]
        rules = with_strings(random_rules(seed), strings)
        steps, ranking = searched(model, rules)
        assert_texts(ranking, slow_groups(model, rules, strings))
        for text in ranking:
            whole = Letters().decode([token for token in text.token_ids if token not in rules.stop_ids])
            assert text.text == whole[: min((whole.find(it) for it in strings if it in whole), default=None)]
            if text.text != whole:
                [string] = [it for it in strings if whole.startswith(it, len(text.text))]
                assert text.finish_reason == "stop"
                assert f"the stop string “{string}”" in steps[text.length - 1].extensions[text.node].why
                cut += 1
    assert cut > 50


def test_groups_equal_a_slow_loop_and_share_one_pass_a_step():
    for seed in range(150):
        model, strings = Babbler(7, seed), STRINGS[seed % 4]
        rules = with_strings(group_rules(seed), strings)
        steps, ranking = in_groups(model, rules)
        assert len(model.calls) == len(steps)
        assert_texts(ranking, slow_groups(model, rules, strings))
        assert [it.score for it in ranking] == sorted((it.score for it in ranking), reverse=True)


def test_the_first_group_is_a_plain_beam():
    for seed in range(40):
        model, rules = Babbler(7, seed), group_rules(seed, no_repeat_ngram_size=0)
        first = [(it.token_ids, it.score) for it in in_groups(model, rules)[1] if it.group == 0]
        assert first == [(it.token_ids, it.score) for it in searched(model, rules)[1]]


def paths_of(steps):
    """Each step's extensions, with their tokens from the start."""
    paths = {None: []}
    for step in steps:
        paths = {at: [*paths[it.parent], it.id] for at, it in enumerate(step.extensions)}
        yield step, list(zip(step.extensions, paths.values(), strict=True))


def merit(extension):
    return extension.total if extension.adjusted is None else extension.adjusted


@pytest.mark.parametrize(("rules_of", "run"), [(group_rules, in_groups), (dice_rules, drawn)])
def test_each_fate_and_cut_line_agrees_with_its_numbers(rules_of, run):
    seen = Counter()
    for seed in range(80):
        model, rules = Babbler(7, seed), with_strings(rules_of(seed), STRINGS[seed % 4])
        for step, nodes in paths_of(run(model, rules)[0]):
            for it, ids in (node for node in nodes if node[0].rank):
                rivals = [other for other in step.extensions if other.rank and other.group == it.group]
                assert it.rank == 1 + sum(merit(other) > merit(it) for other in rivals)
                assert it.total == pytest.approx(total_of(model, ids, rules), abs=1e-4)
                assert it.why.lower().startswith(it.fate)
                assert decimal(it.total) in it.why
                lines = step.lines(it.group)
                line = lines.finish_cut if rules.ends(ids) else lines.cut
                if it.fate == "pruned":
                    assert it.margin == pytest.approx(line - merit(it))
                    assert f"{decimal(merit(it))}" in it.why
                    assert f"{it.margin:.3g} below the cut line at {decimal(line)}" in it.why
                else:
                    assert line is None or merit(it) >= line
                if rules.seed is None:
                    earlier = [other for other in step.extensions if other.group < it.group]
                    takers = sum(other.id == it.id and other.fate in ("kept", "finished") for other in earlier)
                    assert merit(it) == pytest.approx(it.total - takers * rules.diversity_penalty)
                    assert (f"for {takers} earlier beam" in it.why) == bool(takers and rules.diversity_penalty)
                seen[it.fate, it.adjusted is None] += 1
    assert all(seen[fate, False] > 10 for fate in ("kept", "finished", "pruned"))


def test_a_text_is_told_where_the_group_that_kept_it_longest_lost_it():
    penalised = 0
    for seed in range(25):
        model, rules = Babbler(5, seed), group_rules(seed, max_new_tokens=3, no_repeat_ngram_size=0)
        steps, ranking = in_groups(model, rules)
        alive = [(it.group, ids) for _, nodes in paths_of(steps) for it, ids in nodes if it.fate != "pruned"]
        for _, ids in every_text(model, rules)[:15]:
            report = Outcome(Letters(), PROMPT, rules, steps, ranking).report(follow(model, PROMPT, ids, rules))
            lasted = [sum((group, ids[: at + 1]) in alive for at in range(len(ids))) for group in range(rules.groups)]
            if report.lost_at is None:
                ended = [sum(step.lines(group) is not None for step in steps) for group in range(rules.groups)]
                assert max(lasted) == len(ids) or ended[lasted.index(max(lasted))] == max(lasted)
                continue
            group, step = lasted.index(max(lasted)), steps[report.lost_at]
            assert report.lost_at == max(lasted)
            assert f"group {group + 1}" in report.why
            token, lines = ids[report.lost_at], step.lines(group)
            takers = sum(it.id == token and it.group < group and it.fate != "pruned" for it in step.extensions)
            value = total_of(model, ids[: report.lost_at + 1], rules) - takers * rules.diversity_penalty
            line = lines.finish_cut if token in rules.stop_ids else lines.cut
            assert report.margin == pytest.approx(line - value, abs=1e-4)
            penalised += "after the penalty" in report.why
    assert penalised


TOY = TableModel("<start>: a 0.5, b 0.3, <end> 0.2\na: a 0.1, b 0.6, <end> 0.3\nb: a 0.7, <end> 0.3")
PROBS = {"": 0.2, " a": 0.15, " b": 0.09, " a a": 0.05, " a b": 0.3, " b a": 0.21}  # at a limit of two tokens


def test_ordered_pairs_of_draws_follow_sampling_without_replacement():
    runs, rules = 1500, BeamRules(2, 2, frozenset({TOY.end_id}), length_penalty=0, early_stopping=False)
    searches = (drawn(TOY, replace(rules, seed=seed), TOY, [TOY.start_id]) for seed in range(runs))
    pairs = Counter(tuple(text.text for text in ranking) for _, ranking in searches)
    expected = {(a, b): runs * PROBS[a] * PROBS[b] / (1 - PROBS[a]) for a, b in itertools.permutations(PROBS, 2)}
    assert pairs.keys() <= expected.keys()
    assert sum((pairs[pair] - mean) ** 2 / mean for pair, mean in expected.items()) < 58.3  # chi-squared, 29, p = 0.001


def noisy_sums(model, rules, ids=(), logprob=0.0, noisy=0.0):
    """Every whole text's noisy sum, by the paper's formula on the whole tree."""
    if ids and (len(ids) == rules.max_new_tokens or rules.ends(ids)):
        return {ids: noisy}
    row = next_logprobs(model, ids, rules)
    logprobs = [logprob + p - math.log(sum(map(math.exp, row))) for p in row]
    free = [p + g for p, g in zip(logprobs, gumbels(len(row), rules.seed, "beam", *ids).tolist(), strict=True)]
    texts = {}
    for token, value in enumerate(free):
        own = -math.log(math.exp(-noisy) - math.exp(-max(free)) + math.exp(-value))
        texts |= noisy_sums(model, rules, (*ids, token), logprobs[token], own)
    return texts


def test_the_draws_are_the_best_of_all_texts_and_any_other_is_told_why_not():
    verdicts = Counter()
    for seed in range(30):
        model = Babbler(5, seed)
        rules = with_strings(dice_rules(seed, max_new_tokens=3, no_repeat_ngram_size=0), STRINGS[seed % 2])
        (steps, ranking), everything = drawn(model, rules), noisy_sums(model, rules)
        order = sorted(everything, key=everything.get, reverse=True)
        assert [tuple(text.token_ids) for text in ranking] == order[: rules.width]
        assert [text.noisy for text in ranking] == pytest.approx(
            [everything[it] for it in order[: rules.width]], abs=1e-4
        )
        for place, ids in enumerate(order[:8], 1):
            path = follow(model, PROMPT, ids, rules)
            report = Outcome(Letters(), PROMPT, rules, steps, ranking).report(path)
            assert path.noisy[-1] == pytest.approx(everything[ids], abs=1e-4)
            assert report.verdict == ("drawn" if place <= rules.width else "not_drawn")
            assert (f"draw {place} of" in report.why) == (place <= rules.width)
            if report.lost_at is not None:
                best_below = max(
                    it for text, it in everything.items() if text[: report.lost_at + 1] == ids[: report.lost_at + 1]
                )
                step = steps[report.lost_at]
                line = step.finish_cut if rules.ends(ids[: report.lost_at + 1]) else step.cut
                assert report.margin == pytest.approx(line - best_below, abs=1e-4)
            verdicts[report.verdict, report.lost_at is None] += 1
    assert len(verdicts) == 3


def test_noise_survives_sums_far_below_what_exp_can_hold():
    assert capped(-2001.0, -2000.0, -5.0) == pytest.approx(-2001 - math.log(1 - math.exp(-1)))
