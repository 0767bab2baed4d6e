"""Probabilities boiled down to the few numbers per example that every score needs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from anticipation.core import Array, Example
from anticipation.evaluation.results import Results

MODEL = "model"
NO_ANSWER = -1
OUTCOME = np.dtype(
    [("predicted", "i4"), ("confidence", "f4"), ("truth_probability", "f4"), ("ahead", "i4"), ("tied", "i4")]
)
"""One answer. `ahead` classes rank before the true one, which shares the next `tied` places with its equals.

Where there was none, `predicted` is `NO_ANSWER`, no k reaches the true class, and its probability is that of a guess.
"""

_CELLS_PER_PASS = 1 << 18
_NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, slots=True)
class Outcomes:
    """How every predictor of a run answered its held-out examples. Arrays have shape (examples,).

    Attributes:
        truth: Indices into `classes`.
        examples: A text per example that is the same in every run on the same data.
        answers: `OUTCOME` arrays under `model`, `baseline/NAME`, `ceiling/NAME`, `lead/SECONDS`,
            `without/STREAM` and `grid/QUESTION/PROBE`.
    """

    classes: tuple[str, ...]
    truth: Array
    examples: Array
    groups: Array
    answers: Mapping[str, Array]

    def under(self, prefix: str) -> dict[str, Array]:
        """The answers whose names begin with `prefix/`, by the rest of their names."""
        start = f"{prefix}/"
        return {name.removeprefix(start): answer for name, answer in self.answers.items() if name.startswith(start)}


def outcomes_of(results: Results) -> Outcomes:
    """Judge the model, its baselines, its other leads and its grid of probes."""
    index = {name: position for position, name in enumerate(results.classes)}
    truth = np.array([index[example.label] for example in results.examples], dtype=np.int32)
    own = np.arange(len(index))
    return Outcomes(
        classes=tuple(results.classes),
        truth=truth,
        examples=np.array(list(_identities(results.examples))),
        groups=np.array(results.groups, dtype=str),
        answers={
            name: miss_untrained(judge(values, truth), results, truth, own)
            for name, values in probabilities_of(results)
        },
    )


def probabilities_of(results: Results, *kinds: str) -> Iterator[tuple[str, Array]]:
    """Yield the model's array, then those of these kinds or of all, under their names in `Outcomes.answers`."""
    yield MODEL, results.probabilities
    families: dict[str, Mapping[Any, Array]] = {
        "baseline": results.baselines,
        "ceiling": results.ceilings,
        "lead": results.leads,
        "without": results.without,
        **{f"grid/{question}": probes for question, probes in results.grid.items()},
    }
    for kind, family in families.items():
        if not kinds or kind in kinds:
            for name in sorted(family) if kind == "lead" else family:
                yield f"{kind}/{name}", family[name]


def miss_untrained(answers: Array, results: Results, truth: Array, of_class: Array) -> Array:
    """Deny the luck of a tie at zero to whatever the example's fold did not train on, where the results tell.

    Args:
        truth: Indices into the results' classes.
        of_class: What each of those classes counts as in `answers`.
    """
    folds = np.array(results.folds)
    for fold, trained in results.trained.items():
        answers["ahead"][(folds == fold) & ~np.isin(of_class[truth], of_class[trained])] = _NEVER
    return answers


def _identities(examples: Sequence[Example]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for example in examples:
        text = f"{example.recording}|{example.onset:.6f}|{example.time:.6f}|{example.label}"
        yield f"{text}|{seen[text]}" if seen[text] else text
        seen[text] += 1


def judge(probabilities: Array, truth: Array) -> Array:
    """Pick each example's answer and rank its true class, in the float32 that `predictions.csv` holds.

    A seeded draw settles a tie for first place: class order would favour whichever activity sorts first.

    Args:
        probabilities: Shape (examples, classes).
        truth: Shape (examples,).

    Returns:
        An `OUTCOME` array of shape (examples,).
    """
    answers = np.empty(len(truth), OUTCOME)
    draws = np.random.default_rng(0).random(len(truth))
    step = max(1, _CELLS_PER_PASS // probabilities.shape[1])
    for start in range(0, len(truth), step):
        rows = slice(start, start + step)
        _judge_rows(np.asarray(probabilities[rows], np.float32), truth[rows], draws[rows], answers[rows])
    return answers


def _judge_rows(probabilities: Array, truth: Array, draws: Array, answers: Array) -> None:
    confidence = probabilities.max(axis=1)
    if not np.isfinite(confidence).all():
        raise ValueError("Probabilities that are not finite cannot be scored.")
    leaders = probabilities == confidence[:, None]
    counts = np.count_nonzero(leaders, axis=1)
    chosen = np.cumsum(counts) - counts + (draws * counts).astype(int)
    predicted = np.flatnonzero(leaders)[chosen] % probabilities.shape[1]
    own = probabilities[np.arange(len(truth)), truth]
    right = predicted == truth
    lost_draw = (own == confidence) & ~right
    answers["predicted"], answers["confidence"], answers["truth_probability"] = predicted, confidence, own
    answers["ahead"] = np.count_nonzero(probabilities > own[:, None], axis=1) + lost_draw
    answers["tied"] = np.where(right, 1, np.count_nonzero(probabilities == own[:, None], axis=1) - lost_draw)
    answers[confidence == 0] = NO_ANSWER, 0, 1 / probabilities.shape[1], _NEVER, 1


def within_top(answers: Array, k: int) -> Array:
    """Per example, the chance that the true class is among the first `k` when ties fall at random."""
    return np.clip((k - answers["ahead"]) / answers["tied"], 0.0, 1.0)
