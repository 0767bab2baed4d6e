"""Fitting a fresh model for every fold, and collecting its answers on what was held out."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from anticipation.core import Array, Example, Seconds
from anticipation.data.benchmark import Benchmark
from anticipation.data.examples import cut_off
from anticipation.data.splits import Fold, Split
from anticipation.evaluation import baselines
from anticipation.evaluation.results import Results, Setup, Timeline
from anticipation.files import published
from anticipation.training.method import FitContext, Learner

_PROBABILITIES = ("model", "baseline", "lead", "grid", "ceiling", "without")

_Key = TypeVar("_Key")


class _OnDemand(Mapping[_Key, Array]):
    """Arrays that are fetched each time, since all of them together may not fit in memory.

    Args:
        names: For each key, the name under which `fetch` finds its array.
    """

    def __init__(self, names: Mapping[_Key, str], fetch: Callable[[str], Array]) -> None:
        self._names, self._fetch = names, fetch

    def __getitem__(self, key: _Key) -> Array:
        return self._fetch(self._names[key])

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class FoldOutcome:
    """What `Fitted` gave for one fold, with probabilities in float32 and widened to every class of the data set."""

    answers: Mapping[str, Array]
    chosen: str | None
    curves: Mapping[str, Sequence[float]]


def run_fold(learner: Learner, examples: Sequence[Example], fold: Fold, context: FitContext) -> FoldOutcome:
    """Fit and answer one fold, unless an interrupted run already did."""
    path = context.workspace.with_name(f"{context.workspace.name}.npz")
    if not path.exists():
        outcome = _fit_and_answer(learner, examples, fold, context)
        with published(path) as temporary:
            np.savez(temporary, notes=json.dumps([outcome.chosen, outcome.curves]), **outcome.answers)  # type: ignore[arg-type]
        shutil.rmtree(context.workspace, ignore_errors=True)
    with np.load(path) as stored:
        names = {name: name for name in stored if name != "notes"}
        chosen, curves = json.loads(stored["notes"].item())
    return FoldOutcome(_OnDemand(names, partial(_stored_array, path)), chosen, curves)


def _stored_array(path: Path, name: str) -> Array:
    with np.load(path) as stored:
        values: Array = stored[name]
    return values


def _fit_and_answer(learner: Learner, examples: Sequence[Example], fold: Fold, context: FitContext) -> FoldOutcome:
    classes, labels = np.unique([example.label for example in examples], return_inverse=True)
    times = np.array([example.time for example in examples])
    fitted = learner.fit(fold.train, context)
    answers = fitted.answer(fold.test)
    # A class that training never saw can only be missed, and one that is never an answer cannot be right.
    places = {name: place for place, name in enumerate(fitted.predictor.classes)}
    columns = np.array([places.get(name, -1) for name in classes.tolist()])
    for key in answers:
        if _holds_probabilities(key):
            answers[key] = np.asarray(answers[key], np.float32).take(columns, axis=1)
            answers[key][:, columns < 0] = 0
    for key in [key for key in answers if key.startswith("silent/")]:
        answers[key.removeprefix("silent/")][answers.pop(key)] = 0
    training = labels[fold.train], len(classes)
    answers["baseline/commonest"] = baselines.commonest(*training, len(fold.test))
    answers["baseline/elapsed_time"] = baselines.elapsed_time(times[fold.train], *training, times[fold.test])
    return FoldOutcome(answers, fitted.chosen, fitted.curves)


def _holds_probabilities(key: str) -> bool:
    return key.split("/")[0] in _PROBABILITIES


def pool_folds(
    setup: Setup,
    examples: Sequence[Example],
    split: Split,
    outcomes: Sequence[FoldOutcome],
    benchmark: Benchmark | None = None,
    first_samples: Mapping[str, Seconds] | None = None,
) -> Results:
    """Put the folds' held-out examples back in the data set's order.

    Args:
        benchmark: If given, whatever was answered before anything was recorded becomes no answer.
        first_samples: When each recording's streams begin, if streams are used.
    """
    held_out = np.concatenate([fold.test for fold in split.folds])
    order = np.argsort(held_out)
    rows = held_out[order]

    asked, classes = [examples[row] for row in rows], sorted({example.label for example in examples})

    def pooled(key: str) -> Array:
        values = np.concatenate([outcome.answers[key] for outcome in outcomes])[order]
        if benchmark and _holds_probabilities(key):
            lead = float(key.removeprefix("lead/")) if key.startswith("lead/") else setup.lead
            values[[cut_off(one.onset, lead) < (first_samples or {}).get(one.recording, 0) for one in asked]] = 0
        return values

    def names(prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): key for key in outcomes[0].answers if key.startswith(prefix)}

    def under(prefix: str, take: Callable[[str], Array] = pooled) -> Mapping[str, Array]:
        return _OnDemand(names(prefix), take)

    by_fold = {fold.name: outcome for fold, outcome in zip(split.folds, outcomes, strict=True)}
    folds = np.repeat(list(by_fold), [len(fold.test) for fold in split.folds])[order].tolist()
    references, first = names("baseline/"), by_fold[folds[0]].answers.__getitem__
    return Results(
        setup,
        tuple(classes),
        asked,
        split.groups[rows].tolist(),
        folds,
        pooled("model"),
        _OnDemand({name: references[name] for name in ("commonest", "elapsed_time")} | references, pooled),
        _OnDemand({float(lead): key for lead, key in names("lead/").items()}, pooled),
        {question: grid for question in ("prediction", "classification") if (grid := under(f"grid/{question}/"))},
        {name: outcome.chosen for name, outcome in by_fold.items() if outcome.chosen},
        {name: outcome.curves for name, outcome in by_fold.items() if outcome.curves},
        dict(under("embedding/", first)),
        under("ceiling/"),
        dict(under("detail/")),
        _timeline(under("timeline/", first)),
        benchmark,
        {fold.name: np.isin(classes, [examples[row].label for row in fold.train]) for fold in split.folds if benchmark},
        under("without/"),
        dict(under("watch/", lambda key: np.concatenate([outcome.answers[key] for outcome in outcomes]))),
    )


def _timeline(parts: Mapping[str, Array]) -> Timeline | None:
    names = [key.removesuffix("/spans") for key in parts if key.endswith("/spans")]
    lanes = {name: (parts[f"{name}/spans"], parts[f"{name}/activities"]) for name in names}
    return Timeline(str(parts["recording"]), lanes) if lanes else None
