"""Rotondo's predictor: the temporal pyramid of the last clip, an optional Siamese encoder, and a probe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from anticipation.core import Array, Seconds, Times, Tracks, snap
from anticipation.features.windows import Pyramid
from anticipation.predictors.probes import Probe
from anticipation.predictors.scaling import Scaler

_CLIPS_AT_ONCE = 512


@dataclass(frozen=True)
class Embedder:
    """A trained Siamese branch, as `build_encoder`'s arguments and its weights."""

    architecture: str
    features: int
    options: Mapping[str, Any]
    weights: Mapping[str, Array]

    @cached_property
    def _encoder(self) -> Any:
        import torch

        from anticipation.models.encoders import build_encoder

        with torch.device("meta"):
            encoder = build_encoder(self.architecture, self.features, self.options)
        encoder.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()}, assign=True)
        return encoder.eval()

    def __call__(self, clips: Array) -> Array:
        """Embed scaled clips of shape (n, features)."""
        import torch

        with torch.no_grad():
            return self._encoder(torch.from_numpy(clips)).numpy()


@dataclass(frozen=True)
class ClipPredictor:
    """Classifies the clip that ends at each time.

    Attributes:
        widths: The tracks that it uses, in order, with the length of their rows.
        interval: For a model trained on whole intervals, their usual length, which it looks back over.
        prior: The training frequencies, which are the answer when the clip holds nothing at all.
    """

    classes: tuple[str, ...]
    widths: Mapping[str, int]
    pyramid: Pyramid
    interval: Seconds | None
    scaler: Scaler
    embedder: Embedder | None
    probe: Probe
    prior: Array

    def past(self, rate: float) -> Seconds:
        """The length of a clip."""
        return self.pyramid.past(rate) if self.interval is None else self.interval

    def predict(self, tracks: Tracks, times: Times, state: None = None) -> tuple[Array, None]:
        """Give the probabilities at each time. There is no state."""
        since = None if self.interval is None else snap(times - self.interval)
        return self.classify(self.pyramid.describe(tracks, self.widths, times, since)), None

    def embed(self, clips: Array) -> Array:
        """What the probe sees of pyramids of shape (n, features)."""
        return self.scaler(clips) if self.embedder is None else self.embedder(self.scaler(clips))

    def classify(self, clips: Array) -> Array:
        """The probabilities for pyramids of shape (n, features)."""
        probabilities = in_batches(lambda batch: self.probe.probabilities(self.embed(batch)), clips)
        return np.where(blank(clips)[:, None], self.prior, probabilities)


def blank(clips: Array) -> Array:
    """Which of these pyramids hold nothing at all."""
    return np.asarray(np.isnan(clips).all(axis=1))


def in_batches(function: Callable[[Array], Array], rows: Array) -> Array:
    """Apply a function of rows to a bounded number at a time."""
    return np.concatenate(
        [function(rows[first : first + _CLIPS_AT_ONCE]) for first in range(0, len(rows), _CLIPS_AT_ONCE)]
    )
