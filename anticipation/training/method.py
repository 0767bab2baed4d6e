"""What an experiment provides, and what it is given."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from anticipation.core import Array, Example, Recording, Seconds
from anticipation.data.examples import Task
from anticipation.features.sources import Source
from anticipation.features.store import FeatureStore
from anticipation.predictors.predictor import Predictor


@dataclass(frozen=True)
class Problem:
    """The questions to learn, and where their features come from.

    Attributes:
        leads: Other leads at which held-out examples are also asked.
    """

    recordings: Sequence[Recording]
    task: Task
    examples: Sequence[Example]
    store: FeatureStore
    leads: tuple[Seconds, ...] = ()

    def rows_by_recording(self) -> dict[str, Array]:
        """The positions of each recording's examples."""
        rows = defaultdict(list)
        for row, example in enumerate(self.examples):
            rows[example.recording].append(row)
        return {recording: np.array(positions) for recording, positions in rows.items()}


@dataclass(frozen=True)
class FitContext:
    """The surroundings of one fit.

    Attributes:
        workspace: A folder for checkpoints. A fit that finds its own there carries on from them.
        trainer: Arguments for Lightning's `Trainer`.
        on_epoch: Called with each epoch's number and figures.
        exports: Where to put files that are meant for the user, if this is the final fit.
    """

    seed: int
    workspace: Path
    trainer: Mapping[str, Any] = field(default_factory=dict)
    on_epoch: Callable[[int, Mapping[str, float]], None] = lambda epoch, figures: None
    exports: Path | None = None


@dataclass(frozen=True)
class Fitted:
    """The outcome of one fit.

    Attributes:
        answer: Given the positions of held-out examples, gives arrays with a row for each. Under the keys `model`,
            `baseline/<name>`, `lead/<seconds>` and `grid/<question>/<probe>` they are probabilities of the
            predictor's classes; `embedding/<clip>` holds vectors. `ceiling/<name>` and `without/<stream>` hold
            probabilities too, and `silent/<key>` marks the rows of any of them that are no answer. `detail/<name>`,
            `watch/<name>` and `timeline/...` are as in `Results`; see `training.lanes`.
        chosen: What was picked on inner folds, in words.
        curves: A value per epoch, by name.
    """

    predictor: Predictor
    answer: Callable[[Array], dict[str, Array]]
    chosen: str | None = None
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)


class Learner(Protocol):
    """A method with its features at hand. Nothing in it is fitted yet, so every fold can share it."""

    @property
    def features(self) -> int | None:
        """How many numbers describe an example, if there is such a number."""

    @property
    def missing(self) -> Mapping[str, float]:
        """The share of the examples' input that is missing, by stream."""

    def fit(self, rows: Array, context: FitContext) -> Fitted:
        """Fit a new predictor to the examples at these positions, and to nothing else."""


class Method(Protocol):
    """The settings of an experiment, as a frozen dataclass."""

    @property
    def label(self) -> str:
        """The configured probe or model, in a word or two."""

    @property
    def tasks(self) -> tuple[str, ...]:
        """The names of the tasks that it can learn."""

    def sources(self, usual: Mapping[str, Source]) -> Mapping[str, Source]:
        """The tracks that it wants, by name, given the usual extractor of each stream."""

    def prepare(self, problem: Problem) -> Learner:
        """Extract whatever the problem needs."""
