"""The scores of a forecaster's outlook, over evenly spaced moments of the held-out recordings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from anticipation.core import Array
from anticipation.data.limits import HOUR
from anticipation.evaluation.metrics import calibration_error, reliability


def outlook_scores(watch: Mapping[str, Array]) -> dict[str, Any]:
    """The key `outlook` of `metrics.json`, from `Results.watch`. A part that had no moment is None."""
    seconds, onsets, false = watch["totals"].sum(axis=0).tolist()
    earliness, hours = watch["earliness"], seconds / HOUR
    horizons = zip(watch["horizons"][0].tolist(), watch["within"].T, strict=True)
    return {
        "moments": len(watch["wait"]),
        "now": _named(*watch["now"].T),
        "next": _named(*watch["next"].T),
        "within": [_timed(horizon, chances, watch["wait"] <= horizon) for horizon, chances in horizons if hours],
        "alerts": {
            "horizons": np.unique(watch["settings"][:, 0]).tolist(),
            "false_alarms_accepted": float(watch["settings"][:, 1].mean()),
            "hours": hours,
            "onsets": int(onsets),
            "announced": min(len(earliness) / onsets, 1.0) if onsets else None,
            "false_alarms_per_hour": false / hours if hours else None,
            "median_seconds_early": float(np.median(earliness)) if len(earliness) else None,
        },
    }


def _calibration(stated: Array, hits: Array) -> dict[str, Any]:
    return {"calibration_error": calibration_error(stated, hits), "reliability": reliability(stated, hits)}


def _named(confidence: Array, hits: Array) -> dict[str, Any] | None:
    return {"accuracy": float(hits.mean()), **_calibration(confidence, hits)} if len(hits) else None


def _timed(horizon: float, chances: Array, started: Array) -> dict[str, Any]:
    share, brier = float(started.mean()), float(np.mean((chances - started) ** 2))
    skill = 1 - brier / (share * (1 - share)) if 0 < share < 1 else None
    return {"horizon": horizon, "share": share, "brier": brier, "skill": skill, **_calibration(chances, started)}
