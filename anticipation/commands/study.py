"""Run Rotondo's whole study as one sweep, and write its tables.

usage: python -m anticipation.study [KEY=VALUE ...]

It sweeps baseline, siamese_mlp and siamese_cnn over every subset of the data set's streams, or of modalities=.
It takes the settings of train. hydra/launcher=joblib or submitit_slurm runs the jobs side by side.
Running it again does only what is missing.
"""

from collections.abc import Sequence
from itertools import combinations

from anticipation.commands import train
from anticipation.commands.building import build, cache_folder, setting
from anticipation.commands.idle import warn_of_idle_sweep
from anticipation.commands.overrides import first_job, quoted
from anticipation.commands.sweeps import require_success, sweep
from anticipation.core import InputError
from anticipation.evaluation.summary import summarize
from anticipation.features.sources import choose_streams

_MOST_STREAMS = 6


def main(arguments: Sequence[str]) -> None:
    """Sweep, then report on whatever finished."""
    config = first_job("config", arguments)
    recordings = build(config.data, cache_dir=cache_folder(config)).recordings
    streams = choose_streams(recordings, setting(config, "modalities", tuple[str, ...] | None))
    if not 0 < len(streams) <= _MOST_STREAMS:
        raise InputError(
            f"The study takes 1 to {_MOST_STREAMS} streams, not {len(streams)}. Pick some with modalities=."
        )
    subsets = [subset for size in range(len(streams)) for subset in combinations(streams, size + 1)]
    modalities = ",".join(f"[{','.join(map(quoted, subset))}]" for subset in subsets)
    grid = ["+experiment=baseline,siamese_mlp,siamese_cnn", *arguments, f"modalities={modalities}"]
    warn_of_idle_sweep(grid)
    home, failures = sweep("config", train.job, grid)
    if any(home.glob("*/metrics.json")):
        summarize(home)
    require_success(failures)
