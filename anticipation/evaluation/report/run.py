"""A run's page."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from anticipation.evaluation import wording
from anticipation.evaluation.metrics import SCORES, confusion
from anticipation.evaluation.outcomes import MODEL, Outcomes
from anticipation.evaluation.projection import project
from anticipation.evaluation.report import cells, figures
from anticipation.evaluation.report.findings import finding_sections
from anticipation.evaluation.report.outlook import outlook_sections
from anticipation.evaluation.report.page import Block, Cell, Headline, Remark, Section, Table, write_page
from anticipation.evaluation.report.protocol import protocol_sections
from anticipation.evaluation.results import Results
from anticipation.evaluation.wording import counted, percent

MAX_ROWS = 200
_OPEN_ROWS = 15
# The most activities whose tables fit half of a laptop's width.
_NARROW_CLASSES = 10

Metrics = Mapping[str, Any]


def write_run_page(
    path: Path, results: Results, outcomes: Outcomes, metrics: Metrics, sections: Sequence[Section]
) -> None:
    """Write the scores, then a method's own `sections`, then the details and what was run."""
    setup = metrics["setup"]
    write_page(
        path,
        wording.title(setup),
        " \N{MIDDLE DOT} ".join([wording.question(setup), wording.modalities(setup), f"split: {setup['split']}"]),
        [
            _result(metrics),
            *protocol_sections(metrics),
            _all_scores(metrics),
            *outlook_sections(metrics),
            *finding_sections(results, outcomes, metrics),
            *sections,
            _confusion(outcomes),
            _per_class(metrics),
            *_plots(results, metrics),
            *_grid(metrics),
            _setup(metrics),
            _folds(metrics),
        ],
    )


def _result(metrics: Metrics) -> Section:
    key = metrics["headline"]
    name = wording.score_name(key, metrics["top_k"])
    rows: list[list[str | Cell]] = [
        [Cell("model", metrics["setup"]["predictor"], "strong"), cells.interval_cell(metrics, key, strong=True), ""]
    ]
    for baseline, scores in metrics["baselines"].items():
        gain = cells.gain_cell(scores["model_gain"][key])
        rows.append([wording.baseline_name(baseline), cells.interval_cell(scores, key, strong=False), gain])
    for ceiling, scores in metrics["ceilings"].items():
        rows.append([wording.ceiling_name(ceiling), cells.interval_cell(scores, key, strong=False), ""])
    examples = counted(metrics["examples"], "held-out example")
    detail = f"95% interval {wording.span(metrics['intervals'][key])}%, on {examples}"
    table = [Table(["", name, "Model's gain, in points"], rows)] if metrics["baselines"] else []
    note = " ".join([wording.method_note(metrics), *wording.omissions(metrics)])
    return Section(
        "Result", [Headline(percent(metrics[key]), name, detail), *map(Remark, metrics["remarks"]), *table, note]
    )


def _all_scores(metrics: Metrics) -> Section:
    def cell(scores: Metrics, key: str) -> Cell:
        interval = scores["intervals"].get(key)
        text = f"{scores[key]:.3f}" if key == "log_loss" else percent(scores[key])
        return Cell(text, wording.span(interval) if interval else "", "strong" if scores is metrics else "")

    columns = [metrics, *metrics["baselines"].values()]
    keys = [key for key in SCORES if metrics["top_k"] > 1 or "top_k" not in key]
    rows: list[list[str | Cell]] = [
        [wording.score_name(key, metrics["top_k"]), *(cell(scores, key) for scores in columns)] for key in keys
    ]
    table = Table(["", "model", *map(wording.baseline_name, metrics["baselines"])], rows)
    return Section("All scores", [table, "Lower is better for log loss and calibration error."])


def _confusion(outcomes: Outcomes) -> Section:
    names, counts = confusion(outcomes)
    rows: list[list[str | Cell]] = [
        [
            f"{row + 1}.\N{NO-BREAK SPACE}{name}",
            *(
                Cell(str(count or "\N{MIDDLE DOT}"), tone="strong" if column == row else "", shade=count / line.sum())
                for column, count in enumerate(line)
            ),
        ]
        for row, (name, line) in enumerate(zip(names, counts, strict=True))
        if line.any()
    ]
    header = ["True activity", *(str(number + 1) for number in range(len(names)))]
    table = Table(header, rows, spans=[("", 1), ("Predicted activity", len(names))], style="matrix")
    unseen = [f"{row + 1} is {name}" for row, name in enumerate(names) if not counts[row].any()]
    note = "Counts of examples, tinted by their share of the row."
    if counts.trace() > np.sum(outcomes.answers[MODEL]["predicted"] == outcomes.truth):
        note += " The last cell includes mistakes of one rare activity for another."
    if unseen:
        note += f" Predicted but never true: {'; '.join(unseen)}."
    return Section("Confusion matrix", [table, note], wide=len(names) > _NARROW_CLASSES)


def _per_class(metrics: Metrics) -> Section:
    ranked = sorted(metrics["per_class"].items(), key=lambda item: -item[1]["examples"])
    columns = {"recall": "Recall", "precision": "Precision", "f1": "F1"}
    if metrics["headline"] == "mean_top_k_recall":
        columns["top_k_recall"] = f"Top-{metrics['top_k']} recall"
    header = ["Activity", "Examples", *columns.values()]
    rows = [[name, f"{entry['examples']:,}", *(percent(entry[key]) for key in columns)] for name, entry in ranked]
    blocks: list[Block] = [Table(header, rows[:_OPEN_ROWS])]
    if len(rows) > _OPEN_ROWS:
        blocks += _folded("Rarer activities", header, rows[_OPEN_ROWS:])
    return Section("By activity", blocks, wide=len(rows) > _NARROW_CLASSES)


def _plots(results: Results, metrics: Metrics) -> Iterator[Section]:
    if metrics["leads"]:
        key = metrics["headline"]
        rows = [[f"{e['lead']:g} s", percent(e[key]), wording.span(e["intervals"][key])] for e in metrics["leads"]]
        table = _folded("Figures", ["Lead", wording.score_name(key, metrics["top_k"]), "95% interval"], rows)
        note = "The same fitted models, asked at other leads. The band is the 95% interval."
        yield Section("Accuracy against lead", [figures.lead_curve(metrics), note, *table], wide=False)
    note = (
        f"Calibration error {percent(metrics['calibration_error'])}. "
        "Dots below the diagonal are overconfident; larger dots hold more examples."
    )
    yield Section("Reliability", [figures.reliability_diagram(metrics["reliability"]), note], wide=False)
    if len(metrics["per_group"]) > 1:
        yield _groups(metrics)
    names = list(dict.fromkeys(name for fold in results.curves.values() for name in fold))
    losses = [name for name in names if "loss" in name]
    if names:
        # Curves on other scales, such as the learning rate, would lie flat beside the losses.
        curves = figures.training_curves(results.curves, losses or names, "Loss" if losses else "Value")
        yield Section("Training", [curves, "One line per fold."], wide=False)
    if results.embeddings:
        points, labels = project(results, 2)
        note = f"{counted(len(labels), 'held-out example')} of fold {results.folds[0]}, as the probe sees them."
        if len(points) > 1:
            note += " Dots are Unknown clips and crosses are Activity clips."
        yield Section("Embeddings", [figures.embedding_map(points, labels), note], wide=False)


def _groups(metrics: Metrics) -> Section:
    unit = metrics["setup"]["unit"]
    ranked = dict(sorted(metrics["per_group"].items(), key=lambda item: item[1]["accuracy"]))
    rows = [[name, f"{entry['examples']:,}", percent(entry["accuracy"])] for name, entry in ranked.items()]
    note = f"From {rows[0][2]} to {rows[-1][2]} over {counted(len(rows), unit)}."
    table = _folded("Figures", [unit.capitalize(), "Examples", "Top-1 accuracy"], rows)
    return Section(f"By {unit}", [figures.group_scores(ranked, metrics["accuracy"], unit), note, *table], wide=False)


def _grid(metrics: Metrics) -> Iterator[Section]:
    if not metrics["grid"]:
        return
    probes, header, spans = cells.probe_columns(probe for scores in metrics["grid"].values() for probe in scores)
    rows: list[list[str | Cell]] = [
        [
            cells.QUESTIONS.get(question, question),
            *(cells.grid_cell(scores[probe]["accuracy"]) if probe in scores else wording.ABSENT for probe in probes),
        ]
        for question, scores in metrics["grid"].items()
    ]
    table = Table(["Top-1 accuracy, %", *header], rows, spans=spans, style="matrix")
    yield Section("Every probe", [cells.DESCRIPTIVE, table])


def _setup(metrics: Metrics) -> Section:
    setup = metrics["setup"]
    facts = {
        "Experiment": setup["experiment"],
        "Predictor": setup["predictor"],
        "Data": setup["data"] + (" (generated)" if setup["generated"] else ""),
        "Task": wording.question(setup),
        "Input": wording.modalities(setup) + (f"; {setup['features']:,} features" if setup["features"] else ""),
        "Activities": f"{len(metrics['per_class']):,}",
        "Split": f"{setup['split']}, {counted(len(metrics['per_fold']), 'fold')}",
        "Seed": str(setup["seed"]),
    }
    blocks = [Table([], list(facts.items()), style="words")]
    for caption, values in {"All settings": setup["settings"], "Versions": metrics["versions"]}.items():
        if values:
            rows = [(key, wording.setting(value)) for key, value in values.items()]
            blocks.append(Table([], rows, caption, style="words", folded=True))
    return Section("What was run", blocks, wide=False)


def _folds(metrics: Metrics) -> Section:
    header = ["Fold", "Examples", "Top-1 accuracy"]
    rows: list[list[str | Cell]] = [
        [Cell(name, metrics["chosen"].get(name, "")), f"{entry['examples']:,}", percent(entry["accuracy"])]
        for name, entry in metrics["per_fold"].items()
    ]
    blocks: list[Block] = [Table(header, rows[:_OPEN_ROWS])]
    if len(rows) > _OPEN_ROWS:
        blocks += _folded("More folds", header, rows[_OPEN_ROWS:])
    if metrics["chosen"]:
        blocks.append("Under each fold is what was chosen on its training data alone.")
    return Section("By fold", blocks, wide=False)


def _folded(caption: str, header: Sequence[str], rows: Sequence[Sequence[str | Cell]]) -> list[Block]:
    if len(rows) > MAX_ROWS:
        caption += f" (the first {MAX_ROWS} of {len(rows):,}; metrics.json has all)"
    return [Table(header, rows[:MAX_ROWS], caption, folded=True)]
