"""Giving every sample a time of its own, when a file's stamps repeat or step back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from anticipation.core import Array, InputError, Series, join
from anticipation.data.limits import MAX_ROWS_PER_STAMP

_RESET_SECONDS = 60
_RESET_ROWS = 20


@dataclass(slots=True)
class RowCounts:
    """What became of a sensor table's rows. A reader adds to it as it goes.

    Attributes:
        rows: All rows of samples, the following included.
        untimed: Left out for having no time.
        backward: Left out for being stamped earlier than a row above them.
        repeated: Kept, and spread out, although they share a stamp with the row above.
    """

    rows: int = 0
    untimed: int = 0
    backward: int = 0
    repeated: int = 0


def without_backward(path: Path, blocks: Iterable[tuple[Series, Array]], counts: RowCounts) -> Iterator[Series]:
    """Leave out rows that are stamped before an earlier row: sorting them in would rewrite the past.

    Args:
        blocks: Rows in the file's order, with their line numbers.
    """
    latest, rows, kept, far_behind, first_line = -np.inf, 0, 0, 0, None
    for block, lines in blocks:
        times = block.times
        rows += len(times)
        if times[0] < latest or (times[1:] < times[:-1]).any():
            behind = np.maximum(np.maximum.accumulate(times), latest) - times
            if (far := np.flatnonzero(behind > _RESET_SECONDS)).size:
                far_behind, first_line = far_behind + far.size, first_line or lines[far[0]]
            if far_behind > _RESET_ROWS:
                raise InputError(
                    f"{path}, line {first_line}: the time jumps back by over a minute and stays there. Sort the rows, "
                    "or split the file. Past midnight or a clock change, add started_at or timezone to the manifest."
                )
            counts.backward += int(np.count_nonzero(behind))
            block = block[behind == 0]
        if len(block):
            latest, kept = block.times[-1], kept + len(block)
            yield block
    if 4 * kept < rows or kept == 1 < rows:
        raise InputError(f"{path} has most of its rows out of order. Sort them by time, earliest first.")


def spread_repeats(path: Path, blocks: Iterable[Series], counts: RowCounts) -> Iterator[Series]:
    """Spread rows that share a stamp over the time up to the next one.

    A row's place depends on the stamps on both sides of its own, so the last stamps of a block wait for the next.
    """
    held: Series | None = None
    done = 0
    for block in blocks:
        held = block if held is None else join([held, block])
        starts = _run_starts(held.times)
        if len(held) - starts[-1] > MAX_ROWS_PER_STAMP:
            raise InputError(f"{path} is past the limit of {MAX_ROWS_PER_STAMP:,} rows with one time. Check its times.")
        if len(starts) > 2 and starts[-2] > done:
            yield _placed(held, starts, slice(done, starts[-2]), counts)
            held, done = held[starts[-3] :], starts[-2] - starts[-3]
    if held is not None:
        starts = _run_starts(held.times)
        if len(starts) == 1 and len(held) > 1:
            raise InputError(f"{path} has the same time on every row. Export it with finer times.")
        yield _placed(held, starts, slice(done, None), counts)


def _run_starts(times: Array) -> Array:
    return np.flatnonzero(np.concatenate([[True], times[1:] != times[:-1]]))


def _placed(block: Series, starts: Array, rows: slice, counts: RowCounts) -> Series:
    if len(starts) == len(block):
        return block[rows]
    stamps = np.rint(block.times[starts] * 1e6)
    sizes = np.diff(starts, append=len(block))
    # The shorter of the steps on either side, so that no row is spread into a gap.
    steps = np.pad(np.diff(stamps), 1, mode="edge")
    spans = np.minimum(steps[:-1], steps[1:])
    # A stamp with fewer rows than its neighbours lost some, and nobody knows which: the rest go as late as they can.
    padded = np.pad(sizes, 1)
    slots = np.where(sizes > 1, np.maximum(sizes, np.maximum(padded[:-2], padded[2:])), 1)
    run = np.repeat(np.arange(len(starts)), sizes)[rows]
    position = np.arange(len(block))[rows] - starts[run]
    microseconds = stamps[run] + np.floor(spans[run] * (slots[run] - sizes[run] + position) / slots[run])
    counts.repeated += int(np.count_nonzero(position))
    distinct = np.diff(microseconds, prepend=-np.inf) > 0
    return Series(microseconds / 1e6, block.values[rows])[distinct]
