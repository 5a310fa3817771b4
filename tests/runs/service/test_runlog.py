import logging
import os
import subprocess
import sys

import pytest

from playground.errors import PlaygroundError
from playground.runs.service.runlog import enable_wandb, log_run


def test_a_run_is_one_line_of_the_log(caplog):
    with caplog.at_level(logging.INFO, "playground"):
        log_run("beam", "gpt2", 5, 12, 340.26, "ok")
    assert caplog.messages == ["run kind=beam model=gpt2 prompt_tokens=5 new_tokens=12 latency_ms=340.3 outcome=ok"]


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(PlaygroundError, match=r'pip install "\.\[wandb\]"'):
        enable_wandb()


def test_wandb_gets_the_record_and_not_the_console_the_code_or_the_command_line(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from playground.runs.service.runlog import enable_wandb, log_run\n"
        "enable_wandb()\n"
        "print('a secret on the console')\n"
        "log_run('sample', 'some-model', 5, 54321, 1.0, 'ok')\n"
    )
    (store := tmp_path / "store").mkdir()
    places = {f"WANDB_{place}": str(store) for place in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR")}
    environment = os.environ | places | {"WANDB_MODE": "offline", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, script, "--prompt", "a secret"], env=environment, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"a secret on the console\n"), done.stderr

    [upload] = store.glob("wandb/offline-run-*/*.wandb")  # what `wandb sync` would send, with the files beside it
    sent = b"".join(file.read_bytes() for file in [upload, *upload.parent.glob("files/**/*")] if file.is_file())
    assert all(word in sent for word in (b"some-model", b"new_tokens", b"54321"))
    assert b"secret" not in sent
    assert b"script.py" not in sent
