"""Describing a problem's clips block by block, without holding all their trajectories in memory."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from anticipation.core import Array, Series, snap
from anticipation.predictors.blocks import Blocks, TrajectoryBlocks, in_order
from anticipation.training.method import Problem

_SAMPLED_TRACKS = 50_000
_CLIPS_AT_ONCE = 1024
_TRACKED_SECONDS_AT_ONCE = 120


class TrackSample(NamedTuple):
    """Some trajectories: the example that each is from, its row of the track, and its place in that clip."""

    owners: Array
    values: Array
    places: Array


class ClipDescriptions:
    """Holds the blocks that need no fitting, and a few trajectories of each clip. The others stay in the cache.

    Args:
        kinds: How to describe each track. Trajectories have no encodings yet.

    Attributes:
        lengths: Of each clip, in seconds.
        recorded: Whether any of each clip's streams covers it.
        missing: The share of each track's features that is missing.
    """

    def __init__(self, problem: Problem, kinds: Mapping[str, Blocks]) -> None:
        self._store, self._kinds, self._members = problem.store, kinds, problem.rows_by_recording()
        self._times = snap([example.time for example in problem.examples])
        self._since = snap([max(example.since or 0, 0) for example in problem.examples])
        self.lengths = self._times - self._since
        self._store.fill(self._members, lambda recording, track, rate: self._spans(track, self._members[recording]))
        self._fixed: dict[str, list[Array]] = {}
        self._samples: dict[str, TrackSample] = {}
        self.missing: dict[str, float] = {}
        self.recorded = np.zeros(len(self._times), bool)
        for track, kind in kinds.items():
            if isinstance(kind, TrajectoryBlocks):
                self._samples[track] = self._sample(track, kind)
                absent = ~self._filmed(track)[:, None]
            else:
                self._fixed[track] = self._describe(track, kind, np.arange(len(self._times)))
                absent = np.isnan(self._fixed[track][0])
            self.missing.setdefault(self._store.sources[track].stream, float(absent.mean()))
            self.recorded |= ~absent.all(axis=1)

    def sample(self, track: str, rows: Array, seed: int, most: int) -> TrackSample:
        """At most so many shuffled trajectories of the clips at these positions, and of no other."""
        sample = self._samples[track]
        chosen = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(sample.owners, rows)))[:most]
        return TrackSample(*(part[chosen] for part in sample))

    def blocks(self, kinds: Mapping[str, Blocks], rows: Array) -> list[Array]:
        """Every block of the clips at these positions, each of shape (rows, its width)."""
        described = {}
        for track, kind in kinds.items():
            fixed = self._fixed.get(track)
            described[track] = [block[rows] for block in fixed] if fixed else self._describe(track, kind, rows)
        return in_order(described)

    def _spans(self, track: str, rows: Array) -> Array:
        return self._kinds[track].spans(self._since[rows], self._times[rows])

    def _filmed(self, track: str) -> Array:
        filmed = np.zeros(len(self._times), bool)
        for recording, rows in self._members.items():
            if self._store.sources[track].stream in self._store.recordings[recording].streams:
                filmed[rows] = self._since[rows] < self._store.extent(recording)[1]
        return filmed

    def _read(self, track: str, rows: Array) -> Iterator[tuple[Array, Series | None]]:
        """Yield a few of the clips at a time, with the rows of the track that they need."""
        store, wanted = self._store.only([track]), np.isin(np.arange(len(self._times)), rows)

        def needed(recording: str, clips: Array) -> Series | None:
            return store.tracks(recording, lambda *_: self._spans(track, clips)).get(track)

        for recording, members in self._members.items():
            members = members[wanted[members]]
            periods = np.arange(len(members)) // _CLIPS_AT_ONCE
            if isinstance(self._kinds[track], TrajectoryBlocks):
                periods = (self._times[members] // _TRACKED_SECONDS_AT_ONCE).astype(int)
            for period in np.unique(periods):
                yield (clips := members[periods == period]), needed(recording, clips)

    def _describe(self, track: str, kind: Blocks, rows: Array) -> list[Array]:
        order = np.argsort(rows)
        blocks: list[Array] = []
        for clips, series in self._read(track, rows):
            parts = kind.describe(series, self._since[clips], self._times[clips])
            blocks = blocks or [np.empty((len(rows), part.shape[1]), np.float32) for part in parts]
            for block, part in zip(blocks, parts, strict=True):
                block[order[np.searchsorted(rows, clips, sorter=order)]] = part
        return blocks

    def _sample(self, track: str, kind: TrajectoryBlocks) -> TrackSample:
        quota, parts = -(-_SAMPLED_TRACKS // len(self._times)), []
        for clips, series in self._read(track, np.arange(len(self._times))):
            if series:
                for row in clips:
                    chosen, places = kind.members(series, self._since[row], self._times[row])
                    kept = np.random.default_rng(row).permutation(len(chosen))[:quota]
                    parts.append((np.full(len(kept), row), series.values[chosen[kept]], places[kept]))
        return TrackSample(*(map(np.concatenate, zip(*parts, strict=True)) if parts else np.empty((3, 0))))
