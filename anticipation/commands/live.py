"""Predict from a camera, a stream or standard input as the data arrive.

usage: python -m anticipation.live model=RUN/model [video=SOURCE] [STREAM=FILE ...] [KEY=VALUE ...]

  video=        camera, camera:1, a URL, or a file to replay at its own pace
  STREAM=FILE   a sensor file to replay, such as acceleration=wrist.csv
  without=      streams to do without, such as [heart_rate]
  every=        seconds between predictions (0.5)
  patience=     seconds to wait for a stream that is behind (0.25)
  speed=        how many times faster than life to replay files (1)
  view=         json, bars, or auto: bars on a terminal
  false_alarms= how many an hour a forecaster may raise
  database=, subject=   where a bayes_chain model appends what it recognizes, and for whom

The model's other streams are read from standard input, a sample a line:
  {"stream": "acceleration", "time": 12.34, "values": [0.1, 0.0, 0.98]}
Ctrl-C ends it.
"""

import json
import logging
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from omegaconf import DictConfig

from anticipation.commands.building import given_cells, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.commands.models import open_model
from anticipation.streaming.live import LiveRun
from anticipation.streaming.model import Model
from anticipation.streaming.stream import Prediction

logger = logging.getLogger(__name__)

_BARS_SHOWN = 10
_LONGEST_LINE = 1 << 22


def _standard_input() -> Iterator[bytes]:
    # A reader of its own, because Python cannot exit while a thread is blocked on `sys.stdin`.
    with os.fdopen(sys.stdin.fileno(), "rb", closefd=False) as lines:
        yield from iter(lambda: lines.readline(_LONGEST_LINE), b"")


def _print_line(prediction: Prediction) -> None:
    line = asdict(prediction)
    outlook = line.pop("outlook")
    print(json.dumps(line | outlook), flush=True)


def _outlook_lines(outlook: Mapping[str, Any]) -> str:
    within = (f"{key.removeprefix('within_')} {chance:.0%}" for key, chance in outlook.items() if "within_" in key)
    return (
        f"now: {outlook['now']} ({outlook['now_probability']:.0%})\n"
        f"next: {outlook['next']} ({outlook['next_probability']:.0%})\n"
        f"starts within: {', '.join(within)}\n"
        f"alert: {outlook['alert'] or 'nothing soon'}\n"
    )


@contextmanager
def _bars(run: LiveRun) -> Iterator[Callable[[Prediction], None]]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def show(prediction: Prediction) -> None:
        counts = run.summary()
        notes = [f"{prediction.time:.1f} s", *(f"no {name}" for name in prediction.missing)]
        notes += [
            f"{counts[key]} {key.replace('_', ' ')}" for key in ("dropped_frames", "late", "malformed") if counts[key]
        ]
        table = Table.grid(padding=(0, 2))
        for name, chance in sorted(prediction.probabilities.items(), key=lambda item: -item[1])[:_BARS_SHOWN]:
            table.add_row(
                Text(name, "bold" if name == prediction.predicted else ""), ProgressBar(1, chance, 30), f"{chance:4.0%}"
            )
        table.caption, table.caption_justify = Text(", ".join(notes)), "left"
        above = [Text(_outlook_lines(prediction.outlook))] if prediction.outlook else []
        view.update(Group(*above, table), refresh=True)

    with Live(auto_refresh=False) as view:
        yield show


@contextmanager
def _appending(path: Path, model: Model, run: LiveRun) -> Iterator[Callable[[], None]]:
    """Yield what appends the segments that have ended since it was last called. The run's end closes the last."""
    from anticipation.data.database import ActivityDatabase
    from anticipation.streaming.segments import chain_of, segment_as_row, source_name

    chain, source, seen = chain_of(model), source_name(model), -math.inf

    def append(closing: bool = False) -> None:
        nonlocal seen
        segments = [*chain.finished_segments(run.stream.state, seen), closing and chain.open_segment(run.stream.state)]
        if rows := [segment_as_row(run.recording, segment, source) for segment in segments if segment]:
            database.add(rows)
        seen = run.stream.answered

    with ActivityDatabase(path) as database:
        try:
            yield append
        finally:
            append(closing=True)


def job(config: DictConfig) -> None:
    """Run until the sources end or the user stops it."""
    with plain_errors(), ExitStack() as stack:
        view = setting(config, "view", Literal["auto", "json", "bars"])
        pace = {key: setting(config, key, float) for key in ("every", "patience", "speed")}
        model, without = open_model(config), setting(config, "without", tuple[str, ...])
        run = LiveRun(model, given_cells(config), _standard_input(), without, **pace)
        database = setting(config, "database", Path | None)
        append = stack.enter_context(_appending(database, model, run)) if database else lambda: None
        for stop in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, stop, signal.signal(stop, lambda *_: run.clock.stopped.set()))
        logger.info("Ready.%s", f" Reading {' and '.join(run.typed)} from standard input." if run.typed else "")
        stack.callback(lambda: logger.info("%s", json.dumps(run.summary())))
        show = (
            stack.enter_context(_bars(run))
            if view == "bars" or (view == "auto" and sys.stdout.isatty())
            else _print_line
        )
        try:
            for prediction in run.predictions():
                append()
                show(prediction)
        except BrokenPipeError:
            # Whoever read the lines has had enough; without this Python would complain while it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("live", job, arguments)
