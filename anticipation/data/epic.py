"""EPIC-KITCHENS-100's annotation files (Damen et al. 2022)."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from anticipation.core import InputError, Interval, Recording, Seconds
from anticipation.data.benchmark import Benchmark
from anticipation.data.cells import find_column, folded, is_number, parse_number, tidy
from anticipation.data.limits import MAX_STREAM_SECONDS
from anticipation.data.listing import first_lines
from anticipation.data.tables import read_table
from anticipation.data.times import colon_seconds

logger = logging.getLogger(__name__)

_KINDS = ("verb", "noun")
_SEGMENT = ("participant_id", "video_id", "start_timestamp", "stop_timestamp", "verb_class", "noun_class")
_LISTED_PROBLEMS = 10

_Value = TypeVar("_Value")


def read_epic(root: Path) -> tuple[list[Recording], Benchmark]:
    """A recording per video, as yet without streams, and the protocol's subsets.

    The folds are `train` and `validation`. Without the training file there are none.
    """
    paths = {fold: root / f"EPIC_100_{fold}.csv" for fold in ("train", "validation")}
    if not paths["validation"].is_file():
        raise InputError(f"{paths['validation']} does not exist. Set data.root to the folder of the annotation files.")
    names = {kind: _class_names(root / f"EPIC_100_{kind}_classes.csv") for kind in _KINDS}
    tail = {kind: _tail(root / f"EPIC_100_tail_{kind}s.csv", kind, names[kind]) for kind in _KINDS}
    unseen = _read(root / "EPIC_100_unseen_participant_ids_validation.csv", ["participant_id"], _identifier)
    folds: Mapping[str | None, Path] = dict(paths.items()) if paths["train"].exists() else {None: paths["validation"]}
    if None in folds:
        logger.warning("%s is missing, so the validation videos are divided among themselves.", paths["train"])
    owners: dict[str, tuple[str, Path]] = {}
    recordings = [one for fold, path in folds.items() for one in _recordings(path, fold, names, owners)]
    parts = {kind: {span.activity: span.notes[kind] for one in recordings for span in one.intervals} for kind in _KINDS}
    return recordings, Benchmark(parts, tail, frozenset(one.id for one in recordings if one.subject in unseen))


def _read(path: Path, columns: Sequence[str], convert: Callable[..., _Value]) -> list[_Value]:
    """Convert these cells of every row, and report the rows for which that raises a `ValueError` together."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Copy it from the official annotations of EPIC-KITCHENS-100.")
    table = read_table(path, lambda cells: None not in _places(cells, columns), ", ".join(columns))
    places = [place for place in _places(table.header, columns) if place is not None]
    values, problems = [], []
    for line, cells in table.rows:
        try:
            if len(cells) > len(table.header):
                raise ValueError("it has more cells than the header")
            if empty := [name for name, place in zip(columns, places, strict=True) if not tidy(cells[place])]:
                raise ValueError(f"{empty[0]} is missing")
            values.append(convert(*(cells[place] for place in places)))
        except ValueError as error:
            problems.append(f"{path}, line {line}: {error}.")
    if problems or not values:
        lines = first_lines(problems, _LISTED_PROBLEMS) or [f"{path} has no rows."]
        raise InputError("\n".join([*lines, "Correct the file, or take the official one again."]))
    return values


def _places(header: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    return [find_column(header, [column]) for column in columns]


def _class_names(path: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    taken: set[str] = set()

    def add(number: str, key: str) -> None:
        # A noun's key begins with its head: `board:chopping` is a chopping board.
        head, *modifiers = folded(key).split(":")
        name = " ".join([*modifiers, head])
        if _number(number) in names or name in taken:
            raise ValueError(f"the id {number} or the key {key!r} is there twice")
        names[_number(number)] = name
        taken.add(name)

    _read(path, ["id", "key"], add)
    return names


def _tail(path: Path, kind: str, names: Mapping[int, str]) -> frozenset[str]:
    return frozenset(_read(path, [kind], lambda number: _name(number, kind, names)))


def _recordings(
    path: Path, fold: str | None, names: Mapping[str, Mapping[int, str]], owners: dict[str, tuple[str, Path]]
) -> list[Recording]:
    """One file's videos. `owners` gathers each video's participant and file, across the files."""

    def segment(participant: str, video: str, start: str, stop: str, *classes: str) -> tuple[str, Interval]:
        participant, video = _identifier(participant), _identifier(video)
        if (owner := owners.setdefault(video, (participant, path))) != (participant, path):
            raise ValueError(f"the video {video} already belongs to {owner[0]} in {owner[1].name}")
        parts = {kind: _name(cell, kind, names[kind]) for kind, cell in zip(_KINDS, classes, strict=True)}
        interval = Interval(_seconds(start), _seconds(stop), " ".join(parts.values()), parts)
        if interval.end < interval.start:
            raise ValueError(f"it stops at {stop}, before it starts at {start}")
        return video, interval

    videos = defaultdict(list)
    for video, interval in _read(path, _SEGMENT, segment):
        videos[video].append(interval)
    return [Recording(video, {}, tuple(sorted(videos[video])), owners[video][0], fold) for video in sorted(videos)]


def _identifier(cell: str) -> str:
    return tidy(cell).upper()


def _number(cell: str) -> int:
    if cell.isdecimal():
        return int(cell)
    if not (is_number(cell) and (number := parse_number(cell, ".,")).is_integer()):
        raise ValueError(f"{cell!r} is not the number of a class")
    return int(number)


def _name(cell: str, kind: str, names: Mapping[int, str]) -> str:
    if (name := names.get(_number(cell))) is None:
        raise ValueError(f"EPIC_100_{kind}_classes.csv has no class {cell}")
    return name


def _seconds(cell: str) -> Seconds:
    # A spreadsheet saves these times as mm:ss.0, without their hours and hundredths.
    seconds = colon_seconds(cell) if cell.count(":") == 2 else None
    if seconds is None or not 0 <= seconds <= MAX_STREAM_SECONDS:
        raise ValueError(f"{cell!r} is not a time such as 00:01:02.50")
    return round(seconds, 6)
