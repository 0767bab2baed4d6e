"""Rows of text from delimited files and workbooks, each with its line number."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from anticipation.core import InputError, suggestion
from anticipation.data.cells import decimal_marks, folded, identifier, is_missing, tidy
from anticipation.data.limits import MAX_WHOLE_FILE_BYTES

Row: TypeAlias = tuple[int, list[str]]
"""A line number, from 1, and the cells on that line."""

SEPARATORS = "\t;|, "
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"})
TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".dat", ".gz"})
MAX_TITLE_ROWS = 200


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Report a file that cannot be opened, is cut short, or raises one of a library's `damage` errors."""
    unreadable: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, csv.Error, *damage)
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except unreadable as error:
        raise InputError(f"{path} cannot be read: {error}. If it is damaged or cut short, export it again.") from error


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, unpacking `.gz`."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def decoded(path: Path, data: bytes) -> tuple[str, str]:
    """The text and its encoding: that of a byte-order mark, or else UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit

    # It complains of a file with no text. Any bytes are Latin-1, which keeps it from guessing further.
    found = UnicodeDammit(data if data[3:] else b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"])
    if found.original_encoding == "latin-1":
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return str(found.unicode_markup), str(found.original_encoding)


def refuse_past_size(path: Path, size: int) -> None:
    """Stop before a file that has to be read in one piece fills the memory."""
    if size > MAX_WHOLE_FILE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_WHOLE_FILE_BYTES >> 20} MB for such a file. Split it.")


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows of delimited text that are not blank. A space as the separator stands for any run of spaces."""
    lines: Iterable[str] = io.StringIO(text.replace("\0", "").lstrip("\ufeff"), newline=None)
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    line = first_line
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield line, cells
        line = first_line + reader.line_num


def as_text(value: Any) -> str:
    """A typed cell as it would stand in a text file."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return "" if value is None else str(value).strip()


def workbook_rows(path: Path, sheet: str) -> Iterator[Row]:
    """The rows of the named sheet, or else of the first that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, CalamineError):
        refuse_past_size(path, path.stat().st_size)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if not sheet or folded(name) == folded(sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = next((found for found in sheets if found.height), None)
        for line, values in enumerate(filled.to_python(skip_empty_area=False) if filled else [], 1):
            if any(cells := [as_text(value) for value in values]):
                yield line, cells


@dataclass(frozen=True, slots=True)
class Table:
    """A table that is small enough to hold as text.

    Attributes:
        rows: Each as wide as the header, or wider where it has cells that belong to no column.
        marks: Its decimal marks.
    """

    header: list[str]
    rows: list[Row]
    marks: str


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], wanted: str, sheet: str = "") -> Table:
    """Read a manifest or a label file, passing over titles, rules and empty rows.

    Args:
        is_header: Recognises the header, which also settles the separator.
        wanted: The columns that `is_header` looks for, in words.
    """
    with reading(path):
        first = ""
        for separator, rows in _readings(path, sheet):
            for _, cells in islice(rows, MAX_TITLE_ROWS):
                first = first or " ".join(cells)
                if is_header(cells):
                    return _table(path, cells, list(rows), separator)
    if not first:
        raise InputError(f"{path} is empty. It needs a header with {wanted}.")
    raise InputError(f"{path} has no header with {wanted}. It begins with {tidy(first)[:80]!r}.")


def _readings(path: Path, sheet: str) -> Iterator[tuple[str, Iterator[Row]]]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        yield "", workbook_rows(path, sheet)
        return
    with open_bytes(path) as file:
        data = file.read(MAX_WHOLE_FILE_BYTES + 1)
    refuse_past_size(path, len(data))
    text, _ = decoded(path, data)
    for separator in SEPARATORS:
        yield separator, split_rows(text, separator)


def _table(path: Path, header: list[str], rows: list[Row], separator: str) -> Table:
    names = [identifier(cell) for cell in header]
    width = max(column for column, name in enumerate(names) if name) + 1
    if repeated := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"{path} has two columns called {repeated!r}. Rename or remove one.")
    kept = []
    for line, cells in rows:
        if cells == header or all(is_missing(cell) or cell == "```" for cell in cells):
            continue
        if any("\n" in cell and separator and cell.count(separator) >= max(width - 1, 1) for cell in cells):
            raise InputError(f"{path}, line {line}: a quotation mark opens here and swallows the next rows. Close it.")
        if separator == "\t" and any(cells[width:]) and sum(map(bool, cells)) == width:
            # Typed by hand, with as many tabs as it takes to line the columns up.
            cells = [cell for cell in cells if cell]
        overflow = [cell for cell in cells[len(header) :] if cell]
        kept.append((line, (cells + [""] * width)[:width] + overflow))
    marks = decimal_marks((cell for _, cells in kept for cell in cells), separator)
    return Table(header[:width], kept, marks)
