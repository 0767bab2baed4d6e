"""What one cross-validation found, before any of it is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from anticipation.core import Array, Example, Seconds
from anticipation.data.benchmark import Benchmark


@dataclass(frozen=True, slots=True)
class Setup:
    """What was run on which data.

    Attributes:
        experiment: Such as `siamese_cnn`.
        predictor: The configured probe or model in words, such as `svm_rbf` or `auto`.
        data: The data set's name, for people.
        data_id: Equal for runs on the same recordings and labels, however they are split.
        generated: Whether the data are generated, so that scores show only that the code runs.
        features: How many numbers describe one example, where the method has such a number.
        split: The split that was used, never `auto`.
        unit: What `Results.groups` name: `subject`, `recording` or `example`.
        settings: The whole configuration with flat, dotted keys, less `seed` and whatever only says where or how
            fast the work is done (paths, logger, devices).
        dropped: How many examples were left out, by reason.
        missing: The share of the examples' input that is missing, by stream.
    """

    experiment: str
    predictor: str
    data: str
    data_id: str
    generated: bool
    task: str
    lead: Seconds
    modalities: tuple[str, ...]
    features: int | None
    split: str
    unit: str
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    missing: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Timeline:
    """Lanes by name, such as `truth` and `predicted`: each has spans of shape (n, 2) and their n activities."""

    recording: str
    lanes: Mapping[str, tuple[Array, Array]]


@dataclass(frozen=True, slots=True)
class Results:
    """Held-out probabilities, each of shape (examples, classes) and in the order of `examples`.

    A row of zeros is no answer, which every score counts as a miss. After a cross-validation the mappings read each
    array from the run's `work` folder when it is asked for, so take them one at a time.

    Attributes:
        groups: The independent unit of each example, which intervals and tests resample.
        folds: The fold in which each example was held out.
        baselines: By name: `commonest`, `elapsed_time`, `raw_features`, or a method's own.
        leads: The same fitted models asked at other leads. Empty for tasks without a lead.
        grid: Every probe, by question (`prediction` or `classification`) and then by name (`svm_linear`,
            `svm_rbf`, `knn_5_distance`). Descriptive: nothing is chosen from it.
        chosen: What was picked on inner folds, in words, by fold.
        curves: Training curves by fold and then by name (`train_loss`, `val_loss`, ...), a value per epoch.
        embeddings: Of the first fold's held-out examples, in their order: `unknown` and `activity`, each (n, d).
        ceilings: The same method given what it cannot have in use, such as `true_tags`. They are never the result.
        details: A number per example. `threshold` is the probability from which its answer counts as decided, and
            `notice` how long before the onset that answer was given. Each brings its own figures and section.
        timeline: One held-out recording, to be drawn.
        benchmark: The protocol to score by as well, if any.
        trained: By fold, which of the classes it trained on. Given with a benchmark.
        without: The same fitted models, asked without each stream.
        watch: What a forecaster said at evenly spaced held-out moments; see `training.watching`.
    """

    setup: Setup
    classes: tuple[str, ...]
    examples: Sequence[Example]
    groups: Sequence[str]
    folds: Sequence[str]
    probabilities: Array
    baselines: Mapping[str, Array] = field(default_factory=dict)
    leads: Mapping[Seconds, Array] = field(default_factory=dict)
    grid: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)
    curves: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    embeddings: Mapping[str, Array] = field(default_factory=dict)
    ceilings: Mapping[str, Array] = field(default_factory=dict)
    details: Mapping[str, Array] = field(default_factory=dict)
    timeline: Timeline | None = None
    benchmark: Benchmark | None = None
    trained: Mapping[str, Array] = field(default_factory=dict)
    without: Mapping[str, Array] = field(default_factory=dict)
    watch: Mapping[str, Array] = field(default_factory=dict)
