"""Sensor tables as samples on a recording's time axis."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from anticipation.core import Array, InputError, Series, Stream, snap
from anticipation.data.channels import Channels, choose_channels
from anticipation.data.devices import Device, recognise
from anticipation.data.layout import Layout, no_samples, read_layout
from anticipation.data.limits import DAY, MAX_STREAM_SECONDS
from anticipation.data.ordering import RowCounts, spread_repeats, without_backward
from anticipation.data.settings import Settings
from anticipation.data.stamps import Stamps

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SensorInfo:
    """The channels of a sensor table, and the unit that they are read in where it is known."""

    channels: tuple[str, ...]
    unit: str | None


def describe_sensor(name: str, stream: Stream) -> SensorInfo:
    """What `read_sensor` will give, from the head of the file alone.

    `acceleration` is x, y and z, in "g" or "counts" where the unit is stated. `heart_rate` is one channel, "bpm".
    Any other sensor keeps its numeric columns.
    """
    _, _, channels = _plan(name, stream)
    return SensorInfo(tuple(channels.columns), channels.unit)


def first_time(name: str, stream: Stream) -> float | datetime:
    """The first row's own time, without the offset: elapsed seconds, or a clock time."""
    return _head(name, stream)[2].first


def read_sensor(
    name: str, stream: Stream, channels: Sequence[str] | None = None, counts: RowCounts | None = None
) -> Iterator[Series]:
    """Yield the samples in chunks of bounded size, none of them empty.

    Args:
        name: The stream's name, which decides its channels (see `describe_sensor`).
        channels: Those to read, in this order. By default, all.
        counts: Receives what became of the rows. Without it, rows that were left out are logged.

    Yields:
        Strictly increasing times, with the offset added, and float64 values of shape (n, channels) that are NaN
        where a cell is empty. A gap in the file is a gap in the times.
    """
    layout, stamps, found = _plan(name, stream)
    if absent := [channel for channel in channels or () if channel not in found.columns]:
        raise InputError(
            f"{stream.path} has no channel {absent[0]!r}, only {', '.join(found.columns)}. "
            f"Give {name} the same columns in every recording."
        )
    wanted = replace(found, columns={channel: found.columns[channel] for channel in channels or found.columns})
    tally = counts or RowCounts()
    blocks = _timed_blocks(name, stream, layout, stamps, wanted, tally)
    yield from spread_repeats(stream.path, without_backward(stream.path, blocks, tally), tally)
    if counts is None and (tally.backward or tally.untimed):
        message = "%s: of %d rows, left out %d for a time that steps back and %d for having none."
        logger.warning(message, stream.path, tally.rows, tally.backward, tally.untimed)


def _head(name: str, stream: Stream) -> tuple[Layout, Device, Stamps]:
    settings = Settings(name, stream.options)
    layout = read_layout(stream.path, settings.get("sheet"))
    device = recognise(layout)
    if device.skip:
        layout = replace(layout, rows=layout.rows[device.skip :], first_line=layout.rows[device.skip - 1][0] + 1)
    return layout, device, Stamps(stream.path, layout, device, settings, stream.origin)


def _plan(name: str, stream: Stream) -> tuple[Layout, Stamps, Channels]:
    layout, device, stamps = _head(name, stream)
    settings = Settings(name, stream.options)
    return layout, stamps, choose_channels(stream.path, layout, device, settings, stamps.numbers + stamps.text)


def _timed_blocks(
    name: str, stream: Stream, layout: Layout, stamps: Stamps, channels: Channels, counts: RowCounts
) -> Iterator[tuple[Series, Array]]:
    """The rows that have a time, in the file's order, with their line numbers."""
    from anticipation.data.blocks import Wanted, read_blocks

    wanted = Wanted(list(channels.columns.values()), stamps.numbers, stamps.text)
    before = counts.rows - counts.untimed
    for block in read_blocks(stream.path, layout, wanted, stream.options.get("sheet", "")):
        times, values, lines = stamps.seconds(block) + stream.offset, block.values, block.lines
        if not (timed := np.isfinite(times)).all():
            untimed = int(np.count_nonzero(~np.isnan(values[~timed]).all(axis=1)))
            counts.untimed += untimed
            counts.rows += untimed
            times, values, lines = times[timed], values[timed], lines[timed]
        if not len(times):
            continue
        if (beyond := np.abs(times) > MAX_STREAM_SECONDS).any():
            raise InputError(
                f"{stream.path}, line {lines[beyond][0]}: the time lies {times[beyond][0] / DAY:,.0f} days from the "
                f"recording's start, past the limit of {MAX_STREAM_SECONDS // DAY}. Check this row, and started_at, "
                f"{name}_time_unit and {name}_offset in the manifest."
            )
        # Monitors write a pulse of 0 or -1 when they lose contact.
        unmeasured = np.isinf(values) | (values <= 0) if name == "heart_rate" else np.isinf(values)
        if unmeasured.any():
            values[unmeasured] = np.nan
        counts.rows += len(times)
        yield Series(snap(times), values if channels.factor == 1 else values * channels.factor), lines
    if counts.rows - counts.untimed == before:
        raise no_samples(stream.path)
