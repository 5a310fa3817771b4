"""From a request's prompt or conversation to token ids that fit the model."""

from collections.abc import Sequence
from dataclasses import replace

from playground.decoding.context import Messages, Prompt, fit_chat, fit_prompt, fit_turns, shared_length
from playground.decoding.detokenize import Reasoning, ReasoningBlock
from playground.engines.tokenizer import ModelTokenizer
from playground.errors import PlaygroundError
from playground.protocols import Ids, Tokenizer
from playground.runs.requests import Message
from playground.runs.requests.fields import Chat
from playground.runs.service.models import LoadedModel

Context = str | Sequence[Message]


def prompt_of(loaded: LoadedModel, context: Context) -> Prompt:
    if isinstance(context, str):
        return fit_prompt(loaded.tokenizer, loaded.continued(context), loaded.model.context_length)
    return fit_chat(*_chat(loaded, context), loaded.model.context_length)


def joined(
    loaded: LoadedModel, context: Context, endings: Sequence[str], *, room: int | None = None
) -> list[list[int]]:
    """The context with each ending, tokenised as one string. All begin with a token that they share.

    With `room`, a conversation first loses its oldest turns until it holds at most that many tokens.
    """
    tokenizer = loaded.tokenizer
    if not isinstance(context, str):
        tokenizer, turns = _chat(loaded, context)
        turns = turns if room is None else fit_turns(tokenizer, turns, room)
        return [tokenizer.encode_chat(turns, ending) for ending in endings]
    gap = " " if loaded.name is None else ""  # a toy's words need no typed space
    texts = [tokenizer.encode_prompt(loaded.continued(context) + gap + ending) for ending in endings]
    if shared_length(*texts):
        return texts
    [start] = tokenizer.encode_prompt("")
    return [ids if ids[0] == start else [start, *ids] for ids in texts]


def continuation(loaded: LoadedModel, context: Context, text: str, field: str) -> tuple[Prompt, Ids]:
    """`text` as tokens that follow the context. A token that straddles the two belongs to the text."""
    bare, whole = joined(loaded, context, ["", text])
    if (start := shared_length(bare, whole)) == len(whole):
        raise PlaygroundError(f"{field} holds no token: type at least one word.")
    prompt = prompt_of(loaded, context)
    ids = prompt.ids[: len(prompt.ids) - (len(bare) - start)] if prompt.notices else whole[:start]
    return replace(prompt, ids=ids), whole[start:]


def reasoning_block(loaded: LoadedModel, context: Context) -> ReasoningBlock | None:
    """How to tell the reasoning from the answer in what follows a conversation. A plain prompt is followed by text."""
    if isinstance(context, str) or not loaded.reasoning:
        return None
    tokenizer, turns = _chat(loaded, context)
    assert isinstance(tokenizer, ModelTokenizer)  # a toy has no reasoning
    return ReasoningBlock(*loaded.reasoning).after(tokenizer.template.last_turn(turns))


def _chat(loaded: LoadedModel, messages: Sequence[Message]) -> tuple[Tokenizer, Messages]:
    """The model's tokenizer, with thinking switched as the request asks, and the turns that it is to read."""
    if not loaded.tokenizer.has_chat_template:
        raise PlaygroundError(
            f"model {loaded.name} has no chat template, so it cannot read messages or conversations: use a prompt."
        )
    earlier = [{"role": message.role, "content": _answer(loaded, message)} for message in messages[:-1]]
    turns = [*earlier, messages[-1].model_dump()]  # A reply that is being continued keeps its reasoning.
    thinking = messages.thinking if isinstance(messages, Chat) else None
    # A constraint forbids the reasoning. A model that was about to reason would find every allowed token unlikely.
    at_once = isinstance(messages, Chat) and messages.constrained
    if thinking is None and not at_once:
        return loaded.tokenizer, turns
    if isinstance(loaded.tokenizer, ModelTokenizer) and loaded.tokenizer.template.has_switch(turns):
        return loaded.tokenizer.with_template(thinking=bool(thinking) and not at_once), turns
    if at_once and loaded.reasoning and turns[-1]["role"] != "assistant":  # With no switch, it is given an empty block.
        opening, closing = loaded.reasoning
        return loaded.tokenizer, [*turns, {"role": "assistant", "content": f"{opening}\n\n{closing}\n\n"}]
    # With no switch, a model that has reasoning markers always thinks.
    if thinking is not None and thinking != bool(loaded.reasoning):
        raise PlaygroundError(
            f"thinking cannot be switched {'on' if thinking else 'off'} for model {loaded.name}, whose chat template "
            "has no such switch: leave thinking out, or choose another model."
        )
    return loaded.tokenizer, turns


def _answer(loaded: LoadedModel, message: Message) -> str:
    """An earlier reply goes back to the model without its reasoning."""
    if message.role != "assistant" or not loaded.reasoning:
        return message.content
    opening, closing = loaded.reasoning
    opened_by_template = closing in message.content.partition(opening)[0]
    return Reasoning(ReasoningBlock(opening, closing, opened_by_template)).push(message.content, last=True).text
