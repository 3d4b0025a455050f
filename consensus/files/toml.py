"""Reading a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from consensus.files.disk import reading

MAX_MEGABYTES = 20


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's content."""
    with reading(path, MAX_MEGABYTES) as file:
        text = file.read()
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None
