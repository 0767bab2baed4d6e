"""Ready-made features: `time` of shape (n,) and `values` of shape (n, d), in a `.npz` or `.h5` file."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from anticipation.core import InputError, Series, Stream, snap
from anticipation.data.limits import DAY, MAX_FEATURE_VALUES, MAX_FEATURE_WIDTH, MAX_STREAM_SECONDS
from anticipation.data.tables import reading

FEATURE_SUFFIXES = frozenset({".npz", ".h5", ".hdf5"})


def feature_width(stream: Stream) -> int:
    """The number of features in a row, from the file's header alone."""
    with _opened(stream.path) as file:
        return _checked_shape(stream.path, file)[1]


def read_features(stream: Stream) -> Series:
    """All rows, as float32 of shape (n, d), with the stream's offset added to their times."""
    path = stream.path
    with _opened(path) as file:
        shape = _checked_shape(path, file)
        times = snap(np.asarray(file["time"], dtype=np.float64).ravel() + stream.offset)
        with np.errstate(over="ignore"):
            values = np.asarray(file["values"], dtype=np.float32).reshape(shape)
    for wrong, fault in (
        (~(np.abs(times) <= MAX_STREAM_SECONDS), f"is not within {MAX_STREAM_SECONDS // DAY} days of the start"),
        (np.diff(times, prepend=-np.inf) < 0, "is earlier than the one before"),
    ):
        if wrong.any():
            raise InputError(f"{path}: time[{wrong.argmax()}] {fault}. Give rising seconds from the recording's start.")
    if (infinite := np.isinf(values).any(axis=1)).any():
        raise InputError(f"{path}: values[{infinite.argmax()}] is infinite in float32. Write NaN for what is missing.")
    return Series(times, values)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with reading(path, zipfile.BadZipFile, ValueError), path.open("rb") as raw:
        if path.suffix.lower() == ".npz":
            file = np.lib.npyio.NpzFile(raw, allow_pickle=False)
        else:
            import h5py

            file = h5py.File(path, "r")
        with file:
            yield file


def _header(file: Any, name: str) -> tuple[tuple[int, ...], np.dtype]:
    if not hasattr(file, "zip"):
        return getattr(file[name], "shape", None) or (), getattr(file[name], "dtype", np.dtype(object))
    with file.zip.open(f"{name}.npy") as member:
        major, _ = np.lib.format.read_magic(member)
        read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(member)
    return shape, dtype


def _checked_shape(path: Path, file: Any) -> tuple[int, int]:
    remedy = "Save time, of shape (n,), and values, of shape (n, d), as arrays of numbers."
    if not {"time", "values"} <= set(file):
        raise InputError(f"{path} holds {', '.join(file) or 'nothing'}. {remedy}")
    (times, time_type), (values, value_type) = _header(file, "time"), _header(file, "values")
    if not {time_type.kind, value_type.kind} <= set("fiub"):
        raise InputError(f"{path} has time of type {time_type} and values of type {value_type}. {remedy}")
    if len(values) not in (1, 2) or times not in (values[:1], (values[0], 1)) or 0 in values:
        raise InputError(f"{path} has time of shape {times} and values of shape {values}. {remedy}")
    rows, width = values[0], math.prod(values[1:])
    if width > MAX_FEATURE_WIDTH or rows * width > MAX_FEATURE_VALUES:
        raise InputError(
            f"{path} has values of shape {values}, past the limit of {MAX_FEATURE_WIDTH:,} features or "
            f"{MAX_FEATURE_VALUES:,} numbers. Reduce them, or split the recording."
        )
    return rows, width
