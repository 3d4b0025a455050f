"""Opening users' files, and writing ours without harming theirs."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, TextIO

from consensus.files.drafts import drafting, is_stream

AnyPath = str | os.PathLike[str]


def check_input(path: Path, megabytes: int) -> None:
    """Insist on a file that is no larger than this."""
    if not path.is_file():
        raise ValueError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > megabytes * 1_000_000:
        raise ValueError(f"{path}: larger than the limit of {megabytes:,} MB; split it")


@contextmanager
def decoding(
    name: object, file: BinaryIO, newline: str | None = None
) -> Iterator[TextIO]:
    """Read a file as UTF-8, and close it. ``name`` is what an error calls it."""
    try:
        with io.TextIOWrapper(file, "utf-8-sig", newline=newline) as text:
            yield text
    except UnicodeDecodeError:
        raise ValueError(
            f"{name}: its encoding is not UTF-8; save it as UTF-8 text"
        ) from None


def read_text(path: Path, megabytes: int) -> str:
    """Return the text of a UTF-8 file that is no larger than this."""
    check_input(path, megabytes)
    with decoding(path, path.open("rb")) as file:
        return file.read()


@contextmanager
def snapshot_of(path: Path) -> Iterator[IO[bytes]]:
    """Open a private copy of a file. It has no name, so even a kill leaves nothing."""
    with tempfile.TemporaryFile() as copy:
        with path.open("rb") as file:
            before = os.fstat(file.fileno())
            shutil.copyfileobj(file, copy)
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise ValueError(f"{path}: it is being written; try again when it is whole")
        yield copy


class _Cursor(io.RawIOBase):
    """A position of its own in a file that others read too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def reopen(file: IO[bytes]) -> BinaryIO:
    """Read an open file from its start, without disturbing its other readers."""
    return io.BufferedReader(_Cursor(file), 1 << 16)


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
        if not output.resolve().parent.is_dir():
            raise ValueError(f"{output}: its folder does not exist")
        if output.exists() and not os.access(output, os.W_OK):
            raise ValueError(f"{output}: no permission to write it")
        if not is_stream(output) and not os.access(output.resolve().parent, os.W_OK):
            raise ValueError(f"{output}: no permission to write in its folder")
        taken.append(output)


def as_text_file(file: BinaryIO) -> io.TextIOWrapper:
    """Write UTF-8 to a file, taking any text and leaving line ends alone."""
    return io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write text whole or not at all: an earlier file stays until the new one is done."""
    with drafting(path) as draft, as_text_file(draft) as file:
        yield file
