"""The sections of a method that decides by a threshold, answers ahead of time, or has a timeline."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from anticipation.core import Array
from anticipation.evaluation import wording
from anticipation.evaluation.durations import duration, time_unit
from anticipation.evaluation.findings import right_notices
from anticipation.evaluation.outcomes import Outcomes
from anticipation.evaluation.report.figures import ACCENT, GREY, PALETTE, percent_axis, plot
from anticipation.evaluation.report.page import Block, Cell, Remark, Section, Table
from anticipation.evaluation.results import Results, Timeline
from anticipation.evaluation.wording import counted, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TARGETS = 20
_SHOWN_EXAMPLES = 14
_MORE_COLOURS = ("#f0e442", "#9edae5", "#f7b6d2", "#00585c", "#98df8a", "#c5b0d5", "#ffbb78", "#8b0000")
_OTHERS = "#c4cad1"
_CURVES = {
    "coverage": "decided",
    "accuracy_when_decided": "right when decided",
    "decided_and_right": "decided and right",
}


def finding_sections(results: Results, outcomes: Outcomes, metrics: Mapping[str, Any]) -> Iterator[Section]:
    """Whichever of them the results allow."""
    if "decisions" in metrics:
        yield _targets(metrics)
        yield _thresholds(metrics["decisions"])
    if "notice" in metrics:
        yield _notice(right_notices(results, outcomes), metrics["notice"])
    if results.timeline:
        yield _timeline(results.timeline, results)


def _targets(metrics: Mapping[str, Any]) -> Section:
    header, (*rows, total) = wording.target_table(metrics)
    note = "Accuracy counts the likeliest target, however unsure. An answer is decided if it reaches the threshold."
    if metrics["ceilings"]:
        note += " The last column is the ceiling: the same method on the true labels, known from their first moment."
    if len(rows) > _MOST_TARGETS:
        note += f" These are the {_MOST_TARGETS} commonest of {len(rows):,} targets; metrics.json has all."
    table = Table(header, [*rows[:_MOST_TARGETS], [Cell(text, tone="strong") for text in total]])
    return Section("Accuracy by target", [table, note], wide=bool(metrics["ceilings"]))


def _thresholds(decisions: Mapping[str, Any]) -> Section:
    curve, threshold = decisions["curve"], f"{100 * decisions['threshold']:g}%"
    colours = dict(zip(_CURVES.values(), PALETTE, strict=False))

    def draw(axes: "Axes") -> None:
        axes.axvline(decisions["threshold"], linestyle="--", color=GREY, linewidth=1)
        for key, name in _CURVES.items():
            shares = np.array([point[key] for point in curve], float)
            axes.plot([point["threshold"] for point in curve], shares, ".-", color=colours[name], markersize=4)
        percent_axis(axes, "Share")
        axes.set_xticks(axes.get_yticks(), [label.get_text() for label in axes.get_yticklabels()])
        axes.set(xlim=(-0.02, 1.02), xlabel="Threshold")

    said: Block = (
        f"At {threshold}, {percent(decisions['coverage'])} of the examples are decided, and "
        f"{percent(decisions['accuracy_when_decided'])} of those are right: "
        f"{percent(decisions['decided_and_right'])} of all."
    )
    if not decisions["coverage"]:
        said = Remark(wording.undecided(decisions))
    rows = [[f"{100 * point['threshold']:g}%", *(percent(point[key]) for key in _CURVES)] for point in curve]
    table = Table(["Threshold", *map(str.capitalize, _CURVES.values())], rows, "Figures", folded=True)
    picture = plot(draw, "Coverage and accuracy against the threshold", colours)
    return Section("Against the threshold", [picture, said, table], wide=False)


def _notice(notices: Array, summary: Mapping[str, Any]) -> Section:
    # A few very early answers would otherwise squeeze the rest into one bar.
    edge = float(np.quantile(notices, 0.95, method="higher"))
    unit, size = time_unit(edge)

    def draw(axes: "Axes") -> None:
        axes.hist(np.minimum(notices, edge) / size, 20, range=(0, edge / size), color=ACCENT, edgecolor="white")
        axes.locator_params(axis="y", integer=True)
        axes.set(xlabel=f"{unit.capitalize()} before the activity started", ylabel="Right answers")

    low, high = map(duration, summary["quartiles"])
    note = (
        f"Of {counted(len(notices), 'right answer')}, the median came {duration(summary['median'])} early, and the "
        f"middle half from {low} to {high}."
    )
    if notices.max() > edge:
        note += f" The last bar also holds the earlier ones, up to {duration(notices.max())}."
    return Section("How early the answer came", [plot(draw, "How early right answers came"), note], wide=False)


def _timeline(timeline: Timeline, results: Results) -> Section:
    examples = [example for example in results.examples if example.recording == timeline.recording]
    shown, truth = examples[:_SHOWN_EXAMPLES], timeline.lanes["truth"][0]
    # Under a split by time, what precedes the first held-out example was trained on.
    first = 0.0 if results.setup.split != "time" else shown[0].time
    last = max(truth[truth[:, 0] <= shown[-1].onset, 1].max(), shown[-1].onset + 1)
    lanes = {}
    for name, (spans, activities) in timeline.lanes.items():
        visible = (spans[:, 1] > first) & (spans[:, 0] < last)
        lanes[name] = spans[visible].clip(first, last), activities[visible]
    common = Counter(activity for _, activities in lanes.values() for activity in activities.tolist())
    colours = dict(zip((name for name, _ in common.most_common()), (*PALETTE, *_MORE_COLOURS), strict=False))
    unit, size = time_unit(last - first)

    def draw(axes: "Axes") -> None:
        for row, (spans, activities) in enumerate(lanes.values()):
            bars = np.column_stack([spans[:, 0], np.diff(spans)]) / size
            tints = [colours.get(activity, _OTHERS) for activity in activities.tolist()]
            axes.broken_barh(bars.tolist(), (row - 0.35, 0.7), facecolors=tints, linewidth=0)
        asked = np.array([example.time for example in shown]) / size
        axes.plot(asked, np.full(len(asked), len(lanes) - 0.53), "^", color="#1c2530", markersize=4, clip_on=False)
        axes.set_yticks(range(len(lanes)), list(lanes))
        axes.set(xlim=(first / size, last / size), ylim=(len(lanes) - 0.45, -0.5))
        axes.set_xlabel(f"{unit.capitalize()} from the recording's start")
        axes.grid(False)

    legend = colours | ({"all others": _OTHERS} if len(common) > len(colours) else {})
    note = (
        f"The first {counted(len(shown), 'held-out example')} of {timeline.recording}. A triangle marks when each "
        "was asked: the prediction above it is right if it is the next target in the truth."
    )
    return Section("Timeline", [plot(draw, f"Truth and predictions along {timeline.recording}", legend), note], False)
