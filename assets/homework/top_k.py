"""Homework: top-k. Check it with `playground check top_k.py --against top_k`."""

import playground


@playground.stage
def my_top_k(logits, top_k: int = 40):
    """Keep the k likeliest tokens."""
    # `logits` is a tensor with one number for each token. Remove a token by setting its logit to -inf.
    #
    # Keep the top_k largest logits. Ours also keeps any that tie with the last one kept.
    # top_k is at least 1. One that is larger than the vocabulary keeps every token.
    return logits
