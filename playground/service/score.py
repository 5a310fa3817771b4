"""The `score` kind."""

from collections.abc import Iterator, Sequence

from playground.decoding.context import shared_length
from playground.decoding.score import ScoreSettings, score
from playground.errors import PlaygroundError
from playground.records.sampling import ScoreOutput
from playground.requests import ScoreRequest
from playground.requests.knobs import GREEDY_TEMPERATURE
from playground.service.bench import Bench
from playground.service.caller import Caller
from playground.service.job import Job
from playground.service.prompts import Context, joined, prompt_of


class ScoreJob(Job[ScoreOutput]):
    def __init__(self, request: ScoreRequest, bench: Bench, caller: Caller) -> None:
        self.request, self.bench, self.caller = request, bench, caller
        self.cropped = 0
        self.questions = [self._question(context) for context in request.contexts]
        self.prompt_tokens = sum(shared_length(*texts) for texts in self.questions)
        longest = max(len(ids) for texts in self.questions for ids in texts)
        bench.model.tokens = longest * min(request.block_size, len(self.questions))

    def steps(self) -> Iterator[ScoreOutput]:
        request, size, total = self.request, self.request.block_size, len(self.questions)
        temperature = request.temperature if request.temperature > GREEDY_TEMPERATURE else 0.0
        settings = ScoreSettings(temperature, on_tokens=request.temperature_on == "token")
        for start in range(0, total, size):
            if start:
                self.caller.progress(f"Scored {start:,} of {total:,}", start / total)
            yield from score(self.bench.model, self.questions[start : start + size], request.candidates, settings)

    def outputs(self, steps: Sequence[ScoreOutput]) -> Sequence[ScoreOutput]:
        return list(steps)

    def notices(self, steps: Sequence[ScoreOutput]) -> list[str]:
        limit = self.bench.model.context_length
        return [f"{self.cropped} of the contexts outgrew the model's {limit:,} tokens and lost their oldest."] * bool(
            self.cropped
        )

    def new_tokens(self, steps: Sequence[ScoreOutput]) -> int:
        return 0

    def _question(self, context: Context) -> list[list[int]]:
        texts = joined(self.bench, context, self.request.candidates)
        if (excess := max(map(len, texts)) - self.bench.model.context_length) <= 0:
            return texts
        head = prompt_of(self.bench, context).head
        if head + excess >= shared_length(*texts):
            raise PlaygroundError("candidates: the longest does not fit the model's context. Shorten it.")
        self.cropped += 1
        return [ids[:head] + ids[head + excess :] for ids in texts]
