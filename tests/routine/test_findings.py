from dataclasses import replace

import numpy as np
import pytest

from anticipation.core import Example
from anticipation.evaluation.baselines import elapsed_time
from anticipation.evaluation.pooling import find_runs, studies_of
from anticipation.evaluation.records import write_run
from anticipation.evaluation.results import Timeline
from tests.evaluation.synthetic import make_results

NAME = "<script>alert(1)</script>"
ANSWERS = [[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.0, 0.0], [0.85, 0.15], [0.3, 0.7]]
TRUTH = [NAME] * 4 + ["b"] * 2


def results_at(threshold):
    results = make_results((NAME, "b"), examples=6, groups=1)
    return replace(
        results,
        examples=[Example("r", row, label, row + 1.0) for row, label in enumerate(TRUTH)],
        probabilities=np.array(ANSWERS),
        ceilings={"true_tags": np.eye(2)[[0, 0, 0, 0, 0, 1]]},
        details={"threshold": np.full(6, threshold), "notice": np.array([1, 2, 3, np.nan, 50, 4])},
        timeline=Timeline("r", {"truth": (np.array([[1.0, 7.0]]), np.array([NAME]))}),
    )


def test_figures_by_hand(tmp_path):
    metrics = write_run(tmp_path, results_at(0.8))
    keys = ("accuracy", "coverage", "accuracy_when_decided", "decided_and_right")
    decisions = metrics["decisions"]
    assert [decisions[key] for key in keys] == pytest.approx([4 / 6, 3 / 6, 2 / 3, 2 / 6])
    assert [decisions["per_target"]["b"][key] for key in keys] == [0.5, 0.5, 0, 0]
    assert decisions["per_target"]["b"]["ceilings"] == {"true_tags": 0.5}
    assert (metrics["notice"]["answers"], metrics["notice"]["median"]) == (4, 2.5)
    assert (metrics["per_class"][NAME]["recall"], metrics["per_class"]["b"]["precision"]) == (0.75, 1)
    assert metrics["log_loss"] == pytest.approx(-np.log([0.9, 0.8, 0.6, 0.5, 0.15, 0.7]).mean())
    assert NAME not in (tmp_path / "report.html").read_text("utf-8")


def test_a_threshold_that_is_never_reached_is_said_so(tmp_path):
    decisions = write_run(tmp_path, results_at(0.95))["decisions"]
    assert (decisions["coverage"], decisions["accuracy_when_decided"]) == (0, None)
    assert "the surest had 90.0%" in (tmp_path / "report.html").read_text("utf-8")


def test_pooled_runs_keep_misses_and_ceilings(tmp_path):
    write_run(tmp_path, results_at(0.8))
    (tmp_path / "finished.json").touch()
    [[pooled]] = studies_of(find_runs(tmp_path)[0])
    assert pooled.metrics["unanswered"] == pytest.approx(1 / 6)
    assert pooled.metrics["ceilings"]["true_tags"]["accuracy"] == pytest.approx(5 / 6)


def test_the_elapsed_time_baseline_thins_a_very_long_diary_evenly(monkeypatch):
    monkeypatch.setattr("anticipation.evaluation.baselines._MOST_NEIGHBOURS", 100)
    times = np.arange(700_000.0)
    answers = elapsed_time(times, (times >= 350_000).astype(int), 2, np.array([9e4, 6e5]))
    np.testing.assert_allclose(answers.diagonal(), 50.5 / 51)
