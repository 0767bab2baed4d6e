"""Writing made-up data sets, marked so that every score on them is called generated."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from anticipation.files import published

_MARK = "GENERATED.txt"


def is_generated(folder: Path) -> bool:
    """Whether the folder bears the mark. It does even when someone reads it as their own data."""
    return (folder / _MARK).is_file()


def generate_once(folder: Path, note: str, write: Callable[[Path], None]) -> None:
    """Have `write` fill the folder, whole or not at all, unless that has been done. `note` goes into the mark."""
    if is_generated(folder):
        return
    try:
        with published(folder) as temporary:
            temporary.mkdir()
            write(temporary)
            (temporary / _MARK).write_text(f"{note}\n", encoding="utf-8")
    except OSError:
        # Another job of a sweep may have finished first.
        if not is_generated(folder):
            raise


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file with the same bytes on every system."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
