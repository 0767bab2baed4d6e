"""Predict along new recordings, which need no labels.

usage: python -m anticipation.predict model=RUN/model data.root=PATH output=FILE.csv
       python -m anticipation.predict model=RUN/model video=clip.mp4 acceleration=wrist.csv output=FILE.csv

  STREAM=FILE   any of the model's streams; any other column of a manifest works too,
                such as labels=FILE, video_offset=1.5 or acceleration_unit=mg
  without=      streams to do without, such as [heart_rate]
  every=        seconds between predictions (0.5)
  timelines=    how many recordings FILE-timeline.png shows (6)
  draw=true     also write each video with the predictions drawn on it
  threshold=, horizon=   what counts as an alarm, where labels exist (0.5; 10 seconds)
  false_alarms= for a forecaster, in place of those two: how many an hour are accepted
"""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from anticipation.commands.building import build, cache_folder, given_cells, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.commands.models import open_model
from anticipation.core import InputError
from anticipation.evaluation.alarms import Alarms
from anticipation.evaluation.replays import write_replays
from anticipation.streaming.model import Model


def _alarms(model: Model, threshold: float | None, horizon: float | None) -> Alarms:
    if model.alerts is None:
        return Alarms(model.activities, 0.5 if threshold is None else threshold, 10.0 if horizon is None else horizon)
    if (threshold, horizon) != (None, None):
        raise InputError(
            "A forecaster has its own threshold and horizon. Give false_alarms=, or train it with another "
            "forecaster.alert_horizon."
        )
    return Alarms(model.activities, min(model.alerts.threshold, 1), model.alerts.horizon)


def job(config: DictConfig) -> None:
    """Write the predictions, and say how they would have fared as alarms."""
    with plain_errors():
        model, output = open_model(config), setting(config, "output", Path)
        alarms = _alarms(model, *(setting(config, key, float | None) for key in ("threshold", "horizon")))
        named = config.data.root is not None or not config.data._target_.endswith(".folder")
        listed = build(config.data, cache_dir=cache_folder(config)).recordings if named else None
        recordings = model.recordings(listed, given_cells(config), setting(config, "without", tuple[str, ...]))
        options = setting(config, "every", float), setting(config, "timelines", int), setting(config, "draw", bool)
        written, scores = write_replays(model, recordings, output, alarms, *options)
    if scores and scores["onsets"]:
        early = f", a median of {scores['median_seconds_early']:.1f} s early" if scores["announced"] else ""
        print(
            f"Announced {scores['announced']:.1%} of {scores['onsets']} onsets{early}, with "
            f"{scores['false_alarms_per_hour']:.1f} false alarms an hour (threshold {alarms.threshold:.2g}, horizon "
            f"{alarms.horizon:g} s).\nThese figures hold only for recordings that the model was not trained on."
        )
    if model.training["generated"]:
        print("The model was trained on generated data: this shows that the code runs, not that it works.")
    print("Wrote", ", ".join(map(str, written)))


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("predict", job, arguments)
