"""Logging in to NATS with the credentials file that ``NATS_CREDS`` names.

The client library can read one itself, but it spins for ever on a file of another kind,
and fails on Windows line ends.
"""

import base64
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from actors.failures import needs_extra


def login_options() -> dict[str, Any]:
    """Return the options of ``nats.connect``. Each login reads the file anew."""
    if not (name := os.environ.get("NATS_CREDS")):
        return {}
    path = Path(name).expanduser()
    return {
        "user_jwt_cb": partial(_read, path, "NATS USER JWT"),
        "signature_cb": partial(_sign, path),
    }


def _read(path: Path, part: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConnectionError(f"cannot read NATS_CREDS: {error}") from None
    if found := re.search(rf"BEGIN {part}-+\s+(\S+)".encode(), content):
        return found[1]
    raise ConnectionError(f"NATS_CREDS is {path}, which has no {part}")


def _sign(path: Path, nonce: str) -> bytes:
    with needs_extra("cluster"):
        # pylint: disable-next=import-outside-toplevel
        import nkeys  # type: ignore[import-untyped]
    try:
        keys = nkeys.from_seed(bytearray(_read(path, "USER NKEY SEED")))
        return base64.b64encode(keys.sign(nonce.encode()))
    except (nkeys.NkeysError, ValueError):
        raise ConnectionError(f"NATS_CREDS is {path}, whose seed is damaged") from None
