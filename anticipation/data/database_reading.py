"""The activity database as a table, and as recordings to train on."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from anticipation.core import InputError, Interval, Recording, suggestion
from anticipation.data.cells import commonest_spellings, folded
from anticipation.data.clocks import shown_zone
from anticipation.data.database import COLUMNS, GENERATED, LABELS, ROW_MARK, UNIT_MARK, ActivityDatabase

CLOCK_TIME = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d(\.\d{1,6})?([+-]([01]\d|2[0-3]):[0-5]\d)?$"
_OFFSET = r"[+-]\d\d:\d\d$"
SCHEMA = dict.fromkeys(COLUMNS, pl.String) | {"confidence": pl.Float64}


def wall_clock(text: pl.Expr) -> pl.Expr:
    """The local part of times that match `CLOCK_TIME`; null for any other text."""
    whole = whole_seconds(text).str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    fraction = pl.duration(microseconds=fraction_text(text).cast(pl.Int64, strict=False).fill_null(0))
    return pl.when(text.str.contains(CLOCK_TIME)).then(whole + fraction)


def whole_seconds(text: pl.Expr) -> pl.Expr:
    """Such as `2026-03-02 08:15:00`."""
    return text.str.head(19).str.replace("T", " ", literal=True)


def fraction_text(text: pl.Expr) -> pl.Expr:
    """The six digits of a time's microseconds; null for a time without any."""
    return pl.when(text.str.contains(".", literal=True)).then(text).str.extract(r"\.(\d+)").str.pad_end(6, "0")


def offset_text(text: pl.Expr) -> pl.Expr:
    """Such as `+01:00`; null for a time without one."""
    return pl.when(text.str.contains(_OFFSET)).then(text.str.slice(-6))


def offset_seconds(text: pl.Expr) -> pl.Expr:
    """How far a time is ahead of UTC; null if it does not say."""
    digits = offset_text(text).str.replace(":", "", literal=True).cast(pl.Int64)
    return digits.sign() * (digits.abs() // 100 * 3600 + digits.abs() % 100 * 60)


def microseconds(text: pl.Expr) -> pl.Expr:
    """Clock times on an axis that no change of the clocks disturbs, where they have offsets."""
    return wall_clock(text).dt.epoch("us") - offset_seconds(text).fill_null(0) * 1_000_000


def read_segments(path: Path, person: str | None = None, source: str | None = None) -> pl.DataFrame:
    """The segments in the order in which they were added: all, or those of one person or source."""
    with ActivityDatabase(path, read_only=True) as database:
        pieces = list(database.dump())
    try:
        layout: dict[str, Any] = {"has_header": False, "separator": UNIT_MARK, "eol_char": ROW_MARK, "quote_char": None}
        table = pl.concat(
            [pl.DataFrame(schema=SCHEMA), *(pl.read_csv(piece, schema=SCHEMA, **layout) for piece in pieces)]
        )
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} has a control character in a text, or a confidence that is no number.") from None
    table = table.with_columns(pl.col(COLUMNS[:6]).fill_null(""))
    for column, wanted in {"person": person, "source": source}.items():
        if wanted is not None:
            names = table[column].unique().to_list()
            if not (matching := [name for name in names if folded(name) == folded(wanted)]):
                raise InputError(f"{path} has no {column} {wanted!r}. {suggestion(wanted, filter(None, names))}")
            table = table.filter(pl.col(column).is_in(matching))
    return table


def _parsed_notes(path: Path, table: pl.DataFrame) -> dict[str | None, dict[str, str]]:
    try:
        texts = table["notes"].drop_nulls().unique(maintain_order=True)
        return {None: {}} | {text: {key: str(cell) for key, cell in json.loads(text).items()} for text in texts}
    except (AttributeError, ValueError):
        raise InputError(f'{path} has notes that are not a JSON object, like {{"place": "hall"}}. Mend them.') from None


def exported(path: Path, person: str | None = None, source: str | None = None) -> pl.DataFrame:
    """The segments as the table of a label file, with a column for each kind of note."""
    table = read_segments(path, person, source)
    notes = {text: cells for text, cells in _parsed_notes(path, table).items() if text}
    columns = {
        key if key not in COLUMNS[:-1] else f"note_{key}": pl.col("notes").replace_strict(
            {text: cells[key] for text, cells in notes.items() if key in cells}, default=None, return_dtype=pl.String
        )
        for key in dict.fromkeys(key for cells in notes.values() for key in cells)
    }
    return table.select(*COLUMNS[:-1], **columns).with_columns(pl.col("person").replace("", None))


def read_database(path: Path, person: str | None = None, source: str | None = None) -> tuple[list[Recording], bool]:
    """A diary for each recording, from its labels if it has any and otherwise from its newest source.

    Returns:
        The recordings, and whether any of them is generated.
    """
    table = read_segments(path, person, source)
    if table.is_empty():
        raise InputError(f"{path} holds no segments. Fill it with the database command.")
    for column in ("person", "activity"):
        # Given a mapping, it takes the counts from there.
        spellings = commonest_spellings(dict(table[column].value_counts().rows()))
        if any(name != usual for name, usual in spellings.items()):
            table = table.with_columns(pl.col(column).replace(spellings))
    given = pl.col("source").is_in([LABELS, LABELS + GENERATED]).cast(pl.Int64) * len(table)
    preferred = pl.col("source").get((given + pl.int_range(pl.len())).arg_max()).over("person", "recording")
    table = _timed(path, table.filter(pl.col("source") == preferred))
    notes = _parsed_notes(path, table)
    # Times of different kinds cannot share an axis, so each kind makes a recording.
    diaries = table.partition_by("person", "recording", "kind")
    recordings = [_recording(name, diary, notes) for name, diary in zip(_names(diaries), diaries, strict=True)]
    return recordings, bool(table["source"].str.ends_with(GENERATED).any())


def _timed(path: Path, table: pl.DataFrame) -> pl.DataFrame:
    """Add `first` and `last` in microseconds and the `kind` of the times, and sort by them."""

    def axis(name: str) -> pl.Expr:
        elapsed = (pl.col(name).cast(pl.Float64, strict=False) * 1e6).round().cast(pl.Int64, strict=False)
        return pl.coalesce(microseconds(pl.col(name)), elapsed)

    def kind(name: str) -> pl.Expr:
        return pl.col(name).str.contains(":", literal=True).cast(pl.Int8) + offset_text(pl.col(name)).is_not_null()

    table = table.with_columns(first=axis("start"), last=axis("end"), kind=kind("start"))
    sound = (pl.col("first") <= pl.col("last")).fill_null(False) & (pl.col("kind") == kind("end"))
    if len(bad := table.filter(~sound)):
        row = bad.row(0, named=True)
        raise InputError(
            f"{path}: {row['activity']!r} in {row['recording']!r} runs from {row['start']!r} to {row['end']!r}. "
            "Give two times like 2026-03-02 08:15:00, the start first."
        )
    order = ["person", "recording", "kind", "first", "last", "activity"]
    return table.sort(order, maintain_order=True).filter(
        pl.any_horizontal(pl.col(order).ne_missing(pl.col(order).shift()))
    )


def _names(diaries: Sequence[pl.DataFrame]) -> list[str]:
    """Each recording's own name where that is enough."""
    keys = [(diary["person"][0], diary["recording"][0]) for diary in diaries]
    uses, seen, names = Counter(name for _, name in keys), Counter[str](), []
    for person, name in keys:
        name = f"{person}/{name}" if person and uses[name] > 1 else name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _recording(name: str, diary: pl.DataFrame, notes: dict[str | None, dict[str, str]]) -> Recording:
    origin = diary["first"][0] if diary["kind"][0] else 0
    starts, ends = (((diary[column].to_numpy() - origin) / 1e6).tolist() for column in ("first", "last"))
    intervals = map(
        Interval, starts, ends, diary["activity"].to_list(), map(notes.__getitem__, diary["notes"].to_list())
    )
    return Recording(name, {}, tuple(intervals), diary["person"][0] or None, None, _started_at(diary))


def _started_at(diary: pl.DataFrame) -> datetime | None:
    if not diary["kind"][0]:
        return None
    start = datetime.fromisoformat(diary["start"][0])
    if start.tzinfo is None:
        return start
    offsets = diary.select(offset_seconds(pl.col("start"))).to_series().to_numpy()
    changes = np.flatnonzero(np.diff(offsets))
    if not len(changes):
        return start
    moments = map(datetime.fromisoformat, diary["start"].gather([0, *changes, *changes + 1, len(diary) - 1]))
    return start.astimezone(shown_zone(list(moments)))
