"""Replacing a file in one step, by way of a draft beside it.

Each writer has a draft of its own, and holds a lock on it. The lock ends with the
process, so a draft that can be locked was left by a kill, and the next writer removes it.
"""

import glob
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":

    def _lock(_: BinaryIO) -> None:
        """Do nothing: Windows itself refuses to remove a file that is open."""

    def _remove_unless_locked(draft: Path) -> None:
        draft.unlink()

    def _copy_permissions(path: Path, draft: Path) -> None:
        shutil.copymode(path, draft)

else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        with suppress(OSError):  # where there are no locks, no draft is removed either
            fcntl.flock(file, fcntl.LOCK_EX)

    def _remove_unless_locked(draft: Path) -> None:
        with draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()

    def _copy_permissions(path: Path, draft: Path) -> None:
        earlier = path.stat()
        with suppress(OSError):
            os.chown(draft, -1, earlier.st_gid)
            os.chown(draft, earlier.st_uid, -1)
        if draft.stat().st_gid == earlier.st_gid:
            shutil.copystat(path, draft)  # unlike copymode, it keeps an access list
            os.utime(draft)
        else:  # what one group might do is not handed to another
            draft.chmod(stat.S_IMODE(earlier.st_mode) & ~stat.S_IRWXG)


_TOKEN_BYTES = 6
_NAME_CHARACTERS = 50  # of the file's name, so that the draft's is never too long


def is_stream(path: Path) -> bool:
    """Say whether ``path`` is a pipe or a device, which is written without a draft."""
    return path.exists() and not path.is_file()


@contextmanager
def drafting(path: Path) -> Iterator[BinaryIO]:
    """Give a file that takes the place of ``path``, unless the block raises.

    An earlier file's permissions are kept, and a symbolic link still leads to the file.
    """
    if is_stream(path):
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    _remove_abandoned(path)
    draft, held = _new_draft(path)
    try:
        # A second handle, so that the caller may close it while the lock stays.
        with open(held.fileno(), "wb", closefd=False) as file:
            yield file
        os.fsync(held.fileno())
        if path.exists():
            _copy_permissions(path, draft)
        if sys.platform == "win32":
            held.close()
        draft.replace(path)
    finally:
        held.close()
        draft.unlink(missing_ok=True)


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:_NAME_CHARACTERS]}."


def _remove_abandoned(path: Path) -> None:
    token = "[0-9a-f]" * 2 * _TOKEN_BYTES
    for draft in path.parent.glob(f"{glob.escape(_draft_prefix(path))}{token}.part"):
        with suppress(OSError):
            _remove_unless_locked(draft)


def _new_draft(path: Path) -> tuple[Path, BinaryIO]:
    """Create and lock a draft. Beside an earlier file, only its owner may read it."""
    mode = path.stat().st_mode & 0o600 if path.exists() else 0o666
    while True:
        token = secrets.token_hex(_TOKEN_BYTES)
        draft = path.with_name(f"{_draft_prefix(path)}{token}.part")
        # pylint: disable-next=consider-using-with
        file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))
        _lock(file)
        if draft.exists():  # until it was locked, it looked abandoned to other writers
            return draft, file
        file.close()
