"""Every sentence that says "would have", "because", "weakest", "won" or "faster" names the test that tries it."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
CLAIM = re.compile(r"\b(would have|because|weakest|won(?!['’]t)|faster)\b", re.IGNORECASE)
SCRIPT_PARTS = re.compile(
    r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`)""", re.DOTALL
)

PREVENTION = "test_prevention.py::test_each_answer_comes_true_on_a_toy"
SKIPPED = "test_tokens.py::test_a_skipped_stage_had_nothing_left_to_keep_and_changed_nothing"
UNLOOP = "test_unloop.py::test_each_answer_comes_true_on_a_toy"
ENDING = "test_beams.py::test_a_search_ends_for_the_reason_that_it_gives"

TRIED = {
    "would have prevented": PREVENTION,
    "What would have removed token": PREVENTION,
    "min-p that would have removed a token": PREVENTION,
    "the weakest setting that removes it": PREVENTION,
    "the weakest that ends the loop": UNLOOP,
    "the weakest penalty, DRY and n-gram block": UNLOOP,
    "would have removed every token": SKIPPED,
    "It won.": "test_beams.py::test_each_verdict_on_a_text_agrees_with_the_scores_of_all_texts",
    "because no live beam could still enter": ENDING,
    "because every extension that it ranked": ENDING,
    "because every next token": "test_beams.py::test_a_search_that_is_cornered_had_only_repeats_left",
    "because no live beam had a higher noisy sum": (
        "test_beams.py::test_a_stochastic_search_that_ends_early_draws_what_a_wider_one_draws_first"
    ),
    "won {} against": "test_comparisons.py::test_wins_and_losses_are_those_of_the_decoders_run_alone",
    "because nothing was guessed": "test_speculation.py::test_the_verdict_counts_the_passes_that_the_target_makes",
    "because {} {} saved": "test_speculation.py::test_the_best_case_and_the_price_of_a_guess_are_the_limits",
}
"""A part of each sentence, with its test."""

NO_CLAIM = {
    "cannot be embedded, because": "a refusal",
    "is not loaded, because its file has an error": "a refusal",
    "will come as Python lists": "a line of the host's log, about how vLLM was set up",
    "the faster way": "part of that line",
}
"""A part of each sentence that says nothing about a run, with what it is."""


def python_strings(source):
    """Without docstrings, and with {} for each value in an f-string."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:  # A node comes before its parts.
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def script_strings(source):
    for quoted in filter(None, SCRIPT_PARTS.findall(source)):
        yield re.sub(r"\$\{\w+ \? ", "{", quoted[1:-1])  # A variable that is called `won` is no word of the page.


def claims():
    files = [*ROOT.glob("playground/**/*.py"), *ROOT.glob("assets/js/**/*.js"), ROOT / "assets/intros.toml"]
    for file in files:
        if CLAIM.search(source := file.read_text(encoding="utf-8")):
            for string in (python_strings if file.suffix == ".py" else script_strings)(source):
                sentences = re.split(r"(?<=[.?]) ", string)
                yield from (it for it in sentences if " " in it and CLAIM.search(it))


def test_every_claim_is_listed_and_everything_listed_is_still_said():
    said, listed = set(claims()), [*TRIED, *NO_CLAIM]
    assert [sentence for sentence in said if not any(part in sentence for part in listed)] == []
    assert [part for part in listed if not any(part in sentence for sentence in said)] == []


def test_every_listed_test_exists():
    for file, name in (it.split("::") for it in TRIED.values()):
        assert f"\ndef {name}(" in (Path(__file__).parent / file).read_text(encoding="utf-8")
