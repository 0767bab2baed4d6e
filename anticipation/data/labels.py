"""Label files: which activity ran from when to when."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

from anticipation.core import InputError, Interval, Seconds, snap
from anticipation.data.annotations import from_boris, read_elan
from anticipation.data.cells import (
    find_column,
    folded,
    identifier,
    is_missing,
    is_number,
    name_and_unit,
    parse_number,
    tidy,
)
from anticipation.data.clocks import Clock
from anticipation.data.limits import DAY
from anticipation.data.settings import Settings
from anticipation.data.tables import Row, Table, read_table
from anticipation.data.times import (
    SECONDS_PER_UNIT,
    SERIAL_DAYS,
    TimeColumn,
    Undecided,
    colon_seconds,
    date_order,
    day_numbers,
    is_dated,
    stated_time_unit,
)

_ENDINGS = ["", "_time", "time", "_timestamp", "_datetime", "_at", "ed_at"]
_ENDINGS += [f"{time}_{unit}" for time in ("", "_time") for unit in SECONDS_PER_UNIT]
_START = [word + ending for word in ("start", "begin", "onset", "from") for ending in _ENDINGS]
_END = [word + ending for word in ("end", "stop", "finish", "offset", "to", "until") for ending in _ENDINGS]
_DURATION = [word + ending for word in ("duration", "length") for ending in _ENDINGS]
_ACTIVITY = ["activity", "activity_name", "label", "behavior", "behaviour", "action", "annotation", "class", "event"]
_WANTED = "start, end (or duration) and activity"


def is_label_header(cells: Sequence[str]) -> bool:
    """Whether these column names are those of intervals, or of BORIS's events."""
    names = {name_and_unit(cell)[0] for cell in cells}
    return bool(names.intersection(_START) and names.intersection(_END + _DURATION)) or {"time", "behavior"} <= names


@dataclass(frozen=True, slots=True)
class Entry:
    """One row of a label file, before its times are put on the recording's axis.

    Attributes:
        place: The file and line, for messages.
        end: Its end, or its duration.
    """

    place: str
    start: float | datetime
    end: float | datetime | timedelta
    activity: str
    notes: dict[str, str]


class LabelFile:
    """A label file, read once for all the recordings that it serves.

    Attributes:
        recordings: The ids in its `recording` column, or None without one.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self._settings = path, settings
        self._activity_names = [identifier(settings.get("activity"))] if settings.get("activity") else _ACTIVITY
        self._word = "annotation" if path.suffix.lower() == ".eaf" else "line"
        self._table = table = self._read()
        self._start, self._end, self._by_duration, self._activity = self._columns(table.header)
        self._dates = {
            self._start: find_column(table.header, ["start_date", "date"]),
            self._end: find_column(table.header, ["end_date", "stop_date", "start_date", "date"]),
        }
        recording = find_column(table.header, ["recording", "recording_id"])
        used = {self._start, self._end, self._activity, recording}
        self._notes = {
            identifier(name): column for column, name in enumerate(table.header) if name and column not in used
        }
        self._rows: dict[str | None, list[Row]] = defaultdict(list)
        for row in table.rows:
            self._rows[None if recording is None else folded(row[1][recording])].append(row)
        self.recordings = None if recording is None else {tidy(cells[recording]) for _, cells in table.rows} - {""}
        if not settings.get("date_order"):
            order = date_order(
                [self._cell(cells, column) for _, cells in table.rows for column in (self._start, self._end)]
            )
            self._settings = Settings(settings.stream, {**settings.values, "date_order": order})
        self._refuse_day_numbers()

    def unassigned(self) -> list[str]:
        """A complaint for each row that leaves the `recording` column empty."""
        return [f"{self._place(line)}: the recording is missing." for line, _ in self._rows.get("", [])]

    def entries(self, recording: str, origin: datetime | None, bad_rows: list[str]) -> list[Entry]:
        """The rows of one recording. Those that cannot be read are described in `bad_rows` instead."""
        rows = self._rows.get(None if self.recordings is None else folded(recording), [])
        header, marks = self._table.header, self._table.marks
        sample = [self._cell(cells, self._start) for _, cells in rows]
        # One reader for both columns, so that an end follows its start past midnight.
        times = TimeColumn(header[self._start], sample, marks, self._settings, origin)
        start_unit = times.unit
        end_unit = stated_time_unit(header[self._end]) or start_unit
        entries: list[Entry] = []
        for (line, cells), start_cell in zip(rows, sample, strict=True):
            try:
                if len(cells) > len(header):
                    raise ValueError("it has more cells than the header. Put text or numbers with a comma in quotes")
                for what, column in (("start", self._start), ("end", self._end), ("activity", self._activity)):
                    if not tidy(cells[column]) or (what != "activity" and is_missing(cells[column])):
                        raise ValueError(f"the {what} is missing")
                times.unit = start_unit
                start = times.read(start_cell)
                if entries and isinstance(start, datetime) != isinstance(entries[0].start, datetime):
                    raise ValueError("it and the rows above are not both in clock times or both in elapsed times")
                times.unit = end_unit
                end = self._read_end(cells, start, times)
            except Undecided as error:
                raise InputError(f"{self._place(line)}: {error}.") from None
            except ValueError as error:
                bad_rows.append(f"{self._place(line)}: {error}.")
                continue
            notes = {name: tidy(cells[column]) for name, column in self._notes.items() if cells[column]}
            entries.append(Entry(self._place(line), start, end, tidy(cells[self._activity]), notes))
        return entries

    def _place(self, line: int) -> str:
        return f"{self.path}, {self._word} {line}"

    def _read(self) -> Table:
        if self._word == "annotation":
            return read_elan(self.path, self._settings)
        table = read_table(self.path, is_label_header, _WANTED, self._settings.get("sheet"))
        return from_boris(self.path, table, self._settings)

    def _columns(self, header: list[str]) -> tuple[int, int, bool, int]:
        start, end, duration = (find_column(header, names) for names in (_START, _END, _DURATION))
        activity = find_column(header, self._activity_names)
        if activity is None:
            remedy = self._settings.ask("activity", "the name of the column that holds it")
            raise InputError(
                f"{self.path} has no column {self._activity_names[0]!r} among {', '.join(header)}. Add it, or {remedy}."
            )
        last = duration if end is None else end
        if start is None or last is None:
            raise InputError(f"{self.path} has no header with {_WANTED}.")
        for column in (start, last):
            unit = name_and_unit(header[column])[1]
            if re.match("frame|sample", unit):
                raise InputError(f"{self.path} has times in {unit}. Divide them by the rate, to give seconds.")
        return start, last, end is None, activity

    def _cell(self, cells: list[str], column: int) -> str:
        """A time, with the row's date in front where the date has a column of its own."""
        cell, date = cells[column], self._dates[column]
        if date is None or ":" not in cell or is_dated(cell) or not is_dated(cells[date]):
            return cell
        if self._settings.get("time_unit") not in ("", "clock"):
            return cell
        return f"{cells[date].removesuffix(' 00:00:00')} {cell}"

    def _read_end(self, cells: list[str], start: float | datetime, times: TimeColumn) -> float | datetime | timedelta:
        cell = cells[self._end]
        if self._by_duration:
            return self._duration(cell, times.unit, start)
        joined = self._cell(cells, self._end)
        end = times.read(joined)
        if isinstance(start, datetime) != isinstance(end, datetime):
            raise ValueError("one of its times is a clock time and the other is not")
        one_date = joined != cell and self._dates[self._start] == self._dates[self._end]
        if one_date and isinstance(start, datetime) and isinstance(end, datetime):
            # The date is the start's, so a night's sleep ends on the next.
            overnight = start.replace(tzinfo=None) - end.replace(tzinfo=None) > timedelta(hours=6)
            return end + timedelta(days=overnight)
        return end

    def _duration(self, cell: str, unit: str, start: float | datetime) -> timedelta:
        if is_number(cell):
            seconds: float | None = parse_number(cell, self._table.marks) * SECONDS_PER_UNIT[unit or "s"]
        elif isinstance(start, datetime) and re.fullmatch(r"\d+:\d\d", cell):
            raise Undecided(f"the duration {cell!r} could be hours or minutes. Write it as hh:mm:ss")
        else:
            seconds = colon_seconds(cell)
        if seconds is None or not abs(seconds) < timedelta.max.days:
            raise ValueError(f"{cell!r} is not a duration. Write seconds, mm:ss or hh:mm:ss")
        return timedelta(seconds=seconds)

    def _refuse_day_numbers(self) -> None:
        if self._settings.get("time_unit") or stated_time_unit(self._table.header[self._start]):
            return
        spans = [(cells[self._start], cells[self._end]) for _, cells in self._table.rows]
        numbers = [[parse_number(cell, ".,") for cell in span] for span in spans if all(map(is_number, span))]
        if (
            numbers
            and all(SERIAL_DAYS[0] < start < SERIAL_DAYS[1] for start, _ in numbers)
            and median(end - start for start, end in numbers) < 1
        ):
            raise day_numbers(self.path, self._settings)


def to_intervals(
    entries: Sequence[Entry], origin: datetime | None, offset: Seconds, limit: Seconds, bad_rows: list[str]
) -> list[Interval]:
    """Put entries on the recording's axis, without `unknown`. Impossible ones are described in `bad_rows` instead.

    Args:
        limit: How far from the origin a label may lie.
    """
    clock = Clock(origin)
    intervals = []
    for entry in entries:
        try:
            start = clock.seconds(entry.start)
            end = start + entry.end.total_seconds() if isinstance(entry.end, timedelta) else clock.seconds(entry.end)
        except ValueError as error:
            raise InputError(f"{entry.place}: {error}.") from None
        if not (far := max(abs(start + offset), abs(end + offset))) <= limit:
            bad_rows.append(
                f"{entry.place}: {entry.activity!r} lies {far / DAY:,.0f} days from the recording's start, past the "
                f"limit of {limit // DAY:,.0f}. Check this row and started_at."
            )
        elif end < start:
            bad_rows.append(f"{entry.place}: {entry.activity!r} ends {start - end:g} s before it starts.")
        elif folded(entry.activity) != "unknown":
            start, end = snap([start + offset, end + offset]).tolist()
            intervals.append(Interval(start, end, entry.activity, entry.notes))
    return intervals
