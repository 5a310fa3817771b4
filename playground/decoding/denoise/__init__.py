"""Denoising: `loop` unmasks a text, `policies` decide which masks go first, and `frames` lay the text out."""
