"""Homework: temperature. Check it with `playground check temperature.py --against temperature`."""

import playground


@playground.stage
def my_temperature(logits, temperature: float = 0.7):
    """Sharpen or flatten the probabilities."""
    # `logits` is a tensor with one number for each token. -inf means that the token has been removed.
    #
    # Divide the logits by the temperature, and return them.
    # At temperature 0, keep only the largest logit (the lowest id of a tie), and set the others to -inf.
    return logits
