"""Show the size of the cache, or clear it.

usage: python -m anticipation.cache [clear=true] [cache_dir=DIR]

clear=true deletes the extracted features, which the next run computes again.
Downloads, converted networks and the demo stay; delete their folders by hand if need be.
"""

import shutil
from collections.abc import Sequence

from omegaconf import DictConfig
from rich.filesize import decimal

from anticipation.commands.building import cache_folder, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.features.cache import cached_paths


def job(config: DictConfig) -> None:
    """Clear if asked to, and list what is left."""
    with plain_errors():
        home = cache_folder(config)
        for folder in cached_paths(home) if setting(config, "clear", bool) else ():
            shutil.rmtree(folder)
        parts = sorted(folder for folder in home.glob("*") if folder.is_dir())
        sizes = {
            folder.name: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) for folder in parts
        }
    print(f"{home}: {decimal(sum(sizes.values()))}")
    for name, size in sizes.items():
        print(f"  {name:24}{decimal(size):>10}")


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("cache", job, arguments)
