"""Pins as people type them, on a tokenizer that keeps a word's space in its token."""

import pytest

from playground.errors import PlaygroundError
from playground.runs.kinds.denoise.pins import pinned_tokens
from playground.runs.kinds.denoise.request import InfillRequest
from tests.runs.service.asking import ask

PIECES = ["water", " water", " milk", "mil", "k", " rose", ",", "t", " t", " don", "'t", "水"]


class Pieces:
    """As in ModernBERT, " milk" is one token, and "milk" is two."""

    def label(self, token):
        return PIECES[token]

    def encode(self, text):
        return [PIECES.index(text)] if text in PIECES else [PIECES.index("mil"), PIECES.index("k")]


def pinned(text, pins, **fields):
    request = InfillRequest(text=text, pins=pins, **fields)
    return {at: PIECES[token] for at, token in pinned_tokens(request, Pieces(), *request.layout()).items()}


@pytest.mark.parametrize(
    ("text", "pins", "last"),
    [
        ("a cup of [gap 3]", {1: "milk"}, " milk"),
        ("a cup of [gap 3]", {0: "rose", 1: "water"}, " water"),
        ("a cup of [gap 3]", {1: "water "}, " water"),
        ("a cup of [gap 3]", {1: ","}, ","),
        ("a cup of[gap 3]", {0: "water"}, " water"),
        ("[gap 3] is wet", {0: "water"}, "water"),
        ("I don'[gap 1]", {0: "t"}, "t"),
        ("tea ([gap 1])", {0: "water"}, "water"),
        ("tea [gap 1][gap 1]", {1: "water"}, " water"),
        ("一杯[gap 2]", {1: "水"}, "水"),
    ],
)
def test_a_typed_word_gets_the_space_that_its_place_needs(text, pins, last):
    assert pinned(text, pins, add_spaces=True)[max(pins)] == last


def test_a_word_is_taken_literally_unless_spaces_are_asked_for():
    assert pinned("a [gap 2]", {1: "water"}) == {1: "water"}
    with pytest.raises(PlaygroundError, match="“milk” is 2 tokens"):
        pinned("a [gap 2]", {1: "milk"})


@pytest.mark.parametrize(
    ("text", "pieces", "position", "left"),
    [
        ("a [gap 4]", [" milk", " rose", "water", ","], 2, [0, 3]),
        ("a [gap 4]", [" milk", " rose", "water", ","], 1, [0, 3]),
        ("a [gap 4]", [" milk", " rose", "water", ","], 3, [0, 1, 2]),
        ("a [gap 1] and ([gap 1])", [" rose", "water"], 0, [1]),
        ("a [gap 1] and ([gap 1])", [" rose", "water"], 1, [0]),
        ("I [gap 3]", [" don", "'t", " water"], 0, [2]),
        ("[gap 2]", ["水", "水"], 0, [1]),
    ],
)
def test_masking_a_word_again_frees_its_pieces_and_stays_within_its_gap(text, pieces, position, left):
    assert list(pinned(text, dict(enumerate(pieces)), unpin_word=position)) == left


def test_the_trace_names_the_tokens_that_were_pinned_in_the_end(small):
    trace = ask("infill", text="the [gap 2]", pins={0: "cat", 1: "sat"}, add_spaces=True, unpin_word=0)
    assert (trace.request.pins, trace.request.unpin_word) == ({1: trace.details.pins[1].id}, None)
    assert ask(**trace.request.model_dump()).outputs == trace.outputs


def test_only_a_pinned_word_can_be_masked_again():
    with pytest.raises(PlaygroundError, match="position 1, which has no pin"):
        InfillRequest(pins={0: "cat"}, unpin_word=1)
