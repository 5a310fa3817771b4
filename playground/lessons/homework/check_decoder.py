"""Compares a student's decoder with greedy decoding or a beam search, on toy tables, in this process."""

import contextlib
import io
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from playground.decoding.beam.scoring import BeamRules
from playground.decoding.search import rivals
from playground.decoding.search.own_decoder import OwnDecoder
from playground.decoding.search.tree import Path, TextTree, likeliest
from playground.decoding.stages.own.definition import Definition
from playground.engines.running.table import TableModel
from playground.errors import PlaygroundError
from playground.lessons.homework.borrowing import calls_noted
from playground.lessons.homework.check import MAX_PRINTED
from playground.lessons.homework.exercises import DECODERS
from playground.lessons.homework.report import Report
from playground.lessons.homework.toy_tables import PROMPT, ToyCase, toy_cases
from playground.wording import percent, quoted

BUDGET = 300
LEGEND = "  A percentage is for the whole text so far. [2] is the second model call, and * is the text returned."
MOST_LISTED = 3  # of the calls that asked about one prefix


@dataclass(frozen=True)
class Walk:
    """What a decoder asked about, in order, and its first text. It has none if it failed."""

    asked: list[Path]
    text: Path | None
    error: str = ""


class Trial:
    """One table, decoded by the student's decoder and by the reference."""

    def __init__(self, student: Definition, against: str, case: ToyCase) -> None:
        self.case, self.model = case, TableModel("\n".join(case.lines()))
        rules = BeamRules(1, case.max_new_tokens, frozenset({self.model.end_id}))
        self.tree = TextTree(self.model, self.model.encode_prompt(PROMPT), [], rules)
        self.knobs = {"beam_width": case.beam_width} if "beam_width" in student.knobs else {}
        self.yours, self.right = self._attempt(student), self._reference(against)

    @property
    def agrees(self) -> bool:
        """A text is the same with or without its stop token."""
        right = self.right.text or ()
        return self.yours.text in (right, right[:-1] if right[-1] == self.model.end_id else right)

    def _attempt(self, student: Definition) -> Walk:
        decoder, asked = OwnDecoder(student, self.knobs, self.tree, BUDGET), list[Path]()
        try:
            asked += (ids for ids, _ in decoder.calls())
        except PlaygroundError as error:
            return Walk(asked, None, str(error))
        return Walk(asked, decoder.texts[0] if decoder.texts else None)

    def _reference(self, against: str) -> Walk:
        asked = list[Path]()
        self.tree.watchers.append(lambda ids, _: asked.append(ids))
        text, _ = rivals.beam(self.tree, self.case.beam_width) if against == "beam" else rivals.greedy(self.tree)
        self.tree.watchers.clear()
        return Walk(asked, text.ids if text else None)

    def message(self) -> str:
        yours, right = self.yours.text, self.right.text or ()
        if yours is None:
            return self.yours.error or f"It was stopped after {BUDGET} model calls. Look for a loop that never ends."
        wrote = f"You wrote {self._words(yours)}, the reference {self._words(right)}."
        mine, reference = self.tree.follow(yours), self.tree.follow(right)
        if yours[: len(self.tree.prompt)] == tuple(self.tree.prompt):
            return f"{wrote} Return the new ids only, without the prompt."
        if mine.ids != yours:
            end = "its stop token" if self.tree.rules.ends(mine.ids) else "the length limit"
            return f"{wrote} Your text goes on after {end}."
        if not self.tree.ends(yours) and (not yours or yours == right[: len(yours)]):
            return f"{wrote} Your text stops before its end."
        if self.tree.ends(yours) and mine.logprob > reference.logprob:
            return f"{wrote} Yours is likelier, but this decoder drops its start, and cannot find it."
        return wrote

    def _words(self, ids: Path) -> str:
        return quoted(self.model.decode(ids[:20]).replace("<end>", " <end>").strip() + "…" * (len(ids) > 20))

    def trees(self) -> str:
        """Side by side. A number is a call that asked what follows that prefix."""
        columns = [["yours", *self._drawn(self.yours)], ["reference", *self._drawn(self.right)]]
        width = max(map(len, columns[0])) + 4
        rows = (f"  {left:{width}}{right}".rstrip() for left, right in itertools.zip_longest(*columns, fillvalue=""))
        return "\n".join([*rows, "", LEGEND])

    def _drawn(self, walk: Walk, ids: Path = ()) -> Iterator[str]:
        calls = [str(call) for call, asked in enumerate(walk.asked, 1) if asked == ids]
        listed = f" [{', '.join(calls[:MOST_LISTED] + ['...'] * (len(calls) > MOST_LISTED))}]" if calls else ""
        word = (
            f"{self.model.label(ids[-1]).strip()} {percent(math.exp(self.tree.follow(ids).logprob))}" if ids else PROMPT
        )
        yield f"{'  ' * len(ids)}{word}{listed}{' *' * (walk.text == ids)}"
        visited = any(path and path[: len(ids)] == ids and path != ids for path in (*walk.asked, walk.text))
        if (calls or visited) and not self.tree.ends(ids):
            for token in likeliest(self.tree.logprobs(ids), self.tree.vocab_size).tolist():
                yield from self._drawn(walk, (*ids, token))


def check_decoder(student: Definition, against: str) -> Report:
    cases, borrowed = toy_cases(DECODERS[against]), list[str]()
    trial = partial(Trial, _watched(student, borrowed), against)
    agreed, wrong = 0, list[Trial]()
    for found in map(trial, cases):
        agreed += found.agrees
        wrong += [] if found.agrees else [found]
        if found.yours.text is None and not found.yours.error:  # A loop that never ends would use up the time.
            break
    report = partial(Report, against, stage=student.name, agreed=agreed, cases=len(cases))
    if borrowed:
        return report("borrowed", f"It calls the playground's own code, in {borrowed[0]}. Write the method yourself.")
    if not wrong:
        return report("agrees", f"It agrees with {against} on all {len(cases)} tables.")
    smallest = wrong[0]
    while simpler := next((it for it in map(trial, smallest.case.simpler()) if not it.agrees), None):
        smallest = simpler
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        trial(smallest.case)
    settings = smallest.knobs | {"max_new_tokens": smallest.case.max_new_tokens}
    return report(
        "error" if smallest.yours.text is None else "differs",
        smallest.message(),
        case="; ".join([*smallest.case.lines(), *(f"{name} = {value}" for name, value in settings.items())]),
        trees=smallest.trees(),
        printed=printed.getvalue()[:MAX_PRINTED],
    )


def decoder_to_check(decoders: Mapping[str, Definition], against: str) -> Definition:
    """A beam search has a `beam_width`. Greedy decoding has none, unless it is a beam search at width 1."""
    beams = [it for it in decoders.values() if "beam_width" in it.knobs]
    fitting = beams if against == "beam" else [it for it in decoders.values() if it not in beams] or beams
    if len(fitting) > 1:
        names = " and ".join(it.name for it in fitting)
        raise PlaygroundError(f"{names} could each be the answer. Leave @playground.decoder above only one of them.")
    if not decoders:
        raise PlaygroundError("The file has no decoder. Put @playground.decoder above your function.")
    if not fitting:
        raise PlaygroundError("No decoder in the file has the knob of a beam search. Give yours `beam_width: int = 4`.")
    return fitting[0]


def _watched(student: Definition, borrowed: list[str]) -> Definition:
    """A decoder runs on a thread of its own, so the watch for our own code has to be set there."""

    def code(*given: Any, **knobs: Any) -> Any:
        with calls_noted(borrowed):
            made = {name: knobs[name] for name in student.init_parameters}
            function = student.code(**made) if isinstance(student.code, type) else student.code
            return function(*given, **{name: knobs[name] for name in student.call_parameters})

    return replace(student, code=code, call_parameters=[*student.knobs, "history"])
