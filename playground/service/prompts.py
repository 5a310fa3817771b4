"""From a request's prompt or conversation to token ids that fit the model."""

from collections.abc import Sequence
from dataclasses import replace

from playground.decoding.context import Messages, Prompt, fit_chat, fit_prompt, fit_turns, shared_length
from playground.decoding.detokenize import Reasoning
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.requests import Message
from playground.service.bench import Bench

Context = str | Sequence[Message]


def prompt_of(bench: Bench, context: Context) -> Prompt:
    if isinstance(context, str):
        return fit_prompt(bench.tokenizer, context, bench.model.context_length)
    return fit_chat(bench.tokenizer, _turns(bench, context), bench.model.context_length)


def joined(bench: Bench, context: Context, endings: Sequence[str], *, room: int | None = None) -> list[list[int]]:
    """The context with each ending, tokenised as one string. All begin with a token that they share.

    With `room`, a conversation first loses its oldest turns until it holds at most that many tokens.
    """
    tokenizer = bench.tokenizer
    if not isinstance(context, str):
        turns = _turns(bench, context)
        turns = turns if room is None else fit_turns(tokenizer, turns, room)
        return [tokenizer.encode_chat(turns, ending) for ending in endings]
    gap = " " if bench.name is None else ""  # a toy's words need no typed space
    texts = [tokenizer.encode_prompt(context + gap + ending) for ending in endings]
    if shared_length(*texts):
        return texts
    [start] = tokenizer.encode_prompt("")
    return [ids if ids[0] == start else [start, *ids] for ids in texts]


def continuation(bench: Bench, context: Context, text: str, field: str) -> tuple[Prompt, Ids]:
    """`text` as tokens that follow the context. A token that straddles the two belongs to the text."""
    bare, whole = joined(bench, context, ["", text])
    if (start := shared_length(bare, whole)) == len(whole):
        raise PlaygroundError(f"{field} holds no token: type at least one word.")
    prompt = prompt_of(bench, context)
    ids = prompt.ids[: len(prompt.ids) - (len(bare) - start)] if prompt.notices else whole[:start]
    return replace(prompt, ids=ids), whole[start:]


def _turns(bench: Bench, messages: Sequence[Message]) -> Messages:
    if not bench.tokenizer.has_chat_template:
        raise PlaygroundError(
            f"model {bench.name} has no chat template, so it cannot read messages or conversations: use a prompt."
        )
    return [{"role": message.role, "content": _answer(bench, message)} for message in messages]


def _answer(bench: Bench, message: Message) -> str:
    """An earlier reply goes back to the model without its reasoning."""
    if message.role != "assistant" or not bench.reasoning:
        return message.content
    opening, closing = bench.reasoning
    opened_by_template = closing in message.content.partition(opening)[0]
    return Reasoning(bench.reasoning, opening * opened_by_template).push(message.content, last=True).text
