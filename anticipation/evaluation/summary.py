"""A folder of runs as one table and one page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from anticipation.core import InputError
from anticipation.evaluation import wording
from anticipation.evaluation.console import print_table
from anticipation.evaluation.metrics import SCORES
from anticipation.evaluation.pooling import STARTED, Configuration, find_runs, studies_of
from anticipation.evaluation.report.study import (
    TITLE,
    Study,
    by_modalities,
    study_headline,
    study_remarks,
    study_title,
    write_study_page,
)
from anticipation.evaluation.runs import FINISHED
from anticipation.evaluation.spreadsheet import write_csv
from anticipation.files import require_replaceable

_FIRST_COLUMNS = ("data", "data_id", "generated", "task", "lead", "split", "experiment")


def summarize(runs: Path) -> Path:
    """Write `summary.csv` and a page for the runs at or below a folder, and print their headlines.

    Returns:
        The page: `report.html`, or `summary.html` in a run's own folder.
    """
    if not runs.is_dir():
        raise InputError(f"{runs} is not a folder. Give runs= the folder that holds the runs, such as outputs.")
    finished, problems = find_runs(runs)
    if not finished:
        raise InputError(
            f"{runs} holds no finished run. "
            + next(_reasons(runs, problems), "Give runs= a folder that the train command wrote to, such as outputs.")
        )
    studies = studies_of(finished)
    used = {run.folder for study in studies for configuration in study for run in configuration.runs}
    repeated = "Repeated: a newer run has the same labels, settings, seed and held-out examples."
    problems |= {run.folder: repeated for run in finished if run.folder not in used}
    rows = [row for study in studies for configuration in study for row in _rows(configuration)]
    table = pl.DataFrame(rows, infer_schema_length=None)
    is_run = any((runs / name).exists() for name in (FINISHED, STARTED))
    page = runs / ("summary.html" if is_run else "report.html")
    for path, mark in (runs / "summary.csv", ",".join(_FIRST_COLUMNS)), (page, f"<title>{TITLE} "):
        require_replaceable(path, mark.encode(), "from an earlier report", "Move it, or give another runs=.")
    write_csv(runs / "summary.csv", table.select(pl.exclude("folders"), "folders"))
    write_study_page(page, studies, problems)
    for study in studies:
        _print(study, study_title(study, studies), list(_reasons(runs, problems)) if study is studies[-1] else [])
    return page


def _reasons(runs: Path, problems: Mapping[Path, str]) -> Iterator[str]:
    return (f"{runs / folder}: {reason}" for folder, reason in problems.items())


def _rows(configuration: Configuration) -> Iterator[dict[str, Any]]:
    setup, metrics = configuration.setup, configuration.metrics
    shared = {
        **{key: setup[key] for key in _FIRST_COLUMNS},
        "modalities": "+".join(setup["modalities"]),
        "variant": configuration.variant or None,
        "features": setup["features"],
        "seeds": configuration.seeds,
        "runs": len(configuration.runs),
        "examples": metrics["examples"],
        "top_k": metrics["top_k"],
        "folders": ";".join(run.folder.as_posix() for run in configuration.runs),
    }
    question = "classification" if setup["task"] == "recognition" else "prediction"
    row = {**shared, "role": "headline", "question": question, "probe": setup["predictor"], **_columns(metrics)}
    row["accuracy_sd"] = metrics["accuracy_sd"]
    for name, baseline in metrics["baselines"].items():
        for key, gain in baseline["model_gain"].items():
            row |= {f"{name}_{key}": baseline[key], f"{name}_{key}_p_value": gain["p_value"]}
    for name, ceiling in metrics["ceilings"].items():
        row[f"ceiling_{name}_accuracy"] = ceiling["accuracy"]
    yield row
    for question, probes in metrics["grid"].items():
        for probe, scores in probes.items():
            yield {**shared, "role": "descriptive", "question": question, "probe": probe, **_columns(scores)}


def _columns(scores: Mapping[str, Any]) -> dict[str, float]:
    columns = {}
    for key in SCORES:
        if key in scores:
            columns[key] = scores[key]
        if key in scores["intervals"]:
            columns[f"{key}_low"], columns[f"{key}_high"] = scores["intervals"][key]
    return columns


def _print(study: Study, title: str, reasons: list[str]) -> None:
    key, name = study_headline(study)
    rivals = [
        rival for rival in ("raw_features", "elapsed_time") if any(rival in c.metrics["baselines"] for c in study)
    ]
    rows = []
    for modalities, members in by_modalities(study).items():
        rows.append([modalities])
        for c in members:
            scores = [wording.percent(c.metrics["baselines"].get(rival, {}).get(key)) for rival in rivals]
            rows.append([f"  {c.setup['experiment']} ({c.description})", wording.estimate(c.metrics, key), *scores])
    header = ["", name, *(wording.baseline_name(rival).capitalize() for rival in rivals)]
    print_table(title, header, rows, remarks=[*study_remarks(study), *reasons])
