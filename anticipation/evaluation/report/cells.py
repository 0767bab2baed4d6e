"""Cells and headers that a run's page and the summary page share."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from anticipation.evaluation import wording
from anticipation.evaluation.report.page import Cell

DESCRIPTIVE = (
    "Descriptive: every probe is scored on the held-out examples, so the best cell is partly luck. "
    "Nothing was chosen from these figures."
)
QUESTIONS = {"prediction": "Prediction, from the Unknown clip", "classification": "Classification of the Activity clip"}
_SVMS = {"svm_linear": "linear", "svm_rbf": "RBF"}


def interval_cell(scores: Mapping[str, Any], key: str, strong: bool) -> Cell:
    """A score, with its interval in figures and as a bar."""
    interval = scores["intervals"][key]
    return Cell(
        wording.percent(scores[key]), wording.span(interval), "strong" if strong else "", bar=(scores[key], *interval)
    )


def gain_cell(gain: Mapping[str, Any]) -> Cell:
    """A paired difference, with its test and its interval."""
    low, high = map(wording.points, gain["interval"])
    text = f"{wording.points(gain['difference'])} ({wording.p_value(gain['p_value'])})"
    return Cell(text, f"{low} to {high}", wording.verdict(gain))


def grid_cell(accuracy: float, detail: str = "") -> Cell:
    """An accuracy in per cent, tinted by its size."""
    return Cell(f"{100 * accuracy:.1f}", detail, shade=0.55 * accuracy**1.5)


def probe_columns(probes: Iterable[str]) -> tuple[list[str], list[str], list[tuple[str, int]]]:
    """Lay probes out as the paper does: the probes in order, their short headers, and the spans above those."""
    places = sorted(_place(probe) for probe in set(probes))
    spans = [(family, len(list(members))) for family, members in groupby(place[2] for place in places)]
    return [place[4] for place in places], [place[3] for place in places], [("", 1), *spans]


def _place(probe: str) -> tuple[int, int, str, str, str]:
    if probe in _SVMS:
        return 0, list(_SVMS).index(probe), "SVM", _SVMS[probe], probe
    if knn := re.fullmatch(r"knn_(\d+)_(uniform|distance)", probe):
        return 1 if knn[2] == "uniform" else 2, int(knn[1]), f"k-NN, {knn[2]} weights", f"k={knn[1]}", probe
    return 3, 0, "", probe, probe
