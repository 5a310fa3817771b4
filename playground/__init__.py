"""See how a language model chooses its words."""
