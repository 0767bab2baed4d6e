"""Turning recordings and label files into rows of the activity database."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from anticipation.core import InputError, Interval, Recording, Seconds
from anticipation.data.cells import folded, identifier, parse_number, tidy
from anticipation.data.database import COLUMNS, LABELS, Columns, Row, segment_row
from anticipation.data.database_reading import (
    SCHEMA,
    fraction_text,
    microseconds,
    offset_seconds,
    offset_text,
    wall_clock,
    whole_seconds,
)
from anticipation.data.labels import LabelFile, to_intervals
from anticipation.data.limits import MAX_DIARY_SECONDS
from anticipation.data.origins import choose_origin
from anticipation.data.settings import Settings
from anticipation.data.tables import reading, refuse_past_size

_OWN_COLUMNS = {*COLUMNS[:-1], "subject"}
# These change how the label reader understands a file.
_SPECIAL_COLUMNS = {"recording_id", "behavior"}
_ESCAPED = re.compile(r"'(?=\s*[=+\-@]|')")


def clock_time(started_at: datetime | None, seconds: Seconds) -> datetime | Seconds:
    """What a clock on the wall showed that far into a recording, or the seconds themselves if its start is unknown."""
    if started_at is None:
        return seconds
    if started_at.tzinfo is None:
        return started_at + timedelta(seconds=seconds)
    # Adding within a zone would miss a change of the clocks.
    return (started_at.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(started_at.tzinfo)


def recording_row(recording: Recording, span: Interval, source: str, confidence: float | None = None) -> Row:
    """The row of one stretch of a recording."""
    start, end = (clock_time(recording.started_at, time) for time in (span.start, span.end))
    return segment_row(recording.subject, recording.id, start, end, span.activity, source, confidence, span.notes)


@dataclass(frozen=True)
class Import:
    """A label file, with what stands in for the columns that it lacks or leaves empty.

    Attributes:
        recording: The default is the file's name.
        zone: Where the clock times were read.
        options: As in a manifest's `labels_<option>` columns.
    """

    path: Path
    person: str = ""
    recording: str = ""
    source: str = LABELS
    zone: tzinfo | None = None
    options: Mapping[str, str] = field(default_factory=dict)

    def table(self) -> pl.DataFrame:
        """The file in the database's `COLUMNS`. Every row is checked, and `unknown` is left out."""
        plain = self._plain_table()
        if plain is not None:
            return plain
        return pl.DataFrame(list(self._any_rows()), SCHEMA, orient="row")

    @property
    def _recording(self) -> str:
        return tidy(self.recording or self.path.name.split(".")[0] or self.path.name)

    def _any_rows(self) -> Iterator[Row]:
        file = LabelFile(self.path, Settings("labels", self.options))
        faults = file.unassigned()
        for name in {folded(name): name for name in sorted(file.recordings or [self._recording])}.values():
            entries = file.entries(name, None, faults)
            times = [time for entry in entries for time in (entry.start, entry.end) if isinstance(time, datetime)]
            origin, started_at = choose_origin(None, self.zone, {}, times, MAX_DIARY_SECONDS)
            if origin and not started_at and not all("source" in entry.notes for entry in entries):
                raise InputError(
                    f"{self.path} has times in UTC, which hide the time of day. Add timezone=Europe/Berlin or the like."
                )
            started_at = started_at or origin
            for span in to_intervals(entries, origin, 0, MAX_DIARY_SECONDS, faults):
                cells = {column: _text(cell) for column, cell in span.notes.items()}
                notes = {column: cell for column, cell in cells.items() if cell and column not in _OWN_COLUMNS}
                person = cells.get("person") or cells.get("subject") or self.person
                try:
                    confidence = parse_number(cells["confidence"], ".,") if cells.get("confidence") else None
                    yield recording_row(
                        Recording(_text(name), subject=person, started_at=started_at),
                        Interval(span.start, span.end, _text(span.activity), notes),
                        cells.get("source") or self.source,
                        confidence,
                    )
                except (InputError, ValueError) as error:
                    faults.append(f"{self.path}, {span.activity!r} at {clock_time(started_at, span.start)}: {error}")
        if faults:
            more = f" {len(faults) - 1:,} more rows are faulty." if len(faults) > 1 else ""
            raise InputError(f"{faults[0].rstrip('.')}.{more} Nothing was added: mend the file and import it again.")

    def _plain_table(self) -> pl.DataFrame | None:
        """Read a clean UTF-8 CSV with ISO times column by column. For any other file, or any fault, give None."""
        if self.path.suffix.lower() != ".csv" or self.options:
            return None
        with reading(self.path):
            refuse_past_size(self.path, self.path.stat().st_size)
            data = self.path.read_bytes()
        try:
            table = pl.read_csv(data, infer_schema=False)
            table = table.rename(identifier)
            if not {"start", "end", "activity"} <= set(table.columns) or not all(map(_is_plain, table.columns)):
                return None
            timed = self._plain_times(table)
        except pl.exceptions.PolarsError:
            return None
        return None if timed is None else self._plain_texts(timed)

    def _plain_times(self, table: pl.DataFrame) -> pl.DataFrame | None:
        times = pl.col("start", "end")
        axis, offsets = table.select(microseconds(times)), pl.concat(table.select(offset_seconds(times)).get_columns())
        zoned = not offsets.has_nulls()
        if table.is_empty() or any(axis.null_count().row(0)) or not (zoned or offsets.is_null().all()):
            return None
        # Only an export, which has the column `source`, means local time by +00:00.
        if zoned and (self.zone or not ((offsets != 0).any() or "source" in table)):
            return None
        if (axis["start"] > axis["end"]).any() or axis.select(
            pl.max("end") - pl.min("start")
        ).item() > MAX_DIARY_SECONDS * 1e6:
            return None
        offset = offset_text(times).fill_null("")
        if isinstance(self.zone, ZoneInfo):
            offset = wall_clock(times).dt.replace_time_zone(self.zone.key).dt.to_string("%:z")
        elif self.zone:
            return None
        fraction = ("." + fraction_text(times)).str.strip_suffix(".000000").fill_null("")
        return table.with_columns((whole_seconds(times) + fraction + offset).name.keep())

    def _plain_texts(self, table: pl.DataFrame) -> pl.DataFrame | None:
        def cell(name: str) -> pl.Expr:
            return _mapped(table[name], lambda text: _text(text) or None) if name in table else pl.lit(None, pl.String)

        extra = [name for name in table.columns if name not in _OWN_COLUMNS]
        notes = pl.concat_str(*(cell(name).fill_null("") for name in extra), pl.lit(""), separator="\n")
        rows = table.select(
            person=pl.coalesce(cell("person"), cell("subject"), pl.lit(tidy(self.person))),
            recording=cell("recording") if "recording" in table else pl.lit(self._recording),
            source=cell("source").fill_null(tidy(self.source)),
            start="start",
            end="end",
            activity=cell("activity"),
            confidence=pl.col("confidence") if "confidence" in table else pl.lit(None, pl.String),
            notes=notes,
        )
        confidence = rows["confidence"].cast(pl.Float64, strict=False)
        unreadable = confidence.null_count() > rows["confidence"].null_count() or not confidence.is_between(0, 1).all()
        if unreadable or rows["recording"].has_nulls() or rows["activity"].has_nulls():
            return None

        def as_json(joined: str) -> str | None:
            cells = {name: text for name, text in zip(extra, joined.split("\n"), strict=False) if text}
            return json.dumps(cells, ensure_ascii=False) if cells else None

        known = _mapped(rows["activity"], folded) != "unknown"
        return rows.with_columns(confidence.round(6), notes=_mapped(rows["notes"], as_json)).filter(known)


def batches(table: pl.DataFrame) -> Iterator[Columns]:
    """A table as `ActivityDatabase.add_columns` takes it."""
    return ([column.to_list() for column in part] for part in table.iter_slices())


def _is_plain(column: str) -> bool:
    return bool(column) and column not in _SPECIAL_COLUMNS and not re.search(r"duplicated_\d+$", column)


def _mapped(column: pl.Series, change: Callable[[str], str | None]) -> pl.Expr:
    """Apply a function once to each distinct text of a column."""
    changes = {text: change(text) for text in column.drop_nulls().unique()}
    return pl.col(column.name).replace_strict(changes, default=None, return_dtype=pl.String)


def _text(cell: str) -> str:
    """A cell without the apostrophe that kept a spreadsheet from evaluating it."""
    cell = tidy(cell)
    return cell[1:] if _ESCAPED.match(cell) else cell
