"""Folders of tiny random models, each with a tokenizer of its family's kind, and a host that offers them."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path

import pytest
import tokenizers
import torch
from tokenizers import AddedToken, decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, PreTrainedTokenizerFast

from playground.engines.loading import registry as registry_module
from playground.engines.loading.catalogue import catalogue
from playground.paths import MODELS
from tests.engines.architectures import WINDOW, tiny

__all__ = ["WINDOW", "Host", "host", "offer_thinker", "reference", "save_tiny"]

VOCAB = 384  # a little more than any tokenizer here has, as real vocabularies are padded

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
GEMMA_TURNS = (
    "{{ bos_token }}{% for m in messages %}"
    "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('Roles must alternate') }}{% endif %}"
    "OPEN{{ m.role }}\n{{ m.content }}CLOSE\n{% endfor %}{% if add_generation_prompt %}OPENmodel\n{% endif %}"
)


def byte_level() -> PreTrainedTokenizerFast:
    """Like Qwen3's: no start token, and reasoning markers that are added tokens but not special ones."""
    letters = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "he", "Ġthe", "ä¸"]
    merges = [("Ġ", "t"), ("h", "e"), ("Ġt", "he"), ("ä", "¸")]
    backend = tokenizers.Tokenizer(models.BPE({name: token for token, name in enumerate(letters)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    backend.add_tokens(["<think>", "</think>"])
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|im_end|>", chat_template=CHATML)


def sentencepiece(turn: tuple[str, str] = ("<start_of_turn>", "<end_of_turn>")) -> PreTrainedTokenizerFast:
    """Like Gemma's: byte fallback, a start token that the template writes too, and its ids for the stop tokens."""
    placed = {0: "<pad>", 1: "<eos>", 2: "<bos>", 3: "<unk>", 50: "<|tool_response>", 100: "<|channel>"}
    placed |= {101: "<channel|>", 105: turn[0], 106: turn[1]}
    pieces = ["<unused0>", "▁", "\n", *map(chr, range(33, 127)), "▁t", "he", "▁the"]
    pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    for token, name in placed.items():
        pieces.insert(token, name)
    vocabulary, merges = {name: token for token, name in enumerate(pieces)}, [("▁", "t"), ("h", "e"), ("▁t", "he")]
    backend = tokenizers.Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    backend.normalizer = normalizers.Replace(" ", "▁")
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    backend.post_processor = processors.TemplateProcessing(single="<bos> $A", special_tokens=[("<bos>", 2)])
    backend.add_special_tokens(list(placed.values()))
    backend.add_tokens([AddedToken("<unused0>", normalized=False)])
    template = GEMMA_TURNS.replace("OPEN", turn[0]).replace("CLOSE", turn[1])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<bos>", eos_token="<eos>", unk_token="<unk>", chat_template=template
    )


def wordpiece() -> PreTrainedTokenizerFast:
    special = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]"]
    letters = [chr(code) for code in range(33, 127)]
    pieces = [*special, "[unused0]", "the", "cat", "sat", "##ing", *letters, *(f"##{letter}" for letter in letters)]
    backend = tokenizers.Tokenizer(models.WordPiece({name: token for token, name in enumerate(pieces)}))
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    backend.add_special_tokens(special)
    roles = {f"{name.strip('[]').lower()}_token": name for name in special}
    return PreTrainedTokenizerFast(tokenizer_object=backend, **roles)


TOKENIZERS = {
    "llama": byte_level,
    "qwen3": byte_level,
    "gemma3": sentencepiece,
    "gemma4": lambda: sentencepiece(("<|turn>", "<turn|>")),
    "bert": wordpiece,
}


def save_tiny(family: str, folder: Path, **changes: object) -> Path:
    """`family` is a key of TOKENIZERS. The weights are the same at every call."""
    tokenizer = TOKENIZERS[family]()
    changes = {"vocab_size": VOCAB, "eos_token_id": tokenizer.eos_token_id} | changes
    if family == "gemma4":  # published as a multimodal checkpoint, with the language model inside it
        text = tiny("gemma4_text", vocab_size_per_layer_input=VOCAB, **changes)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model("gemma4", text_config=text.config.to_dict()))
        model.model.language_model.load_state_dict(text.model.state_dict())
    else:
        model = tiny("gemma3_text" if family == "gemma3" else family, **changes)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def reference(folder: Path, kind: str = "causal"):
    """The same model through transformers alone."""
    auto = AutoModelForCausalLM if kind == "causal" else AutoModelForMaskedLM
    return auto.from_pretrained(folder, dtype=torch.float32).eval()


class Host:
    """Adds models as a host does: a folder and a model file each. Offer them all before the first request."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def offer(self, name: str, family: str, **keys: object) -> Path:
        self.write(name, source=f"./{name}", kind="masked" if family == "bert" else "causal", **keys)
        return save_tiny(family, self.folder / name)

    def write(self, name: str, **keys: object) -> Path:
        file = self.folder / f"{name}.toml"
        file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
        return file


def offer_thinker(host: Host) -> Path:
    """A tiny model under Qwen3's model file. As there, switching thinking off writes an empty reasoning block."""
    folder = save_tiny("qwen3", host.folder / "thinker")
    switch = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
    (folder / "chat_template.jinja").write_text(CHATML + switch)
    host.write("qwen3-0.6b", **tomllib.loads((MODELS / "qwen3-0.6b.toml").read_text()) | {"source": str(folder)})
    return folder


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def restart_registry() -> None:
    """As in a new process, no model is loaded."""
    for loaded in registry_module._registry.resident() if registry_module._registry else ():
        loaded.close()
    registry_module._registry = None


@pytest.fixture
def host(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Host]:
    """A catalogue and a registry of the test's own, in place of the process's."""
    folder = tmp_path / "hosted"
    folder.mkdir()
    monkeypatch.setenv("PLAYGROUND_MODELS_DIR", str(folder))
    monkeypatch.setattr(registry_module, "_registry", None)
    catalogue.cache_clear()
    yield Host(folder)
    restart_registry()
    catalogue.cache_clear()
