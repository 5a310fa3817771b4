"""A toy language model that is typed as a table, small enough to decode by hand.

    <start>: The 1
    The: nice 0.5, dog 0.4, car 0.1
    The dog: has 0.9, <end> 0.1

The line whose words match the most of the text's end applies. Where none does, the text ends.
"""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

import torch
from torch import Tensor

from playground.engines.running.toy import Toy
from playground.errors import PlaygroundError
from playground.protocols import Ids

START, END = "<start>", "<end>"
MAX_WORDS = 2000

_NUMBER = r"(?:\d{1,9}/[1-9]\d{0,8}|\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})%?"
_ENTRY = re.compile(rf"\s*(\S+?)(?:\s*[=:]\s*|\s+)({_NUMBER})\s*(?:[,;]|\s|$)\s*")


class TableModel(Toy):
    """A `LanguageModel`."""

    start_id: int = 0
    end_id: int = 1
    opening_ids = (start_id,)
    reserved_ids = frozenset({0, 1})

    def __init__(self, table: str, field: str = "table", like: "TableModel | None" = None) -> None:
        """`field` names the table in a refusal. With `like`, it has that model's words and ids, and no others."""
        self._ids: dict[str, int] = dict(like._ids) if like else {START: self.start_id, END: self.end_id}
        self._rows: dict[tuple[int, ...], dict[int, float]] = {}
        for number, line in enumerate(table.removeprefix("\ufeff").splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                self._add(line, f"{field}, line {number}")
            if like and len(self._ids) > len(like._ids):
                raise PlaygroundError(
                    f"{field}, line {number}: the two models must share a vocabulary, and the other has no word "
                    f"{list(self._ids)[len(like._ids)][:30]!r}. Use its words."
                )
        if not self._rows:
            raise PlaygroundError(f"{field} is empty: write lines such as “The: dog 0.6, cat 0.4”.")
        super().__init__(list(self._ids), "table")
        self._sizes = sorted(set(map(len, self._rows)), reverse=True)

    def _add(self, line: str, where: str) -> None:
        words, colon, rest = line.partition(":")
        if not colon or not words.split() or not rest.strip():
            raise PlaygroundError(
                f"{where}: write the words, a colon, then what follows, as in “The: dog 0.6, cat 0.4”."
            )
        context = tuple(map(self._id_of, words.split()))
        if context in self._rows:
            raise PlaygroundError(f"{where}: these words have a line already. Give them one line.")
        row: dict[int, float] = {}
        at = 0
        while at < len(rest):
            if not (entry := _ENTRY.match(rest, at)):
                raise PlaygroundError(
                    f"{where}: cannot read {rest[at:].strip()[:30]!r}. Write a word, then a number such as 0.4."
                )
            if (token := self._id_of(entry[1])) in row:
                raise PlaygroundError(f"{where}: {entry[1][:30]!r} is there twice. Give each word once.")
            row[token], at = float(Fraction(entry[2].rstrip("%"))) / (100 if "%" in entry[2] else 1), entry.end()
        if not math.isclose(total := sum(row.values()), 1, abs_tol=1e-4):
            raise PlaygroundError(
                f"{where}: the probabilities add up to {total:g}. Make them add up to 1 (1/3 is fine)."
            )
        self._rows[context] = row

    def _id_of(self, word: str) -> int:
        if len(self._ids) > MAX_WORDS:
            raise PlaygroundError(f"table has more than {MAX_WORDS:,} words: make it smaller.")
        return self._ids.setdefault(word, len(self._ids))

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        counts = last or [1] * len(sequences)
        texts = [ids[: len(ids) - back] for ids, n in zip(sequences, counts, strict=True) for back in range(n)[::-1]]
        probs = torch.zeros(len(texts), self.vocab_size, dtype=torch.float64)
        for row, ids in zip(probs, texts, strict=True):
            endings = (tuple(ids[-size:]) for size in self._sizes if size <= len(ids))
            follows = next((self._rows[ending] for ending in endings if ending in self._rows), {self.end_id: 1.0})
            row[list(follows)] = torch.tensor(list(follows.values()), dtype=torch.float64)
        return probs.log().float()
