"""The head of a sensor table: its separator, its header, and where its samples begin."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anticipation.core import InputError
from anticipation.data.cells import decimal_marks, is_missing, is_number, name_and_unit
from anticipation.data.limits import MAX_CHANNELS, MAX_LINE_CHARACTERS
from anticipation.data.tables import (
    MAX_TITLE_ROWS,
    SEPARATORS,
    WORKBOOK_SUFFIXES,
    Row,
    as_text,
    decoded,
    open_bytes,
    reading,
    split_rows,
    workbook_rows,
)
from anticipation.data.times import SECONDS_PER_UNIT, looks_like_time

_TIME_NAME = re.compile(
    r"((phone|unix|epoch|utc|local|system|sensor|sample|logging|elapsed|relative)_?)*"
    r"(time_?stamps?|time|date_?time|t|ts|epoch|elapsed|seconds?|secs?|millis|milliseconds|zeit|temps|tiempo)"
    rf"(_({'|'.join(SECONDS_PER_UNIT)}|utc|local|unix|epoch|elapsed))*"
)
_UNIT = re.compile(r"[(\[].*[)\]]|[nmu\u03bc]?s|sec|seconds|min|m?g|m/s.*|bpm|counts?|units?|-?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"(?<![\d.,])[^\W\d]")
_HEAD_ROWS = 250
_BODY_ROWS = 8


@dataclass(frozen=True, slots=True)
class Layout:
    """What the head of a sensor table shows.

    Attributes:
        header: One name per column. Without a header in the file they are "1", "2" and so on.
        titles: The rows above the header, as text.
        first_line: The line below the header.
        rows: The first rows of samples, each at least as wide as the header.
        marks: The decimal marks.
        separator: Empty unless the file is delimited text.
    """

    header: list[str]
    titles: str
    first_line: int
    rows: list[Row]
    marks: str
    separator: str = ""
    encoding: str = ""

    @property
    def headerless(self) -> bool:
        """Whether the columns have only their numbers for names."""
        return self.header == _numbered(len(self.header))

    def cells(self, column: int) -> Iterator[str]:
        """The cells of one column that are not missing."""
        return (cells[column] for _, cells in self.rows if not is_missing(cells[column]))


def is_time_name(header: str) -> bool:
    """Whether a column of this name holds times."""
    return bool(_TIME_NAME.fullmatch(name_and_unit(header)[0]))


def no_samples(path: Path) -> InputError:
    """The error for a table without a single usable row."""
    return InputError(f"{path} holds no samples. Export it again, or leave its cell in the manifest empty.")


def read_layout(path: Path, sheet: str = "") -> Layout:
    """Read the first rows of a sensor table in any format."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet_layout(path)
    if suffix == ".fit" or suffix in WORKBOOK_SUFFIXES:
        return _arrange(path, list(islice(typed_rows(path, sheet), _HEAD_ROWS)))
    with reading(path), open_bytes(path) as file:
        data = file.read(1 << 15)
        data += file.read(MAX_LINE_CHARACTERS) if data.count(b"\n") < 30 else b""
        if file.read(1):
            # Keep whole lines, and an even number of bytes for UTF-16.
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
            data += b"\n" * (len(data) % 2)
        head, encoding = decoded(path, data)
        lines = re.split(r"\r\n?|\n", head.removesuffix("\u0a0a"), maxsplit=_HEAD_ROWS)[:_HEAD_ROWS]
        last = "\n".join(islice(filter(_DIGIT.search, reversed(lines)), _BODY_ROWS))
        separator = max(SEPARATORS, key=lambda separator: _share_of_values(last, separator))
        if not _share_of_values(last, separator):
            separator = ","
        text = "\n".join(lines)
        layout = _arrange(path, list(split_rows(text, separator)), separator, encoding)
        if separator == "," and layout.header == _numbered(2) and layout.titles and "\n" not in layout.titles:
            # One name above pairs of numbers: a single column with decimal commas.
            return _arrange(path, list(split_rows(text, ";")), ";", encoding)
        return layout


def typed_rows(path: Path, sheet: str) -> Iterator[Row]:
    """All rows of a workbook or a FIT file, as text."""
    return _fit_rows(path) if path.suffix.lower() == ".fit" else workbook_rows(path, sheet)


def _fit_rows(path: Path) -> Iterator[Row]:
    import fitdecode

    fields = ["timestamp", "heart_rate", "cadence", "power", "speed", "altitude", "temperature"]
    yield 0, fields
    with reading(path, fitdecode.FitError), fitdecode.FitReader(path, check_crc=fitdecode.CrcCheck.RAISE) as frames:
        records = (frame for frame in frames if isinstance(frame, fitdecode.FitDataMessage) and frame.name == "record")
        for number, record in enumerate(records, 1):
            values = {field.name.removeprefix("enhanced_"): field.value for field in record if field.value is not None}
            yield number, [as_text(values.get(field)) for field in fields]


def _parquet_layout(path: Path) -> Layout:
    import polars as pl

    with reading(path, pl.exceptions.PolarsError):
        head = pl.scan_parquet(path, glob=False).head(_HEAD_ROWS).collect()
    if head.is_empty():
        raise no_samples(path)
    rows = [(line, [as_text(value) for value in row]) for line, row in enumerate(head.iter_rows(), 1)]
    return Layout(head.columns, "", 1, rows, ".")


def _numbered(count: int) -> list[str]:
    return [str(column + 1) for column in range(count)]


def _is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_time(cell)


def _share_of_values(text: str, separator: str) -> float:
    """How well the separator splits the lines into numbers and times. The wrong one leaves fragments."""
    rows = [[cell for cell in cells if not is_missing(cell)] for _, cells in split_rows(text, separator) if cells[1:]]
    return sum(sum(map(_is_value, cells)) / len(cells) for cells in rows if cells)


def _arrange(path: Path, rows: list[Row], separator: str = "", encoding: str = "") -> Layout:
    """Tell titles, header and samples apart, by what the last rows hold in each column."""
    body = list(islice((cells for _, cells in reversed(rows) if any(map(_DIGIT.search, cells))), _BODY_ROWS))
    columns = Counter(column for cells in body for column, cell in enumerate(cells) if _is_value(cell))
    if not columns:
        raise no_samples(path)
    if len(columns) > MAX_CHANNELS + 1:
        raise InputError(f"{path} is past the limit of {MAX_CHANNELS:,} channels. Give it as ready-made features.")

    def names_columns(cells: list[str]) -> bool:
        own = [cells[column] for column in columns if column < len(cells) and not is_missing(cells[column])]
        words = [cell for cell in own if not _is_value(cell)]
        return 2 * len(own) > len(columns) and (len(words) == len(own) or any(map(is_time_name, words)))

    def holds_values(cells: list[str]) -> bool:
        return any(_is_value(cells[column]) for column in columns if column < len(cells))

    last = next(index for index in reversed(range(len(rows))) if holds_values(rows[index][1]))
    worded = (index for index in range(min(last, MAX_TITLE_ROWS)) if _WORD.search("".join(rows[index][1])))
    named = [index for index in worded if names_columns(rows[index][1])]
    # Below a header that names the time, a row of words is a remark or the header again.
    timed = [index for index in named if any(map(is_time_name, rows[index][1]))]
    top = max(timed, key=lambda index: (len(rows[index][1]), -index)) if timed else named[-1] if named else None
    if top and not timed and top - 1 in named and all(map(_UNIT.fullmatch, rows[top][1])):
        top -= 1
    start = next(index for index in range(0 if top is None else top + 1, last + 1) if holds_values(rows[index][1]))
    while start - 1 not in (-1, top) and all(map(is_missing, rows[start - 1][1])) and "--" not in rows[start - 1][1][0]:
        start -= 1
    if top is None:
        top, header = start, _numbered(max(max(columns) + 1, max(len(list(filter(None, cells))) for cells in body)))
    else:
        header = rows[top][1]
        if separator == " ":
            header = re.findall(r"[^\s#%]\S*(?: [(\[][^)\]]*[)\]])?", " ".join(header))
            if len(header) > max(map(len, body)):
                raise InputError(f"{path} has more names in its header than columns. Take the spaces out of them.")
        if top + 1 < start and top + 1 in named:
            units = [unit.strip("()[]") for unit in rows[top + 1][1]] + [""] * len(header)
            header = [f"{name} ({unit})" if unit else name for name, unit in zip(header, units, strict=False)]
    samples = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows[start:]]
    marks = decimal_marks((cell for _, cells in samples[:30] for cell in cells), separator)
    titles = "\n".join(" ".join(cells) for _, cells in rows[:top])
    first_line = rows[start - 1][0] + 1 if start else 1
    return Layout(header, titles, first_line, samples, marks, separator, encoding)
