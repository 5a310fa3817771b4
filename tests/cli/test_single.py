import io
import json
import os
import pty
import re
import subprocess
import sys

import pytest

import playground
from playground.cli import COMMANDS, main
from playground.cli.terminal import Terminal
from playground.runs.registry import KINDS
from tests.traces import FROZEN, MARKUP, TABLE

TOY = ["--table", TABLE, "--prompt", "The"]
COLOUR = re.compile(r"\x1b\[[\d;]*m")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLORTERM", "truecolor")


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_has_a_flag(kind, capsys):
    with pytest.raises(SystemExit):
        main([kind, "--help"])
    flags = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    assert kind in COMMANDS
    assert flags >= {name.replace("_", "-") for name in KINDS[kind].request.model_fields if name != "kind"}


def test_a_pipe_gets_the_text_alone(capsys):
    assert main(["sample", *TOY, "--temperature", "0"]) == 0
    out, err = capsys.readouterr()
    assert out == "The nice day\n"
    assert re.search(r'" nice" +50%', err)


def test_several_texts_are_numbered(capsys):
    main(["sample", *TOY, "--temperature", "0", "--n", "2"])
    assert capsys.readouterr().out == "Text 1\nThe nice day\nText 2\nThe nice day\n"


def test_beams_are_ranked_with_their_scores(capsys):
    main(["beam", *TOY, "--beam-width", "2", "--length-penalty", "0"])
    assert re.search(r'1 +-1\.022 .*" dog has"\n2 +-1\.204 .*" nice day"', capsys.readouterr().out)


def test_each_token_is_shown_before_the_next_is_drawn(capsys):
    terminal, shown = Terminal(make_way=lambda: None), []
    trace = playground.run({"kind": "sample", "table": TABLE, "prompt": "The", "preset": "greedy"})
    for event in (trace, *trace.steps):
        terminal.follow(event)
        shown.append(capsys.readouterr().out)
    assert shown == ["", "The nice", " day", ""]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("distribution", "all other tokens"),
        ("text", "To be or not to be purple"),
        ("infill", "The largest city in the"),
        ("continue", "Once upon a time"),
        ("score", '"Grass is"'),
    ],
)
def test_each_kind_prints_its_result(kind, words, capsys):
    Terminal(make_way=lambda: None).finish(playground.load(FROZEN / f"{kind}.json"))
    assert words in capsys.readouterr().out


def test_reasoning_stays_out_of_the_piped_answer(capsys):
    terminal = Terminal(make_way=lambda: None)
    trace = playground.run({"kind": "sample", "table": TABLE, "preset": "greedy"})
    first = trace.steps[0]
    first.text, first.reasoning = "", first.text
    for event in (trace, *trace.steps):
        terminal.follow(event)
    assert capsys.readouterr() == (" nice day", "Reasoning:  The\n\n")


def test_a_terminal_sees_the_masks_fill(monkeypatch):
    monkeypatch.setattr(sys, "stderr", FakeTerminal())
    terminal, trace = Terminal(make_way=lambda: None), playground.load(FROZEN / "infill.json")
    for event in (trace, *trace.steps):
        terminal.follow(event)
    assert [line.count("___") for line in sys.stderr.getvalue().splitlines()] == trace.outputs[0].remaining


def test_score_reads_a_file(host, tmp_path, capsys):
    host.offer("tiny", "llama")
    (tmp_path / "class.csv").write_bytes("Week 3\r\nID;Prompt\r\n1;thé\r\n".encode("utf-16"))
    flags = ["score", "--model", "tiny", "--file", str(tmp_path / "class.csv"), "--candidates", "a", "b"]
    assert main([*flags, "--candidates=-c", "--json"]) == 0
    request = json.loads(capsys.readouterr().out)["request"]
    assert (request["prompts"], request["candidates"]) == (["thé"], ["a", "b", "-c"])
    assert main([*flags, "--prompts", "x"]) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["sample", "--top-p", "2"], "top_p must be at most 1"),
        (["sample", "--temperature", "nan"], "temperature"),
        (["sample", "--top-k", "many"], "top_k must be a whole number"),
        (["sample", "--top_k", "2"], "Did you mean --top-k?"),
        (["sample", "--messages", "{"], "--messages is not valid JSON"),
        (["sample", "--prompt"], "expected one argument"),
        (["sample", "--\x1b[2J"], "not an option"),
        (["score", "--prompts", "a"], "candidates is missing"),
        (["infill", "--model", "gpt2"], "causal"),
        (["serve", "--port", "99999"], "65535"),
        (["dream"], "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line(flags, cause, capsys):
    assert main(flags) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), "\x1b" in err) == ("", 1, False)
    assert cause in err


@pytest.mark.parametrize("command", ["sample", "beam", "distribution"])
@pytest.mark.parametrize("no_color", ["", "1"])
def test_text_is_never_markup_or_an_escape_code(monkeypatch, command, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr(sys, "stdout", FakeTerminal())
    monkeypatch.setenv("COLUMNS", "200")
    assert main([command, "--table", f"a: {MARKUP} 1", "--prompt", "a"]) == 0
    out = sys.stdout.getvalue()
    assert MARKUP.replace("\x1b", "\\x1b") in out
    assert "\x1b[31m" not in out
    assert ("\x1b" in out) == (not no_color)


def test_an_ascii_terminal_gets_escapes_and_no_crash(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["beam", "--table", "a: 中 1", "--prompt", "a"]) == 0
    assert b"\\u4e2d" in sys.stdout.buffer.getvalue()


def test_a_real_terminal_gets_tints_and_underlines():
    flags = ["text", "--table", "a: b 0.95, c 0.05\nc: d 1", "--prompt", "a", "--text", " c d"]
    ours, theirs = pty.openpty()
    with subprocess.Popen([sys.executable, "-m", "playground", *flags], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        out = b""
        try:
            while chunk := os.read(ours, 4096):
                out += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    assert process.returncode == 0
    assert "a c d\r\n" in COLOUR.sub("", out.decode())
    assert re.search(rb"\x1b\[4;[\d;]+m c", out)
    assert b"48;2;96;165;250m d" in out
