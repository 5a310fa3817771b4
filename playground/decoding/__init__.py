"""The algorithms. Each is one generator of steps, and knows its model only through `playground.protocols`."""
