import random
import socket
import threading
from types import SimpleNamespace

import openai
import pytest
import uvicorn
from starlette.applications import Starlette

from playground.runs.service.rows import ROWS
from playground.ui.endpoint.routes import endpoint_routes
from playground.ui.menu import Menu
from playground.ui.runs import RunQueue
from tests.engines.translators import save_translator
from tests.tiny_models import offer_thinker


@pytest.fixture
def site(host, monkeypatch):
    """The routes alone, on a loopback port. The models are tiny.

    `writer`, the default, can think, and `qwen3-0.6b` has a switch for that. `opener` puts a start token first.
    """
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", "off")
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "8")
    monkeypatch.setattr("playground.engines.loading.registry.DEFAULTS", {"causal": "writer", "masked": "filler"})
    monkeypatch.setattr("playground.engines.loading.registry.GPU_DEFAULT", "writer")
    # A request with no seed draws one, and on some seeds a random model stops early or writes half a character.
    monkeypatch.setattr("playground.ui.endpoint.bodies.secrets", SimpleNamespace(randbelow=random.Random(0).randrange))
    folder = host.offer("writer", "llama", reasoning=["<think>", "</think>"])
    host.write("filler", source="./writer", kind="masked")
    host.offer("opener", "gemma3")
    offer_thinker(host)
    save_translator("t5", host.folder / "translator")
    host.write("translator", source="./translator", kind="encoder-decoder")
    ROWS.clear()
    queue = RunQueue()
    app = Starlette(routes=endpoint_routes(queue, Menu.of_catalogue()))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0, timeout=60) as client:
            yield SimpleNamespace(url=url, client=client, queue=queue, folder=folder, app=app)
        server.should_exit = True
        thread.join()
