"""The scores of held-out answers, as the plain values that `metrics.json` holds."""

from typing import Any

import numpy as np

from anticipation.core import Array
from anticipation.evaluation.outcomes import MODEL, NO_ANSWER, Outcomes, within_top
from anticipation.evaluation.uncertainty import LEVEL, Resampler

SCORES = (
    "accuracy",
    "balanced_accuracy",
    "top_k_accuracy",
    "mean_top_k_recall",
    "macro_f1",
    "log_loss",
    "calibration_error",
)
CALIBRATION_BINS = 10
CONFUSION_CLASSES = 24
MANY_CLASSES = 10
# One confident miss, or one activity that a fold never trained on, would otherwise make the log loss infinite.
PROBABILITY_FLOOR = 1e-7


class Scorer:
    """Scores any of the answers to one set of examples.

    Args:
        unit: What the groups are. A single group cannot be resampled, so its examples are.

    Attributes:
        top_k: The k of the top-k scores.
        headline: The score to lead with.
    """

    def __init__(self, outcomes: Outcomes, unit: str, task: str) -> None:
        self._outcomes = outcomes
        self.examples = len(np.unique(outcomes.examples))
        alone = unit != "example" and bool((outcomes.groups == outcomes.groups[0]).all())
        units = outcomes.examples if alone or unit == "example" else outcomes.groups
        self._resampler = Resampler(units, outcomes.truth, self.examples)
        self.resampled = {"unit": "example" if alone else unit, "count": self._resampler.groups, "level": LEVEL}
        classes = len(outcomes.classes)
        self.top_k = 5 if classes >= MANY_CLASSES else max(1, min(3, classes - 1))
        self.headline = "mean_top_k_recall" if classes >= MANY_CLASSES and task != "recognition" else "accuracy"

    def shares(self, answers: Array) -> dict[str, Any]:
        """The four scores that count hits, and under `intervals` their intervals."""
        hits = self._hits(answers)
        return {
            **{name: self._resampler.mean(*hits[name]) for name in hits},
            "intervals": {name: self._resampler.share_interval(*hits[name]) for name in hits},
        }

    def compare(self, ours: Array, theirs: Array) -> dict[str, Any]:
        """Paired tests of the headline score and of top-1 accuracy."""
        our_hits, their_hits = self._hits(ours), self._hits(theirs)
        return {
            name: self._resampler.compare(our_hits[name][0], *their_hits[name])
            for name in dict.fromkeys([self.headline, "accuracy"])
        }

    def scores(self, answers: Array) -> dict[str, Any]:
        """Every score of one predictor."""
        shares = self.shares(answers)
        intervals = shares.pop("intervals")
        return {**shares, **quality(answers, self._outcomes.truth), "intervals": intervals}

    def overview(self) -> dict[str, Any]:
        """The model's scores, and each baseline's with the paired tests of the model against it."""
        model = self._outcomes.answers[MODEL]
        return {
            "examples": self.examples,
            **self.scores(model),
            "unanswered": float(np.mean(model["predicted"] == NO_ANSWER)),
            "top_k": self.top_k,
            "headline": self.headline,
            "resampled": self.resampled,
            "baselines": {
                name: {**self.scores(answers), "model_gain": self.compare(model, answers)}
                for name, answers in self._outcomes.under("baseline").items()
            },
            "ceilings": {name: self.scores(answers) for name, answers in self._outcomes.under("ceiling").items()},
        }

    def details(self) -> dict[str, Any]:
        """The model's scores by class, confidence and lead and without each stream, and those of the grid of probes."""
        model = self._outcomes.answers[MODEL]
        return {
            "per_class": self._per_class(model),
            "reliability": reliability(model["confidence"], within_top(model, 1)),
            "leads": [
                {"lead": float(lead), **self.shares(answers)} for lead, answers in self._outcomes.under("lead").items()
            ],
            "grid": self.grid(),
            "without": {
                name: {**self.shares(answers), "model_gain": self.compare(model, answers)}
                for name, answers in self._outcomes.under("without").items()
            },
        }

    def grid(self) -> dict[str, dict[str, Any]]:
        """The scores of every probe, by question and then by probe."""
        grid: dict[str, dict[str, Any]] = {}
        for name, answers in self._outcomes.under("grid").items():
            question, probe = name.split("/", 1)
            grid.setdefault(question, {})[probe] = self.shares(answers)
        return grid

    def _hits(self, answers: Array) -> dict[str, tuple[Array, bool]]:
        first, among = within_top(answers, 1), within_top(answers, self.top_k)
        return {
            "accuracy": (first, False),
            "balanced_accuracy": (first, True),
            "top_k_accuracy": (among, False),
            "mean_top_k_recall": (among, True),
        }

    def _per_class(self, answers: Array) -> dict[str, Any]:
        truth, classes = self._outcomes.truth, self._outcomes.classes
        support = np.bincount(truth, minlength=len(classes))
        named = np.bincount(_named(answers), minlength=len(classes))
        right = np.bincount(truth, within_top(answers, 1), minlength=len(classes))
        among = np.bincount(truth, within_top(answers, self.top_k), minlength=len(classes))
        return {
            name: {
                "examples": int(support[index]),
                "recall": _ratio(right[index], support[index]),
                "top_k_recall": _ratio(among[index], support[index]),
                "precision": _ratio(right[index], named[index]),
                "f1": _ratio(2 * right[index], support[index] + named[index]),
            }
            for index, name in enumerate(classes)
        }


def quality(answers: Array, truth: Array) -> dict[str, float]:
    """Macro F1, log loss and calibration error: the scores that do more than count hits.

    The tests hold these equal to torchmetrics', whose import alone takes several times as long as a whole report.
    """
    mentions = np.bincount(np.concatenate([truth, _named(answers)]))
    right = np.bincount(truth, within_top(answers, 1), minlength=len(mentions))
    likelihood = np.maximum(answers["truth_probability"].astype(np.float64), PROBABILITY_FLOOR)
    return {
        "macro_f1": float(np.mean(2 * right[mentions > 0] / mentions[mentions > 0])),
        "log_loss": float(-np.log(likelihood).mean()),
        "calibration_error": calibration_error(answers["confidence"], within_top(answers, 1)),
    }


def accuracy_by(parts: Array, answers: Array) -> dict[str, Any]:
    """The count and top-1 accuracy of each part, such as each subject or each fold."""
    names, codes, counts = np.unique(parts, return_inverse=True, return_counts=True)
    right = np.bincount(codes, within_top(answers, 1))
    return {
        str(name): {"examples": int(count), "accuracy": float(hits / count)}
        for name, count, hits in zip(names, counts, right, strict=True)
    }


def confusion(outcomes: Outcomes) -> tuple[list[str], Array]:
    """Class names, commonest first, and the model's counts by true (rows) and predicted class (columns).

    A class that is neither true nor predicted is left out. Past `CONFUSION_CLASSES`, the rarest share the last place.
    `(no answer)` follows them all, if there is such an example.
    """
    predicted = outcomes.answers[MODEL]["predicted"]
    support = np.bincount(outcomes.truth, minlength=len(outcomes.classes))
    used = np.union1d(outcomes.truth, _named(outcomes.answers[MODEL]))
    used = used[np.argsort(-support[used], kind="stable")]
    names = [outcomes.classes[index] for index in used]
    if len(names) > CONFUSION_CLASSES:
        names[CONFUSION_CLASSES - 1 :] = [f"({len(names) - CONFUSION_CLASSES + 1:,} rarer activities)"]
    place = np.full(len(outcomes.classes) + 1, len(names))
    place[used] = np.minimum(np.arange(len(used)), len(names) - 1)
    if NO_ANSWER in predicted:
        names.append("(no answer)")
    counts = np.bincount(place[outcomes.truth] * len(names) + place[predicted], minlength=len(names) ** 2)
    return names, counts.reshape(len(names), len(names))


def _named(answers: Array) -> Array:
    return answers["predicted"][answers["predicted"] != NO_ANSWER]


def calibration_error(confidence: Array, hits: Array) -> float:
    """The mean gap between the probabilities stated and how often they came true, over the bands of `reliability`."""
    bands = reliability(confidence, hits)
    return sum(band["examples"] * abs(band["accuracy"] - band["confidence"]) for band in bands) / len(hits)


def reliability(confidence: Array, hits: Array) -> list[dict[str, float]]:
    """For each band of probability that was used: the mean stated, and the share that came true."""
    confidence = confidence.astype(np.float64)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts, stated, right = np.bincount(bins), np.bincount(bins, confidence), np.bincount(bins, hits)
    return [
        {"confidence": float(stated[i] / count), "accuracy": float(right[i] / count), "examples": int(count)}
        for i, count in enumerate(counts)
        if count
    ]


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
