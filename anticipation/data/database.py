"""The activity database: one SQLite file of segments, by person and clock time (Kataoka 2016, section 4.1)."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeAlias
from urllib.parse import quote

from anticipation.core import InputError, Seconds
from anticipation.data.cells import tidy

FORMAT_VERSION = 1
LABELS = "labels"
"""The source of segments that were not recognized but given."""

GENERATED = " (generated)"
"""How the source of segments from generated data ends."""

COLUMNS = ("person", "recording", "source", "start", "end", "activity", "confidence", "notes")
Row: TypeAlias = tuple[str, str, str, str, str, str, float | None, str | None]
"""The values of `COLUMNS`, with times as `time_text` writes them and the notes in JSON."""

Columns: TypeAlias = Sequence[Sequence[Any]]
"""Rows, as a sequence of values for each of `COLUMNS`."""

UNIT_MARK, ROW_MARK = "\x1f", "\x1e"
"""What `dump` puts between values and after rows. No stored text has them, for `tidy` and JSON remove them."""

_APPLICATION_ID = int.from_bytes(b"Antc")
_PATIENCE: Seconds = 60
_ROWS_A_PIECE = 1 << 16
# Older builds of SQLite take 999 values at most.
_ROWS_A_STATEMENT = 120
_SCHEMA = (
    """CREATE TABLE segments (
    person TEXT NOT NULL,
    recording TEXT NOT NULL,
    source TEXT NOT NULL,
    start TEXT NOT NULL,
    "end" TEXT NOT NULL,
    activity TEXT NOT NULL,
    confidence REAL,
    notes TEXT
)""",
    # What a named person did at a clock time is one fact, whatever the file that it came in was called.
    """CREATE UNIQUE INDEX once ON segments (
    person, source, start, "end", activity, CASE WHEN person != '' AND instr(start, ':') THEN '' ELSE recording END
)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def is_database(path: Path) -> bool:
    """Whether the path is an SQLite file, or is named like one."""
    if path.suffix.lower() in (".sqlite", ".sqlite3", ".db"):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def time_text(time: datetime | Seconds) -> str:
    """A local clock time in ISO 8601, with its offset from UTC if it has one, or else seconds."""
    return time.isoformat(" ") if isinstance(time, datetime) else f"{time:z.6f}".rstrip("0").rstrip(".")


def segment_row(
    person: str | None,
    recording: str,
    start: datetime | Seconds,
    end: datetime | Seconds,
    activity: str,
    source: str = LABELS,
    confidence: float | None = None,
    notes: Mapping[str, str] | None = None,
) -> Row:
    """Check one segment and put it in the table's form; see `ActivityDatabase.append`."""
    recording, activity, source = tidy(recording), tidy(activity), tidy(source)
    if not (recording and activity and source):
        raise InputError("A segment needs the names of its recording, its activity and its source.")
    first, last = (t.astimezone(UTC) if isinstance(t, datetime) and t.tzinfo else t for t in (start, end))
    try:
        ordered = first <= last if isinstance(first, datetime) else -1e15 < first <= last < 1e15  # type: ignore[operator]
    except TypeError:
        ordered = False
    if not ordered:
        raise InputError(f"{activity!r} runs from {start} to {end}. Give two times of one kind, the start first.")
    if confidence is not None and not 0 <= (confidence := round(float(confidence), 6)) <= 1:
        raise InputError(f"The confidence of {activity!r} at {start} is {confidence}. Give a number from 0 to 1.")
    cells = json.dumps(dict(notes), ensure_ascii=False) if notes else None
    return tidy(person or ""), recording, source, time_text(start), time_text(end), activity, confidence, cells


class ActivityDatabase:
    """An open database. Every write is one transaction, and readers see the last that was completed.

    Args:
        path: The file. It is created if need be, unless `read_only`.
    """

    def __init__(self, path: str | os.PathLike[str], read_only: bool = False) -> None:
        self.path = Path(path).expanduser().absolute()
        if self.path.is_dir() or (read_only and not self.path.is_file()):
            raise InputError(f"{self.path} is not a file. Give an activity database, such as activities.sqlite.")
        mode = "mode=ro" if read_only else "mode=rwc"
        if not read_only:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif not (os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists()):
            # A reader otherwise wants to make the files that it shares with writers.
            mode = "immutable=1"
        with self._explained():
            address = f"file:{quote(str(self.path))}?{mode}"
            self._connection = sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)
        try:
            with self._explained():
                self._open(read_only)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file."""
        self._connection.close()

    def append(
        self,
        person: str | None,
        recording: str,
        start: datetime | Seconds,
        end: datetime | Seconds,
        activity: str,
        source: str = LABELS,
        confidence: float | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> bool:
        """Add one segment, and say whether it was new.

        Args:
            start: A local clock time, or seconds for a recording whose start time is unknown. So is `end`.
            source: `labels`, or the name of what recognized it.
            confidence: From 0 to 1.
            notes: Further cells, such as a place.
        """
        return bool(self.add([segment_row(person, recording, start, end, activity, source, confidence, notes)]))

    def add(self, rows: Iterable[Row], replacing: Iterable[tuple[str, str, str]] = ()) -> int:
        """Add all of these rows or, on any failure, none; and give how many were new.

        Args:
            replacing: Each person, recording and source whose stored segments go first.
        """
        remaining = iter(rows)
        batches = iter(lambda: list(zip(*islice(remaining, _ROWS_A_STATEMENT), strict=True)), [])
        return self.add_columns(batches, replacing)

    def add_columns(self, batches: Iterable[Columns], replacing: Iterable[tuple[str, str, str]] = ()) -> int:
        """`add`, for rows that come in batches of any size, column by column."""
        with self._explained(), self._transaction():
            self._connection.executemany(
                "DELETE FROM segments WHERE person = ? AND recording = ? AND source = ?", replacing
            )
            return sum(
                self._insert([column[first : first + _ROWS_A_STATEMENT] for column in batch])
                for batch in batches
                for first in range(0, len(batch[0]), _ROWS_A_STATEMENT)
            )

    def _insert(self, columns: Columns) -> int:
        """Handing values to SQLite takes longer than storing them, so one that every row shares is handed over once."""
        selected, shared, own = [], [], []
        for name, column in zip(COLUMNS, columns, strict=True):
            if name != "start" and column.count(column[0]) == len(column):
                shared.append(column[0])
                selected.append("?")
            else:
                own.append(column)
                selected.append(f"column{len(own)}")
        values = ", ".join([f"({', '.join('?' * len(own))})"] * len(columns[0]))
        insert = (
            f"INSERT INTO segments SELECT {', '.join(selected)} FROM (VALUES {values}) WHERE 1 ON CONFLICT DO NOTHING"
        )
        return self._connection.execute(insert, [*shared, *chain.from_iterable(zip(*own, strict=True))]).rowcount

    def dump(self) -> Iterator[bytes]:
        """Yield every segment as of this moment, in the order of adding, as pieces of delimited UTF-8.

        That is several times as quick as making a Python object of each value.
        """
        line = (
            f"printf('{UNIT_MARK.join(['%s'] * len(COLUMNS))}{ROW_MARK}', {', '.join(f'[{name}]' for name in COLUMNS)})"
        )
        query = (
            f"SELECT CAST(group_concat(line, '') AS BLOB), max(place) FROM (SELECT {line} AS line, rowid AS place "
            f"FROM segments WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_A_PIECE})"
        )
        with self._explained(), self._transaction("DEFERRED"):
            piece, last = self._connection.execute(query, [float("-inf")]).fetchone()
            while piece:
                yield piece
                piece, last = self._connection.execute(query, [last]).fetchone()

    def _open(self, read_only: bool) -> None:
        self._connection.execute("PRAGMA trusted_schema = OFF")
        if self._is_set_up():
            return
        if read_only:
            raise InputError(f"{self.path} is empty. Fill it with the database command.")
        self._connection.execute("PRAGMA page_size = 16384")
        self._connection.execute("PRAGMA journal_mode = WAL")
        with self._transaction():
            # Another process may have been quicker.
            for statement in () if self._is_set_up() else _SCHEMA:
                self._connection.execute(statement)

    def _is_set_up(self) -> bool:
        application, version, tables = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != _APPLICATION_ID and (application or tables):
            raise InputError(f"{self.path} is another program's database. Name an activity database, or a new file.")
        if tables and version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} is in database format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade anticipation."
            )
        return bool(tables)

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self._connection.execute(f"BEGIN {kind}")
        with self._connection:
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not hasattr(error, "sqlite_errorcode"):
                raise
            remedy = {
                sqlite3.SQLITE_BUSY: "Another program is writing to it: try again when that has finished.",
                sqlite3.SQLITE_FULL: "Free some space and try again: what it held before is kept.",
                sqlite3.SQLITE_NOTADB: "Name an activity database, or a new file.",
                sqlite3.SQLITE_CORRUPT: "Restore it from a copy.",
            }.get(error.sqlite_errorcode & 0xFF, "Check the file and its folder's permissions.")
            raise InputError(f"{self.path} cannot be used: {error}. {remedy}") from error
