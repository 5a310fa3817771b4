"""The `infill` and `continue` kinds."""

import itertools
from collections.abc import Iterator, Sequence

from playground.decoding.denoise.frames import continue_blocks, cropped, infill, spaced
from playground.decoding.denoise.loop import Denoiser, DenoiseSettings
from playground.decoding.denoise.records import DenoiseOutput, DenoiseStep, Layout, committed
from playground.decoding.denoise.spacing import as_prompt, filling_text, unspaced
from playground.decoding.records.base import FinishReason
from playground.decoding.stages.temperature import zero_if_greedy
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.runs.kinds.denoise.pins import pinned_tokens
from playground.runs.kinds.denoise.request import ContinueRequest, Denoising, InfillRequest, missed_gaps
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import LoadedModel, Models, check_ids
from playground.wording import count, quoted


class DenoiseJob(Job[DenoiseStep]):
    def __init__(self, request: Denoising, loaded: LoadedModel, given: list[str], gaps: list[int]) -> None:
        settings = DenoiseSettings(
            steps=request.steps,
            policy=request.policy,
            temperature=zero_if_greedy(request.temperature),
            top_k=request.top_k,
            threshold=request.threshold,
            allow_eos=request.allow_eos,
            seed=request.seed,
            check_clashes=request.check_clashes,
        )
        self.tokenizer, self.denoiser = loaded.tokenizer, Denoiser(loaded.model, loaded.tokenizer, settings)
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
            words = [token for token in filling if token != self.tokenizer.end_id]
            preceding = typed or as_prompt("".join(parts))  # nothing is typed between two gaps that touch
            parts += [filling_text(self.tokenizer, [*earlier, *before], words, preceding), after]
            earlier += [*before, *words]
        return "".join(parts)

    def labelled(self, step: DenoiseStep) -> DenoiseStep:
        """The step with each token as it would read in its place."""
        for cell in step.cells:
            for token in (cell, *cell.leaders):
                token.text = self._label(cell.position, token.text)
        return step

    def _label(self, position: int, label: str) -> str:
        typed = self.typed_before.get(position, " ")
        return label if typed.endswith(" ") else unspaced(self.tokenizer, typed, label)


class InfillJob(DenoiseJob):
    def __init__(self, request: InfillRequest, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        super().__init__(request, loaded, *request.layout())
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
        ids = self.filled(steps)
        edges = itertools.pairwise(itertools.accumulate(self.layout.gaps, initial=0))
        text = self.whole_text([ids[start:end] for start, end in edges])
        remaining = [step.remaining for step in steps]
        return [DenoiseOutput(text, ids, remaining, "cancelled" if self.denoiser.mask in ids else "stop")]


class ContinueJob(DenoiseJob):
    def __init__(self, request: ContinueRequest, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        super().__init__(request, loaded, [request.prompt, ""], [request.max_new_tokens])
        self.prompt, self.request = loaded.tokens(self.given[0]), request
        self.window = min(request.window, loaded.model.context_length)
        if self.window < request.block_length() + 2:
            raise PlaygroundError(f"block_size does not fit the model's context of {self.window} tokens: lower it.")
        if self.window < request.window:
            self.remarks.append(f"The window was cut to the model's context of {self.window:,} tokens.")
        if len(self.prompt) + request.block_length() + 2 > self.window:
            self.remarks.append(f"The prompt outgrew the window of {self.window:,} tokens, so only its end was read.")

    def steps(self) -> Iterator[DenoiseStep]:
        length, block_size = self.request.max_new_tokens, self.request.block_size
        steps = continue_blocks(self.denoiser, self.given[0], length, block_size, self.window, self.pins)
        return map(self.labelled, steps)

    def outputs(self, steps: Sequence[DenoiseStep]) -> list[DenoiseOutput]:
        ids, mask, end = self.filled(steps), self.denoiser.mask, self.tokenizer.end_id
        if end is not None and end in ids:
            ids = ids[: ids.index(end) + 1]
        reason: FinishReason = "cancelled" if mask in ids else "stop" if ids[-1] == end else "length"
        while ids and ids[-1] == mask:
            ids.pop()
        return [DenoiseOutput(self.whole_text([ids]), ids, [step.remaining for step in steps], reason)]
