"""The ways to lay out masks: gaps in a given text, or blocks at its end, in a sliding window or on a canvas."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from playground.decoding.denoise.loop import Denoiser
from playground.decoding.denoise.records import DenoiseStep
from playground.decoding.denoise.spacing import is_wide
from playground.decoding.denoise.state import Frame
from playground.errors import PlaygroundError
from playground.protocols import Ids


def spaced(given: Sequence[str]) -> list[str]:
    """The texts around the gaps, with each space where a tokenizer expects it: at the start of the next word."""
    texts = [text.rstrip(" ") for text in given[:-1]] + [given[-1]]
    return texts[:1] + [" " + text if _starts_with_a_word(text) else text for text in texts[1:]]


def _starts_with_a_word(text: str) -> bool:
    return text[:1].isalnum() and not is_wide(text[0])


def ends(denoiser: Denoiser) -> tuple[list[int], list[int]]:
    """What stands before and after a plain text: the start token and the end token, if the model has them."""
    start, end = denoiser.tokenizer.start_id, denoiser.tokenizer.end_id
    return [] if start is None else [start], [] if end is None else [end]


def gapped(denoiser: Denoiser, given: Sequence[Ids], gaps: Sequence[int], pins: Mapping[int, int], seed: int) -> Frame:
    start, end = ends(denoiser)
    frame, first = Frame([*start, *given[0]], {}, seed), 0
    for size, after in zip(gaps, given[1:], strict=True):
        for position in range(first, first + size):
            if position not in pins:
                frame.places[position] = len(frame.ids)
            frame.ids.append(pins.get(position, denoiser.mask))
        frame.ids += after
        first += size
    frame.ids += end
    return frame


def infill(
    denoiser: Denoiser, given: Sequence[Ids], gaps: Sequence[int], pins: Mapping[int, int]
) -> Iterator[DenoiseStep]:
    return denoiser.unmask(gapped(denoiser, given, gaps, pins, denoiser.settings.seed))


def cropped(given: Sequence[Ids], masks: int, limit: int) -> list[Ids]:
    """Make the text fit by cutting its two ends, which are furthest from the gaps."""
    room = limit - 2 - masks - sum(map(len, given[1:-1]))
    if room < 0:
        raise PlaygroundError(
            f"The gaps, with the text between them, do not fit the model's context of {limit:,} tokens: "
            "lower missing_tokens, or shorten text."
        )
    before = min(len(given[0]), max(room // 2, room - len(given[-1])))
    return [given[0][len(given[0]) - before :], *given[1:-1], given[-1][: room - before]]


def continue_blocks(
    denoiser: Denoiser,
    prompt: Ids,
    length: int,
    block_size: int,
    window: int | None,
    pins: Mapping[int, int],
    *,
    bare: bool = False,
    has_ended: Callable[[Ids], bool] = lambda reply: False,
) -> Iterator[DenoiseStep]:
    """In a `window`, the model sees no mask beyond the block, and only the text's end. With none, it sees the whole
    canvas. A `bare` prompt, such as a chat template's, gets no start or end token."""
    start, end = ([], []) if bare else ends(denoiser)
    reply = [pins.get(position, denoiser.mask) for position in range(length)]
    for block, first in enumerate(range(0, length, block_size)):
        last = min(first + block_size, length)
        text = [*prompt, *(reply[:last] if window else reply)]
        hidden = max(0, len(start) + len(text) + len(end) - window) if window else 0
        places = {at: len(start) + len(prompt) + at - hidden for at in range(first, last) if at not in pins}
        frame = Frame([*start, *text[hidden:], *end], places, denoiser.settings.seed, block, first, hidden)
        yield from denoiser.unmask(frame)
        for position, index in places.items():
            reply[position] = frame.ids[index]
        if denoiser.stop_ids.intersection(reply[:last]) or has_ended(reply[:last]):
            return
