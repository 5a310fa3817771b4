"""The lessons that ship, on their real models."""

import itertools
import re
import subprocess
import sys

import pytest

import playground
from playground.lessons import audit_lesson, check_challenge, lesson_cards
from playground.lessons.measures import MEASURES
from playground.lessons.shelf import LESSONS, lessons
from playground.runs.requests import parse
from playground.runs.requests.knobs import DEFAULT_ORDER

NAMES = sorted(file.stem for file in LESSONS.glob("*.toml"))
MANUAL = (LESSONS.parents[1] / "docs" / "teaching.md").read_text(encoding="utf-8")


def attempt(name, **changes):
    return check_challenge(name, playground.run(lessons()[name].start.model_dump() | changes))


@pytest.mark.parametrize("name", NAMES)
def test_the_text_is_true_and_the_solution_passes_where_the_lessons_own_run_does_not(name):
    assert audit_lesson(LESSONS / f"{name}.toml", playground.run) == []


TOY = {"model": None, "prompt": None}
DODGES = [
    ("01-tokens", {"prompt": "paris, paris, paris. The capital of France is"}, "gives the answer away"),
    ("01-tokens", {"prompt": "Thank you very"}, "is now “ much”"),
    ("01-tokens", TOY | {"probs": [1], "labels": [" Paris"]}, "source of text"),
    ("01-tokens", {"model": None, "table": "It: Paris 1", "prompt": "It"}, "source of text"),
    ("02-greedy-loops", {"prompt": "The Eiffel Tower is"}, "“Prompt” is not part"),
    ("02-greedy-loops", {"temperature": 0.3}, "“Temperature” is not part of this challenge. Set it back to 0,"),
    ("02-greedy-loops", {"max_new_tokens": 8}, "“Length limit”"),
    ("02-greedy-loops", {"stop": ["."]}, "“Stop strings”"),
    ("02-greedy-loops", {"force": {0: 260}, "repetition_penalty": 1.05}, "forced token"),
    ("02-greedy-loops", {"no_repeat_ngram_size": 10}, "still says"),
    ("02-greedy-loops", {"repetition_penalty": 1.2}, "choice number 4"),
    ("03-temperature", TOY | {"probs": [0.5, 0.5], "labels": [" America", "x"]}, "source of text"),
    ("03-temperature", {"top_k": 15}, "“Top-k”"),
    ("03-temperature", {"temperature": 1.3, "generated": [260]}, "straight after the prompt"),
    ("03-temperature", {"temperature": 1.3, "logit_bias": {260: 0.1}}, "“Logit bias”"),
    ("04-top-k-and-top-p", {"top_k": 40, "top_p": 1}, "“Top-k”"),
    ("04-top-k-and-top-p", {"top_p": 0.43, "prompt": "Yesterday I saw an"}, "“Prompt”"),
    ("05-min-p", {"temperature": 3, "top_k": 10}, "“Top-k”"),
    ("05-min-p", {"temperature": 3}, "survivors is 59"),
    ("06-order", {"top_k": 1}, "Top-k is 1."),
    ("06-order", {"top_k": 40, "top_p": 0.5}, "“Top-p”"),
    ("06-order", {"top_k": 40}, "In the order top-p, top-k, temperature, 4 tokens survive"),
    ("07-penalties", {"repetition_penalty": 1}, "which is off"),
    ("07-penalties", {"repetition_penalty": 1, "no_repeat_ngram_size": 8}, "a smaller number works"),
    ("07-penalties", {"repetition_penalty": 1, "no_repeat_ngram_size": 3, "penalty_scope": "output"}, "look at"),
    ("07-penalties", {"messages": [{"role": "user", "content": "Say: 10 times 10 is 100."}]}, "own prompt"),
    ("08-beam-search", {"beam_width": 1}, "had a width of 1"),
    ("08-beam-search", {"max_new_tokens": 8}, "“Length limit”"),
    ("08-beam-search", {"prompt": "Yesterday I saw a"}, "“Prompt”"),
    ("09-length-bias", {"length_penalty": 1}, "Go lower"),
    ("09-length-bias", {"length_penalty": 0.65}, "Go higher"),
    ("10-parallel-unmasking", {"steps": 2}, "“Steps”"),
    ("10-parallel-unmasking", {"pins": {1: " York"}}, "pinned token"),
    ("10-parallel-unmasking", {"prefix": "new york! I love"}, "gives the answer away"),
    ("10-parallel-unmasking", {"prefix": "", "suffix": "", "text": "New York is [gap 2]."}, "own gaps"),
    ("11-diverse-beams", {"beam_groups": 4, "diversity_penalty": 2}, "first words is 2. Go higher"),
    ("12-token-healing", {"heal_tokens": True, "prompt": "The United States of Ame"}, "Delete another letter"),
    ("12-token-healing", {"heal_tokens": True, "prompt": "The United States of America"}, "delete letters only"),
    ("13-constraints", {"regex": " 365 days"}, "gives the answer away"),
    ("14-distortion", {"choices": [" Chicago", " New York"]}, "“ New Delhi” is not among the choices"),
    ("15-mirostat", {"mirostat": 0, "max_new_tokens": 1}, "“Mirostat version” is not part"),
    ("16-contrastive-decoding", {"guidance_scale": 1}, "“Guidance scale”"),
    ("21-parallel-decoding", {"steps": 2}, "“Steps”"),
    ("21-parallel-decoding", {"texts": {"York": 1, "Diego": 1}, "text": "[gap 1]"}, "With one mask"),
    ("21-parallel-decoding", {"texts": {"New York": 1}}, "100% of the weight"),
    ("21-parallel-decoding", {"temperature": 0}, "“Temperature”"),
    ("22-order-as-temperature", {"texts": {"New York": 0.45, "San Diego": 0.55}}, "source of text"),
    ("22-order-as-temperature", {"policy": "ancestral"}, "both masks in one step"),
    ("22-order-as-temperature", {"policy": "random", "times": 3}, "“Runs”"),
    ("24-likeliest-text", {"max_new_tokens": 6}, "Try 18 or more"),
    ("25-two-temperatures", {"text_temperature": None}, "tick Compare the two"),
    ("25-two-temperatures", {"temperature": 5, "text_temperature": 1}, "“Temperature” is not part"),
    ("17-watermarks", {"watermark_key": 7}, "“Watermark key”"),
    ("17-watermarks", {"text": "A smile in a Caribbean mangrove"}, "do not just shorten it"),
    ("18-voting", {"texts": ["Ottawa", "Ottawa"], "n": 2}, "source of text"),
]


@pytest.mark.parametrize(("name", "changes", "words"), DODGES)
def test_a_dodge_or_a_near_miss_is_told_what_is_wrong(name, changes, words):
    verdict = attempt(name, **changes)
    assert not verdict.passed
    assert words in verdict.message


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("02-greedy-loops", {"no_repeat_ngram_size": 3, "seed": 7, "preset": "raw"}),
        ("03-temperature", {"temperature": 1.3, "draws": 1000, "why_not": ["Mexico"], "order": list(DEFAULT_ORDER)}),
        ("09-length-bias", {"length_penalty": 0.66}),
        ("10-parallel-unmasking", {"prefix": "I live in Brooklyn,", "check_clashes": True}),
    ],
)
def test_another_fair_solution_passes(name, changes):
    assert attempt(name, **changes).passed


@pytest.mark.parametrize("name", NAMES)
def test_the_sliders_can_reach_the_solution(name):
    lesson = lessons()[name]
    for field, value in lesson.script.challenge.solution.items():
        if extra := type(lesson.solution).model_fields[field].json_schema_extra:
            low, high, notch = extra["slider"]
            assert low <= value <= high
            assert (value - low) / notch == pytest.approx(round((value - low) / notch))


def test_every_file_gives_a_card_whose_request_is_complete():
    cards = lesson_cards()
    assert [card.id for card in cards] == NAMES
    assert {card.tab for card in cards} == {"chat", "sampler", "beam", "denoise", "speculate", "choose", "detect"}
    for card in cards:
        assert parse(card.request).model_dump(mode="json") == card.request


def test_the_lessons_fall_into_the_manuals_classes_in_order():
    classes = [list(cards) for _, cards in itertools.groupby(lesson_cards(), lambda card: card.topic)]
    assert len(classes) == 6
    for number, cards in enumerate(classes, 1):
        [section] = re.findall(rf"(?s)### Class {number}: {cards[0].topic}\n(.*?)\n##", MANUAL)
        assert re.findall(r"\| `(\d\d-[\w-]+)` \|", section) == [card.id for card in cards]


def test_no_one_place_holds_most_right_answers():
    answers = [card.answer for card in lesson_cards()]
    assert max(map(answers.count, answers)) < len(answers) / 2


def test_reading_the_lessons_loads_neither_torch_nor_gradio():
    code = "import sys, playground.lessons as it; assert it.lesson_cards() and not {'torch', 'gradio'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=LESSONS.parents[1])


def test_the_manuals_example_is_a_sound_lesson(tmp_path):
    [example] = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    (path := tmp_path / "example.toml").write_text(example, encoding="utf-8")
    assert audit_lesson(path, playground.run) == []


def test_the_manual_names_every_lesson_and_measure():
    assert [card.title for card in lesson_cards() if f"| {card.title} |" not in MANUAL] == []
    assert {name for names in MEASURES.values() for name in names} <= set(re.findall(r"`(\w+)[`(]", MANUAL))
