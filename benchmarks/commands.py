"""Every command but the other experiments' training, from Python's start to its exit, on generated data.

Cold is with an empty feature cache, and warm is the same job again. Kernels and networks are compiled beforehand.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from anticipation.__main__ import _COMMANDS
from anticipation.data.demo import generate_demo
from anticipation.features.frames import DEFAULT_BACKBONE, FrameEmbeddings
from benchmarks.harness import SCALES, Result, command, python
from benchmarks.inputs import SMALL_FRAMES, looped_video, write_acceleration, write_diary

PEOPLE = 2
ONE_FOLD = ("split=random", "task.min_examples=2")
"""The same number of fits at both sizes."""


def _main_job(home: Path, people: int) -> Iterator[Result]:
    run, size = partial(command, folder=home), f"{people} demo recordings"
    generate_demo(home / "data", people)
    yield Result("`init`", size, run("init", "data", "output=draft.csv"))
    yield Result("`check`", size, run("check", "data.root=data", "cache_dir=checked"))
    for state in ("cold", "warm"):
        settings = ("+experiment=siamese_cnn", "data.root=data", "cache_dir=cache", f"hydra.run.dir=runs/{state}")
        yield Result(f"`train` siamese_cnn, {state}", size, run("train", *settings, *ONE_FOLD))
    yield Result("`report`", f"2 runs on {people} recordings", run("report", "runs=runs"))
    yield Result("`cache`", size, run("cache", "cache_dir=cache"))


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
    given = ("model=runs/cold/model", "video=clip.mp4", "acceleration=wrist.csv", "without=[heart_rate]")
    yield Result("`predict`", f"{size} and a sensor", run("predict", *given, "output=predicted.csv"))
    replayed = ("model=runs/cold/model", "acceleration=wrist.csv", "without=[video,heart_rate]", "speed=1000")
    yield Result("`live`, replaying at full speed", f"{length} s of a sensor", run("live", *replayed))
    drawn = run("tracks", "video=clip.mp4", f"seconds={0.6 * scale}")
    yield Result("`tracks`", f"{0.6 * scale:g} s of {SMALL_FRAMES}", drawn)


def _database(home: Path, entries: int) -> Iterator[Result]:
    run, size = partial(command, "database", folder=home), f"{entries:,} entries"
    write_diary(home / "diary.csv", entries)
    yield Result("`database import`", size, run("import", "database=diary.sqlite", "labels=diary.csv"))
    yield Result("`database export`", size, run("export", "database=diary.sqlite", "output=export.csv"))


def results(folder: Path) -> Iterator[Result]:
    """The slowest `--help`, and then the commands in the order that a user meets them."""
    FrameEmbeddings("video").prepare()
    helps = [command(name, "--help", folder=folder) for name in _COMMANDS]
    yield Result("`--help`", f"the slowest of {len(helps)} commands", max(helps, key=lambda cost: cost.seconds))
    for scale in SCALES:
        (home := folder / str(scale)).mkdir()
        yield from _main_job(home, PEOPLE * scale)
        yield from _one_recording(home, scale)
        yield from _database(home, 50_000 * scale)
