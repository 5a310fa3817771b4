"""What is kept and passed on: traces, links, uploaded contexts, CSV and code. Nothing here needs a model."""
