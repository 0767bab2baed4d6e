"""Short trailing windows along labelled recordings, which teach a recognizer to tag any moment."""

import math
from collections.abc import Iterator

import numpy as np

from anticipation.core import Example, Recording, Seconds, snap
from anticipation.data.examples import spelling_key
from anticipation.predictors.chain import UNKNOWN


def sample_windows(
    recording: Recording, extent: tuple[Seconds, Seconds], ignore: tuple[str, ...], window: Seconds, rate: float
) -> list[Example]:
    """Windows that end evenly within each labelled interval and each gap, and bear its activity, in time order.

    A stretch of n ticks gives √n windows: neighbours are nearly the same, and a short activity would otherwise
    drown among the long ones.

    Args:
        extent: When the recording's streams begin and end.
        ignore: Activities that count as Unknown, since neither makes an entry.
    """
    windows = []
    for start, end, activity in _stretches(recording, set(map(spelling_key, ignore))):
        start, end = max(start, extent[0]), min(end, extent[1])
        if (ticks := (end - start) * rate) > (activity == UNKNOWN):
            count = max(1, round(math.sqrt(ticks)))
            ends = snap(start + (np.arange(count) + 0.5) * (end - start) / count)
            spans = zip(snap(ends - window).tolist(), ends.tolist(), strict=True)
            windows += [Example(recording.id, time, activity, since, since) for since, time in spans]
    return sorted(windows, key=lambda example: example.time)


def _stretches(recording: Recording, ignored: set[str]) -> Iterator[tuple[Seconds, Seconds, str]]:
    labelled_until = 0.0
    for interval in recording.intervals:
        if spelling_key(interval.activity) not in ignored:
            yield labelled_until, interval.start, UNKNOWN
            yield interval.start, interval.end, interval.activity
            labelled_until = max(labelled_until, interval.end)
    yield labelled_until, math.inf, UNKNOWN
