"""Putting clock times on a recording's time axis, across time zones and clock changes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from anticipation.core import InputError, Seconds, suggestion

_SAME_CLOCK = timedelta(minutes=5)


def named_zone(name: str) -> tzinfo:
    """The zone called `Europe/Berlin`, `UTC` or `+01:00`."""
    try:
        return datetime.strptime(name.upper().removeprefix("UTC").removeprefix("GMT") or "Z", "%z").tzinfo or UTC
    except ValueError:
        pass
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in known:
        return ZoneInfo(known[name.lower()])
    hint = suggestion(name, known.values(), list_all=False)
    raise InputError(f"{name!r} is not a time zone. Write a name like Europe/Berlin, or +01:00. {hint}".strip())


def shown_zone(moments: Sequence[datetime]) -> tzinfo | None:
    """The local zone that times written with an offset reveal. UTC reveals none: devices use it everywhere."""
    zoned = [moment for moment in moments if moment.tzinfo]
    offsets = {moment.utcoffset() for moment in zoned}
    if not any(offsets):
        return None
    if len(offsets) > 1:
        # The clocks changed on the way. Any zone that changed with them gives the same local times.
        for zone in map(ZoneInfo, sorted(available_timezones())):
            if all(moment.astimezone(zone).utcoffset() == moment.utcoffset() for moment in zoned):
                return zone
    return min(moment for moment in zoned if moment.utcoffset()).tzinfo


def zone_between(local: datetime, zoned: datetime) -> tzinfo:
    """The zone of a local time, given a zoned time from the start of the same recording.

    Raises:
        ValueError: If the two do not settle it.
    """
    if zoned.tzinfo and (zoned.utcoffset() or abs(zoned.replace(tzinfo=None) - local) <= _SAME_CLOCK):
        return zoned.tzinfo
    raise ValueError(
        f"{zoned:%Y-%m-%d %H:%M:%S} is in UTC, but the recording's {local:%Y-%m-%d %H:%M:%S} is a local time. To line "
        "them up, add the column timezone to the manifest, with a name like Europe/Berlin or UTC"
    )


class Clock:
    """Turns a file's times, in the file's order, into seconds from `origin`, or from the first of them."""

    def __init__(self, origin: datetime | None) -> None:
        self._origin = origin
        self._last = 0.0

    def seconds(self, time: float | datetime) -> Seconds:
        """Elapsed seconds pass through. A clock time without a zone is taken to be in the origin's.

        Raises:
            ValueError: If the time is in UTC and the origin's zone is unknown.
        """
        if not isinstance(time, datetime):
            return time
        origin = self._origin = self._origin or time
        if origin.tzinfo is None:
            if time.tzinfo is None:
                return (time - origin).total_seconds()
            origin = self._origin = origin.replace(tzinfo=zone_between(origin, time))
        # Subtracting within one zone would compare wall clocks.
        start = origin.astimezone(UTC)
        seconds = (time.replace(tzinfo=time.tzinfo or origin.tzinfo) - start).total_seconds()
        if time.tzinfo is None and seconds < self._last - 120:
            # In autumn an hour comes twice, and a step back within it means the second time round.
            seconds = max(seconds, (time.replace(tzinfo=origin.tzinfo, fold=1) - start).total_seconds())
        self._last = seconds
        return seconds
