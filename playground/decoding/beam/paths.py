"""Following one path alongside a search, the greedy one or the user's, to say where and why the search lost it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from playground.decoding.beam.records import BeamStep, Hypothesis, PathReport, Verdict
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.sentences import shortfall, sum_of
from playground.decoding.beam.stochastic import Noise
from playground.decoding.records.base import Token
from playground.decoding.text import rows_along
from playground.protocols import Ids, LanguageModel, Tokenizer
from playground.wording import decimal, quoted


@dataclass
class Path:
    ids: list[int] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    """Running sums, which end before a token that is blocked or impossible."""
    stuck: bool = False
    """Every token that could follow is blocked."""
    noisy: list[float] = field(default_factory=list)
    """In a stochastic search, the noisy sum beside each of `totals`."""

    def add(self, token: int, logprob: float) -> None:
        if len(self.totals) == len(self.ids) and logprob > -math.inf:
            self.totals.append(logprob + (self.totals[-1] if self.totals else 0.0))
        self.ids.append(token)

    def first(self, count: int) -> "Path":
        return Path(self.ids[:count], self.totals[:count], noisy=self.noisy[:count])

    def complete(self, rules: BeamRules) -> bool:
        return len(self.ids) == rules.max_new_tokens or (bool(self.ids) and rules.ends(self.ids))


class GreedyShadow:
    """A model that also takes one greedy step in each of the search's passes, which costs no pass of its own."""

    def __init__(self, model: LanguageModel, prompt: Ids, rules: BeamRules) -> None:
        self._model, self._prompt, self._rules = model, prompt, rules
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self.path = Path()

    @property
    def done(self) -> bool:
        return self.path.stuck or self.path.complete(self._rules)

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        if self.done:
            return self._model.logits(sequences)
        text = [*self._prompt, *self.path.ids]
        batch = list(sequences) if text in sequences else [*sequences, text]
        logits = self._model.logits(batch)
        best = self._rules.logprobs(logits[batch.index(text)][None], [text]).final[0].max(0)
        logprob, token = torch.stack(best).tolist()
        if logprob > -math.inf:
            self.path.add(int(token), logprob)
        else:
            self.path.stuck = True
        return logits[: len(sequences)]

    def finish(self) -> Path:
        """Walk on alone if the search ended first."""
        while not self.done:
            self.logits([])
        if self._rules.seed is not None:
            self.path.noisy = follow(self._model, self._prompt, self.path.ids, self._rules).noisy
        return self.path


def follow(model: LanguageModel, prompt: Ids, tokens: Ids, rules: BeamRules) -> Path:
    """The sums that the search would have given these tokens."""
    path, noise = Path(), None if rules.seed is None else Noise(rules.seed)
    for steps, logits in rows_along(model, prompt, tokens):
        logprobs = rules.logprobs(logits, [[*prompt, *tokens[:step]] for step in steps]).final
        taken = torch.stack([row[tokens[step]] for row, step in zip(logprobs, steps, strict=True)])
        for step, row, logprob in zip(steps, logprobs, taken.tolist(), strict=True):
            path.add(tokens[step], logprob)
            if noise and len(path.totals) > step:
                path.noisy.append(noise.follow(tokens[step], row))
    return path


class Loss(NamedTuple):
    """How one group's search lost a path, if it did."""

    survived: int
    """For how many tokens."""
    sentence: str
    step: int | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Outcome:
    """A search that is over, as the judge of other paths."""

    tokenizer: Tokenizer
    prompt: Ids
    rules: BeamRules
    steps: Sequence[BeamStep]
    ranking: Sequence[Hypothesis]

    def report(self, path: Path) -> PathReport:
        possible = len(path.totals) == len(path.ids)
        score = path.totals[-1] / self.rules.divisor(len(path.ids)) if possible and path.complete(self.rules) else None
        loss = max((self._loss(path, group) for group in range(self.rules.groups)), key=lambda loss: loss.survived)
        verdict, meaning = self._verdict(path, score)
        return PathReport(
            text=self.rules.written(self.tokenizer, self.prompt, path.ids)[0],
            tokens=[Token(token, self.tokenizer.label(token)) for token in path.ids],
            totals=path.totals,
            score=score,
            lost_at=loss.step,
            margin=loss.margin,
            verdict=verdict,
            why=meaning if verdict in ("won", "drawn") else f"{loss.sentence} {meaning}",
        )

    def own_split(self, typed: list[int]) -> list[int]:
        """The same text, in the tokens that the search used for as much of it as it wrote.

        A text has many splits, such as `net` `ter` and `nett` `er`, and the tokenizer's need not be the search's.
        """
        text = self.rules.written(self.tokenizer, self.prompt, typed)[0]
        if same := next((it.token_ids for it in self.ranking if it.text == text), None):
            return (same[:-1] or same) if same[-1] in self.rules.stop_ids and typed[-1] != same[-1] else same
        starts = list(accumulate(map(self._spelling, typed)))
        splits, parents = [], dict[int | None, list[int]]({None: []})
        for step in self.steps:
            nodes = ((at, it) for at, it in enumerate(step.extensions) if it.parent in parents and it.fate != "blocked")
            paths = {at: [*parents[it.parent], it.id] for at, it in nodes}
            spelt = {at: b"".join(map(self._spelling, ids)) for at, ids in paths.items()}
            parents = {at: ids for at, ids in paths.items() if starts[-1].startswith(spelt[at])}
            splits += [(starts.index(spelt[at]) + 1, paths[at]) for at in paths if spelt[at] in starts]

        def merit(split: tuple[int, list[int]]) -> tuple[int, list[bool], bool]:
            size, ids = split
            return size, [it.token_ids[: len(ids)] == ids for it in self.ranking], ids == typed[:size]

        size, ids = max(splits, key=merit, default=(0, []))
        return [*ids, *typed[size:]]

    def _spelling(self, token: int) -> bytes:
        return self.tokenizer.spelling(token) or self.tokenizer.label(token).encode()  # A special token spells nothing.

    def _loss(self, path: Path, group: int) -> Loss:
        beam = f"group {group + 1}" if self.rules.groups > 1 else "the beam"
        longest = "No group kept it longer. " if self.rules.groups > 1 else ""
        node, steps = None, [step for step in self.steps if step.lines(group)]
        for step, token in zip(steps, path.ids, strict=False):
            at, where = step.step, f"at step {step.step + 1}, on {quoted(self.tokenizer.label(token))}"
            if at == len(path.totals):
                return Loss(at, f"It could not go on {where}.", at)
            mine = {place: it for place, it in enumerate(step.extensions) if it.group == group and it.fate != "pruned"}
            repeats = (it for it in step.extensions if it.group == group and it.fate == "pruned" and not it.rank)
            if any((it.parent, it.id) == (node, token) for it in repeats):
                return Loss(at, f"It was pruned from {beam} {where}, as a repeat of a likelier beam's text.", at)
            if (node := {(it.parent, it.id): place for place, it in mine.items()}.get((node, token))) is None:
                margin, sums = self._shortfall(path, step, group)
                return Loss(at, f"It fell out of {beam} {where}: {sums}. {longest}".rstrip(), at, margin)
        if len(path.ids) > len(steps):
            search = "that group" if self.rules.groups > 1 else "the search"
            return Loss(len(steps), f"It was still in {beam} when {search} ended, after step {len(steps)}.")
        return Loss(len(path.ids), f"It never fell out of {beam}.")

    def _shortfall(self, path: Path, step: BeamStep, group: int) -> tuple[float, str]:
        """By how much the path missed a group's cut line at this step, as a number and in words."""
        ids, total, lines = path.ids[: step.step + 1], path.totals[step.step], step.lines(group)
        earlier = [it.id for it in step.extensions if it.group < group and it.fate in ("kept", "finished")]
        penalty = self.rules.diversity_penalty * earlier.count(ids[-1])
        merit = path.noisy[step.step] if path.noisy else total - penalty
        assert lines is not None
        line = lines.finish_cut if self.rules.ends(ids) else lines.cut
        margin = 0.0 if line is None else max(0.0, line - merit)
        worth = sum_of(total, None if merit == total else merit, self.rules)
        return margin, f"its {worth} was {shortfall(margin, merit + margin)}"

    def _draw(self, path: Path) -> tuple[Verdict, str]:
        """A stochastic search seeks no best text, so it cannot be in error."""
        texts = self.ranking
        for place, text in enumerate(texts, 1):
            if text.token_ids[: len(path.ids)] == path.ids:
                which = f"draw {place} of {len(texts)}"
                return "drawn", f"It is {which}." if text.length == len(path.ids) else f"It is how {which} begins."
        if self.rules.has_rule and path.complete(self.rules):
            written = self.rules.written(self.tokenizer, self.prompt, path.ids)[0]
            if place := next((at for at, text in enumerate(texts, 1) if text.text == written), 0):
                return "drawn", f"It is draw {place} of {len(texts)}, which has it in other tokens."
        sums = f"{decimal(path.noisy[-1])}, and the last draw's is {decimal(min(text.noisy or 0.0 for text in texts))}"
        return "not_drawn", f"Its noisy sum ends at {sums}. Another seed may draw it."

    def _verdict(self, path: Path, score: float | None) -> tuple[Verdict, str]:
        winner = self.ranking[0]
        if self.rules.seed is not None and len(path.totals) == len(path.ids) and not path.stuck:
            return self._draw(path)
        if path.ids == winner.token_ids[: len(path.ids)]:
            return "won", "It won." if len(path.ids) == winner.length else "The winner begins with exactly this text."
        if len(path.totals) < len(path.ids):
            token = quoted(self.tokenizer.label(path.ids[len(path.totals)]))
            return (
                "impossible",
                f"No search could write these tokens: {token} is blocked there, or has no chance.",
            )
        if path.stuck:
            return "impossible", "No search could finish it: every token that could follow is blocked."
        if score is not None and self.rules.has_rule:
            valid = self.rules.result(path.ids) is not None
            if valid and not winner.valid:
                return "search_error", "It is valid, and the winner is not: the search missed it."
            if winner.valid and not valid:
                return "impossible", "It is not valid, so it comes after every valid text, whatever its score."
        if score is not None:
            scores = f"Its score (the sum, adjusted for length) is {decimal(score, 3)}"
            best = f"the winner's {decimal(winner.score, 3)}"
            if score > winner.score + 1e-6:
                return "search_error", f"{scores}, above {best}: the search missed it."
            return (
                "model_error",
                f"{scores}, which does not beat {best}. So the search lost nothing by passing it over.",
            )
        if winner.valid is False:
            return "open", "It is unfinished. Any valid text that starts so beats the winner, which is not valid."
        ceiling = self.rules.best_possible(path.totals[-1], len(path.ids) + 1)
        if ceiling <= winner.score:
            bound = f"However it went on, it could score at most {decimal(ceiling, 3)}"
            return "model_error", f"{bound}, so the model prefers the winner's {decimal(winner.score, 3)}."
        return "open", (
            f"It is unfinished, with a sum of {decimal(path.totals[-1])}. A longer text that starts so might still "
            f"beat the winner's {decimal(winner.score, 3)}: type more of it to find out."
        )
