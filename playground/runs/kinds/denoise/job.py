"""The `infill` and `continue` kinds."""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence

from playground.decoding.denoise.frames import continue_blocks, cropped, ends, infill, spaced
from playground.decoding.denoise.loop import Denoiser
from playground.decoding.denoise.records import DenoiseOutput, DenoiseStep, Layout, committed, settled
from playground.decoding.denoise.spacing import as_prompt, filling_text, unspaced
from playground.decoding.denoise.truth import Truth, Word
from playground.decoding.records.base import FinishReason
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.runs.kinds.denoise.pins import pinned_tokens
from playground.runs.kinds.denoise.request import ContinueRequest, Denoising, Gapped, missed_gaps
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import LoadedModel, Models, check_ids
from playground.runs.service.prompts import joined
from playground.wording import count, quoted


class DenoiseJob(Job[DenoiseStep]):
    def __init__(self, request: Denoising, loaded: LoadedModel, given: list[str], gaps: list[int]) -> None:
        stop_ids = loaded.stop_ids if isinstance(request, ContinueRequest) else ()
        self.denoiser = Denoiser(loaded.model, loaded.tokenizer, request.settings(), stop_ids)
        self.tokenizer, self.texts = loaded.tokenizer, loaded.texts
        check_ids(loaded.tokenizer.size, pins=[pin for pin in request.pins.values() if isinstance(pin, int)])
        self.pins = pinned_tokens(request, loaded.tokenizer, given, gaps)
        if self.denoiser.mask in self.pins.values():
            raise PlaygroundError("pins: the mask token cannot be pinned. Leave that position out.")
        self._pins_were_edited = request.add_spaces or request.unpin_word is not None
        self.layout = Layout(spaced(given), gaps, dict(zip(self.pins, loaded.tokens(self.pins.values()), strict=True)))
        self.given: list[Ids] = [self.tokenizer.encode(text) for text in self.layout.given]
        self.remarks: list[str] = []
        if missed := missed_gaps(given):
            self.remarks.append(
                f"The model read {', '.join(map(quoted, missed[:3]))} as ordinary text. "
                "Only a text with gaps can mark one, with square brackets and digits, as in [gap 2]."
            )
        typed = given[:-1] if getattr(request, "text", None) else [as_prompt(given[0])]
        self.typed_before = dict(zip(itertools.accumulate(gaps, initial=0), typed, strict=False))
        """A gap's first position, and the text that was typed before it."""
        for position, token in self.layout.pins.items():
            token.text = self._label(position, token.text)

    def details(self) -> Layout:
        return self.layout

    def notices(self, steps: Sequence[DenoiseStep]) -> list[str]:
        return self.remarks

    def repeatable(self, request: Request) -> Request:
        """The trace names the tokens that were pinned in the end, so that a later run can start from them."""
        if not self._pins_were_edited:
            return request
        return request.model_copy(update={"pins": self.pins, "add_spaces": False, "unpin_word": None})

    def filled(self, steps: Sequence[DenoiseStep]) -> list[int]:
        """The token at each position: the mask, where the run has not got to it."""
        known = self.pins | {cell.position: cell.id for cell in committed(steps)}
        return [known.get(position, self.denoiser.mask) for position in range(sum(self.layout.gaps))]

    def whole_text(self, fillings: Sequence[Ids]) -> str:
        """The given texts stay as they were typed, whatever the tokenizer makes of them."""
        parts, earlier = [self.layout.given[0]], list[int]()
        gaps = zip(self.given, self.typed_before.values(), fillings, self.layout.given[1:], strict=False)
        for before, typed, filling, after in gaps:
            words = [token for token in filling if token not in self.denoiser.stop_ids]
            preceding = typed or as_prompt("".join(parts))  # nothing is typed between two gaps that touch
            parts += [filling_text(self.tokenizer, [*earlier, *before], words, preceding), after]
            earlier += [*before, *words]
        return "".join(parts)

    def is_valid(self, text: str) -> bool | None:
        return " ".join(text.split()) in self.texts if self.texts else None

    def labelled(self, step: DenoiseStep) -> DenoiseStep:
        """The step with each token as it would read in its place."""
        for cell in step.cells:
            for token in (cell, *cell.leaders):
                token.text = self._label(cell.position, token.text)
        for lost in step.remasked:
            lost.text = self._label(lost.position, lost.text)
        return step

    def _is_cut_short(self, steps: Sequence[DenoiseStep]) -> bool:
        """Whether a text with no mask could still have changed."""
        settings = self.denoiser.settings
        return bool(
            steps and settings.policy == "ancestral" and settings.remask and steps[-1].step + 1 < settings.steps
        )

    def _label(self, position: int, label: str) -> str:
        typed = self.typed_before.get(position, " ")
        return label if typed.endswith(" ") else unspaced(self.tokenizer, typed, label)


class InfillJob(DenoiseJob):
    def __init__(self, request: Gapped, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        given, gaps = request.layout()
        self._of_words = bool(request.texts)
        super().__init__(request, loaded, _as_words(given) if self._of_words else given, gaps)
        self.truth = Truth(self.texts, self.tokenizer, sum(map(len, self.given)) + sum(gaps))
        self.layout.columns = self.truth.columns()
        limit, size = loaded.model.context_length, sum(map(len, self.given))
        self.given = cropped(self.given, request.length(), limit)
        self.prompt = loaded.tokens(itertools.chain(*self.given))
        if size > len(self.prompt):
            lost = count(size - len(self.prompt), "token")
            self.remarks.append(
                f"The text outgrew the model's context of {limit:,} tokens, so it did not read {lost} at the ends."
            )

    def steps(self) -> Iterator[DenoiseStep]:
        return map(self.labelled, infill(self.denoiser, self.given, self.layout.gaps, self.pins))

    def outputs(self, steps: Sequence[DenoiseStep]) -> list[DenoiseOutput]:
        ids, remaining = self.filled(steps), [step.remaining for step in steps]
        text = self.text_of(ids)
        if self.denoiser.mask in ids or self._is_cut_short(steps):
            return [DenoiseOutput(text, ids, remaining, "cancelled")]
        valid, filled_at = self.is_valid(text), {at: index for at, (index, _) in settled(steps).items()}
        clash = self.truth.clash(self.shown(ids, filled_at)) if valid is False else None
        return [DenoiseOutput(text, ids, remaining, "stop", valid, clash)]

    def text_of(self, ids: Ids) -> str:
        edges = itertools.pairwise(itertools.accumulate(self.layout.gaps, initial=0))
        fillings = [ids[start:end] for start, end in edges]
        if not self._of_words:
            return self.whole_text(fillings)
        parts = zip(self.layout.given, [*map(self.tokenizer.decode, fillings), ""], strict=True)
        return "".join(itertools.chain(*parts)).strip()  # A perfect denoiser's words hold their own spaces.

    def shown(self, ids: Ids, filled_at: Mapping[int, int]) -> list[Word]:
        """Every token that is not a mask. `filled_at` has the step that filled each position."""
        words, positions, place = [], iter(range(len(ids))), itertools.count()
        for given, gap in zip(self.given, [*self.layout.gaps, 0], strict=True):
            words += [Word(next(place), token) for token in given]
            words += [Word(next(place), ids[at], at, filled_at.get(at, -1)) for at in itertools.islice(positions, gap)]
        return [it for it in words if it.token != self.denoiser.mask]


def _as_words(given: Sequence[str]) -> list[str]:
    """A perfect denoiser's text has single spaces, and a gap never holds part of a word."""
    texts = ["".join(f" {word}" for word in text.split()) for text in given]
    return [texts[0].lstrip() + " ", *(text + " " for text in texts[1:-1]), texts[-1]]


class ContinueJob(DenoiseJob):
    def __init__(self, request: ContinueRequest, models: Models, caller: Caller) -> None:
        loaded, context = models["model"], models["model"].model.context_length
        self.request = request.model_copy(update={"layout": request.layout or loaded.layout})
        self.window = min(request.window, context) if self.request.layout == "window" else None
        self.stop_strings = [*request.stop, *loaded.stop_strings]
        super().__init__(request, loaded, [request.prompt, ""], [request.max_new_tokens])
        if request.messages:
            [self.given[0]] = joined(loaded, request.context, [""])
            self.layout.given[0] = self.tokenizer.decode(self.given[0])
        self.prompt = loaded.tokens(self.given[0])
        around = 0 if request.messages else sum(map(len, ends(self.denoiser)))
        if self.window is None:
            if (size := around + len(self.prompt) + request.max_new_tokens) > context:
                field = "messages" if request.messages else "prompt"
                raise PlaygroundError(
                    f"The canvas needs {size:,} tokens, and the model's context holds {context:,}: "
                    f"lower max_new_tokens, shorten {field}, or set layout to window."
                )
            return
        if self.window < request.block_length() + 2:
            raise PlaygroundError(f"block_size does not fit the model's context of {self.window} tokens: lower it.")
        if self.window < request.window:
            self.remarks.append(f"The window was cut to the model's context of {self.window:,} tokens.")
        if around + len(self.prompt) + request.block_length() > self.window:
            self.remarks.append(f"The prompt outgrew the window of {self.window:,} tokens, so only its end was read.")

    def repeatable(self, request: Request) -> Request:
        return super().repeatable(request).model_copy(update={"layout": self.request.layout})

    def steps(self) -> Iterator[DenoiseStep]:
        request = self.request
        steps = continue_blocks(
            self.denoiser,
            *(self.given[0], request.max_new_tokens, request.block_size, self.window, self.pins),
            bare=bool(request.messages),
            has_ended=lambda reply: self._stop_string_at(reply) is not None,
        )
        return map(self.labelled, steps)

    def outputs(self, steps: Sequence[DenoiseStep]) -> list[DenoiseOutput]:
        ids, mask, stop_ids = self.filled(steps), self.denoiser.mask, self.denoiser.stop_ids
        ids = ids[: next((at + 1 for at, token in enumerate(ids) if token in stop_ids), None)]
        cut = self._stop_string_at(ids)
        if cut is not None:  # The tokens go up to the one that completes the stop string.
            ids = ids[: bisect.bisect_left(range(len(ids)), True, key=lambda n: self._stop_string_at(ids[:n]) == cut)]
        ended = cut is not None or ids[-1] in stop_ids
        stopped = mask in ids or self._is_cut_short(steps)
        reason: FinishReason = "cancelled" if stopped else "stop" if ended else "length"
        while ids and ids[-1] == mask:
            ids.pop()
        text = ("" if self.request.messages else self.layout.given[0]) + self._reply(ids)[:cut]
        remaining, valid = [step.remaining for step in steps], None if stopped else self.is_valid(text)
        return [DenoiseOutput(text, ids, remaining, reason, valid)]

    def _reply(self, ids: Ids) -> str:
        return self.whole_text([ids])[len(self.layout.given[0]) :]

    def _stop_string_at(self, ids: Ids) -> int | None:
        """Where the first stop string starts, in the part of the reply that has no mask."""
        if not self.stop_strings:
            return None
        reply = self._reply(list(itertools.takewhile(lambda token: token != self.denoiser.mask, ids)))
        return min((at for text in self.stop_strings if (at := reply.find(text)) >= 0), default=None)
