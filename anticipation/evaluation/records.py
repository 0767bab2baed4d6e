"""The files of a run's folder."""

import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import anticipation
from anticipation.evaluation import wording
from anticipation.evaluation.findings import findings
from anticipation.evaluation.metrics import Scorer, accuracy_by
from anticipation.evaluation.outcomes import MODEL, Outcomes, outcomes_of
from anticipation.evaluation.outlook import outlook_scores
from anticipation.evaluation.protocol import protocol_scores
from anticipation.evaluation.report.page import Section
from anticipation.evaluation.report.run import write_run_page
from anticipation.evaluation.results import Results
from anticipation.evaluation.spreadsheet import write_csv
from anticipation.files import published

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "torchmetrics", "pytorch-lightning", "timm", "av")


def write_run(folder: Path, results: Results, sections: Sequence[Section] = ()) -> dict[str, Any]:
    """Write `predictions.csv`, `outcomes.npz`, `metrics.json` and `report.html`.

    Args:
        sections: A method's own parts of the page. They follow the scores.

    Returns:
        What `metrics.json` holds.
    """
    outcomes = outcomes_of(results)
    text = json.dumps(_metrics(results, outcomes), indent=1, ensure_ascii=False, allow_nan=False, default=_plain)
    metrics: dict[str, Any] = json.loads(text)
    write_csv(folder / "predictions.csv", _predictions(results, outcomes))
    _write_outcomes(folder / "outcomes.npz", outcomes)
    with published(folder / "metrics.json") as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")
    write_run_page(folder / "report.html", results, outcomes, metrics, sections)
    return metrics


def read_run(folder: Path) -> tuple[dict[str, Any], Outcomes]:
    """The metrics and outcomes that `write_run` wrote."""
    metrics = json.loads((folder / "metrics.json").read_bytes())
    with np.load(folder / "outcomes.npz", allow_pickle=False) as stored:
        answers = dict(zip(stored["names"].tolist(), stored["answers"], strict=True))
        classes = tuple(stored["classes"].tolist())
        return metrics, Outcomes(classes, stored["truth"], stored["examples"], stored["groups"], answers)


def _write_outcomes(path: Path, outcomes: Outcomes) -> None:
    with published(path) as temporary:
        np.savez(
            temporary,
            classes=np.array(outcomes.classes),
            truth=outcomes.truth,
            examples=outcomes.examples,
            groups=outcomes.groups,
            names=np.array(list(outcomes.answers)),
            answers=np.stack(list(outcomes.answers.values())),
        )


def _metrics(results: Results, outcomes: Outcomes) -> dict[str, Any]:
    setup = asdict(results.setup)
    dropped, missing = setup.pop("dropped"), setup.pop("missing")
    scorer = Scorer(outcomes, results.setup.unit, results.setup.task)
    overview = scorer.overview()
    model = outcomes.answers[MODEL]
    return {
        **overview,
        "remarks": wording.remarks(overview, setup),
        "dropped": dropped,
        "missing": missing,
        **protocol_scores(results, outcomes),
        **scorer.details(),
        **findings(results, outcomes),
        **({"outlook": outlook_scores(results.watch)} if results.watch else {}),
        "per_group": {} if results.setup.unit == "example" else accuracy_by(outcomes.groups, model),
        "per_fold": accuracy_by(np.array(results.folds), model),
        "chosen": dict(results.chosen),
        "setup": setup,
        "versions": _versions(),
    }


def _predictions(results: Results, outcomes: Outcomes) -> pl.DataFrame:
    examples = pl.DataFrame(
        {
            "recording": [example.recording for example in results.examples],
            "time": np.round([float(example.time) for example in results.examples], 6),
            "fold": [str(fold) for fold in results.folds],
            "label": [example.label for example in results.examples],
            "predicted": pl.Series([*outcomes.classes, None]).gather(outcomes.answers[MODEL]["predicted"]),
        }
    )
    columns = [f"p_{name}" for name in results.classes]
    return examples.hstack(pl.from_numpy(np.asarray(results.probabilities, np.float32), columns, orient="row"))


def _versions() -> dict[str, str]:
    versions = {"anticipation": anticipation.__version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
