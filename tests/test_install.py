"""The package, installed as a user would, in an environment that cannot see the checkout."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import urllib.request
import venv
from pathlib import Path

import pytest

from tests.traces import TOY

ROOT = Path(__file__).parent.parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that edits count before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("playground", "assets", "models"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        call(*git, *arguments)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    """The new environment's folder."""
    home = tmp_path_factory.mktemp(request.param)
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        call(sys.executable, "-m", "build", "--outdir", home / "dist", repository)  # by way of the source archive
        [source] = (home / "dist").glob("*.whl")
    venv.create(home, symlinks=True)
    call(sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--no-deps", source, cwd=home)
    # The dependencies are borrowed. Python reads no .pth file in a borrowed folder, so an editable install is not.
    [packages] = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    return home


def test_the_installed_package_runs_a_request_from_its_own_files(installed):
    where = call(
        installed / "bin" / "python", "-c", "from playground.paths import *; print(ASSETS, MODELS)", cwd=installed
    )
    assert where.count(str(installed)) == 2
    assert "smollm2-135m" in call(installed / "bin" / "playground", "models", cwd=installed)
    request = json.dumps({"kind": "beam", **TOY})
    trace = json.loads(call(installed / "bin" / "playground", "run", "-", input=request, cwd=installed))
    assert trace["outputs"][0]["text"] == " dog has"


def test_the_installed_package_serves_the_page_and_its_assets(installed):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def get(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=60) as response:
            return response.read()

    command = [installed / "bin" / "playground", "serve", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=installed, env=ENVIRONMENT) as server:
        try:
            assert b"Decoding Playground" in once_up(server, lambda: get(""))
            for pattern in ("js/**/*.js", "css/*.css", "examples/*.json"):
                for asset in (files := list((ROOT / "assets").glob(pattern))):
                    assert get(f"playground/{asset.relative_to(ROOT / 'assets').as_posix()}")
                assert files
            assert json.loads(get("playground/config.json"))["lessons"]
            assert b"<html" in get("playground/replay.txt")
        finally:
            server.kill()


def once_up(server, ask, seconds=180):
    deadline = time.monotonic() + seconds
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return ask()
        except OSError:
            time.sleep(0.25)
    pytest.fail(f"playground serve did not start (exit status {server.poll()}).")
