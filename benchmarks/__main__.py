"""Time the project's features beside their peers, and print one table.

usage: python -m benchmarks [GROUP ...]

Each group runs in a process of its own, so that it pays for no other's memory.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.harness import Result, real_data, run_group, table

GROUPS = (
    "video",
    "trajectories",
    "sensors",
    "reading",
    "siamese",
    "probes",
    "vocabularies",
    "bayes",
    "main_job",
    "commands",
    "experiments",
    "live",
    "forecaster",
)
ON_REQUEST = ("demo", "week", "scale", "memory")


def main() -> None:
    """Run the groups that were named, or else the usual ones."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", help=f"by default {', '.join(GROUPS)}; also {', '.join(ON_REQUEST)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - {*GROUPS, *ON_REQUEST}:
        parser.error(f"there is no group {unknown.pop()!r}; choose from {', '.join(GROUPS + ON_REQUEST)}")
    real_data()
    results: list[Result] = []
    try:
        for group in groups:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                results += process.submit(run_group, group).result()
    finally:
        print(table(results))


if __name__ == "__main__":
    main()
