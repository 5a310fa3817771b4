"""Ids to logits. `loading` finds a model, `running`, `gguf` or `vllm` runs it, and `sharing` serves many runs."""
