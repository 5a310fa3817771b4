"""The arithmetic of beam search: what a next token is worth, and what a finished text is."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.detokenize import text_after
from playground.decoding.stages.no_repeat_ngram import NoRepeatNgram
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import History
from playground.protocols import Ids, Tokenizer

if TYPE_CHECKING:  # `playground doctor` searches on a machine that has only torch and transformers
    from playground.decoding.beam.stops import StopStrings


class Logprobs(NamedTuple):  # each [beams, vocab]
    raw: Tensor
    unblocked: Tensor
    """After the repetition penalty, but before n-grams are blocked and the constraint forbids tokens."""
    final: Tensor


@dataclass(frozen=True)
class BeamRules:
    width: int
    """Of one group."""
    max_new_tokens: int
    stop_ids: frozenset[int] = frozenset()
    length_penalty: float = 1.0
    repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    early_stopping: bool = True
    gnmt: bool = True
    """Score as in arXiv 1609.08144, or else as transformers does."""
    constraint: Constraint | None = None
    stop_strings: "StopStrings | None" = None
    groups: int = 1
    diversity_penalty: float = 0.0
    seed: int | None = None
    """Only a stochastic search has one."""

    @property
    def shortlist(self) -> int:
        """How many extensions a step ranks: enough that `width` remain even if every beam takes every stop token."""
        return max(2, 1 + len(self.stop_ids)) * self.width

    @property
    def has_rule(self) -> bool:
        """Whether texts can be valid or not. Token healing alone is no rule."""
        return bool(self.constraint and self.constraint.rule)

    def ends(self, new_ids: Ids) -> bool:
        """With a stop token or a stop string, or because the constraint allows nothing more."""
        if new_ids[-1] in self.stop_ids or (self.stop_strings and self.stop_strings.ends(new_ids)):
            return True
        return self.constraint is not None and self.constraint.after(new_ids).closed

    def result(self, new_ids: Ids) -> Hashable | None:
        """What a finished beam counts as, towards ending the search. Under a constraint, only valid texts count."""
        if not (self.constraint and self.constraint.judge) or self.seed is not None:
            return tuple(new_ids)
        text = self.constraint.text(new_ids)
        text = self.stop_strings.cut(text)[0] if self.stop_strings else text
        return text if self.constraint.judge.verdict(text, self.ends(new_ids))[0] else None

    def written(self, tokenizer: Tokenizer, prompt: Ids, new_ids: Ids) -> tuple[str, str | None]:
        """The text of these tokens without what stopped it, and the stop string if that was one."""
        taken_back = self.constraint.taken_back if self.constraint else ()
        text = text_after(tokenizer, prompt, new_ids[:-1] if new_ids[-1] in self.stop_ids else new_ids, taken_back)
        return self.stop_strings.cut(text) if self.stop_strings else (text, None)

    def divisor(self, length: int) -> float:
        return float(((5 + length) / 6 if self.gnmt else length) ** self.length_penalty)

    def best_possible(self, total: float, length: int) -> float:
        """The highest score that a text could reach from here, if all its further tokens were certain."""
        return total / self.divisor(self.max_new_tokens if self.length_penalty > 0 else length)

    def logprobs(self, logits: Tensor, texts: Sequence[Ids]) -> Logprobs:
        histories = [History(ids) for ids in texts]
        raw = unblocked = logits.log_softmax(-1)
        if self.repetition_penalty != 1:
            penalised = Penalties(self.repetition_penalty)(logits if self.gnmt else raw, histories)
            unblocked = penalised.log_softmax(-1) if self.gnmt else penalised
        final = unblocked
        if self.no_repeat_ngram_size:
            final = NoRepeatNgram(self.no_repeat_ngram_size)(unblocked, histories)
            if self.gnmt:  # a beam whose every token is blocked has no softmax, and stays at -inf
                final = final - final.logsumexp(-1, keepdim=True).nan_to_num(neginf=0.0)
        if self.constraint:  # not renormalised, so a beam pays for the probability that the constraint took away
            allowed = torch.stack([self.constraint.at(ids).allowed for ids in texts])
            final = final.where(allowed.to(final.device), -math.inf)
        return Logprobs(raw, unblocked, final)
