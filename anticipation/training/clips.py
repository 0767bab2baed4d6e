"""Rotondo's method: probes on the temporal pyramid of a clip, raw or through a Siamese encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from anticipation.core import Array, Example, InputError, Times, snap
from anticipation.data.examples import cut_off
from anticipation.data.splits import Fold, inner_folds
from anticipation.features.sources import Source
from anticipation.features.windows import Pyramid
from anticipation.predictors.clips import ClipPredictor, Embedder, blank, in_batches
from anticipation.predictors.scaling import Scaler, fit_scaler
from anticipation.training.method import FitContext, Fitted, Problem
from anticipation.training.probes import MOST_COMPARED, ProbeBench, ProbeSettings

_GROWTHS = {0.0: "modalities weighed equally", 0.5: "modalities weighed by the root of their width"}


@dataclass(frozen=True)
class SiameseSettings:
    """The encoder and its training; see `TransitionDataModule` and `Siamese`.

    Attributes:
        hidden: The sizes of the MLP's layers.
        patience: Training stops after this many epochs without a better validation loss.
    """

    architecture: Literal["cnn", "mlp"]
    hidden: tuple[int, ...] = (4000, 3000)
    dropout: float = 0.2
    sampler: Literal["clips", "paper"] = "clips"
    batch_clips: int = 24
    batch_pairs: int = 249
    margin: float = 1.0
    loss: Literal["squared", "roots"] = "squared"
    learning_rate: float = 1e-3
    decay: float = 0.95
    patience: int = 3

    def __post_init__(self) -> None:
        positive = (*self.hidden, self.batch_pairs, self.margin, self.learning_rate, self.decay, self.patience)
        if not (self.hidden and min(positive) > 0 and self.batch_clips >= 4 and 0 <= self.dropout < 1):
            raise InputError("The siamese.* settings must be above 0, with batch_clips 4 or more and dropout under 1.")


@dataclass(frozen=True)
class ClipMethod:
    """The experiments `baseline`, `siamese_cnn` and `siamese_mlp`.

    Attributes:
        grid: Whether to score all twelve of the paper's probes as well, on both the Unknown and the Activity clip.
    """

    probe: ProbeSettings
    pyramid: Pyramid = field(default_factory=Pyramid)
    siamese: SiameseSettings | None = None
    grid: bool = True

    tasks = ("transition", "onset", "recognition")

    @property
    def label(self) -> str:
        """The probe's name."""
        return self.probe.label

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """One track for each stream."""
        return usual

    def prepare(self, problem: Problem) -> "ClipLearner":
        """Describe every clip that the task needs."""
        if len(problem.examples) > MOST_COMPARED and (self.grid or self.probe.name != "logistic"):
            raise InputError(
                f"{len(problem.examples):,} examples are more than the {MOST_COMPARED:,} that SVMs and k-NN can "
                "compare. Use +experiment=forecaster, or probe=logistic grid=false."
            )
        return ClipLearner(self, problem)


class ClipLearner:
    """Holds the pyramids of every example's clips: `unknown`, `activity`, and one for each other lead."""

    def __init__(self, method: ClipMethod, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self._widths = problem.store.widths
        self._blocks = [method.pyramid.cells * width for width in self._widths.values()]
        self.clips = self._describe(self._cut_offs())
        self.features = sum(self._blocks)
        by_track = np.split(np.isnan(self.clips["unknown"]), np.cumsum(self._blocks)[:-1], axis=1)
        self.missing = {track: float(absent.mean()) for track, absent in zip(self._widths, by_track, strict=True)}
        if blank(self.clips["unknown"]).all():
            raise InputError("No stream has data at the labelled times. Check the manifest's offsets and time units.")

    def _cut_offs(self) -> dict[str, Times]:
        method, examples = self._method, self._problem.examples
        views = {"unknown": [example.time for example in examples]}
        if self._problem.task.anticipates:
            if method.siamese or method.grid:
                views["activity"] = [cut_off(example.onset + method.pyramid.window, 0) for example in examples]
            for lead in self._problem.leads:
                views[f"lead/{lead}"] = [cut_off(example.onset, lead) for example in examples]
        return {name: snap(times) for name, times in views.items()}

    def _describe(self, views: Mapping[str, Times]) -> dict[str, Array]:
        problem, pyramid = self._problem, self._method.pyramid
        since = None if problem.task.anticipates else snap([example.since or 0 for example in problem.examples])
        members = problem.rows_by_recording()

        def spans(recording: str, track: str, rate: float) -> Array:
            ends = np.concatenate([times[members[recording]] for times in views.values()])
            return np.column_stack([ends - pyramid.past(rate) if since is None else since[members[recording]], ends])

        clips = {name: np.empty((len(problem.examples), sum(self._blocks)), np.float32) for name in views}
        for recording, tracks in problem.store.gather(members, spans):
            rows = members[recording]
            for name, times in views.items():
                clips[name][rows] = pyramid.describe(
                    tracks, self._widths, times[rows], None if since is None else since[rows]
                )
        return clips

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit the scaler, the encoder if there is one, and the probe."""
        rows = rows[~blank(self.clips["unknown"][rows])]
        training: dict[str, Array] = {
            name: self.clips[name][rows] for name in ("unknown", "activity") if name in self.clips
        }
        examples = [self._problem.examples[row] for row in rows]
        folds = inner_folds(examples, self._problem.recordings, context.seed)
        fit = _ClipFit(self._method, self._widths, training, examples, folds, context)
        question = "prediction" if self._problem.task.anticipates else "classification"

        def answer(test: Array) -> dict[str, Array]:
            return fit.answer({name: values[test] for name, values in self.clips.items()}, question)

        return Fitted(fit.predictor, answer, fit.chosen, fit.curves)


class _Stage(NamedTuple):
    """A way from clips to vectors, and the probes on the training clips' vectors."""

    scaler: Scaler
    embedder: Embedder | None
    bench: ProbeBench


class _ClipFit:
    """Everything that is fitted to one set of training clips."""

    def __init__(
        self,
        method: ClipMethod,
        widths: Mapping[str, int],
        clips: Mapping[str, Array],
        examples: Sequence[Example],
        folds: Sequence[Fold],
        context: FitContext,
    ) -> None:
        self._method, self._widths, self._clips, self._examples, self._folds = method, widths, clips, examples, folds
        self._blocks = [method.pyramid.cells * width for width in widths.values()]
        self._classes, self._labels = np.unique([example.label for example in examples], return_inverse=True)
        # Equal shares let a weak modality blur a strong one, and shares by width drown a narrow one.
        trials = {growth: self._raw("unknown", growth) for growth in (_GROWTHS if len(widths) > 1 else [0.0])}
        self._growth = min(trials, key=lambda growth: trials[growth].bench.loss(method.probe))
        self._stage = self._raw_stage = trials[self._growth]
        self.curves: Mapping[str, Sequence[float]] = {}
        if method.siamese:
            # The largest inner fold is kept from the encoder, to stop it, and to calibrate and choose its probes.
            self._unseen = max(folds, key=lambda fold: len(fold.test))
            pair = clips["unknown"], clips.get("activity", clips["unknown"])
            scaler = fit_scaler(np.concatenate(pair), self._blocks, self._growth)
            embedder, self._embeddings, self.curves = _train_encoder(
                method.siamese, scaler(pair[0]), scaler(pair[1]), self._labels, self._unseen, examples, context
            )
            self._stage = _Stage(
                scaler, embedder, ProbeBench(self._embeddings["unknown"], self._labels, [self._unseen])
            )
        self.predictor = self._predictor(self._stage)
        choices = [self._stage.bench.choose(method.probe).label] * (method.probe.name == "auto")
        self.chosen = "; ".join(choices + [_GROWTHS[self._growth]] * (len(trials) > 1)) or None

    def _raw(self, clip: str, growth: float) -> _Stage:
        scaler = fit_scaler(self._clips[clip], self._blocks, growth)
        return _Stage(scaler, None, ProbeBench(scaler(self._clips[clip]), self._labels, self._folds))

    def _predictor(self, stage: _Stage) -> ClipPredictor:
        lengths = [example.time - example.since for example in self._examples if example.since is not None]
        return ClipPredictor(
            classes=tuple(self._classes.tolist()),
            widths=self._widths,
            pyramid=self._method.pyramid,
            interval=round(float(np.median(lengths)), 6) if lengths else None,
            scaler=stage.scaler,
            embedder=stage.embedder,
            probe=stage.bench.fit(self._method.probe),
            prior=np.bincount(self._labels) / len(self._labels),
        )

    def answer(self, clips: Mapping[str, Array], question: str) -> dict[str, Array]:
        """See `Fitted.answer`. `question` is what a probe on the `unknown` clips answers."""
        predictor = self.predictor
        answers = {name: predictor.classify(values) for name, values in clips.items() if name.startswith("lead/")}
        answers["model"] = predictor.classify(clips["unknown"])
        if self._method.siamese:
            answers["baseline/raw_features"] = self._predictor(self._raw_stage).classify(clips["unknown"])
        vectors = {name: in_batches(predictor.embed, clips[name]) for name in self._clips}
        if "activity" in vectors:
            answers |= {f"embedding/{name}": values for name, values in vectors.items()}
        for clip in vectors if self._method.grid else ():
            asked = question if clip == "unknown" else "classification"
            for probe, probabilities in self._grid(clip, clips[clip], vectors[clip]).items():
                answers[f"grid/{asked}/{probe}"] = np.where(blank(clips[clip])[:, None], predictor.prior, probabilities)
        return answers

    def _grid(self, clip: str, clips: Array, vectors: Array) -> dict[str, Array]:
        """The twelve probes, fitted to the training clips of this kind, on held-out ones."""
        if clip == "unknown":
            return self._stage.bench.grid(vectors)
        if self._method.siamese:
            return ProbeBench(self._embeddings[clip], self._labels, [self._unseen]).grid(vectors)
        scaler, _, bench = self._raw(clip, self._growth)
        return bench.grid(scaler(clips))


def _train_encoder(
    settings: SiameseSettings,
    unknown: Array,
    activity: Array,
    labels: Array,
    fold: Fold,
    examples: Sequence[Example],
    context: FitContext,
) -> tuple[Embedder, Mapping[str, Array], Mapping[str, Sequence[float]]]:
    """Give the trained encoder, its embeddings of these clips, and its curves."""
    import torch

    from anticipation.models.encoders import build_encoder
    from anticipation.training.fitting import fit_module
    from anticipation.training.siamese import ExportEmbeddings, Siamese
    from anticipation.training.transitions import TransitionDataModule

    data = TransitionDataModule(
        unknown, activity, labels, fold, settings.sampler, settings.batch_clips, settings.batch_pairs, context.seed
    )
    options = {"hidden": list(settings.hidden), "dropout": settings.dropout} if settings.architecture == "mlp" else {}
    torch.manual_seed(context.seed)
    encoder = build_encoder(settings.architecture, unknown.shape[1], options)
    sample = np.random.default_rng(context.seed).permutation(fold.train)[:8]
    encoder.adapt(torch.from_numpy(np.concatenate([unknown[sample], activity[sample]])))
    export = ExportEmbeddings(data, examples, context.exports and context.exports / "embeddings.h5")
    module = Siamese(encoder, settings.margin, settings.loss, settings.learning_rate, settings.decay)
    curves = fit_module(module, data, context, settings.patience, [export])
    if np.ptp(unknown, axis=0).any() and not np.ptp(export.embeddings["unknown"], axis=0).any():
        raise InputError("Training collapsed: every clip has the same embedding. Lower siamese.learning_rate.")
    weights = {name: weight.numpy() for name, weight in encoder.state_dict().items()}
    return Embedder(settings.architecture, unknown.shape[1], options, weights), export.embeddings, curves
