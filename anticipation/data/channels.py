"""Which columns of a sensor table are a stream's channels, and in what unit."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anticipation.core import InputError, suggestion
from anticipation.data.cells import find_column, identifier, is_number, listed, name_and_unit
from anticipation.data.devices import Device
from anticipation.data.layout import Layout, is_time_name
from anticipation.data.settings import Settings

G_PER_UNIT = {"g": 1.0, "mg": 1e-3, "m/s2": 1 / 9.80665, "g/64": 1 / 64}
_UNIT_SPELLINGS = {
    **dict.fromkeys(["m/s/s", "ms-2", "ms2", "mps2", "m/sec2", "mss"], "m/s2"),
    **dict.fromkeys(["millig", "milli-g"], "mg"),
    **dict.fromkeys(["count", "cnt"], "counts"),
    "1/64g": "g/64",
}
_UNCALIBRATED = {"", "raw", "lsb", "adc", "a.u."}
_UNITS = (*G_PER_UNIT, "counts")
_POSSIBLE_UNITS = {*_UNITS, *_UNCALIBRATED}
_UNIT_SUFFIX = re.compile(r"(.+)_(m?g|m_?s\^?2|mps2|counts)")
_AXIS_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<set>.*_)(?P<axis>[xyz])(?P<rest>_.*)",
        r"(?P<set>.*)(?P<axis>[xyz])(?P<rest>)",
        r"(?P<set>)(?P<axis>[xyz])(?P<rest>.+)",
        r"(?P<set>axis_?)(?P<axis>[123])(?P<rest>)",
    )
]
_OTHER_SENSOR = re.compile(r"(^|_)(gyr|mag|rot|ang|orient|quat|grav|pos)|^[wb]_?$")
_PULSE_NAMES = ("heart_rate", "heartrate", "hr", "bpm", "pulse", "heart_rate_bpm", "hr_bpm", "pulse_rate")
# Row numbers and annotations are no measurements, and a column of class numbers would give the answer away.
_NOT_CHANNELS = re.compile(
    r"|index|unnamed_\d+|sample(_index|_number)?|date|"
    r"(label|activity|class|subject|participant|user|recording)(_?id)?|id|notes?|comments?"
)


@dataclass(frozen=True, slots=True)
class Channels:
    """A stream's columns by channel name, their unit, and the factor that brings them to it."""

    columns: dict[str, int]
    unit: str | None = None
    factor: float = 1.0


def choose_channels(path: Path, layout: Layout, device: Device, settings: Settings, times: list[int]) -> Channels:
    """Find the channels of the stream that `settings` belongs to, among the columns other than `times`."""
    chosen = [named_column(path, layout, name) for name in listed(settings.get("columns"))]
    if len(set(chosen)) < len(chosen) or set(chosen) & set(times):
        raise InputError(f"{settings.stream}_columns must name different columns of {path}, and not its time.")
    numeric = [column for column in range(len(layout.header)) if column not in times and _measures(layout, column)]
    if settings.stream == "acceleration":
        return _acceleration(path, layout, device, settings, chosen or _axes(path, layout, numeric, settings))
    if settings.stream == "heart_rate":
        return Channels({"bpm": _pulse(path, layout, settings, chosen, numeric)}, "bpm")
    columns = chosen or numeric
    if not columns:
        raise InputError(f"{path} has no column of numbers besides its time. Its columns are {_all(layout)}.")
    names, units = zip(*(name_and_unit(layout.header[column]) for column in columns), strict=True)
    if len(set(names)) < len(names):
        names = tuple(identifier(layout.header[column]) for column in columns)
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of the same name among {_all(layout)}. Rename one.")
    unit = settings.get("unit") or (units[0] if len(set(units)) == 1 else "")
    return Channels(dict(zip(names, columns, strict=True)), unit or None)


def named_column(path: Path, layout: Layout, name: str) -> int:
    """The column that a setting names, or gives by its number from 1."""
    column = find_column(layout.header, [identifier(name)])
    if column is None and name.isdecimal() and 0 < int(name) <= len(layout.header):
        return int(name) - 1
    if column is None:
        raise InputError(f"{path} has no column {name!r}. {suggestion(name, filter(None, layout.header))}")
    return column


def _all(layout: Layout) -> str:
    return ", ".join(filter(None, layout.header[:30]))


def _measures(layout: Layout, column: int) -> bool:
    header = layout.header[column]
    # Beside another time column, T is a temperature.
    if (is_time_name(header) and name_and_unit(header)[0] != "t") or _NOT_CHANNELS.fullmatch(identifier(header)):
        return False
    cells = list(islice(layout.cells(column), 10))
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _name_and_unit(header: str) -> tuple[str, str]:
    name, unit = name_and_unit(header)
    if not unit and (suffixed := _UNIT_SUFFIX.fullmatch(name)):
        name, unit = suffixed[1], suffixed[2]
    return name, _spelled(unit)


def _spelled(unit: str) -> str:
    unit = re.sub(r"[\s^*_\u00b7]", "", unit)
    return _UNIT_SPELLINGS.get(unit, unit)


def _typed_unit(text: str) -> str:
    return _spelled(name_and_unit(f"x ({text})")[1])


def acceleration_unit(text: str) -> tuple[str, float]:
    """For a unit as people type it: `g` or `counts`, and the factor that brings readings to that."""
    if (unit := _typed_unit(text)) not in _UNITS:
        raise InputError(f"{text!r} is no unit of acceleration. Choose from: g, m/s^2, mg, g/64, counts.")
    return ("g", G_PER_UNIT[unit]) if unit in G_PER_UNIT else (unit, 1.0)


def evident_streams(path: Path, layout: Layout) -> list[str]:
    """Which of `acceleration` and `heart_rate` a table's header shows it to hold."""
    numeric = [column for column in range(len(layout.header)) if _measures(layout, column)]
    axes = any(unit in _POSSIBLE_UNITS for _, unit in _sets_of_axes(path, layout, numeric))
    return ["acceleration"] * axes + ["heart_rate"] * any(_is_pulse(layout.header[column]) for column in numeric)


def _sets_of_axes(path: Path, layout: Layout, numeric: list[int]) -> dict[tuple[str, str], list[int]]:
    """The columns of x, y and z that may be acceleration, by what their names share and their unit."""
    found: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for column in numeric:
        name, unit = _name_and_unit(layout.header[column])
        for match in filter(None, (pattern.fullmatch(name) for pattern in _AXIS_NAMES)):
            if (
                match["axis"] in found[key := (match["set"] + match["rest"], unit)]
                and column not in found[key].values()
            ):
                raise InputError(f"{path} has two columns called {layout.header[column]!r}. Rename one.")
            found[key][match["axis"]] = column
    sets = {key: [axes[axis] for axis in sorted(axes)] for key, axes in found.items() if len(axes) == 3}
    return {key: axes for key, axes in sets.items() if not _OTHER_SENSOR.search(key[0])}


def _axes(path: Path, layout: Layout, numeric: list[int], settings: Settings) -> list[int]:
    """The columns of x, y and z."""
    if layout.headerless and len(numeric) == 3:
        return numeric
    sets = _sets_of_axes(path, layout, numeric)
    if len(sets) > 1:
        # Beside another set, gx is a gyroscope, mx a compass, and a foreign unit speaks for itself.
        sets = {
            key: axes for key, axes in sets.items() if key[0].strip("_") not in {"g", "m"} and key[1] in _POSSIBLE_UNITS
        } or sets
    if len(sets) == 1:
        return sets.popitem()[1]
    if sets:
        choices = " or ".join(repr(";".join(layout.header[column] for column in axes)) for axes in sets.values())
        raise InputError(f"{path} has {len(sets)} sets of axes. To choose, {settings.ask('columns', choices)}.")
    remedy = settings.ask("columns", "the three names in the order x;y;z")
    raise InputError(f"{path} has no x, y and z of acceleration among {_all(layout)}. If they are there, {remedy}.")


def _acceleration(path: Path, layout: Layout, device: Device, settings: Settings, columns: list[int]) -> Channels:
    if len(columns) != 3:
        raise InputError(f"acceleration_columns must name three columns of {path}, in the order x;y;z.")
    names, units = zip(*(_name_and_unit(layout.header[column]) for column in columns), strict=True)
    stated = Settings(settings.stream, {"unit": _typed_unit(settings.get("unit"))})
    unit = stated.choice("unit", _UNITS) or " and ".join(sorted(set(units) - {""})) or device.units.get(names[0], "")
    if unit not in _POSSIBLE_UNITS:
        remedy = settings.ask("unit", ", ".join(_UNITS))
        raise InputError(
            f"{path} gives its axes in {unit}, which is no known unit of acceleration. If it is, {remedy}."
        )
    axes = dict(zip("xyz", columns, strict=True))
    return (
        Channels(axes, "g", G_PER_UNIT[unit])
        if unit in G_PER_UNIT
        else Channels(axes, unit if unit == "counts" else None)
    )


def _is_pulse(header: str) -> bool:
    name, unit = name_and_unit(header)
    return name in _PULSE_NAMES or unit == "bpm"


def _pulse(path: Path, layout: Layout, settings: Settings, chosen: list[int], numeric: list[int]) -> int:
    if len(chosen) > 1:
        raise InputError(f"heart_rate_columns must name one column of {path}.")
    if chosen:
        return chosen[0]
    names = {column: name_and_unit(layout.header[column]) for column in numeric}
    named = [column for column in numeric if _is_pulse(layout.header[column])]
    # The time between beats is the usual other content of such a file.
    others = [
        column
        for column, (name, unit) in names.items()
        if unit not in {"ms", "s"} and not re.match(r"rr|ibi|hrv|interval", name)
    ]
    if len(named) == 1 or (not named and len(others) == len(numeric) == 1):
        return (named or others)[0]
    remedy = settings.ask("columns", "its name")
    raise InputError(
        f"{path} does not show which of {_all(layout)} is the pulse in beats a minute. To choose, {remedy}."
    )
