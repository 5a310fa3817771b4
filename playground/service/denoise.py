"""The `infill` and `continue` kinds."""

import itertools
from collections.abc import Iterator, Sequence

from playground.decoding.denoise.frames import continue_blocks, cropped, infill, spaced
from playground.decoding.denoise.loop import Denoiser, DenoiseSettings
from playground.decoding.detokenize import text_after
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.records.base import FinishReason
from playground.records.denoise import DenoiseOutput, DenoiseStep, Layout, committed
from playground.requests import ContinueRequest, InfillRequest
from playground.requests.kinds import Denoising
from playground.requests.knobs import zero_if_greedy
from playground.service.bench import Bench, check_ids
from playground.service.caller import Caller
from playground.service.job import Job
from playground.wording import count, quoted


class DenoiseJob(Job[DenoiseStep]):
    def __init__(self, request: Denoising, bench: Bench, given: list[str], gaps: list[int]) -> None:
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
        self.tokenizer, self.denoiser = bench.tokenizer, Denoiser(bench.model, bench.tokenizer, settings)
        self.pins = {position: self._pinned(pin) for position, pin in sorted(request.pins.items())}
        check_ids(bench.tokenizer.size, pins=self.pins.values())
        self.layout = Layout(spaced(given), gaps, dict(zip(self.pins, bench.tokens(self.pins.values()), strict=True)))
        self.given: list[Ids] = [self.tokenizer.encode(text) for text in self.layout.given]
        self.remarks: list[str] = []

    def details(self) -> Layout:
        return self.layout

    def notices(self, steps: Sequence[DenoiseStep]) -> list[str]:
        return self.remarks

    def new_tokens(self, steps: Sequence[DenoiseStep]) -> int:
        return len(self.outputs(steps)[0].token_ids)

    def filled(self, steps: Sequence[DenoiseStep]) -> list[int]:
        """The token at each position: the mask, where the run has not got to it."""
        known = self.pins | {cell.position: cell.id for cell in committed(steps)}
        return [known.get(position, self.denoiser.mask) for position in range(sum(self.layout.gaps))]

    def whole_text(self, fillings: Sequence[Ids]) -> str:
        """The given texts stay as they were typed, whatever the tokenizer makes of them."""
        parts = [self.layout.given[0]]
        for before, filling, after in zip(self.given, fillings, self.layout.given[1:], strict=False):
            words = [token for token in filling if token != self.tokenizer.end_id]
            parts += [text_after(self.tokenizer, before, words), after]
        return "".join(parts)

    def _pinned(self, pin: int | str) -> int:
        if isinstance(pin, str) and len(tokens := self.tokenizer.encode(pin)) != 1:
            raise PlaygroundError(
                f"pins: {quoted(pin[:30])} is {count(len(tokens), 'token')}, and a position holds one."
            )
        if (token := pin if isinstance(pin, int) else tokens[0]) == self.denoiser.mask:
            raise PlaygroundError("pins: the mask token cannot be pinned. Leave that position out.")
        return token


class InfillJob(DenoiseJob):
    def __init__(self, request: InfillRequest, bench: Bench, caller: Caller) -> None:
        super().__init__(request, bench, *request.layout())
        limit, size = bench.model.context_length, sum(map(len, self.given))
        self.given = cropped(self.given, request.length(), limit)
        self.prompt = bench.tokens(itertools.chain(*self.given))
        if lost := count(size - len(self.prompt), "token") * (size > len(self.prompt)):
            self.remarks.append(
                f"The text outgrew the model's context of {limit:,} tokens, so it did not read {lost} at the ends."
            )

    def steps(self) -> Iterator[DenoiseStep]:
        return infill(self.denoiser, self.given, self.layout.gaps, self.pins)

    def outputs(self, steps: Sequence[DenoiseStep]) -> list[DenoiseOutput]:
        ids = self.filled(steps)
        edges = itertools.pairwise(itertools.accumulate(self.layout.gaps, initial=0))
        text = self.whole_text([ids[start:end] for start, end in edges])
        remaining = [step.remaining for step in steps]
        return [DenoiseOutput(text, ids, remaining, "cancelled" if self.denoiser.mask in ids else "stop")]


class ContinueJob(DenoiseJob):
    def __init__(self, request: ContinueRequest, bench: Bench, caller: Caller) -> None:
        super().__init__(request, bench, [request.prompt, ""], [request.max_new_tokens])
        self.prompt, self.request = bench.tokens(self.given[0]), request
        self.window = min(request.window, bench.model.context_length)
        if self.window < min(request.block_size, request.max_new_tokens) + 2:
            raise PlaygroundError(f"block_size does not fit the model's context of {self.window} tokens: lower it.")
        if self.window < request.window:
            self.remarks.append(f"The window was cut to the model's context of {self.window:,} tokens.")
        if len(self.prompt) + min(request.block_size, request.max_new_tokens) + 2 > self.window:
            self.remarks.append(f"The prompt outgrew the window of {self.window:,} tokens, so only its end was read.")

    def steps(self) -> Iterator[DenoiseStep]:
        length, block_size = self.request.max_new_tokens, self.request.block_size
        return continue_blocks(self.denoiser, self.given[0], length, block_size, self.window, self.pins)

    def outputs(self, steps: Sequence[DenoiseStep]) -> list[DenoiseOutput]:
        ids, mask, end = self.filled(steps), self.denoiser.mask, self.tokenizer.end_id
        if end is not None and end in ids:
            ids = ids[: ids.index(end) + 1]
        reason: FinishReason = "cancelled" if mask in ids else "stop" if ids[-1] == end else "length"
        while ids and ids[-1] == mask:
            ids.pop()
        return [DenoiseOutput(self.whole_text([ids]), ids, [step.remaining for step in steps], reason)]
