import pytest

import playground
from playground.cli import main
from playground.decoding.stages.own.files import load
from playground.errors import PlaygroundError
from playground.lessons.homework.check_decoder import check_decoder, decoder_to_check
from playground.paths import ASSETS

GREEDY = """
import playground

@playground.decoder
def greedy(model, prompt, limit: int = 20):
    ids = []
    while len(ids) < min(limit, model.max_new_tokens) and not set(ids) & model.stop_ids:
        ids.append(int(model.logprobs(prompt + ids).argmax()))
    return [ids]
"""
BEAM = """
import playground

@playground.decoder
def beam(model, prompt, beam_width: int = 4):
    live, done = [(0.0, [])], []
    while live:
        longer = []
        for total, ids in live:
            longer += [(total + it, ids + [token]) for token, it in enumerate(model.logprobs(prompt + ids).tolist())]
        best = sorted(longer, reverse=True)[:beam_width]
        done += [it for it in best if it[1][-1] in model.stop_ids or len(it[1]) == model.max_new_tokens]
        live = [it for it in best if it not in done]
    return [ids for _, ids in sorted(done, reverse=True)]
"""


@pytest.fixture
def marked(tmp_path):
    def mark(against, old="", new=""):
        source = {"greedy": GREEDY, "beam": BEAM}[against]
        assert old in source
        (file := tmp_path / "mine.py").write_text(source.replace(old, new) if old else source)
        return check_decoder(decoder_to_check(load(file), against), against)

    return mark


@pytest.mark.parametrize(
    "solution",
    [
        ("greedy",),
        ("greedy", "[ids]", "[[it for it in ids if it not in model.stop_ids]]"),
        ("beam",),
        ("beam", "sorted(longer,", "sorted(longer + done,"),  # Finished texts keep their places, as in some books.
    ],
)
def test_a_right_solution_agrees(marked, solution):
    assert marked(*solution).outcome == "agrees"


@pytest.mark.parametrize(
    ("mistake", "words", "most_lines"),
    [
        (("greedy", "[ids]", "[prompt + ids]"), "without the prompt", 1),
        (("greedy", " and not set(ids) & model.stop_ids", ""), "after its stop token", 1),
        (("greedy", "min(limit, model.max_new_tokens)", "limit"), "after the length limit", 1),
        (("beam", "[:beam_width]", "[:beam_width + 1]"), "Yours is likelier", 2),
        (("beam", "[:beam_width]", "[:min(beam_width, 2)]"), "You wrote", 4),
        (("beam", "total + it", "it"), "You wrote", 2),
        (("beam", "while live:", "while live and not done:"), "You wrote", 2),
        (("beam", "sorted(done,", "sorted(done, key=lambda it: it[0] / len(it[1]),"), "You wrote", 2),
    ],
)
def test_a_usual_mistake_is_shown_on_a_small_table_where_it_really_goes_wrong(marked, mistake, words, most_lines):
    report = marked(*mistake)
    assert (report.outcome, words in report.message) == ("differs", True)
    lines = [it for it in report.case.split("; ") if ":" in it]
    settings = dict(it.split(" = ") for it in report.case.split("; ") if "=" in it)
    assert len(lines) <= most_lines
    request = {"kind": "beam", "table": "\n".join(lines), "prompt": "Go", "length_penalty": 0, "early_stopping": False}
    right = playground.run(request | {"beam_width": 1} | settings).outputs[0]
    assert f"the reference “{' '.join(map(str.strip, right.tokens))}”" in report.message


def test_one_that_never_ends_fails_or_borrows_our_search_gets_no_mark(marked):
    endless = marked("beam", "while live:", "while model.logprobs(prompt) is not None:")
    assert (endless.outcome, "stopped after 300 model calls" in endless.message) == ("error", True)
    assert "line 8 of mine.py: NameError" in marked("greedy", "prompt + ids", "promt + ids").message
    ours = "from playground.decoding.beam.scoring import BeamRules; BeamRules(1, 1).divisor(1); ids = []"
    assert marked("greedy", "ids = []", ours).outcome == "borrowed"


@pytest.mark.parametrize("against", ["greedy", "beam"])
def test_a_starter_runs_and_earns_no_mark_as_it_is(against):
    report = check_decoder(decoder_to_check(load(ASSETS / "homework" / f"{against}.py"), against), against)
    assert (report.outcome, report.message.endswith("Your text stops before its end.")) == ("differs", True)


def test_each_exercise_finds_its_own_decoder_in_a_file(tmp_path):
    (file := tmp_path / "both.py").write_text(GREEDY + BEAM)
    assert [decoder_to_check(load(file), it).name for it in ("greedy", "beam")] == ["greedy", "beam"]
    with pytest.raises(PlaygroundError, match="beam_width: int = 4"):
        decoder_to_check(load(ASSETS / "homework/greedy.py"), "beam")


def test_the_command_shows_both_trees_as_the_manual_does(tmp_path, capsys):
    (file := tmp_path / "beam.py").write_text(BEAM.replace("while live:", "while live and not done:"))
    assert main(["check", str(file), "--against", "beam"]) == 1
    assert capsys.readouterr().out in (ASSETS.parent / "docs/search.md").read_text(encoding="utf-8")
