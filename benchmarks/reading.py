"""Sensor tables to arrays of seconds and values, beside pandas and PyArrow on the same files.

The peers are told the layout, and only parse: they neither find the columns nor check the order of the times.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from anticipation.core import Array, Stream
from anticipation.data.sensors import read_sensor
from benchmarks.harness import SCALES, Result, measure, real_data, seconds
from benchmarks.inputs import write_acceleration

Reader = Callable[[Path, str], Iterator[tuple[Array, Array]]]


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


def _read_all(read: Reader, paths: list[Path], layout: str) -> tuple[int, float]:
    """The rows, and a checksum."""
    rows, total = 0, 0.0
    for path in paths:
        for times, values in read(path, layout):
            rows, total = rows + len(times), total + times.sum() + np.nansum(values[:, 0])
    return rows, total


def _compare(feature: str, paths: list[Path], layout: str) -> Iterator[Result]:
    rows, total = _read_all(with_ours, paths, layout)
    cost = measure(partial(_read_all, with_ours, paths, layout))
    size = f"{rows:,} rows" + f" in {len(paths)} files" * (len(paths) > 1)
    for peer, read in (("pandas", with_pandas), ("PyArrow", with_pyarrow)):
        np.testing.assert_allclose(_read_all(read, paths, layout), (rows, total), rtol=1e-9)
        yield Result(feature, size, cost, peer, seconds(partial(_read_all, read, paths, layout)))


def results(folder: Path) -> Iterator[Result]:
    """Long generated tables at 100 Hz, and short real ones."""
    hapt, mmash = (sorted(real_data().glob(files)) for files in ("hapt/RawData/acc_*.txt", "mmash/acceleration/*.gz"))
    for scale in SCALES:
        for layout, feature in (("seconds", "Reading a CSV"), ("clock", "Reading a CSV with clock times")):
            path = write_acceleration(folder / "acceleration.csv", 2000 * scale, 100, clock=layout == "clock")
            yield from _compare(feature, [path], layout)
        yield from _compare("Reading short files (HAPT)", hapt[: 6 * scale], "bare")
        yield from _compare("Reading short gzipped files (MMASH)", mmash[: 2 * scale], "seconds")
