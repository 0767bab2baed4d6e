"""The manifest: one row per recording, one column per stream."""

import logging
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from anticipation.core import InputError, Recording, Seconds, Stream
from anticipation.data.cells import commonest_spellings, folded, identifier, is_missing, is_number, parse_number, tidy
from anticipation.data.clocks import named_zone
from anticipation.data.columns import locate, sort_columns, standard_names, stream_kind
from anticipation.data.labels import LabelFile, to_intervals
from anticipation.data.limits import DAY, MAX_ACTIVITIES, MAX_DIARY_SECONDS, MAX_STREAM_SECONDS
from anticipation.data.listing import first_lines
from anticipation.data.origins import choose_origin
from anticipation.data.sensors import first_time
from anticipation.data.settings import Settings
from anticipation.data.tables import Table, read_table
from anticipation.data.times import TimeColumn, colon_seconds, date_order

logger = logging.getLogger(__name__)

MANIFEST_NAME = "recordings.csv"
_LISTED_PROBLEMS = 20


@dataclass(slots=True)
class Survey:
    """All that a manifest yields, faults included.

    Attributes:
        recordings: Each with those of its streams and labels that could be read.
        problems: What has to be put right, one sentence or two each.
        bad_labels: The rows of label files that were left out, by file and line.
    """

    recordings: list[Recording] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    bad_labels: list[str] = field(default_factory=list)


def read_manifest(root: Path, skip_bad_labels: bool = False) -> list[Recording]:
    """Read a data set.

    Args:
        root: A manifest, or a folder that holds `recordings.csv`.
        skip_bad_labels: Leave out and count the label rows that are impossible or unreadable.

    Raises:
        InputError: Listing the problems of all recordings together.
    """
    return _accepted(survey_manifest(root), str(root), skip_bad_labels)


def read_row(cells: Mapping[str, object]) -> Recording:
    """Read one recording from what its row in a manifest would hold. Paths are relative to the working folder."""
    table = Table(list(cells), [(0, [str(cell) for cell in cells.values()])], ".")
    return _accepted(_Reader(Path.cwd() / MANIFEST_NAME, table).survey(), "The recording", False)[0]


def survey_manifest(root: Path) -> Survey:
    """Read a data set, carrying on past every fault but a manifest that is itself unreadable."""
    root = root.expanduser()
    path = root / MANIFEST_NAME if root.is_dir() else root
    if not path.exists():
        draft = f" To draft one, run: python -m anticipation.init {shlex.quote(str(root))}" * root.is_dir()
        raise InputError(f"{path} does not exist. Give a manifest, or a folder that holds {MANIFEST_NAME}.{draft}")
    table = read_table(path, lambda cells: "recording" in _names(cells), "the column recording")
    if not table.rows:
        raise InputError(f"{path} lists no recordings. Add a row for each.")
    return _Reader(path.absolute(), table).survey()


def _accepted(survey: Survey, name: str, skip_bad_labels: bool) -> list[Recording]:
    problems = survey.problems + ([] if skip_bad_labels else survey.bad_labels)
    if problems:
        lines = first_lines(problems, _LISTED_PROBLEMS, ", which the check command lists")
        if len(problems) > 1:
            lines = [f"{name} has {len(problems)} problems:", *(f"  {line}" for line in lines)]
        if len(problems) > len(survey.problems):
            lines.append("Correct such label rows, or leave them out with data.skip_bad_labels=true.")
        raise InputError("\n".join(lines))
    if survey.bad_labels:
        logger.warning("Skipped %d bad label rows. The first: %s", len(survey.bad_labels), survey.bad_labels[0])
    return survey.recordings


class _Reader:
    """One pass over a manifest."""

    def __init__(self, path: Path, table: Table) -> None:
        self._path = path
        self._survey = Survey()
        self._label_files: dict[tuple[Path, tuple[tuple[str, str], ...]], LabelFile | None] = {}
        names = _names(table.header)
        self._marks = table.marks
        self._overlong = {line for line, cells in table.rows if len(cells) > len(names)}
        self._rows = {line: dict(zip(names, cells, strict=False)) for line, cells in table.rows}
        self._columns = sort_columns(path, list(self._rows.values()))
        self._date_order = date_order([row.get("started_at", "") for row in self._rows.values()])

    def survey(self) -> Survey:
        survey = self._survey
        seen: dict[str, int] = {}
        for line, row in self._rows.items():
            with self._noting(line):
                name = tidy(row["recording"])
                if line in self._overlong:
                    raise InputError("it has more cells than the header. Put text or numbers with a comma in quotes.")
                if not name:
                    raise InputError("the recording has no name. Give each row its own.")
                if (first := seen.setdefault(folded(name), line)) != line:
                    raise InputError(f"the recording {name!r} is also on line {first}. Give each row its own name.")
                files = [row.get(column) for column in (*self._columns.streams, "labels")]
                if any(files) or folded(name) != "total":  # A spreadsheet's closing row.
                    survey.recordings.append(self._recording(line, name, row))
        self._check_label_ids()
        self._check_kinds()
        survey.recordings = _with_one_spelling(survey.recordings)
        activities = {interval.activity for recording in survey.recordings for interval in recording.intervals}
        if len(activities) > MAX_ACTIVITIES:
            survey.problems.append(
                f"The labels name {len(activities):,} activities, past the limit of {MAX_ACTIVITIES:,}. "
                "Check that the activity column holds classes, not free text."
            )
        survey.problems, survey.bad_labels = (
            list(dict.fromkeys(survey.problems)),
            list(dict.fromkeys(survey.bad_labels)),
        )
        return survey

    @contextmanager
    def _noting(self, line: int | None = None) -> Iterator[None]:
        """Note a problem and carry on. It lies on that line of the manifest, or else names its own file."""
        try:
            yield
        except InputError as error:
            self._survey.problems.append(f"{self._path}, line {line}: {error}" if line else str(error))

    def _recording(self, line: int, name: str, row: Mapping[str, str]) -> Recording:
        zone = None if is_missing(row.get("timezone", "")) else named_zone(row["timezone"])
        stated = self._started_at(row)
        wall_clock = stated.astimezone(zone) if stated and stated.tzinfo and zone else stated
        streams = {}
        for stream in self._columns.streams:
            if not is_missing(row[stream]):
                with self._noting(line):
                    streams[stream] = self._stream(stream, row, wall_clock)
        file, starts = self._label_file(line, row), _starts(streams)
        limit = MAX_STREAM_SECONDS if streams else MAX_DIARY_SECONDS
        # Labels in times of day can only be read once the day is known, if need be from the sensors.
        day = wall_clock or choose_origin(None, zone, starts, [], limit)[0]
        entries, intervals = [], []
        with self._noting():
            entries = file.entries(name, day, self._survey.bad_labels) if file else []
        label_times = [time for entry in entries for time in (entry.start, entry.end) if isinstance(time, datetime)]
        origin, started_at = choose_origin(stated, zone, starts, label_times, limit)
        offset = self._offset("labels", row)
        with self._noting():
            intervals = to_intervals(entries, origin, offset, limit, self._survey.bad_labels)
        return Recording(
            id=name,
            streams={stream: replace(found, origin=origin) for stream, found in streams.items()},
            intervals=tuple(intervals),
            subject=tidy(row.get("subject", "")) or None,
            fold=tidy(row.get("fold", "")).casefold().removesuffix(".0") or None,
            started_at=started_at,
        )

    def _started_at(self, row: Mapping[str, str]) -> datetime | None:
        cell = row.get("started_at", "")
        if is_missing(cell):
            return None
        settings = Settings("started_at", {"date_order": self._date_order} | _given(row, "date_order"))
        try:
            time = TimeColumn("", [cell], self._marks, settings, None).read(cell)
        except ValueError as error:
            raise InputError(f"started_at {error}.") from None
        if not isinstance(time, datetime):
            raise InputError(f"started_at is {cell!r}. Write a date and a time, like 2026-03-02 08:15:00.")
        return time

    def _options(self, stream: str, row: Mapping[str, str]) -> dict[str, str]:
        own = {key: row[column] for key, column in self._columns.settings[stream].items() if key != "offset"}
        return _given(row, "date_order") | {key: cell for key, cell in own.items() if not is_missing(cell)}

    def _offset(self, stream: str, row: Mapping[str, str]) -> Seconds:
        cell = row.get(f"{stream}_offset", "")
        if not cell or cell == "-":
            return 0.0
        seconds = None
        with suppress(ValueError):
            number = cell.removesuffix("s")
            seconds = parse_number(number, self._marks) if is_number(number) else colon_seconds(cell)
        if seconds is None or not abs(seconds) <= MAX_STREAM_SECONDS:
            raise InputError(
                f"{stream}_offset is {cell!r}. Give seconds, like -1.5, within {MAX_STREAM_SECONDS // DAY} days."
            )
        return seconds

    def _stream(self, name: str, row: Mapping[str, str], origin: datetime | None) -> Stream:
        path = locate(self._path.parent, row[name])
        options = self._options(name, row)
        settings = Settings(name, options)
        if rate := settings.rate():
            options["rate"] = f"{rate:.12g}"
        elif path.is_dir():
            raise InputError(
                f"{path} is a folder. If it holds frames, give their number per second in the column {name}_rate."
            )
        if "boxes" in options:
            options["boxes"] = str(locate(self._path.parent, options["boxes"]))
        return Stream(stream_kind(path), path, self._offset(name, row), origin, options)

    def _label_file(self, line: int, row: Mapping[str, str]) -> LabelFile | None:
        key = None
        if not is_missing(row.get("labels", "")):
            with self._noting(line):
                key = locate(self._path.parent, row["labels"]), tuple(self._options("labels", row).items())
        if key and key not in self._label_files:
            self._label_files[key] = None
            with self._noting():
                self._label_files[key] = file = LabelFile(key[0], Settings("labels", dict(key[1])))
                self._survey.bad_labels += file.unassigned()
        return self._label_files[key] if key else None

    def _check_label_ids(self) -> None:
        """A manifest may list only some of a label file's recordings, but a near miss would lose labels."""
        names = [tidy(row["recording"]) for row in self._rows.values()]
        exact, loose = set(map(folded, names)), {_loosely(name): name for name in names}
        for file in filter(None, self._label_files.values()):
            strangers = sorted(name for name in file.recordings or () if folded(name) not in exact)
            self._survey.problems += [
                f"{file.path} has labels for {name!r}, but the manifest has {loose[_loosely(name)]!r}. "
                "Spell them alike."
                for name in strangers
                if _loosely(name) in loose
            ]
            if strangers:
                message = "%s: the labels of %d recordings that are not in the manifest, such as %r, are not used."
                logger.warning(message, file.path, len(strangers), strangers[0])

    def _check_kinds(self) -> None:
        for name in self._columns.streams:
            kinds = {one.streams[name].kind: one.id for one in self._survey.recordings if name in one.streams}
            if len(kinds) > 1:
                found = " but ".join(f"{kind} in {recording!r}" for kind, recording in kinds.items())
                self._survey.problems.append(f"{self._path}: {name} is {found}. Give each kind its own column.")


def _names(header: Sequence[str]) -> list[str]:
    return standard_names([identifier(cell) for cell in header])


def _given(row: Mapping[str, str], column: str) -> dict[str, str]:
    return {} if is_missing(row.get(column, "")) else {column: row[column]}


def _loosely(name: str) -> tuple[str, ...]:
    """A name without its punctuation or leading zeros, which spreadsheets drop."""
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", folded(name)))


def _starts(streams: Mapping[str, Stream]) -> dict[str, float | datetime]:
    starts: dict[str, float | datetime] = {}
    for name, stream in streams.items():
        # An unreadable table is reported when it is read, so that it does not stop a run on the other streams.
        with suppress(InputError):
            starts[name] = first_time(name, stream) if stream.kind == "sensor" else 0.0
    return starts


def _with_one_spelling(recordings: Sequence[Recording]) -> list[Recording]:
    """Spell each activity and subject one way, and put each recording's intervals in order, without repeats."""
    activities = commonest_spellings(interval.activity for one in recordings for interval in one.intervals)
    subjects = commonest_spellings(one.subject for one in recordings if one.subject)
    return [
        replace(
            one,
            subject=one.subject and subjects[one.subject],
            intervals=tuple(sorted({replace(span, activity=activities[span.activity]) for span in one.intervals})),
        )
        for one in recordings
    ]
