"""The demo on a new install: no features, no compiled kernels and no converted network."""

from collections.abc import Iterator
from pathlib import Path

import huggingface_hub.constants

from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import Result, command


def results(folder: Path) -> Iterator[Result]:
    """Only the download of the weights is left out of the demo's time."""
    FrameEmbeddings("video").prepare()
    unused = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "XDG_CACHE_HOME": str(folder / "caches")}
    environment = {**unused, "HF_HOME": huggingface_hub.constants.HF_HOME}
    cost = command("train", "+experiment=siamese_cnn", "cache_dir=demo", folder=folder, environment=environment)
    yield Result("The demo, with every cache empty", "6 recordings, 5 folds", cost)
