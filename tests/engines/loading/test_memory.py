"""A container's limit is stood in for by the file that gives it."""

import json

import pytest
import torch

import playground
from playground.engines import devices
from playground.errors import PlaygroundError
from playground.ui.menu import Menu
from tests.tiny_models import save_tiny

SPACE = 16 * 10**9


@pytest.fixture
def container(host, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_DEVICE", "cpu")
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 10**12}))
    monkeypatch.setattr(devices, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    return lambda size: limit.write_text(f"{size}\n")


def run(model, **fields):
    return playground.run({"kind": "sample", "model": model, "prompt": "the", "max_new_tokens": 1} | fields)


def offered(models):
    return [name for _, name in models.choices]


def test_on_a_free_space_gemma_4_is_not_offered_and_is_refused_without_asking_the_hub(container, hub):
    container(SPACE)
    menu = Menu.of_catalogue(["gemma4-e2b"])
    assert not any("gemma4" in name for name in offered(menu.causal) + offered(menu.chat))
    assert "qwen3-0.6b" in offered(menu.causal)
    assert menu.causal.first == "smollm2-135m"
    with pytest.raises(PlaygroundError, match=r"model gemma4-e2b needs 20,400 MB in fp32.* room for 12,779 MB.* bf16"):
        run("gemma4-e2b")
    assert hub.requests == []


def test_a_large_machine_offers_gemma_4_and_chat_has_only_the_one_with_a_template(container):
    container(4 * SPACE)
    menu = Menu.of_catalogue()
    assert {"gemma4-e2b", "gemma4-e2b-it"} <= set(offered(menu.causal))
    assert [name for name in offered(menu.chat) if "gemma4" in name] == ["gemma4-e2b-it"]


def test_a_card_adds_to_the_room(container, monkeypatch):
    container(8 * 10**9)
    monkeypatch.setenv("PLAYGROUND_DEVICE", "auto")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 9))
    for card, fits in ((24 * 10**9, True), (4 * 10**9, False)):
        properties = type("Card", (), {"total_memory": card})
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _, properties=properties: properties)
        assert ("gemma4-e2b" in offered(Menu.of_catalogue().causal)) is fits


@pytest.mark.parametrize(("counted", "limit"), [(7 * 10**9, SPACE), (None, 400_000)])
def test_a_model_of_unknown_size_is_refused_before_its_weights_are_downloaded(container, hub, tmp_path, counted, limit):
    container(limit)
    hub.repositories["me/big"], hub.parameters["me/big"] = save_tiny("llama", tmp_path / "big"), counted
    with pytest.raises(PlaygroundError, match="model me/big needs"):
        run("me/big")
    assert hub.served == ["config.json"]


def test_a_folder_is_refused_in_the_precision_that_does_not_fit_and_runs_in_the_one_that_does(container, host):
    container(400_000)
    host.offer("mine", "llama")  # 0.42 MB in fp32
    with pytest.raises(PlaygroundError, match="set precision to bf16"):
        run("mine")
    assert run("mine", precision="bf16").complete


def test_a_host_with_swap_can_raise_the_limit(container, host, monkeypatch):
    container(400_000)
    host.offer("mine", "llama")
    with pytest.raises(PlaygroundError, match="set PLAYGROUND_MODEL_MEMORY_MB above 0"):
        run("mine")
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "1")
    assert run("mine").complete


def test_a_quantised_checkpoint_counts_as_the_size_of_its_files(container, hub, tmp_path):
    container(SPACE)
    hub.repositories["me/packed"], hub.parameters["me/packed"] = save_tiny("llama", tmp_path / "packed"), 7 * 10**9
    config = tmp_path / "packed" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": {"quant_method": "fp8"}}))
    hub.refused_files = {"model.safetensors"}
    with pytest.raises(PlaygroundError, match="could not be downloaded"):
        run("me/packed")


def test_the_menu_marks_the_models_that_never_ran_on_their_real_weights(container):
    container(4 * SPACE)
    menu = Menu.of_catalogue()
    marked = {name for label, name in menu.causal.choices if "untested" in label}
    assert marked == {"qwen3-0.6b", "gemma3-270m", "gemma4-e2b", "gemma4-e2b-it"}
    assert "real weights" in menu.causal.help
    assert {name for label, name in menu.masked.choices if "untested" in label} == {
        "modernbert-chat",
        "qwen3-diffusion",
    }
