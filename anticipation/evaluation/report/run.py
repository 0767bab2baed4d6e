"""A run's page."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from anticipation.evaluation import wording
from anticipation.evaluation.outcomes import Outcomes
from anticipation.evaluation.report.page import Section
from anticipation.evaluation.results import Results
from anticipation.files import published


def write_run_page(
    path: Path, results: Results, outcomes: Outcomes, metrics: Mapping[str, Any], sections: Sequence[Section]
) -> None:
    """Write the headline."""
    with published(path) as temporary:
        text = f"{wording.title(metrics['setup'])}: {wording.percent(metrics['accuracy'])}"
        temporary.write_text(f"<!doctype html><meta charset=utf-8><h1>{escape(text)}</h1>", encoding="utf-8")
