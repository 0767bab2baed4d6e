"""Fitting a fresh model for every fold, and collecting its answers on what was held out."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from anticipation.core import Array, Example
from anticipation.data.splits import Fold, Split
from anticipation.evaluation import baselines
from anticipation.evaluation.results import Results, Setup, Timeline
from anticipation.files import published
from anticipation.training.method import FitContext, Learner

_PROBABILITIES = ("model", "baseline", "lead", "grid", "ceiling")


@dataclass(frozen=True)
class FoldOutcome:
    """What `Fitted` gave for one fold, with probabilities widened to every class of the data set."""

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
        answers = dict(stored)
    chosen, curves = json.loads(answers.pop("notes").item())
    return FoldOutcome(answers, chosen, curves)


def _fit_and_answer(learner: Learner, examples: Sequence[Example], fold: Fold, context: FitContext) -> FoldOutcome:
    classes, labels = np.unique([example.label for example in examples], return_inverse=True)
    times = np.array([example.time for example in examples])
    fitted = learner.fit(fold.train, context)
    answers = fitted.answer(fold.test)
    # A class that training never saw can only be missed, and one that is never an answer cannot be right.
    known = np.isin(fitted.predictor.classes, classes)
    columns = np.searchsorted(classes, np.array(fitted.predictor.classes)[known])
    for key, values in answers.items():
        if key.split("/")[0] in _PROBABILITIES:
            answers[key] = np.zeros((len(fold.test), len(classes)))
            answers[key][:, columns] = values[:, known]
    for key in [key for key in answers if key.startswith("silent/")]:
        answers[key.removeprefix("silent/")][answers.pop(key)] = 0
    training = labels[fold.train], len(classes)
    answers["baseline/commonest"] = baselines.commonest(*training, len(fold.test))
    answers["baseline/elapsed_time"] = baselines.elapsed_time(times[fold.train], *training, times[fold.test])
    return FoldOutcome(answers, fitted.chosen, fitted.curves)


def pool_folds(setup: Setup, examples: Sequence[Example], split: Split, outcomes: Sequence[FoldOutcome]) -> Results:
    """Put the folds' held-out examples back in the data set's order."""
    held_out = np.concatenate([fold.test for fold in split.folds])
    order = np.argsort(held_out)
    rows = held_out[order]

    def pooled(key: str) -> Array:
        return np.concatenate([outcome.answers[key] for outcome in outcomes])[order]

    def under(prefix: str, take: Callable[[str], Array] = pooled) -> dict[str, Array]:
        return {key.removeprefix(prefix): take(key) for key in outcomes[0].answers if key.startswith(prefix)}

    by_fold = {fold.name: outcome for fold, outcome in zip(split.folds, outcomes, strict=True)}
    folds = np.repeat(list(by_fold), [len(fold.test) for fold in split.folds])[order].tolist()
    references, first = under("baseline/"), by_fold[folds[0]].answers.__getitem__
    return Results(
        setup,
        tuple(sorted({example.label for example in examples})),
        [examples[row] for row in rows],
        split.groups[rows].tolist(),
        folds,
        pooled("model"),
        {name: references[name] for name in ("commonest", "elapsed_time")} | references,
        {float(lead): values for lead, values in under("lead/").items()},
        {question: grid for question in ("prediction", "classification") if (grid := under(f"grid/{question}/"))},
        {name: outcome.chosen for name, outcome in by_fold.items() if outcome.chosen},
        {name: outcome.curves for name, outcome in by_fold.items() if outcome.curves},
        under("embedding/", first),
        under("ceiling/"),
        under("detail/"),
        _timeline(under("timeline/", first)),
    )


def _timeline(parts: Mapping[str, Array]) -> Timeline | None:
    names = [key.removesuffix("/spans") for key in parts if key.endswith("/spans")]
    lanes = {name: (parts[f"{name}/spans"], parts[f"{name}/activities"]) for name in names}
    return Timeline(str(parts["recording"]), lanes) if lanes else None
