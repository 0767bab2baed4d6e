"""Learn from video and wearable sensors what a person will do next, and say so live."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anticipation.core import InputError
    from anticipation.streaming.model import Model, load

__version__ = "0.1.0"
__all__ = ["InputError", "Model", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` answers at once.
    if name == "features":
        return import_module("anticipation.features")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("anticipation.core" if name == "InputError" else "anticipation.streaming.model"), name)
