"""Pointing out settings that were typed to no effect. Every job has the keys of every method, so Hydra takes them."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig, OmegaConf

from anticipation.commands.launch import show_notices
from anticipation.commands.overrides import jobs

logger = logging.getLogger(__name__)

_ANTICIPATING = ("task.name", {"transition", "onset"})
_FRAMES = ("recognizer.features", {"cnn", "st_cnn", "change"})
_TRACKS = ("recognizer.features", {"idt", "traj", "hog", "hof", "mbhx", "mbhy", "cohog", "ecohog"})
_READ_ONLY_WITH = [
    ("task.lead", *_ANTICIPATING),
    ("leads", *_ANTICIPATING),
    ("task.gap", "task.name", {"transition"}),
    ("task.duration", "task.name", {"recognition"}),
    ("probe.k", "probe.name", {"knn"}),
    ("probe.weights", "probe.name", {"knn"}),
    ("probe.c", "probe.name", {"svm_linear", "svm_rbf", "logistic"}),
    ("siamese.hidden", "siamese.architecture", {"mlp"}),
    ("siamese.dropout", "siamese.architecture", {"mlp"}),
    ("siamese.batch_clips", "siamese.sampler", {"clips"}),
    ("siamese.batch_pairs", "siamese.sampler", {"paper"}),
    ("recognizer.frames", *_FRAMES),
    *((f"recognizer.{key}", *_TRACKS) for key in ("trajectories", "encoding", "words", "gaussians")),
    ("recognizer.words", "recognizer.encoding", {"words"}),
    ("recognizer.gaussians", "recognizer.encoding", {"fisher"}),
]
"""A key or section, the setting that decides whether it is read, and the values at which it is."""

_DECIDING = {"experiment", "data", "task", "probe", *(deciding for _, deciding, _ in _READ_ONLY_WITH)}
_OF_STREAMS = {"modalities", "backbone", "pack_backbone"}
_OF_THE_JOB = {"name", "data", "task", "split", "leads", "method", "trainer", "logger", "seed", "cache_dir"}


def _unread_sections(config: DictConfig) -> set[str]:
    """The top-level keys that neither the job nor, through `${...}`, its method reads."""
    written: Any = OmegaConf.to_container(config)
    read = _OF_THE_JOB | _OF_STREAMS
    for _ in written:
        read |= set(re.findall(r"\$\{(?:oc\.select:)?(\w+)", str([written.get(section) for section in read])))
    method = config.method._target_.rpartition(".")[2]
    if method == "BayesMethod":
        read -= {"trainer", *_OF_STREAMS}
    elif method == "ClipMethod" and "siamese" not in config.method:
        read -= {"trainer"}
    return set(written) - read


def _why_idle(config: DictConfig, keys: Sequence[str]) -> dict[str, str]:
    """Those of the keys that this job never reads, each with the end of a sentence that says so."""
    unread = _unread_sections(config)
    idle = {key: f"on the experiment {config.name}" for key in keys if key.partition(".")[0] in unread}
    for section, deciding, values in _READ_ONLY_WITH:
        for key in keys:
            if key not in idle and f"{key}.".startswith(f"{section}."):
                chosen = re.findall(r"\w+", str(OmegaConf.select(config, deciding)))
                if values.isdisjoint(chosen):
                    idle[key] = f"with {deciding.removesuffix('.name')}={'+'.join(chosen)}"
    return idle


def _keys(arguments: Sequence[str]) -> list[str]:
    return [word.lstrip("+").partition("=")[0] for word in arguments]


def warn_of_idle_settings(config: DictConfig, overrides: Sequence[str]) -> None:
    """Give a line for each typed setting that this job never reads."""
    for key, reason in _why_idle(config, _keys(overrides)).items():
        logger.warning("%s has no effect %s.", key, reason)


def warn_of_idle_sweep(arguments: Sequence[str]) -> None:
    """Give a line for each typed setting that no job of this sweep reads."""
    show_notices()
    idle = _keys(arguments)
    for config in jobs("config", arguments, _DECIDING):
        if not (idle := list(_why_idle(config, idle))):
            return
    for key in idle:
        logger.warning("%s has no effect on any job of this sweep.", key)
