import pytest
import torch
import transformers

from playground.decoding.stages.own.definition import Definition
from playground.decoding.stages.own.files import load
from playground.errors import PlaygroundError
from playground.lessons.homework.check import check, stage_to_check
from playground.lessons.homework.exercises import EXERCISES
from playground.lessons.homework.suite import RANDOM_CASES, suite
from playground.paths import ASSETS
from tests.lessons.homework.solutions import HEAD, RIGHT, source, stages_in


@pytest.fixture
def checked(tmp_path):
    return lambda against, text, *ties: check(stage_to_check(stages_in(text, tmp_path), against), against, *ties)


@pytest.mark.parametrize("against", RIGHT)
def test_a_right_answer_agrees_on_every_case(against, checked):
    report = checked(against, source(against), "keep")
    assert (report.outcome, report.case) == ("agrees", ""), report.message
    assert report.agreed == report.cases > RANDOM_CASES * 0.9


@pytest.mark.parametrize(
    ("against", "old", "new"),
    [
        ("top_p", "logits.softmax(-1)", "logits.double().softmax(-1)"),
        ("top_p", "total >= top_p", "total >= top_p - 1e-6"),
        ("top_p", "logits.masked_fill(p < last, -math.inf)", "(p * (p >= last)).log()"),
        ("min_p", "p < min_p * p.max()", "logits < logits.max() + math.log(min_p)"),
        ("temperature", "logits / temperature", "(logits / temperature).log_softmax(-1)"),
    ],
)
def test_rounding_and_a_shift_of_every_logit_cost_no_mark(against, old, new, checked):
    report = checked(against, source(against, old, new).replace("total >= top_p:", "total >= top_p - 1e-7:"))
    assert report.outcome == "agrees", (report.message, report.case)


def _by(processor, logits, history=()):
    return processor(torch.tensor([history], dtype=torch.long), logits[None])[0]


def typical_p(logits, typical_p: float = 0.9):
    return _by(transformers.TypicalLogitsWarper(typical_p), logits)


def epsilon(logits, epsilon_cutoff: float = 0.1):
    return _by(transformers.EpsilonLogitsWarper(epsilon_cutoff), logits)


def eta(logits, eta_cutoff: float = 0.1):
    return _by(transformers.EtaLogitsWarper(eta_cutoff), logits)


def no_repeat_ngram(logits, history, no_repeat_ngram_size: int = 2):
    return _by(transformers.NoRepeatNGramLogitsProcessor(no_repeat_ngram_size), logits, history)


def penalties(
    logits, history, repetition_penalty: float = 1, frequency_penalty: float = 0, presence_penalty: float = 0
):
    logits = _by(transformers.RepetitionPenaltyLogitsProcessor(repetition_penalty), logits, history)
    for token in set(history):
        logits[token] -= frequency_penalty * history.count(token) + presence_penalty
    return logits


@pytest.mark.parametrize("code", [typical_p, epsilon, eta, no_repeat_ngram, penalties])
def test_the_processors_of_transformers_would_get_the_mark(code):
    report = check(Definition.of(code), code.__name__)
    assert report.outcome == "agrees", (report.message, report.case)


@pytest.mark.parametrize("against", EXERCISES)
def test_most_cases_are_changed_by_the_built_in_stage(against):
    cases = suite(against)
    assert sum(answer != case.rows for case, answer in cases) > len(cases) / 3


MISTAKES = [
    ("temperature", "logits / temperature", "logits * temperature", "You multiplied by the temperature."),
    ("temperature", "logits / temperature", "(logits / temperature).softmax(-1)", "You returned probabilities."),
    ("temperature", "torch.arange(len(logits)) == logits.argmax()", "logits == logits.max()", "lowest id of a tie"),
    ("top_k", "logits < ranked", "logits <= ranked", "You dropped the k-th token itself."),
    ("top_k", "min(top_k, len(ranked)) - 1", "min(top_k, len(ranked) - 1)", "one place too many"),
    ("top_k", "= -math.inf", "= 0", "logit to 0"),
    ("top_k", "= -math.inf", "= -1e9", "does not remove it"),
    ("top_k", "return logits", "return logits.sort(descending=True).values", "in sorted order"),
    ("top_k", "logits < ranked[min(top_k, len(ranked)) - 1]", "logits.argsort(descending=True)[top_k:]", "split a tie"),
    ("top_p", "p < last", "p <= last", "You dropped the token that crosses p."),
    ("top_p", "total >= top_p", "total > top_p + 1e-6", "hold exactly p"),
    ("top_p", "p < last", "p < top_p", "own probability"),
    ("top_p", "p < last", "p.cumsum(0) - p >= top_p", "Sort them first."),
    ("min_p", "min_p * p.max()", "min_p", "with min_p itself"),
    ("min_p", "p < min_p * p.max()", "logits < min_p * logits.max()", "Compare probabilities."),
    ("min_p", "p < min_p", "p <= min_p", "exactly on the line"),
    ("mirostat", "self.mu -=", "self.mu +=", "moves the wrong way"),
    ("mirostat", "self.mu -=", "_ =", "never moves"),
    ("mirostat", "2 * mirostat_tau", "mirostat_tau", "starts at tau"),
    ("mirostat", "log2", "log", "in nats"),
    ("mirostat", "self.after[token] or ", "", "from before the cut"),
]


@pytest.mark.parametrize(("against", "old", "new", "words"), MISTAKES, ids=[it[-1] for it in MISTAKES])
def test_a_usual_mistake_is_named_on_a_small_case(against, old, new, words, checked):
    report = checked(against, source(against, old, new), "keep")
    assert report.outcome == "differs"
    is_about_ties = words in ("lowest id of a tie", "split a tie", "hold exactly p")
    assert checked(against, source(against, old, new)).outcome == ("agrees" if is_about_ties else "differs")
    assert words in report.message
    assert len(report.pairs) <= 4
    assert any(pair.yours != pair.reference for pair in report.pairs)


def test_the_case_and_its_bars_can_be_worked_by_hand(checked):
    report = checked("top_p", source("top_p", "p < last", "(p <= last) & (p < p.max())"))
    assert report.message == "You kept 1, the reference 2. You dropped the token that crosses p."
    assert report.case == "top_p = 0.9; logits = [2, 1]"
    best, other = report.pairs
    assert (best.yours, other.yours, other.differs, best.differs) == (1, None, True, False)
    assert (best.reference, other.reference) == pytest.approx((0.7311, 0.2689), abs=1e-4)  # e / (e + 1)


def test_a_mistake_that_needs_many_tokens_is_still_found(checked):
    report = checked("top_k", source("top_k", "min(top_k, len(ranked))", "min(top_k, len(ranked), 100)"))
    assert report.message.startswith("You kept 100, the reference 101.")


def test_an_exception_gives_its_line_its_case_and_what_was_printed(checked):
    text = source(
        "top_k",
        "    logits[logits < ranked[min(top_k, len(ranked)) - 1]]",
        "    print(ranked)\n    logits[logits < ranked[top_k - 1]]",
    )
    report = checked("top_k", text)
    assert report.outcome == "error"
    assert "line 9 of mine.py: IndexError" in report.message
    assert "larger than the vocabulary" in report.message
    assert (report.case, report.printed) == ("top_k = 3; logits = [2, 1]", "[2.0, 1.0]\n")


def test_code_that_goes_wrong_only_once_is_still_reported(checked):
    text = (
        source("min_p", "    p =", "    if not calls:\n        calls.append(1)\n        return -logits\n    p =")
        + "calls = []"
    )
    report = checked("min_p", text)
    assert (report.outcome, report.agreed) == ("differs", report.cases - 1)


def test_the_stage_is_chosen_by_its_knobs(tmp_path):
    both = source("top_p") + HEAD + RIGHT["top_k"].replace("mine", "other")
    assert stage_to_check(stages_in(both, tmp_path), "top_k").name == "other"
    with pytest.raises(PlaygroundError, match=r"`min_p: float = 0\.5`"):
        stage_to_check(stages_in(both, tmp_path), "min_p")
    with pytest.raises(PlaygroundError, match="mine and other could each"):
        stage_to_check(stages_in(both.replace("top_k", "top_p"), tmp_path), "top_p")


@pytest.mark.parametrize("against", ["temperature", "top_k", "top_p", "min_p", "mirostat"])
def test_a_starter_runs_and_earns_no_mark_as_it_is(against):
    report = check(stage_to_check(load(ASSETS / "homework" / f"{against}.py"), against), against)
    assert report.outcome == "differs"
    assert report.message.endswith("The logits came back unchanged.")


SORTED = (
    HEAD
    + """
def mine(logits, top_p=0.9, filter_value=-math.inf):
    p, order = logits.softmax(-1).sort(descending=True)
    total = p.cumsum(0)
    logits[order[{}]] = filter_value
    return logits
"""
)


@pytest.mark.parametrize(
    ("removed", "outcome"),
    [
        ("total - p > top_p", "agrees"),  # as in Llama's code
        ("1:][total[:-1] > top_p", "agrees"),
        ("int((total < top_p).sum()) + 1:", "agrees"),
        ("torch.searchsorted(total, top_p, right=True) + 1:", "agrees"),
        ("max(1, int((total < top_p).sum())):", "differs"),
        ("int((total < top_p).sum()) + 2:", "differs"),
    ],
)
def test_a_textbook_top_p_may_split_ties_unless_the_teacher_says_otherwise(removed, outcome, checked):
    report = checked("top_p", SORTED.format(removed))
    assert (report.outcome, "another way" in report.message) == (outcome, outcome == "agrees"), report
    assert "split a tie" not in report.message
    assert checked("top_p", SORTED.format(removed), "keep").outcome == "differs"


def test_the_top_p_of_transformers_gets_the_mark():
    def top_p(logits, top_p=0.9):
        return _by(transformers.TopPLogitsWarper(top_p), logits)

    assert check(Definition.of(top_p), "top_p").outcome == "agrees"


def test_dropping_a_whole_tie_is_no_rule_for_ties(checked):
    text = source("top_k", "logits < ranked[min(top_k, len(ranked)) - 1]", "(logits <= logits[:, None]).sum(0) > top_k")
    assert checked("top_k", text).outcome == "differs"


@pytest.mark.parametrize(
    ("against", "old", "new"),
    [("temperature", "temperature: float = 0.7", "temperature=1"), ("top_k", "top_k: int = 40", "top_k=40")],
)
def test_a_knob_needs_no_type(against, old, new, checked):
    assert checked(against, source(against, old, new)).outcome == "agrees"


@pytest.mark.parametrize(
    "call",
    [
        "playground.top_k_mask_logits(logits[None], top_k)[0]",
        "getattr(playground, 'top_k' + '_mask_logits')(logits[None], top_k)[0]",
        "__import__('playground.decoding.stages.top_k', fromlist=['TopK']).TopK(top_k)(logits[None], [])[0]",
    ],
)
def test_a_call_of_our_own_code_earns_no_mark(call, checked):
    report = checked("top_k", f"{HEAD}\ndef mine(logits, top_k=40):\n    return {call}")
    assert (report.outcome, report.agreed) == ("borrowed", report.cases)
