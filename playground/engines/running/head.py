"""The output head, a model's last layer, turns a hidden state into logits. It gives float32 at every precision.

Near 100, bfloat16 can write only every half: 100, 100.5, 101. Logits rounded like that tie, so top-k keeps too many.
"""

from functools import partial

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from playground.engines.devices import AMPERE

_PIECE = 2**20  # weights that are held in float32 at once


def keep_logits_in_float32(model: PreTrainedModel) -> None:
    """The head's weights stay as they are, so it takes no more memory and can still share them with the embeddings."""
    head, vocab_size = model.get_output_embeddings(), model.config.get_text_config(decoder=True).vocab_size
    if type(head) is nn.Linear and head.weight.dtype != torch.float32 and head.out_features >= vocab_size:
        # Where accelerate has placed the model, it wraps `forward` to bring the weights and the input together.
        setattr(head, "_old_forward" if hasattr(head, "_old_forward") else "forward", partial(_logits, head))


def _logits(head: nn.Linear, hidden: Tensor) -> Tensor:  # [..., vocab]
    rows, weight = hidden.flatten(0, -2), head.weight
    if weight.is_cuda and torch.cuda.get_device_capability(weight.device) >= AMPERE:
        logits = torch.mm(rows, weight.T, out_dtype=torch.float32)  # The card adds up in float32 anyway.
    else:
        rows, tokens = rows.float(), max(_PIECE // head.in_features, 1)
        logits = rows.new_empty(len(rows), head.out_features)
        for first in range(0, head.out_features, tokens):
            logits[:, first : first + tokens] = rows @ weight[first : first + tokens].float().T
    if head.bias is not None:
        logits += head.bias
    return logits.view(*hidden.shape[:-1], head.out_features)
