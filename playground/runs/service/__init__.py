"""Request in, trace out: joins a model to an algorithm. Every run goes through `run.events`."""
