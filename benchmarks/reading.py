"""Sensor tables to arrays of seconds and values, beside pandas and PyArrow on the same files.

    python -m benchmarks.reading            # generated tables, and HAPT and MMASH under ANTICIPATION_DATA
    python -m benchmarks.reading --week     # a day and a week of 100 Hz, to features: time and memory (2.2 GB of disk)

The peers are told the layout, and only parse: they neither find the columns nor check the order of the times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from anticipation.core import Array, Stream
from anticipation.data.sensors import read_sensor

RATE = 100
HOUR_ROWS = 3600 * RATE


def write_table(path: Path, hours: int, clock: bool) -> None:
    """Generate acceleration at 100 Hz, stamped with seconds or with clock text."""
    import polars as pl

    values = pl.DataFrame(np.random.default_rng(0).normal(size=(HOUR_ROWS, 3)).round(5), schema=["x", "y", "z"])
    with path.open("wb") as file:
        for hour in range(hours):
            rows = np.arange(hour * HOUR_ROWS, (hour + 1) * HOUR_ROWS)
            times = np.datetime64("2026-03-02T08:15:00", "ms") + rows * (1000 // RATE) if clock else rows / RATE
            values.select(pl.Series("time", times), pl.all()).write_csv(file, include_header=hour == 0)


def with_ours(path: Path, layout: str) -> Iterator[tuple[Array, Array]]:
    """This project's reader."""
    stream = Stream("sensor", path, options={"rate": "50"} if layout == "bare" else {})
    for chunk in read_sensor("acceleration", stream):
        yield chunk.times, chunk.values


def with_pandas(path: Path, layout: str) -> Iterator[tuple[Array, Array]]:
    """The usual way to read a long table in bounded memory."""
    import pandas as pd

    options = {"sep": " ", "names": ["x", "y", "z"]} if layout == "bare" else {}
    for frame in pd.read_csv(path, chunksize=250_000, **options):
        times = frame.index / 50 if layout == "bare" else frame["time"]
        if layout == "clock":
            times = (pd.to_datetime(times, format="ISO8601") - pd.Timestamp("2026-03-02T08:15:00")).dt.total_seconds()
        yield times.to_numpy(float), frame[["x", "y", "z"]].to_numpy(float)


def with_pyarrow(path: Path, layout: str) -> Iterator[tuple[Array, Array]]:
    """Arrow's streaming reader."""
    from pyarrow import csv

    bare = layout == "bare"
    names = csv.ReadOptions(block_size=8 << 20, column_names=["x", "y", "z"] if bare else None)
    for batch in csv.open_csv(path, names, csv.ParseOptions(delimiter=" " if bare else ",")):
        times = np.arange(len(batch)) / 50 if bare else batch["time"].to_numpy()
        if layout == "clock":
            times = (times - np.datetime64("2026-03-02T08:15:00")) / np.timedelta64(1, "s")
        yield times, np.column_stack([batch[axis].to_numpy() for axis in "xyz"]).astype(float, copy=False)


def measure(read: Callable, paths: list[Path], layout: str) -> tuple[float, int, float]:
    """The best of three times, the rows, and a checksum."""
    best = np.inf
    for _ in range(3):
        start, rows, total = time.perf_counter(), 0, 0.0
        for path in paths:
            for times, values in read(path, layout):
                rows, total = rows + len(times), total + times.sum() + np.nansum(values)
        best = min(best, time.perf_counter() - start)
    return best, rows, total


def compare(name: str, paths: list[Path], layout: str) -> None:
    """Print our speed, and its ratio to each peer that gives the same numbers."""
    seconds, rows, total = measure(with_ours, paths, layout)
    line = f"{name:<28}{rows:>11,} rows {rows / seconds / 1e6:6.1f} M rows/s"
    for peer, read in (("pandas", with_pandas), ("pyarrow", with_pyarrow)):
        if find_spec(peer):
            peer_seconds, peer_rows, peer_total = measure(read, paths, layout)
            assert peer_rows == rows and np.isclose(peer_total, total, rtol=1e-9), f"{peer} read other numbers"
            line += f"   {peer_seconds / seconds:4.1f}x {peer}"
    print(line)


def read_once(path: Path) -> None:
    """Print the time to read, the time to read and extract features, and the peak memory of this process."""
    import resource

    from anticipation.features.extractor import run_extractor, tick_times
    from anticipation.features.sensors import SensorFeatures

    start = time.perf_counter()
    rows = sum(len(times) for times, _ in with_ours(path, "seconds"))
    reading, start = time.perf_counter() - start, time.perf_counter()
    extractor = SensorFeatures("acceleration", ("x", "y", "z"))
    ticks = tick_times(np.arange(int(rows / RATE * extractor.rate)), extractor.rate)
    pieces = run_extractor(extractor, extractor.read(Stream("sensor", path), ticks), ticks)
    windows = sum(len(features) for features, _ in pieces)
    extracting = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(
        f"{rows:,} rows read in {reading:.1f} s; to {windows:,} feature rows in {extracting:.1f} s; peak {peak:.0f} MB"
    )


def main() -> None:
    """Run the comparison, or the long files."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--week", action="store_true")
    parser.add_argument("--once", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.once:
        read_once(arguments.once)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "acceleration.csv"
        if arguments.week:
            for hours in (24, 7 * 24):
                write_table(path, hours, clock=False)
                subprocess.run([sys.executable, "-m", "benchmarks.reading", "--once", str(path)], check=True)
            return
        for layout in ("seconds", "clock"):
            write_table(path, 6, clock=layout == "clock")
            compare(f"generated, {layout}", [path], layout)
    if data := os.environ.get("ANTICIPATION_DATA"):
        compare("HAPT, 61 files", sorted(Path(data, "hapt/RawData").glob("acc_*.txt")), "bare")
        compare("MMASH, 22 gzipped files", sorted(Path(data, "mmash/acceleration").glob("*.gz")), "seconds")


if __name__ == "__main__":
    main()
