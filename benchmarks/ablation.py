"""What each part of the forecaster is worth: its held-out accuracy on real data with that part taken out.

usage: python -m benchmarks.ablation [--seeds N]
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from anticipation.data.datasets import folder, hapt
from anticipation.data.examples import Task
from anticipation.evaluation.experiment import Experiment, Job, open_store
from anticipation.predictors.perception import Perception
from anticipation.training import forecaster, foresight, perception
from anticipation.training.method import FitContext
from benchmarks.harness import real_data

TRAINER = {"max_epochs": 20, "accelerator": "cpu"}


def blanked(columns: Callable[[Perception], slice]) -> AbstractContextManager[Any]:
    """Hide some of the features from the networks and trees that look ahead."""
    describe = Perception.describe

    def without(self: Perception, *arguments: Any) -> tuple[np.ndarray, Any]:
        features, state = describe(self, *arguments)
        features[:, columns(self)] = 0
        return features, state

    return patch.object(Perception, "describe", without)


PARTS = {
    "nothing": nullcontext,
    "history": lambda: blanked(lambda seen: slice(seen.widths[0], seen.widths[0] + seen.history.width)),
    "streams' memories": lambda: blanked(lambda seen: slice(seen.widths[0])),
    "trees": lambda: patch.object(foresight, "_TREE_WEIGHTS", (0.0,)),
    "networks": lambda: patch.object(foresight, "_TREE_WEIGHTS", (1000.0,)),
    "dropping streams": lambda: patch.object(foresight.Foresight, "_views", lambda self, tracks: [(tracks, 1.0)]),
    "hindsight": lambda: patch.object(perception, "_HINDSIGHT_STEPS", 0),
}


def jobs(cache: Path) -> Iterator[tuple[str, Job, forecaster.ForecasterMethod]]:
    """Each manifest of each data set."""
    root, onset = real_data(), Task("onset", lead=1.0)
    sets = [("Ordóñez", folder(root / f"ordonez/house_{house}.csv"), Task("next_activity")) for house in "ab"]
    sets += [("HAPT", hapt(root / "hapt", cache, "", ""), onset)]
    sets += [("50 Salads", folder(root / f"salads/split{split}.csv"), onset) for split in range(1, 6)]
    for name, data, task in sets:
        method = forecaster.ForecasterMethod(task.name)
        yield name, Job(Experiment(name, data, task, method), open_store(data, method, None, None, cache)), method


def main() -> None:
    """Print top-1 accuracy and log loss for each data set and part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    seeds, scores = range(parser.parse_args().seeds), {}
    # The outlook plays no part in these scores, so next to no time is spent on it.
    hasty = patch.multiple(
        foresight, WATCHED_MOMENTS=10, unreported=lambda context: replace(context, trainer=TRAINER | {"max_epochs": 1})
    )
    with TemporaryDirectory() as scratch, hasty, patch.object(forecaster, "watch", return_value={}):
        for name, job, method in jobs(Path(scratch)):
            learner = method.prepare(job.problem)
            for seed, fold in product(seeds, job.split.folds):
                labels, usual = np.array([job.problem.examples[row].label for row in fold.test]), None
                for part, taken_out in PARTS.items():
                    # Only hindsight changes the recognizers, so the other fits share them.
                    shared = usual and part != "hindsight"
                    reuse = patch.object(forecaster, "fit_perception", return_value=usual) if shared else nullcontext()
                    with TemporaryDirectory() as work, taken_out(), reuse:
                        fitted = learner.fit(fold.train, FitContext(seed, Path(work), TRAINER))
                        answers = fitted.answer(fold.test)["model"]
                    usual, right = usual or fitted.predictor.perception, labels[:, None] == fitted.predictor.classes
                    hits, stated = right[np.arange(len(labels)), answers.argmax(axis=1)], (answers * right).sum(axis=1)
                    scores.setdefault((name, part), []).extend(zip(hits, -np.log(stated.clip(1e-7)), strict=True))
    for (name, part), pairs in scores.items():
        accuracy, loss = np.mean(pairs, axis=0)
        print(f"{name:10} without {part:18} {accuracy:6.1%}  log loss {loss:.3f}")


if __name__ == "__main__":
    main()
