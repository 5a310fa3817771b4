"""From logits to a token: the stages, the chain that runs them, the draw, and the record of all three."""
