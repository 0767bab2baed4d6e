"""Models that released versions saved must open, and answer as they did.

Each model is written once, by `python -m tests.saved_models.write`, and is never changed.
"""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import anticipation
from anticipation.predictors import archive
from anticipation.streaming.storage import FORMAT_VERSION

HOME = Path(__file__).parent


def answers(folder):
    model = anticipation.load(folder)
    with np.load(folder.parent / "inputs.npz") as inputs:
        streams = {name: (inputs[f"{name}_times"], inputs[name]) for name in model.streams}
    table = model.predict(**streams, every=1, started_at=datetime(2026, 3, 2, 10, 59, 50))
    # Rounding may tip a choice between two activities that are equally likely.
    return table.drop(columns=["predicted", "now", "next", "alert"], errors="ignore")


@pytest.mark.parametrize("folder", sorted(HOME.glob("format-*/*/")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_gives_the_same_answers(folder):
    # Optical flow rounds differently from one processor to the next, and a track or two with it.
    tolerance = 0.05 if "idt" in folder.name else 1e-3
    pd.testing.assert_frame_equal(
        answers(folder), pd.read_csv(folder.with_suffix(".csv")), atol=tolerance, check_dtype=False
    )


def test_every_part_of_the_current_format_is_in_a_kept_model():
    kept = "".join(path.read_text("utf-8") for path in HOME.glob(f"format-{FORMAT_VERSION}/*/model.json"))
    assert [name for name in archive._MODULES if f'"part": "{name}"' not in kept] == []
