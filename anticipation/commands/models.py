"""Opening the saved model that a command names."""

from pathlib import Path

from omegaconf import DictConfig

from anticipation.commands.building import setting
from anticipation.streaming.model import Model, load


def open_model(config: DictConfig) -> Model:
    """`model`, keeping to `false_alarms` if that is given."""
    model, false_alarms = load(setting(config, "model", Path)), setting(config, "false_alarms", float | None)
    return model if false_alarms is None else model.with_false_alarms(false_alarms)
