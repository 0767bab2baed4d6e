"""Sensor tables as samples in recording time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from anticipation.core import Series, Stream, snap


@dataclass(frozen=True, slots=True)
class SensorInfo:
    """The channels of a sensor table, and their unit where it is known."""

    channels: tuple[str, ...]
    unit: str | None


def describe_sensor(name: str, stream: Stream) -> SensorInfo:
    """Read the head of the file."""
    import pandas as pd

    if "rate" in stream.options:
        return SensorInfo(("x", "y", "z"), None)
    return SensorInfo(tuple(pd.read_csv(stream.path, nrows=1).columns[1:]), None)


def read_sensor(name: str, stream: Stream, channels: Sequence[str] | None = None) -> Iterator[Series]:
    """Yield the samples in chunks, with strictly increasing times."""
    import pandas as pd

    if "rate" in stream.options:
        values = pd.read_csv(stream.path, sep=" ", header=None).to_numpy(float)
        times = np.arange(len(values)) / float(stream.options["rate"])
    else:
        table = pd.read_csv(stream.path)
        times, values = table["time"].to_numpy(float), table[list(channels or table.columns[1:])].to_numpy(float)
    times = snap(times + stream.offset)
    keep = times > np.r_[-np.inf, np.maximum.accumulate(times)[:-1]]
    yield Series(times[keep], values[keep])
