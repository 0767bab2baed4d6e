"""What particular devices and apps leave unsaid in their exports, or say outside the header."""

import re
from dataclasses import dataclass, field
from datetime import timedelta

from anticipation.data.cells import identifier, is_number, parse_number
from anticipation.data.layout import Layout
from anticipation.data.times import EPOCH, EPOCH_SECONDS, colon_seconds


@dataclass(frozen=True, slots=True)
class Device:
    """Facts about an export. The manifest's settings overrule them.

    Attributes:
        rate: Rows per second, for a table without a time column.
        start: The clock time of its first sample, as text.
        skip: Rows of numbers that precede the samples.
        units: The unit of acceleration, by the name of the x column.
        date_order: `dmy` or `mdy`, where the title states it.
        local: Whether times are local although they end in Z.
    """

    rate: float | None = None
    start: str = ""
    skip: int = 0
    units: dict[str, str] = field(default_factory=dict)
    date_order: str = ""
    local: bool = False


def recognise(layout: Layout) -> Device:
    """The facts for the device that wrote this table; none for an ordinary one."""
    names = {identifier(cell) for cell in layout.header}
    if "actigraph" in layout.titles.lower():
        return _actigraph(layout.titles)
    if layout.headerless:
        return _empatica(layout)
    if "gfx" in names:  # Physics Toolbox
        return Device(units={"gfx": "g", "ax": "m/s2"})
    if names == {"time", "seconds_elapsed", "x", "y", "z"}:  # Sensor Logger
        return Device(units={"x": "m/s2"})
    return Device(units={"axis1": "counts"})


def _empatica(layout: Layout) -> Device:
    """An E4 file starts with a row of epoch seconds and a row of rates, the same in every column."""
    first = [set(filter(None, cells)) for _, cells in layout.rows[:2]]
    if len(layout.rows) < 3 or not all(len(cells) == 1 and is_number(*cells) for cells in first):
        return Device()
    start, rate = (parse_number(cells.pop(), ".,") for cells in first)
    if not (EPOCH_SECONDS[0] < start < EPOCH_SECONDS[1] and 0 < rate <= 1000):
        return Device()
    return Device(rate, (EPOCH + timedelta(seconds=start)).isoformat(), skip=2, units={"1": "g/64"})


def _actigraph(titles: str) -> Device:
    """ActiLife writes raw samples in g, or counts per epoch, under ten lines of title."""

    def stated(pattern: str) -> str:
        match = re.search(pattern, titles, re.IGNORECASE)
        return match[1] if match else ""

    epoch = colon_seconds(stated(r"epoch period \S+ (\d+:[0-5]\d:[0-5]\d)"))
    rate = 1 / epoch if epoch else float(stated(r"at (\d+) hz") or 0)
    unit = "counts" if epoch else "g"
    return Device(
        rate=rate or None,
        start=(stated(r"start date (\S+)") + " " + stated(r"start time (\S+)")).strip(),
        units={"axis1": unit, "1": unit, "accelerometer_x": "g"},
        date_order={"d": "dmy", "m": "mdy"}.get(stated(r"date format (\w)").lower(), ""),
        local=True,
    )
