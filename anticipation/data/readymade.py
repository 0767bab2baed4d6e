"""Ready-made features: `time` of shape (n,) and `values` of shape (n, d), in a `.npz` or `.h5` file."""

import numpy as np

from anticipation.core import Series, Stream, snap


def read_features(stream: Stream) -> Series:
    """The rows as float32, with the stream's offset added to their times."""
    with np.load(stream.path) as file:
        return Series(snap(file["time"] + stream.offset), file["values"].astype(np.float32))


def feature_width(stream: Stream) -> int:
    """The number of features in a row."""
    return read_features(stream).values.shape[1]
