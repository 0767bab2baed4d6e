"""Fill the feature cache for whole recordings, and do nothing else.

usage: python -m anticipation.extract [+experiment=NAME] [KEY=VALUE ...] [-m]

It takes the settings of train; data, data.root, modalities, backbone and cache_dir matter here.
Training does not need this step: it extracts just the moments that it uses.
"""

from collections.abc import Sequence

from omegaconf import DictConfig

from anticipation.commands.building import cache_folder
from anticipation.commands.launch import launch, plain_errors, show_notices
from anticipation.commands.train import open_data


def job(config: DictConfig) -> None:
    """Extract every track of every recording."""
    show_notices()
    with plain_errors():
        data, _, store = open_data(config)
        outcome = (
            f"Computed {computed:,} moments" if (computed := store.fill(store.recordings)) else "Nothing was missing"
        )
        print(f"{outcome} for the {len(data.recordings)} recordings of {data.name}. Cache: {cache_folder(config)}")


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("config", job, ["hydra.run.dir=.", "hydra.sweep.dir=outputs/extract", *arguments])
