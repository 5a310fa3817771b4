"""What users keep and pass on: traces, links, uploads, responses, and code. Nothing here needs a model."""
