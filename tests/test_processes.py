import subprocess
import sys
import time
from contextlib import suppress
from subprocess import PIPE, TimeoutExpired

import psutil
import pytest

from playground.processes import python_process, run_python

STARTS_ANOTHER = """
import subprocess, sys, time
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"]).pid, flush=True)
time.sleep(100)
"""
EXITS_MEANWHILE = """
import queue, threading
from subprocess import DEVNULL
from playground.processes import python_process

def wait():
    with python_process(["-c", "import time; time.sleep(100)"], stdout=DEVNULL, stderr=DEVNULL) as child:
        started.put(child.pid)
        threading.Event().wait()

started = queue.Queue()
threading.Thread(target=wait, daemon=True).start()
print(started.get())
"""


def ends(pid):
    """A zombie has ended: only its exit status is left."""
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_child_gets_its_task_and_imports_what_we_can(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("print(input().upper())")
    monkeypatch.syspath_prepend(tmp_path)
    child = run_python(["-m", "only_here"], "é".encode())
    assert (child.returncode, child.stdout.decode().strip()) == (0, "É")


def test_a_child_that_outlasts_its_time_is_killed():
    before = set(psutil.Process().children())
    with pytest.raises(TimeoutExpired):
        run_python(["-c", "while True: pass"], b"", seconds=0.1)
    assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the memory")
def test_a_child_cannot_outgrow_its_memory():
    grow = ["-c", "bytes(int(input()))"]
    assert run_python(grow, b"1000", memory=2**29).returncode == 0
    assert b"MemoryError" in run_python(grow, b"%d" % 2**30, memory=2**29).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the processor time")
def test_a_child_with_a_time_limit_cannot_spin_for_ever_even_if_nobody_stops_it():
    report = "import resource; input(); print(resource.getrlimit(resource.RLIMIT_CPU))"
    assert run_python(["-c", report], b"go", seconds=60).stdout == b"(600, 600)\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no groups of processes")
def test_an_interruption_kills_the_child_and_whatever_it_started():
    with suppress(KeyboardInterrupt), python_process(["-c", STARTS_ANOTHER], stdout=PIPE) as child:
        grandchild = int(child.stdout.readline())
        raise KeyboardInterrupt
    assert ends(child.pid)
    assert ends(grandchild)


def test_a_child_does_not_outlive_its_parent():
    parent = subprocess.run([sys.executable, "-c", EXITS_MEANWHILE], capture_output=True, check=True)
    assert ends(int(parent.stdout))
