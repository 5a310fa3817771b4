"""Homework: beam search. Check it with `playground check beam.py --against beam`."""

import playground


@playground.decoder
def my_beam(model, prompt, beam_width: int = 4):
    """Keep the few likeliest texts at each step."""
    # `prompt` is a list of token ids, and so is `ids`, a text that you write after it.
    # `model.logprobs(prompt + ids)` is a tensor with the log-probability of each token that could come next.
    # A text's sum is that of its tokens' log-probabilities. Do not divide it by the length.
    #
    # At each step, extend every live text by every token, and keep the `beam_width` with the highest sums.
    # Of those, a text is finished if its last token is in `model.stop_ids`, or if it is `model.max_new_tokens` long.
    # The others stay live. Go on until none is live: the first text to finish need not be the best.
    # Return the finished texts, highest sum first, without the prompt.
    live = [(0.0, [])]  # each text's sum, and its ids
    return [ids for _, ids in live]
