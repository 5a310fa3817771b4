import pytest

from playground.errors import PlaygroundError
from tests.service.asking import answer, ask, turns

pytestmark = pytest.mark.usefixtures("small")


def shares(candidates, **fields):
    return list(answer("score", candidates=candidates, **fields).probabilities.values())


@pytest.mark.parametrize("fields", [{}, {"temperature": 3, "temperature_on": "token"}])
def test_it_does_not_matter_where_the_text_was_split(fields):
    def split(at):
        return shares([" the a"[at:] + end for end in ("x", "yz")], prompts=[" the a"[:at]], **fields)

    for at in range(6):
        assert split(at) == pytest.approx(split(6), rel=1e-3)


def test_candidates_that_share_nothing_start_from_the_start_token():
    assert shares(["a", "b"], prompts=[""]) == pytest.approx(shares(["a", "b"], prompts=["<|im_end|>"]))


def test_a_candidates_weight_is_the_probability_of_its_text():
    output = answer("score", conversations=[turns("Hi")], candidates=["Yes", "No 🎲"])
    for candidate, total in output.logprobs.items():
        assert total == pytest.approx(sum(answer("text", messages=turns("Hi"), text=candidate).logprobs), abs=1e-3)


def test_the_batch_size_changes_only_the_number_of_passes():
    fields = {"prompts": ["a", "bb", "ccc", "a", "e"], "candidates": ["x", "yz"]}
    one, five = ask("score", **fields, block_size=1), ask("score", **fields, block_size=5)
    assert [it.probabilities for it in one.outputs] == [
        pytest.approx(it.probabilities, abs=1e-4) for it in five.outputs
    ]
    assert (one.stats.forward_passes, five.stats.forward_passes) == (10, 2)


def test_a_long_prompt_loses_its_start():
    trace = ask("score", prompts=["x" * 50 + "y" * 510], candidates=["a", "bc"])
    assert list(trace.outputs[0].probabilities.values()) == pytest.approx(shares(["a", "bc"], prompts=["y" * 510]))
    assert "1 context outgrew" in trace.notices[0]


def test_a_long_conversation_loses_whole_turns():
    long, short = turns("old" * 200, "reply", "new", system="S"), turns("new", system="S")
    assert shares(["a", "b"], conversations=[long]) == pytest.approx(
        shares(["a", "b"], conversations=[short]), abs=1e-4
    )


def test_a_candidate_longer_than_the_context_is_refused():
    with pytest.raises(PlaygroundError, match=r"candidates.*512"):
        ask("score", prompts=["a"], candidates=["b", "c" * 600])
