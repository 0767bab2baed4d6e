"""Training on features that are larger than the memory that the process may take. Linux only; 2 GB of disk.

The features are generated, so the scores mean nothing. The limit is on private memory, which leaves libraries out.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from anticipation.data.demo import ACTIVITIES
from benchmarks.harness import Result, command
from benchmarks.inputs import write_acceleration

LIMIT = 3 * 10**9
RECORDINGS, HOURS, RATE, WIDTH, LABELS = 42, 2, 10, 512, 9
EXPERIMENTS = {
    "baseline": ("task=onset",),
    "siamese_cnn": ("task=onset", "trainer.max_epochs=2"),
    "siamese_mlp": ("task=onset", "trainer.max_epochs=1", "siamese.hidden=[512,256]"),
    "st_cnn": (),
    "bayes_chain": (),
    "forecaster": ("trainer.max_epochs=2", "leads=[]"),
}


def _write_data(home: Path) -> int:
    """Every recording names the same files at an offset of its own, so each is read and cached for itself."""
    times = np.arange(3600 * HOURS * RATE) / RATE
    np.savez(home / "features.npz", time=times, values=np.random.default_rng(0).random((len(times), WIDTH), np.float32))
    write_acceleration(home / "wrist.csv", 3600 * HOURS, 30)
    numbers = np.arange(RECORDINGS)
    files = {"features": "features.npz", "acceleration": "wrist.csv", "labels": "labels.csv"}
    offsets = {"features_offset": numbers / 1000, "acceleration_offset": numbers / 1000}
    manifest = {"recording": numbers, "subject": numbers % 6, "started_at": "2026-03-02 08:00:00", **files, **offsets}
    pl.DataFrame(manifest).write_csv(home / "recordings.csv")
    starts = np.linspace(0, 3600 * HOURS, LABELS + 1)
    labels = {"start": starts[:-1] + 30, "end": starts[1:], "activity": list(ACTIVITIES)}
    pl.DataFrame(labels).write_csv(home / "labels.csv")
    return RECORDINGS * (home / "features.npz").stat().st_size


def results(folder: Path) -> Iterator[Result]:
    """Each experiment, with the limit that this process hands down to it."""
    import resource

    size = f"{_write_data(folder) / 1e9:.1f} GB of features, in {LIMIT / 1e9:g} GB"
    resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT))
    for name, settings in EXPERIMENTS.items():
        places = "data.root=.", "cache_dir=cache", f"hydra.run.dir={name}"
        cost = command("train", f"+experiment={name}", *settings, "split=random", *places, folder=folder)
        yield Result(f"`train` {name}, under a memory limit", size, cost)
