"""Denoising: `loop` unmasks one text, `policies` decide which masks go first, and `frames` lay the text out."""
