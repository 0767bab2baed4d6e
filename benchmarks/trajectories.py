"""Dense trajectories against the authors' C++, by way of OpenCV's Farnebäck flow on the same frames.

Their programs are GPL and are not run here. On one thread they have been measured at 1.62 (DT) and 2.48 (iDT without
SURF) times that flow, which is therefore the unit.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numba
import numpy as np

from anticipation.core import Array, Seconds, Stream, join
from anticipation.data.video import read_frames
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.trajectories import Trajectories, dense_trajectories
from anticipation.features.trajectories.descriptors import WIDTHS
from benchmarks.harness import SCALES, Result, measure, real_data

FRAMES = 20
AUTHORS = {"DT": 1.62, "iDT": 2.48}


def _use_threads(count: int) -> None:
    numba.set_num_threads(count)
    cv2.setNumThreads(count)


def _stock_flow(frames: Array) -> None:
    for earlier, later in pairwise(frames):
        cv2.calcOpticalFlowFarneback(earlier, later, None, 2**-0.5, 7, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN)


def _from_file(source: Stream, end: Seconds) -> int:
    extractor = Trajectories(descriptors=tuple(WIDTHS))
    ticks = tick_times(np.arange(np.ceil(end * extractor.rate) + 1), extractor.rate)
    return sum(len(rows) for rows, _ in run_extractor(extractor, extractor.read(source, ticks), ticks))


def results(_: Path) -> Iterator[Result]:
    """Every track on one thread, and the extractor on all."""
    source = Stream("video", real_data() / "video/indoor_640x480.mp4")
    video, threads = join(list(read_frames(source, grey=True))), numba.get_num_threads()
    dense_trajectories(video.values[40:60], descriptors=tuple(WIDTHS))  # Loads or compiles the kernels.
    for scale in SCALES:
        clip, size = video[: FRAMES * scale], f"{FRAMES * scale} frames of 640x480"
        _use_threads(1)
        unit = measure(partial(_stock_flow, clip.values), rounds=1).seconds
        for name, flows in AUTHORS.items():
            cost = measure(partial(dense_trajectories, clip.values, name == "iDT"), rounds=1)
            yield Result(f"{name}, every track, one thread", size, cost, f"C++, as {flows} flows", flows * unit)
        _use_threads(threads)
        yield Result(
            "iDT extractor, six descriptors, from a file",
            size,
            measure(partial(_from_file, source, clip.times[-1]), rounds=1),
        )
