"""What each file in a folder holds, told from its first rows and its name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from anticipation.core import InputError, Stream
from anticipation.data.cells import folded
from anticipation.data.channels import evident_streams
from anticipation.data.columns import SENSOR_SUFFIXES, VIDEO_SUFFIXES
from anticipation.data.devices import recognise
from anticipation.data.frame_folder import PICTURE_SUFFIXES
from anticipation.data.labels import LabelFile, is_label_header
from anticipation.data.layout import is_time_name, read_layout
from anticipation.data.manifest import MANIFEST_NAME
from anticipation.data.readymade import FEATURE_SUFFIXES, feature_width
from anticipation.data.sensors import describe_sensor
from anticipation.data.settings import Settings
from anticipation.data.times import looks_like_time
from anticipation.intake.names import LABEL_WORDS, STREAM_WORDS, words
from anticipation.intake.notices import held_notices
from anticipation.progress import progress_bar

MAX_FILES = 200_000

_FEWEST_FRAMES = 10
_FEWEST_SAMPLES = 5
_NOTES = frozenset({"readme", "license", "licence", "info", "generated"})
_NOT_DATA = frozenset({"__MACOSX", "__pycache__", "outputs", "Thumbs.db", "desktop.ini", MANIFEST_NAME})


@dataclass(frozen=True, slots=True)
class Content:
    """Labels or a stream, in a file or in a folder of frames.

    Attributes:
        parts: Its folders below the root, then its name without suffixes.
        stream: Its column in the manifest, or empty where only the names of its like can tell.
        channels: What its like are known by, in that case.
        recordings: The ids in a label file's `recording` column.
    """

    path: Path
    parts: tuple[str, ...]
    kind: Literal["labels", "video", "sensor", "features"]
    stream: str
    channels: tuple[str, ...] = ()
    recordings: tuple[str, ...] = ()

    @property
    def likeness(self) -> tuple[str, ...]:
        """Equal for files that hold the same sort of thing."""
        return self.kind, self.stream, *self.channels


def find_contents(root: Path) -> tuple[list[Content], dict[Path, str]]:
    """All that a manifest could name below `root`, and the other files with the reason for leaving each out."""
    contents, left_out = [], {}
    paths = list(_walk(root))
    with progress_bar("Looking at files", len(paths)) as advance, held_notices():
        for path in paths:
            name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
            parts = () if path == root else (*path.relative_to(root).parts[:-1], name)
            try:
                contents += _recognise(path, parts)
            except InputError as error:
                left_out[path] = re.sub(r"\. [A-Z].*", "", str(error).removeprefix(str(path)).lstrip(",: "))
            advance()
    return contents, left_out


def _walk(root: Path) -> Iterator[Path]:
    """Files in natural order, and a folder in place of its frames."""
    seen, count = set(), 0

    def ordered(names: list[str]) -> list[str]:
        visible = (name for name in names if not name.startswith((".", "~$")) and name not in _NOT_DATA)
        return sorted(visible, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()))

    for folder, folders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        # A link may lead back to a folder that was already read.
        folders[:], names = ([], []) if here.resolve() in seen else (ordered(folders), ordered(names))
        seen.add(here.resolve())
        frames = {name for name in names if Path(name).suffix.lower() in PICTURE_SUFFIXES and re.search(r"\d", name)}
        if len(frames) >= _FEWEST_FRAMES:
            yield here
            names = [name for name in names if name not in frames]
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{root} is past the limit of {MAX_FILES:,} files. Give the folder of the recordings.")
        yield from (here / name for name in names)


def _recognise(path: Path, parts: tuple[str, ...]) -> list[Content]:
    """Raises `InputError`, whose first sentence is the reason, for a file that is of no use."""
    suffix = path.suffix.lower()
    if suffix == ".lrv":
        raise InputError("is a camera's small copy of a video")
    if path.is_dir() or suffix in VIDEO_SUFFIXES:
        return [Content(path, parts, "video", "video")]
    if suffix == ".zip":
        raise InputError("is an archive: unpack it first")
    if suffix not in SENSOR_SUFFIXES | FEATURE_SUFFIXES | {".eaf"} or not path.is_file():
        raise InputError("is of no known type")
    if folded(path.stem) in _NOTES:
        raise InputError("is a note")
    if suffix in FEATURE_SUFFIXES:
        return [Content(path, parts, "features", "", (str(feature_width(Stream("features", path))),))]
    if suffix == ".eaf":
        return [Content(path, parts, "labels", "labels")]
    if suffix == ".fit":
        return [Content(path, parts, "sensor", "heart_rate")]
    try:
        return _table(path, parts)
    except InputError:
        # Labels with few rows or odd times do not look like a table of samples.
        with suppress(InputError):
            return [_labels(path, parts, LabelFile(path, Settings("labels", {})))]
        if LABEL_WORDS.intersection(words(*parts[-1:])):
            raise InputError("has no header with start, end (or duration) and activity") from None
        raise


def _labels(path: Path, parts: tuple[str, ...], file: LabelFile | None) -> Content:
    return Content(path, parts, "labels", "labels", recordings=tuple(sorted((file and file.recordings) or ())))


def _table(path: Path, parts: tuple[str, ...]) -> list[Content]:
    layout = read_layout(path)
    if is_label_header(layout.header):
        with suppress(InputError):
            return [_labels(path, parts, LabelFile(path, Settings("labels", {})))]
        # It lacks a setting, which check will name.
        return [_labels(path, parts, None)]
    if len(layout.rows) < _FEWEST_SAMPLES:
        raise InputError("has too few rows to be a stream")
    device, evident = recognise(layout), evident_streams(path, layout)
    if device.rate and len(layout.header) >= 3 and layout.headerless:
        evident = ["acceleration"]
    # The nearest name counts: a gyroscope's x, y and z look like an accelerometer's.
    named = ([STREAM_WORDS[word] for word in words(part) if word in STREAM_WORDS] for part in reversed(parts))
    nearest: list[str] = next(filter(None, named), [])
    if nearest and "acceleration" not in nearest:
        evident = [name for name in evident if name != "acceleration" or "heart_rate" in evident]
    if streams := evident or [name for name in nearest[:1] if name != "heart_rate" or len(layout.header) <= 2]:
        return [Content(path, parts, "sensor", name) for name in streams]
    timed = any(map(is_time_name, layout.header)) or any(map(looks_like_time, layout.rows[0][1]))
    if not (timed or device.rate) or LABEL_WORDS.intersection(words(*parts[-1:])):
        raise InputError("has neither a time column nor the start and end of labels")
    # Units of time and the order of dates are for check to ask about.
    channels = describe_sensor("sensor", Stream("sensor", path, options={"time_unit": "s", "date_order": "dmy"}))
    return [Content(path, parts, "sensor", "", channels.channels)]
