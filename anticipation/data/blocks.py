"""The body of a sensor table, a block of rows at a time."""

import codecs
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from anticipation.core import Array, InputError
from anticipation.data.cells import is_missing, is_number, parse_number
from anticipation.data.layout import Layout, typed_rows
from anticipation.data.limits import MAX_LINE_CHARACTERS
from anticipation.data.scanner import BLANK, IGNORED, NEW_MINUTE, ODD, TIME_NUMBER, TIME_TEXT, scan
from anticipation.data.tables import open_bytes, reading, split_rows
from anticipation.data.times import looks_like_time

BLOCK_BYTES = 2 << 20
BLOCK_ROWS = 100_000
_THREADS = 3


@dataclass(frozen=True, slots=True)
class Wanted:
    """The columns to read: the channels, and the time as one column of numbers or as columns of text."""

    channels: Sequence[int]
    time_number: Sequence[int]
    time_text: Sequence[int]


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows.

    Attributes:
        lines: Shape (n,), their line numbers.
        times: Shape (n,), the time column's numbers; for text, seconds that only count from one row to the next.
        values: Shape (n, channels), NaN where a cell is empty.
        texts: The time text of some rows, in order. The rows after each differ from it only by their `times`.
        blank: The rows that stand for blank lines.
    """

    lines: Array
    times: Array
    values: Array
    texts: dict[int, str] = field(default_factory=dict)
    blank: Array = field(default_factory=lambda: np.empty(0, np.int64))


def read_blocks(path: Path, layout: Layout, wanted: Wanted, sheet: str) -> Iterator[Block]:
    """Read the rows below the header, from a file in any format."""
    if layout.separator:
        return _text_blocks(path, layout, wanted)
    if path.suffix.lower() == ".parquet":
        return _parquet_blocks(path, wanted)
    return _typed_blocks(path, layout, wanted, sheet)


def _text_blocks(path: Path, layout: Layout, wanted: Wanted) -> Iterator[Block]:
    roles = np.full(len(layout.header), IGNORED)
    roles[list(wanted.time_number)], roles[list(wanted.time_text)] = TIME_NUMBER, TIME_TEXT
    roles[list(wanted.channels)] = range(len(wanted.channels))
    line = 1
    with reading(path, UnicodeError):
        for data, (starts, kinds, times, values) in _scanned(_whole_lines(path, layout.encoding), layout, roles):
            body = slice(max(layout.first_line - line, 0), None)
            lines, line = np.arange(line, line + len(kinds)), line + len(kinds)
            starts, kinds = starts[body], kinds[body]
            block = Block(lines[body], times[body], values[body], blank=np.flatnonzero(kinds == BLANK))
            if wanted.time_text and len(kinds):
                kinds[0] = max(kinds[0], NEW_MINUTE)
            for row in np.flatnonzero((kinds == NEW_MINUTE) | (kinds == ODD)).tolist():
                text = str(data[starts[row] : starts[row + 1]], "utf-8", "replace")
                _, cells = next(split_rows(text, layout.separator), (0, []))
                if kinds[row] == ODD:
                    _read_cells(path, layout, wanted, cells, block, row)
                else:
                    block.texts[row] = _time_text(cells + [""] * len(roles), wanted)
            yield block


def _scanned(pieces: Iterator[memoryview], layout: Layout, roles: Array) -> Iterator[tuple[memoryview, tuple]]:
    """Scan a few pieces ahead on other threads, while this one unpacks the next and uses the last."""

    def scanned(data: memoryview) -> tuple[memoryview, tuple]:
        point, comma = layout.marks != ",", "," in layout.marks
        return data, scan(np.frombuffer(data, np.uint8), ord(layout.separator), roles, point, comma)

    # Most files are one piece, which is not worth a thread.
    yield from map(scanned, islice(pieces, 1))
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future] = deque()
        for data in pieces:
            ahead.append(pool.submit(scanned, data))
            if len(ahead) > _THREADS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _whole_lines(path: Path, encoding: str) -> Iterator[memoryview]:
    """Pieces of the file that end with a line, in UTF-8."""
    with open_bytes(path) as raw:
        file = raw if encoding == "utf-8" else codecs.EncodedFile(raw, "utf-8", encoding)
        rest = b""
        while piece := file.read(BLOCK_BYTES):
            data = rest + piece
            # A carriage return at the very end may be half of a line end.
            cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            rest = data[cut:]
            if len(rest) > MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters.")
            yield memoryview(data)[:cut]
        if rest:
            yield memoryview(rest + b"\n")


def _typed_blocks(path: Path, layout: Layout, wanted: Wanted, sheet: str) -> Iterator[Block]:
    rows = (row for row in typed_rows(path, sheet) if row[0] >= layout.first_line)
    while batch := list(islice(rows, BLOCK_ROWS)):
        lines = np.array([line for line, _ in batch])
        block = Block(lines, np.empty(len(batch)), np.empty((len(batch), len(wanted.channels))))
        for row, (_, cells) in enumerate(batch):
            _read_cells(path, layout, wanted, cells, block, row)
        yield block


def _parquet_blocks(path: Path, wanted: Wanted) -> Iterator[Block]:
    import polars as pl

    with reading(path, pl.exceptions.PolarsError):
        table = pl.scan_parquet(path, glob=False)
        types = table.collect_schema().dtypes()
        texts = [
            pl.nth(column).dt.total_microseconds() / 1e6 if types[column] == pl.Duration else pl.nth(column)
            for column in wanted.time_text
        ]
        time = pl.concat_str(texts, separator=" ") if texts else pl.nth(*wanted.time_number or [0]).cast(pl.Float64)
        channels = [pl.nth(column).cast(pl.Float64).alias(str(column)) for column in wanted.channels]
        line = 1
        for frame in table.select(*channels, time=time).collect_batches(chunk_size=BLOCK_ROWS):
            lines, line = np.arange(line, line + frame.height), line + frame.height
            values = frame.drop("time").to_numpy(order="c", writable=True)
            if not texts:
                yield Block(lines, frame["time"].to_numpy(), values)
                continue
            cells = frame["time"].fill_null("?").str.replace_all("[\r\n]", " ")
            data = np.frombuffer(f"{cells.str.join(chr(10)).item()}\n".encode(), np.uint8)
            _, kinds, times, _ = scan(data, ord("\t"), np.array([TIME_TEXT]), True, False)
            times[kinds == ODD] = 0
            rows = np.flatnonzero(kinds)
            yield Block(lines, times, values, dict(zip(rows.tolist(), cells.gather(rows), strict=True)))


def _time_text(cells: list[str], wanted: Wanted) -> str:
    parts = [cells[column] for column in wanted.time_text]
    return "" if any(map(is_missing, parts)) else " ".join(parts)


def _read_cells(path: Path, layout: Layout, wanted: Wanted, cells: list[str], block: Block, row: int) -> None:
    """Fill one row of a block, knowing every spelling of a number, and naming the line of a mistake."""
    width = len(layout.header)
    cells = cells + [""] * (width - len(cells))
    try:
        if any(cells[width:]):
            raise ValueError(f"it has more cells than the {width} columns. Look for a stray separator")
        block.values[row] = [parse_number(cells[column], layout.marks) for column in wanted.channels]
        block.times[row] = parse_number(cells[wanted.time_number[0]], layout.marks) if wanted.time_number else 0
    except ValueError as error:
        if any(is_number(cell) or looks_like_time(cell) for cell in cells):
            raise InputError(f"{path}, line {block.lines[row]}: {error}.") from None
        # A row of words is a remark, or the header again where two exports were joined.
        block.values[row], block.times[row], cells = math.nan, math.nan, [""] * width
    if wanted.time_text:
        block.texts[row] = _time_text(cells, wanted)
