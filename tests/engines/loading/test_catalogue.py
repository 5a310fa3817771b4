import json
import subprocess
import sys

import pytest

from playground.engines.loading.catalogue import Catalogue, catalogue
from playground.errors import PlaygroundError
from playground.paths import MODELS
from tests.tiny_models import save_tiny

CAUSAL = ["smollm2-135m", "smollm2-360m", "smollm2-1.7b", "gpt2", "distilgpt2", "qwen3-0.6b", "gemma3-270m"]
CAUSAL += ["gemma4-e2b", "gemma4-e2b-it"]
VALID = 'source = "me/model"\nkind = "causal"\n'


def test_the_shipped_catalogue_is_whole_and_in_menu_order():
    models = Catalogue([MODELS])
    assert models.problems == []
    masked = ["modernbert", "modernbert-chat", "qwen3-diffusion", "roberta"]
    assert list(models.entries) == [*CAUSAL, "t5-small", "flan-t5-base", *masked]
    assert models.names("causal") == CAUSAL
    assert all(entry.description and not entry.trust_remote_code for entry in models.entries.values())


def test_listing_the_models_imports_neither_torch_nor_transformers():
    script = (
        "import sys; from playground.engines.loading import catalogue, hub;"
        "assert [hub.is_downloaded(entry) for entry in catalogue.catalogue().entries.values()];"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("source = ", "not valid TOML"),
        ("\udcff", "Save it as UTF-8"),
        ('source =\xa0"me/model"', "line 1, column 9)). It holds '\\xa0'"),
        ("source = “me/model”", "use plain spaces and quotes"),
        ('kind = "causal"', "source is missing"),
        ('source = "me/model"', "kind is missing"),
        ('source = "./nowhere"\nkind = "causal"', "source is neither"),
        ('source = "~no-such-user/x"\nkind = "causal"', "source is neither"),
        ('source = "me/model"\nkind = "diffusion"', "kind must be"),
        (VALID + "stop_token = [1]", "Did you mean stop_tokens?"),
        (VALID + "stop_tokens = [-1]", "stop_tokens must be"),
        (VALID + "stop_tokens = [true]", "stop_tokens must be"),
        (VALID + 'trust_remote_code = "false"', "true or false"),
        (VALID + 'parameters = "7B"', "parameters must be a whole number"),
        (VALID + "parameters = 0", "parameters must be a whole number"),
        (VALID + "order = 1.0", "order must be a whole number"),
        (VALID + 'name = "other"', "unknown key 'name'"),
        (VALID + 'description = "two\\nlines"', "one line of text"),
        (VALID + 'revision = " "', "revision must be"),
        (VALID + 'stop_tokens = "</s>"', "stop_tokens must be a list"),
        (VALID + 'stop_strings = [""]', "stop_strings must be a list"),
        (VALID + 'layout = "canvas"', "layout is for masked models only"),
        (VALID + 'reasoning = ["<think>"]', "reasoning must be"),
        (VALID + 'special_tokens = { pad = "x" }', "special_tokens must be"),
        (VALID + 'adapter = "mine.py"', "file.py:Class"),
        (VALID + 'adapter = "mine.py:A"\nengine = "vllm"', "Remove engine"),
        (VALID + "engine_arguments = { max_model_len = 8 }", "Name it with engine"),
        ('source = "me/model"\nkind = "encoder-decoder"\nengine = "vllm"', "causal models only"),
        ('source = "me/model"\nkind = "encoder-decoder"\nadapter = "a.py:A"', "Remove adapter"),
        ('source = "me/model"\nkind = "masked"\nengine = "vllm"', "causal models only"),
    ],
)
def test_a_broken_file_is_reported_by_name_and_the_others_still_load(tmp_path, text, complaint):
    (tmp_path / "broken.toml").write_bytes(text.encode(errors="surrogateescape"))
    (tmp_path / "sound.toml").write_text(VALID)
    models = Catalogue([tmp_path])
    assert list(models.entries) == ["sound"]
    [problem] = models.problems
    assert problem.startswith("broken.toml: ")
    assert complaint in problem
    assert "\n" not in problem


def test_a_hosts_models_lead_the_menu_and_may_replace_shipped_ones(host):
    host.write("mine", source="me/model", kind="masked")
    host.write("gpt2", source="me/gpt2", kind="causal", order=30)
    assert list(catalogue().entries)[:4] == ["mine", "smollm2-135m", "smollm2-360m", "smollm2-1.7b"]
    assert catalogue().entries["gpt2"].source == "me/gpt2"


def test_a_file_whose_ending_is_in_capitals_is_not_passed_over(tmp_path):
    (file := tmp_path / "mine.TOML").write_text(VALID)
    assert list(Catalogue([tmp_path]).entries) == ["mine"]
    assert Catalogue([]).find(str(file), trusted=True).source == "me/model"


def test_a_missing_models_folder_is_reported(tmp_path):
    assert Catalogue([tmp_path / "gone"]).problems == ["PLAYGROUND_MODELS_DIR: gone is not a folder."]


def test_an_unknown_name_gets_the_nearest_one_and_the_choices():
    with pytest.raises(PlaygroundError, match=r"model 'gtp2'.*Did you mean gpt2\?.*modernbert"):
        Catalogue([MODELS]).find("gtp2", trusted=False)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 5000, "a\0b", "~no-such-user", "a/b/c", "./nowhere"])
def test_a_nonsense_name_gets_one_short_line(name, trusted):
    with pytest.raises(PlaygroundError, match="model") as refusal:
        Catalogue([MODELS]).find(name, trusted=trusted)
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 300


def test_a_visitor_cannot_name_a_folder_a_file_or_a_repository(host, hub, tmp_path):
    hub.repositories["me/tiny"] = folder = save_tiny("llama", tmp_path / "tiny")
    models = Catalogue([MODELS])
    for name in (str(folder), str(host.write("mine", source="me/tiny", kind="causal")), "me/tiny"):
        with pytest.raises(PlaygroundError, match=r"is not in the catalogue\."):
            models.find(name, trusted=False)
        assert hub.requests == []
        assert models.find(name, trusted=True).name == name
        with pytest.raises(PlaygroundError, match=r"is not in the catalogue\."):
            models.find(name, trusted=False)
    assert hub.served == ["config.json"]


@pytest.mark.parametrize(("family", "kind"), [("llama", "causal"), ("gemma4", "causal"), ("bert", "masked")])
def test_a_folders_kind_is_read_from_its_config(tmp_path, family, kind):
    assert Catalogue([]).find(str(save_tiny(family, tmp_path)), trusted=True).kind == kind


@pytest.mark.parametrize(
    "config",
    [{"architectures": ["BertModel"]}, {"architectures": ["T5ForSequenceClassification"], "is_encoder_decoder": True}],
)
def test_other_sorts_of_model_are_refused(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(PlaygroundError, match="not a causal, encoder-decoder or masked language model"):
        Catalogue([]).find(str(tmp_path), trusted=True)


def test_a_hub_id_that_the_catalogue_knows_keeps_its_stop_tokens(hub):
    assert Catalogue([MODELS]).find("google/gemma-3-270m-it", trusted=True).stop_tokens == (1, 106)
    assert hub.requests == []


def test_an_added_folder_gets_a_free_short_name_that_shows_no_path(tmp_path):
    models = Catalogue([MODELS])
    folder = save_tiny("llama", tmp_path / "private" / "GPT2")
    entry = models.add(f"{folder}/")
    assert (entry.name, entry.id) == ("gpt2-2", "gpt2-2")
    assert models.find("gpt2-2", trusted=False) == entry == models.add(str(folder))
    assert models.entries["gpt2"].source == "openai-community/gpt2"


def test_an_added_model_file_finds_its_folder_beside_it(host):
    folder = host.offer("mine", "bert")
    entry = Catalogue([]).add(str(host.folder / "mine.toml"))
    assert (entry.name, entry.kind, entry.source) == ("mine", "masked", str(folder))
