"""`playground train`, and the model that it makes."""

import re
import signal
from pathlib import Path

import pytest

import playground
from playground.cli import main
from playground.cli.train import loss_curve
from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.engines.training.trainer import Trainer
from playground.errors import PlaygroundError
from playground.ui.menu import Menu

SUMS = [f"{a} plus {b} is {a + b}" for a in range(5, 10) for b in range(5, 10)]
PARITIES = [f"{a} is {'odd' if a % 2 else 'even'}" for a in range(10, 19)]


@pytest.fixture
def train(host, tmp_path):
    def train(content="a b\nc d\n", *flags, out=tmp_path / "model"):
        file = tmp_path / "lines.txt"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return main(["train", str(file), "--out", str(out), "--steps=2", *flags])

    return train


@pytest.fixture
def ctrl_c(monkeypatch):
    """Once called, Ctrl-C is pressed in the third step of every training."""
    real = Trainer.train

    def interrupted(self, steps):
        for step, loss in enumerate(real(self, steps), 1):
            if step == 3:
                signal.raise_signal(signal.SIGINT)
            yield loss

    return lambda: monkeypatch.setattr(Trainer, "train", interrupted)


def written(folder, kind="infill", **fields):
    return playground.run({"kind": kind, "model": str(folder), "temperature": 1} | fields).outputs[0]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def texts(folder):
    return catalogue().find(str(folder), trusted=True).texts


@pytest.mark.slow
def test_a_trained_model_fills_and_continues_lines_of_several_lengths(train, tmp_path, capsys):
    assert train("\n".join(SUMS + PARITIES), "--steps=400") == 0
    known = [int(found) for found in re.findall(r"(\d+) in the file", capsys.readouterr().out)]
    assert known[0] < 80 < 90 <= known[-1]

    folder = tmp_path / "model"
    for gap, lines in ((5, SUMS), (3, PARITIES)):
        filled = [written(folder, text=f"[gap {gap}]", policy="random", seed=seed).text for seed in range(30)]
        assert sum(text in lines for text in filled) >= 27
        assert len(set(filled)) >= 6
    assert written(folder, text="9 plus [gap 1] is 17", temperature=0).text == "9 plus 8 is 17"
    assert written(folder, prefix="", suffix="plus 9 is 18", missing_tokens=1, temperature=0).text == "9 plus 9 is 18"
    # In one step, even the perfect denoiser guesses the parity. In three, it makes no error.
    request = {"kind": "tally", "text": "[gap 3]", "steps": 1, "temperature": 1, "top_k": 0, "times": 300}
    perfect, trained = playground.run(request | {"model": str(folder)}).outputs
    assert (perfect.perfect, trained.perfect) == (True, False)
    assert [perfect.valid, trained.valid] == pytest.approx([150, 150], abs=40)
    assert {it.text for it in trained.texts if it.truth} == set(PARITIES)
    assert playground.run(request | {"model": str(folder), "steps": 3}).outputs[0].valid == 300
    for prompt, whole in (("7 plus 6", "7 plus 6 is 13"), ("13 ", "13 is odd")):
        output = written(folder, "continue", prompt=prompt, temperature=0)
        assert (output.text, output.finish_reason) == (whole, "stop")


def test_a_word_is_one_and_the_same_token_wherever_it_stands(train, tmp_path):
    train("18 is 9 plus 9\n9 plus 9 is 18\n<mask> is 一个 word")
    with registry().use(str(tmp_path / "model"), "masked", trusted=True) as loaded:
        tokenizer = loaded.tokenizer
    (token,) = tokenizer.encode("18")
    assert [token] == tokenizer.encode(" 18") == tokenizer.encode("is 18")[1:] == tokenizer.encode("18\nis")[:1]
    assert tokenizer.reserved_ids.isdisjoint(ids := tokenizer.encode("<mask> is 一个"))
    assert tokenizer.decode(ids) == "<mask> is 一个"
    assert written(tmp_path / "model", text="zebra [gap 1]").text.startswith("zebra")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_model_remembers_each_line_and_its_count_however_the_file_was_saved(train, tmp_path, encoding):
    assert train("le café  est prêt \r\n\r\nle\tcafé est prêt\r\nil a déjà mangé".encode(encoding)) == 0
    assert texts(tmp_path / "model") == {"le café est prêt": 2, "il a déjà mangé": 1}


def test_a_served_folder_or_a_model_file_offers_it_as_a_masked_model(train, host, tmp_path):
    train()
    host.write("filed", source=str(tmp_path / "model"), kind="masked")
    catalogue.cache_clear()
    assert Menu.of_catalogue([catalogue().add(str(tmp_path / "model")).name]).masked.first == "filed"
    assert catalogue().entries["filed"].texts == {"a b": 1, "c d": 1}
    assert catalogue().entries["modernbert"].texts == {}
    assert len(written("filed", text="[gap 2]").token_ids) == 2


def test_the_seed_decides_the_weights(train, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train("a b\nc d", f"--seed={seed}", out=tmp_path / name)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


@pytest.mark.parametrize(
    ("content", "flags", "complaint"),
    [
        ("", [], "The file has no text"),
        (" \n\t\n", [], "The file has no text"),
        ("a\n\n" + "word " * 100, [], "Line 3 has 499 characters"),
        ("a\nb\x07c", [], "Line 2 holds the control character"),
        (b"PK\x03\x04", [], "not text"),
        ("a", ["--steps=0"], "--steps: must be a whole number from 1"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(train, tmp_path, capsys, content, flags, complaint):
    assert train(content, *flags) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("out", ["theirs", "theirs/model.safetensors", "theirs/model.safetensors/inside"])
def test_what_is_not_its_own_is_never_overwritten(train, tmp_path, capsys, out):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "model.safetensors").write_bytes(b"precious")
    assert train(out=tmp_path / out) == 2
    assert capsys.readouterr().err.startswith("playground: --out: ")
    assert contents(tmp_path / "theirs") == {"model.safetensors": b"precious"}


def test_training_again_replaces_the_model_and_keeps_the_users_files(train, tmp_path):
    train()
    written(folder := tmp_path / "model", text="[gap 1]")
    (folder / "notes.txt").write_text("mine")
    assert train("x y z") == 0
    assert set(written(folder, text="[gap 3]").text) <= set("xyz ")
    assert (folder / "notes.txt").read_text() == "mine"


def test_ctrl_c_keeps_a_usable_model(train, ctrl_c, tmp_path, capsys):
    ctrl_c()
    assert train("a b", "--steps=100000") == 130
    assert "after 3 steps" in capsys.readouterr().out
    assert len(written(tmp_path / "model", text="[gap 2]").token_ids) == 2


def test_an_interrupted_retraining_is_saved_beside_the_earlier_model(train, ctrl_c, tmp_path):
    train()
    earlier = contents(tmp_path / "model")
    ctrl_c()
    assert train("x y", "--steps=100000") == 130
    assert contents(tmp_path / "model") == earlier
    assert texts(tmp_path / "model-2") == {"x y": 1}


def test_a_full_disk_leaves_the_earlier_model_whole(train, tmp_path, monkeypatch, capsys):
    train()
    earlier, write = contents(tmp_path / "model"), Path.write_bytes

    def fills_up(path, content):
        if path.suffix == ".safetensors":
            raise OSError(28, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    assert train("x y") == 2
    assert "No space left" in capsys.readouterr().err
    assert contents(tmp_path / "model") == earlier


def test_a_damaged_record_is_named(train, tmp_path):
    train()
    (tmp_path / "model" / "playground-train.json").write_text("{")
    with pytest.raises(PlaygroundError, match=r"playground-train\.json is missing or damaged"):
        written(tmp_path / "model", text="[gap 1]")


def test_the_loss_curve_puts_each_loss_on_its_row():
    rows = [row for row in loss_curve([10, 4, 1, 1]) if "*" in row]
    assert rows == [" 10.00 |*", "  4.00 | *", "  1.00 |  **"]


def test_a_model_that_an_earlier_release_trained_still_runs(host):
    folder = Path(__file__).parents[1] / "frozen" / "diffusion" / "trained"
    assert texts(folder) == {"New York": 7, "San Diego": 3}
    assert [written(folder, text=text).text for text in ("New [gap 1]", "[gap 1] Diego")] == ["New York", "San Diego"]
