"""A benchmark's own scores: class-mean top-5 recall of verbs, nouns and actions, overall and on subsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from anticipation.core import Array
from anticipation.data.benchmark import Benchmark
from anticipation.evaluation.outcomes import MODEL, Outcomes, judge, miss_untrained, probabilities_of, within_top
from anticipation.evaluation.results import Results
from anticipation.evaluation.uncertainty import Resampler

TOP_K = 5
ACTION = "action"
SUBSETS = ("overall", "unseen", "tail")

_ROWS_PER_PASS = 256


@dataclass(frozen=True)
class _Level:
    """One way to name the answer.

    Attributes:
        of_class: Shape (classes,). The number of each activity's verb, of its noun, or its own.
        tail: Shape (classes,). Whether that verb, noun or activity is rare.
    """

    of_class: Array
    tail: Array

    def summed(self, probabilities: Array) -> Array:
        """The score of each verb or noun: the sum over its activities."""
        classes = len(self.of_class)
        members = csr_array((np.ones(classes), (np.arange(classes), self.of_class)))
        starts = range(0, len(probabilities), _ROWS_PER_PASS)
        return np.concatenate([probabilities[start : start + _ROWS_PER_PASS] @ members for start in starts])


def protocol_scores(results: Results, outcomes: Outcomes) -> dict[str, Any]:
    """The key `protocol` of `metrics.json`, if the data set is a benchmark.

    Every table in it is by subset and then by level. A subset that holds no example has None.
    """
    if results.benchmark is None:
        return {}
    levels = _levels(results.benchmark, results.classes)
    unseen = np.array([example.recording in results.benchmark.unseen for example in results.examples])
    cells: dict[tuple[str, str], tuple[Array, Resampler | None]] = {}
    for name, level in levels.items():
        truth = level.of_class[outcomes.truth]
        for subset, rows in zip(SUBSETS, (np.ones_like(unseen), unseen, level.tail[outcomes.truth]), strict=True):
            count = int(rows.sum())
            cells[subset, name] = rows, Resampler(outcomes.groups[rows], truth[rows], count) if count else None

    def table(values: Mapping[tuple[str, str], Any]) -> dict[str, dict[str, Any]]:
        return {subset: {name: values.get((subset, name)) for name in levels} for subset in SUBSETS}

    def scores(key: str, probabilities: Array) -> dict[str, Any]:
        hits = {ACTION: within_top(outcomes.answers[key], TOP_K)}
        for name in levels.keys() - {ACTION}:
            level = levels[name]
            answers = judge(level.summed(probabilities), level.of_class[outcomes.truth])
            hits[name] = within_top(miss_untrained(answers, results, outcomes.truth, level.of_class), TOP_K)
        scored = [(cell, scorer, hits[cell[1]][rows]) for cell, (rows, scorer) in cells.items() if scorer]
        return {
            "recall": table({cell: scorer.mean(values, by_class=True) for cell, scorer, values in scored}),
            "intervals": table({cell: scorer.share_interval(values, by_class=True) for cell, scorer, values in scored}),
        }

    found = {key: scores(key, values) for key, values in probabilities_of(results, "baseline", "lead")}
    return {
        "protocol": {
            "top_k": TOP_K,
            "examples": table({cell: int(rows.sum()) for cell, (rows, _) in cells.items()}),
            **found[MODEL],
            "baselines": {name: found[f"baseline/{name}"] for name in results.baselines},
            "leads": [{"lead": lead, **found[f"lead/{lead}"]} for lead in sorted(results.leads)],
        }
    }


def _levels(benchmark: Benchmark, classes: Sequence[str]) -> dict[str, _Level]:
    levels = {}
    for kind, parts in benchmark.parts.items():
        names = [parts[activity] for activity in classes]
        tail = np.array([name in benchmark.tail[kind] for name in names])
        levels[kind] = _Level(np.unique(names, return_inverse=True)[1], tail)
    rare = np.any([level.tail for level in levels.values()], axis=0)
    return levels | {ACTION: _Level(np.arange(len(classes)), np.asarray(rare))}
