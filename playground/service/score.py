"""The `score` kind."""

from collections.abc import Iterator, Sequence

from playground.decoding.context import shared_length
from playground.decoding.score import ScoreSettings, score
from playground.errors import Cancelled, PlaygroundError
from playground.records.sampling import ScoreOutput
from playground.requests import ScoreRequest
from playground.requests.knobs import zero_if_greedy
from playground.service.bench import Bench
from playground.service.caller import Caller
from playground.service.job import Job
from playground.service.prompts import Context, joined, prompt_of
from playground.wording import count


class ScoreJob(Job[ScoreOutput]):
    def __init__(self, request: ScoreRequest, bench: Bench, caller: Caller) -> None:
        self.request, self.bench, self.caller = request, bench, caller
        self.cropped = 0
        # Contexts are joined to the candidates a block at a time, since a thousand by 64 would hold up Stop.
        self.sizes = [len(prompt_of(bench, context).ids) for context in request.contexts]
        self.prompt_tokens = sum(self.sizes)
        endings = sum(len(bench.tokenizer.encode(candidate)) for candidate in request.candidates)
        bench.model.tokens = (max(self.sizes) + endings) * min(request.block_size, len(self.sizes))

    def steps(self) -> Iterator[ScoreOutput]:
        request, total = self.request, len(self.sizes)
        settings = ScoreSettings(zero_if_greedy(request.temperature), on_tokens=request.temperature_on == "token")
        for start in range(0, total, request.block_size):
            if start:
                self.caller.progress(f"Scored {start:,} of {total:,}", start / total)
            questions = [self._question(context) for context in request.contexts[start : start + request.block_size]]
            yield from score(self.bench.model, questions, request.candidates, settings)

    def outputs(self, steps: Sequence[ScoreOutput]) -> Sequence[ScoreOutput]:
        return list(steps)

    def notices(self, steps: Sequence[ScoreOutput]) -> list[str]:
        contexts, limit = count(self.cropped, "context"), self.bench.model.context_length
        return [f"{contexts} outgrew the model's {limit:,} tokens, and lost the oldest text."] * bool(self.cropped)

    def new_tokens(self, steps: Sequence[ScoreOutput]) -> int:
        return 0

    def _question(self, context: Context) -> list[list[int]]:
        if self.caller.cancelled.is_set():
            raise Cancelled
        bench, candidates, limit = self.bench, self.request.candidates, self.bench.model.context_length
        texts = joined(bench, context, candidates)
        if max(map(len, texts)) <= limit:
            return texts
        self.cropped += 1
        if not isinstance(context, str):
            longest = max(map(len, texts)) - len(joined(bench, context, [""])[0])
            texts = joined(bench, context, candidates, room=limit - longest)
        head, excess = prompt_of(bench, context).head, max(0, max(map(len, texts)) - limit)
        if excess and head + excess >= shared_length(*texts):
            raise PlaygroundError(f"candidates: the longest does not fit the model's {limit:,} tokens. Shorten it.")
        return [ids[:head] + ids[head + excess :] for ids in texts]
