"""Iterative unmasking: propose a token for every mask, commit some, and look again."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from playground.decoding.denoise.own_policy import policy_for
from playground.decoding.denoise.proposer import Proposer
from playground.decoding.denoise.record import Move, recorded
from playground.decoding.denoise.records import DenoiseStep
from playground.decoding.denoise.state import DenoiseSettings, Frame
from playground.protocols import MaskedModel, Tokenizer


class Denoiser:
    def __init__(
        self, model: MaskedModel, tokenizer: Tokenizer, settings: DenoiseSettings, stop_ids: Collection[int] = ()
    ) -> None:
        """The tokenizer's end token ends a text, and so does any of `stop_ids`."""
        self.tokenizer, self.settings, self.stop_ids = tokenizer, settings, {tokenizer.end_id, *stop_ids}
        self.policy, self.proposer = policy_for(settings), Proposer(model, tokenizer, settings, self.stop_ids)
        self.mask = self.proposer.mask

    def moves(self, frames: Sequence[Frame]) -> Iterator[Move]:
        """Each frame is a text of its own. Several go side by side only for speed."""
        policy, proposer = self.policy, self.proposer
        for step in itertools.count(1):
            frames = [it for it in frames if policy.goes_on(it, step, len(proposer.masked(it)))]
            if not frames:
                return
            for turn in proposer.propose(frames, step):
                ids, places = turn.frame.ids, turn.frame.places
                ranked, count = policy.choose(turn)
                remasked = {position: ids[places[position]] for position in policy.remasks(turn)}
                for proposal in ranked[:count]:
                    ids[places[proposal.position]] = proposal.token
                for position in remasked:
                    ids[places[position]] = self.mask
                yield Move(turn, ranked, count, remasked)

    def unmask(self, frame: Frame) -> Iterator[DenoiseStep]:
        """The same for one text, with each step written down."""
        for move in self.moves([frame]):
            yield recorded(move, self.policy, self.proposer, self.tokenizer.label)
