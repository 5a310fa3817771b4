import shutil
import threading

import pytest
import torch
from safetensors.torch import save_file

from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from tests.engines import denoiser
from tests.engines.loading.mock_hub import COMMIT
from tests.tiny_models import restart_registry, wordpiece

MASK = 3


@pytest.fixture
def network(host):
    """A folder with nothing but the weights and a bare tokenizer, and the adapter beside the model file."""
    (folder := host.folder / "weights").mkdir()
    backend = wordpiece().backend_tokenizer
    backend.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    network = denoiser.Denoiser(backend.get_vocab_size(), 32).eval().requires_grad_(False)
    save_file(network.state_dict(), folder / "weights.safetensors")
    shutil.copy(denoiser.__file__, host.folder / "denoiser.py")
    return network


def offer(host, **keys):
    usual = {"source": "./weights", "kind": "masked", "adapter": "denoiser.py:Adapter"}
    host.write("mine", **usual | {"engine_arguments": {"context_length": 32}} | keys)


def load(kind="masked"):
    with registry().use("mine", kind, trusted=False) as loaded:
        return loaded


@pytest.mark.parametrize("adapter", ["denoiser.py:Adapter", "tests.engines.denoiser:Adapter"])
def test_an_adapter_gives_its_model_the_tokens_and_the_mask_rate(host, network, adapter):
    offer(host, adapter=adapter)
    loaded, ids = load(), [1, 6, MASK, MASK, 2]
    assert (loaded.engine, loaded.context_length, loaded.stop_ids) == ("adapter", 32, {2})
    logits = loaded.model.logits(ids)
    assert not logits.requires_grad
    torch.testing.assert_close(logits, network(torch.tensor([ids]), torch.tensor([0.4]))[0, 2:4])


def test_an_adapters_weights_may_come_from_the_hub(host, hub, network, capfd):
    hub.repositories["me/denoiser"] = host.folder / "weights"
    offer(host, source="me/denoiser")
    assert load().revision == COMMIT
    restart_registry()
    hub.requests.clear()
    assert load().revision == COMMIT
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")


def test_a_causal_adapter_runs_behind_the_batcher(host, network):
    (host.folder / "counter.py").write_text(
        "import torch\n"
        "class Counter:\n"
        "    vocab_size, context_length = 20, 8\n"
        "    def __init__(self, **given): pass\n"
        "    def logits(self, sequences, last):\n"
        "        return torch.eye(20)[[token + 1 for ids, m in zip(sequences, last) for token in ids[-m:]]]\n"
    )
    offer(host, kind="causal", adapter="counter.py:Counter")
    with load("causal").admit(8, threading.Event()) as model:
        assert model.logits([[1, 2, 3], [7]], [2, 1]).argmax(-1).tolist() == [3, 4, 8]
        with pytest.raises(PlaygroundError, match="token id"):
            model.logits([[25]])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("def logits", "def predict", "its adapter has no logits"),
        ("class Adapter", "class Other", "will not load"),
        ("import torch", "import no_such_package", "will not load"),
        ("[masked]  #", "[0]  #", r"logits of shape \[3, 198\], where \[1, 198\] was due"),
    ],
)
def test_a_faulty_adapter_gets_one_line(host, network, old, new, complaint):
    file = host.folder / "denoiser.py"
    file.write_text(file.read_text().replace(old, new))
    offer(host)
    with pytest.raises(PlaygroundError, match=f"model mine.*{complaint}"):
        load().model.logits([1, MASK, 2])
