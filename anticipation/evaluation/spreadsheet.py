"""CSV files in which users' text cannot become a formula."""

import re
from pathlib import Path

import polars as pl

from anticipation.files import published

# A plain number such as -1 is no formula. A leading apostrophe is doubled, so that the escape can be undone.
_NEEDS_ESCAPE = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|['\t\r\n])")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{cell}" if _NEEDS_ESCAPE.match(cell) else cell


def escaped(table: pl.DataFrame) -> pl.DataFrame:
    """The table with every text cell made safe by `as_text`."""
    texts = [column for column in table.iter_columns() if column.dtype == pl.String]
    return table.with_columns(
        column.replace({cell: as_text(cell) for cell in column.drop_nulls().unique()}) for column in texts
    )


def write_csv(path: Path, table: pl.DataFrame) -> None:
    """Write a table as UTF-8, with the shortest digits that read back as the same numbers."""
    with published(path) as temporary, temporary.open("wb") as file:
        escaped(table).write_csv(file)
