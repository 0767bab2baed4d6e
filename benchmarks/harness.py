"""Timing a job or a command with its peak memory, and the one table that the results go in."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Event, Thread
from time import perf_counter

import psutil

SCALES = (1, 10)
"""Everything is measured on a small input, and on one ten times as large."""
AIM = 2.0
"""The least that a peer's time should be, as a multiple of ours."""

_MOST_ROUNDS, _ENOUGH_SECONDS = 5, 0.5
_SAMPLING_SECONDS = 0.02
_SHORTEST_VERDICT, _MOST_FOREIGN_CORES = 0.2, 0.2


@dataclass(frozen=True)
class Cost:
    """Wall-clock seconds, and the process's peak resident memory meanwhile, with its libraries and inputs."""

    seconds: float
    megabytes: float

    def per(self, count: int) -> "Cost":
        """The cost of one of this many steps."""
        return Cost(self.seconds / count, self.megabytes)

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


@dataclass(frozen=True)
class Result:
    """One feature on one input. Those of the same feature and peer share a row, smallest input first.

    Attributes:
        feature: What was done, and through which interface.
        size: The input, in words.
        note: What else was found, such as how closely the answers agree.
        disturbed: Whether other programs were using the processor meanwhile.
    """

    feature: str
    size: str
    ours: Cost
    peer: str = ""
    peer_seconds: float = 0.0
    note: str = ""
    disturbed: bool = False


def real_data() -> Path:
    """The folder of real data sets."""
    if "ANTICIPATION_DATA" not in os.environ:
        sys.exit("Set ANTICIPATION_DATA to the folder of real data sets; docs/performance.md says what it holds.")
    return Path(os.environ["ANTICIPATION_DATA"]).absolute()


def run_group(name: str) -> list[Result]:
    """Every result of one module, whose files are deleted afterwards."""
    results, start, disturbed = [], _clocks(), False
    with TemporaryDirectory(prefix="anticipation-bench-") as folder:
        for result in import_module(f"benchmarks.{name}").results(Path(folder)):
            elapsed, own, everyone = (now - then for now, then in zip(_clocks(), start, strict=True))
            # Results that were measured together come together, and share a verdict.
            if elapsed > _SHORTEST_VERDICT:
                start, disturbed = _clocks(), everyone - own > _MOST_FOREIGN_CORES * elapsed
            results.append(replace(result, disturbed=disturbed))
            processor = f"{own:.1f} processor seconds with its setup and peer, and {everyone - own:.1f} by others"
            print(f"{result.feature}, {result.size}: {result.ours}; {processor}", file=sys.stderr, flush=True)
    return results


def _clocks() -> tuple[float, float, float]:
    """Wall-clock seconds, processor seconds of this process with its finished children, and those of the machine."""
    machine = psutil.cpu_times()
    return perf_counter(), sum(os.times()[:4]), machine.user + machine.system + getattr(machine, "nice", 0)


def measure(job: Callable[[], object], rounds: int = _MOST_ROUNDS) -> Cost:
    """The job's least time. A quick one is repeated; a slow one must have been warmed up on a smaller input."""
    spent: list[float] = []
    with _watched(psutil.Process()) as sizes:
        # The second round is the first that is warm.
        while len(spent) < rounds and sum(spent) < _ENOUGH_SECONDS * (3 if len(spent) == 1 else 1):
            start = perf_counter()
            job()
            spent.append(perf_counter() - start)
    return Cost(min(spent), max(sizes))


def seconds(job: Callable[[], object]) -> float:
    """A peer's least time, taken as ours is."""
    return measure(job).seconds


def python(*words: object, folder: Path, environment: Mapping[str, str] | None = None) -> Cost:
    """Run Python once in `folder`, from its start to its exit."""
    environment = {**os.environ, **(environment or {})}
    environment["PYTHONPATH"] = os.pathsep.join(
        [str(Path(__file__).parents[1]), *filter(None, [os.getenv("PYTHONPATH")])]
    )
    with TemporaryFile() as output:
        start = perf_counter()
        child = psutil.Popen(
            [sys.executable, *map(str, words)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        with _watched(child) as sizes:
            failed = child.communicate() and child.returncode
        spent = perf_counter() - start
        if failed:
            output.seek(0)
            raise RuntimeError(f"{' '.join(map(str, words))} failed:\n{output.read().decode()[-2000:]}")
    return Cost(spent, max(sizes))


def command(name: str, *settings: object, folder: Path, environment: Mapping[str, str] | None = None) -> Cost:
    """Run one of the project's commands."""
    return python("-m", f"anticipation.{name}", *settings, folder=folder, environment=environment)


@contextmanager
def _watched(process: psutil.Process) -> Iterator[list[float]]:
    """Sample the megabytes that a process holds. The system's own peak cannot be reset between jobs."""
    sizes, done = [0.0], Event()

    def look() -> None:
        with suppress(psutil.Error):
            sizes.append(process.memory_info().rss / 1e6)

    def watch() -> None:
        while not done.wait(_SAMPLING_SECONDS):
            look()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()
        look()


def duration(spent: float) -> str:
    """Seconds, to two figures or whole, in a unit that suits them."""
    value, unit = next(
        (spent * factor, unit)
        for factor, unit in ((1, "s"), (1e3, "ms"), (1e6, "µs"))
        if spent * factor >= 1 or factor == 1e6
    )
    return f"{value:.{0 if value >= 9.95 else 1 if value >= 0.995 else 2}f} {unit}"


def table(results: Iterable[Result]) -> str:
    """Markdown: a row for each feature and peer, with ratios under the aim in bold, and then the notes."""
    rows: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        rows.setdefault((result.feature, result.peer), []).append(result)
    lines = ["| Feature | Larger input | Time | Growth | Peak MB | Peer | Times as fast |", "|---" * 7 + "|"]
    for (feature, peer), sizes in rows.items():
        ratios = [each.peer_seconds / each.ours.seconds for each in sizes if peer]
        cells = [
            feature + " †" * any(each.disturbed for each in sizes),
            sizes[-1].size,
            " / ".join(duration(each.ours.seconds) for each in sizes),
            f"{sizes[-1].ours.seconds / sizes[0].ours.seconds:.1f}" if sizes[1:] else "",
            " / ".join(f"{each.ours.megabytes:,.0f}" for each in sizes),
            peer,
            " / ".join(f"**{ratio:.1f}**" if ratio < AIM else f"{ratio:,.{int(ratio < 20)}f}" for ratio in ratios),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    notes = [f"- {feature}: {sizes[-1].note}" for (feature, _), sizes in rows.items() if sizes[-1].note]
    if any(each.disturbed for sizes in rows.values() for each in sizes):
        notes.append("- † Other programs were using the processor meanwhile.")
    return "\n".join([*lines, "", *notes])
