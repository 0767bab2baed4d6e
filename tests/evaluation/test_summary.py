import csv
import os
import re
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from anticipation.core import InputError
from anticipation.evaluation import records
from anticipation.evaluation.summary import summarize

from .synthetic import make_results


@pytest.fixture
def finish(tmp_path, monkeypatch):
    # The runs' own pages are tested elsewhere, and drawing them is most of the work.
    monkeypatch.setattr(records, "write_run_page", lambda *_: None)
    clock = count(1_700_000_000)

    def finish(name, results):
        metrics = records.write_run(tmp_path / name, results)
        (tmp_path / name / "finished.json").write_text("{}")
        os.utime(tmp_path / name / "finished.json", (0, next(clock)))
        return metrics

    return finish


def summary_rows(folder):
    summarize(folder)
    with (folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def part(results, rows, order):
    """Some of the examples, from a run that lists its classes in another order."""
    return replace(
        results,
        classes=tuple(results.classes[index] for index in order),
        examples=results.examples[rows],
        groups=results.groups[rows],
        folds=results.folds[rows],
        probabilities=results.probabilities[rows][:, order],
    )


def test_seeds_are_averaged_and_add_no_evidence(finish, tmp_path):
    runs = [finish(f"sweep/{seed}", make_results(seed=seed)) for seed in range(3)]
    (row,) = summary_rows(tmp_path)
    assert (row["seeds"], row["examples"]) == ("3", "120")
    for key in ("accuracy", "balanced_accuracy", "macro_f1", "calibration_error"):
        assert float(row[key]) == pytest.approx(np.mean([run[key] for run in runs]))
    assert float(row["accuracy_sd"]) == pytest.approx(np.std([run["accuracy"] for run in runs], ddof=1))
    assert float(row["accuracy_high"]) - float(row["accuracy_low"]) > 0.17


def test_parts_of_a_data_set_pool_to_the_whole(finish, tmp_path):
    results = make_results()
    whole = finish("whole", results)
    finish("parts/a", part(results, slice(0, 30), [3, 2, 1, 0]))
    finish("parts/b", part(results, slice(30, None), [1, 0, 2, 3]))
    (row,) = summary_rows(tmp_path / "parts")
    assert (row["runs"], row["seeds"], row["examples"], row["folders"]) == ("2", "1", "120", "a;b")
    for key in ("accuracy", "balanced_accuracy", "macro_f1", "log_loss"):
        assert float(row[key]) == pytest.approx(whole[key])
    assert [float(row["accuracy_low"]), float(row["accuracy_high"])] == pytest.approx(whole["intervals"]["accuracy"])


def test_a_repeated_run_counts_once(finish, tmp_path):
    finish("a", make_results(skill=0))
    newest = finish("b", make_results(skill=3))
    (row,) = summary_rows(tmp_path)
    assert (row["folders"], float(row["accuracy"])) == ("b", newest["accuracy"])
    assert "Repeated" in (tmp_path / "report.html").read_text("utf-8")


def test_other_settings_or_data_are_kept_apart_and_named(finish, tmp_path):
    finish("a", make_results(settings={"margin": 1, "epochs": 3}))
    finish("b", make_results(settings={"margin": 2, "epochs": 3}))
    finish("c", make_results(settings={"margin": 2, "epochs": 3}, data_id="other"))
    assert {row["folders"]: row["variant"] for row in summary_rows(tmp_path)} == {
        "a": "margin=1",
        "b": "margin=2",
        "c": "",
    }
    assert "demo (other)" in (tmp_path / "report.html").read_text("utf-8")


def test_a_study_gives_the_papers_tables(finish, tmp_path, capsys):
    experiments = ("baseline", "siamese_mlp", "siamese_cnn")
    runs = [finish(name, make_results(full=True, experiment=name, skill=i)) for i, name in enumerate(experiments)]
    rows = summary_rows(tmp_path)
    assert [row["role"] for row in rows].count("headline") == 3
    assert len(rows) == 3 * (1 + 2 * 12)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r"Tables? ([\d and]+)\)</h2>", page) == ["4 and 5", "6", "7"]
    assert page.count("Descriptive") == 3
    raw, _, cnn = (run["grid"]["prediction"]["svm_linear"]["accuracy"] for run in runs)
    first_cell = re.search(r"<td[^>]*>(.*?)</td>", page.split("Table 7")[1], re.DOTALL)[1]
    assert first_cell == f"{100 * cnn:.1f}<small>{100 * (cnn - raw):+.1f}</small>"
    assert "3 of 3 configurations do not beat the elapsed-time" in capsys.readouterr().out


def test_raw_features_of_another_backbone_are_no_baseline(finish, tmp_path):
    finish("raw", make_results(full=True, experiment="baseline", settings={"backbone.name": "vgg16"}))
    finish("cnn", make_results(full=True, settings={"backbone.name": "resnet18"}))
    assert "same probe on raw features" not in summarize(tmp_path).read_text("utf-8")


def test_runs_without_scores_are_listed(finish, tmp_path):
    finish("good", make_results())
    finish("damaged", make_results())
    files = {
        "damaged/outcomes.npz": "",
        "bad/failed.txt": "No <video>.\n",
        "bad/config.yaml": "",
        "cut/config.yaml": "",
        "good/.hydra/config.yaml": "",
        "good/wandb/run/files/config.yaml": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    page = summarize(tmp_path).read_text("utf-8")
    for text in ("leave out 3 runs", "Failed: No &lt;video&gt;.", "Unfinished", "Unreadable"):
        assert text in page


def test_names_stay_text(finish, tmp_path, capsys):
    finish("a #1", make_results(data="=1+1", modalities=("<script>", "[red]")))
    assert summary_rows(tmp_path)[0]["data"] == "'=1+1"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert 'href="a%20%231/report.html"' in page
    assert "<script> + [red]" in capsys.readouterr().out


def test_a_runs_own_page_is_kept(finish, tmp_path):
    finish(".", make_results())
    (tmp_path / "report.html").write_text("own")
    assert summarize(tmp_path) == tmp_path / "summary.html"
    assert (tmp_path / "report.html").read_text() == "own"


def test_no_runs_is_an_error_that_says_why(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        summarize(tmp_path / "absent")
    with pytest.raises(InputError, match="no finished run"):
        summarize(tmp_path)
    (tmp_path / "failed.txt").write_text("Too few examples.")
    with pytest.raises(InputError, match="Too few examples"):
        summarize(tmp_path)


@pytest.mark.parametrize("name", ["summary.csv", "report.html"])
def test_only_an_earlier_report_is_replaced(finish, tmp_path, name):
    finish("run", make_results())
    summarize(tmp_path)
    summarize(tmp_path)
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match=f"{name} exists and is not from an earlier report"):
        summarize(tmp_path)
    assert (tmp_path / name).read_text() == "precious"
