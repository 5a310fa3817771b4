"""A denoiser that transformers cannot load, and its adapter. docs/models.md shows the adapter as its example."""

import torch
from safetensors.torch import load_file
from torch import nn


class Denoiser(nn.Module):
    def __init__(self, vocab_size, length, width=16):
        super().__init__()
        self.token, self.position = nn.Embedding(vocab_size, width), nn.Embedding(length, width)
        self.rate = nn.Linear(1, width)
        self.layer = nn.TransformerEncoderLayer(width, nhead=2, dim_feedforward=32, batch_first=True)
        self.head = nn.Linear(width, vocab_size)

    def forward(self, tokens, mask_rate):  # [batch, length], [batch] -> [batch, length, vocab]
        rate = self.rate(mask_rate[:, None, None].to(self.rate.weight.dtype))
        return self.head(self.layer(self.token(tokens) + self.position.weight[: tokens.shape[1]] + rate))


class Adapter:
    def __init__(self, folder, tokenizer, device, dtype, context_length=64):
        self.vocab_size, self.context_length = tokenizer.size, context_length
        self.mask_id, self.device = tokenizer.mask_id, device
        self.model = Denoiser(self.vocab_size, context_length)
        self.model.load_state_dict(load_file(folder / "weights.safetensors"))
        self.model.to(device, dtype).eval()

    def logits(self, ids):
        tokens = torch.tensor([ids], device=self.device)
        masked = tokens == self.mask_id
        return self.model(tokens, masked.float().mean(1))[masked]  # [masks, vocab]
