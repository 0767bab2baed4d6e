"""Generated results, for testing what is made of them."""

import numpy as np

from anticipation.core import Example
from anticipation.evaluation.results import Results, Setup

AWKWARD = ("<script>alert(1)</script>", "=1+1", "$x$", "[red]", 'say "a, b"', "歩く")
PROBES = ["svm_linear", "svm_rbf", *(f"knn_{k}_{w}" for w in ("uniform", "distance") for k in (1, 3, 5, 7, 9))]


def make_results(classes=("eat", "read", "sit", "walk"), examples=120, groups=8, skill=1.5, full=False, **setup):
    """The same examples for every seed and skill. `full` adds all that is optional."""
    truth = np.random.default_rng(0).integers(len(classes), size=examples)
    rng = np.random.default_rng([setup.get("seed", 0), int(100 * skill)])

    def guess(skill):
        weights = np.exp(rng.normal(size=(examples, len(classes))) + skill * np.eye(len(classes))[truth])
        return weights / weights.sum(axis=1, keepdims=True)

    folds = [str(row % groups % 2) for row in range(examples)]
    probabilities = guess(skill)
    optional = {
        "baselines": {"commonest": guess(0), "elapsed_time": guess(4), "raw_features": guess(0.3)},
        "leads": {0.0: probabilities, 1.0: guess(skill / 2)},
        "grid": {question: {probe: guess(skill) for probe in PROBES} for question in ("prediction", "classification")},
        "chosen": dict.fromkeys(folds, "svm_rbf"),
        "curves": {fold: {"train_loss": [1.0, 0.5], "val_loss": [1.1, 0.7]} for fold in folds},
        "embeddings": {clip: rng.normal(size=(folds.count("0"), 6)) for clip in ("unknown", "activity")},
    }
    usual = {
        "experiment": "siamese_cnn",
        "predictor": "svm_rbf",
        "data": "demo",
        "data_id": "0123456789",
        "generated": True,
        "task": "transition",
        "lead": 0.0,
        "modalities": ("video", "acceleration"),
        "features": 7420,
        "split": "subject",
        "unit": "subject",
        "seed": 0,
    }
    return Results(
        Setup(**usual | setup),
        tuple(classes),
        [Example(f"r{row % groups}", row + 0.999999, classes[label], row + 1.0) for row, label in enumerate(truth)],
        [f"s{row % groups}" for row in range(examples)],
        folds,
        probabilities,
        **optional if full else {},
    )
