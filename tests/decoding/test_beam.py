import itertools
import math
import random

import pytest

from playground.decoding.beam.paths import GreedyShadow, Outcome, follow
from playground.decoding.beam.record import Recorder
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import search
from playground.wording import decimal
from tests import definitions as plain
from tests.fakes import Babbler, Letters

PROMPT = [0, 3]


def searched(model, rules):
    recorder = Recorder(Letters(), PROMPT, rules)
    return [recorder.record(round_) for round_ in search(model, PROMPT, rules)], recorder.ranking()


def random_rules(seed, **changes):
    dice = random.Random(seed)
    rules = {
        "width": dice.randint(1, 5),
        "max_new_tokens": dice.randint(1, 7),
        "stop_ids": frozenset(dice.sample([1, 2, 4], dice.randint(0, 3))),
        "length_penalty": dice.choice([-1, 0, 0.6, 1, 2]),
        "repetition_penalty": dice.choice([1, 1, 0.8, 1.5]),
        "no_repeat_ngram_size": dice.choice([0, 0, 1, 2]),
        "early_stopping": dice.random() < 0.5,
        "gnmt": dice.random() < 0.5,
    }
    return BeamRules(**rules | changes)


def next_logprobs(model, ids, rules):
    text = [*PROMPT, *ids]
    row = model.row(text) if rules.gnmt else plain.log_softmax(model.row(text))
    row = plain.penalties(row, text, rules.repetition_penalty)
    if rules.no_repeat_ngram_size:
        row = plain.no_repeat_ngram(row, text, rules.no_repeat_ngram_size)
    return plain.log_softmax(row) if rules.gnmt and max(row) > -math.inf else row


def total_of(model, ids, rules):
    return sum(next_logprobs(model, ids[:at], rules)[token] for at, token in enumerate(ids))


def score_of(total, length, rules):
    return total / ((5 + length) / 6 if rules.gnmt else length) ** rules.length_penalty


def every_text(model, rules):
    """(score, ids), best first."""
    texts = [
        list(ids)
        for length in range(1, rules.max_new_tokens + 1)
        for ids in itertools.product(range(model.vocab_size), repeat=length)
        if rules.stop_ids.isdisjoint(ids[:-1]) and (ids[-1] in rules.stop_ids or length == rules.max_new_tokens)
    ]
    scored = [(score_of(total_of(model, ids, rules), len(ids), rules), ids) for ids in texts]
    return sorted((pair for pair in scored if pair[0] > -math.inf), reverse=True)


def slow_search(model, rules):
    """(score, ids) of each finished text, best first."""
    live, done = [(0.0, [])], []
    for length in range(1, rules.max_new_tokens + 1):
        grown = [(total + p, [*ids, t]) for total, ids in live for t, p in enumerate(next_logprobs(model, ids, rules))]
        grown = sorted((pair for pair in grown if pair[0] > -math.inf), key=lambda pair: -pair[0])
        live = []
        for rank, (total, ids) in enumerate(grown[: max(2, 1 + len(rules.stop_ids)) * rules.width]):
            if ids[-1] in rules.stop_ids or length == rules.max_new_tokens:
                if rank < rules.width:
                    done.append((score_of(total, length, rules), ids))
            elif len(live) < rules.width:
                live.append((total, ids))
        if rules.early_stopping and len(done) >= rules.width:
            break
    return sorted(done, reverse=True)


def assert_ranking(found, expected):
    assert [text.token_ids for text in found] == [ids for _, ids in expected]
    assert [text.score for text in found] == pytest.approx([score for score, _ in expected], abs=1e-4, rel=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_beam_equals_exhaustive_search(seed):
    model = Babbler(5, seed)
    rules = random_rules(seed, width=125, max_new_tokens=3, early_stopping=False)
    assert_ranking(searched(model, rules)[1], every_text(model, rules))


def test_the_search_equals_a_slow_loop_that_never_gives_up_on_a_beam():
    for seed in range(300):
        model, rules = Babbler(6, seed), random_rules(seed)
        found = [text for text in searched(model, rules)[1] if text.finish_reason != "blocked"]
        assert_ranking(found[: rules.width], slow_search(model, rules)[: rules.width])


def test_each_fate_agrees_with_its_numbers():
    seen = set()
    for seed in range(200):
        model, rules = Babbler(6, seed), random_rules(seed)
        paths = {None: []}
        for step in searched(model, rules)[0]:
            paths = {at: [*paths[it.parent], it.id] for at, it in enumerate(step.extensions)}
            ranked = [it for it in step.extensions if it.rank]
            assert [it.rank for it in ranked] == list(range(1, len(ranked) + 1))
            assert [it.total for it in ranked] == sorted((it.total for it in ranked), reverse=True)
            for it, ids in zip(step.extensions, paths.values(), strict=True):
                check_fate(it, ids, step, rules, total_of(model, ids, rules))
                seen.add(it.fate)
    assert seen == {"kept", "finished", "pruned", "blocked"}


def check_fate(it, ids, step, rules, total):
    stops, at_limit = it.id in rules.stop_ids, len(ids) == rules.max_new_tokens
    assert it.why.lower().startswith(it.fate)
    assert decimal(it.total) in it.why
    assert total == (-math.inf if it.fate == "blocked" else pytest.approx(it.total, abs=1e-4))
    if it.fate == "blocked":
        assert f"“{Letters().decode([*PROMPT, *ids][-rules.no_repeat_ngram_size :])}”" in it.why
    elif stops or at_limit:
        assert it.fate == ("finished" if it.rank <= rules.width else "pruned")
    else:
        ahead = sum(other.id not in rules.stop_ids for other in step.extensions[: it.rank - 1])
        assert it.fate == ("kept" if ahead < rules.width else "pruned")
    if it.fate == "pruned":
        rivals = step.extensions if stops or at_limit else [other for other in step.extensions if other.fate == "kept"]
        assert it.margin == pytest.approx(rivals[rules.width - 1].total - it.total)
        assert f"ranks {it.rank}," in it.why
        assert f"{it.margin:.3g} below" in it.why


def test_each_final_score_is_worked_out_and_points_to_its_node():
    for seed in range(60):
        model, rules = Babbler(6, seed), random_rules(seed)
        steps, ranking = searched(model, rules)
        for text in ranking:
            ids, node = text.token_ids, steps[text.length - 1].extensions[text.node]
            assert text.score == text.total / text.divisor == pytest.approx(score_of(text.total, len(ids), rules))
            assert (node.id, node.total) == (ids[-1], text.total)
            raw = [plain.log_softmax(model.row([*PROMPT, *ids[:at]]))[token] for at, token in enumerate(ids)]
            assert text.logprobs == pytest.approx(raw, abs=1e-5)
            assert text.text == Letters().decode([token for token in ids if token not in rules.stop_ids])


def test_the_greedy_path_is_followed_in_the_passes_of_the_search():
    for seed in range(60):
        model, rules = Babbler(6, seed), random_rules(seed)
        shadow = GreedyShadow(model, PROMPT, rules)
        steps, ranking = searched(shadow, rules)
        path, greedy = shadow.finish(), []
        while len(greedy) < rules.max_new_tokens and rules.stop_ids.isdisjoint(greedy):
            if max(row := next_logprobs(model, greedy, rules)) == -math.inf:
                break
            greedy.append(row.index(max(row)))
        assert path.ids == greedy
        assert len(model.calls) == max(len(steps), len(greedy) + path.stuck)
        assert ranking == searched(model, rules)[1]


def test_any_text_is_told_where_it_was_lost_and_whose_fault_that_was():
    verdicts = set()
    for seed in range(25):
        model, rules = Babbler(5, seed), random_rules(seed, max_new_tokens=3, no_repeat_ngram_size=0)
        steps, ranking = searched(model, rules)
        outcome, survivors, paths = Outcome(Letters(), PROMPT, rules, steps, ranking), [], {None: []}
        for step in steps:
            paths = {at: [*paths[it.parent], it.id] for at, it in enumerate(step.extensions)}
            survivors += [paths[at] for at, it in enumerate(step.extensions) if it.fate != "pruned"]
        for score, ids in every_text(model, rules)[:20]:
            report = outcome.report(follow(model, PROMPT, ids, rules))
            lost = next((at for at in range(min(len(ids), len(steps))) if ids[: at + 1] not in survivors), None)
            beaten = "search_error" if score > ranking[0].score else "model_error"
            assert (report.lost_at, report.verdict) == (lost, "won" if ids == ranking[0].token_ids else beaten)
            assert report.score == pytest.approx(score, abs=1e-4)
            if lost is not None:
                line = steps[lost].finish_cut if ids[lost] in rules.stop_ids else steps[lost].cut
                assert report.margin == pytest.approx(line - total_of(model, ids[: lost + 1], rules), abs=1e-4)
                assert f"at step {lost + 1}," in report.why
            verdicts.add(report.verdict)
    assert verdicts == {"won", "search_error", "model_error"}


def test_an_unfinished_text_is_called_hopeless_only_if_no_ending_could_win():
    hopeless = 0
    for seed in range(25):
        model, rules = Babbler(5, seed), random_rules(seed, max_new_tokens=3, no_repeat_ngram_size=0)
        steps, ranking = searched(model, rules)
        outcome, texts = Outcome(Letters(), PROMPT, rules, steps, ranking), every_text(model, rules)
        for first in set(range(5)) - rules.stop_ids:
            if outcome.report(follow(model, PROMPT, [first], rules)).verdict == "model_error":
                assert max(score for score, ids in texts if ids[0] == first) <= ranking[0].score + 1e-5
                hopeless += 1
    assert hopeless > 10
