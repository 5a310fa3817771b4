"""One training from start to finish: from lines of text to a folder."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mode

import safetensors.torch
import torch

from playground.engines.devices import best_device
from playground.engines.sharing.cores import one_thread
from playground.engines.tokenizer import FastTokenizer
from playground.engines.training import folder as folders
from playground.engines.training import loop
from playground.engines.training.model import Transformer
from playground.engines.training.tokens import learn_tokens


class Trainer:
    def __init__(self, texts: Counter[str], seed: int) -> None:
        self.texts, self.device, self.losses = texts, best_device(), list[float]()
        self._vocabulary = learn_tokens(texts.elements())
        self._tokenizer = FastTokenizer(self._vocabulary, roles={})  # reads "<mask>" in a line as plain text
        self._lines = [self._tokenizer.encode(text) for text in texts.elements()]
        torch.manual_seed(seed)
        shape = folders.Shape(self._tokenizer.size, loop.positions_for(self._lines))
        self.model = Transformer(shape).to(self.device)
        self.weights = sum(weight.numel() for weight in self.model.parameters())
        self._dice = torch.Generator(self.device).manual_seed(seed)  # so that looking at samples changes no training

    def train(self, steps: int) -> Iterator[float]:
        # The matrices are too small to share out, and on a busy machine threads wait for each other.
        with one_thread():
            for loss in loop.train(self.model, self._lines, steps):
                self.losses.append(round(loss, 4))
                yield loss

    def samples(self, count: int) -> list[str]:
        return [self._tokenizer.decode(ids) for ids in loop.write(self.model, count, self._dice)]

    def save(self, folder: Path) -> None:
        record = folders.Record(self.model.shape, dict(self.texts), mode(map(len, self._lines)), self.losses)
        files = {
            folders.RECORD: record.to_json(),
            folders.TOKENIZER: self._vocabulary.to_str().encode(),
            folders.WEIGHTS: safetensors.torch.save(self.model.state_dict()),
        }
        folders.save(folder, files)
