"""Scores in the terminal. Every string goes in as `Text`, so that users' names are never read as markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from anticipation.evaluation import wording
from anticipation.evaluation.report.outlook import outlook_notes
from anticipation.evaluation.report.protocol import protocol_table

_MOST_TARGETS = 20
_MOST_SPACED_COLUMNS = 8


def print_scores(metrics: Mapping[str, Any]) -> None:
    """Print a run's closing table, from what `metrics.json` holds."""
    if "decisions" in metrics and len(metrics["decisions"]["per_target"]) <= _MOST_TARGETS:
        header, targets = wording.target_table(metrics)
        notes = [] if metrics["decisions"]["coverage"] else [wording.undecided(metrics["decisions"])]
        print_table("Accuracy by target", ["\n".join(name.rsplit(" ", 1)) for name in header], targets, notes)
    if "protocol" in metrics:
        print_table(*protocol_table(metrics))
    setup, headline = metrics["setup"], metrics["headline"]
    other = "balanced_accuracy" if headline == "accuracy" else "accuracy"
    rows = []
    named = {wording.baseline_name(name): scores for name, scores in metrics["baselines"].items()}
    ceilings = {wording.ceiling_name(name): scores for name, scores in metrics["ceilings"].items()}
    for name, scores in [(f"model ({setup['predictor']})", metrics), *named.items(), *ceilings.items()]:
        row = [name, wording.estimate(scores, headline), wording.percent(scores[other])]
        if gain := scores.get("model_gain", {}).get(headline):
            row.append(f"{wording.points(gain['difference'])}, {wording.p_value(gain['p_value'])}")
        rows.append(row)
    header = ["", wording.score_name(headline, metrics["top_k"]), "Balanced" if other != "accuracy" else "Top-1"]
    examples = wording.counted(metrics["examples"], "held-out example")
    print_table(
        f"{wording.title(setup)}: {wording.question(setup)}; split: {setup['split']}",
        [*header, "Model's gain"] if named else header,
        rows,
        notes=[f"{examples}. {wording.method_note(metrics)}", *wording.omissions(metrics), *outlook_notes(metrics)],
        remarks=metrics["remarks"],
    )


def print_table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    notes: Sequence[str] = (),
    remarks: Sequence[str] = (),
) -> None:
    """Print a table whose first column names its rows, then the notes, then the remarks in colour."""
    table = Table(
        box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=len(header) > _MOST_SPACED_COLUMNS, show_edge=False
    )
    for position, name in enumerate(header):
        heading = Text("\n").join(map(_text, name.split("\n")))
        table.add_column(heading, justify="right" if position else "left", no_wrap=position > 0, overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    console = Console(highlight=False)
    console.print("", _text(title, "bold"), "", table, "", sep="\n")
    for note in notes:
        console.print(_text(note))
    for remark in remarks:
        console.print(_text(remark, "yellow"))


def _text(text: str, style: str = "") -> Text:
    return Text(wording.printable(text), style)
