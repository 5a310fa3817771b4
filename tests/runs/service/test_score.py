import pytest

from playground.errors import PlaygroundError
from playground.runs.kinds.score import job as score
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.runs.service.asking import answer, ask, turns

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


def test_a_block_ends_early_when_its_texts_are_long_and_the_results_are_the_same(monkeypatch):
    fields = {"prompts": list("abcdefghij"), "candidates": ["x" * 50, "y" * 50], "block_size": 1000}
    whole, held, scorer = ask("score", **fields), [], score.score

    def noted(model, questions, *rest):
        held.append(len(questions))
        return scorer(model, questions, *rest)

    monkeypatch.setattr(score, "score", noted)
    monkeypatch.setattr(score, "BLOCK_TOKENS", 250)
    found = [it.logprobs for it in ask("score", **fields).outputs]
    assert found == [pytest.approx(it.logprobs, abs=1e-3) for it in whole.outputs]
    assert held == [3, 3, 3, 1]


def test_progress_moves_within_one_context():
    told = []
    request = parse({"kind": "score", "prompts": ["a", "b"], "candidates": ["x" * 200, "y" * 200], "block_size": 1})
    run_to_end(request, Caller(progress=lambda *report: told.append(report)))
    first = [share for message, share in told if message == "Scored 0 of 2"]
    assert first == pytest.approx([0, 128 / 800, 256 / 800, 384 / 800])


def test_stop_is_heard_while_one_contexts_candidates_are_tokenised(monkeypatch):
    caller, tokenised, joined = Caller(), [], score.joined

    def noted(loaded, context, endings, **options):
        tokenised.extend(endings)
        caller.cancelled.set()
        return joined(loaded, context, endings, **options)

    monkeypatch.setattr(score, "joined", noted)
    request = parse({"kind": "score", "prompts": ["a"], "candidates": [str(number) for number in range(64)]})
    assert not run_to_end(request, caller).complete
    assert len(tokenised) == score.CANDIDATES_AT_ONCE


def test_many_candidates_start_from_the_start_token_even_if_neighbours_share_a_first_one():
    candidates = ["a1", "a2", "a3", "a4", "b1", "b2"]
    assert shares(candidates, prompts=[""]) == pytest.approx(shares(candidates, prompts=["<|im_end|>"]))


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


@pytest.mark.parametrize("candidates", [["Paris", "Paris is far"], ["Paris"], ["Paris", "Rome"]])
@pytest.mark.parametrize("context", [{"prompt": "It is:"}, {"prompt": ""}, {"messages": turns("Where?")}])
def test_each_answer_has_its_own_sum_whatever_the_others_begin_with(candidates, context):
    [(name, value)] = context.items()
    output = answer("score", candidates=candidates, **{"prompts" if name == "prompt" else "conversations": [value]})
    for candidate in candidates:
        alone = answer("text", **context, text=candidate).logprobs
        assert output.own_logprobs[candidate] == pytest.approx(sum(alone), abs=1e-3)
        assert output.own_tokens[candidate] == len(alone)
    assert (output.tokens["Paris"] == 0) == ("Rome" not in candidates)


def test_an_answers_own_sum_is_the_same_when_its_context_is_cropped():
    cropped, short = (answer("score", prompts=["y" * size], candidates=["ab", "abc"]) for size in (600, 509))
    assert cropped.own_tokens == short.own_tokens == {"ab": 2, "abc": 3}
    assert cropped.own_logprobs == pytest.approx(short.own_logprobs, abs=1e-3)


def test_spaces_are_added_for_each_prompt_by_itself():
    prompts, candidates = ["It is", "It is ", "It is\n"], ["Paris", " Rome"]
    found = [it.probabilities for it in ask("score", prompts=prompts, candidates=candidates, add_spaces=True).outputs]
    spaced = shares([" Paris", " Rome"], prompts=["It is"])
    expected = [spaced, spaced, shares(candidates, prompts=["It is\n"])]
    assert found == [pytest.approx(dict(zip(candidates, row, strict=True)), rel=1e-2) for row in expected]


def test_a_given_text_gets_its_space_only_when_asked():
    bare, added, typed = (
        answer("text", prompt="It is", text=text, add_spaces=add).token_ids
        for text, add in (("Париж", False), ("Париж", True), (" Париж", False))
    )
    assert bare != added == typed
