"""Running a backbone as fast as the machine allows: PyTorch on CUDA, else OpenVINO, else PyTorch on the CPU."""

import ctypes
import hashlib
import shutil
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import platformdirs

from anticipation.core import Array, InputError
from anticipation.data.video_file import thread_limit
from anticipation.files import published

if TYPE_CHECKING:
    from anticipation.features.backbones import Backbone

CONVERSION = 1
"""Part of a converted network's key. Raise it when `Backbone` or the conversion changes."""

_building = threading.Lock()


@dataclass(frozen=True, slots=True)
class Network:
    """A backbone that is ready to run, from any thread.

    Attributes:
        embed: From uint8 RGB frames (n, size, size, 3), with n above 0, to float32 (n, width).
    """

    size: int
    width: int
    embed: Callable[[Array], Array]


def load_network(name: str, size: int | None, weights: str | None, reduced: bool) -> Network:
    """The process's one copy of a backbone.

    Args:
        reduced: Whether 16-bit arithmetic may be used where the hardware has it.
    """
    stamp = None
    if weights is not None:
        status = _existing(weights).stat()
        stamp = status.st_size, status.st_mtime_ns
    with _building:
        return _build(name, size, weights, reduced, stamp)


def save_weights(name: str, size: int | None, weights: str | None, path: Path) -> None:
    """Write a backbone's weights as safetensors."""
    _backbone(name, size, _existing(weights) if weights else None).save(path)


def _existing(weights: str) -> Path:
    path = Path(weights).expanduser()
    if not path.is_file():
        raise InputError(f"The weights file {path} does not exist. Check backbone.weights.")
    return path


def _backbone(name: str, size: int | None, weights: Path | None) -> "Backbone":
    from anticipation.features.backbones import Backbone

    return Backbone(name, size, weights)


@lru_cache(maxsize=4)
def _build(name: str, size: int | None, weights: str | None, reduced: bool, stamp: object) -> Network:
    return _torch_network(_backbone(name, size, _existing(weights) if weights else None))


def _torch_network(backbone: "Backbone") -> Network:
    import torch

    backbone.to(memory_format=torch.channels_last)

    def embed(frames: Array) -> Array:
        with torch.inference_mode():
            return torch.cat([backbone(batch) for batch in torch.tensor(frames).split(4)]).numpy()

    return Network(backbone.size, embed(np.zeros((1, backbone.size, backbone.size, 3), np.uint8)).shape[1], embed)
