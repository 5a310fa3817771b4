"""Naming a GGUF file, and what happens when it is a bad one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from playground.cli import main
from playground.engines import devices
from playground.engines.gguf import source
from playground.engines.loading import memory
from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests import tiny_models
from tests.engines.architectures import uncached
from tests.engines.gguf.files import needs_llama_cpp, save_llama
from tests.engines.tokenizer import families
from tests.runs.service.asking import answer, ask, prompt_text, turns

pytestmark = needs_llama_cpp

OLLAMA = Path(__file__).with_name("ollama")
"""Ollama 0.24.0 wrote it: `ollama create` from `save_llama`'s file, as tiny, tiny:v2 and ada/Mine:latest."""


@pytest.fixture
def file(host, tmp_path):
    save_llama(file := tmp_path / "My Model.Q4.GGUF")
    return file


def greedy(model, **fields):
    return ask("sample", **{"model": str(model), "prompt": "the", "preset": "greedy", "max_new_tokens": 3} | fields)


def as_visitor(model):
    return run_to_end(parse({"kind": "sample", "model": model, "prompt": "the", "max_new_tokens": 1}), Caller())


def test_a_file_is_a_model_and_is_loaded_again_once_it_is_saved_again(file):
    for layers in (2, 1):
        model = save_llama(file, num_hidden_layers=layers)
        trace = greedy(file)
        best = uncached(model, [[token.id for token in trace.prompt]]).log_softmax(-1).max()
        assert trace.steps[0].choice.logprob == pytest.approx(float(best), abs=1e-4)
    assert (trace.model.engine, trace.model.precision, trace.model.device) == ("llama.cpp", "F32", "cpu")
    assert len(registry().resident()) == 1


def test_visitors_name_it_only_once_it_is_offered_and_never_see_its_path(file, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(OLLAMA))
    for name in (str(file), "ollama:tiny", "my-model.q4"):
        with pytest.raises(PlaygroundError, match="is not in the catalogue"):
            as_visitor(name)
    assert [catalogue().add(it).name for it in (str(file), "ollama:tiny:v2")] == ["my-model.q4", "tiny-v2"]
    assert str(file.parent) not in repr(as_visitor("my-model.q4"))


def test_a_visitor_is_told_of_a_damaged_file_without_its_path(file, caplog):
    name = catalogue().add(str(file)).name
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(PlaygroundError) as refusal:
        as_visitor(name)
    assert str(refusal.value) == f"model {name} will not load: its file is cut short or damaged. Download it again."
    assert "file bounds" in caplog.text


def test_the_template_its_switch_and_the_stop_tokens_come_from_the_file(file):
    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    save_llama(file, keys={"tokenizer.chat_template": tiny_models.CHATML + switch})
    chat = {"prompt": None, "messages": turns("a")}
    assert prompt_text(greedy(file, **chat, thinking=False)).endswith("assistant\n<think></think>")
    with registry().use(str(file), "causal", trusted=True) as loaded:
        assert {loaded.tokenizer.label(token) for token in loaded.stop_ids} == {"<|im_end|>", "<|endoftext|>"}
        force = dict(enumerate(loaded.tokenizer.encode_prompt("<think>x</think>y<|im_end|>")))
    [reply] = greedy(file, **chat, force=force, max_new_tokens=9).outputs
    assert (reply.reasoning, reply.text, reply.finish_reason) == ("x", "y", "stop")


def test_a_model_file_can_name_it_and_overrule_it(host):
    save_llama(host.folder / "base.gguf", keys={"tokenizer.chat_template": None})
    host.write("base", source="base.gguf")
    host.write("mine", source="./base.gguf", chat_template="<{{ messages[0].content }}>", stop_tokens=["he"])
    host.write("wrong", source="base.gguf", kind="masked")
    host.write("gone", source="gone.gguf")
    assert [catalogue().entries[name].chat for name in ("base", "mine")] == [False, True]
    assert prompt_text(greedy("mine", prompt=None, messages=turns("a"))) == "<a>"
    assert greedy("mine", force={0: 257}).outputs[0].finish_reason == "stop"
    assert catalogue().problems == [
        "gone.toml: source will not load: its file cannot be read (No such file or directory).",
        "wrong.toml: a GGUF file runs as a causal model, on llama.cpp as it is. Remove kind.",
    ]


@pytest.mark.parametrize("make", [tiny_models.sentencepiece, families.llama2])
def test_constraints_and_healing_work_on_a_sentencepiece_vocabulary(file, make):
    save_llama(file, make)
    assert greedy(file, regex=" 世界é the", max_new_tokens=20).outputs[0].text == " 世界é the"
    healed = greedy(file, prompt="a t", heal_tokens=True, regex="he!", max_new_tokens=9)
    assert healed.outputs[0].text == "he!"
    assert healed.steps[0].choice.token.text.startswith(" t")


def test_the_detector_needs_only_its_tokenizer(file):
    assert ask("detect", model=str(file), text="the cat sat on the mat").model.engine == "tokenizer"
    assert registry().resident() == []


def test_its_precision_is_its_own(file):
    from scripts.write_gguf import quantised

    assert greedy(quantised(file, "Q4_K_M")).model.precision == "Q4_K_M"
    with pytest.raises(PlaygroundError, match=r"has its own precision. Set precision to auto"):
        greedy(file, precision="bf16")


def test_a_model_in_parts_is_named_by_its_first(host, tmp_path):
    keys = {"split.count": 2}
    first, second = (tmp_path / f"big-0000{number}-of-00002.gguf" for number in (1, 2))
    save_llama(first, keys=keys | {"split.no": 0})
    with pytest.raises(PlaygroundError, match="part 2 is missing"):
        greedy(first)
    save_llama(second, keys=keys | {"split.no": 1})
    with pytest.raises(PlaygroundError, match="Name the part whose number is 00001"):
        greedy(second)


def edited(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


def with_keys(keys):
    return lambda file: save_llama(file, keys=keys)


def filled(value):
    return lambda file: save_llama(file, change=lambda all: {name: np.full_like(all[name], value) for name in all})


def without_a_byte(file):
    tokenizer = tiny_models.sentencepiece()
    names = [name or f"[PAD{at}]" for at, name in enumerate(tokenizer.convert_ids_to_tokens(range(tiny_models.VOCAB)))]
    save_llama(file, tiny_models.sentencepiece, {"tokenizer.ggml.tokens": [it.replace("0xE4", "0xe4") for it in names]})


BAD = {
    "missing": (Path.unlink, "cannot be read .No such file"),
    "empty": (edited(lambda data: b""), "cut short or damaged"),
    "a web page": (edited(lambda data: b"<!DOCTYPE html>"), "not in the GGUF format"),
    "version 1": (edited(lambda data: b"GGUF\1" + data[5:]), "version of GGUF"),
    "cut in the header": (edited(lambda data: data[:2000]), "cut short or damaged"),
    "cut in the weights": (edited(lambda data: data[:-4000]), "cut short or damaged"),
    "a huge length": (edited(lambda data: data[:24] + b"\xff" * 8 + data[32:]), "cut short or damaged"),
    "never written": (filled(0), "no usable logits"),
    "not numbers": (filled(np.nan), "no usable logits"),
    "a tensor missing": (lambda file: save_llama(file, change=lambda all: dict([*all.items()][1:])), "cannot run"),
    "architecture": (with_keys({"general.architecture": "gpt9"}), "does not know its architecture, gpt9"),
    "tokenizer": (with_keys({"tokenizer.ggml.pre": "gpt9"}), "does not know its tokenizer"),
    "embedding": (with_keys({"llama.pooling_type": 1}), "it is an embedding model"),
    "both sides": (with_keys({"llama.attention.causal": False}), "embedding or diffusion model"),
    "adapter": (with_keys({"general.type": "adapter"}), "LoRA adapter"),
    # llama.cpp aborts on these two.
    "no layers": (with_keys({"llama.block_count": 100_000}), "cannot run"),
    "a byte missing": (without_a_byte, "cannot spell every text"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_refused_in_one_line_and_this_process_lives(file, fault):
    damage, message = BAD[fault]
    damage(file)
    with pytest.raises(PlaygroundError, match=f"^model .* will not load: .*{message}.*$"):
        greedy(file)
    assert registry().resident() == []


def test_a_file_that_is_too_large_is_refused_before_llama_cpp_sees_it(file, monkeypatch):
    monkeypatch.setattr(memory, "largest_model", lambda device: file.stat().st_size - 1)
    with pytest.raises(PlaygroundError, match=r"this machine has room for .* Choose a smaller model\."):
        greedy(file)


def test_a_model_on_llama_cpps_gpu_is_sampled_on_the_cpu(file, monkeypatch):
    from playground.engines.gguf import trial

    expected, found = greedy(file).outputs, trial.try_file(file)
    monkeypatch.setattr(trial, "try_file", lambda file: trial.Findings(True, found.token_bytes, 0))
    trace = greedy(shutil.copy(file, file.with_name("copy.gguf")))
    assert (trace.model.device, trace.outputs[0].token_ids) == (devices.OTHER_GPU, expected[0].token_ids)


def test_without_the_extra_the_message_says_how_to_install_it(file, monkeypatch, capsys):
    monkeypatch.setattr(source, "is_installed", lambda: False)
    assert main(["sample", "--prompt", "a", "--model", str(file)]) != 0
    assert "Run: pip install llama-cpp-python" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    "name", ["tiny", "tiny:latest", "TINY:v2", "library/tiny", "registry.ollama.ai/library/tiny:v2", "ada/mine"]
)
def test_a_name_of_ollamas_finds_its_file(host, monkeypatch, name):
    monkeypatch.setenv("OLLAMA_MODELS", str(OLLAMA))
    assert Path(catalogue().find(f"ollama:{name}", trusted=True).source).read_bytes().startswith(b"GGUF")


def test_ollamas_model_runs_from_its_usual_folder_as_the_file_does(file, tmp_path, monkeypatch, capsys):
    shutil.copytree(OLLAMA, tmp_path / ".ollama" / "models")
    monkeypatch.delenv("OLLAMA_MODELS", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    [blob] = [it for it in (OLLAMA / "blobs").iterdir() if it.read_bytes().startswith(b"GGUF")]
    shutil.copy(blob, file)
    chat = {"messages": turns("the"), "max_new_tokens": 5}
    assert answer("sample", model="ollama:tiny", **chat) == answer("sample", model=str(file), **chat)
    assert main(["models"]) == main(["doctor"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "ollama:ada/mine, ollama:tiny, ollama:tiny:v2" in shown
    assert "llama-cpp-python 0.3." in shown


def test_what_ollama_lacks_is_named(host, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(folder := tmp_path / "ollama"))
    with pytest.raises(PlaygroundError, match=r"holds no model.*OLLAMA_MODELS"):
        greedy("ollama:tiny")
    shutil.copytree(OLLAMA, folder)
    with pytest.raises(PlaygroundError, match=r"no such model.*choose from: ada/mine, tiny, tiny:v2"):
        greedy("ollama:tiny:v3")
    manifest = folder / "manifests/registry.ollama.ai/library/tiny/latest"
    layers = json.loads(manifest.read_text())["layers"]
    adapter = layers[0] | {"mediaType": "application/vnd.ollama.image.adapter"}
    faults = {"cannot be read": "{", "no GGUF file": '{"layers": null}', "LoRA": json.dumps({"layers": [adapter]})}
    for message, text in faults.items():
        manifest.write_text(text)
        with pytest.raises(PlaygroundError, match=message):
            greedy("ollama:tiny")
