"""What every engine checks before it runs. It is checked on the host, since a bad index spoils a GPU's later calls."""

from collections.abc import Sequence

from playground.engines.engine import Engine
from playground.errors import PlaygroundError
from playground.protocols import Ids


def check_text(model: Engine, ids: Ids) -> None:
    if not 0 < len(ids) <= model.context_length:
        raise PlaygroundError(f"The model reads 1 to {model.context_length:,} tokens at once, not {len(ids):,}.")
    if min(ids) < 0 or max(ids) >= model.vocab_size:
        raise PlaygroundError(f"A token id must be between 0 and {model.vocab_size - 1:,} for this model.")


def checked_rows(model: Engine, sequences: Sequence[Ids], last: Sequence[int] | None) -> Sequence[int]:
    """Check the arguments of `LanguageModel.logits`, and give the number of rows that each sequence wants."""
    last = [1] * len(sequences) if last is None else last
    for ids, rows in zip(sequences, last, strict=True):
        check_text(model, ids)
        if not 0 <= rows <= len(ids):
            raise PlaygroundError(f"last must be between 0 and the sequence's length, {len(ids)}, not {rows}.")
    return last
