"""Request in, trace out: joins a model to an algorithm. `run.events` is the one function behind every door."""
