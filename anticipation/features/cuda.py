"""Whether there is a CUDA device, and running array code on it."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from anticipation.core import Array


@cache
def cuda_device() -> str | None:
    """Its name for PyTorch, if there is one."""
    try:
        # Without the driver there is no need to import PyTorch to ask.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


def on_device(device: str, function: Callable[..., Any], *arrays: Array) -> Array:
    """Call `function(library, *arrays)`, which is written for NumPy and PyTorch alike, with float32 tensors there."""
    import torch

    tensors = (torch.tensor(array, dtype=torch.float32, device=device) for array in arrays)
    return function(torch, *tensors).cpu().numpy()
