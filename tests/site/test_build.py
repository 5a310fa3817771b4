"""`playground site`, on a toy lesson. tests/ui/test_site.py opens what it writes."""

import json
import math
import shutil

import pytest

import playground
from playground.cli import main
from playground.lessons.lesson_file import read_lesson
from playground.lessons.shelf import LESSONS
from playground.runs.requests.parsing import validate
from playground.site.controls import controls_of
from playground.site.recording import Recorder
from playground.site.sources import sources_digest
from tests.site.course import TOY_LESSON, own_lessons


@pytest.fixture
def build(tmp_path_factory, tmp_path, monkeypatch, capsys):
    def run(*flags, **lessons):
        lessons = lessons or {"toy": TOY_LESSON}
        own_lessons(monkeypatch, tmp_path_factory.mktemp("lessons"), **lessons)
        status = main(["site", str(tmp_path), "--no-examples", "--lessons", *lessons, *flags])
        return status, "".join(capsys.readouterr())

    return run


def recordings(folder):
    cards = json.loads((folder / "course.json").read_bytes())["lessons"]
    return {card["id"]: json.loads((folder / card["request"]["recording"]).read_bytes()) for card in cards}


@pytest.mark.parametrize("file", sorted(LESSONS.glob("*.toml")), ids=lambda file: file.stem)
def test_a_shipped_lessons_controls_reach_its_solution_among_several_tries(file):
    lesson = read_lesson(file)
    joint = {it.name: it for it in controls_of(lesson) if it.joint}
    start, solution = (it.model_dump(mode="json") for it in (lesson.start, lesson.solution))
    for name in lesson.script.challenge.solution:
        assert start[name] in joint[name].values
        assert solution[name] in joint[name].values
    assert 5 <= math.prod(len(it.values) for it in joint.values()) <= 400


def test_every_position_holds_the_real_run_and_its_verdict(build, tmp_path):
    assert build()[0] == 0
    [recording] = recordings(tmp_path).values()
    controls = {it["name"]: it for it in recording["controls"]}
    assert list(controls) == ["prompt", "max_new_tokens", "no_repeat_ngram_size"]  # dry_base does nothing alone
    assert controls["prompt"]["values"] == ["a", "<i>y</i>", "b"]
    for position in recording["positions"]:
        trace = playground.run(recording["start"] | position["at"]).model_dump(mode="json")
        assert recording["start"] | position["request"] == trace["request"]
        assert json.loads((tmp_path / position["result"]).read_bytes())["steps"] == trace["steps"]
        assert position["verdict"]["passed"] == (position["at"] == {"prompt": "b", "max_new_tokens": 6})


def test_a_stopped_build_goes_on_and_only_what_changed_is_recorded_again(build, tmp_path, monkeypatch):
    other = TOY_LESSON.replace("Done in", "Finished in")
    record = Recorder.lesson

    def stopping(self, lesson):
        if lesson.id == "two":
            raise KeyboardInterrupt
        return record(self, lesson)

    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "lesson", stopping)
        assert build(one=TOY_LESSON, two=other)[0] == 130
    assert "Made 1 recording and kept 1" in build(one=TOY_LESSON, two=other)[1]

    (tmp_path / "CNAME").write_text("mine")
    (tmp_path / "js/site/main.js").write_text("old")
    assert "Made 0 recordings and kept 2" in build(one=TOY_LESSON, two=other)[1]
    assert (tmp_path / "js/site/main.js").read_text(encoding="utf-8") != "old"

    assert "Made 1 recording and kept 1" in build(one=TOY_LESSON, two=other.replace("Finished", "Over"))[1]
    assert "Over in 6." in [it["verdict"]["message"] for it in recordings(tmp_path)["two"]["positions"]]
    assert len(list((tmp_path / "recordings").iterdir())) == 2
    assert (tmp_path / "CNAME").read_text() == "mine"

    shutil.rmtree(tmp_path / "results")
    assert "Made 1 recording and kept 0" in build(one=TOY_LESSON)[1]


def test_a_model_that_is_saved_again_needs_a_new_recording(tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "mine.toml").write_text('source = "./weights"\nkind = "causal"\n')
    request = validate({"kind": "sample", "model": str(tmp_path / "mine.toml"), "prompt": "a"})
    digests = []
    for weights in (b"1", None, b"22"):
        if weights:
            (tmp_path / "weights/model.safetensors").write_bytes(weights)
        digests.append(sources_digest("", [request], lambda *_: None))
    assert digests[0] == digests[1] != digests[2]


def test_a_teachers_own_stage_is_recorded_again_once_it_is_edited(build, tmp_path, tmp_path_factory, monkeypatch):
    file = tmp_path_factory.mktemp("stages") / "mine.py"
    lesson = TOY_LESSON.replace('preset = "greedy"', 'preset = "greedy"\nstages = { turn = {} }')
    monkeypatch.setenv("PLAYGROUND_STAGES", str(file))
    texts = []
    for body in ("logits", "logits.masked_fill((logits == logits.max()) & (logits.isfinite().sum() > 1), -99)"):
        file.write_text(f"import playground\n\n@playground.stage\ndef turn(logits):\n    return {body}\n")
        assert "Made 1 recording" in build(toy=lesson)[1]
        result = json.loads((tmp_path / recordings(tmp_path)["toy"]["own"]["result"]).read_bytes())
        texts.append(result["outputs"][0]["text"].split()[0])
    assert texts == ["<i>y</i>", "b"]


def test_a_folder_that_is_not_its_own_is_left_alone(build, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    status, said = build()
    assert (status, [file.read_text() for file in tmp_path.iterdir()]) == (2, ["mine"])
    assert "already holds something else" in said


@pytest.mark.parametrize(
    ("flags", "lesson", "words"),
    [
        (["03-temprature"], TOY_LESSON, "Did you mean 03-temperature?"),
        (["--playground", "javascript:alert(1)"], TOY_LESSON, "--playground must be a web address"),
        ([], TOY_LESSON.replace("length == 6", "length == 600"), "lesson toy: its solution fails"),
    ],
    ids=["lesson", "address", "solution"],
)
def test_a_refusal_names_the_fault(build, tmp_path, flags, lesson, words):
    status, said = build(*flags, toy=lesson)
    assert status == 2
    assert words in said
    assert not (tmp_path / "index.html").exists()


def test_a_bad_attempt_is_named(tmp_path):
    (file := tmp_path / "toy.toml").write_text(TOY_LESSON.replace("[{ prompt =", "[{ promt ="), encoding="utf-8")
    with pytest.raises(playground.PlaygroundError, match=r"attempt 1: .*Did you mean prompt"):
        read_lesson(file)
