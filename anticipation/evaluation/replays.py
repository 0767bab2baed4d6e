"""Predicting along recordings into files: the table, its timeline, its scores and drawn videos."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from anticipation.core import Array, InputError, Recording, Seconds, Series, join
from anticipation.evaluation.alarms import Alarms
from anticipation.evaluation.runs import folder_name
from anticipation.evaluation.spreadsheet import escaped
from anticipation.evaluation.timeline import draw_timelines, draw_video
from anticipation.files import published
from anticipation.progress import progress_bar
from anticipation.streaming.model import Model

_HEADER = b"recording,time,predicted,"


def write_replays(
    model: Model,
    recordings: Sequence[Recording],
    output: Path,
    alarms: Alarms,
    every: Seconds = 0.5,
    timelines: int = 6,
    draw: bool = False,
) -> tuple[list[Path], dict[str, Any] | None]:
    """Write the predictions to `output` and the other files beside it.

    Args:
        model: What to predict with.
        recordings: What to predict along.
        output: The CSV file. Only an earlier table of the same kind is replaced.
        alarms: Judges the recordings that have labels.
        every: Seconds between predictions.
        timelines: How many recordings the picture shows.
        draw: Whether to write each recording's video with the predictions on it.

    Returns:
        The files written, and the scores if any recording had labels.
    """

    def beside(ending: str) -> Path:
        return output.with_name(f"{output.stem}-{ending}")

    filmed = {
        one.id: stream for one in recordings for stream in one.streams.values() if stream.kind == "video" and draw
    }
    if draw and not filmed:
        raise InputError("draw=true needs a video to draw on. Give one, or leave the setting out.")
    videos = {name: beside(f"{number}-{folder_name(name)}.mp4") for number, name in enumerate(filmed, 1)}
    _refuse_to_overwrite(output, [beside("timeline.png"), beside("scores.json"), *videos.values()], recordings)
    targets = model.task.wanted(recordings)
    shown: list[tuple[Recording, Series]] = []
    written = [output]
    with (
        published(output) as temporary,
        temporary.open("wb") as file,
        progress_bar("Predicting", len(recordings)) as advance,
    ):
        for recording in recordings:
            kept = []
            for answers in model.replay(recording, every):
                columns = model.columns(recording.id, answers).items()
                table = pl.DataFrame([_as_column(name, values) for name, values in columns])
                escaped(table).write_csv(file, include_header=not file.tell())
                alarms.watch(answers.times, answers.probabilities, answers.outlook.get("alert"))
                advance(0, note=f"{recording.id}, {answers.times[-1]:,.0f} s")
                if len(shown) < timelines or recording.id in videos:
                    kept.append(Series(answers.times, answers.probabilities.astype(np.float32)))
            asked = {(example.onset, example.label) for example in model.task.ask(recording, targets)}
            onsets = [entry for entry in recording.intervals if (entry.start, entry.activity) in asked]
            alarms.close(onsets if recording.intervals else None)
            if kept and len(shown) < timelines:
                shown.append((recording, join(kept)))
            if kept and recording.id in videos:
                draw_video(videos[recording.id], filmed[recording.id], model.activities, join(kept))
                written.append(videos[recording.id])
            advance()
        if not file.tell():
            raise InputError(
                f"The recordings are shorter than every={every:g} s, or end before second 0. Check their times."
            )
    if shown:
        draw_timelines(beside("timeline.png"), model.activities, shown)
        written.append(beside("timeline.png"))
    # A recognizer says what is happening; it announces nothing.
    if scores := None if model.task.name == "recognition" else alarms.scores():
        with published(beside("scores.json")) as temporary:
            temporary.write_text(json.dumps(scores, indent=1) + "\n")
        written.append(beside("scores.json"))
    else:
        beside("scores.json").unlink(missing_ok=True)
    return written, scores


def _as_column(name: str, values: Array) -> pl.Series:
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values.astype(np.float32) if name.startswith("p_") else values)


def _refuse_to_overwrite(output: Path, others: Sequence[Path], recordings: Sequence[Recording]) -> None:
    inputs = {stream.path.resolve() for recording in recordings for stream in recording.streams.values()}
    ours = False
    if output.is_file():
        with output.open("rb") as file:
            ours = file.read(len(_HEADER)) == _HEADER
    for path in (output, *others):
        if path.resolve() in inputs or (path.exists() and not ours):
            raise InputError(f"{path} exists and is not from an earlier prediction. Choose another output=.")
