"""Reading a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from consensus.files.disk import read_text

MAX_MEGABYTES = 20


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's content."""
    text = read_text(path, MAX_MEGABYTES)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None
