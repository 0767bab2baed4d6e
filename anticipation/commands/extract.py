"""Fill the feature cache for whole recordings, and do nothing else.

usage: python -m anticipation.extract [+experiment=NAME] [KEY=VALUE ...] [-m]

It takes the settings of train; data, data.root, modalities, backbone and cache_dir matter here.
Training does not need this step: it extracts just the moments that it uses.

  shards=N   divides the recordings into N jobs of about equal work, for hydra/launcher=joblib or submitit_slurm
  shard=K    runs only one of those jobs, from 0
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig
from pydantic import Field

from anticipation.commands.building import cache_folder, setting
from anticipation.commands.launch import is_sweep, launch, plain_errors, show_notices
from anticipation.commands.overrides import first_job
from anticipation.commands.sweeps import in_sweep, record_failure, require_success, sweep
from anticipation.commands.train import open_data
from anticipation.core import InputError
from anticipation.evaluation.runs import FAILED
from anticipation.features.shards import balanced_shards, extraction_costs


def _sharding(config: DictConfig) -> tuple[int, int | None]:
    shards = setting(config, "shards", Annotated[int, Field(ge=1, le=10_000)])
    return shards, setting(config, "shard", Annotated[int, Field(ge=0, lt=shards)] | None)


def _extract(config: DictConfig) -> None:
    shards, shard = _sharding(config)
    data, _, store = open_data(config)
    names = list(store.recordings) if shard is None else balanced_shards(extraction_costs(store), shards)[shard]
    outcome = f"Computed {computed:,} moments" if (computed := store.fill(names)) else "Nothing was missing"
    part = "" if shard is None else f"shard {shard}, {len(names)} of "
    print(f"{outcome} for {part}the {len(data.recordings)} recordings of {data.name}. Cache: {cache_folder(config)}")


def job(config: DictConfig) -> None:
    """Extract every track of the shard's recordings. In a sweep, its failure is recorded and stops no other."""
    show_notices()
    with plain_errors():
        if not in_sweep():
            return _extract(config)
        hydra = HydraConfig.get()
        folder = Path(hydra.runtime.output_dir) / f"job-{hydra.job.num}"
        (folder / FAILED).unlink(missing_ok=True)
        try:
            _extract(config)
        except Exception as error:
            record_failure(folder, error)


def main(arguments: Sequence[str]) -> None:
    """Run the one job, or a job for each shard and each combination of the settings."""
    typed = {key.lstrip("+"): value for key, _, value in (word.partition("=") for word in arguments)}
    divided = "shards" in typed and "shard" not in typed
    if {"-c", "--cfg"} & typed.keys() or not (divided or is_sweep(arguments)):
        return launch("extract", job, ["hydra.run.dir=.", *arguments])
    if divided:
        show_notices()
        config = first_job("extract", arguments)
        if typed["shards"] != str(shards := _sharding(config)[0]):
            raise InputError("Give shards one whole number.")
        # Each job needs every recording's length. Found once here, it is cached, and no bad file waits in a queue.
        recordings = open_data(config)[0].recordings
        arguments = [*arguments, f"shard=range({min(shards, len(recordings))})"]
    require_success(sweep("extract", job, arguments, prefix="extract")[1])
    print("Every job finished.")
