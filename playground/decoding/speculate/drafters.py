"""Where the guesses come from: a smaller model, or the text itself."""

from collections.abc import Container
from dataclasses import dataclass

from playground.decoding.dice import dart
from playground.decoding.speculate.loop import Guess
from playground.decoding.speculate.sampling import Sampling, certain
from playground.decoding.stages.stage import History
from playground.protocols import Ids, LanguageModel


@dataclass(frozen=True)
class ModelDrafter:
    """Samples from another model, under the same knobs and with dice of its own."""

    model: LanguageModel
    sampling: Sampling

    def __call__(self, text: History, length: int) -> list[Guess]:
        draft = []
        for _ in range(length):
            q = self.sampling.probs(self.model.logits([text.ids])[0].cpu(), text)
            token = self.sampling.draw(q, dart(*text.dice, "draft"))
            draft.append(Guess(token, q))
            if token in self.sampling.stop_ids:
                break
            text = text._replace(ids=[*text.ids, token])
        return draft


@dataclass(frozen=True)
class LookupDrafter:
    """Prompt lookup: guesses that the text will go on as it did before. It needs no model, and is always certain."""

    vocab_size: int
    stop_ids: Container[int]

    def __call__(self, text: History, length: int) -> list[Guess]:
        draft = []
        for token in what_followed(text.ids, length):
            draft.append(Guess(token, certain(token, self.vocab_size)))
            if token in self.stop_ids:
                break
        return draft


def what_followed(ids: Ids, length: int) -> Ids:
    """What came after the leftmost earlier copy of the last two tokens, or else of the last one."""
    copies = [at for at, token in enumerate(ids[:-1]) if token == ids[-1]]
    of_both = [at for at in copies if at > 0 and ids[at - 1] == ids[-2]]
    if not copies:
        return []
    start = (of_both or copies)[0] + 1
    return ids[start : start + length]
