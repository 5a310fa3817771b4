"""Reading a control token's name, such as <|im_end|>, as the letters that it is made of."""

import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping

import tokenizers

from playground.errors import PlaygroundError

LONG_TEXT = 2000  # characters


def check_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise PlaygroundError("The text holds half of a surrogate pair, which is not Unicode. Remove it.") from None


def encoding_of(backend: tokenizers.Tokenizer, text: str) -> tokenizers.Encoding:
    """The text alone, with no start or end token."""
    check_unicode(text)
    if len(text) > LONG_TEXT:  # `encode` would hold Python's lock throughout, and stall every other run.
        return backend.encode_batch([text], add_special_tokens=False)[0]
    return backend.encode(text, add_special_tokens=False)


def without_word_cache(backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    """BPE and Unigram remember how they split each word, so their speed would tell one visitor another's words."""
    if isinstance(backend.model, tokenizers.models.BPE | tokenizers.models.Unigram):
        backend.model._clear_cache()
        backend.model._resize_cache(0)
    return backend


class Aliases(ABC):
    """A tokenizer that knows each control token by a random alias, and takes its real name for text.

    A chat needs both in one string: the control tokens that the template wrote, and the names that a person typed.
    Tokenising the parts separately would not do, since a token can depend on its neighbours.
    """

    def __init__(self, names: Mapping[int, str]) -> None:
        self.secret = uuid.uuid4().hex
        self._aliases = {name: f"<{self.secret}:{token}>" for token, name in names.items()}

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    def swapper(self, names: Iterable[str]) -> Callable[[str], str]:
        """A function that turns each of these names into its alias, and each of their aliases into the name."""
        pairs = {name: self._aliases[name] for name in names}
        pairs |= {alias: name for name, alias in pairs.items()}
        pattern = re.compile("|".join(map(re.escape, sorted(pairs, key=len, reverse=True))))
        return lambda text: pattern.sub(lambda found: pairs[found[0]], text) if pairs else text


class PlainTokenizer(Aliases):
    """For the `tokenizers` library: a copy of a tokenizer, with the aliases added."""

    def __init__(self, backend: tokenizers.Tokenizer, control_ids: frozenset[int]) -> None:
        self._backend = without_word_cache(tokenizers.Tokenizer.from_str(backend.to_str()))
        self._control_ids = control_ids
        added = {token: it for token, it in backend.get_added_tokens_decoder().items() if token in control_ids}
        self._backend.add_special_tokens([it.content for it in added.values()])
        self._backend.encode_special_tokens = True

        super().__init__({token: it.content for token, it in added.items()})
        self._backend.add_tokens(
            [
                tokenizers.AddedToken(
                    self._aliases[it.content], lstrip=it.lstrip, rstrip=it.rstrip, normalized=it.normalized
                )
                for it in added.values()
            ]
        )
        self._real_ids = {self._backend.token_to_id(self._aliases[it.content]): token for token, it in added.items()}

    def encode(self, text: str) -> list[int]:
        encoding, ids = encoding_of(self._backend, text), []
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            # A Unigram or BPE vocabulary can still build a control token from its letters. Spell that one out.
            name = self._backend.id_to_token(token) if token in self._control_ids else None
            if name and name in text[start:end]:
                ids += [piece.id for letter in name for piece in self._backend.model.tokenize(letter)]
            else:
                ids.append(self._real_ids.get(token, token))
        return ids
