"""Replacing a file whole or not at all, and taking turns at it."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import BinaryIO

from sktime_stability._checks import require

PARQUET = (".parquet", ".pq")
TABLES = (".csv", *PARQUET)
_PATIENCE_SECONDS = 600


def is_parquet(path: Path) -> bool:
    """Whether a file's name says that it is Parquet."""
    return path.suffix.lower() in PARQUET


def check_writable(path: Path, suffixes: tuple[str, ...] = TABLES) -> None:
    """Refuse, before any work is done, a file that could not be written."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"The name {path} must end in {' or '.join(suffixes[:2])}.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {folder} for {path.name}.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file.")
    for place in (folder, path):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(f"{place} is read-only, so {path} cannot be written.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on the disk."""
    path = path.resolve()  # so that a link stays a link
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Keep other runs from a file. The system frees the lock if this one is killed."""
    require("filelock", "Keeping the published table in a file")
    from filelock import FileLock, Timeout

    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), mode=0o666)  # for any user
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise TimeoutError(
            f"Another run has been at {path} for {_PATIENCE_SECONDS // 60} minutes. "
            "Nothing was written. Run again when it has ended."
        ) from None
    try:
        for draft in path.parent.glob(f".{escape(path.name)}.{'[0-9a-f]' * 32}.tmp"):
            draft.unlink()  # left by a run that was killed
        yield
    finally:
        lock.release()
