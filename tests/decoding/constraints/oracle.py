"""Which tokens a pattern allows, by the `regex` package's partial matching, and with no code of the product's."""

import codecs
import functools

import regex
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

BYTE_OF = {letter: byte for byte, letter in bytes_to_unicode().items()}
LETTERS = "你好世界中éñßжЖ😀😺"
"""The only characters beyond ASCII that a pattern may name, so that half of one can be completed by trying each."""


@functools.cache
def spellings(source):
    """Each token's bytes, or None for a special one."""
    tokenizer = AutoTokenizer.from_pretrained(source)
    special = {token for token, it in tokenizer.added_tokens_decoder.items() if it.special or "unused" in it.content}

    def spell(name):
        if "<0x00>" not in names:
            return bytes(BYTE_OF[letter] for letter in name)
        return bytes.fromhex(name[3:5]) if regex.fullmatch("<0x..>", name) else name.replace("▁", " ").encode()

    names = tokenizer.get_vocab()
    return {token: None if token in special else spell(name) for name, token in names.items()}


def can_be_completed(pattern, data):
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        text = decoder.decode(data)
    except UnicodeDecodeError:
        return False
    half = decoder.getstate()[0]
    endings = [letter for letter in LETTERS if letter.encode().startswith(half)] if half else [""]
    return any(regex.fullmatch(pattern, text + ending, partial=True) for ending in endings)


def allowed(pattern, source, written, stop_ids, healed=b""):
    so_far = b"".join(spellings(source)[token] for token in written)

    def fits(data):
        return data.startswith(healed) and can_be_completed(pattern, data[len(healed) :])

    tokens = {token for token, data in spellings(source).items() if data and fits(so_far + data)}
    whole = so_far.startswith(healed) and regex.fullmatch(pattern, so_far[len(healed) :].decode(errors="replace"))
    return tokens | set(stop_ids) if whole else tokens


def random_pattern(dice, depth=3):
    if not depth or dice.random() < 0.2:
        return dice.choice([" the", "he", "a", " ", "[a-e]", "[0-9]", r"\.", "/", "\n", "[é-éßh]", *LETTERS])
    parts = [random_pattern(dice, depth - 1) for _ in range(dice.randint(2, 3))]
    repeat = dice.choice(["", "", "", "?", "*", "+", "{2}", "{1,3}"])
    return f"(?:{dice.choice(['', '', '|']).join(parts)}){repeat}"
