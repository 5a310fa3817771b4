"""The limits that a host can change. They apply to running a request, never to opening a stored trace."""

from collections.abc import Iterator, Mapping
from typing import Literal, get_origin

from playground.errors import PlaygroundError
from playground.requests.compare import AnyRequest, CompareRequest
from playground.requests.fields import Message
from playground.requests.kinds import BeamRequest, DistributionRequest, SampleRequest, ScoreRequest
from playground.requests.refusals import named
from playground.settings import settings, variable

MAX_ENTRIES = 300_000
MAX_TRIALS = 512
MAX_WATCHED = 1000
MAX_EXPLAINED = 100


def within(amount: int, what: str, setting: str) -> None:
    if amount > (limit := getattr(settings(), setting)):
        shown = f"{amount:,}" if amount < 10**18 else "enormous"
        raise PlaygroundError(
            f"{what} is {shown}, over the limit of {limit:,}: lower it, or have the host raise {variable(setting)}."
        )


def check_entries(given: Mapping[object, object]) -> None:
    """Count what the lists and objects hold, before the much slower work of checking each entry."""
    entries = len(given)
    for name, field in given.items():
        pending = [field]
        while pending and entries <= MAX_ENTRIES:
            if isinstance(value := pending.pop(), list | tuple | dict):
                entries += len(value)
                pending += value.values() if isinstance(value, dict) else value
        if entries > MAX_ENTRIES:
            raise PlaygroundError(f"{named(name)} takes the request over {MAX_ENTRIES:,} entries in all: give fewer.")


def check_limits(request: AnyRequest) -> None:
    _check_text(request)
    match request:
        case SampleRequest():
            within(request.max_new_tokens, "max_new_tokens", "max_new_tokens")
            within(request.n, "n", "max_n")
            within(request.n * request.max_new_tokens, "n times max_new_tokens", "max_total_tokens")
        case DistributionRequest():
            within(len(request.generated), "The length of generated", "max_new_tokens")
            if len(request.watch or ()) > max(MAX_WATCHED, len(request.toy or ())):
                raise PlaygroundError(f"watch is too long: give at most {MAX_WATCHED:,} token ids.")
        case BeamRequest():
            within(request.max_new_tokens, "max_new_tokens", "max_beam_tokens")
            within(request.beam_width, "beam_width", "max_beam_width")
            within(request.beam_width * request.max_new_tokens, "beam_width times max_new_tokens", "max_total_tokens")
        case ScoreRequest():
            within(len(request.candidates), "The number of candidates", "max_candidates")
            name = "prompts" if request.prompts else "conversations"
            within(len(request.contexts), f"The number of {name}", "max_contexts")
        case CompareRequest():
            decoders = request.decoders().values()
            for decoder in decoders:
                check_limits(decoder)
            if len(decoders) * len(request.prompts or [0]) * len(request.seeds or [0]) > MAX_TRIALS:
                raise PlaygroundError(f"runs times prompts times seeds is over {MAX_TRIALS}: compare fewer at once.")
            total = sum(plan.request.sequences() * plan.request.length() for plan in request.plans())
            within(total, "The number of new tokens over all runs, prompts and seeds", "max_total_tokens")


def _check_text(request: AnyRequest) -> None:
    sizes = {}
    for name, field in type(request).model_fields.items():
        if name in ("runs", "order") or get_origin(field.annotation) is Literal:
            continue  # not typed text; each of `runs` is checked on its own
        text = "".join(_texts(getattr(request, name)))
        try:
            text.encode()
        except UnicodeEncodeError:
            raise PlaygroundError(f"{name} holds half of a character: type it again.") from None
        sizes[name] = 0 if name == "model" else len(text)
    largest = max(sizes, key=sizes.__getitem__)
    within(sum(sizes.values()), f"The number of characters of input (most are in {largest})", "max_input_chars")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Message):
        yield value.content
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
