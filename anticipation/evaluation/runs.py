"""Run folders: finding a job's own, and knowing whether it is finished."""

import json
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from anticipation.core import InputError, Recording
from anticipation.features.cache import source_key
from anticipation.files import published

logger = logging.getLogger(__name__)

FINISHED = "finished.json"
FAILED = "failed.txt"

_IDENTITY = ".identity"
_OUTPUTS = (
    FINISHED,
    "config.yaml",
    "predictions.csv",
    "metrics.json",
    "outcomes.npz",
    "report.html",
    "embeddings.h5",
    "model",
    "work",
)


def digest(value: Any) -> str:
    """Identify a value that JSON can hold, with any sets and dataclasses in it."""
    return sha256(json.dumps(value, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    return [getattr(value, field.name) for field in fields(value)] if is_dataclass(value) else str(value)


def labels_digest(recordings: Sequence[Recording]) -> str:
    """Equal for the same recordings and labels, however they are split and whichever streams they come with."""
    entries = {
        recording.id: [
            recording.subject,
            [(entry.start, entry.end, entry.activity, dict(entry.notes)) for entry in recording.intervals],
        ]
        for recording in recordings
    }
    return digest(entries)[:16]


def streams_digest(recordings: Sequence[Recording], streams: Sequence[str]) -> str:
    """Changes with these streams, and with anything else about the recordings that `labels_digest` leaves out."""
    return digest(
        [
            [
                recording.id,
                recording.fold,
                recording.started_at,
                {name: source_key(stream) for name, stream in recording.streams.items() if name in streams},
            ]
            for recording in recordings
        ]
    )


def folder_name(*words: str) -> str:
    """A name that is safe on any file system."""
    return "-".join(re.sub(r"[^\w+]+", "_", word).strip("_")[:40] for word in words if word)


@dataclass(frozen=True)
class RunFolder:
    """The folder of one job. `work/` holds finished folds and checkpoints until the job ends."""

    path: Path
    identity: str

    @property
    def work(self) -> Path:
        """What an interrupted job carries on from."""
        return self.path / "work"

    @property
    def finished(self) -> bool:
        """Whether every file has been written."""
        return (self.path / FINISHED).exists()

    def finish(self) -> None:
        """Write the marker, last of all."""
        with published(self.path / FINISHED) as temporary:
            temporary.write_text(json.dumps({"format_version": 1, "identity": self.identity}) + "\n")
        shutil.rmtree(self.work, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system lets go of this lock when its process dies, so a requeued job never waits for its former self."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for the job that is running in %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claim(path: Path, identity: str, exact: bool) -> Iterator[RunFolder]:
    """Hold the folder for the job with this identity: its own if it has run before, and never another's.

    Args:
        path: The folder that is wanted.
        identity: A hash of the job's settings and data.
        exact: Whether the user named the folder. If not, and it is taken, `-2`, `-3`, ... are tried.
    """
    for attempt in count(1):
        folder = path if attempt == 1 else path.with_name(f"{path.name}-{attempt}")
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            marker = folder / _IDENTITY
            if not any((folder / name).exists() for name in _OUTPUTS):
                with published(marker) as temporary:
                    temporary.write_text(identity)
            if marker.exists() and marker.read_text() == identity:
                for abandoned in list(folder.glob("**/.partial-*")):
                    shutil.rmtree(abandoned) if abandoned.is_dir() else abandoned.unlink(missing_ok=True)
                yield RunFolder(folder, identity)
                return
        if exact:
            raise InputError(f"{folder} already holds the files of another run. Name another folder, or delete it.")
