"""A request's constraint and its token healing, set up for a loaded model."""

import threading
import weakref
from dataclasses import replace

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.constraints.matcher import Vocabulary
from playground.decoding.context import Prompt
from playground.decoding.detokenize import BROKEN
from playground.decoding.records.sampling import Healing
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import PlaygroundError
from playground.protocols import Ids, Tokenizer
from playground.runs.requests.constraints import Constrained
from playground.runs.service.models import LoadedModel
from playground.wording import quoted

_VOCABULARIES = weakref.WeakKeyDictionary[Tokenizer, Vocabulary]()
_building = threading.Lock()  # A class asks all at once, and one vocabulary takes half a second.


def constrained(
    request: Constrained, loaded: LoadedModel, prompt: Prompt, stop_ids: frozenset[int]
) -> tuple[Prompt, Constraint | None]:
    """The prompt, healed if that is asked for, and the constraint on what follows it."""
    tokenizer, rule = loaded.tokenizer, request.rule()
    if request.heal_tokens:
        if loaded.source:
            raise PlaygroundError(
                f"heal_tokens needs a prompt that is continued, and {loaded.name} reads it as a source: leave it out."
            )
        prompt = _healed(tokenizer, prompt)
    if not (rule or prompt.taken_back):
        return prompt, None
    vocabulary = _vocabulary(loaded)
    unseen = tokenizer.unseen_space if isinstance(tokenizer, TwoSidedTokenizer) else b""
    constraint = Constraint(
        rule, vocabulary, tokenizer.label, stop_ids, len(prompt.ids), prompt.taken_back, unseen, loaded.model.visitor
    )
    if rule and rule.field != "json_schema" and _joins_a_word(loaded, prompt, constraint):
        notice = f"The {rule.noun} allows no space first, so the text is joined to the prompt's last word."
        prompt = replace(prompt, notices=[*prompt.notices, f"{notice} If you meant a new word, begin with a space."])
    return prompt, constraint


def healing_of(loaded: LoadedModel, prompt: Prompt) -> Healing | None:
    if not prompt.taken_back:
        return None
    left = loaded.tokenizer.decode(prompt.ids).rstrip(BROKEN)
    whole = loaded.tokenizer.decode([*prompt.ids, *prompt.taken_back])
    return Healing(loaded.tokens(prompt.taken_back)[0], whole[len(left) :])


def after_healed(tokenizer: Tokenizer, prompt: Prompt, context: Ids, tokens: Ids, text: str) -> list[int]:
    """A given text as the tokens that follow `prompt`, whose last token may have been taken back.

    `context` and `tokens` are the two tokenised as one string. If no run could write that, the text is split alone.
    """
    whole, owed = [*context, *tokens], b"".join(map(tokenizer.spelling, prompt.taken_back))
    kept, new = whole[: len(prompt.ids)], whole[len(prompt.ids) :]
    if kept == prompt.ids and new and tokenizer.spelling(new[0]).startswith(owed):
        return new
    return [*prompt.taken_back, *tokenizer.encode(text)]


def _healed(tokenizer: Tokenizer, prompt: Prompt) -> Prompt:
    *ids, last = prompt.ids
    if not tokenizer.spelling(last):
        return replace(prompt, notices=[*prompt.notices, "The prompt ends in a special token, so nothing was healed."])
    notice = f"Token healing took back the prompt's last token, {quoted(tokenizer.label(last))}, for the model to redo."
    return Prompt(ids or tokenizer.encode_prompt(""), prompt.head, [*prompt.notices, notice], [last])


def _vocabulary(loaded: LoadedModel) -> Vocabulary:
    tokenizer = loaded.tokenizer
    if tokenizer not in _VOCABULARIES:
        with _building:
            if tokenizer not in _VOCABULARIES:
                _VOCABULARIES[tokenizer] = Vocabulary(list(map(tokenizer.spelling, range(loaded.model.vocab_size))))
    return _VOCABULARIES[tokenizer]


def _joins_a_word(loaded: LoadedModel, prompt: Prompt, constraint: Constraint) -> bool:
    return loaded.tokenizer.spelling(prompt.ids[-1])[-1:].isalpha() and not (
        prompt.taken_back or constraint.may_begin_with(" ")
    )
