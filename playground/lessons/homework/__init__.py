"""Checked homework: a student's stage or decoder against a built-in one. `check.py` is the place to start reading."""
