"""Naive Bayes against scikit-learn's `CategoricalNB`, and a generated diary of a million entries from file to model."""

from contextlib import closing
from pathlib import Path
from sqlite3 import connect
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat

import numpy as np
import pandas as pd
import polars as pl
from sklearn.naive_bayes import CategoricalNB

from anticipation.data.database import ActivityDatabase
from anticipation.data.database_import import Import, batches
from anticipation.data.datasets import database
from anticipation.data.examples import Task, make_examples
from anticipation.features.store import FeatureStore
from anticipation.training.bayes import BayesMethod, fit_naive_bayes
from anticipation.training.method import FitContext, Problem
from benchmarks.timing import best_times

PEOPLE, ENTRIES, ACTIVITIES = 100, 1_000_000, 10


def one_prediction() -> None:
    random, sizes = np.random.default_rng(0), [3, ACTIVITIES, ACTIVITIES]
    codes, labels = random.integers(sizes, size=(ENTRIES, 3), dtype=np.int32), random.integers(ACTIVITIES, size=ENTRIES)
    ours, theirs, row = fit_naive_bayes(codes, labels, sizes, 1.0), CategoricalNB().fit(codes, labels), codes[:1]
    gap = np.abs(ours.probabilities(codes[:10_000]) - theirs.predict_proba(codes[:10_000])).max()
    quick = min(repeat(lambda: ours.probabilities(row), number=10_000)) / 10_000
    slow = min(repeat(lambda: theirs.predict_proba(row), number=300)) / 300
    print(
        f"One prediction: {quick * 1e6:.2f} µs, CategoricalNB {slow * 1e6:.0f} µs ({slow / quick:.0f}x); gap {gap:.0e}"
    )
    quick, slow = best_times(
        lambda: fit_naive_bayes(codes, labels, sizes, 1.0), lambda: CategoricalNB().fit(codes, labels)
    )
    print(f"Counting {ENTRIES:,} rows: {quick:.3f} s, CategoricalNB {slow:.3f} s ({slow / quick:.1f}x)")


def write_diary(path: Path) -> None:
    random = np.random.default_rng(0)
    seconds = random.integers(600, 7200, (PEOPLE, ENTRIES // PEOPLE)).cumsum(axis=1).ravel()
    starts = np.datetime64("2026-01-01", "ms") + seconds.astype("timedelta64[s]")
    table = pl.DataFrame(
        {
            "subject": pl.Series(np.arange(ENTRIES) * PEOPLE // ENTRIES).cast(pl.String),
            "start": starts,
            "end": starts + np.timedelta64(500, "s"),
            "activity": "activity_" + pl.Series(random.integers(ACTIVITIES, size=ENTRIES)).cast(pl.String),
        }
    )
    table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def import_with_pandas(diary: Path, path: Path) -> None:
    """The usual way to the same guarantee: parsed times, and an index that keeps repeats out."""
    with closing(connect(path)) as connection:
        connection.execute(
            'CREATE TABLE segments (subject, start, "end", activity, UNIQUE (subject, start, "end", activity))'
        )
        pd.read_csv(diary, parse_dates=["start", "end"]).to_sql("segments", connection, if_exists="append", index=False)


def a_million_entries(folder: Path) -> None:
    write_diary(diary := folder / "diary.csv")
    marks = [perf_counter()]
    import_with_pandas(diary, folder / "pandas.sqlite")
    marks.append(perf_counter())
    with ActivityDatabase(folder / "activities.sqlite") as opened:
        added = opened.add_columns(batches(Import(diary).table()))
    marks.append(perf_counter())
    recordings = database(folder / "activities.sqlite").recordings
    marks.append(perf_counter())
    method, task = BayesMethod(), Task("next_activity")
    examples, _ = make_examples(recordings, task)
    problem = Problem(recordings, task, examples, FeatureStore(recordings, method.sources({}), folder))
    method.prepare(problem).fit(np.arange(len(examples)), FitContext(0, folder))
    peer, imported, read, fitted = np.diff([*marks, perf_counter()])
    print(f"Importing {added:,} entries: {imported:.1f} s, pandas' to_sql {peer:.1f} s ({peer / imported:.1f}x)")
    print(f"Reading them back: {read:.1f} s. Making examples and fitting: {fitted:.1f} s")


def main() -> None:
    one_prediction()
    with TemporaryDirectory() as folder:
        a_million_entries(Path(folder))


if __name__ == "__main__":
    main()
