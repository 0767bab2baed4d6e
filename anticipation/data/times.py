"""Times as people and devices write them: elapsed, since the epoch, of the day, or with a date."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from anticipation.core import InputError
from anticipation.data.cells import is_number, name_and_unit, parse_number, plain
from anticipation.data.limits import DAY, HOUR, YEARS
from anticipation.data.settings import Settings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EPOCH_SECONDS = (6.3e8, 4.2e9)
"""From 1990 to 2103. Less than a factor of 1,000 apart, so that a number's size tells its unit."""

SERIAL_DAYS = (32_874, 73_051)
"""From 1990 to 2100, as a spreadsheet counts days."""

SECONDS_PER_UNIT = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nanos nanoseconds",
        1e-6: "us \u03bcs micros microseconds",
        1e-3: "ms msec millis milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min mins minute minutes",
        3600.0: "h hour hours",
    }.items()
    for spelling in spellings.split()
}

_TIME = r"(\d+):(\d\d?)(?::(\d\d?))?(?:[.,:](\d+))?"
_COLON_TIME = re.compile(rf"(-?){_TIME}\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATED = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{8}}(?=T)|\d\d?[-. ]*{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"((T|,? +|_)\d[\d:]{2,7}([.,:]\d+)? ?([ap]\.?m\.?)? ?([a-z]{1,5})?([-+][\d:]{1,5})?)?",
    re.IGNORECASE,
)


class Undecided(ValueError):
    """A column can be read in two ways. Leaving out a row would not help: a setting has to decide."""


def day_numbers(path: Path, settings: Settings) -> InputError:
    """The error for times that lie within `SERIAL_DAYS`, as dates do once a spreadsheet's cells lose their format."""
    remedy = settings.ask("time_unit", "s")
    return InputError(f"{path} seems to have a spreadsheet's day numbers for times. Format them as dates, or {remedy}.")


def is_dated(cell: str) -> bool:
    """Whether the cell is a date, with or without a time."""
    return bool(_DATED.fullmatch(plain(cell)))


def looks_like_time(cell: str) -> bool:
    """Whether the cell is a date, or a time that is not a bare number."""
    return bool(_COLON_TIME.fullmatch(plain(cell))) or is_dated(cell)


def stated_time_unit(header: str) -> str:
    """The unit that a time column's header gives, as in `time (ms)` or `time_ms`, or an empty string."""
    name, unit = name_and_unit(header)
    return next((word for word in (unit, *name.split("_")) if word in SECONDS_PER_UNIT), "")


def date_order(cells: Sequence[str]) -> str:
    """`dmy` or `mdy` where some date among the cells leaves no doubt, or else an empty string."""
    for cell in cells:
        if date := _NUMERIC_DATE.search(plain(cell)):
            if int(date[1]) > 12 or date[2] == ".":
                return "dmy"
            if int(date[3]) > 12:
                return "mdy"
    return ""


def colon_seconds(cell: str, hours_first: bool = False) -> float | None:
    """The seconds in `mm:ss` or `hh:mm:ss.fff`, or None for other text. With `hours_first`, two parts are `hh:mm`."""
    match = _COLON_TIME.fullmatch(plain(cell))
    if not match:
        return None
    sign, *parts, fraction, half = match.groups()
    numbers = [int(part) for part in parts if part]
    if max(numbers[1:]) > 59 or (half and numbers[0] > 12):
        raise ValueError(f"{cell!r} is not a time")
    if len(numbers) == 2:
        numbers = [*numbers, 0] if half or (hours_first and not fraction) else [0, *numbers]
    hours, minutes, seconds = numbers
    if half:
        hours = hours % 12 + 12 * (half.lower() == "p")
    return (-1 if sign else 1) * (hours * HOUR + minutes * 60 + seconds + float(f"0.{fraction or 0}"))


class TimeColumn:
    """Reads the cells of a time column in the file's order, each as elapsed seconds or as a `datetime`.

    Its methods raise `ValueError` with the reason, to follow the file and line in a message.

    Args:
        header: The column's name, which may state a unit.
        sample: Some or all of its cells, from the first on, to show how it is written.
        marks: The table's decimal marks.
        origin: The recording's start, which tells times of day from elapsed times and may settle a date's order.
    """

    def __init__(
        self, header: str, sample: Sequence[str], marks: str, settings: Settings, origin: datetime | None
    ) -> None:
        self._settings, self._marks, self._origin = settings, marks, origin
        self._setting = settings.choice("time_unit", [*SECONDS_PER_UNIT, "clock"])
        self.unit = self._setting if self._setting in SECONDS_PER_UNIT else stated_time_unit(header)
        self._order = settings.choice("date_order", ["dmy", "mdy"]) or date_order(sample)
        self._last_moment = origin.replace(tzinfo=None) if origin else None
        self._of_day: bool | None = None
        self._sample = sample

    def read(self, cell: str) -> float | datetime:
        """The time in one cell."""
        if is_number(cell):
            number = parse_number(cell, self._marks)
            scale, since_epoch = self.scale(number)
            return EPOCH + timedelta(seconds=number * scale) if since_epoch else number * scale
        if _COLON_TIME.fullmatch(plain(cell)):
            return self._colon_time(cell)
        text, past_midnight = re.subn(r"(?<=[ T])24(?=:00(:00)?$)", "00", cell)
        moment = self._dated(text)
        if not YEARS[0] <= moment.year <= YEARS[1]:
            raise ValueError(f"{cell!r} is past the limit of the years {YEARS[0]} to {YEARS[1]}")
        moment += timedelta(days=past_midnight)
        self._last_moment = moment.replace(tzinfo=None)
        return moment

    def scale(self, number: float) -> tuple[float, bool]:
        """The seconds in one unit of a number of this size, and whether it counts from 1970."""
        scales = [SECONDS_PER_UNIT[self.unit]] if self.unit else [1.0, 1e-3, 1e-6, 1e-9]
        for scale in scales:
            if EPOCH_SECONDS[0] < number * scale < EPOCH_SECONDS[1]:
                return scale, True
        return scales[0], False

    def _colon_time(self, cell: str) -> float | datetime:
        if self._of_day is None:
            self._of_day = self._is_time_of_day(cell)
        seconds = colon_seconds(cell, hours_first=self._of_day) or 0.0
        if not self._of_day or self._last_moment is None:
            return seconds
        # The day is the one that keeps the column moving forward, so that a night's recording passes midnight.
        midnight = self._last_moment.replace(hour=0, minute=0, second=0, microsecond=0)
        behind = (self._last_moment - midnight).total_seconds() - seconds
        days = math.floor((behind + 12 * HOUR) / DAY) if behind > 0 else -(behind < -23 * HOUR)
        self._last_moment = midnight + timedelta(days=days, seconds=seconds)
        if self._origin and self._last_moment < self._origin.replace(tzinfo=None) - timedelta(hours=1):
            self._last_moment += timedelta(days=1)
        return self._last_moment

    def _is_time_of_day(self, first: str) -> bool:
        if self._setting:
            return self._setting == "clock"
        if first.rstrip(".")[-1] in "mM":
            return True
        if self._origin is None:
            return False
        start = self._origin.hour * HOUR + self._origin.minute * 60 + self._origin.second
        on_clock = colon_seconds(first, hours_first=True) or 0.0
        # Within the first hour a column is elapsed time, unless the recording itself started then.
        if on_clock < HOUR and not 0 < start <= on_clock:
            return False
        if first.count(":") == 1:
            could_be_hours = all(re.fullmatch(r"([01]?\d|2[0-3]):\d\d", cell) for cell in self._sample if ":" in cell)
            if not (could_be_hours and start - HOUR <= on_clock <= start + 3 * HOUR):
                return False
        elif start - HOUR <= on_clock < DAY and on_clock >= HOUR:
            return True
        remedy = self._settings.ask("time_unit", "clock for times of day or s for elapsed time")
        raise Undecided(f"{first!r} could be a time of day or the time since the start. To decide, {remedy}")

    def _dated(self, cell: str) -> datetime:
        text = plain(cell)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        date = _NUMERIC_DATE.search(text)
        if not date or date[1].lstrip("0") == date[3].lstrip("0"):
            return _parse_date(text, day_first=False)
        if not self._order and self._last_moment:
            # The two readings lie about a month apart or more, so at most one continues the recording.
            for order in ("dmy", "mdy"):
                if abs(_parse_date(text, order == "dmy").replace(tzinfo=None) - self._last_moment) < timedelta(days=2):
                    self._order = order
        if not self._order:
            raise Undecided(
                f"{cell!r} could have the day or the month first. To decide, add the column date_order to the "
                "manifest, with dmy or mdy"
            )
        if int(date[3 if self._order == "dmy" else 1]) > 12:
            raise ValueError(f"{cell!r} is not a date in the order {self._order}, like the others")
        return _parse_date(text, self._order == "dmy")


def _parse_date(text: str, day_first: bool) -> datetime:
    from dateutil import parser, tz

    def zone(name: str | None, offset: int | None) -> object:
        # Left to itself, dateutil reads an abbreviation in this computer's zone, or drops it.
        if name and offset is None:
            raise ValueError(name)
        return None if offset is None else tz.tzoffset(None, offset)

    # Phones write milliseconds after a third colon, and dateutil reads GMT+1 as POSIX does, west of Greenwich.
    spelled = re.sub(r"(?:GMT|UTC)(?=[-+])", "", re.sub(r"(\d:\d\d:\d\d):(\d+)", r"\1.\2", text))
    try:
        if _DATED.fullmatch(text):
            moment = parser.parse(spelled, dayfirst=day_first, tzinfos=zone, default=datetime(1, 1, 1))
            if moment.year > 1:
                return moment
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a time. Write seconds, mm:ss, hh:mm:ss.fff or a date like 2026-03-02 08:15:00")
