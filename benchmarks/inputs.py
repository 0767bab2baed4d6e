"""Inputs of any length, and the settings that several groups share."""

from datetime import timedelta
from pathlib import Path

import av
import numpy as np
import polars as pl

from anticipation.core import Array, Seconds
from benchmarks.harness import command, real_data

SMALL_FRAMES, LARGE_FRAMES = "640x480", "1280x720"
PEOPLE = 2
"""Of the smaller demo."""
SENSORS = "modalities=[acceleration,heart_rate]"
MAIN_JOB = ("+experiment=siamese_cnn", f"data.people={PEOPLE}", "task.min_examples=2")
TWO_FITS = ("split=random", "task.min_examples=2", "trainer.max_epochs=3")
"""One fold and the final fit, for as many epochs at both sizes."""


def train_briefly(home: Path, name: str, *settings: str) -> Path:
    """Give the folder of a model after one epoch. It costs as much to use as any other."""
    places = "cache_dir=cache", f"hydra.run.dir={name}"
    command("train", *settings, "split=none", "trainer.max_epochs=1", *places, folder=home)
    return home / name


def looped_video(frame_size: str, length: Seconds, target: Path) -> Path:
    """A real H.264 clip of about 30 frames a second, cut or repeated without encoding it again."""
    with av.open(target, "w") as output:
        track, shift = None, 0
        while True:
            with av.open(real_data() / f"video/indoor_{frame_size}.mp4") as clip:
                original = clip.streams.video[0]
                track = track or output.add_stream_from_template(original)
                for packet in filter(lambda packet: packet.size, clip.demux(original)):
                    if (packet.dts + shift) * original.time_base >= length:
                        return target
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, track
                    output.mux(packet)
                shift += original.duration


def readings(count: int, seed: int = 0) -> Array:
    """Generated acceleration in g, of shape (count, 3)."""
    return np.random.default_rng(seed).normal([0, 0, 1], 0.1, (count, 3)).round(5)


def write_acceleration(path: Path, length: Seconds, rate: int, clock: bool = False, seed: int = 0) -> Path:
    """A generated table, stamped with seconds or with clock text. Its values repeat every hour."""
    total, hour = round(length * rate), 3600 * rate
    values = pl.DataFrame(readings(min(total, hour), seed), schema=["x", "y", "z"])
    with path.open("wb") as file:
        for first in range(0, total, hour):
            rows = np.arange(first, min(first + hour, total))
            times = (
                np.datetime64("2026-03-02T08:15:00", "ms") + rows * 1000 // rate if clock else (rows / rate).round(4)
            )
            values[: len(rows)].select(pl.Series("time", times), pl.all()).write_csv(file, include_header=first == 0)
    return path


def write_diary(path: Path, entries: int, people: int = 100, activities: int = 10) -> Path:
    """A generated diary with clock times."""
    random = np.random.default_rng(0)
    elapsed = random.integers(600, 7200, (people, entries // people)).cumsum(axis=1).ravel()
    starts = pl.Series(np.datetime64("2026-01-01", "ms") + elapsed.astype("timedelta64[s]"))
    columns = {
        "subject": pl.Series(np.arange(entries) * people // entries).cast(pl.String),
        "start": starts,
        "end": starts + timedelta(seconds=500),
        "activity": "activity_" + pl.Series(random.integers(activities, size=entries)).cast(pl.String),
    }
    pl.DataFrame(columns).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    return path
