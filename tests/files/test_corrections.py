import pytest

from playground.files.links import make_link, read_link
from tests.traces import FROZEN

QUESTION, REPLY = {"role": "user", "content": "Is 1 < 2 > 0?"}, {"role": "assistant", "content": "It is"}
NAMING = {"role": "user", "content": "What does <|im_end|> mean?"}
PLAIN = {"kind": "sample", "prompt": "<|im_end|>"}
DRY = PLAIN | {"dry_multiplier": 0.8}
COMPARE = {"kind": "compare", "prompts": ["Hi"], "runs": {"A": {"kind": "sample"}}}


def notices(version, request, **more):
    _, _, content = make_link({"tab": "chat", "request": request, **more}).partition(".")
    return read_link(f"{version}.{content}").notices


@pytest.mark.parametrize(
    ("asked", "change"),
    [
        (DRY, "DRY"),
        (DRY | {"kind": "distribution"}, "DRY"),
        (COMPARE | {"runs": {"A": {"kind": "sample"}, "B": {"kind": "sample", "dry_multiplier": 1}}}, "DRY"),
        (COMPARE | {"sweep": {"field": "dry_multiplier", "values": [0, 1]}}, "DRY"),
        ({"kind": "sample", "messages": [QUESTION, REPLY]}, "continues"),
        ({"kind": "score", "conversations": [[QUESTION], [QUESTION, REPLY]], "candidates": ["a", "b"]}, "continues"),
        ({"kind": "sample", "messages": [NAMING]}, "plain text"),
        (PLAIN | {"model": "my-phi3"}, "hosts add"),
    ],
)
def test_only_an_old_link_says_which_correction_affects_it(asked, change):
    [notice] = notices(1, asked)
    assert change in notice
    assert notices(2, asked) == ()


def test_a_correction_that_affects_only_branches_is_named_once():
    assert len(notices(1, PLAIN, branches=[DRY, DRY])) == 1


def test_an_old_link_that_no_correction_affects_has_no_notice():
    assert notices(1, PLAIN) == notices(1, {"kind": "sample", "messages": [QUESTION, REPLY, QUESTION]}) == ()
    assert read_link((FROZEN / "link.txt").read_text()).notices == ()
