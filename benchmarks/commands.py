"""The commands that take one recording or a diary, from Python's start to its exit.

Cold is with an empty feature cache, and warm is the same job again. Kernels and networks are compiled beforehand.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from anticipation.__main__ import _COMMANDS
from anticipation.features.frames import DEFAULT_BACKBONE
from benchmarks.harness import SCALES, Result, command, python
from benchmarks.inputs import MAIN_JOB, SMALL_FRAMES, looped_video, train_briefly, write_acceleration, write_diary


def _one_recording(home: Path, scale: int) -> Iterator[Result]:
    run, length = partial(command, folder=home), 6 * scale
    size = f"{length} s of {SMALL_FRAMES}"
    looped_video(SMALL_FRAMES, length, home / "clip.mp4")
    write_acceleration(home / "wrist.csv", length, 50)
    (home / "clip.csv").write_text("recording,video\nclip,clip.mp4\n")
    extract = partial(run, "extract", "data.root=clip.csv", "cache_dir=whole")
    usual = python("-m", "benchmarks.usual_loop", DEFAULT_BACKBONE, "clip.mp4", 3, "rows.npy", folder=home)
    yield Result("`extract`, cold", size, extract(), "timm script", usual.seconds)
    yield Result("`extract`, warm", size, extract())
    given = ("model=../main/model", "video=clip.mp4", "acceleration=wrist.csv", "without=[heart_rate]")
    yield Result("`predict`", f"{size} and a sensor", run("predict", *given, "output=predicted.csv"))
    replayed = ("model=../main/model", "acceleration=wrist.csv", "without=[video,heart_rate]", "speed=1000")
    yield Result("`live`, replaying at full speed", f"{length} s of a sensor", run("live", *replayed))
    drawn = run("tracks", "video=clip.mp4", f"seconds={0.6 * scale}")
    yield Result("`tracks`", f"{0.6 * scale:g} s of {SMALL_FRAMES}", drawn)


def _database(home: Path, entries: int) -> Iterator[Result]:
    run, size = partial(command, "database", folder=home), f"{entries:,} entries"
    write_diary(home / "diary.csv", entries)
    yield Result("`database import`", size, run("import", "database=diary.sqlite", "labels=diary.csv"))
    yield Result("`database export`", size, run("export", "database=diary.sqlite", "output=export.csv"))


def results(folder: Path) -> Iterator[Result]:
    """The slowest `--help`, and then the rest at both sizes."""
    train_briefly(folder, "main", *MAIN_JOB)
    helps = [command(name, "--help", folder=folder) for name in _COMMANDS]
    yield Result("`--help`", f"the slowest of {len(helps)} commands", max(helps, key=lambda cost: cost.seconds))
    for scale in SCALES:
        (home := folder / str(scale)).mkdir()
        yield from _one_recording(home, scale)
        yield from _database(home, 50_000 * scale)
