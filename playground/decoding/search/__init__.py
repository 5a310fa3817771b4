"""Whole texts: the exact search in `best_first.py`, and a user's own decoder. Both walk the tree in `tree.py`."""
