"""A trained model through Python: `predict`, a sensor's live step, and live video with both sensors.

The models are trained on the generated demo, which says nothing about accuracy but costs what any model costs.
The video is real.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import anticipation
from anticipation.streaming.live import LiveRun
from benchmarks.harness import SCALES, Cost, Result, measure
from benchmarks.inputs import LARGE_FRAMES, MAIN_JOB, SENSORS, looped_video, readings, train_briefly

STEPS, VIDEO_SECONDS, PACE = 1440, 4, 3


def live_steps(feature: str, model: anticipation.Model, count: int) -> Result:
    """The median time to push half a second of 50 Hz acceleration, and a pulse if it takes one, and get the answer."""
    stream, block, spent = model.stream(), readings(25), np.empty(count)
    has_pulse = "heart_rate" in model.streams

    def run() -> None:
        for step in range(count):
            times = step / 2 + np.arange(1, 26) / 50
            start = perf_counter()
            stream.push("acceleration", times, block)
            if has_pulse and step % 2:
                stream.push("heart_rate", times[-1], 70)
            stream.predictions()
            spent[step] = perf_counter() - start

    memory, (median, worst) = measure(run, rounds=1).megabytes, np.percentile(spent, [50, 99])
    note = f"{1000 * worst:.2f} ms at the 99th percentile"
    return Result(feature, f"the median of {count:,}", Cost(median, memory), note=note)


def _with_video(model: anticipation.Model, video: Path, length: int) -> Result:
    times = np.arange(50 * length) / 50
    samples = [("acceleration", *sample) for sample in zip(times.tolist(), readings(len(times)).tolist(), strict=True)]
    samples += [("heart_rate", time, 70) for time in range(length)]
    records = [dict(zip(("stream", "time", "values"), each, strict=True)) for each in samples]
    lines = [json.dumps(record).encode() for record in sorted(records, key=lambda record: record["time"])]
    run = LiveRun(model, {"video": video}, lines, speed=PACE)
    memory, counts = measure(lambda: list(run.predictions()), rounds=1).megabytes, run.summary()
    note = (
        f"{counts['dropped_frames']} frames dropped, {counts['late']} samples late, "
        f"{1000 * counts['p99_delay']:.0f} ms at the 99th percentile"
    )
    feature = f"Live delay, {LARGE_FRAMES} and both sensors at {PACE} times their pace"
    return Result(feature, f"the median over {length} s", Cost(counts["median_delay"], memory), note=note)


def results(folder: Path) -> Iterator[Result]:
    """Sensors alone, and then with video."""
    for experiment in ("baseline", "siamese_cnn"):
        model = anticipation.load(train_briefly(folder, experiment, f"+experiment={experiment}", SENSORS))
        for scale in SCALES:
            yield live_steps(f"Live step, {experiment}, both sensors", model, STEPS * scale)
            times = np.arange(50 * 1800 * scale) / 50
            job = partial(model.predict, acceleration=(times, readings(len(times))), without=["heart_rate"])
            yield Result(f"`Model.predict`, {experiment}", f"{scale / 2:g} h of acceleration", measure(job))
    model = anticipation.load(train_briefly(folder, "video", *MAIN_JOB))
    for length in (VIDEO_SECONDS * scale for scale in SCALES):
        yield _with_video(model, looped_video(LARGE_FRAMES, length, folder / f"{length}.mp4"), length)
