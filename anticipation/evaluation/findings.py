"""The figures that follow from a method's `details`: what a threshold lets through, and how early answers came."""

from typing import Any

import numpy as np

from anticipation.core import Array
from anticipation.evaluation.outcomes import MODEL, NO_ANSWER, Outcomes, within_top
from anticipation.evaluation.results import Results

_CURVE = np.arange(21) / 20


def findings(results: Results, outcomes: Outcomes) -> dict[str, Any]:
    """The keys `decisions` and `notice` of `metrics.json`, as far as the method gave their details."""
    found = {}
    if "threshold" in results.details:
        found["decisions"] = _decisions(outcomes, float(results.details["threshold"][0]))
    if len(notice := right_notices(results, outcomes)):
        low, median, high = np.quantile(notice, [0.25, 0.5, 0.75]).tolist()
        found["notice"] = {"answers": len(notice), "median": median, "quartiles": [low, high]}
    return found


def right_notices(results: Results, outcomes: Outcomes) -> Array:
    """How many seconds before its onset each right answer was given."""
    if "notice" not in results.details:
        return np.empty(0)
    return results.details["notice"][outcomes.answers[MODEL]["predicted"] == outcomes.truth]


def _decisions(outcomes: Outcomes, threshold: float) -> dict[str, Any]:
    model = outcomes.answers[MODEL]
    right, ceilings = (
        within_top(model, 1),
        {name: within_top(one, 1) for name, one in outcomes.under("ceiling").items()},
    )
    confidence = np.where(model["predicted"] == NO_ANSWER, np.float32(-1), model["confidence"])

    def passing(level: float, rows: Array | slice = slice(None)) -> dict[str, Any]:
        decided = confidence[rows] >= np.float32(level)
        hits = right[rows][decided].sum()
        return {
            "coverage": float(decided.mean()),
            "accuracy_when_decided": float(hits / decided.sum()) if decided.any() else None,
            "decided_and_right": float(hits / len(decided)),
        }

    def part(rows: Array) -> dict[str, Any]:
        upper = {name: float(hits[rows].mean()) for name, hits in ceilings.items()}
        return {
            "examples": len(rows),
            "accuracy": float(right[rows].mean()),
            **passing(threshold, rows),
            "ceilings": upper,
        }

    order = np.argsort(outcomes.truth, kind="stable")
    targets, firsts = np.unique(outcomes.truth[order], return_index=True)
    members = zip(targets, np.split(order, firsts[1:]), strict=True)
    return {
        "threshold": threshold,
        **part(order),
        "highest_probability": float(model["confidence"].max()),
        "per_target": {outcomes.classes[target]: part(rows) for target, rows in members},
        "curve": [{"threshold": level, **passing(level)} for level in np.union1d(_CURVE, threshold).tolist()],
    }
