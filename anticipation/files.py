"""Writing files so that a kill or a full disk never leaves half of one, and noticing when one has changed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from anticipation.core import InputError

_HASHED_WHOLE = 16 << 20
_MARKED_BYTES = 1024


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary name beside `path`, for a file or a new folder, and rename it on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid4().hex[:8]}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def require_replaceable(path: Path, mark: bytes, what: str, remedy: str = "Choose another output=.") -> None:
    """Refuse to write over anything but an earlier `what`, which has `mark` near its start or at its very end."""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_MARKED_BYTES)
            file.seek(max(path.stat().st_size - len(mark), 0))
            if mark in head or file.read() == mark:
                return
    if os.path.lexists(path):
        raise InputError(f"{path} exists and is not {what}. {remedy}")


@contextmanager
def new_hdf5(path: Path) -> Iterator[Any]:
    """Yield an HDF5 file, in a format that has checksums on its own structure, and publish it on success."""
    import h5py

    # It is built in memory because HDF5 crashes the process when a write fails.
    image = BytesIO()
    with h5py.File(image, "w", libver="v110") as file:
        yield file
    with published(path) as temporary:
        temporary.write_bytes(image.getbuffer())


def fingerprint(path: Path) -> str:
    """Identify a file, or a folder of files, by its content, so that it may be moved but not changed unnoticed.

    A large file is known by its size, its modification time and its first bytes.
    """
    if path.is_dir():
        entries = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in path.iterdir())
        return sha256(repr(entries).encode()).hexdigest()
    status = path.stat()
    return _hash_file(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _hash_file(path: Path, size: int, modified: int, _changed: int) -> str:
    whole = size <= _HASHED_WHOLE
    with path.open("rb") as file:
        digest = sha256(file.read(size if whole else 1 << 20))
    digest.update(b"" if whole else f"{size} {modified}".encode())
    return digest.hexdigest()
