from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from anticipation.evaluation import wording
from anticipation.evaluation.metrics import CONFUSION_CLASSES, Scorer, confusion
from anticipation.evaluation.outcomes import judge, outcomes_of, within_top
from anticipation.evaluation.uncertainty import Resampler

from .synthetic import make_results

TWELVE = tuple("abcdefghijkl")


def overview(results):
    return Scorer(outcomes_of(results), results.setup.unit, results.setup.task).overview()


def test_scores_equal_torchmetrics():
    import torch
    from torchmetrics.functional import classification as reference

    results = make_results(TWELVE, examples=400)
    given = torch.tensor(results.probabilities), torch.tensor(outcomes_of(results).truth).long(), 12
    expected = {
        "accuracy": reference.multiclass_accuracy(*given, average="micro"),
        "balanced_accuracy": reference.multiclass_recall(*given),
        "top_k_accuracy": reference.multiclass_accuracy(*given, average="micro", top_k=5),
        "mean_top_k_recall": reference.multiclass_recall(*given, top_k=5),
        "macro_f1": reference.multiclass_f1_score(*given),
        "log_loss": torch.nn.functional.nll_loss(given[0].log(), given[1]),
        "calibration_error": reference.multiclass_calibration_error(*given, n_bins=10),
    }
    scores = overview(results)
    assert {key: scores[key] for key in expected} == pytest.approx({k: float(v) for k, v in expected.items()}, abs=1e-5)


def test_class_means_leave_out_classes_that_are_only_predicted():
    results = make_results(("a", "b"), examples=10)
    right = np.eye(3)[outcomes_of(results).truth]
    first_a = next(row for row, example in enumerate(results.examples) if example.label == "a")
    right[first_a] = [0, 0, 1]
    a_count = sum(example.label == "a" for example in results.examples)
    scores = overview(replace(results, classes=("a", "b", "c"), probabilities=right))
    assert scores["balanced_accuracy"] == pytest.approx((1 + (a_count - 1) / a_count) / 2)


@pytest.mark.parametrize("label", [0, 19])
def test_ties_favour_no_class(label):
    answers = judge(np.full((4000, 20), 0.05), np.full(4000, label))
    assert within_top(answers, 1).mean() == pytest.approx(1 / 20, abs=0.012)
    assert within_top(answers, 5).mean() == pytest.approx(5 / 20, abs=0.012)
    np.testing.assert_array_equal(within_top(answers, 1), answers["predicted"] == label)


def test_classes_at_zero_share_the_places_that_are_left():
    answers = judge(np.array([[0.6, 0.4, 0, 0, 0, 0, 0, 0]] * 2), np.array([2, 7]))
    assert within_top(answers, 5).tolist() == [0.5, 0.5]


def test_probabilities_that_are_not_numbers_are_never_scored():
    with pytest.raises(ValueError, match="not finite"):
        judge(np.array([[np.nan, 0.5]]), np.array([0]))


@pytest.mark.parametrize(
    ("classes", "task", "headline"),
    [(9, "onset", "accuracy"), (10, "onset", "mean_top_k_recall"), (10, "recognition", "accuracy")],
)
def test_the_headline_follows_the_field(classes, task, headline):
    assert overview(make_results(TWELVE[:classes], task=task))["headline"] == headline


@pytest.mark.parametrize("subjects", [5, 30])
def test_intervals_cover_the_truth_when_subjects_differ(subjects):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(subjects), 20)
    resampler = Resampler(groups, np.zeros(len(groups), int), len(groups))
    hits = rng.random((600, len(groups))) < rng.beta(3, 2, (600, subjects))[:, groups]
    low, high = np.transpose([resampler.share_interval(row.astype(float)) for row in hits])
    assert 0.93 <= np.mean((low <= 0.6) & (high >= 0.6)) <= 0.985


def test_a_perfect_score_is_not_certain():
    low, high = Resampler(np.arange(20) % 10, np.zeros(20, int), 20).share_interval(np.ones(20))
    assert 0.7 < low < 0.9
    assert high == pytest.approx(1)


def test_many_groups_give_the_binomial_interval():
    hits = (np.random.default_rng(0).random(20_000) < 0.3).astype(float)
    low, high = Resampler(np.arange(20_000), np.zeros(20_000, int), 20_000).share_interval(hits)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.21 / 20_000), rel=0.08)


@pytest.mark.parametrize(("subjects", "tolerance"), [(8, 1e-9), (15, 0.02)])
def test_the_paired_test_flips_whole_subjects(subjects, tolerance):
    ours, theirs = (np.random.default_rng(3).random((2, subjects, 10)) < [[[0.6]], [[0.5]]]).astype(float)
    groups = np.repeat(np.arange(subjects), 10)
    gain = Resampler(groups, np.zeros(len(groups), int), len(groups)).compare(ours.ravel(), theirs.ravel())
    exact = stats.permutation_test(
        [(ours - theirs).sum(axis=1)], np.sum, permutation_type="samples", n_resamples=np.inf
    )
    assert gain["difference"] == pytest.approx(ours.mean() - theirs.mean())
    assert gain["p_value"] == pytest.approx(exact.pvalue, abs=tolerance)


def remarks(results):
    setup = {key: getattr(results.setup, key) for key in ("generated", "split", "unit")}
    return " ".join(wording.remarks(overview(results), setup))


def test_remarks_name_only_the_baselines_that_are_not_beaten():
    said = remarks(make_results(full=True))
    assert "generated" in said
    assert "does not beat the elapsed-time baseline" in said
    assert "commonest" not in said
    strong = make_results(full=True, skill=9, generated=False)
    assert remarks(replace(strong, baselines={"elapsed_time": make_results(skill=0).probabilities})) == ""


def test_being_ahead_by_what_may_be_chance_is_said():
    said = remarks(make_results(full=True, skill=9, examples=400))
    assert "does not clearly beat the elapsed-time baseline" in said


def test_one_subject_is_resampled_by_example_and_says_so():
    results = make_results(groups=1)
    assert overview(results)["resampled"] == {"unit": "example", "count": 120, "level": 0.95}
    assert "one subject" in remarks(results)


def test_too_few_subjects_to_test_is_said():
    assert "With 5 subjects no paired test" in remarks(make_results(groups=5, full=True))


def test_a_large_confusion_matrix_keeps_every_example():
    names, counts = confusion(outcomes_of(make_results([f"c{i}" for i in range(60)], examples=600)))
    assert (len(names), names[-1], counts.sum()) == (CONFUSION_CLASSES, "(37 rarer activities)", 600)
