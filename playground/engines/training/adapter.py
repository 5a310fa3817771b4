"""A trained denoiser as a `MaskedModel`. It is an adapter like a host's own, which docs/models.md describes."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from playground.engines.training.folder import WEIGHTS, read_record
from playground.engines.training.model import Transformer
from playground.engines.training.tokens import MASK, PAD
from playground.protocols import Ids, Tokenizer


class Adapter:
    context_length = 1024

    def __init__(self, folder: Path, tokenizer: Tokenizer, device: str, dtype: torch.dtype) -> None:
        self._model = Transformer(read_record(folder).shape)
        self._model.load_state_dict(load_file(folder / WEIGHTS))
        self._model.to(device, dtype)
        self.vocab_size = self._model.shape.vocab

    def logits(self, ids: Ids) -> Tensor:
        """The text is padded or cut to the model's positions.

        No line reaches the last position, so the model predicts the end token there. A mask beyond it gets that row.
        """
        size = self._model.shape.positions
        frame = torch.tensor([[*ids, *[PAD] * size][:size]], device=self._model.position.device)
        if MASK in ids[size:]:
            frame[0, -1] = MASK
        logits = self._model(frame, torch.ones_like(frame, dtype=torch.bool))
        return logits[[min(position, size - 1) for position, token in enumerate(ids) if token == MASK]]
