import os
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.hub import is_downloaded, needed_files
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from tests.engines.loading.mock_hub import COMMIT
from tests.tiny_models import reference, restart_registry, save_tiny


@pytest.fixture
def published(host, hub, tmp_path):
    hub.repositories["me/tiny"] = folder = save_tiny("llama", tmp_path / "published")
    host.write("tiny", source="me/tiny", kind="causal")
    return folder


def use(name="tiny", **options):
    with registry().use(name, "causal", trusted=False, **options) as loaded:
        return loaded


def test_only_the_needed_files_are_downloaded_with_progress_and_in_silence(hub, published, capfd):
    needed = sorted(file.name for file in published.iterdir())
    for spare in ("pytorch_model.bin", "README.md", "modeling.py", "onnx/model.safetensors", "vocab.json"):
        (published / spare).parent.mkdir(exist_ok=True)
        (published / spare).write_text(spare)
    capfd.readouterr()
    told = []
    loaded = use(progress=lambda message, share: told.append((message, share)))

    assert sorted(hub.served) == needed
    assert (loaded.id, loaded.revision) == ("me/tiny", COMMIT)
    for stage in ("Downloading tiny", "Loading tiny"):
        shares = [share for message, share in told if message.startswith(stage) and share is not None]
        assert shares == sorted(shares)
        assert shares[0] < 0.1
        assert 0.9 < shares[-1] <= 1
    assert capfd.readouterr() == ("", "")


def test_a_downloaded_model_loads_in_a_new_process_without_opening_a_connection(hub, published):
    assert not is_downloaded(catalogue().entries["tiny"])
    use()
    assert is_downloaded(catalogue().entries["tiny"])
    script = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(7))
from playground.engines.loading.registry import registry
for name in ("tiny", "me/tiny"):
    with registry().use(name, "causal", trusted=True) as loaded:
        print(loaded.revision)
"""
    environment = os.environ | {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_ENDPOINT": constants.ENDPOINT}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, [COMMIT, COMMIT], "")


def test_an_interrupted_download_of_shards_is_not_taken_for_a_whole_one_and_can_be_retried(hub, published):
    model = reference(published)
    model.save_pretrained(published.with_name("shards"), max_shard_size="150KB")
    (published / "model.safetensors").unlink()
    for file in published.with_name("shards").glob("model*"):
        file.rename(published / file.name)
    hub.refused_files = {max(file.name for file in published.glob("*.safetensors"))}

    with pytest.raises(PlaygroundError, match=r"model tiny could not be downloaded \(HTTP 403\)"):
        use()
    assert not is_downloaded(catalogue().entries["tiny"])
    hub.refused_files = set()
    assert use().vocab_size == model.config.vocab_size
    assert len(hub.served) == len(set(hub.served))


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json", "generation_config.json"])
def test_a_file_that_was_cut_short_is_named_and_downloaded_again(hub, published, name):
    expected = use().model.logits([[1, 2, 3]])
    restart_registry()
    [cached] = Path(constants.HF_HUB_CACHE).glob(f"*/snapshots/*/{name}")
    os.truncate(cached, cached.stat().st_size // 2)

    hub.refused_files = {name}
    with pytest.raises(PlaygroundError, match=rf"^model tiny has a damaged {name}, and could not be downloaded"):
        use()
    hub.refused_files, hub.served = set(), []
    assert use().model.logits([[1, 2, 3]]).equal(expected)
    assert hub.served == [name]


def test_a_gated_model_says_how_to_get_access(hub, published):
    hub.gated.add("me/tiny")
    with pytest.raises(PlaygroundError, match=r"gated.*https://huggingface.co/me/tiny.*HF_TOKEN"):
        use()


@pytest.mark.parametrize(
    ("keys", "advice"),
    [({"source": "me/gone"}, "not found on the hub"), ({"source": "me/tiny", "revision": "v9"}, "no such revision")],
)
def test_a_wrong_id_or_revision_is_named(host, published, keys, advice):
    host.write("wrong", kind="causal", **keys)
    with pytest.raises(PlaygroundError, match=f"model wrong .*{advice}"):
        use("wrong")


def test_a_hub_that_is_down_gives_one_line(hub, published):
    hub.stop()
    with pytest.raises(PlaygroundError, match=r"^model tiny could not be downloaded.*connection.*$"):
        use()


def test_offline_mode_is_named_as_the_reason(published, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(PlaygroundError, match="HF_HUB_OFFLINE"):
        use()


def test_pickled_weights_are_never_downloaded(hub, published):
    (published / "model.safetensors").rename(published / "pytorch_model.bin")
    with pytest.raises(PlaygroundError, match="no safetensors"):
        use()
    assert hub.served == []


def test_code_and_older_vocabularies_come_only_when_they_are_needed():
    files = ["model.safetensors", "modeling.py", "merges.txt", "vocab.json"]
    assert needed_files(files, remote_code=True) == ["vocab.json", "merges.txt", "modeling.py", "model.safetensors"]
    assert needed_files([*files, "tokenizer.json"], remote_code=False) == ["tokenizer.json", "model.safetensors"]
