"""The main job on as much data as Rotondo's: 113 recordings, 31 hours, 309 transitions. It needs 2 GB of disk.

Labels and sensors are generated, so the scores mean nothing. Each recording's video is a hard link to one real clip,
repeated. Each has an offset of its own, so no two share a cache entry and every frame is decoded anew; only the disk
has less to do than with different files.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from anticipation.data.demo import ACTIVITIES
from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import Result, command
from benchmarks.inputs import LARGE_FRAMES, looped_video, write_acceleration

RECORDINGS, HOURS, TRANSITIONS, PEOPLE = 113, 31, 309, 10
FEW_TRANSITIONS = 36


def _write_streams(home: Path, hours: float) -> float:
    """Give the length of a recording."""
    home.mkdir()
    length, rows = 3600 * hours / RECORDINGS, []
    video = looped_video(LARGE_FRAMES, length, home / "looped.mp4")
    for number in range(RECORDINGS):
        (home / f"{number}.mp4").hardlink_to(video)
        write_acceleration(home / f"{number}-chest.csv", length, 30, seed=number)
        times = np.arange(0, length, 5)
        pulse = np.random.default_rng(number).integers(60, 120, len(times))
        pl.DataFrame({"time": times, "bpm": pulse}).write_csv(home / f"{number}-pulse.csv")
        files = {"video": f"{number}.mp4", "acceleration": f"{number}-chest.csv", "heart_rate": f"{number}-pulse.csv"}
        rows.append({"recording": number, "subject": number % PEOPLE, "video_offset": number / 1000, **files})
    pl.DataFrame(rows).with_columns(labels=pl.lit("labels.csv")).write_csv(home / "recordings.csv")
    return length


def _write_labels(home: Path, length: float, transitions: int) -> None:
    """Deal the transitions out to the recordings, each at a random moment of its own part of one."""
    random, numbers = np.random.default_rng(0), np.arange(transitions)
    part = length / -(-TRANSITIONS // RECORDINGS)
    starts = part * (numbers // RECORDINGS + random.uniform(0.3, 0.7, transitions))
    activities = random.permutation(np.resize(list(ACTIVITIES), transitions))
    labels = {"recording": numbers % RECORDINGS, "start": starts, "end": starts + part / 4, "activity": activities}
    pl.DataFrame(labels).write_csv(home / "labels.csv", float_precision=2)


def _stored(cache: Path) -> dict[Path, float]:
    return {path: path.stat().st_mtime for path in cache.rglob("*.h5")}


def _train(home: Path, transitions: int, run: str) -> Result:
    """The network trains for one epoch a fit: more would only add the same time to every run."""
    cache, before = f"cache-{transitions}", _stored(home / f"cache-{transitions}")
    settings = "data.root=.", "task.min_examples=2", "trainer.max_epochs=1", f"cache_dir={cache}"
    cost = command("train", "+experiment=siamese_cnn", *settings, f"hydra.run.dir={run}-{transitions}", folder=home)
    written = [time for path, time in _stored(home / cache).items() if before.get(path) != time]
    began = (home / f"{run}-{transitions}" / "config.yaml").stat().st_mtime
    note = f"extraction took {max(written) - began:.0f} s" if written else "nothing was extracted"
    return Result(
        f"`train` siamese_cnn, {transitions} transitions in {home.name} h, {run}",
        f"{RECORDINGS} recordings",
        cost,
        note=note,
    )


def results(folder: Path) -> Iterator[Result]:
    """A tenth of the hours, then all of them, then all the transitions too, and that once more."""
    FrameEmbeddings("video").prepare()
    for hours in (HOURS / 10, HOURS):
        length = _write_streams(home := folder / f"{hours:g}", hours)
        _write_labels(home, length, FEW_TRANSITIONS)
        yield _train(home, FEW_TRANSITIONS, "cold")
    _write_labels(home, length, TRANSITIONS)
    yield _train(home, TRANSITIONS, "cold")
    yield _train(home, TRANSITIONS, "warm")
