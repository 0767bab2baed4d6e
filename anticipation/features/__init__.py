"""Feature extractors, as plain functions on arrays."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a sensor-only program never waits for torch or OpenCV.
_HOMES = {
    "acceleration_features": "statistics",
    "heart_rate_features": "sensors",
    "temporal_pyramid": "windows",
    "frame_embeddings": "frames",
    "dense_trajectories": "trajectories",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
