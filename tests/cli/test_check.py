"""`playground check` and `playground starters`. Each file that is checked starts a real process."""

import contextlib
import csv
import io
import subprocess
import sys
import time

import psutil
import pytest

from playground.cli import main
from playground.lessons.homework import marking
from tests.lessons.homework.solutions import source
from tests.test_processes import ends

RIGHT = source("top_p")
WRONG = source("top_p", "p < last", "(p <= last) & (p < p.max())")


def doing(line):
    return source("top_p", "    p, total", f"    {line}\n    p, total")


def check(path, *more):
    return main(["check", str(path), "--against", "top_p", *more])


def test_a_file_that_agrees_exits_with_0_and_is_told_that_there_is_no_sandbox(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ada.py").write_text(doing("print('noise'); open('litter', 'w').close()"))
    assert check("ada.py") == 0
    out, err = capfd.readouterr()
    assert out.startswith("ada.py: It agrees with top_p on all")
    assert "no sandbox" in err
    assert "noise" not in out + err
    assert [path.name for path in tmp_path.iterdir()] == ["ada.py"]


def test_a_file_that_differs_gets_the_sentence_the_case_and_the_bars(tmp_path, capsys):
    (tmp_path / "bo.py").write_text(WRONG)
    assert check(tmp_path / "bo.py") == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "bo.py: You kept 1, the reference 2. You dropped the token that crosses p."
    assert "logits = [2, 1]" in lines
    assert lines[-1] == "1 26.9% removed 26.9% ### <-"


def test_in_a_folder_each_file_costs_only_its_own_mark(tmp_path, capsys):
    files = {
        "=Zoë.py": (RIGHT, "agrees", "It agrees"),
        "crash.py": (doing("import os; os.abort()"), "crash", "at line 7"),
        "exit.py": (doing("import os; os._exit(0)"), "crash", "status 0"),
        "exit_at_once.py": ("import sys\nsys.exit()", "error", "line 2: SystemExit"),
        "folder/top_p.PY": (WRONG, "differs", "crosses p"),
        "waits.py": ("input()", "error", "EOFError"),
    }
    unmarked = {"__MACOSX/._crash.py": "", ".git/hook.py": "", "late.ipynb": "{}"}
    for name, text in ({name: it[0] for name, it in files.items()} | unmarked).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert check(tmp_path) == 1
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["file"] for row in rows] == ["'=Zoë.py", *list(files)[1:]]  # A spreadsheet must see no formula.
    for row, (_, outcome, words) in zip(rows, files.values(), strict=True):
        assert (row["mark"], row["outcome"]) == (str(int(outcome == "agrees")), outcome)
        assert words in row["message"]
    assert "not .py files: late.ipynb\n" in err


def test_a_file_that_hangs_is_stopped_with_what_it_started(tmp_path, monkeypatch):
    monkeypatch.setattr(marking, "SECONDS", 2)
    (tmp_path / "hang.py").write_text(
        "import pathlib, subprocess, sys\n"
        "other = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(300)'])\n"
        f"pathlib.Path({str(tmp_path / 'pid')!r}).write_text(str(other.pid))\n"
        "while True: pass\n"
    )
    assert check(tmp_path / "hang.py", "--csv", str(tmp_path / "marks.csv")) == 1
    [row] = csv.DictReader(io.StringIO((tmp_path / "marks.csv").read_text(encoding="utf-8-sig")))
    assert (row["file"], row["mark"], row["outcome"]) == ("hang.py", "0", "timeout")
    assert "after 2 seconds, at line 4" in row["message"]
    with contextlib.suppress(psutil.NoSuchProcess):
        other = psutil.Process(int((tmp_path / "pid").read_text()))
        assert any(other.status() == psutil.STATUS_ZOMBIE or time.sleep(0.1) for _ in range(300))


def test_sigterm_ends_the_students_code_too(tmp_path):
    pid, file = tmp_path / "pid", tmp_path / "sleeps.py"
    file.write_text(f"import os, time\nprint(os.getpid(), file=open({str(pid)!r}, 'w'), flush=True)\ntime.sleep(300)")
    with subprocess.Popen([sys.executable, "-m", "playground", "check", file, "--against", "top_p"]) as command:
        while command.poll() is None and not (pid.exists() and pid.read_text().endswith("\n")):
            time.sleep(0.05)
        command.terminate()
    assert command.returncode == 130
    assert ends(int(pid.read_text()))


def test_a_file_that_fills_the_memory_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(marking, "GIGABYTES", 0.1)
    grows = "import time\nkept = []\nfor _ in range(600):\n    kept.append(b'x' * 2**20)\n    time.sleep(0.01)"
    (tmp_path / "grows.py").write_text(grows)
    assert "more than 0.1 GB" in marking.mark(tmp_path / "grows.py", "top_p").message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.py", "--against", "top-p"], "Did you mean top_p?"),
        (["b.py", "--against", "top_p"], "no file or folder 'b.py'"),
        (["empty", "--against", "top_p"], "holds no .py file"),
        (["a.py", "--against", "top_p", "--csv", "nowhere/marks.csv"], "--csv: cannot write"),
    ],
)
def test_a_refusal_comes_before_any_code_runs(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "empty").mkdir()
    assert main(["check", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


def test_starters_never_replace_a_students_work(tmp_path):
    (tmp_path / "top_p.py").write_text("mine")
    assert main(["starters", str(tmp_path)]) == 0
    assert {path.stem for path in tmp_path.iterdir()} >= {
        "temperature",
        "top_k",
        "top_p",
        "min_p",
        "mirostat",
        "policy",
    }
    assert (tmp_path / "top_p.py").read_text() == "mine"
    assert "@playground.stage" in (tmp_path / "top_k.py").read_text()


def test_the_teacher_can_ask_for_our_rule_for_ties_and_is_told_what_a_file_imports(tmp_path, capsys):
    split = source("top_k", "logits < ranked[min(top_k, len(ranked)) - 1]", "logits.argsort(descending=True)[top_k:]")
    (tmp_path / "split.py").write_text(f"from playground import kernels\n{split}")
    assert main(["check", str(tmp_path / "split.py"), "--against", "top_k", "--ties", "keep"]) == 1
    assert "stays too. The file imports playground.kernels." in capsys.readouterr().out
