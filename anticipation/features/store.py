"""The tracks of a data set's recordings, extracted when first needed and then read from the cache."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path

import numpy as np

from anticipation.core import MICROSECOND, Array, Recording, Seconds, Tracks
from anticipation.features.cache import CacheEntry, cached_outline
from anticipation.features.extractor import Extractor, last_tick
from anticipation.features.given import Given
from anticipation.features.levels import Level, common_level
from anticipation.features.sources import Outline, Source, each_checked
from anticipation.progress import progress_bar

Spans = Callable[[str, str, float], Array]
"""Given a recording, a track and its rate: the stretches that are needed, as (first, last) seconds in shape (n, 2)."""


class FeatureStore:
    """Checks every file that `sources` read as soon as it is made, so that a bad one is found before long work."""

    def __init__(self, recordings: Sequence[Recording], sources: Mapping[str, Source], cache_dir: Path) -> None:
        self.recordings = {recording.id: recording for recording in recordings}
        self.sources, self._cache_dir = sources, cache_dir
        recorded = {name for recording in recordings for name in recording.streams}
        self.streams = list(dict.fromkeys(source.stream for source in sources.values() if source.stream in recorded))
        files = [(recording, name) for recording in recordings for name in self.streams if name in recording.streams]
        self._outlines: dict[str, dict[str, Outline]] = {recording.id: {} for recording in recordings}
        levels: dict[str, dict[Path, Level]] = defaultdict(dict)
        with progress_bar("Checking files", len(files)) as advance:

            def look(file: tuple[Recording, str]) -> None:
                recording, name = file
                advance()
                found = self._outlines[recording.id][name] = cached_outline(cache_dir, name, recording.streams[name])
                if found.level:
                    levels[name][recording.streams[name].path] = found.level

            each_checked(files, look)
        self.levels = {name: common_level(name, by_file) for name, by_file in levels.items()}

    @property
    def widths(self) -> dict[str, int]:
        """The length of a row of each track."""
        return {track: source.width for track, source in self.sources.items()}

    def only(self, tracks: Iterable[str]) -> "FeatureStore":
        """The same store with just these tracks. Recordings keep their extents, and no file is checked again."""
        store = copy(self)
        store.sources = {track: self.sources[track] for track in tracks}
        return store

    def extent(self, recording: str) -> tuple[Seconds, Seconds]:
        """From a recording's first sample, or its start, to its last; (inf, -inf) if it has no stream."""
        outlines = self._outlines[recording].values()
        first = min((found.first for found in outlines), default=math.inf)
        return max(first, 0.0), max((found.last for found in outlines), default=-math.inf)

    def fill(self, recordings: Iterable[str], spans: Spans | None = None) -> int:
        """Extract what the cache lacks of `spans`, or of whole recordings, and give the number of ticks computed.

        A recording that fails does not stop the others; all failures are raised together at the end.
        """
        recordings, computed = list(recordings), 0
        for track, extractor in self.sources.items():
            if isinstance(extractor, Given):
                continue

            def work(name: str, track: str = track, extractor: Extractor = extractor) -> tuple[CacheEntry, Array]:
                return self._entry(name, extractor), self._ticks(name, track, extractor, spans)

            having = [name for name in recordings if extractor.stream in self._outlines[name]]
            lacking = {name: count for name in having if (count := len(CacheEntry.missing(*work(name))))}
            with progress_bar(f"Extracting {track}", sum(lacking.values())) as advance:
                each_checked(lacking, lambda name: CacheEntry.fill(*work(name), advance))
            computed += sum(lacking.values())
        return computed

    def tracks(self, recording: str, spans: Spans | None = None) -> Tracks:
        """One recording's rows in `spans`, or all of them. A track that has none is left out."""
        tracks = {}
        for track, source in self.sources.items():
            if isinstance(source, Given):
                tracks[track] = source.series(self.recordings[recording])
            elif source.stream in self._outlines[recording]:
                tracks[track] = self._entry(recording, source).load(self._ticks(recording, track, source, spans))
        return {track: rows for track, rows in tracks.items() if rows}

    def gather(self, recordings: Iterable[str], spans: Spans | None = None) -> Iterator[tuple[str, Tracks]]:
        """Extract what is lacking, then yield the tracks of one recording at a time."""
        recordings = list(recordings)
        self.fill(recordings, spans)
        for recording in recordings:
            yield recording, self.tracks(recording, spans)

    def _entry(self, recording: str, extractor: Extractor) -> CacheEntry:
        return CacheEntry(self._cache_dir, extractor, self.recordings[recording].streams[extractor.stream])

    def _ticks(self, recording: str, track: str, extractor: Extractor, spans: Spans | None) -> Array:
        found = self._outlines[recording][extractor.stream]
        first, last = found.first, found.last
        wanted = (
            np.array([[0, self.extent(recording)[1]]]) if spans is None else spans(recording, track, extractor.rate)
        )
        if not len(wanted):
            return np.empty(0, np.int64)
        # A last sample is held for three of its periods at most, so a label far beyond it costs nothing.
        beyond = last + 3 * (last - first) + 60
        starts = last_tick(np.maximum(wanted[:, 0], max(first, 0)) - MICROSECOND, extractor.rate) + 1
        stops = last_tick(np.minimum(wanted[:, 1], beyond), extractor.rate) + 1
        order = np.argsort(starts)
        starts, stops = starts[order], np.maximum.accumulate(stops[order])
        starts[1:] = np.maximum(starts[1:], stops[:-1])
        return np.concatenate(list(map(np.arange, starts, stops)))
