import logging
import re
import signal
import subprocess
import sys

import pytest

from playground import ui
from playground.cli import COMMANDS, main
from playground.processes import python_process
from playground.runs.service import runlog
from tests.test_processes import ends
from tests.tiny_models import save_tiny


def without(packages, *arguments):
    """None in sys.modules makes an import fail as if the package were not installed."""
    script = f"import sys, runpy; sys.modules.update(dict.fromkeys({packages})); runpy.run_module('playground')"
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_help_needs_nothing_installed():
    out = without(["torch", "pydantic", "gradio", "rich"], "--help")
    assert all(re.search(rf"^ +{command}\b", out, re.MULTILINE) for command in COMMANDS)


def test_a_commands_help_and_the_list_of_models_need_no_torch():
    assert "--beam-width" in without(["torch", "gradio"], "beam", "--help")
    assert re.search(r"modernbert +masked", without(["torch", "gradio"], "models"))


def test_doctor_needs_neither_pydantic_nor_gradio():
    assert "Sampling kernels" in without(["pydantic", "gradio", "plotly"], "doctor")


def test_models_lists_the_hosts_own_and_names_a_broken_file(host, capsys):
    host.offer("mine", "llama", description="[bold]Mine")
    host.write("broken", kind="causal")
    assert main(["models"]) == 0
    out, err = capsys.readouterr()
    assert re.search(r"mine +causal +yes .*\[bold\]Mine", out)
    assert "broken" in err


@pytest.fixture
def log(monkeypatch):
    log = logging.getLogger("playground")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    yield log
    log.setLevel(logging.NOTSET)


def test_serve_adds_models_reports_problems_and_logs_runs(host, log, tmp_path, monkeypatch, capsys):
    calls = []
    monkeypatch.setattr(ui, "serve", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(runlog, "enable_wandb", lambda: calls.append("wandb"))
    host.write("broken", kind="causal")
    folder = str(save_tiny("llama", tmp_path / "My Model"))
    assert main(["serve", "--port", "8123", "--model", folder, "--model", "gpt2", "--open", "--wandb"]) == 0
    assert calls == ["wandb", (None, 8123, True, ["my-model", "gpt2"])]
    runlog.log_run("beam", "gpt2", 1, 2, 3.0, "ok")
    assert re.search(r"broken.*\n.*run kind=beam", capsys.readouterr().err)


BUSY_SERVER = """
import signal, threading, types
from subprocess import DEVNULL
from playground import ui
from playground.processes import python_process
from playground.ui import startup

def endless_call():
    with python_process(["-c", "import time; time.sleep(300)"], stdout=DEVNULL) as child:
        print(child.pid, flush=True)
        child.wait()
        threading.Event().wait()

def start(*arguments):
    threading.Thread(target=endless_call).start()
    return types.SimpleNamespace(is_running=True)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background ignores it
startup.start = start
ui.serve()
"""


def test_ctrl_c_ends_a_server_and_its_children_without_waiting_for_their_work():
    with python_process(["-c", BUSY_SERVER], stdout=subprocess.PIPE) as server:
        child = int(server.stdout.readline())
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    assert ends(child)
