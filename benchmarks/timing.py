"""What the benchmarks share."""

import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np

from anticipation.core import Array


def real_data() -> Path:
    """The folder of real data sets."""
    return Path(os.environ["ANTICIPATION_DATA"])


def best_times(*jobs: Callable[[], object], rounds: int = 2) -> Array:
    """Each job's least time, taking turns so that a busy moment falls on all."""
    spent = np.empty((rounds, len(jobs)))
    for turn, job in np.ndindex(spent.shape):
        start = perf_counter()
        jobs[job]()
        spent[turn, job] = perf_counter() - start
    return spent.min(axis=0)
