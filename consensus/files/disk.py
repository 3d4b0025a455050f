"""Opening users' files, and writing ours without harming theirs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

AnyPath = str | os.PathLike[str]


@contextmanager
def reading(path: Path, megabytes: int) -> Iterator[TextIO]:
    """Open a UTF-8 file that is no larger than this."""
    if not path.is_file():
        raise ValueError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > megabytes * 1_000_000:
        raise ValueError(f"{path}: larger than the limit of {megabytes:,} MB; split it")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(
            f"{path}: its encoding is not UTF-8; save it as UTF-8 text"
        ) from None


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None]
) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = [path for path in inputs if path]
    for output in filter(None, outputs):
        for other in taken:
            both = output.exists() and other.exists()
            if output.samefile(other) if both else output.resolve() == other.resolve():
                raise ValueError(
                    f"{output}: would overwrite {other}; choose another name"
                )
        if output.is_dir():
            raise ValueError(f"{output}: is a folder; name a file")
        if output.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise ValueError(f"{output}: spreadsheets are written as CSV; name it .csv")
        if not output.resolve().parent.is_dir():
            raise ValueError(f"{output}: its folder does not exist")
        if not os.access(
            output if output.exists() else output.resolve().parent, os.W_OK
        ):
            raise ValueError(f"{output}: no permission to write it")
        taken.append(output)


def open_for_writing(path: Path) -> TextIO:
    """Open a UTF-8 file that takes any text, and leaves line ends alone."""
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file whole or not at all: an earlier one stays until the new one is done."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with open_for_writing(path) as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.part")
    try:
        with open_for_writing(draft) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
