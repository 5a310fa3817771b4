"""Which tokens a run may write next: those that keep a match possible, and that agree with a healed prompt."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from playground.decoding.constraints.allowance import allowance_in
from playground.decoding.constraints.healing import healers
from playground.decoding.constraints.judge import Judge
from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import Rule
from playground.decoding.records.sampling import Allowance
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.visitors import LOCAL

Output = TypeVar("Output", bound=Any)  # a `ConstrainedOutput`, with its text and its finish reason

STOP = b"\xff"  # stands for a stop token, since no text holds this byte


class Position(NamedTuple):
    """Where a text stands."""

    allowed: Tensor  # bool [vocab]
    closed: bool = False  # it is complete, and nothing can be added
    broken: bool = False  # it already holds a forbidden token
    one_way: bool = False  # only one byte can come next


class Constraint:
    """For one run. Its answers depend only on the ids that it is given, which include the prompt's."""

    def __init__(
        self,
        rule: Rule | None,
        vocabulary: Vocabulary,
        label: Callable[[int], str],
        stop_ids: frozenset[int],
        prompt_length: int,
        taken_back: Ids = (),
        unseen: bytes = b"",
        visitor: str = LOCAL,
    ) -> None:
        """`taken_back` is what token healing removed from the prompt. The model has to write its bytes again.

        `unseen` comes first too, and is no part of the text: T5 spells even its first word with a space.
        """
        self.rule, self.taken_back, self.label, self.prompt_length = rule, taken_back, label, prompt_length
        self.field, self.noun = (rule.field, rule.noun) if rule else ("heal_tokens", "token healing")
        self._vocabulary, self._stop_ids, self._visitor = vocabulary, list(stop_ids), visitor
        self._healed = unseen + b"".join(vocabulary.spellings[token] for token in taken_back)
        self._matcher = Matcher(rule, vocabulary, visitor) if rule else None
        self.judge = Judge(rule) if rule else None
        self.waits_for_stop = False
        """Whether even a text to which nothing can be added needs a stop token. Set it before the first step."""
        self._position = functools.lru_cache(128)(self._work_out)

    def at(self, ids: Ids) -> Position:
        return self.after(ids[self.prompt_length :])

    def after(self, new_ids: Ids) -> Position:
        return self._position(tuple(new_ids))

    def may_begin_with(self, text: str) -> bool:
        return not self._matcher or self._matcher.begins(self._vocabulary(text.encode()))

    def judged(self, output: Output, masses: list[float]) -> Output:
        """The output, with the fields that a constraint adds."""
        log_weight = math.fsum(map(math.log, masses)) if all(masses) else None
        output = replace(output, allowed_mass=masses, log_weight=log_weight)
        if self.judge:
            output.valid, output.why_invalid = self.judge.verdict(output.text, output.finish_reason == "stop")
        return output

    def allowance(self, logits: Tensor, ids: Ids) -> Allowance:
        """`logits` are the model's own, [vocab]."""
        return allowance_in(logits.detach().cpu().numpy(), self.at(ids).allowed.numpy(), self.label)

    def dictates(self, ids: Ids, token: int) -> bool:
        """Whether this token's text had to come next. The model may still have had several ways to split it."""
        spelling, position = self._vocabulary.spellings[token], self.at(ids)
        possible = spelling and position.one_way and position.allowed[token]
        return bool(possible) and self.forces(ids[self.prompt_length :], spelling)

    def forces(self, new_ids: Ids, following: bytes) -> bool:
        """Whether there is no choice but to write these bytes next. They must be allowed."""
        owed, written = self._split(new_ids)
        assert owed is not None, "a broken text allows no token"
        if len(following) <= len(owed) or not self._matcher:
            return len(following) <= len(owed)
        rest = following[len(owed) :]
        steps = (self._matcher.after([*written, *self._vocabulary(rest[:size])]) for size in range(len(rest)))
        return all(it and it.bytes.sum() + it.may_end == 1 for it in steps)

    def spelling(self, new_ids: Ids) -> bytes:
        return b"".join(STOP if token in self._stop_ids else self._vocabulary.spellings[token] for token in new_ids)

    def text(self, new_ids: Ids) -> str:
        """What these tokens add to the prompt as it was typed."""
        return self.spelling(new_ids)[len(self._healed) :].removesuffix(STOP).decode(errors="replace")

    def dead_end(self, ids: Ids, advice: str = "Loosen it.") -> PlaygroundError:
        step = len(ids) - self.prompt_length + 1
        words = (spelling for spelling in self._vocabulary.spellings if spelling)
        if step == 1 and all(word.startswith(b" ") for word in words):
            advice = f"A toy's words each begin with a space, so the text must too. {advice}"
        return PlaygroundError(f"{self.field}: nothing that is allowed as token {step} has any chance. {advice}")

    def _split(self, new_ids: Ids) -> tuple[bytes | None, list[int]]:
        """The healed bytes that are still to be written (None if others were), and the text that follows them."""
        if not (self._healed and new_ids):
            return self._healed, list(new_ids)
        first = self._vocabulary.spellings[new_ids[0]]
        if not first.startswith(self._healed):
            return None, []
        return b"", [*self._vocabulary(first.removeprefix(self._healed)), *new_ids[1:]]

    def _work_out(self, new_ids: Sequence[int]) -> Position:
        size, (owed, written) = self._vocabulary.size, self._split(new_ids)
        following = self._matcher.after(written) if self._matcher else None
        if owed is None or (self._matcher and following is None):
            return Position(torch.zeros(size, dtype=torch.bool), broken=True)
        if owed:
            allowed = healers(self._vocabulary, self.rule, owed, self._visitor).copy()
        elif following:
            allowed = following.tokens
        else:
            return Position(torch.ones(size, dtype=torch.bool))
        complete = bool(following and following.may_end and not owed)
        allowed[self._stop_ids] = False
        closed = complete and not allowed.any() and not self.waits_for_stop
        allowed[self._stop_ids] = complete
        one_way = bool(owed or (following and not complete and following.bytes.sum() == 1))
        return Position(torch.from_numpy(allowed), closed, one_way=one_way)
