"""The two ways to lay out masks: gaps in a given text, and block after block at the end of one."""

from collections.abc import Iterator, Mapping, Sequence

from playground.decoding.denoise.loop import Denoiser, Frame
from playground.decoding.denoise.records import DenoiseStep
from playground.decoding.denoise.spacing import is_wide
from playground.errors import PlaygroundError
from playground.protocols import Ids


def spaced(given: Sequence[str]) -> list[str]:
    """The texts around the gaps, with each space where a tokenizer expects it: at the start of the next word."""
    texts = [text.rstrip(" ") for text in given[:-1]] + [given[-1]]
    return texts[:1] + [" " + text if _starts_with_a_word(text) else text for text in texts[1:]]


def _starts_with_a_word(text: str) -> bool:
    return text[:1].isalnum() and not is_wide(text[0])


def _present(token: int | None) -> list[int]:
    return [] if token is None else [token]


def infill(
    denoiser: Denoiser, given: Sequence[Ids], gaps: Sequence[int], pins: Mapping[int, int]
) -> Iterator[DenoiseStep]:
    tokenizer = denoiser.tokenizer
    frame = Frame([*_present(tokenizer.start_id), *given[0]])
    for size, after in zip(gaps, given[1:], strict=True):
        for position in range(len(frame.places), len(frame.places) + size):
            frame.places[position] = len(frame.ids)
            frame.ids.append(pins.get(position, denoiser.mask))
        frame.ids += after
    frame.ids += _present(tokenizer.end_id)
    return denoiser.unmask(frame)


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
    denoiser: Denoiser, prompt: Ids, length: int, block_size: int, window: int, pins: Mapping[int, int]
) -> Iterator[DenoiseStep]:
    tokenizer = denoiser.tokenizer
    start, end, text = _present(tokenizer.start_id), _present(tokenizer.end_id), list(prompt)
    for block, first in enumerate(range(0, length, block_size)):
        positions = range(first, min(first + block_size, length))
        hidden = max(0, len(start) + len(text) + len(positions) + len(end) - window)
        before = [*start, *text[hidden:]]
        ids = [*before, *(pins.get(position, denoiser.mask) for position in positions), *end]
        frame = Frame(ids, {position: len(before) + position - first for position in positions}, block, hidden)
        yield from denoiser.unmask(frame)
        written = [frame.ids[index] for index in frame.places.values()]
        if tokenizer.end_id in written:
            return
        text += written
