"""Sweeps whose jobs fail one by one, and are listed at the end, whichever launcher runs them."""

import logging
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import RunMode
from omegaconf import DictConfig

from anticipation.commands.launch import explain, launch
from anticipation.commands.overrides import quoted
from anticipation.core import InputError
from anticipation.evaluation.runs import FAILED, digest
from anticipation.files import published

logger = logging.getLogger(__name__)


def in_sweep() -> bool:
    """Whether the running job is one of a sweep."""
    return HydraConfig.get().mode == RunMode.MULTIRUN


def record_failure(folder: Path, error: Exception) -> None:
    """Leave a note of why the running job failed. In a sweep, which carries on, also say so."""
    explained, overrides = explain(error), " ".join(HydraConfig.get().overrides.task)
    reason = explained or f"{type(error).__name__}: {error}"
    try:
        with published(folder / FAILED) as temporary:
            temporary.write_text(f"{' '.join(reason.split())} ({overrides})\n", encoding="utf-8")
    except OSError:
        # With no room even for this note, every other job would fail too.
        sys.exit(f"Error: {reason}")
    if in_sweep():
        logger.error("This job failed: %s", explained or "".join(traceback.format_exception(error)))


def sweep(
    config_name: str, job: Callable[[DictConfig], None], arguments: Sequence[str], prefix: str = "sweep"
) -> tuple[Path, list[str]]:
    """Run every combination of the settings, and give the sweep's folder and a line for each job that failed."""
    given = [word.partition("=")[2] for word in arguments if word.startswith("hydra.sweep.dir=")]
    # The same sweep comes back to the same folder, however its jobs are launched.
    grid = sorted(word for word in arguments if not word.lstrip("+").startswith(("hydra", "-")))
    home = Path(given[-1].strip("'\"") if given else f"outputs/{prefix}-{digest(grid)[:8]}").expanduser()
    earlier = {note: note.stat().st_mtime_ns for note in home.glob(f"**/{FAILED}")}
    with _outliving_lost_jobs() as lost:
        launch(config_name, job, [*arguments, f"hydra.sweep.dir={quoted(str(home))}", "--multirun"])
    notes = [note for note in sorted(home.glob(f"**/{FAILED}")) if note.stat().st_mtime_ns != earlier.get(note)]
    return home, [f"{note.parent.name}: {note.read_text('utf-8').strip()}" for note in notes] + lost


def require_success(failures: Sequence[str]) -> None:
    """List the failed jobs of a sweep, and exit, if there are any."""
    if failures:
        heading = f"{len(failures)} of the jobs failed. The same command tries only those again."
        raise InputError("\n  ".join([heading, *failures]))


@contextmanager
def _outliving_lost_jobs() -> Iterator[list[str]]:
    """Collect the jobs that were killed. Hydra's submitit launcher would stop waiting for the others at the first."""
    lost: list[str] = []
    with ExitStack() as stack:
        try:
            from submitit import Job
            from submitit.core.utils import UncompletedJobError
        except ImportError:
            pass
        else:
            wait_for = Job.results

            def results(job: Any) -> list[Any]:
                try:
                    return wait_for(job)
                except UncompletedJobError:
                    overrides = " ".join(job.submission().args[0])
                    lost.append(
                        f"job {job.job_id}: It was killed or cancelled, perhaps for lack of memory "
                        f"(hydra.launcher.mem_gb). Its logs are in {job.paths.folder} ({overrides})"
                    )
                    return [JobReturn(status=JobStatus.COMPLETED)]

            Job.results = results  # type: ignore[method-assign,assignment]
            stack.callback(setattr, Job, "results", wait_for)
        yield lost
