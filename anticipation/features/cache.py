"""The feature cache: immutable HDF5 files, each holding the rows of some runs of ticks."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any
from uuid import uuid4

import h5py
import numpy as np
from filelock import FileLock

from anticipation.core import Array, Series, Stream, join
from anticipation.features.extractor import Extractor, last_tick, run_extractor, runs_of, tick_times
from anticipation.features.levels import Level
from anticipation.features.sources import Outline, outline
from anticipation.files import fingerprint, new_hdf5, published

logger = logging.getLogger(__name__)

# Raise this whenever an extractor's numbers change while its recipe does not.
_VERSION = 2
# A file is closed at this size or age, which bounds both memory and what a kill can lose.
_FILE_BYTES = 64 << 20
_FILE_SECONDS = 30


def _within(numbers: Array, runs: Array) -> Array:
    return np.searchsorted(runs.ravel(), numbers, side="right") % 2 == 1


def _identify(value: Any) -> Any:
    """A setting that names a file, such as a backbone's weights, stands for that file's content."""
    is_file = isinstance(value, str) and Path(value).suffix and Path(value).is_file()
    return fingerprint(Path(value)) if is_file else value


def source_key(source: Stream) -> list[Any]:
    """All that decides which samples a stream yields, as JSON values."""
    options = {name: _identify(value) for name, value in sorted(source.options.items())}
    return [fingerprint(source.path), source.offset, str(source.origin), options]


def recipe_key(extractor: Any) -> list[Any]:
    """All that decides which rows an extractor makes of its samples, as JSON values."""
    recipe = {name: float(value) if name == "rate" else _identify(value) for name, value in asdict(extractor).items()}
    return [type(extractor).__name__, recipe]


def _digest(*parts: Any) -> str:
    return sha256(json.dumps([_VERSION, *parts]).encode()).hexdigest()[:24]


def cached_paths(cache_dir: Path) -> list[Path]:
    """The folders that this module made, and no other: `cache_dir` may be a folder of the user's own."""
    folders = (cache_dir / "features").glob("*/")
    return [folder for folder in folders if re.fullmatch(r"outlines|[0-9a-f]{24}", folder.name)]


def cached_outline(cache_dir: Path, name: str, source: Stream) -> Outline:
    """`outline`, remembered, so that a run on cached features never parses a file."""
    path = cache_dir / "features" / "outlines" / f"{_digest(name, source_key(source))}.json"
    try:
        first, last, level = json.loads(path.read_bytes())
        return Outline(float(first), float(last), level and Level(*level))
    except (FileNotFoundError, TypeError, ValueError):
        found = outline(name, source)
    with published(path) as temporary:
        temporary.write_text(json.dumps(astuple(found)))
    return found


class CacheEntry:
    """The cached rows of one extractor on one source. Any number of processes may share it."""

    def __init__(self, cache_dir: Path, extractor: Extractor, source: Stream) -> None:
        self._extractor, self._source = extractor, source
        self._folder = cache_dir / "features" / _digest(recipe_key(extractor), source_key(source))

    def fill(self, numbers: Array, advance: Callable[[int], None] = lambda ticks: None) -> None:
        """Compute whichever of these ticks are not yet stored, calling `advance` with each count done."""
        if not len(missing := self.missing(numbers)):
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            for abandoned in self._folder.glob(".partial-*"):
                abandoned.unlink()
            # Another job may have done the work while this one waited.
            remaining = self.missing(missing)
            advance(len(missing) - len(remaining))
            if len(remaining):
                self._compute(remaining, advance)

    def missing(self, numbers: Array) -> Array:
        """Those of the increasing tick numbers that no file holds."""
        for runs in self._each_file(lambda file: file["runs"][:]):
            numbers = numbers[~_within(numbers, runs)]
        return numbers

    def load(self, numbers: Array) -> Series:
        """The rows at these ticks. Whatever is absent or damaged is computed first."""
        rate = self._extractor.rate
        for _ in range(2):
            parts: list[Series] = []
            absent = numbers
            for runs, rows in self._each_file(lambda file: self._read(file, numbers)):
                # Two machines that share a cache without working locks may both have stored a tick.
                parts.append(rows[_within(last_tick(rows.times, rate), runs_of(absent))])
                absent = absent[~_within(absent, runs)]
            if not len(absent):
                break
            self.fill(absent)
        rows = join(parts or [Series(np.empty(0), np.empty((0, 0), np.float32), rate)])
        return rows[np.argsort(rows.times, kind="stable")] if (np.diff(rows.times) < 0).any() else rows

    def _each_file(self, read: Callable[[h5py.File], Any]) -> Iterator[Any]:
        for path in sorted(self._folder.glob("rows-*.h5")):
            try:
                with h5py.File(path, "r", locking=False) as file:
                    content = read(file)
            except (OSError, KeyError, RuntimeError):
                logger.warning("The cache file %s is damaged and will be rebuilt.", path)
                path.unlink(missing_ok=True)
            else:
                yield content

    def _read(self, file: h5py.File, numbers: Array) -> tuple[Array, Series]:
        runs, rate = file["runs"][:], self._extractor.rate
        wanted = runs_of(numbers[_within(numbers, runs)])
        if not len(wanted):
            return runs, Series(np.empty(0), np.empty((0, 0), np.float32), rate)
        times = file["times"][:]
        rows = np.flatnonzero(_within(last_tick(times, rate), wanted))
        first, last = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        return runs, Series(times[rows], file["values"][first:last][rows - first], rate)

    def _compute(self, numbers: Array, advance: Callable[[int], None]) -> None:
        ticks = tick_times(numbers, self._extractor.rate)
        parts = [Series(np.empty(0), np.empty((0, 0), np.float32))]
        stored = reported = size = 0
        opened = monotonic()
        for rows, done in run_extractor(self._extractor, self._extractor.read(self._source, ticks), ticks):
            parts.append(rows)
            size += rows.values.nbytes
            advance(done - reported)
            reported = done
            if done > stored and (size > _FILE_BYTES or monotonic() - opened > _FILE_SECONDS):
                self._write(numbers[stored:done], join(parts))
                parts, stored, size, opened = parts[:1], done, 0, monotonic()
        if stored < len(numbers):
            self._write(numbers[stored:], join(parts))

    def _write(self, numbers: Array, rows: Series) -> None:
        path = self._folder / f"rows-{numbers[0]:012d}-{uuid4().hex[:8]}.h5"
        with new_hdf5(path) as file:
            for name, array in {"runs": runs_of(numbers), "times": rows.times, "values": rows.values}.items():
                if array.size:
                    chunk = (min(len(array), max(1, (1 << 20) // array[0].nbytes)), *array.shape[1:])
                    file.create_dataset(name, data=array, chunks=chunk, fletcher32=True)
                else:
                    file.create_dataset(name, data=array)
