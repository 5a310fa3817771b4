import asyncio
import base64
import gzip
import json
import subprocess
import sys
import threading

import pytest

import playground
from playground.errors import PlaygroundError
from playground.ui import unqueued
from playground.ui.unqueued import UnqueuedCalls

TOY = {"kind": "sample", "table": "a: a 1", "prompt": "a", "max_new_tokens": 3}


def with_file(calls, name, data):
    return calls.answer(name, {"data": base64.b64encode(data).decode()}, "me")


@pytest.mark.parametrize("name", ["open_trace", "steps_csv"])
def test_a_large_file_gets_the_same_answer_from_a_process_of_its_own(name, monkeypatch):
    trace = playground.run(TOY).to_json().encode()
    small = asyncio.run(with_file(UnqueuedCalls(), name, trace))
    monkeypatch.setitem(unqueued.CALLS, name, pytest.fail)
    assert asyncio.run(with_file(UnqueuedCalls(), name, trace + b" " * unqueued.LARGE_FILE)) == small


def test_a_damaged_large_file_is_refused_in_the_usual_words():
    answer = asyncio.run(with_file(UnqueuedCalls(), "open_trace", gzip.compress(b'{"format": 1')[:-9]))
    assert "cut off" in json.loads(answer)["error"]


def test_large_files_hold_up_no_link_and_only_so_many_wait(monkeypatch):
    gate, calls, large = threading.Event(), UnqueuedCalls(), b" " * 2**20
    monkeypatch.setattr(unqueued, "_in_own_process", lambda *_: str(gate.wait(60)))
    monkeypatch.setattr(unqueued, "MOST_PENDING", 2)

    async def scene():
        opening = asyncio.gather(*(with_file(calls, "open_trace", large) for _ in range(2)))
        await asyncio.sleep(0)
        with pytest.raises(PlaygroundError, match="busy"):
            await with_file(calls, "open_trace", large)
        link = await calls.answer("make_link", {"tab": "sampler", "request": TOY}, "me")
        assert ("text" in json.loads(link), opening.done()) == (True, False)
        gate.set()
        assert await opening == ["True", "True"]
        assert await with_file(calls, "open_trace", large) == "True"

    asyncio.run(scene())


def test_a_call_with_a_large_body_holds_up_no_link(monkeypatch):
    gate, calls = threading.Event(), UnqueuedCalls()
    monkeypatch.setitem(unqueued.CALLS, "code", lambda _: str(gate.wait(20)))

    async def scene():
        code = asyncio.create_task(calls.answer("code", {}, "me", body_bytes=2**20))
        await asyncio.sleep(0)
        await calls.answer("make_link", {"tab": "sampler", "request": TOY}, "you", body_bytes=200)
        gate.set()
        assert await code == "True"

    asyncio.run(scene())


def test_the_process_for_a_file_imports_no_large_library():
    check = "import sys, playground.ui.file_calls; assert not {'torch', 'gradio'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
