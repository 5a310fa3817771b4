"""Who a request comes from. The caches answer a visitor only from that visitor's own work."""

import hashlib
import secrets

from playground.errors import PlaygroundError

LONGEST_SALT = 1024


def visitor_of(cache_salt: object) -> str:
    """Requests that send the same secret are one visitor's. A request that sends none is a new visitor's.

    The secret is hashed, so that no choice of it gives the name under which the shipped texts are cached.
    """
    if cache_salt is None:
        return secrets.token_hex()
    if not isinstance(cache_salt, str) or not 0 < len(cache_salt) <= LONGEST_SALT:
        raise PlaygroundError(
            f"cache_salt must be text of 1 to {LONGEST_SALT:,} characters: send a long random one, or leave it out."
        )
    return hashlib.sha256(cache_salt.encode(errors="surrogatepass")).hexdigest()
