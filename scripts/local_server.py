"""`playground serve` in a process of its own, on a free loopback port, for tests, screenshots and benchmarks."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

START_SECONDS = 180


@contextmanager
def local_server(
    environment: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
    module: str = "playground",
    arguments: Sequence[str] = (),
) -> Iterator[str]:
    """Yields the page's address once it answers. `module` is the program, which takes `playground`'s arguments."""
    with server_process(environment, log, module, arguments=arguments) as (url, _):
        yield url


@contextmanager
def server_process(
    environment: Mapping[str, str] | None,
    log: IO[bytes] | None,
    module: str = "playground",
    port: int = 0,
    arguments: Sequence[str] = (),
) -> Iterator[tuple[str, int]]:
    """The same, with the server's process id. Give the `port` of an earlier one to restart it."""
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    command = [sys.executable, "-m", module, "serve", "--host", "127.0.0.1", "--port", str(port), *arguments]
    process = subprocess.Popen(command, env={**os.environ, **(environment or {})}, stdout=log, stderr=log)
    try:
        yield _when_up(f"http://127.0.0.1:{port}", process), process.pid
    finally:
        process.kill()
        process.wait()


def _when_up(url: str, process: subprocess.Popen[bytes]) -> str:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with urllib.request.urlopen(f"{url}/config", timeout=5):
                return url
        except OSError:
            time.sleep(0.1)
    raise RuntimeError(f"playground serve did not start (exit status {process.poll()}).")
