"""Turning predictors and extractors into JSON values and arrays, and back, without pickle.

Each part is stored as its class's name and its fields, so those names are the file format. Only the classes listed
here are ever built, and only from plain values and arrays.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from anticipation.core import Array

_PARTS = {
    "data.examples": ("Task",),
    "features.frames": ("FrameEmbeddings",),
    "features.given": ("Clock", "Diary", "ReadyMade"),
    "features.levels": ("Level",),
    "features.sensors": ("SensorFeatures",),
    "features.trajectories": ("Trajectories",),
    "features.windows": ("Pyramid",),
    "predictors.alerts": ("Alerts",),
    "predictors.attributes": ("Attributes",),
    "predictors.bayes": ("BayesPredictor", "NaiveBayes"),
    "predictors.blocks": ("FrameBlocks", "PooledBlocks", "TrajectoryBlocks"),
    "predictors.chain": ("ChainPredictor", "Tagger"),
    "predictors.clips": ("ClipPredictor", "Embedder"),
    "predictors.committee": ("Committee",),
    "predictors.encodings": ("BagOfWords", "FisherVector", "Mixture", "Projection"),
    "predictors.forecaster": ("Forecaster",),
    "predictors.forest": ("Forest",),
    "predictors.history": ("History",),
    "predictors.perception": ("Perception",),
    "predictors.probes": ("Linear", "NearestNeighbours", "Probe", "SupportVectorMachine"),
    "predictors.recognizer": ("Recognizer",),
    "predictors.scaling": ("Scaler",),
    "predictors.senses": ("Sense",),
}
_MODULES = {name: f"anticipation.{module}" for module, names in _PARTS.items() for name in names}


def pack(value: Any, arrays: dict[str, Array], name: str) -> Any:
    """The JSON form of a value. Its arrays go into `arrays`, under names that begin with `name`."""
    if isinstance(value, np.ndarray):
        arrays[name] = np.array(value, order="C", copy=None)
        return {"array": name}
    if is_dataclass(value):
        if type(value).__name__ not in _MODULES:
            raise TypeError(f"{type(value).__name__} is not listed as a part that can be saved")
        parts = {
            field.name: pack(getattr(value, field.name), arrays, f"{name}/{field.name}") for field in fields(value)
        }
        return {"part": type(value).__name__, "fields": parts}
    if isinstance(value, Mapping):
        # Pairs, because the order of tracks matters and JSON tools feel free to sort keys.
        return {"mapping": [[key, pack(item, arrays, f"{name}/{key}")] for key, item in value.items()]}
    if isinstance(value, tuple | list):
        return [pack(item, arrays, f"{name}/{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def unpack(value: Any, arrays: Mapping[str, Array]) -> Any:
    """The inverse of `pack`. Lists come back as tuples."""
    if isinstance(value, list):
        return tuple(unpack(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "mapping" in value:
        return {key: unpack(item, arrays) for key, item in value["mapping"]}
    part = getattr(import_module(_MODULES[value["part"]]), value["part"])
    return part(**{name: unpack(item, arrays) for name, item in value["fields"].items()})
