"""Random numbers that are the same on every machine, under any load."""

import hashlib


def dart(*keys: int | str) -> float:
    """A number from 0 up to 1 that depends only on the keys, such as the seed, the sequence and the step."""
    digest = hashlib.sha256(":".join(map(str, keys)).encode()).digest()
    return (int.from_bytes(digest[:8], "big") >> 11) / 2**53  # the first 53 bits, which is all that a float holds
