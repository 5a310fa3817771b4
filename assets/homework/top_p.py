"""Homework: top-p. Check it with `playground check top_p.py --against top_p`."""

import playground


@playground.stage
def my_top_p(logits, top_p: float = 0.9):
    """Keep the likeliest tokens until they add up to p."""
    # `logits` is a tensor with one number for each token, and `logits.softmax(-1)` gives their probabilities.
    # Remove a token by setting its logit to -inf.
    #
    # Go from the likeliest token down, and stop as soon as the total is top_p or more.
    # The token that gets there stays, and the likeliest token stays even at 0.
    # Ours also keeps any that tie with the last one kept.
    return logits
