import pytest

from playground.engines.running.masked import MaskedEngine
from playground.errors import PlaygroundError
from tests.runs.service.asking import answer, ask

CLS, SEP, MASK, THE, CAT, SAT = 1, 2, 3, 6, 7, 8


@pytest.fixture(autouse=True)
def read(small, monkeypatch):
    """Each input that the model is given."""
    inputs, logits = [], MaskedEngine.logits
    monkeypatch.setattr(MaskedEngine, "logits", lambda self, ids: inputs.append(list(ids)) or logits(self, ids))
    return inputs


def test_the_input_is_start_prefix_masks_suffix_end(read):
    output = answer("infill", prefix="the cat ", suffix="sat", missing_tokens=2)
    assert read[0] == [CLS, THE, CAT, MASK, MASK, SAT, SEP]
    assert output == answer("infill", prefix="the cat", suffix=" sat", missing_tokens=2)


def test_given_text_stays_as_typed_and_the_name_of_the_mask_is_just_text(read):
    output = answer("infill", prefix="中 🎲  [MASK]\n", suffix=", ${1+1}", missing_tokens=1, pins={})
    assert read[0].count(MASK) == 1
    assert output.text.startswith("中 🎲  [MASK]\n")
    assert output.text.endswith(", ${1+1}")


def test_several_gaps_are_filled_together_around_their_pins(read):
    trace = ask("infill", text="[gap 1] cat [GAP] sat", missing_tokens=2, pins={2: "the", 0: SAT})
    assert read == [[CLS, SAT, CAT, MASK, THE, SAT, SEP]]
    assert (trace.details.given, trace.details.gaps) == (["", " cat", " sat"], [1, 2])
    assert trace.outputs[0].token_ids[::2] == [SAT, THE]
    assert trace.outputs[0].text.startswith("sat cat")


def test_a_gap_that_is_all_pinned_needs_no_step():
    output = answer("infill", prefix="the", missing_tokens=2, pins={0: "cat", 1: "sat"})
    assert (output.text, output.remaining, output.finish_reason) == ("the cat sat", [], "stop")


@pytest.mark.parametrize(("pin", "words"), [("the cat", "2 tokens"), (" ", "0 tokens"), (MASK, "mask"), (383, "383")])
def test_a_pin_must_be_one_real_token(pin, words):
    with pytest.raises(PlaygroundError, match=f"pins.*{words}"):
        ask("infill", pins={0: pin})


def test_a_long_text_is_cropped_for_the_model_and_whole_in_the_result(read):
    trace = ask("infill", prefix="the " * 200 + "cat", suffix="sat", missing_tokens=1)
    assert (len(read[0]), read[0][-4:]) == (128, [CAT, MASK, SAT, SEP])
    assert trace.outputs[0].text.startswith("the " * 200 + "cat")
    assert "77 tokens" in trace.notices[0]


def test_gaps_too_far_apart_for_the_context_are_refused():
    with pytest.raises(PlaygroundError, match="128 tokens"):
        ask("infill", text="[gap] " + "the " * 200 + "[gap]")


def test_a_continuation_ends_with_its_end_token():
    output = answer("continue", prompt="the", block_size=3, pins={0: CAT, 1: SEP})
    assert (output.text, output.token_ids, output.remaining, output.finish_reason) == (
        "the cat",
        [CAT, SEP],
        [0],
        "stop",
    )


def test_the_window_never_outgrows_the_context(read):
    trace = ask("continue", prompt="the " * 200, window=500, max_new_tokens=5, block_size=4, steps=1, allow_eos=False)
    assert [(len(ids), ids[0], ids[-1], ids.count(MASK)) for ids in read] == [(128, CLS, SEP, 4), (128, CLS, SEP, 1)]
    assert (len(trace.outputs[0].token_ids), trace.outputs[0].finish_reason, len(trace.notices)) == (5, "length", 2)


def test_gaps_side_by_side_keep_the_space_between_their_words():
    assert answer("infill", text="the [gap 1] [gap 1] sat", pins={0: CAT, 1: THE}).text == "the cat the sat"


def test_a_gap_after_an_apostrophe_gets_no_space_in_the_text_or_in_its_tokens():
    trace = ask("infill", text="I don'[gap 1] the'[gap 1]", pins={0: "t"})
    assert trace.outputs[0].text.startswith("I don't the'")
    [cell] = trace.steps[0].cells
    assert not any(token.text.startswith(" ") for token in (trace.details.pins[0], cell, *cell.leaders))


def test_gaps_that_touch_are_spaced_as_one_gap_would_be():
    assert answer("infill", text="I don[gap 1][gap 1]", pins={0: "'", 1: "t"}).text == "I don't"
    assert answer("infill", text="the [gap 1][gap 1]", pins={0: ".", 1: CAT}).text.endswith(". cat")


@pytest.mark.parametrize("written", ["[gap two]", "[ gap 2]", "(gap 2)", "{GAP}", "[gaps 2]", "[gap 1.5]", "[gap 2"])
def test_a_gap_that_was_written_another_way_is_named(written):
    [notice] = ask("infill", text=f"the [gap 1] cat {written}").notices
    assert f"“{written}” as ordinary text" in notice
    with pytest.raises(PlaygroundError, match="has no gap") as refusal:
        ask("infill", text=f"the cat {written}")
    assert f"“{written}” is not one" in str(refusal.value)


def test_a_gap_is_named_where_none_can_be_marked_and_the_word_alone_is_not():
    assert "“[gap 2]”" in ask("infill", prefix="the [gap 2] cat").notices[0]
    assert "“[gap 2]”" in ask("continue", prompt="the [gap 2] cat", max_new_tokens=1).notices[0]
    assert ask("infill", text="mind the gap [gap 1] (gaping)").notices == []


def test_a_compared_filling_comes_with_the_text_around_its_gaps():
    run = {"kind": "infill", "text": "x" * 50 + " the [gap 2] cat [gap 1]."}
    [trial] = ask("compare", runs={"one": run}).steps
    assert trial.around == {0: "…" + "x" * 36 + " the", 2: " cat", 3: "."}
