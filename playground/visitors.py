"""Whose work a cache holds.

A cache that answered one visitor from another's work would tell them, by its speed alone, that the other had run that
text. So every entry belongs to a visitor, who is named by a secret. These two names are random too, so that nobody
can claim one over the network.
"""

import secrets

LOCAL = secrets.token_hex()
"""The one visitor who uses Python or the command line in this process."""

SHIPPED = secrets.token_hex()
"""The server, as it runs the examples that we ship. Every visitor may read its entries, and none adds to them."""
