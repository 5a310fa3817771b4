"""A GGUF file's tokenizer against the same one in the `tokenizers` library."""

import random

import pytest

from playground.engines.tokenizer import load_tokenizer
from playground.errors import PlaygroundError
from tests import tiny_models
from tests.engines.gguf.files import needs_llama_cpp, save_llama
from tests.engines.tokenizer import families
from tests.runs.service.asking import turns

pytestmark = needs_llama_cpp

FAMILIES = {"qwen3": tiny_models.byte_level, "gemma3": tiny_models.sentencepiece, "deepseek": families.deepseek}
PIECES = ["the", " the", " ", "  ", "\n", "a", "42", "'s", " .", "é", "世界", "🙂", "Привет", "\x00"]


def from_gguf(folder, make, keys=None):
    from playground.engines.gguf.tokenizer import LlamaTokenizer

    save_llama(folder / "model.gguf", make, keys)
    return LlamaTokenizer(folder / "model.gguf", {}, make().chat_template)


@pytest.fixture(scope="module", params=FAMILIES)
def pair(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    FAMILIES[request.param]().save_pretrained(folder)
    return from_gguf(folder, FAMILIES[request.param]), load_tokenizer(folder)


def texts(extra=()):
    dice = random.Random(0)
    return ["".join(dice.choices([*PIECES, *extra], k=dice.randint(1, 8))) for _ in range(150)]


def test_every_token_has_the_same_label(pair):
    ours, theirs = pair
    assert (ours.size, ours.end_id, ours.opening_ids) == (theirs.size, theirs.end_id, theirs.opening_ids)
    assert list(map(ours.label, range(tiny_models.VOCAB))) == list(map(theirs.label, range(tiny_models.VOCAB)))


def test_prompts_and_plain_text_get_the_same_tokens_and_come_back_whole(pair):
    ours, theirs = pair
    for text in texts([ours.label(ours.end_id)]):
        assert ours.encode_prompt(text) == theirs.encode_prompt(text)
        assert ours.encode(text) == theirs.encode(text)
        assert ours.decode(ours.encode(text)) == text
        assert b"".join(map(ours.spelling, ours.encode(text))) == text.encode()


def test_in_a_message_a_control_tokens_name_stays_text(pair):
    ours, theirs = pair
    written = {token for token in theirs.encode_chat(turns("a", "b", "c")) if len(theirs.label(token)) > 4}
    assert len(written) >= 2
    for text in texts(map(theirs.label, sorted(written))):
        chat = turns(text, "b", "c")
        found = ours.encode_chat(chat, " the")
        assert ours.decode(found) == theirs.decode(theirs.encode_chat(chat, " the"))
        assert [it for it in found if it in written] == [it for it in ours.encode_chat(turns(*"abc")) if it in written]


def test_a_message_with_a_control_tokens_name_is_split_as_one_string(tmp_path):
    (make := tiny_models.sentencepiece)().save_pretrained(tmp_path)
    ours, theirs = from_gguf(tmp_path, make), load_tokenizer(tmp_path)
    for text in texts(["<end_of_turn>", "<bos>"]):
        assert ours.encode_chat(turns(text)) == theirs.encode_chat(turns(text))


def test_sentencepiece_puts_a_space_before_a_text_and_decoding_takes_it_off(tmp_path):
    ours, theirs = from_gguf(tmp_path, families.llama2), families.llama2()
    for text in (text for text in texts() if not text.startswith(" ")):
        assert ours.encode_prompt(text) == theirs.encode(text)
        assert ours.decode(ours.encode(text)) == text
    assert list(map(ours.label, ours.encode(" the"))) == [" the"]
    assert ours.encode_chat(turns("</s>")).count(ours.end_id) == 1


def test_a_control_token_that_swallows_white_space_does_so_beside_typed_names_too(tmp_path):
    def phi3():
        tokenizer = families.phi3()
        tokenizer.add_special_tokens({"pad_token": "<|endoftext|>"})
        return tokenizer

    ours = from_gguf(tmp_path, phi3, {"general.name": "Phi-3"})
    plain, typed = (ours.decode(ours.encode_chat(turns(text))) for text in ("a", "<|end|>"))
    assert (plain, typed) == ("<|user|> a<|end|><|assistant|>", "<|user|> <|end|><|end|><|assistant|>")


def test_a_chat_opens_with_the_start_token_once_whether_or_not_the_template_writes_it(tmp_path):
    ours = from_gguf(tmp_path, tiny_models.byte_level, {"tokenizer.ggml.add_bos_token": True})
    assert ours.encode_chat(turns("a"))[:2] == [ours.start_id, ours.id_of("<|im_start|>")]


@pytest.mark.parametrize("character", ["a", " ", "!", "7"])
def test_one_endless_word_does_not_overflow_the_stack_of_a_pattern(tmp_path, character):
    ours = from_gguf(tmp_path, tiny_models.byte_level, {"tokenizer.ggml.pre": "deepseek-v3"})
    assert ours.decode(ours.encode_prompt(character * 100_000)) == character * 100_000


def test_half_of_a_surrogate_pair_is_refused(pair):
    with pytest.raises(PlaygroundError, match="surrogate"):
        pair[0].encode("\ud83d")
