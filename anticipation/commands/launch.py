"""Starting a command under Hydra, and ending it with a short message instead of a traceback."""

import errno
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anticipation.core import InputError

INTERRUPTED = 130


def show_notices() -> None:
    """Print the package's notices on standard error, as plain lines."""
    logger = logging.getLogger("anticipation")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False


def explain(error: BaseException) -> str | None:
    """What to tell the user, if the error is not a fault of the program."""
    if isinstance(error, InputError):
        return str(error).rstrip()
    # Libraries wrap a failed write in errors of their own.
    cause: BaseException | None = error
    while cause is not None:
        if getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No space left" in str(cause):
            return "The disk is full. Free some space and run the same command again: finished work is kept."
        cause = cause.__cause__ or cause.__context__
    if type(error).__module__.startswith("submitit"):
        if "timed-out" in str(error):
            return "The job ran out of time too often. Raise hydra.launcher.timeout_min or max_num_timeout."
        return f"The jobs could not be submitted: {str(error).strip()}"
    if isinstance(error, RuntimeError) and 'detect "srun"' in str(error):
        return "Slurm's commands are not on this machine. Run this on the cluster, or use hydra/launcher=joblib."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a line of text on bad input or Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command again to carry on.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")


def is_sweep(arguments: Sequence[str]) -> bool:
    """Whether the command line asks for Hydra's multirun."""
    return bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))


def launch(config_name: str, job: Callable[[Any], None], arguments: Sequence[str]) -> None:
    """Compose the settings from `conf/` and the command line, and call `job` once for each combination."""
    import hydra
    from hydra.core.utils import env_override
    from hydra.errors import HydraException

    from anticipation.commands.overrides import CONF, prepare

    # On Linux torch then takes large tensors in huge pages. An MLP step otherwise loses much to page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    show_notices()
    with plain_errors():
        sys.argv = [Path(sys.argv[0]).name, *prepare(config_name, arguments, is_sweep(arguments))]
        try:
            # Otherwise Hydra prints a launcher's errors itself, with their tracebacks.
            with env_override({"HYDRA_FULL_ERROR": "1"}):
                hydra.main(str(CONF), config_name, version_base="1.3")(job)()
        except HydraException as error:
            raise InputError(f"The settings cannot be composed: {error} {error.__cause__ or ''}") from error
