"""Homework: greedy decoding. Check it with `playground check greedy.py --against greedy`."""

import playground


@playground.decoder
def my_greedy(model, prompt):
    """Always take the likeliest token."""
    # `prompt` is a list of token ids, and so is `ids`, the text that you write after it.
    # `model.logprobs(prompt + ids)` is a tensor with the log-probability of each token that could come next.
    #
    # Add the likeliest token to `ids`, again and again. The text is over once you have added a token that is in
    # `model.stop_ids`, or once it is `model.max_new_tokens` long.
    # Return a list of texts, best first. Greedy decoding has only one.
    ids = []
    return [ids]
