"""Loading the code that a file names as "module:name"."""

import importlib
import sys
from pathlib import Path
from typing import Any

from actors.failures import describe

_folders: list[Path] = []  # those of the files that have named code, the latest last


def load_named(name: str, folder: Path) -> Any:
    """Import it from ``folder``, the working folder, or wherever Python would."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError('write it as "module:name"')
    if _folders[-1:] != [folder]:
        _forget_namesakes(folder)
        _folders.append(folder)
    first = list(dict.fromkeys([str(folder), str(Path.cwd())]))
    sys.path[:] = [*first, *(entry for entry in sys.path if entry not in first)]
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:  # whatever the user's module does as it loads
        raise ValueError(f"cannot load it: {describe(error)}") from None


def _forget_namesakes(folder: Path) -> None:
    """Drop the modules of other files' folders, where this one has its own of that name."""
    names = {path.name.removesuffix(".py") for path in folder.iterdir()}
    for name in names & sys.modules.keys():
        parts = [part for part in sys.modules if part.partition(".")[0] == name]
        files = (getattr(sys.modules[part], "__file__", None) for part in parts)
        homes = [other / name for other in _folders if other != folder]
        if any(_is_in(Path(file), homes) for file in filter(None, files)):
            for part in parts:
                del sys.modules[part]


def _is_in(file: Path, homes: list[Path]) -> bool:
    return any(map(file.with_suffix("").is_relative_to, homes))
