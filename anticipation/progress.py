"""Progress bars, on standard error."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps, note=...)`. Nothing is drawn for no work, or in parallel jobs, whose bars would mingle."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    note = TextColumn("{task.fields[note]}", markup=False)
    hidden = not total or multiprocessing.parent_process() is not None
    with Progress(*columns, note, console=Console(stderr=True), disable=hidden, refresh_per_second=4) as progress:
        task = progress.add_task(title, total=total, note="")

        def advance(steps: float = 1, **fields: Any) -> None:
            progress.update(task, advance=steps, **fields)

        yield advance
        progress.update(task, completed=total, note="")
