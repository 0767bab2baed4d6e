"""A week of generated acceleration at 100 Hz, from its file to the cache. It needs 5 GB of disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, command
from benchmarks.inputs import write_acceleration

WEEK_HOURS = 7 * 24


def results(folder: Path) -> Iterator[Result]:
    """A tenth of a week, and a whole one."""
    (folder / "recordings.csv").write_text("recording,acceleration\nweek,wrist.csv\n")
    for hours in (WEEK_HOURS / 10, WEEK_HOURS):
        write_acceleration(folder / "wrist.csv", 3600 * hours, 100)
        cost = command("extract", "data.root=.", "cache_dir=week", folder=folder)
        yield Result("`extract`, acceleration at 100 Hz", f"{hours:g} h", cost)
        shutil.rmtree(folder / "week")
