"""The lanes of a report's timeline, in the form in which `Fitted.answer` gives them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from anticipation.core import Array
from anticipation.training.method import Problem


def lane(name: str, spans: ArrayLike, activities: Array | Sequence[str]) -> dict[str, Array]:
    """One lane, from spans of shape (n, 2) and their activities."""
    return {
        f"timeline/{name}/spans": np.array(spans, np.float64).reshape(-1, 2),
        f"timeline/{name}/activities": np.array(activities, str),
    }


def true_lane(problem: Problem, rows: Array) -> tuple[str, dict[str, Array]]:
    """The recording that has the most of these examples, and a timeline that so far holds its labels."""
    [(name, _)] = Counter(problem.examples[row].recording for row in rows).most_common(1)
    intervals = problem.store.recordings[name].intervals
    spans, activities = [(entry.start, entry.end) for entry in intervals], [entry.activity for entry in intervals]
    return name, {"timeline/recording": np.array(name), **lane("truth", spans, activities)}
