"""The files of published diffusion models, each on a tiny random checkpoint that is laid out as the real one is."""

import json
import re
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import playground
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.paths import MODELS
from tests.engines.architectures import assert_same, tiny
from tests.tiny_models import VOCAB, byte_level, reference

DOCS = Path(__file__).parents[3] / "docs" / "models.md"
QUESTION = [{"role": "user", "content": "Hi"}]


def shipped(name):
    return tomllib.loads((MODELS / f"{name}.toml").read_text())


def documented(source):
    return tomllib.loads(re.search(f'```toml\n(source = "{source}.*?)```', DOCS.read_text(), re.DOTALL)[1])


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def publish(host, family, model_type, **sizes):
    """A checkpoint whose config names code of its own, which is not there. Also returns the model and the mask's id."""
    folder, tokenizer = host.folder / "weights", byte_level()
    tokenizer.add_tokens(["<|mask|>", "<|eot_id|>"], special_tokens=True)
    tokenizer.save_pretrained(folder)
    model = tiny(family, vocab_size=VOCAB, tie_word_embeddings=False, **sizes)
    model.save_pretrained(folder)
    edit_json(
        folder / "config.json", model_type=model_type, auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    )
    return folder, model, tokenizer.convert_tokens_to_ids("<|mask|>")


def load(host, keys):
    host.write("mine", **keys | {"source": "./weights"})
    with registry().use("mine", "masked", "fp32", trusted=False) as loaded:
        return loaded


@torch.inference_mode()
def slowly(model, ids):
    """Every row of logits, with nothing hidden from any position."""
    model.set_attn_implementation("eager")
    return model(torch.tensor([ids]), attention_mask=torch.zeros(1, 1, len(ids), len(ids))).logits[0]


def test_the_qwen3_diffusion_model_sees_both_ways_with_no_code_of_its_own(host):
    _, model, mask = publish(host, "qwen3", "a2d-qwen3")
    loaded = load(host, shipped("qwen3-diffusion"))
    ids = [mask, 40, 41, mask, mask, 42, 43]
    assert_same(loaded.model.logits(ids), slowly(model, ids)[[0, 3, 4]])
    assert not torch.allclose(loaded.model.logits(ids)[0], loaded.model.logits([*ids[:-1], 44])[0], atol=1e-3)
    assert {loaded.tokenizer.label(token) for token in loaded.stop_ids} == {"<|im_end|>", "<|endoftext|>"}


def test_dream_reads_each_mask_from_the_row_before_it(host):
    folder, model, mask = publish(host, "qwen2", "Dream")
    # Its tokenizer comes as vocab.json and merges.txt, with a class of its own.
    saved = json.loads((folder / "tokenizer.json").read_text())
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.json").write_text(json.dumps(saved["model"]["vocab"]))
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in saved["model"]["merges"]))
    added = {token.pop("id"): token for token in saved["added_tokens"]}
    own = {"tokenizer_class": "DreamTokenizer", "auto_map": {"AutoTokenizer": ["own.DreamTokenizer", None]}}
    edit_json(folder / "tokenizer_config.json", added_tokens_decoder=added, **own)

    loaded = load(host, documented("Dream-org") | {"special_tokens": {"mask": mask}})
    ids = [mask, 40, 41, mask, mask, 42, mask]
    assert_same(loaded.model.logits(ids), slowly(model, ids)[[0, 2, 3, 5]])
    assert (
        loaded.tokenizer.encode_chat(QUESTION)
        == byte_level().apply_chat_template(QUESTION, add_generation_prompt=True)["input_ids"]
    )

    # The whole loop, greedy and from left to right, against one that shifts the logits itself.
    tokenizer = loaded.tokenizer
    ids = [*tokenizer.encode("the"), mask, mask, mask, *tokenizer.encode(" the"), tokenizer.end_id]
    first, allowed = ids.index(mask), [token for token in range(tokenizer.size) if token not in tokenizer.reserved_ids]
    for position in range(first, first + 3):
        ids[position] = allowed[slowly(model, ids)[position - 1, allowed].argmax()]
    request = {
        "kind": "infill",
        "model": "mine",
        "text": "the [gap 3] the",
        "policy": "left_to_right",
        "temperature": 0,
    }
    assert playground.run(request).outputs[0].token_ids == ids[first : first + 3]


def test_llada_loads_as_a_llama_whose_weights_have_other_names(host):
    folder, model, mask = publish(host, "llama", "llada")
    names = {
        r"model\.embed_tokens": "model.transformer.wte",
        r"model\.norm": "model.transformer.ln_f",
        r"model\.layers": "model.transformer.blocks",
        "lm_head": "model.transformer.ff_out",
        "post_attention_layernorm": "ff_norm",
        "input_layernorm": "attn_norm",
        "o_proj": "attn_out",
        "gate_proj": "ff_proj",
        "down_proj": "ff_out",
        r"(self_attn|mlp)\.": "",
    }
    weights = load_file(folder / "model.safetensors")
    for ours, theirs in names.items():
        weights = {re.sub(ours, theirs, name): weight for name, weight in weights.items()}
    save_file(weights, folder / "model.safetensors")

    keys = documented("GSAI-ML") | {"special_tokens": {"mask": mask}}
    keys["engine_arguments"]["intermediate_size"] = model.config.intermediate_size
    loaded, ids = load(host, keys), [40, mask, 41, mask, 42]
    assert_same(loaded.model.logits(ids), slowly(model, ids)[[1, 3]])
    assert loaded.context_length == 4096


def test_modernberts_chat_template_writes_the_tags_that_it_was_trained_on(host):
    host.offer("weights", "bert")
    loaded = load(host, shipped("modernbert-chat"))
    turns = {"system": "Be brief.", "user": " Hi\n", "assistant": "Hello"}
    messages = [*({"role": role, "content": text} for role, text in turns.items()), *QUESTION]
    assert loaded.tokenizer.template.render(messages) == (
        "[SYS]\nBe brief.\n[/SYS]\n\n[Question]\nHi\n[/Question]\n\n[Answer]\nHello\n[/Answer]\n\n"
        "[Question]\nHi\n[/Question]\n\n[Answer]\n"
    )


OWN_CODE = """
import transformers

class Config(transformers.BertConfig):
    model_type = "own"

class Model(transformers.BertForMaskedLM):
    config_class = Config
"""


def test_a_masked_models_own_code_runs_only_where_its_file_says_so(host):
    folder = host.offer("weights", "bert")
    host.write("trusted", source="./weights", kind="masked", trust_remote_code=True)
    expected = reference(folder, "masked")(torch.tensor([[1, 3, 7, 2]])).logits[0, [1]]
    (folder / "own.py").write_text(OWN_CODE)
    edit_json(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    with pytest.raises(PlaygroundError, match="needs to run its own code"):
        load(host, {"kind": "masked"})
    with registry().use("trusted", "masked", "fp32", trusted=False) as loaded:
        assert_same(loaded.model.logits([1, 3, 7, 2]), expected)


@pytest.mark.parametrize(
    ("family", "architecture", "complaint"),
    [("mpt", "mpt", "cannot give its architecture full_attention"), ("qwen3", "qwen33", "no causal architecture")],
)
def test_an_architecture_that_cannot_see_both_ways_is_refused(host, family, architecture, complaint):
    publish(host, family, "own")
    with pytest.raises(PlaygroundError, match=complaint):
        load(host, shipped("qwen3-diffusion") | {"architecture": architecture})
