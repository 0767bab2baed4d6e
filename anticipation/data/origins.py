"""Choosing the clock time of a recording's second 0, so that its streams and labels line up."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo

from anticipation.core import InputError, Seconds
from anticipation.data.clocks import shown_zone, zone_between


def choose_origin(
    stated: datetime | None,
    zone: tzinfo | None,
    stream_starts: Mapping[str, float | datetime],
    label_times: Sequence[datetime],
    limit: Seconds,
) -> tuple[datetime | None, datetime | None]:
    """The origin for the recording's files, and the same as a local time unless only UTC is known.

    Args:
        stated: The manifest's `started_at`.
        zone: The manifest's `timezone`.
        stream_starts: Each stream's first time: a clock time, or elapsed seconds.
        label_times: The clock times in its labels.
        limit: How long the recording may be.
    """
    stamped = [start for start in stream_starts.values() if isinstance(start, datetime)]
    unstamped = [name for name, start in stream_starts.items() if not isinstance(start, datetime)]
    if not stated and label_times and unstamped and not stamped:
        raise InputError(
            f"its labels have clock times but {unstamped[0]} does not. To line them up, add the column started_at to "
            f"the manifest, with the time at which {unstamped[0]} began."
        )
    if label_times:
        # A label with a mistyped year must not become the origin, and so put all the others out of range.
        walls = sorted(time.replace(tzinfo=None) for time in stamped or label_times)
        middle = walls[len(walls) // 2]
        label_times = [time for time in label_times if abs(time.replace(tzinfo=None) - middle).total_seconds() < limit]
    moments = [*filter(None, [stated]), *stamped, *label_times]
    if not moments:
        return None, None
    local = [moment for moment in moments if not moment.tzinfo]
    zoned = [moment for moment in moments if moment.tzinfo]
    zone = zone or shown_zone(zoned) or (stated.tzinfo if stated else None)
    if not zone and local and zoned:
        try:
            zone = zone_between(stated or min(local), min(zoned))
        except ValueError as error:
            raise InputError(f"{error}.") from None
    # A stream without a clock is taken to start with the sensors that have one, whenever the diary began.
    candidates = [stated] if stated else stamped if unstamped else moments
    if not zone:
        return min(candidates), min(candidates) if local else None
    origin = min(moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC) for moment in candidates).astimezone(zone)
    return origin, origin
