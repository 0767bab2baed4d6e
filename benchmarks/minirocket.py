"""aeon's MiniRocket with a ridge classifier on the last 30 s of HAPT's raw signal, a second before each onset.

usage: python -m benchmarks.minirocket HAPT_FOLDER ACCURACY.txt

It cross-validates over the same examples and folds as `+experiment=forecaster data=hapt`, and then fits to all.
"""

import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

RATE, WINDOW, LEAD, FOLDS = 50, 1500, 50, 5


def windows(signal: NDArray, ends: NDArray) -> NDArray:
    """The samples before each end, as (ends, 3, `WINDOW`), with zeros before the recording's start."""
    padded = np.pad(signal.astype(np.float32), [(WINDOW, 0), (0, 0)])
    return np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(padded, WINDOW, axis=0)[ends])


def examples(root: Path) -> tuple[NDArray, NDArray, NDArray]:
    """The windows, their activities and their folds."""
    labels = pd.read_csv(root / "RawData/labels.txt", sep=" ", names=["session", "person", "activity", "first", "last"])
    labels, parts = labels[labels["first"] > LEAD + 1].sort_values(["session", "first"]), []
    for (session, person), rows in labels.groupby(["session", "person"]):
        signal = pd.read_csv(root / f"RawData/acc_exp{session:02d}_user{person:02d}.txt", sep=" ", header=None)
        parts.append(windows(signal.to_numpy(), rows["first"].to_numpy() - 1 - LEAD))
    return np.concatenate(parts), labels["activity"].to_numpy(), labels["person"].to_numpy() % FOLDS


def fitted(inputs: NDArray, activities: NDArray) -> Any:
    """The classifier with its default 10,000 kernels, on every core."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(n_jobs=numba.get_num_threads(), random_state=0).fit(inputs, activities)


if __name__ == "__main__":
    inputs, activities, folds = examples(Path(sys.argv[1]))
    right = 0
    for held_out in (folds == fold for fold in np.unique(folds)):
        answers = fitted(inputs[~held_out], activities[~held_out]).predict(inputs[held_out])
        right += (answers == activities[held_out]).sum()
    fitted(inputs, activities)
    Path(sys.argv[2]).write_text(f"{right / len(inputs):.1%} of {len(inputs):,}")
