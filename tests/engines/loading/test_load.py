"""There is no GPU here: the choices for one are tested on what torch would report about the card."""

import json
import os
import subprocess
import sys

import pytest
import torch
import transformers

from playground.engines import devices
from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.engines.loading.weights import read_model
from playground.engines.tokenizer import load_bare_tokenizer
from playground.errors import PlaygroundError
from tests.tiny_models import reference


def load(name, kind="causal", precision="fp32"):
    with registry().use(name, kind, precision, trusted=False) as loaded:
        return loaded


@pytest.mark.parametrize(
    ("chosen", "cuda", "mps", "small", "large"),
    [
        ("auto", True, False, "cuda", "cuda"),
        ("auto", False, True, "cpu", "mps"),
        ("auto", False, False, "cpu", "cpu"),
        ("cpu", True, True, "cpu", "cpu"),
        ("cuda", True, True, "cuda", "cuda"),
        ("mps", False, True, "mps", "mps"),
    ],
)
def test_the_host_chooses_the_device_and_a_mac_keeps_small_models_on_its_cpu(
    monkeypatch, chosen, cuda, mps, small, large
):
    monkeypatch.setenv("PLAYGROUND_DEVICE", chosen)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert [devices.device_for(count, devices.best_device()) for count in (6 * 10**8, 5 * 10**9)] == [small, large]


@pytest.mark.parametrize(("chosen", "complaint"), [("cuda", "is cuda, but torch finds no"), ("gpu", "must be one of")])
def test_a_device_that_is_absent_or_unknown_is_refused_by_the_settings_name(host, monkeypatch, chosen, complaint):
    monkeypatch.setenv("PLAYGROUND_DEVICE", chosen)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(PlaygroundError, match=f"PLAYGROUND_DEVICE {complaint}"):
        load("gpt2")


def test_choosing_the_device_needs_neither_pydantic_nor_psutil():
    script = "import sys; sys.modules.update(pydantic=None, psutil=None); from playground.engines import devices; "
    environment = os.environ | {"PLAYGROUND_DEVICE": "cpu"}
    printed = subprocess.check_output([sys.executable, "-c", script + "print(devices.best_device())"], env=environment)
    assert printed.split() == [b"cpu"]


@pytest.mark.parametrize(
    ("device", "capability", "model_type", "precision", "flash"),
    [
        ("cpu", None, "llama", "fp32", False),
        ("mps", None, "llama", "fp32", False),
        ("cuda", (7, 5), "llama", "fp16", False),
        ("cuda", (7, 5), "gemma3_text", "fp32", False),
        ("cuda", (8, 0), "gemma3_text", "bf16", True),
        ("cuda", (12, 0), "llama", "bf16", True),
    ],
)
def test_precision_and_attention_follow_the_card(monkeypatch, device, capability, model_type, precision, flash):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(transformers.utils, "is_flash_attn_2_available", lambda: True)
    assert devices.auto_precision(device, 600_000_000, model_type) == precision
    assert devices.auto_precision(device, 362_000_000, model_type) == "fp32"
    assert devices.can_use_flash_attention(device, precision) is flash
    assert not devices.can_use_flash_attention(device, "fp32")


def test_when_flash_attention_is_refused_the_model_gets_sdpa(host, monkeypatch):
    folder = host.offer("mine", "llama")
    monkeypatch.setattr(devices, "can_use_flash_attention", lambda *_: True)
    assert read_model(catalogue().entries["mine"], folder, "cpu", "bf16", 0).config._attn_implementation == "sdpa"


def test_a_model_that_outgrows_one_card_is_placed_by_accelerate(host, monkeypatch):
    folder = host.offer("mine", "llama")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (1000, 2000))
    assert not devices.outgrows_one_card("cuda", 700)
    # With no card to be found, accelerate puts it all on the CPU, where `.to("cuda")` would have raised.
    model = read_model(catalogue().entries["mine"], folder, "cuda", "fp32", 900)
    ids = torch.tensor([[1, 2, 3]])
    torch.testing.assert_close(model(ids.to(model.device)).logits.cpu(), reference(folder)(ids).logits)


def test_a_model_too_large_for_the_hosts_memory_is_not_read_into_it_on_its_way_to_the_card(host, monkeypatch):
    folder = host.offer("mine", "llama")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (2000, 2000))
    monkeypatch.setattr(devices, "total_memory", lambda device: 1000)
    assert read_model(catalogue().entries["mine"], folder, "cuda", "fp32", 900).device.type == "cpu"


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("1000000\n")
    assert devices.total_memory("cpu") == 1_000_000
    limit.write_text("max\n")
    assert devices.total_memory("cpu") > 1_000_000


def test_half_precision_is_really_used(host):
    host.offer("mine", "llama")
    full, half = (load("mine", precision=precision).model.logits([[1, 2, 3]]) for precision in ("fp32", "bf16"))
    assert 1e-4 < (full - half).abs().max() < 0.2


def test_stop_tokens_come_from_the_checkpoint_the_tokenizer_and_the_model_file(host):
    folder = host.offer("mine", "gemma3", stop_tokens=[7, "<end_of_turn>", 99_999])
    (folder / "generation_config.json").write_text('{"eos_token_id": [8, 9]}')
    assert load("mine").stop_ids == {1, 7, 8, 9, 106}


def test_engine_arguments_reach_transformers(host):
    folder = host.offer("mine", "llama", engine="transformers", engine_arguments={"attn_implementation": "eager"})
    assert read_model(catalogue().entries["mine"], folder, "cpu", "fp32", 0).config._attn_implementation == "eager"


def drop_the_head(folder):
    reference(folder).model.save_pretrained(folder)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "lacks model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("cut short"), "model.safetensors is cut short"),
        (lambda folder: os.truncate(folder / "model.safetensors", 100_000), "model.safetensors is cut short"),
        (lambda folder: os.truncate(folder / "tokenizer.json", 100), "tokenizer.json is cut short"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "Check its files"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is cut short"),
        (drop_the_head, "lm_head.weight, and they would be random"),
    ],
)
def test_a_damaged_folder_gets_one_line_without_its_path(host, damage, complaint):
    damage(host.offer("mine", "llama"))
    with pytest.raises(PlaygroundError, match=f"^model mine will not load.*{complaint}.*$") as refusal:
        load("mine")
    assert str(host.folder) not in str(refusal.value)


def test_a_stop_token_that_the_tokenizer_lacks_is_named(host):
    host.offer("mine", "llama", stop_tokens=["<halt>"])
    with pytest.raises(PlaygroundError, match="no token '<halt>'"):
        load("mine")


def test_a_models_own_code_runs_only_when_the_host_turns_it_on(host, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, ran = host.offer("wary", "llama"), tmp_path / "ran"
    host.write("trusting", source="./wary", kind="causal", trust_remote_code=True)
    (folder / "own.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(ran)!r}, 'w').close()\n"
        "class OwnConfig(LlamaConfig):\n    model_type = 'own'\n"
        "class OwnForCausalLM(LlamaForCausalLM):\n    config_class = OwnConfig\n"
    )
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnForCausalLM"}
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own", "auto_map": classes}))

    with pytest.raises(PlaygroundError, match="trust_remote_code = true"):
        load("wary")
    assert not ran.exists()
    assert capfd.readouterr().out == ""
    assert load("trusting").model.logits([[1, 2]]).isfinite().all()
    assert ran.exists()


def test_the_engine_setting_sends_causal_models_to_vllm_and_leaves_masked_ones(host, monkeypatch):
    host.offer("causal", "llama")
    host.offer("masked", "bert")
    monkeypatch.setenv("PLAYGROUND_ENGINE", "vllm")
    monkeypatch.setitem(sys.modules, "vllm", None)
    monkeypatch.setattr(os, "environ", dict(os.environ))  # The engine sets vLLM's variables.
    with pytest.raises(PlaygroundError, match=r"model causal will not load.*\[vllm\]"):
        load("causal")
    assert load("masked", "masked").engine == "transformers"


@pytest.mark.parametrize("bare", [False, True])
def test_a_masked_models_file_gives_its_template_stop_tokens_and_mask_id(host, bare):
    template = "{% for m in messages %}Q {{ m.content }} {% endfor %}A"
    folder = host.offer("mine", "bert", chat_template=template, stop_tokens=["cat"], special_tokens={"mask": 5})
    tokenizer = load("mine", "masked").tokenizer
    if bare:
        tokenizer = load_bare_tokenizer(folder / "tokenizer.json", {"mask": 5}, template)
    assert tokenizer.has_chat_template
    assert tokenizer.decode(tokenizer.encode_chat([{"role": "user", "content": "the cat"}])) == "Q the cat A"
    assert tokenizer.label(tokenizer.mask_id) == "[unused0]"
    assert {tokenizer.label(token) for token in load("mine", "masked").stop_ids} == {" cat", "[SEP]"}


def test_a_mask_id_that_the_tokenizer_lacks_is_refused(host):
    host.offer("mine", "bert", special_tokens={"mask": 126336})
    with pytest.raises(PlaygroundError, match="its tokenizer has no token 126336"):
        load("mine", "masked")
