"""A benchmark's own tables, for the page and for the terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from anticipation.evaluation import wording
from anticipation.evaluation.report.page import Cell, Remark, Section, Table

Metrics = Mapping[str, Any]

_SUBSETS = {"overall": "Overall", "unseen": "Unseen participants", "tail": "Tail classes"}


def protocol_sections(metrics: Metrics) -> Iterator[Section]:
    """The table by predictor and by lead, if the data set is a benchmark."""
    if "protocol" not in metrics:
        return
    protocol = metrics["protocol"]
    columns = _columns(protocol)
    header = ["", *(level.capitalize() for _, level in columns)]
    spans = [("", 1), *((name, len(protocol["recall"][subset])) for subset, name in _SUBSETS.items())]

    def row(name: str, scores: Metrics) -> list[str | Cell]:
        cells: list[str | Cell] = [name]
        for subset, level in columns:
            interval = scores["intervals"][subset][level]
            detail = wording.span(interval) if interval and scores is protocol else ""
            cells.append(Cell(_figure(scores["recall"][subset][level]), detail, "strong" if scores is protocol else ""))
        return cells

    rows = [row(name, scores) for name, scores in _predictors(protocol).items()]
    rows.append(["examples", *(f"{protocol['examples'][subset][level]:,}" for subset, level in columns)])
    if leads := _leads(protocol):
        rows += [["The model, by lead"], *(row(name, scores) for name, scores in leads.items())]
    note = (
        "A verb's or noun's score is the sum over its actions. Every segment counts: one with nothing to observe, or "
        "whose class training lacked, is a miss. Under the model's figures are 95% intervals."
    )
    yield Section(_title(protocol), [*map(Remark, _departures(metrics)), Table(header, rows, spans=spans), note])


def protocol_table(metrics: Metrics) -> tuple[str, list[str], list[list[str]], list[str]]:
    """The title, header, rows and notes of the terminal's table."""
    protocol = metrics["protocol"]
    columns = _columns(protocol)
    first = columns[0][1]
    header = ["", *(f"{subset.capitalize() * (level == first)}\n{level}" for subset, level in columns)]
    rows = [
        [name, *(_figure(scores["recall"][subset][level]) for subset, level in columns)]
        for name, scores in (_predictors(protocol) | _leads(protocol)).items()
    ]
    return _title(protocol), header, rows, _departures(metrics)


def _title(protocol: Metrics) -> str:
    return f"Class-mean top-{protocol['top_k']} recall, %"


def _columns(protocol: Metrics) -> list[tuple[str, str]]:
    return [(subset, level) for subset, levels in protocol["recall"].items() for level in levels]


def _predictors(protocol: Metrics) -> dict[str, Metrics]:
    return {"model": protocol} | {wording.baseline_name(name): one for name, one in protocol["baselines"].items()}


def _leads(protocol: Metrics) -> dict[str, Metrics]:
    return {f"at {scores['lead']:g} s": scores for scores in protocol["leads"]}


def _figure(share: float | None) -> str:
    return wording.percent(share).removesuffix("%")


def _departures(metrics: Metrics) -> list[str]:
    """Why these figures cannot stand beside published ones."""
    setup = metrics["setup"]
    reasons = {
        "the data are generated": setup["generated"],
        "the split is not the official one": setup["split"] != "manifest",
        f"the lead is {setup['lead']:g} s, not 1 s": setup["lead"] != 1,
        "the model reads the true labels of earlier actions": not setup["modalities"],
        "some segments were left out": any(metrics["dropped"].values()) or setup["settings"].get("task.targets"),
    }
    found = [reason for reason, holds in reasons.items() if holds]
    return [f"Not comparable with published scores: {'; '.join(found)}."] if found else []
