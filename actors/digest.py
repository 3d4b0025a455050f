"""Short hashes that are the same in every process."""

import hashlib


def digest(*parts: object) -> str:
    """Return a short hash of plain values. It hides them too, should one be a key."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
