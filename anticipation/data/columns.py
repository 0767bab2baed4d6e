"""What each column of a manifest is, and the files that its cells name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Literal
from unicodedata import normalize

from anticipation.core import InputError
from anticipation.data.cells import is_missing
from anticipation.data.readymade import FEATURE_SUFFIXES
from anticipation.data.settings import LABEL_SETTINGS, STREAM_SETTINGS
from anticipation.data.tables import TEXT_SUFFIXES, WORKBOOK_SUFFIXES

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".insv", ".lrv", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"}
)
SENSOR_SUFFIXES = TEXT_SUFFIXES | WORKBOOK_SUFFIXES | {".parquet", ".fit"}

_OWN = ("recording", "subject", "fold", "started_at", "timezone", "date_order", "labels")
_SYNONYMS = {
    "recording": ("recording_id",),
    "subject": ("subject_id", "participant", "participant_id"),
    "timezone": ("time_zone",),
    "labels": ("label", "annotations"),
    "heart_rate": ("heartrate",),
}
_ALWAYS_STREAMS = ("video", "acceleration", "heart_rate")


@dataclass(frozen=True, slots=True)
class Columns:
    """A manifest's streams, and for each of them and for `labels` the column of each setting."""

    streams: tuple[str, ...]
    settings: Mapping[str, Mapping[str, str]]


def standard_names(names: Sequence[str]) -> list[str]:
    """The manifest's column names, with a common synonym taken for a name that is absent."""
    renamed = list(names)
    for name, synonyms in _SYNONYMS.items():
        if name not in names and (found := next((synonym for synonym in synonyms if synonym in names), None)):
            renamed[names.index(found)] = name
    return renamed


def sort_columns(manifest: Path, rows: Sequence[Mapping[str, str]]) -> Columns:
    """Tell streams and settings from notes.

    Raises:
        InputError: For a note that is one slip away from a column that would have had an effect.
    """
    names = [name for name in rows[0] if name and name not in _OWN]
    possible = {f"{name}_{key}": (name, key) for name in names for key in STREAM_SETTINGS}
    possible |= {f"labels_{key}": ("labels", key) for key in LABEL_SETTINGS}

    def is_stream(name: str) -> bool:
        if name in _ALWAYS_STREAMS:
            return True
        if name in possible:
            return False
        cells = [row[name] for row in rows if not is_missing(row[name]) and "://" not in row[name]]
        if any(
            PurePosixPath(cell).suffix.lower() in VIDEO_SUFFIXES | SENSOR_SUFFIXES | FEATURE_SUFFIXES for cell in cells
        ):
            return True
        return f"{name}_rate" in names and any(_is_folder(manifest.parent, cell) for cell in cells)

    streams = tuple(filter(is_stream, names))
    known = {column: setting for column, setting in possible.items() if setting[0] in (*streams, "labels")}
    unused = [name for name in (*known, *_OWN) if name not in rows[0]]
    for name in names:
        slips = get_close_matches(name, unused, n=1, cutoff=0.88)
        if slips and name not in known and (name not in streams or slips[0] == "labels"):
            raise InputError(
                f"{manifest} has a column {name!r}. Did you mean {slips[0]!r}? If it is a note, rename it."
            )
    settings = {
        stream: {key: column for column, (owner, key) in known.items() if owner == stream and column in names}
        for stream in (*streams, "labels")
    }
    return Columns(streams, settings)


def locate(folder: Path, cell: str) -> Path:
    """The absolute path that a cell names, as typed on any system.

    Raises:
        InputError: If nothing is there.
    """
    typed = cell.replace("\\", "/")
    try:
        # macOS stores accents apart from their letters, and other systems tell the two forms apart.
        paths = [
            folder / Path(spelling).expanduser()
            for spelling in (typed, *(normalize(form, typed) for form in ("NFC", "NFD")))
        ]
        if found := next((path for path in paths if path.exists()), None):
            return found.absolute()
        alike = [path.name for path in paths[0].parent.glob("*") if path.stem.casefold() == paths[0].stem.casefold()]
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"{cell!r} is not a usable path.") from None
    remedy = f"Did you mean {alike[0]!r}?" if alike else "Check the path; in a manifest it is relative to that file."
    raise InputError(f"{paths[0]} does not exist. {remedy}")


def stream_kind(path: Path) -> Literal["video", "sensor", "features"]:
    """What a file holds, by its suffix. A folder holds the frames of a video."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in VIDEO_SUFFIXES:
        return "video"
    if suffix in FEATURE_SUFFIXES:
        return "features"
    if suffix in SENSOR_SUFFIXES:
        return "sensor"
    raise InputError(
        f"{path} is of no known type. Give a video (.mp4, .mov, .mkv ...), a table (.csv, .txt, .xlsx, .parquet, .fit) "
        "or ready-made features (.npz, .h5)."
    )


def _is_folder(folder: Path, cell: str) -> bool:
    try:
        return locate(folder, cell).is_dir()
    except InputError:
        return "/" in cell or "\\" in cell
