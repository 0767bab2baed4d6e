"""Telling whether a video file is whole, from what each container format states about itself."""

import logging
from functools import cache
from pathlib import Path

import av
from av.container import InputContainer

from anticipation.core import InputError, Seconds

log = logging.getLogger(__name__)

SHORTFALL: Seconds = 0.15
"""How far the packets may fall short of a stated duration, since writers round it."""
MATROSKA_SEGMENT = bytes.fromhex("18538067")


def check_whole(path: Path, container: InputContainer, track: av.VideoStream, end: Seconds) -> None:
    """Raise `InputError` if the file is cut short, and give notice if there is no telling.

    Args:
        end: Where the last packet of any track ends, on the file's own clock.
    """
    kind, size = container.format.name, path.stat().st_size
    # Bytes are exact. A duration is not: the last frame of a variable-rate file may last any time.
    needed = _matroska_size(path) if kind.startswith("matroska") else _indexed_size(container)
    if needed > size:
        raise _cut_short(path, f"it has {size:,} bytes of at least {needed:,}")
    stated = _stated_duration(container, track)
    if end < stated - SHORTFALL:
        raise _cut_short(path, f"it holds {end:.1f} s of its {stated:.1f} s")
    # A fragmented MP4 has no frame count, and its index covers only the fragments that are there.
    exact = needed if kind.startswith("matroska") else kind.startswith("mov") and track.frames
    if not (exact or stated):
        _note_unknown_length(path)


def _indexed_size(container: InputContainer) -> int:
    indexes = [track.index_entries for track in container.streams]
    return max((index[-1].pos + index[-1].size for index in indexes if len(index)), default=0)


def _matroska_size(path: Path) -> int:
    """Where the segment ends, or 0 if its writer did not go back to say so (RFC 8794, sections 4 and 6)."""
    with path.open("rb") as file:
        before, _, rest = file.read(1024).partition(MATROSKA_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if length == unknown else len(before) + len(MATROSKA_SEGMENT) + width + length


def _stated_duration(container: InputContainer, track: av.VideoStream) -> Seconds:
    """What the header says, or 0. For other formats FFmpeg estimates a duration from what is there."""
    kind = container.format.name
    if kind == "avi":
        return float(track.frames * (track.time_base or 0))
    return (container.duration or 0) / av.time_base if kind == "flv" else 0


def _cut_short(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path} is cut short: {evidence}. Copy it again, or keep what is there with `ffmpeg -i OLD -c copy NEW`."
    )


@cache
def _note_unknown_length(path: Path) -> None:
    log.warning("%s does not state its length, so there is no telling whether it was cut short.", path)
