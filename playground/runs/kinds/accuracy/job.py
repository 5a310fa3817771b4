"""The `accuracy` kind: puts each question to each decoder, and marks the reply."""

from collections.abc import Iterator, Sequence

from playground.decoding.choose import rules
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.runs.kinds.accuracy.checks import ballot, gist, is_right
from playground.runs.kinds.accuracy.records import Accuracy, Attempt, MarkedReply
from playground.runs.kinds.accuracy.request import AccuracyRequest
from playground.runs.kinds.accuracy.tally import finished_by_all, tally
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models
from playground.runs.service.nested import ComparingJob
from playground.wording import count


class AccuracyJob(ComparingJob[MarkedReply]):
    def __init__(self, request: AccuracyRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, caller)
        self.request = request
        self._questions = [(it.question, it.answer) for it in request.questions]
        for name in {run.model for run in request.runs.values() if run.model and request.as_chat}:
            if registry().find(name, "causal", trusted=caller.trusted).chat is False:
                raise PlaygroundError(f"model {name} cannot chat: switch as_chat off, or choose another model.")

    def steps(self) -> Iterator[MarkedReply]:
        """Question by question, so that the decoders of a stopped run can still be compared."""
        questions, labels = len(self.request.questions), list(self.request.runs)
        for index in range(questions):
            for place, label in enumerate(labels):
                self.announce(f"Question {index + 1:,} of {questions:,}", (index + place / len(labels)) / questions)
                yield self._reply(index, label)

    def _reply(self, index: int, label: str) -> MarkedReply:
        request, asking = self.request, self.request.asking(index, label)
        try:
            outputs = self.finished(asking).outputs
        except PlaygroundError as error:
            raise PlaygroundError(f"runs.{label}: {error} (At question {index + 1:,}.)") from None
        texts = []
        for it in outputs if asking.kind == "sample" else outputs[:1]:  # a search's first text is its best
            answer = ballot(it.text, request.check, request.vote_on, cut_off=it.finish_reason == "length")
            texts.append(Attempt(it.text, it.token_ids, it.finish_reason, answer))
        winner = rules.winner(rules.vote([it.answer for it in texts]))
        text, asked = texts[winner].text, request.questions[index]
        right = is_right(text, asked.answer, request.check, asked.question)
        short = gist(text, asked.question, asked.answer, request.check)
        return MarkedReply(label, index, asking.seed, texts, winner, right, short)

    def outputs(self, steps: Sequence[MarkedReply]) -> list[Accuracy]:
        return tally(finished_by_all(steps), self._questions)

    def notices(self, steps: Sequence[MarkedReply]) -> list[str]:
        notices = super().notices(steps)
        if len(replies := finished_by_all(steps)) < len(steps):
            notices.append(
                f"The run was stopped during question {steps[-1].question + 1:,}. Not every decoder had answered it, "
                "so it is not counted."
            )
        if repeats := len(self._questions) - len(set(self._questions)):
            notices.append(
                f"The list has {count(repeats, 'repeat')} of an earlier question. In the intervals and the wins, "
                "a question and its repeats count as one."
            )
        endings = [text.finish_reason for reply in replies for text in reply.texts]
        if 2 * (cut_off := endings.count("length")) > len(endings):
            notices.append(
                f"The length limit cut off {cut_off:,} of {count(len(endings), 'text')}, perhaps before the answer. "
                "Raise the limit to find out."
            )
        votes = [reply for reply in replies if len(reply.texts) > 1]
        if 2 * (split := sum(not _has_agreement(vote) for vote in votes)) > len(votes):
            notices.append(
                f"In {split:,} of {count(len(votes), 'vote')}, no two samples gave the same answer, so voting decided "
                "nothing. Draw more samples, or vote on a smaller part of the text, such as its first word."
            )
        return notices

    def new_tokens(self, steps: Sequence[MarkedReply], outputs: Sequence[Accuracy]) -> int:
        return sum(len(text.token_ids) for reply in steps for text in reply.texts)


def _has_agreement(reply: MarkedReply) -> bool:
    answers = [text.answer for text in reply.texts if text.answer is not None]
    return len(set(answers)) < len(answers)
