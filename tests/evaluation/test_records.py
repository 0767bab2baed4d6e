import csv
import json
import re
from base64 import b64decode
from dataclasses import replace
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn import metrics as reference

from anticipation.evaluation.console import print_scores
from anticipation.evaluation.projection import project
from anticipation.evaluation.records import write_run
from anticipation.evaluation.report.figures import plot
from anticipation.evaluation.report.page import Section, Table
from anticipation.evaluation.spreadsheet import as_text

from .synthetic import AWKWARD, make_results


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    results = make_results(
        AWKWARD, full=True, data="<b>[red]\x1b[2J", dropped={"too early": np.int64(3)}, missing={"[/video]": 0.25}
    )
    results = replace(results, groups=[f"$\\{group}$<\x07" for group in results.groups])
    own = Section("Own", [Table(["<i>", "b"], [["c", "d"]]), plot(lambda axes: axes.set_title("$x$"), "own plot")])
    return folder, results, write_run(folder, results, [own])


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_scores_can_be_recomputed_from_the_predictions(run):
    folder, results, metrics = run
    header, *rows = read_rows(folder / "predictions.csv")
    assert header == ["recording", "time", "fold", "label", "predicted", *(f"p_{name}" for name in AWKWARD)]
    assert [float(row[1]) for row in rows] == [round(example.time, 6) for example in results.examples]
    truth, predicted = ([AWKWARD.index(row[column].removeprefix("'")) for row in rows] for column in (3, 4))
    probabilities = np.array([row[5:] for row in rows], dtype=np.float32)
    assert probabilities.argmax(axis=1).tolist() == predicted
    assert metrics["accuracy"] == pytest.approx(reference.accuracy_score(truth, predicted))
    assert metrics["balanced_accuracy"] == pytest.approx(reference.balanced_accuracy_score(truth, predicted))
    assert metrics["top_k_accuracy"] == pytest.approx(reference.top_k_accuracy_score(truth, probabilities, k=3))
    assert metrics["log_loss"] == pytest.approx(reference.log_loss(truth, probabilities), abs=1e-6)
    per_class = [[entry[key] for entry in metrics["per_class"].values()] for key in ("precision", "recall", "f1")]
    np.testing.assert_allclose(per_class, reference.precision_recall_fscore_support(truth, predicted)[:3])


def test_metrics_are_what_the_file_holds(run):
    folder, _, metrics = run
    assert json.loads((folder / "metrics.json").read_bytes()) == metrics
    assert list(metrics)[:3] == ["examples", "accuracy", "balanced_accuracy"]
    assert metrics["versions"]["numpy"] == np.__version__


def test_the_page_has_every_section_and_needs_nothing_else(run):
    page = (run[0] / "report.html").read_text("utf-8")
    titles = set(re.findall("<h2>(.*)</h2>", page))
    assert {"Confusion matrix", "Accuracy against lead", "Reliability", "By subject", "Training"} < titles
    assert {"Embeddings", "Every probe", "What was run", "Own"} < titles
    assert "The data are generated" in page
    assert not re.search(r'(src|href)="(?!data:)|url\(|@import', page)


def test_names_stay_text_on_the_page_and_in_its_plots(run):
    page = (run[0] / "report.html").read_text("utf-8")
    assert escape(AWKWARD[0]) in page
    assert "<script" not in page
    assert "&lt;i&gt;" in page
    plots = [ElementTree.fromstring(b64decode(data)) for data in re.findall('base64,([^"]+)', page)]
    assert {"$x$", "$\\s0$< "} < {text for svg in plots for text in svg.itertext()}


def test_the_closing_table_shows_baselines_and_names_as_text(run, capsys):
    metrics = run[2]
    print_scores(metrics)
    printed = " ".join(capsys.readouterr().out.split())
    for scores in (metrics, *metrics["baselines"].values()):
        assert f"{scores['accuracy']:.1%} (" in printed
    for text in (
        "<b>[red]",
        "[/video] 25.0%",
        "3 examples: too",
        "p = 0.008",
        "generated",
        "not beat the elapsed-time",
    ):
        assert text in printed
    assert "\x1b[2J" not in printed


@pytest.mark.parametrize("cell", ["=1+1", "+a", "-1+1", "@sum(a1)", "\t=1", " =1", "'a"])
def test_formulas_are_escaped(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["walk", "-1", "a=b", ""])
def test_other_cells_are_left_alone(cell):
    assert as_text(cell) == cell


def test_predictions_hold_no_formula(run):
    assert {row[3] for row in read_rows(run[0] / "predictions.csv")} & {"=1+1", "'=1+1"} == {"'=1+1"}


def test_tied_results_give_the_same_bytes(tmp_path):
    results = replace(make_results(("a", "b"), groups=1), probabilities=np.full((120, 2), 0.5))
    for name in "ab":
        print_scores(write_run(tmp_path / name, results))
    assert (tmp_path / "a/predictions.csv").read_bytes() == (tmp_path / "b/predictions.csv").read_bytes()
    assert {row[4] for row in read_rows(tmp_path / "a/predictions.csv")[1:]} == {"a", "b"}


def test_a_class_that_was_never_trained_on_scores_zero(tmp_path):
    results = make_results(("a", "b"), groups=1)
    metrics = write_run(tmp_path, replace(results, probabilities=np.tile([1.0, 0.0], (120, 1))))
    assert metrics["balanced_accuracy"] == 0.5
    assert (metrics["per_class"]["b"]["recall"], metrics["per_class"]["b"]["precision"]) == (0, None)
    assert 1 < metrics["log_loss"] < 17


def test_a_page_of_1400_classes_stays_small(tmp_path):
    results = make_results([f"c{i}" for i in range(1400)], examples=700, groups=700, unit="example")
    metrics = write_run(tmp_path, results)
    low, high = metrics["intervals"]["mean_top_k_recall"]
    assert low < metrics["mean_top_k_recall"] < high
    assert (tmp_path / "report.html").stat().st_size < 200_000


def test_the_map_keeps_distances_and_skips_missing_clips():
    results = make_results(full=True)
    results.embeddings["activity"][0] = np.nan
    points, labels = project(results, 8)
    assert labels.tolist() == [e.label for e, fold in zip(results.examples, results.folds, strict=True) if fold == "0"]
    gaps = [np.linalg.norm(pair["unknown"] - pair["activity"], axis=1) for pair in (points, results.embeddings)]
    np.testing.assert_allclose(*gaps)
