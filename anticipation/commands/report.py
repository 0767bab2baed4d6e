"""Put a sweep, or any folder of runs, in one summary.csv and one report.html.

usage: python -m anticipation.report runs=DIR
"""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from anticipation.commands.building import setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.evaluation.summary import summarize


def job(config: DictConfig) -> None:
    """Summarize the runs."""
    with plain_errors():
        summarize(setting(config, "runs", Path))


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("report", job, arguments)
