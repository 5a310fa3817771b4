import os

import pytest

from scripts.local_server import local_server

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")

pytest_plugins = ["tests.tiny_models", "tests.engines.mock_hub"]


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log"


@pytest.fixture(scope="session")
def served(server_log):
    """The address of one real server that the whole test run shares."""
    with server_log.open("wb") as log, local_server(log=log) as url:
        yield url
