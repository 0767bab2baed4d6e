"""The plots of a run's page, and the way to draw more."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from anticipation.core import Array
from anticipation.evaluation import wording
from anticipation.evaluation.report.page import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ACCENT, GREY = "#175ca6", "#8a95a1"
PALETTE = (ACCENT, "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6a3d9a", "#8c564b", "#a6b727", "#1c2530")
MAX_NAMED_TICKS = 32

_STYLE: dict[Any, Any] = {
    # The browser draws the text, so that every script has a font.
    "svg.fonttype": "none",
    "svg.hashsalt": "anticipation",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": "#566270",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#edf0f3",
    "xtick.color": "#566270",
    "ytick.color": "#566270",
}


@contextmanager
def new_figure(style: Mapping[Any, Any], **options: Any) -> Iterator["Figure"]:
    """Yield a figure to draw and save, on which `$x$` is a name and no formula, and odd names raise no warning."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with (
        rc_context({"text.parse_math": False, "text.usetex": False, **style}),
        warnings.catch_warnings(action="ignore"),
    ):
        yield Figure(**options)


def plot(draw: Callable[["Axes"], object], description: str, legend: Mapping[str, str] | None = None) -> Plot:
    """Draw on one Matplotlib axes, in the pages' style and at a size that a phone can show.

    Args:
        description: What the plot shows, for a reader who cannot see it.
        legend: Colours by name. The page sets them below the plot, where long names can wrap.
    """
    svg = BytesIO()
    with new_figure(_STYLE, figsize=(4.6, 3.1), layout="tight") as figure:
        draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Plot(f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}", description, legend or {})


def percent_axis(axes: "Axes", label: str) -> None:
    """Make the vertical axis show shares from 0% to 100%."""
    ticks = np.linspace(0, 1, 5)
    axes.set_yticks(ticks, [f"{tick:.0%}" for tick in ticks])
    axes.set(ylim=(-0.02, 1.02), ylabel=label)


def lead_curve(metrics: Mapping[str, Any]) -> Plot:
    """The headline score against the lead, with the baselines at the configured lead."""
    key, leads = metrics["headline"], metrics["leads"]
    name = wording.score_name(key, metrics["top_k"])
    colours = dict(zip(metrics["baselines"], PALETTE[1:], strict=False))

    def draw(axes: "Axes") -> None:
        seconds = [entry["lead"] for entry in leads]
        low, high = np.transpose([entry["intervals"][key] for entry in leads])
        axes.fill_between(seconds, low, high, color=ACCENT, alpha=0.15, linewidth=0)
        axes.plot(seconds, [entry[key] for entry in leads], "o-", color=ACCENT, markersize=4)
        for baseline, colour in colours.items():
            axes.plot(metrics["setup"]["lead"], metrics["baselines"][baseline][key], "D", color=colour, markersize=5)
        axes.set_xlabel("Seconds before the activity starts")
        percent_axis(axes, name)

    legend = {"model": ACCENT} | {wording.baseline_name(baseline): colour for baseline, colour in colours.items()}
    return plot(draw, f"{name} against lead", legend)


def reliability_diagram(bands: Sequence[Mapping[str, float]]) -> Plot:
    """How often answers are right, against how sure they were."""

    def draw(axes: "Axes") -> None:
        stated, right, counts = np.transpose([(b["confidence"], b["accuracy"], b["examples"]) for b in bands])
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        axes.scatter(stated, right, s=8 + 120 * counts / counts.max(), color=ACCENT, clip_on=False, zorder=3)
        percent_axis(axes, "Share of answers that are right")
        axes.set_xticks(axes.get_yticks(), [label.get_text() for label in axes.get_yticklabels()])
        axes.set(xlim=(-0.02, 1.02), xlabel="Probability given to the answer")

    return plot(draw, "Accuracy against confidence", {"model": ACCENT, "perfect calibration": GREY})


def group_scores(ranked: Mapping[str, Mapping[str, float]], overall: float, unit: str) -> Plot:
    """Each subject's or recording's accuracy, lowest first."""

    def draw(axes: "Axes") -> None:
        accuracy = [entry["accuracy"] for entry in ranked.values()]
        few = len(ranked) <= MAX_NAMED_TICKS
        axes.axhline(overall, linestyle="--", color=GREY, linewidth=1)
        axes.plot(accuracy, "o" if few else "-", color=ACCENT, markersize=4.5, clip_on=False)
        if few:
            names = [wording.shortened(name, 12) for name in ranked]
            axes.set_xticks(range(len(names)), names, fontsize=7.5, rotation=90 * (len(" ".join(names)) > 45))
        axes.set_xlabel(f"{unit.capitalize()}s, lowest first")
        percent_axis(axes, "Top-1 accuracy")

    return plot(draw, f"Accuracy of each {unit}", {f"one {unit}": ACCENT, "all examples": GREY})


def training_curves(curves: Mapping[str, Mapping[str, Sequence[float]]], names: Sequence[str], label: str) -> Plot:
    """The named curves, with a line per fold."""
    colours = dict(zip(names, PALETTE, strict=False))

    def draw(axes: "Axes") -> None:
        for fold in curves.values():
            for name, colour in colours.items():
                values = fold.get(name, ())
                marker = "o" if len(values) == 1 else ""
                axes.plot(values, color=colour, linewidth=1, alpha=0.75, marker=marker)
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.set(xlabel="Epoch", ylabel=label)

    return plot(draw, f"{label} by epoch", colours)


def embedding_map(points: Mapping[str, Array], labels: Array) -> Plot:
    """Unknown clips as dots and Activity clips as crosses, coloured by activity.

    Args:
        points: By kind of clip, each of shape (n, 2).
        labels: Shape (n,).
    """
    names, counts = np.unique(labels, return_counts=True)
    colours = dict(zip(names[np.argsort(-counts, kind="stable")].tolist(), PALETTE, strict=False))
    if len(names) > len(colours):
        colours.setdefault("all others", "#c4cad1")
    tints = np.array([colours.get(label, "#c4cad1") for label in labels.tolist()])

    def draw(axes: "Axes") -> None:
        for kind, places in points.items():
            marker, edge = ("x", 1.1) if kind == "activity" else ("o", 0)
            for tint in reversed(colours.values()):
                x, y = places[tints == tint].T
                axes.plot(x, y, marker, color=tint, markersize=4.5, markeredgewidth=edge, alpha=0.8)
        axes.set(xticks=[], yticks=[], xlabel="First principal component", ylabel="Second principal component")

    return plot(draw, "Map of held-out embeddings", colours)
