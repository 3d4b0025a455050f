"""Loading the code that a file names as "module:name"."""

import importlib
import pkgutil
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
    others = set(_folders) - {folder}
    for own in pkgutil.iter_modules([str(folder)]):
        file = Path(getattr(sys.modules.get(own.name), "__file__", None) or "")
        place = file.parent.parent if file.stem == "__init__" else file.parent
        if place in others:
            for name in [n for n in sys.modules if n.partition(".")[0] == own.name]:
                del sys.modules[name]
