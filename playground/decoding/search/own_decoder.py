"""Runs a user's function as a decoder, and checks what it asks for and gives back.

It runs on a thread of its own, and hands each question to the run's thread. So its calls can be shown as they happen,
and the run can end even if the function will not.
"""

import contextlib
import ctypes
import itertools
import operator
import threading
from collections.abc import Iterator, Mapping
from queue import Empty, SimpleQueue
from typing import Any

import torch
from torch import Tensor

from playground.decoding.search.tree import Fork, Path, TextTree
from playground.decoding.stages.own.definition import Definition, Value, described
from playground.errors import PlaygroundError

POLL_SECONDS = 0.05
MOST_REFUSALS = 1000


class Stopped(BaseException):
    """Raised inside a decoder whose run is over. `except Exception` does not catch it."""


class Model:
    """What a decoder is given."""

    def __init__(self, tree: TextTree, budget: int) -> None:
        self.stop_ids, self.max_new_tokens = set(tree.rules.stop_ids), tree.rules.max_new_tokens
        self.vocab_size = tree.vocab_size
        self._prompt, self._longest = tuple(tree.prompt), self.max_new_tokens + budget
        self._questions = SimpleQueue[Path | list[Path] | PlaygroundError]()  # a prefix, and at last the result
        self._answers = SimpleQueue[Tensor | None]()  # None once the run is over
        self._refusals = 0

    def logprobs(self, ids: Any) -> Tensor:  # [vocab]
        """The log-probability of each token that could follow `ids`, after the request's knobs."""
        if not self._refusals:
            self._questions.put(self._new_part(_ids(ids, self.vocab_size)))
            if (row := self._answers.get()) is not None:
                return row
        self._refusals += 1
        if self._refusals > MOST_REFUSALS:  # It catches everything. A thread cannot be killed, but it can sleep.
            threading.Event().wait()
        raise Stopped

    def _new_part(self, ids: Path) -> Path:
        if ids[: len(self._prompt)] != self._prompt:
            raise PlaygroundError("the ids must begin with the prompt. Write `model.logprobs(prompt + ids)`.")
        if len(ids) - len(self._prompt) > self._longest:
            raise PlaygroundError("it asked about a text far over the length limit. Stop at `model.max_new_tokens`.")
        return ids[len(self._prompt) :]


class OwnDecoder:
    def __init__(self, definition: Definition, knobs: Mapping[str, Value], tree: TextTree, budget: int) -> None:
        self.definition, self.values = definition, definition.completed(knobs)
        self.tree, self.budget = tree, budget
        self.texts: list[Path] | None = None
        """What it returned. None until then, and for good if it runs out of budget."""

    def calls(self) -> Iterator[tuple[Path, Fork | None]]:
        """Each prefix that it asks about, and the fork there. A text that is already over has none."""
        tree, model = self.tree, Model(self.tree, self.budget)
        thread = threading.Thread(target=self._decode, args=(model,), name="decoder", daemon=True)
        thread.start()
        try:
            for spent in itertools.count():
                if isinstance(message := self._hear(model), list):
                    self.texts = message
                if isinstance(message, list) or spent == self.budget:
                    return
                prefix = tree.follow(message)
                fork = None if tree.ends(prefix.ids) else tree.expand(prefix)
                row = fork.logprobs if fork else tree.logprobs(message)
                yield message, fork
                model._answers.put(torch.tensor(row, dtype=torch.float32))
        finally:
            model._answers.put(None)
            thread.join(POLL_SECONDS)
            if thread.is_alive():  # perhaps in a loop that never asks the model
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped))

    def _hear(self, model: Model) -> Path | list[Path]:
        while True:
            self.tree.check()
            with contextlib.suppress(Empty):
                if isinstance(message := model._questions.get(timeout=POLL_SECONDS), PlaygroundError):
                    raise message
                return message

    def _decode(self, model: Model) -> None:
        definition, given = self.definition, self.values | {"history": list(self.tree.prompt)}
        with contextlib.suppress(Stopped):
            try:
                code = definition.code
                if isinstance(code, type):
                    code = definition.guarded(code, **{it: given[it] for it in definition.init_parameters})
                knobs = {it: given[it] for it in definition.call_parameters}
                result = definition.guarded(code, model, list(self.tree.prompt), **knobs)
                model._questions.put(definition.guarded(_texts, result, model.vocab_size))
            except PlaygroundError as error:
                model._questions.put(error)
            except BaseException as error:  # or the run would wait for ever
                model._questions.put(definition.failure(described(error)))


def _texts(result: Any, vocab_size: int) -> list[Path]:
    fix = "Return a list of texts, best first, each a list of its new ids: `return [ids]`."
    if result is None:
        raise PlaygroundError(f"it returned nothing. {fix}")
    try:
        texts = [list(text) for text in result]
    except TypeError:
        raise PlaygroundError(f"it returned {repr(result)[:40]}. {fix}") from None
    if not texts:
        raise PlaygroundError(f"it returned no text. {fix}")
    return [_ids(text, vocab_size) for text in texts]


def _ids(given: Any, vocab_size: int) -> Path:
    try:
        ids = tuple(map(operator.index, given))
    except TypeError:
        raise PlaygroundError(f"a text must be a list of whole numbers, not {repr(given)[:40]}.") from None
    if wrong := [token for token in ids if not 0 <= token < vocab_size]:
        raise PlaygroundError(f"there is no token {wrong[0]}: ids go from 0 to {vocab_size - 1}.")
    return ids
