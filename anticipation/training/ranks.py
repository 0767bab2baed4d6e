"""The other processes of a distributed fit.

The job's own process is rank 0. Lightning would instead run the whole command once for each rank, or import torch anew
for each of a job's many fits. Here the other ranks start once, and are handed nothing but fits, so that extraction,
scoring, files and messages all happen once.
"""

import atexit
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from anticipation.core import InputError

_STRATEGIES = re.compile(r"auto|single_device|ddp(_spawn|_fork|_notebook)?(_find_unused_parameters_(true|false))?")
_TASK = "task.pickle"
_FINE = b"fine\n"

_waiting: list[subprocess.Popen[bytes]] = []


def require_supported(trainer: Mapping[str, Any]) -> None:
    """Refuse the ways of distributing a fit that Lightning has and a job cannot use."""
    if not _STRATEGIES.fullmatch(str(strategy := trainer.get("strategy", "auto")).lower()):
        raise InputError(f"trainer.strategy cannot be {strategy!r}. These networks fit on one device: use ddp or auto.")
    if trainer.get("num_nodes", 1) != 1:
        raise InputError(
            "A job trains on one machine. Leave out trainer.num_nodes, and spread a sweep's jobs over the "
            "machines with -m hydra/launcher=submitit_slurm."
        )
    if not trainer.get("use_distributed_sampler", True):
        raise InputError("Leave out trainer.use_distributed_sampler: without it all devices get the same batches.")
    by_torchrun = "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    by_srun = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and trainer.get("devices", 1) != 1
    if by_torchrun or by_srun:
        raise InputError(
            "Start the command once, without torchrun and as one Slurm task. "
            "trainer.devices=N starts the other processes."
        )


@contextmanager
def other_ranks(task: Callable[[int, Path], object], count: int) -> Iterator[Path]:
    """Run `task(rank, folder)` for ranks 1 to `count - 1`, and yield that private folder, in which all may meet."""
    with tempfile.TemporaryDirectory(prefix="anticipation-") as name:
        folder = Path(name)
        with (folder / _TASK).open("wb") as file:
            pickle.dump(task, file, pickle.HIGHEST_PROTOCOL)
        try:
            _waiting[:] = [process for process in _waiting if process.poll() is None]
            while len(_waiting) < count - 1:
                _waiting.append(_start())
            for rank, process in enumerate(_waiting[: count - 1], 1):
                assert process.stdin
                process.stdin.write(f"{rank} {folder}\n".encode())
            # A rank that cannot even load the task would leave the others waiting for it.
            _hear_from(count - 1)
            (folder / _TASK).unlink()
            yield folder
            _hear_from(count - 1)
        except BaseException as error:
            for last_words in _stop():
                error.add_note(f"Another process of this fit ended with: {last_words}")
            raise


def _start() -> subprocess.Popen[bytes]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", __name__]
    return subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _hear_from(count: int) -> None:
    for process in _waiting[:count]:
        assert process.stdout
        if (line := process.stdout.readline()) != _FINE:
            reason = (line + process.stdout.read()).decode(errors="replace")
            raise RuntimeError(f"Another process of this fit failed. {reason}")


@atexit.register
def _stop() -> list[str]:
    """End the other ranks, and give the reasons of those that had failed."""
    reasons = []
    while _waiting:
        process = _waiting.pop()
        status = process.poll()
        process.kill()
        said = process.communicate()[0].removeprefix(_FINE).decode(errors="replace")
        reasons += [said or f"exit status {status}; memory may have run out."] * bool(said or status)
    return reasons


def _serve() -> None:
    # Terminals and schedulers signal a job's every process. What that means is for rank 0 to decide.
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"):
        with suppress(AttributeError):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    orders: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        for order in sys.stdin.buffer:
            orders.put(order)
        # Rank 0 is gone, and a fit would wait for it for half an hour.
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    try:
        while True:
            rank, folder = orders.get().decode().rstrip("\n").split(" ", 1)
            with Path(folder, _TASK).open("rb") as file:
                task = pickle.load(file)
            replies.write(_FINE)
            task(int(rank), Path(folder))
            del task
            replies.write(_FINE)
    except BaseException:
        replies.write(traceback.format_exc().encode())
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve()
