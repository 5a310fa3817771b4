"""One forward pass for the calls of many runs, and the sampling that follows it."""

from collections.abc import Callable

import torch
from torch import Tensor

from playground.engines.engine import TextEngine
from playground.engines.sharing.call import Call
from playground.engines.sharing.scheduler import Share


class MergedPass:
    """Making one starts the pass. On a GPU, the pass then goes on while the host does other work."""

    def __init__(self, engine: TextEngine, shares: dict[Call, Share]) -> None:
        self._engine, self._shares = engine, shares
        self._rows: dict[Call, Tensor] = {}
        self._wait: Callable[[], None] = lambda: None
        self._error: BaseException | None = None
        self.on_gpu = False
        if shares:
            try:
                self._start()
            except BaseException as error:
                self._error = error

    def finish(self) -> list[Call]:
        """Wait for the pass, and give each call its rows. Returns the calls that did not fail."""
        try:
            self._wait()
        except BaseException as error:
            self._error = error
        if self._error is None:
            for call, share in self._shares.items():
                call.receive(share, self._rows[call])
            return list(self._shares)
        if len(self._shares) == 1:
            next(iter(self._shares)).fail(self._error)
            return []
        # Run each call alone, so that only the one that caused the error gets it.
        return [it for call, share in self._shares.items() for it in MergedPass(self._engine, {call: share}).finish()]

    def _start(self) -> None:
        shares = self._shares
        pieces = [(ids, rows, call.visitor) for call, share in shares.items() for ids, rows in share.pieces]
        sequences, last, visitors = zip(*pieces, strict=True)
        logits = self._engine.logits(list(sequences), list(last), visitors)
        sizes = [sum(rows for _, rows in share.pieces) for share in shares.values()]
        self._rows, self.on_gpu = dict(zip(shares, logits.split(sizes), strict=True)), logits.is_cuda
        # A call whose rows come from several passes samples by itself.
        whole = [it for it, share in shares.items() if share.whole == len(it.todo) and not any(map(len, it.rows))]
        if sampling := {call: call.sampling for call in whole if call.sampling}:
            rows = logits if len(sampling) == len(shares) else torch.cat([self._rows[call] for call in sampling])
            requests = list(sampling.values())
            self._wait = requests[0].start_together(requests, rows)
