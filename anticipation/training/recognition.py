"""Kataoka's recognition method: frames, trajectories and any other streams, under one linear model."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from anticipation.core import Array, InputError, Series, snap, suggestion
from anticipation.data.splits import inner_folds
from anticipation.features.frames import FrameEmbeddings
from anticipation.features.sources import Source
from anticipation.features.trajectories import Trajectories
from anticipation.predictors.blocks import Blocks, FrameBlocks, PooledBlocks, TrajectoryBlocks
from anticipation.predictors.encodings import Encoding
from anticipation.predictors.recognizer import Recognizer
from anticipation.predictors.scaling import Scaler, fit_scaler
from anticipation.training.method import FitContext, Fitted, Problem
from anticipation.training.probes import calibrate
from anticipation.training.vocabularies import fit_bag, fit_fisher

logger = logging.getLogger(__name__)

DESCRIPTORS = ("hog", "hof", "mbhx", "mbhy", "cohog", "ecohog")
VIEWS = ("cnn", "st_cnn", "change")

_MOST_CLIPS = 8000
_SAMPLED_TRACKS = 50_000
_SECONDS_AT_ONCE = 120


@dataclass(frozen=True)
class RecognizerMethod:
    """The experiments `frame_cnn`, `st_cnn`, `idt` and `st_cnn_idt`."""

    features: tuple[str, ...] = ("st_cnn", "change", "idt")
    frames: int = 8
    encoding: Literal["fisher", "words"] = "fisher"
    words: int = 4000
    gaussians: int = 64
    fusion: Literal["learned", "equal"] = "learned"
    trajectories: Trajectories = field(default_factory=lambda: Trajectories(descriptors=DESCRIPTORS))

    tasks = ("recognition",)

    def __post_init__(self) -> None:
        for name in self.features:
            if name not in (valid := (*VIEWS, "idt", *DESCRIPTORS)):
                raise InputError(f"recognizer.features cannot hold {name!r}. {suggestion(name, valid)}")

    @property
    def label(self) -> str:
        """The features' names."""
        return "+".join(self.features)

    @property
    def views(self) -> tuple[str, ...]:
        """What is made of the frames."""
        return tuple(name for name in VIEWS if name in self.features)

    @property
    def descriptors(self) -> tuple[str, ...]:
        """What is made of the trajectories."""
        return tuple(name for name in self.trajectories.descriptors if {name, "idt"} & set(self.features))

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """A video's frames under its own name and its trajectories under `<name>/trajectories`; others as usual."""
        sources: dict[str, Source] = {}
        for name, source in usual.items():
            if self.views or not isinstance(source, FrameEmbeddings):
                sources[name] = source
            if self.descriptors and isinstance(source, FrameEmbeddings):
                sources[f"{name}/trajectories"] = replace(self.trajectories, stream=source.stream)
        return sources

    def prepare(self, problem: Problem) -> "RecognizerLearner":
        """Extract what the clips need, and describe whatever takes no fitting."""
        return RecognizerLearner(self, problem)


class RecognizerLearner:
    """Holds the blocks that need no fitting, and a sample of each clip's tracks. The rest stay in the cache."""

    def __init__(self, method: RecognizerMethod, problem: Problem) -> None:
        self._method, self._problem = method, problem
        examples, store = problem.examples, problem.store
        self._labels = np.array([example.label for example in examples])
        self._times = snap([example.time for example in examples])
        self._since = snap([max(example.since or 0, 0) for example in examples])
        self._members = problem.rows_by_recording()
        self._blocks = {
            track: self._kind(source) for track, source in store.sources.items() if source.stream in store.streams
        }
        store.fill(self._members, lambda name, track, rate: self._spans(track, self._members[name]))
        everything = np.arange(len(examples))
        self._fixed, self._samples, self.missing = {}, {}, {}
        for track, kind in self._blocks.items():
            if isinstance(kind, TrajectoryBlocks):
                self._samples[track] = self._sample(track, kind)
            else:
                self._fixed[track] = self._describe(track, kind, everything)
                self.missing[track] = float(np.isnan(self._fixed[track][0]).mean())
        self.features = None

    def _kind(self, source: Source) -> Blocks:
        method = self._method
        if isinstance(source, Trajectories):
            columns = {name: (source.columns[name].start, source.columns[name].stop) for name in method.descriptors}
            return TrajectoryBlocks(columns, {})
        if isinstance(source, FrameEmbeddings):
            return FrameBlocks(method.views, method.frames, source.rate, source.width)
        return PooledBlocks(source.width)

    def _spans(self, track: str, rows: Array) -> Array:
        return self._blocks[track].spans(self._since[rows], self._times[rows]) if track in self._blocks else np.empty(0)

    def _read(self, track: str, rows: Array) -> Iterator[tuple[Array, Series | None]]:
        """Yield a few of the examples at a time, with the rows of the track that they need."""
        for recording, members in self._members.items():
            members = members[np.isin(members, rows)]
            periods = self._times[members] // _SECONDS_AT_ONCE
            for group in (members[periods == period] for period in np.unique(periods)):
                spans = {track: self._spans(track, group)}
                tracks = self._problem.store.tracks(recording, lambda _, name, rate: spans.get(name, np.empty(0)))  # noqa: B023
                yield group, tracks.get(track)

    def _describe(self, track: str, kind: Blocks, rows: Array) -> list[Array]:
        order, blocks = np.argsort(rows), []
        for group, series in self._read(track, rows):
            parts = kind.describe(series, self._since[group], self._times[group])
            blocks = blocks or [np.empty((len(rows), part.shape[1]), np.float32) for part in parts]
            for block, part in zip(blocks, parts, strict=True):
                block[order[np.searchsorted(rows, group, sorter=order)]] = part
        return blocks

    def _sample(self, track: str, kind: TrajectoryBlocks) -> tuple[Array, Array, Array]:
        quota, parts = -(-_SAMPLED_TRACKS // len(self._labels)), []
        for group, series in self._read(track, np.arange(len(self._labels))):
            for row in group if series else ():
                chosen, places = kind.members(series, self._since[row], self._times[row])
                kept = np.random.default_rng(row).permutation(len(chosen))[:quota]
                parts.append((np.full(len(kept), row), series.values[chosen[kept]], places[kept]))
        if not any(len(part[0]) for part in parts):
            raise InputError("Nothing moves for 16 frames in any clip, so there are no trajectories. Use st_cnn.")
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _encodings(self, track: str, kind: TrajectoryBlocks, rows: Array, seed: int) -> dict[str, Encoding]:
        owners, values, places = self._samples[track]
        chosen = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(owners, rows)))
        method, encodings = self._method, {}
        for name, (first, last) in kind.columns.items() if len(chosen) else ():
            descriptors = values[chosen, first:last].astype(np.float32)
            if method.encoding == "words":
                encodings[name] = fit_bag(descriptors, method.words, 70 if "cohog" in name else last - first)
            else:
                kept = min(70, (last - first) // 2)
                encodings[name] = fit_fisher(descriptors, places[chosen], method.gaussians, kept)
        return encodings

    def _described(self, blocks: Mapping[str, Blocks], rows: Array) -> list[Array]:
        described: list[Array] = []
        for track, kind in blocks.items():
            fixed = self._fixed.get(track)
            described += [block[rows] for block in fixed] if fixed else self._describe(track, kind, rows)
        return described

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit the vocabularies, the scalers and the linear model."""
        import torch

        from anticipation.models.fusion import FusedRidge
        from anticipation.training.clip_data import ClipDataModule, spread_sample
        from anticipation.training.fitting import fit_module
        from anticipation.training.recognizer import ClipRecognizer

        rows = rows[spread_sample(self._labels[rows], _MOST_CLIPS)]
        folds = inner_folds([self._problem.examples[row] for row in rows], self._problem.recordings, context.seed)
        classes, labels, counts = np.unique(self._labels[rows], return_inverse=True, return_counts=True)
        blocks = {
            track: replace(kind, encodings=self._encodings(track, kind, rows, context.seed))
            if isinstance(kind, TrajectoryBlocks)
            else kind
            for track, kind in self._blocks.items()
        }
        described = self._described(blocks, rows)
        scalers = tuple(map(_fit_unit_scaler, described))
        for number, scaler in enumerate(scalers):
            described[number] = scaler(described[number])
        data = ClipDataModule(described, labels, folds)
        module = ClipRecognizer(FusedRidge(len(described), len(classes), self._method.fusion == "learned"))
        curves = fit_module(module, data, context, patience=1)
        with torch.no_grad():
            sharpness, _ = calibrate([(module(b).numpy(), b.labels[b.asked].numpy()) for b in data.batches])
        weights, intercepts = module.head.linear(data.blocks, data.labels)
        predictor = Recognizer(
            tuple(classes.tolist()),
            round(float(np.median(self._times[rows] - self._since[rows])), 6),
            blocks,
            scalers,
            tuple(sharpness * part.numpy() for part in weights),
            sharpness * intercepts.numpy(),
            counts / counts.sum(),
        )
        return Fitted(
            predictor, lambda test: {"model": predictor.classify(self._described(blocks, test))}, None, curves
        )


def _fit_unit_scaler(block: Array) -> Scaler:
    scaler = fit_scaler(block, [block.shape[1]])
    return replace(scaler, weight=scaler.weight / np.float32(max(np.count_nonzero(scaler.inverse_deviation), 1) ** 0.5))
