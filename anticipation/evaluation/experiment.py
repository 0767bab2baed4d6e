"""One job from start to end: check, extract, cross-validate, report, refit and save."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from anticipation.core import InputError, Seconds
from anticipation.data.benchmark import Benchmark
from anticipation.data.datasets import DataSet
from anticipation.data.examples import Task, make_examples, require_enough, warn_of_absent_activities
from anticipation.data.splits import SplitName, make_split
from anticipation.evaluation.crossvalidation import pool_folds, run_fold
from anticipation.evaluation.results import Results, Setup
from anticipation.evaluation.runs import RunFolder, labels_digest
from anticipation.features.extractor import Extractor
from anticipation.features.sources import Source, choose_streams, usual_source
from anticipation.features.store import FeatureStore
from anticipation.progress import progress_bar
from anticipation.streaming.model import Model
from anticipation.training.method import FitContext, Method, Problem


def open_store(
    data: DataSet,
    method: Method,
    modalities: Sequence[str] | None,
    for_video: Callable[[str], Extractor],
    cache_dir: Path,
) -> FeatureStore:
    """The tracks that a method wants of a data set, with every file checked."""
    usual: dict[str, Source] = {
        name: usual_source(name, data.recordings, for_video) for name in choose_streams(data.recordings, modalities)
    }
    sources = method.sources(usual)
    if not sources:
        raise InputError("This experiment needs a video, a sensor or features, and the data set offers none.")
    return FeatureStore(data.recordings, sources, cache_dir)


@dataclass(frozen=True)
class Experiment:
    """A method on a task of a data set.

    Attributes:
        leads: Other leads at which to score.
        trainer: Arguments for Lightning's `Trainer`.
        pack_backbone: Whether the saved model carries the weights of its image network.
        settings: The flat configuration, for the record.
    """

    name: str
    data: DataSet
    task: Task
    method: Method
    split: SplitName = "auto"
    leads: tuple[Seconds, ...] = ()
    seed: int = 0
    trainer: Mapping[str, Any] = field(default_factory=dict)
    pack_backbone: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.task.name not in self.method.tasks:
            tasks = " or ".join(f"task={name}" for name in self.method.tasks)
            raise InputError(f"The experiment {self.name} cannot learn task={self.task.name}. Use {tasks}.")
        if not all(lead >= 0 for lead in self.leads):
            raise InputError("leads are seconds, 0 or more: a negative lead would see the future.")
        if not 0 <= self.seed < 2**32:
            raise InputError("seed must be a whole number from 0 to 4,294,967,295.")


class Job:
    """An experiment whose examples and folds are known to be usable. Making one starts no long work."""

    def __init__(self, experiment: Experiment, store: FeatureStore) -> None:
        self._experiment = experiment
        recordings, task = experiment.data.recordings, experiment.task
        first_samples = {name: store.extent(name)[0] for name in store.recordings} if store.streams else None
        self._benchmark = experiment.data.benchmark if task.name == Benchmark.task else None
        self._first_samples = first_samples
        examples, self._dropped = make_examples(recordings, task, first_samples, every_label=bool(self._benchmark))
        warn_of_absent_activities(recordings, task)
        require_enough(examples, self._dropped, recordings, task)
        split = make_split(experiment.split, examples, recordings, task, experiment.seed)
        # A benchmark keeps the examples that have nothing to observe. They are scored, but teach nothing.
        self._teaching = np.flatnonzero([not first_samples or e.time >= first_samples[e.recording] for e in examples])
        folds = tuple(replace(fold, train=np.intersect1d(fold.train, self._teaching)) for fold in split.folds)
        if empty := next((fold for fold in folds if not len(fold.train)), None):
            raise InputError(f"No recording that fold {empty.name!r} trains on has a stream. Add some, or set split=.")
        self.split = replace(split, folds=folds)
        scored = task.anticipates and experiment.leads and self.split.folds
        leads = tuple(sorted({float(lead) for lead in (*experiment.leads, task.lead)})) if scored else ()
        self.problem = Problem(recordings, task, examples, store, leads)

    def run(
        self,
        folder: RunFolder,
        on_epoch: Callable[[str, int, Mapping[str, float]], None] = lambda fold, epoch, figures: None,
    ) -> tuple[Results, dict[str, Any]] | None:
        """Fill the folder, and give the held-out results with their metrics unless the split is `none`."""
        experiment, examples = self._experiment, self.problem.examples
        learner = experiment.method.prepare(self.problem)
        with progress_bar("Training", len(self.split.folds) + 1) as advance:

            def context(number: int, name: str, exports: Path | None = None) -> FitContext:
                def report(epoch: int, figures: Mapping[str, float]) -> None:
                    losses = ", ".join(f"{figure} {value:.4f}" for figure, value in figures.items())
                    advance(0, note=f"fold {name}, epoch {epoch + 1}: {losses}")
                    on_epoch(name, epoch, figures)

                advance(number > 0, note=f"fold {name}")
                return FitContext(experiment.seed, folder.work / f"fit-{number}", experiment.trainer, report, exports)

            folds = enumerate(self.split.folds)
            outcomes = [run_fold(learner, examples, fold, context(number, fold.name)) for number, fold in folds]
            scored = None
            if outcomes:
                from anticipation.evaluation.records import write_run

                setup = self._setup(learner.features, learner.missing)
                results = pool_folds(setup, examples, self.split, outcomes, self._benchmark, self._first_samples)
                scored = results, write_run(folder.path, results)
            final = learner.fit(self._teaching, context(len(outcomes), "all", folder.path))
        summary = {"experiment": experiment.name, "data": experiment.data.name, "generated": experiment.data.generated}
        scores = {key: scored[1][key] for key in ("examples", "accuracy", "balanced_accuracy")} if scored else {}
        store = self.problem.store
        model = Model(final.predictor, store.sources, store.levels, experiment.task, summary, scores)
        # An interrupted run may have saved its model and not yet its marker.
        shutil.rmtree(folder.path / "model", ignore_errors=True)
        model.save(folder.path / "model", experiment.pack_backbone)
        return scored

    def _setup(self, features: int | None, missing: Mapping[str, float]) -> Setup:
        experiment = self._experiment
        return Setup(
            experiment=experiment.name,
            predictor=experiment.method.label,
            data=experiment.data.name,
            data_id=labels_digest(experiment.data.recordings),
            generated=experiment.data.generated,
            task=experiment.task.name,
            lead=experiment.task.lead,
            modalities=tuple(self.problem.store.streams),
            features=features,
            split=self.split.name,
            unit=self.split.unit,
            seed=experiment.seed,
            settings=experiment.settings,
            dropped=self._dropped,
            missing=missing,
        )
