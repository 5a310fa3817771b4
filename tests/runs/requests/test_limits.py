import pytest

from playground.errors import PlaygroundError
from playground.runs.requests import parse
from playground.runs.requests.parsing import validate


def score(contexts=1, candidates=1):
    return {"kind": "score", "prompts": ["a"] * contexts, "candidates": list(map(str, range(candidates)))}


def compare(seeds, tokens):
    return {"kind": "compare", "runs": {"a": {"kind": "sample", "max_new_tokens": tokens}}, "seeds": [*range(seeds)]}


def chat(size):
    return {"kind": "beam", "messages": [{"role": "user", "content": "a" * n} for n in (size - 5, 5)]}


@pytest.mark.parametrize(
    ("make", "most", "words"),
    [
        (lambda n: {"kind": "sample", "prompt": "a" * n}, 100_000, "prompt.*100,000"),
        (chat, 100_000, "messages.*100,000"),
        (lambda n: {"kind": "infill", "prefix": "a" * (n - 9), "suffix": "b" * 9}, 100_000, "prefix.*100,000"),
        (lambda n: {"kind": "sample", "max_new_tokens": n}, 2048, "max_new_tokens.*2,048"),
        (lambda n: {"kind": "sample", "n": n}, 32, "n is 33.*32"),
        (lambda n: {"kind": "sample", "n": 32, "max_new_tokens": n}, 512, "n times max_new_tokens.*16,384"),
        (lambda n: {"kind": "beam", "max_new_tokens": n}, 256, "max_new_tokens.*256"),
        (lambda n: {"kind": "beam", "beam_width": n}, 16, "beam_width.*16"),
        (lambda n: {"kind": "distribution", "generated": [1] * n}, 2048, "generated.*2,048"),
        (lambda n: {"kind": "distribution", "watch": [1] * n}, 1000, "watch.*1,000"),
        (lambda n: score(candidates=n), 64, "candidates.*64"),
        (lambda n: score(contexts=n), 1000, "prompts.*1,000"),
        (lambda n: compare(1, n), 2048, "max_new_tokens.*2,048"),
        (lambda n: compare(n, 2048), 8, "all runs.*16,384"),
    ],
)
def test_a_limit_can_be_reached_but_not_passed(make, most, words):
    parse(make(most))
    with pytest.raises(PlaygroundError, match=words):
        parse(make(most + 1))


def test_an_absurd_size_is_refused_with_the_real_limit():
    with pytest.raises(PlaygroundError, match=r"max_new_tokens is enormous.*2,048"):
        parse({"kind": "sample", "max_new_tokens": 10**40})


def test_a_huge_or_endless_structure_is_refused_before_its_entries_are_checked():
    endless = []
    endless.append(endless)
    for conversations in ([[None] * 1000] * 1000, endless):
        with pytest.raises(PlaygroundError, match=r"conversations.*300,000 entries"):
            parse({"kind": "score", "conversations": conversations})


def test_too_many_trials_are_refused_before_they_are_planned():
    with pytest.raises(PlaygroundError, match="512"):
        parse(compare(32, 1) | {"prompts": ["a"] * 32})


def test_pasted_texts_count_towards_a_comparison():
    with pytest.raises(PlaygroundError, match="16,384"):
        parse({"kind": "compare", "runs": {"a": {"kind": "text", "text": "word " * 1000}}, "prompts": ["a"] * 32})


def test_the_host_can_change_a_limit(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_N", "40")
    assert parse({"kind": "sample", "n": 40}).n == 40
    with pytest.raises(PlaygroundError, match="PLAYGROUND_MAX_N"):
        parse({"kind": "sample", "n": 41})


def test_a_stored_request_opens_whatever_the_limits():
    assert validate({"kind": "sample", "n": 100}).n == 100
