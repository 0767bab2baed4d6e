"""The body of a sensor table, a block of rows at a time.

Polars parses what is written plainly. Any block that it stumbles over is read again cell by cell, which gives the
same numbers, knows more spellings, and can name the line of a mistake.
"""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from anticipation.core import Array, InputError
from anticipation.data.cells import is_missing, is_number, parse_number
from anticipation.data.layout import Layout, typed_rows
from anticipation.data.limits import MAX_LINE_CHARACTERS
from anticipation.data.tables import Row, open_bytes, reading, split_rows
from anticipation.data.times import looks_like_time

BLOCK_BYTES = 8 << 20
BLOCK_ROWS = 250_000


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows.

    Attributes:
        lines: Shape (n,), their line numbers.
        numbers: Shape (n, columns), NaN where a cell is empty.
        text: Shape (n,), the text columns joined by a space, null where they are empty; None if there are none.
        blank: The numbers of the blank lines around them, whether or not those are among the rows.
    """

    lines: Array
    numbers: Array
    text: pl.Series | None
    blank: Sequence[int] = ()


def read_blocks(path: Path, layout: Layout, numbers: Sequence[int], text: Sequence[int], sheet: str) -> Iterator[Block]:
    """Read the columns `numbers` as numbers and the columns `text` as text."""
    first_line = layout.first_line
    if path.suffix.lower() == ".parquet":
        yield from _parquet_blocks(path, layout, numbers, text)
    elif not layout.separator:
        rows = (row for row in typed_rows(path, sheet) if row[0] >= first_line)
        while batch := list(islice(rows, BLOCK_ROWS)):
            yield _cell_by_cell(path, layout, batch, numbers, text)
    else:
        with reading(path):
            for data in _whole_lines(path, layout, first_line):
                count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                frame = _parse_plain(data, layout, numbers, text)
                if frame is not None and frame.height == count:
                    block = _block(frame, first_line, numbers, text)
                else:
                    rows = split_rows(data.decode(errors="replace"), layout.separator, first_line)
                    block = _cell_by_cell(path, layout, rows, numbers, text)
                if len(block.lines) < count or np.isnan(block.numbers).all(axis=1).any():
                    lines = enumerate(data.split(b"\n")[:-1], first_line)
                    block = replace(block, blank=[number for number, line in lines if not line.strip(b" ")])
                yield block
                first_line += count


def split_seconds(text: pl.Series) -> tuple[Array, Array]:
    """Take the seconds out of times like `2026-03-02 08:15:07.25+01:00`.

    Returns:
        The seconds of each cell, 0 where it has none, and the rows at which anything but the seconds changes.
    """
    last = pl.col("field_2")
    ending = last.str.strip_chars_start("0123456789.,:")
    digits = last.str.head(last.str.len_bytes() - ending.str.len_bytes())
    parts = text.str.splitn(":", 3).struct.unnest().lazy()
    parts = parts.select("field_0", "field_1", ending=ending, digits=digits).collect()
    seconds = parts["digits"].cast(pl.Float64, strict=False)
    if seconds.has_nulls():
        seconds = parts["digits"].str.replace("[,:]", ".").cast(pl.Float64, strict=False)
    changed = seconds.is_null() | seconds.is_null().shift(fill_value=True) | (seconds >= 60)
    for name in ("field_0", "field_1", "ending"):
        changed |= parts[name].ne_missing(parts[name].shift())
    return seconds.fill_null(0).to_numpy(), changed.arg_true().to_numpy().astype(np.int64)


def _whole_lines(path: Path, layout: Layout, first_line: int) -> Iterator[bytes]:
    """Pieces of the file in UTF-8, each ending with a line."""
    with io.TextIOWrapper(open_bytes(path), layout.encoding.replace("ascii", "utf_8"), errors="replace") as file:
        for _ in range(first_line - 1):
            file.readline()
        while text := file.read(BLOCK_BYTES):
            rest = file.readline(MAX_LINE_CHARACTERS)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters.")
            data = (text + rest).encode()
            yield data if data.endswith(b"\n") else data + b"\n"


def _parse_plain(data: bytes, layout: Layout, numbers: Sequence[int], text: Sequence[int]) -> pl.DataFrame | None:
    # One column more than the header has, to notice rows that run over.
    spare = len(layout.header)
    schema = {str(column): pl.Float64 if column in numbers else pl.String for column in range(spare + 1)}
    try:
        frame = pl.read_csv(
            layout.separator.join(schema).encode() + b"\n" + data,
            separator=layout.separator,
            schema=schema,
            columns=sorted({*numbers, *text, spare}),
            decimal_comma="," in layout.marks and layout.separator != ",",
            truncate_ragged_lines=True,
            null_values=["NA", "null"],
        )
    except pl.exceptions.PolarsError:
        return None
    # Between runs of spaces, Polars sees empty cells.
    misaligned = layout.separator == " " and any(frame[str(column)].has_nulls() for column in (*numbers, *text))
    return None if misaligned or (frame[str(spare)].str.strip_chars() != "").any() else frame


def _block(frame: pl.DataFrame, first_line: int, numbers: Sequence[int], text: Sequence[int]) -> Block:
    values = np.empty((frame.height, len(numbers)), order="F")
    for position, column in enumerate(numbers):
        values[:, position] = frame[str(column)].to_numpy()
    joined = (
        pl.concat_str([str(column) for column in text], separator=" ")
        if text[1:]
        else pl.col([str(column) for column in text])
    )
    lines = np.arange(first_line, first_line + frame.height)
    return Block(lines, values, frame.select(joined).to_series() if text else None)


def _parquet_blocks(path: Path, layout: Layout, numbers: Sequence[int], text: Sequence[int]) -> Iterator[Block]:
    with reading(path, pl.exceptions.PolarsError):
        table = pl.scan_parquet(path, glob=False)
        types = table.collect_schema().dtypes()
        columns = [pl.nth(column).cast(pl.Float64).alias(str(column)) for column in numbers]
        for column in text:
            cells = pl.nth(column).dt.total_microseconds() / 1e6 if types[column] == pl.Duration else pl.nth(column)
            columns.append(cells.cast(pl.String).alias(str(column)))
        line = 1
        for frame in table.select(columns).collect_batches(chunk_size=BLOCK_ROWS):
            yield _block(frame, line, numbers, text)
            line += frame.height


def _cell_by_cell(
    path: Path, layout: Layout, rows: Iterable[Row], numbers: Sequence[int], text: Sequence[int]
) -> Block:
    width = len(layout.header)
    lines, values, texts = [], [], []
    for line, cells in rows:
        cells += [""] * (width - len(cells))
        try:
            if any(cells[width:]):
                raise ValueError(f"it has more cells than the {width} columns. Look for a stray {layout.separator!r}")
            if any("\n" in cell and cell.count(layout.separator) >= width - 1 for cell in cells):
                raise ValueError("a quotation mark opens here and swallows the next rows. Close it")
            row = [parse_number(cells[column], layout.marks) for column in numbers]
        except ValueError as error:
            if any(is_number(cell) or looks_like_time(cell) for cell in cells):
                raise InputError(f"{path}, line {line}: {error}.") from None
            # A row of words is a remark, or the header again where two exports were joined.
            row, cells = [math.nan] * len(numbers), [""] * width
        lines.append(line)
        values.append(row)
        texts.append(None if any(is_missing(cells[column]) for column in text) else " ".join(cells[c] for c in text))
    array = np.array(values, dtype=np.float64).reshape(len(lines), len(numbers))
    return Block(np.array(lines, dtype=np.int64), array, pl.Series(texts, dtype=pl.String) if text else None)
