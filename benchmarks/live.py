"""Live prediction: 1280x720 at 30 fps with both sensors, a sensor-only step, and memory over a replayed day.

The models are trained on the generated demo, which says nothing about accuracy but costs what any model costs.
The video is real.
"""

import gc
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import av
import numpy as np
import psutil

import anticipation
from anticipation.streaming.live import LiveRun
from benchmarks.timing import real_data

SECONDS = 40


def trained(home: Path, name: str, *settings: str) -> anticipation.Model:
    command = [sys.executable, "-m", "anticipation.train", *settings, "split=none", "trainer.max_epochs=1"]
    subprocess.run([*command, f"hydra.run.dir={home / name}"], check=True, capture_output=True)
    return anticipation.load(home / name)


def looped(source: Path, target: Path) -> Path:
    """The clip repeated for `SECONDS`, without encoding it again."""
    with av.open(target, "w") as output:
        track, shift = None, 0
        while track is None or shift * track.time_base < SECONDS:
            with av.open(source) as clip:
                original = clip.streams.video[0]
                track = track or output.add_stream_from_template(original)
                for packet in filter(lambda packet: packet.size, clip.demux(original)):
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, track
                    output.mux(packet)
                shift += original.duration
    return target


def readings(times: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).normal([0, 0, 1], 0.1, (len(times), 3))


def with_video(model: anticipation.Model, video: Path) -> None:
    times = np.arange(50 * SECONDS) / 50
    records = [
        {"stream": "acceleration", "time": time, "values": row}
        for time, row in zip(times.tolist(), readings(times).tolist(), strict=True)
    ]
    records += [{"stream": "heart_rate", "time": time, "values": 70} for time in range(SECONDS)]
    lines = [json.dumps(record).encode() for record in sorted(records, key=lambda record: record["time"])]
    for speed in (1, 3, 6):
        run = LiveRun(model, {"video": video}, lines, speed=speed)
        for prediction in run.predictions():
            if prediction.time >= SECONDS:
                break
        counts = run.summary()
        print(
            f"1280x720 and both sensors at {speed}x its pace: {counts['dropped_frames']} frames dropped, "
            f"{counts['late']} samples late; delay {1000 * counts['median_delay']:.0f} ms median, "
            f"{1000 * counts['p99_delay']:.0f} ms at the 99th percentile"
        )


def sensor_day(name: str, model: anticipation.Model, hours: int) -> None:
    stream, block, spent, memory = model.stream(), readings(np.arange(25)), np.ones(7200 * hours), []
    for step in range(len(spent)):
        times = step / 2 + np.arange(1, 26) / 50
        start = perf_counter()
        stream.push("acceleration", times, block)
        if step % 2:
            stream.push("heart_rate", times[-1], 70)
        stream.predictions()
        spent[step] = perf_counter() - start
        if step in (1000, len(spent) - 1):
            gc.collect()
            memory.append(psutil.Process().memory_info().rss / 1e6)
    median, worst = 1000 * np.percentile(spent, [50, 99])
    print(
        f"{name}, both sensors, {hours} h in steps of 0.5 s: {median:.2f} ms a step, {worst:.2f} ms at the "
        f"99th percentile; memory {memory[0]:.0f} MB after 8 minutes, {memory[1]:.0f} MB at the end"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        home, sensors = Path(folder), "modalities=[acceleration,heart_rate]"
        sensor_day("baseline", trained(home, "baseline", sensors), 24)
        sensor_day("siamese_cnn", trained(home, "cnn", "+experiment=siamese_cnn", sensors), 1)
        with_video(
            trained(home, "video", "+experiment=siamese_cnn"),
            looped(real_data() / "video/indoor_1280x720.mp4", home / "long.mp4"),
        )
