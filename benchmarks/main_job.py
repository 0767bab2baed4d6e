"""From a folder of generated recordings to a report, each command from Python's start to its exit.

Cold is with an empty feature cache, and warm is the same job again. Kernels and networks are compiled beforehand.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from anticipation.data.demo import generate_demo
from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import SCALES, Result, command
from benchmarks.inputs import PEOPLE, TWO_FITS


def results(folder: Path) -> Iterator[Result]:
    """The commands in the order that a user meets them."""
    FrameEmbeddings("video").prepare()
    for scale in SCALES:
        home, people = folder / str(scale), PEOPLE * scale
        run, size = partial(command, folder=home), f"{people} demo recordings"
        generate_demo(home / "data", people)
        yield Result("`init`", size, run("init", "data", "output=draft.csv"))
        yield Result("`check`", size, run("check", "data.root=data", "cache_dir=checked"))
        for state in ("cold", "warm"):
            settings = ("+experiment=siamese_cnn", "data.root=data", "cache_dir=cache", f"hydra.run.dir=runs/{state}")
            yield Result(f"`train` siamese_cnn, {state}", size, run("train", *settings, *TWO_FITS))
        yield Result("`report`", f"2 runs on {people} recordings", run("report", "runs=runs"))
        yield Result("`cache`", size, run("cache", "cache_dir=cache"))
