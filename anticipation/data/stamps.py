"""Where a sensor table's times come from: a column of numbers, a column of text, or a rate."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from anticipation.core import InputError, Times
from anticipation.data.cells import find_column, is_missing, is_number, name_and_unit, parse_number
from anticipation.data.channels import named_column
from anticipation.data.clocks import Clock
from anticipation.data.devices import Device
from anticipation.data.layout import Layout, is_time_name
from anticipation.data.limits import MAX_RATE
from anticipation.data.settings import Settings
from anticipation.data.times import (
    EPOCH,
    EPOCH_SECONDS,
    SERIAL_DAYS,
    TimeColumn,
    day_numbers,
    is_dated,
    looks_like_time,
)

if TYPE_CHECKING:
    from anticipation.data.blocks import Block

_SAMPLE_ROWS = 120
# Steps, in the file's own numbers, from which milliseconds are likelier than seconds.
_LONGEST_PLAUSIBLE_STEP = {"acceleration": 4, "heart_rate": 200}


class Stamps:
    """Times the rows of one pass over a table.

    Attributes:
        numbers: The time column if it holds numbers.
        text: The time column if it holds text, after a date column if there is one.
        first: The first row's time: elapsed seconds, or a clock time.
    """

    def __init__(self, path: Path, layout: Layout, device: Device, settings: Settings, origin: datetime | None) -> None:
        settings = Settings(settings.stream, {"date_order": device.date_order, **settings.values})
        self._path, self._local, self._clock = path, device.local, Clock(origin)
        self._rate = settings.rate() or device.rate or 0.0
        self._timeless_lines = layout.first_line
        columns = _time_columns(path, layout, settings)
        if not columns and not self._rate:
            raise InputError(
                f"{path} has no time column among {', '.join(layout.header[:30])}. Either "
                f"{settings.ask('rate', 'its samples per second')}, or {settings.stream}_time, with the column's name."
            )
        timed = [
            (line, cells)
            for line, cells in layout.rows[:_SAMPLE_ROWS]
            if columns and not is_missing(cells[columns[-1]])
        ]
        if columns and not timed:
            raise InputError(f"{path} has no times in its column {layout.header[columns[-1]]!r}.")
        sample = [" ".join(cells[column] for column in columns) for _, cells in timed] or [device.start or "0"]
        self._line = timed[0][0] if timed else 1
        self._column = TimeColumn(layout.header[columns[-1]] if columns else "", sample, layout.marks, settings, origin)
        self.numbers, self.text = (columns, []) if is_number(sample[0]) else ([], columns)
        try:
            self.first = self._read(sample[0])
            if self.numbers:
                numbers = np.array([parse_number(cell, layout.marks) for cell in sample if is_number(cell)])
                self._scale, since_epoch = self._column.scale(numbers[0])
                assumed = not self._column.unit and not since_epoch
                _check_steps(path, numbers * self._scale, layout.header[columns[-1]], settings, assumed)
        except ValueError as error:
            raise InputError(f"{path}, line {self._line}: {error}.") from None

    def seconds(self, block: "Block") -> Times:
        """The times of the next block's rows, from the origin; NaN for a row that has none."""
        if self.text:
            return self._from_text(block)
        try:
            start = self._clock.seconds(self.first)
        except ValueError as error:
            raise InputError(f"{self._path}, line {self._line}: {error}.") from None
        if not self.numbers:
            return start + self._row_numbers(block) / self._rate
        zero = (self.first - EPOCH).total_seconds() - start if isinstance(self.first, datetime) else 0.0
        return (block.times - zero / self._scale) * self._scale

    def _read(self, cell: str) -> float | datetime:
        time = self._column.read(cell)
        if self._local and isinstance(time, datetime) and not time.utcoffset():
            return time.replace(tzinfo=None)
        return time

    def _row_numbers(self, block: "Block") -> Times:
        """A row of empty cells takes its turn, and a blank line does not."""
        numbers = (block.lines - self._timeless_lines).astype(np.float64)
        if len(block.blank):
            numbers -= np.searchsorted(block.lines[block.blank], block.lines)
            numbers[block.blank] = np.nan
            self._timeless_lines += len(block.blank)
        return numbers

    def _from_text(self, block: "Block") -> Times:
        """Only the first cell of each minute is parsed in full."""
        minutes = [np.nan]
        for row, cell in block.texts.items():
            minutes.append(np.nan)
            try:
                if not is_missing(cell):
                    minutes[-1] = self._clock.seconds(self._read(cell)) - block.times[row]
            except ValueError as error:
                if not np.isnan(block.values[row]).all():
                    raise InputError(f"{self._path}, line {block.lines[row]}: {error}.") from None
        return np.repeat(minutes, np.diff([0, *block.texts, len(block.times)])) + block.times


def _time_columns(path: Path, layout: Layout, settings: Settings) -> list[int]:
    """The time column, after the date column that it needs, if any."""

    def first(column: int) -> str:
        return next(layout.cells(column), "")

    def preference(column: int) -> tuple[bool, bool, bool]:
        # Clock times line up with other streams; text is the phone's clock where numbers may be the sensor's own.
        size = parse_number(first(column), ".,") if is_number(first(column)) else 0
        return name_and_unit(layout.header[column])[0] == "time", is_dated(first(column)), size > EPOCH_SECONDS[0]

    columns = range(len(layout.header))
    if settings.get("time"):
        named = [named_column(path, layout, settings.get("time"))]
    else:
        named = [column for column in columns if is_time_name(layout.header[column]) and first(column)]
        named = named or [column for column in columns if ":" in first(column) and looks_like_time(first(column))]
    if not named:
        return []
    time = max(named, key=preference)
    date = find_column(layout.header, ["date"])
    needs_date = date is not None and ":" in first(time) and not is_dated(first(time)) and is_dated(first(date))
    return [date, time] if date is not None and needs_date else [time]


def _check_steps(path: Path, seconds: Times, header: str, settings: Settings, assumed: bool) -> None:
    """Refuse times that are unlikely to be in the unit that was taken, or that come too fast."""
    steps = np.diff(seconds)
    if not (steps > 0).any():
        return
    step = np.median(steps[steps > 0])
    if assumed and SERIAL_DAYS[0] < seconds[0] < SERIAL_DAYS[1] and step < 1e-3:
        raise day_numbers(path, settings)
    # Any other sensor may be slow. Its `time` is seconds, as documented, but a logger's `timestamp` seldom is.
    longest = _LONGEST_PLAUSIBLE_STEP.get(settings.stream, 4 if "stamp" in header.lower() else np.inf)
    if assumed and step >= longest:
        remedy = settings.ask("time_unit", "s, ms, us or ns")
        raise InputError(f"{path} has times in steps of {step:g}, which may not be seconds. To decide, {remedy}.")
    if len(steps) > 100 and np.ptp(seconds) * MAX_RATE * 1.01 < len(steps):
        remedy = settings.ask("time_unit", "s, ms, us or ns")
        raise InputError(
            f"{path} is past the limit of {MAX_RATE:,} samples a second. If its unit is at fault, {remedy}."
        )
