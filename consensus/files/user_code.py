"""Loading the code that a file names as "module:name"."""

import importlib
import sys
from pathlib import Path
from typing import Any

from actors.failures import describe


def load_named(name: str, folder: Path) -> Any:
    """Import it from ``folder``, the working folder, or wherever Python would."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError('write it as "module:name"')
    sys.path[:0] = [p for p in (str(folder), str(Path.cwd())) if p not in sys.path]
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:  # whatever the user's module does as it loads
        raise ValueError(f"cannot load it: {describe(error)}") from None
