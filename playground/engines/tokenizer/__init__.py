"""Text to ids and back, for any tokenizer that the `tokenizers` library can run.

Nothing here changes a tokenizer once it is set up, so threads and forked workers share one with no lock.
"""

from playground.engines.tokenizer.base import ModelTokenizer
from playground.engines.tokenizer.fast import FastTokenizer
from playground.engines.tokenizer.files import load_bare_tokenizer, load_tokenizer

__all__ = ["FastTokenizer", "ModelTokenizer", "load_bare_tokenizer", "load_tokenizer"]
