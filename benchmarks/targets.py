"""Long jobs, once each: the demo on a new install, and a week of acceleration. It needs 5 GB of disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub.constants

from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import Result, command
from benchmarks.inputs import write_acceleration

WEEK_HOURS = 7 * 24


def results(folder: Path) -> Iterator[Result]:
    """Only the download of the weights is left out of the demo's time."""
    FrameEmbeddings("video").prepare()
    unused = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "XDG_CACHE_HOME": str(folder / "caches")}
    environment = {**unused, "HF_HOME": huggingface_hub.constants.HF_HOME}
    cost = command("train", "+experiment=siamese_cnn", "cache_dir=demo", folder=folder, environment=environment)
    yield Result("The demo, with every cache empty", "6 recordings, 5 folds", cost)

    (folder / "recordings.csv").write_text("recording,acceleration\nweek,wrist.csv\n")
    for hours in (WEEK_HOURS / 10, WEEK_HOURS):
        write_acceleration(folder / "wrist.csv", 3600 * hours, 100)
        cost = command("extract", "data.root=.", "cache_dir=week", folder=folder)
        yield Result("`extract`, acceleration at 100 Hz", f"{hours:g} h", cost)
        shutil.rmtree(folder / "week")
