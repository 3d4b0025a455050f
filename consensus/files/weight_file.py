"""Weight files: ``{"format": 2, "weights": {voter: weight}, "plan": ...}``."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from consensus.files.disk import read_text, replacing
from protocol.calibration.loading import Calibration
from protocol.mistakes import within

FORMAT = 2
MAX_MEGABYTES = 500


def check_weight_file(content: Any, source: object) -> dict[str, Any]:
    """Return a weight file's content if this version can use it."""
    if not isinstance(content, Mapping) or not isinstance(
        content.get("weights"), Mapping
    ):
        raise ValueError(
            f'{source}: not a weight file; it needs "format" and "weights"'
        )
    if content.get("format") not in (1, FORMAT):
        raise ValueError(
            f'{source}: its "format" is {content.get("format")!r}, '
            f"and this version reads 1 and {FORMAT}"
        )
    with within(source):
        weights = Calibration(content).weights
    if not any(weights.values()):
        raise ValueError(f"{source}: no voter has a weight above 0")
    return {**content, "weights": weights}


def read_weights(path: Path) -> dict[str, Any]:
    """Read and check a weight file."""
    text = read_text(path, MAX_MEGABYTES)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None
    return check_weight_file(content, path)


def write_weights(path: Path, content: Mapping[str, Any]) -> None:
    """Write what ``calibrate`` returned."""
    with replacing(path) as file:
        file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
