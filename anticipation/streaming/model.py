"""A trained model, as users hold it."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from anticipation.core import InputError, Recording, Seconds, Series, snap, suggestion
from anticipation.data.datasets import folder as read_folder
from anticipation.data.examples import Task
from anticipation.features.given import DIARY, Clock
from anticipation.features.levels import Level
from anticipation.features.sources import Source, kind_of
from anticipation.predictors.predictor import Predictor
from anticipation.streaming.replay import Feeder, file_feeders, replay
from anticipation.streaming.storage import read_model, write_model
from anticipation.streaming.stream import Answers, Stream

if TYPE_CHECKING:
    import pandas as pd

    from anticipation.predictors.alerts import Alerts

logger = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Model:
    """A predictor with the recipes of its inputs. It never changes, so one model serves any number of streams.

    Attributes:
        sources: What makes each of the predictor's tracks.
        levels: How large each sensor's readings were in training.
        training: The experiment and the data set that it comes from.
        scores: Held-out scores of the same method, from cross-validation; empty if there was none.
    """

    predictor: Predictor
    sources: Mapping[str, Source]
    levels: Mapping[str, Level]
    task: Task
    training: Mapping[str, Any]
    scores: Mapping[str, float]

    def __repr__(self) -> str:
        return f"<{self.training['experiment']} model: {', '.join(self.streams)} -> {len(self.activities)} activities>"

    @property
    def activities(self) -> tuple[str, ...]:
        """What it can answer."""
        return self.predictor.classes

    @property
    def streams(self) -> dict[str, dict[str, Any]]:
        """What it takes: each stream's kind and, where it has them, its channels and unit or its width."""
        streams: dict[str, dict[str, Any]] = {}
        for source in self.sources.values():
            if not isinstance(source, Clock):
                kind = kind_of(source)
                keys = {"sensor": ("channels", "unit"), "features": ("width",), "labels": ("columns",)}.get(kind, ())
                streams[source.stream] = {"kind": kind, **{key: getattr(source, key) for key in keys}}
        return streams

    @property
    def alerts(self) -> "Alerts | None":
        """A forecaster's `horizon`, `threshold` and `false_alarms` an hour."""
        return getattr(self.predictor, "alerts", None)

    def with_false_alarms(self, per_hour: float) -> "Model":
        """The same forecaster, with the threshold at which it gave this many false alarms on inner folds."""
        if self.alerts is None:
            raise InputError("Only a model of +experiment=forecaster can keep to a rate of false alarms.")
        predictor: Any = self.predictor
        return replace(self, predictor=replace(predictor, alerts=replace(self.alerts, false_alarms=per_hour)))

    def save(self, folder: AnyPath, pack_backbone: bool = False) -> None:
        """Write a new folder that `anticipation.load` reads. With `pack_backbone` it needs no network to load."""
        description: dict[str, Any] = {"activities": self.activities, "streams": self.streams, "task": self.task.name}
        description |= {"lead": self.task.lead, "training": dict(self.training), "scores": dict(self.scores)}
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        write_model(Path(folder), description, parts, pack_backbone)

    def stream(self, every: Seconds = 0.5, started_at: datetime | None = None) -> Stream:
        """Begin a recording, to which samples are pushed as they come.

        Args:
            every: Seconds between predictions.
            started_at: The local clock time of second 0, for models that use the time of day.
        """
        for source in self.sources.values():
            # Loading a network takes seconds, which the first frame must not wait for.
            _ = source.width
        return Stream(self.predictor, self.sources, self.levels, every, started_at)

    def predict(
        self,
        manifest: AnyPath | None = None,
        /,
        *,
        every: Seconds = 0.5,
        started_at: datetime | None = None,
        without: Sequence[str] = (),
        **streams: Any,
    ) -> "pd.DataFrame":
        """Predict along a manifest's recordings, or along one that is given stream by stream.

        Args:
            manifest: A manifest, or a folder that holds `recordings.csv`.
            every: Seconds between predictions.
            started_at: As for `stream`.
            without: The model's streams to do without. Any other that is absent is an error.
            streams: For each stream a path, or `(times, values)` or `(times, values, unit)` as for `Stream.push`.
                A manifest's other columns, such as `labels` or `acceleration_unit`, can be given here too.

        Returns:
            The columns `recording`, `time`, `predicted`, and `p_<activity>` for each activity, then any outlook.
        """
        import pandas as pd

        without = [without] if isinstance(without, str) else without
        cells = {name: given for name, given in streams.items() if isinstance(given, str | float | int | os.PathLike)}
        in_memory = [name for name, given in streams.items() if given is not None and name not in (*cells, *without)]
        arrays = {name: _as_pushed(name, streams[name], cells) for name in in_memory}
        listed = None if manifest is None else read_folder(Path(manifest)).recordings
        recordings = self.recordings(listed, {**cells, "started_at": started_at}, without, in_memory)
        tables = [
            pd.DataFrame(self.columns(recording.id, answers))
            for recording in recordings
            for answers in self.replay(recording, every, arrays)
        ]
        nothing = Answers(np.empty(0), np.empty((0, len(self.activities))), {})
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(self.columns("", nothing))

    def recordings(
        self,
        listed: Sequence[Recording] | None,
        cells: Mapping[str, Any],
        without: Sequence[str] = (),
        in_memory: Sequence[str] = (),
    ) -> list[Recording]:
        """The recordings to predict along, once it is sure that none of the model's streams is absent from all.

        Args:
            listed: A data set's recordings, if there is not just the one that `cells` gives.
            cells: One recording, as the cells of a manifest's row.
            without: Streams that the user chooses to leave out.
            in_memory: Streams that come from no file.
        """
        from anticipation.data.settings import LABEL_SETTINGS, STREAM_SETTINGS

        for name in (*without, *in_memory):
            if name not in self.streams:
                raise InputError(f"The model uses no stream {name!r}. {suggestion(name, self.streams)}")
        cells = {column: cell for column, cell in cells.items() if cell is not None and column not in in_memory}
        columns = {*self.streams, DIARY, "started_at", "timezone", "date_order", "recording", "subject"}
        columns |= {f"{name}_{key}" for name in self.streams if name not in in_memory for key in STREAM_SETTINGS}
        columns |= {f"{DIARY}_{key}" for key in LABEL_SETTINGS}
        if unknown := next((column for column in cells if column not in columns), None):
            nearest = suggestion(unknown, {*columns, "every", "without"}, list_all=False)
            raise InputError(f"{unknown!r} is no setting, and the model takes {', '.join(self.streams)}. {nearest}")
        if listed is not None and (cells or in_memory):
            raise InputError(
                f"Give a manifest or single files, not both. Move {[*cells, *in_memory][0]} into the manifest."
            )
        recordings = [_one_recording(cells, [*self.streams, DIARY])] if listed is None else listed
        present = {*in_memory, *(name for recording in recordings for name in recording.streams)}
        present |= {DIARY for recording in recordings if recording.intervals}
        if DIARY in self.streams and (DIARY in without or DIARY not in present):
            raise InputError("The model also needs labels: it predicts from the entries so far. Give them.")
        if absent := [name for name in self.streams if name not in (*present, *without)]:
            choice = (
                f", or predict less surely with without=[{','.join(absent)}]" if len(absent) < len(self.streams) else ""
            )
            raise InputError(f"The model also needs {' and '.join(absent)}. Give that{choice}.")
        if set(self.streams) <= set(without):
            raise InputError("without= leaves the model no stream at all.")
        return [
            replace(recording, streams={name: file for name, file in recording.streams.items() if name not in without})
            for recording in recordings
        ]

    def replay(
        self, recording: Recording, every: Seconds, arrays: Mapping[str, Any] | None = None
    ) -> Iterator[Answers]:
        """Yield a recording's predictions a stretch at a time, in bounded memory."""
        if recording.started_at is None and getattr(getattr(self.predictor, "perception", None), "clocked", False):
            logger.warning("%s has no started_at, so the model does without the time of day.", recording.id)
        stream = self.stream(every, recording.started_at)
        feeders = file_feeders(stream, self.sources, recording)
        for name, (given, offset) in (arrays or {}).items():
            samples, unit = stream.inlets[name].shape(*given)
            samples = Series(snap(samples.times + offset), samples.values)
            stream.inlets[name].check_whole(samples, unit)
            feeders.append(Feeder(iter([samples]), partial(stream.take, name, unit=unit)))
        return (answers for answers in replay(stream, feeders) if len(answers.times))

    def columns(self, recording: str, answers: Answers) -> dict[str, Any]:
        """Predictions as the columns of `predict`'s table."""
        return {
            "recording": np.full(len(answers.times), recording),
            "time": answers.times,
            "predicted": np.array(self.activities)[answers.probabilities.argmax(axis=1)],
            **{f"p_{name}": column for name, column in zip(self.activities, answers.probabilities.T, strict=True)},
            **answers.outlook,
        }


def _as_pushed(name: str, given: Any, cells: dict[str, Any]) -> tuple[tuple[Any, ...], Seconds]:
    """The times, values and unit of a stream in memory, and its offset. Those settings are taken out of `cells`."""
    unit, offset = cells.pop(f"{name}_unit", None), cells.pop(f"{name}_offset", 0)
    if not (isinstance(given, tuple | list) and len(given) in (2, 3) and isinstance(offset, int | float)):
        raise InputError(f"Give {name} as a path, (times, values) or (times, values, unit), and its offset in seconds.")
    return (*given, unit)[:3], offset


def _one_recording(cells: Mapping[str, Any], streams: Sequence[str]) -> Recording:
    """The recording that one row of a manifest describes, named after its first file unless the row names it."""
    start = cells.get("started_at")
    recording = Recording("recording")
    if isinstance(start, str) or set(cells) - {"started_at"}:
        from anticipation.data.manifest import read_row

        names = [Path(cells[name]).name.split(".")[0] for name in streams if name in cells]
        recording = read_row({"recording": next(filter(None, names), recording.id), **cells})
    # As text it would lose its time zone's rules.
    return replace(recording, started_at=start) if isinstance(start, datetime) else recording


def load(folder: AnyPath) -> Model:
    """Open a saved model. No code in the folder is run."""
    return Model(**read_model(Path(folder).expanduser()))
