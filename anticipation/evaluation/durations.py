"""Times in few words."""

from anticipation.core import Seconds
from anticipation.data.limits import DAY, HOUR

_UNITS = (("days", DAY, 3 * DAY), ("hours", HOUR, 3 * HOUR), ("minutes", 60, 600), ("seconds", 1, 0))
_SYMBOLS = {"hours": "h", "minutes": "min", "seconds": "s"}


def time_unit(seconds: Seconds) -> tuple[str, int]:
    """The unit that suits a time of this size, and the seconds in it."""
    return next((name, size) for name, size, least in _UNITS if abs(seconds) >= least)


def duration(seconds: Seconds) -> str:
    """Such as `12.5 s` or `3.2 h`."""
    name, size = time_unit(seconds)
    return f"{_figure(seconds / size)} {_SYMBOLS.get(name, name)}"


def stretch(first: Seconds, last: Seconds) -> str:
    """Such as `10 to 240.5 s`."""
    name, size = time_unit(last)
    in_one_unit = time_unit(first) == (name, size) or abs(first) >= size or not first
    return f"{_figure(first / size) if in_one_unit else duration(first)} to {duration(last)}"


def _figure(number: float) -> str:
    return f"{number:z,.{1 if abs(number) >= 10 else 2}f}".rstrip("0").rstrip(".")
