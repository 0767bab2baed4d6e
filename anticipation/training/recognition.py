"""Kataoka's recognition method: frames, trajectories and any other streams, under one linear model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from anticipation.core import Array, InputError, suggestion
from anticipation.data.splits import Fold, inner_folds
from anticipation.features.frames import FrameEmbeddings
from anticipation.features.sources import Source
from anticipation.features.trajectories import Trajectories
from anticipation.predictors.blocks import TRAJECTORIES, Blocks, FrameBlocks, PooledBlocks, TrajectoryBlocks
from anticipation.predictors.clips import in_batches
from anticipation.predictors.encodings import Encoding
from anticipation.predictors.recognizer import Recognizer
from anticipation.predictors.scaling import Scaler, fit_scaler
from anticipation.training.descriptions import ClipDescriptions
from anticipation.training.method import FitContext, Fitted, Problem
from anticipation.training.vocabularies import fit_bag, fit_fisher

logger = logging.getLogger(__name__)

VIEWS = ("cnn", "st_cnn", "change")
DESCRIPTORS = ("hog", "hof", "mbhx", "mbhy", "cohog", "ecohog")
MOST_CLIPS = 8000
"""Fitting compares every clip with every other, so of more than this it takes an even sample."""

_LIMITS = {"frames": 64, "words": 20_000, "gaussians": 512}
_TRACKS_PER_WORD, _TRACKS_PER_GAUSSIAN = 10, 300


@dataclass(frozen=True)
class RecognizerMethod:
    """The experiments `frame_cnn`, `st_cnn`, `idt` and `st_cnn_idt`.

    Attributes:
        features: What describes a video: any of `VIEWS` and `DESCRIPTORS`, `idt` for all the descriptors that
            `trajectories` extracts, and `traj` for the tracks' shapes. Other streams always take part.
        frames: How many of a clip's frames are embedded.
        encoding: What turns a clip's tracks into a vector, with this many `words` or `gaussians`.
        fusion: Whether inner folds decide how much each block counts.
        trajectories: How every video is tracked. It does not depend on `features`, so one extraction serves all.
    """

    features: tuple[str, ...] = ("st_cnn", "change", "idt", "traj")
    frames: int = 8
    encoding: Literal["fisher", "words"] = "fisher"
    words: int = 4000
    gaussians: int = 64
    fusion: Literal["learned", "equal"] = "learned"
    trajectories: Trajectories = field(default_factory=lambda: Trajectories(descriptors=DESCRIPTORS))

    tasks = ("recognition",)

    def __post_init__(self) -> None:
        valid = (*VIEWS, "idt", "traj", *DESCRIPTORS)
        for name in self.features:
            if name not in valid:
                raise InputError(f"recognizer.features cannot hold {name!r}. {suggestion(name, valid)}")
            if name in DESCRIPTORS and name not in self.trajectories.descriptors:
                raise InputError(f"{name} is not extracted. Add it to recognizer.trajectories.descriptors.")
        if not (self.views or self.descriptors):
            raise InputError(f"recognizer.features names nothing to extract. Choose from: {', '.join(valid)}.")
        for name, most in _LIMITS.items():
            if not 1 <= getattr(self, name) <= most:
                raise InputError(f"recognizer.{name} is {getattr(self, name)}. Give a number from 1 to {most:,}.")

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
        asked = {*self.features, *(DESCRIPTORS if "idt" in self.features else ())}
        return tuple(name for name in self.trajectories.columns if name in asked)

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """A video's frames under its own name and its trajectories under `<name>/trajectories`; others as usual."""
        sources: dict[str, Source] = {}
        for name, source in usual.items():
            if self.views or not isinstance(source, FrameEmbeddings):
                sources[name] = source
            if self.descriptors and isinstance(source, FrameEmbeddings):
                sources[name + TRAJECTORIES] = replace(self.trajectories, stream=source.stream)
        return sources

    def prepare(self, problem: Problem) -> "RecognizerLearner":
        """Extract what the clips need, and describe whatever takes no fitting."""
        return RecognizerLearner(self, problem)

    def kind(self, source: Source) -> Blocks:
        """How a source's track is described, short of the encodings that a fit adds."""
        if isinstance(source, Trajectories):
            columns = source.columns
            return TrajectoryBlocks({name: (columns[name].start, columns[name].stop) for name in self.descriptors}, {})
        if isinstance(source, FrameEmbeddings):
            return FrameBlocks(self.views, self.frames, source.rate, source.width)
        return PooledBlocks(source.width)


class RecognizerLearner:
    """Fits recognizers to clips that are described once, as far as that needs no fitting."""

    # The vocabularies, and so the number of features, differ from fold to fold.
    features = None

    def __init__(self, method: RecognizerMethod, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self._labels = np.array([example.label for example in problem.examples])
        self._kinds = {track: method.kind(source) for track, source in problem.store.sources.items()}
        self._clips = ClipDescriptions(problem, self._kinds)
        self.missing = self._clips.missing
        if len(set(self._labels[self._clips.recorded])) < 2:
            raise InputError(
                "Fewer than two activities have data at their labelled times. Check the manifest's offsets and units."
            )
        if len(self._labels) > MOST_CLIPS:
            logger.info(
                "Of the %d clips, a fit uses an even sample of at most about %d.", len(self._labels), MOST_CLIPS
            )

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit the vocabularies, the scalers and the linear model."""
        from anticipation.training.clip_data import spread_sample

        rows = rows[self._clips.recorded[rows]]
        if len(set(self._labels[rows])) < 2:
            raise InputError("A fold has data of fewer than two activities to train on. Choose another split=.")
        classes, labels, counts = np.unique(self._labels[rows], return_inverse=True, return_counts=True)
        kept = spread_sample(labels, MOST_CLIPS)
        rows, labels = rows[kept], labels[kept]
        folds = inner_folds([self._problem.examples[row] for row in rows], self._problem.recordings, context.seed)
        kinds = self._encoded(rows, context.seed)
        owners = [(track, kind, name) for track, kind in kinds.items() for name in kind.names]
        blocks, scalers = self._clips.blocks(kinds, rows), []
        for number, (_, kind, _) in enumerate(owners):
            scalers.append(_unit_scaler(blocks[number], standardise=not isinstance(kind, TrajectoryBlocks)))
            blocks[number] = scalers[-1](blocks[number])
        weights, intercepts, shares, curves = _train(blocks, labels, folds, self._method.fusion == "learned", context)
        window, prior = round(float(np.median(self._clips.lengths[rows])), 6), counts / counts.sum()
        predictor = Recognizer(tuple(classes.tolist()), window, kinds, tuple(scalers), weights, intercepts, prior)

        def answer(test: Array) -> dict[str, Array]:
            return {"model": in_batches(lambda batch: predictor.classify(self._clips.blocks(kinds, batch)), test)}

        names = [f"{track.removesuffix(TRAJECTORIES)} {name}" for track, _, name in owners]
        ranked = ", ".join(f"{name} {share:.0%}" for share, name in sorted(zip(shares, names, strict=True))[::-1])
        return Fitted(predictor, answer, ranked if self._method.fusion == "learned" and names[1:] else None, curves)

    def _encoded(self, rows: Array, seed: int) -> dict[str, Blocks]:
        """The kinds, with encodings fitted to these clips. Trajectories of which they have none are left out."""
        kinds: dict[str, Blocks] = {}
        for track, kind in self._kinds.items():
            if not isinstance(kind, TrajectoryBlocks):
                kinds[track] = kind
            elif encodings := self._encodings(track, kind, rows, seed):
                kinds[track] = replace(kind, encodings=encodings)
            elif all(isinstance(each, TrajectoryBlocks) for each in self._kinds.values()):
                raise InputError(f"{_no_tracks(track)} Use +experiment=st_cnn, or longer clips with motion.")
            else:
                logger.warning("%s The other features are used alone.", _no_tracks(track))
        return kinds

    def _encodings(self, track: str, kind: TrajectoryBlocks, rows: Array, seed: int) -> dict[str, Encoding]:
        method, bags = self._method, self._method.encoding == "words"
        most = _TRACKS_PER_WORD * method.words if bags else _TRACKS_PER_GAUSSIAN * method.gaussians
        _, values, places = self._clips.sample(track, rows, seed, most)
        encodings: dict[str, Encoding] = {}
        for name, (first, last) in kind.columns.items() if len(values) else ():
            sample = values[:, first:last].astype(np.float32)
            encodings[name] = (
                fit_bag(name, sample, method.words) if bags else fit_fisher(name, sample, places, method.gaussians)
            )
        return encodings


def _no_tracks(track: str) -> str:
    return f"No training clip of {track.removesuffix(TRAJECTORIES)!r} has a trajectory: nothing moves for 16 frames."


def _unit_scaler(block: Array, standardise: bool) -> Scaler:
    """Centre a block and give it a total variance of 1, with or without first making its features' variances equal."""
    if standardise:
        scaler = fit_scaler(block, [block.shape[1]])
        varying = int(np.count_nonzero(scaler.inverse_deviation))
        return replace(scaler, weight=scaler.weight / max(varying, 1) ** 0.5)
    present = block[~np.isnan(block[:, 0])]
    deviation = float(present.var(axis=0).sum()) ** 0.5
    return Scaler(present.mean(axis=0), np.full(1, 1 / max(deviation, 1e-3), np.float32), np.ones(1, np.float32))


def _train(
    blocks: Sequence[Array], labels: Array, folds: Sequence[Fold], learn_shares: bool, context: FitContext
) -> tuple[tuple[Array, ...], Array, list[float], Mapping[str, Sequence[float]]]:
    """Give the calibrated weights of each block, the intercepts, the blocks' shares, and the training curves."""
    from anticipation.models.fusion import FusedRidge
    from anticipation.training.clip_data import ClipDataModule
    from anticipation.training.fitting import fit_module
    from anticipation.training.recognizer import ClipRecognizer

    data = ClipDataModule(blocks, labels, folds)
    module = ClipRecognizer(FusedRidge(len(blocks), int(labels.max()) + 1, learn_shares))
    curves = fit_module(module, data, context, patience=1)
    return *module.calibrated(data), module.head.shares.tolist(), curves
