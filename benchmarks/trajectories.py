"""Dense trajectories against OpenCV's Farnebäck flow on the same frames, and the extractor against real time.

The authors' C++ is GPL and is not run here. On one thread it has been measured at 1.62 (DT) and 2.48 (iDT without
SURF) times that flow, which is therefore the unit.
"""

import os
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import perf_counter

import cv2
import numba
import numpy as np

from anticipation.core import Array, Series, Stream, join
from anticipation.data.video import read_frames
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.trajectories import Trajectories, dense_trajectories
from anticipation.features.trajectories.descriptors import WIDTHS

FRAMES = 150
AUTHORS = {"DT": 1.62, "iDT": 2.48}


def timed(work: Callable[[], int], threads: int) -> tuple[float, int]:
    numba.set_num_threads(threads)
    cv2.setNumThreads(threads)
    start = perf_counter()
    count = work()
    return perf_counter() - start, count


def stock_flow(frames: Array) -> int:
    for earlier, later in pairwise(frames):
        cv2.calcOpticalFlowFarneback(earlier, later, None, 2**-0.5, 7, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN)
    return len(frames) - 1


def every_track(frames: Array, stabilize: bool) -> int:
    return len(dense_trajectories(frames, stabilize)["info"])


def from_file(source: Stream, clip: Series) -> int:
    extractor = Trajectories(descriptors=tuple(WIDTHS))
    ticks = tick_times(np.arange(np.ceil(clip.times[-1] * extractor.rate) + 1), extractor.rate)
    return sum(len(rows) for rows, _ in run_extractor(extractor, extractor.read(source, ticks), ticks))


def main() -> None:
    source = Stream("video", Path(os.environ["ANTICIPATION_DATA"], "video", "indoor_640x480.mp4"))
    clip = join(list(read_frames(source, grey=True)))[:FRAMES]
    dense_trajectories(clip.values[40:60], descriptors=tuple(WIDTHS))  # Loads or compiles the kernels.

    unit, _ = timed(partial(stock_flow, clip.values), 1)
    print(f"{FRAMES} frames of 640x480. OpenCV's flow on one thread: {unit:.2f} s")
    jobs = {name: partial(every_track, clip.values, name == "iDT") for name in AUTHORS}
    jobs["Extractor, six descriptors, decoding included"] = partial(from_file, source, clip)
    for name, work in jobs.items():
        (one, tracks), (two, _) = timed(work, 1), timed(work, 2)
        peer = f" ({AUTHORS[name] * unit / one:.1f}x the C++)" if name in AUTHORS else ""
        print(
            f"{name}: {tracks:,} tracks; one thread {one / unit:.2f} flows{peer}, {FRAMES / one:.1f} fps; "
            f"two threads {FRAMES / two:.1f} fps ({one / two:.2f}x)"
        )


if __name__ == "__main__":
    main()
