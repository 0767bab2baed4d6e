"""Publish the W&B dashboard that compares runs by modality, architecture and probe.

usage: python -m anticipation.dashboard [entity=TEAM] [project=NAME]

It needs the extra `dashboard` and `wandb login`.
"""

from collections.abc import Sequence

from omegaconf import DictConfig

from anticipation.commands.building import setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.evaluation.dashboard import publish_dashboard


def job(config: DictConfig) -> None:
    """Publish, and print the address."""
    with plain_errors():
        print(publish_dashboard(setting(config, "entity", str | None), setting(config, "project", str)))


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("dashboard", job, arguments)
