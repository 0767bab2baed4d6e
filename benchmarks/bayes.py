"""Naive Bayes beside scikit-learn's `CategoricalNB`, and a generated diary from its file to a model."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from sqlite3 import connect
from uuid import uuid4

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from anticipation.data.database import ActivityDatabase
from anticipation.data.database_import import Import, batches
from anticipation.data.datasets import database
from anticipation.data.examples import Task, make_examples
from anticipation.features.store import FeatureStore
from anticipation.training.bayes import BayesMethod, fit_naive_bayes
from anticipation.training.method import FitContext, Problem
from benchmarks.harness import SCALES, Result, measure, seconds
from benchmarks.inputs import write_diary

ENTRIES, ACTIVITIES = 100_000, 10
PEER = "scikit-learn"


def _counting(entries: int) -> Iterator[Result]:
    random, sizes = np.random.default_rng(0), [3, ACTIVITIES, ACTIVITIES]
    codes, labels = random.integers(sizes, size=(entries, 3), dtype=np.int32), random.integers(ACTIVITIES, size=entries)
    fit, peer_fit = partial(fit_naive_bayes, codes, labels, sizes, 1.0), partial(CategoricalNB().fit, codes, labels)
    yield Result("Naive Bayes, fitting", f"{entries:,} rows", measure(fit), PEER, seconds(peer_fit))
    ours, theirs, rows = fit(), peer_fit(), codes[:300, None]
    np.testing.assert_allclose(ours.probabilities(codes[:300]), theirs.predict_proba(codes[:300]), atol=1e-6)
    cost = measure(lambda: [ours.probabilities(row) for row in rows]).per(len(rows))
    peer = seconds(lambda: [theirs.predict_proba(row) for row in rows]) / len(rows)
    yield Result("Naive Bayes, one prediction", f"fitted to {entries:,} rows", cost, PEER, peer)


def _import(diary: Path) -> Path:
    with ActivityDatabase(path := diary.with_name(f"{uuid4()}.sqlite")) as opened:
        opened.add_columns(batches(Import(diary).table()))
    return path


def _import_with_pandas(diary: Path) -> None:
    """The usual way to the same guarantee: parsed times, and an index that keeps repeats out."""
    with closing(connect(diary.with_name(f"{uuid4()}.sqlite"))) as connection:
        connection.execute(
            'CREATE TABLE segments (subject, start, "end", activity, UNIQUE (subject, start, "end", activity))'
        )
        pd.read_csv(diary, parse_dates=["start", "end"]).to_sql("segments", connection, if_exists="append", index=False)


def _learn(path: Path) -> None:
    recordings, method, task = database(path).recordings, BayesMethod(), Task("next_activity")
    examples, _ = make_examples(recordings, task)
    problem = Problem(recordings, task, examples, FeatureStore(recordings, method.sources({}), path.parent))
    method.prepare(problem).fit(np.arange(len(examples)), FitContext(0, path.parent))


def results(folder: Path) -> Iterator[Result]:
    """Counting, predicting, importing, and learning from the database."""
    for scale in SCALES:
        yield from _counting(entries := ENTRIES * scale)
        diary, size = write_diary(folder / "diary.csv", entries), f"{entries:,} entries"
        cost = measure(partial(_import, diary))
        yield Result("Database import", size, cost, "pandas' to_sql", seconds(partial(_import_with_pandas, diary)))
        yield Result("Database to a fitted model", size, measure(partial(_learn, _import(diary)), rounds=1))
