"""The chain's recognizer for sensors and ready-made features: one probe on the temporal pyramid of each window."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from anticipation.core import Array
from anticipation.data.splits import inner_folds
from anticipation.features.sources import Source
from anticipation.features.windows import Pyramid
from anticipation.predictors.clips import ClipPredictor, blank
from anticipation.predictors.scaling import fit_scaler
from anticipation.training.clips import ClipMethod
from anticipation.training.method import FitContext, Fitted, Problem
from anticipation.training.probes import ProbeBench, ProbeSettings


@dataclass(frozen=True)
class WindowProbe:
    """`ClipMethod` with equal shares for the modalities, and calibrated on one inner fold.

    The chain fits four recognizers to thousands of windows. That method's choices would take up to sixteen fits of
    the probe for each of them, and this takes two.
    """

    probe: ProbeSettings
    pyramid: Pyramid = field(default_factory=Pyramid)

    tasks = ("recognition",)

    @property
    def label(self) -> str:
        """The probe's name."""
        return self.probe.label

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """One track for each stream."""
        return usual

    def prepare(self, problem: Problem) -> "WindowLearner":
        """Describe every window."""
        return WindowLearner(self, problem)


class WindowLearner:
    """Holds the pyramid of every window. All windows are equally long."""

    def __init__(self, method: WindowProbe, problem: Problem) -> None:
        self._method, self._problem = method, problem
        described = ClipMethod(method.probe, method.pyramid, grid=False).prepare(problem)
        self._clips, self.features, self.missing = described.clips["unknown"], described.features, described.missing

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit the scaler and the probe."""
        pyramid, widths = self._method.pyramid, self._problem.store.widths
        rows = rows[~blank(self._clips[rows])]
        clips, examples = self._clips[rows], [self._problem.examples[row] for row in rows]
        classes, labels = np.unique([example.label for example in examples], return_inverse=True)
        check = max(inner_folds(examples, self._problem.recordings, context.seed), key=lambda fold: len(fold.test))
        scaler = fit_scaler(clips, [pyramid.cells * width for width in widths.values()])
        predictor = ClipPredictor(
            classes=tuple(classes.tolist()),
            widths=widths,
            pyramid=pyramid,
            interval=round(examples[0].time - examples[0].onset, 6),
            scaler=scaler,
            embedder=None,
            probe=ProbeBench(scaler(clips), labels, [check]).fit(self._method.probe),
            prior=np.bincount(labels) / len(labels),
        )
        return Fitted(predictor, lambda test: {"model": predictor.classify(self._clips[test])})
