import json
import os
import signal
import subprocess
import sys

import pytest

from playground.cli import main, progress
from tests.pythons import OPEN_BRACKETS
from tests.traces import TOY

GOOD = {"kind": "distribution", "probs": [3, 1], "labels": ["café", "Où est la crème brûlée?"], "preset": "raw"}
LINE = json.dumps(GOOD, ensure_ascii=False)
COMMAND = [sys.executable, "-m", "playground", "run", "-"]


@pytest.fixture
def run(tmp_path, capsys):
    def run(text, encoding="utf-8", flags=()):
        (tmp_path / "requests").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        status = main(["run", str(tmp_path / "requests"), *flags])
        return status, [json.loads(line, parse_constant=pytest.fail) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("indent", [None, 0, 2])
def test_requests_are_read_however_they_were_saved(run, encoding, indent):
    text = (json.dumps(GOOD, indent=indent, ensure_ascii=False) + "\n\n").replace("\n", "\r\n")
    status, traces = run(text * 2, encoding)
    assert status == 0
    assert [trace["request"]["labels"][0] for trace in traces] == ["café", "café"]
    assert traces[0]["outputs"][0]["probs"] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"kind": "sample", "temperature": NaN}', "temperature"),
        (b'{"kind": "sample", "temprature": 1}', "Did you mean temperature"),
        (b'{"kind": "sample", "prompt":', "Line 2 is not valid JSON: it ends too soon"),
        (b'{"kind": "sample", "prompt": "open', "Line 2 is not valid JSON"),
        (b"{", "Line 2 is not valid JSON"),
        (b'{\n  "kind": "sample"\n  "prompt": "a"\n}', "Line 4 is not valid JSON"),
        (b"{\n  'kind': 'sample'\n}", "Line 3 is not valid JSON"),
        (b'{"kind": "sample"} and more', "extra text"),
        (b"hello", "Line 2 is not valid JSON"),
        (b"[1]", "JSON object"),
        (b"null", "JSON object"),
        (b"[" * 9999, OPEN_BRACKETS),
        (b'{"seed": ' + b"9" * 9999 + b"}", "endless number"),
        (b'{"kind": "sample", "prompt": "\xff"}', "half of a character"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_takes_one_line_and_the_others_still_run(run, bad, cause):
    status, (first, refusal, last) = run(b"\n".join([LINE.encode(), bad, LINE.encode()]), flags=["--encoding=utf8"])
    assert status == 2
    assert list(refusal) == ["error"]
    assert cause in refusal["error"]
    assert first["outputs"] == last["outputs"]


def test_an_unexpected_fault_loses_one_request_only(run, monkeypatch):
    monkeypatch.setattr("playground.runs.kinds.beam.job.BeamJob.start", lambda *_: 1 / 0)
    status, (fault, trace) = run(json.dumps({"kind": "beam", **TOY}) + "\n" + LINE)
    assert (status, trace["complete"]) == (2, True)
    assert "ZeroDivisionError" in fault["error"]


def test_an_empty_or_missing_file_is_refused(run, capsys, tmp_path):
    status, [refusal] = run("\n")
    assert (status, "no request" in refusal["error"]) == (2, True)
    assert main(["run", str(tmp_path / "gone")]) == 2
    assert "No such file" in json.loads(capsys.readouterr().out)["error"]


def test_progress_goes_to_standard_error(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    (tmp_path / "request").write_text(json.dumps({"kind": "sample", "max_new_tokens": 2, **TOY}))
    assert main(["run", str(tmp_path / "request")]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["complete"]
    assert "Request 1 of 1: 1 token (50%)" in err


def test_standard_input_and_an_ascii_terminal_lose_nothing():
    labels = ["中🎲", "\u2028\x9b"]
    request = json.dumps(GOOD | {"labels": labels}, ensure_ascii=False).encode()
    out = subprocess.check_output(COMMAND, input=request, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert json.loads(out)["request"]["labels"] == labels


@pytest.mark.parametrize(("ending", "status"), [("the reader leaves", 141), ("Ctrl-C", 130)])
def test_an_early_end_is_quiet(ending, status):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A test run in the background inherits an ignored SIGINT, which a terminal's command does not.
    with subprocess.Popen(COMMAND, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes) as process:
        process.stdin.write(b"{}\n" * 20_000)  # more refusals than a pipe holds
        process.stdin.close()
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", status)
