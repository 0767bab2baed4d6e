"""Small diaries and recordings with a known routine, and a way to fit them without the command line."""

from datetime import datetime
from pathlib import Path

import numpy as np

from anticipation.core import Interval, Recording
from anticipation.data.examples import Task, make_examples
from anticipation.features.store import FeatureStore
from anticipation.training.method import FitContext, Problem
from tests.corpus import write_table

CYCLE = ("walk", "sit", "read", "stand")
NEXT_ACTIVITY = Task("next_activity")


def diary(activities, step=3600.0, name="home", started_at=datetime(2026, 3, 2), notes=None):
    spans = [
        Interval(number * step, (number + 0.5) * step, activity, notes[number] if notes else {})
        for number, activity in enumerate(activities)
    ]
    return Recording(name, intervals=tuple(spans), started_at=started_at)


def problem_of(method, recordings, task=NEXT_ACTIVITY, usual=None, cache=Path()):
    store = FeatureStore(recordings, method.sources(usual or {}), cache)
    return Problem(recordings, task, make_examples(recordings, task)[0], store)


def fit(method, problem, rows=None):
    rows = np.arange(len(problem.examples)) if rows is None else rows
    return method.prepare(problem).fit(rows, FitContext(0, Path()))


def write_routine(root, people=4, rounds=3):
    """Everyone goes through CYCLE, 6 s an activity with 3 s between, and `pose` shows it. Gives the manifest."""
    root.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        order = (person + np.arange(rounds * len(CYCLE))) % len(CYCLE)
        labels = [(9 * index + 3, 9 * index + 9, CYCLE[number]) for index, number in enumerate(order)]
        write_table(root / f"labels{person}.csv", "start,end,activity", labels)
        times = np.arange(9 * len(order) * 5) / 5
        shown = np.eye(len(CYCLE))[order[(times // 9).astype(int)]] * (times % 9 >= 3)[:, None]
        np.savez(root / f"pose{person}.npz", time=times, values=shown + random.normal(0, 0.2, shown.shape))
        fold = "test" if person == people - 1 else "train"
        rows.append(
            [f"day{person}", f"p{person}", fold, "2026-03-02 10:59:20", f"labels{person}.csv", f"pose{person}.npz"]
        )
    for name, listed in {"recordings": rows, "train": rows[:-1], "test": rows[-1:]}.items():
        write_table(root / f"{name}.csv", "recording,subject,fold,started_at,labels,pose", listed)
    return root / "recordings.csv"
