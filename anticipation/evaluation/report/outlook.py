"""The forecaster's sections: what each stream is worth, its answers at any moment, and its alerts."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from anticipation.evaluation.report import cells
from anticipation.evaluation.report.figures import GREY, PALETTE, percent_axis, plot
from anticipation.evaluation.report.page import Cell, Section, Table
from anticipation.evaluation.wording import counted, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A band with fewer moments shows only noise.
_FEWEST_DRAWN = 30


def outlook_sections(metrics: Mapping[str, Any]) -> Iterator[Section]:
    """Whichever of them the run has."""
    if metrics["without"]:
        yield _without(metrics)
    if "outlook" in metrics and metrics["outlook"]["moments"]:
        yield _moments(metrics["outlook"])
        yield _calibration(metrics["outlook"])


def outlook_notes(metrics: Mapping[str, Any]) -> Iterator[str]:
    """The same in a sentence or two, for the terminal."""
    if without := metrics["without"]:
        scores = (f"{_stream(name)} {percent(each['accuracy'])}" for name, each in without.items())
        yield f"Top-1 without: {', '.join(scores)}."
    if "outlook" in metrics and metrics["outlook"]["moments"]:
        yield _alerts(metrics["outlook"]["alerts"])


def _stream(name: str) -> str:
    return "the time of day" if name == "started_at" else name


def _without(metrics: Mapping[str, Any]) -> Section:
    rows: list[list[str | Cell]] = [["nothing", cells.interval_cell(metrics, "accuracy", strong=True), ""]]
    for name, scores in metrics["without"].items():
        worth = cells.gain_cell(scores["model_gain"]["accuracy"])
        rows.append([_stream(name), cells.interval_cell(scores, "accuracy", strong=False), worth])
    table = Table(["Left out", "Top-1 accuracy", "Its worth, in points"], rows)
    return Section("What each stream is worth", [table, "The same fitted models, asked without that stream."])


def _alerts(alerts: Mapping[str, Any]) -> str:
    early = alerts["median_seconds_early"]
    return (
        f"Alerts {' or '.join(f'{horizon:g}' for horizon in alerts['horizons'])} s ahead announced "
        f"{percent(alerts['announced'])} of {counted(alerts['onsets'], 'onset')}"
        f"{'' if early is None else f', a median of {early:,.1f} s early'}, with {alerts['false_alarms_per_hour']:.3g} "
        f"false alarms an hour where {alerts['false_alarms_accepted']:.3g} were accepted."
    )


def _moments(outlook: Mapping[str, Any]) -> Section:
    questions = {"What is happening": outlook["now"], "What comes next": outlook["next"]}
    named = [
        [question, percent(scores["accuracy"]), percent(scores["calibration_error"])]
        for question, scores in questions.items()
        if scores
    ]
    timed = [
        [f"{each['horizon']:g} s", *(percent(each[key]) for key in ("share", "skill", "calibration_error"))]
        for each in outlook["within"]
    ]
    note = (
        f"Over {counted(outlook['moments'], 'evenly spaced moment')} of held-out recordings. Skill is how much "
        "lower the Brier score is than that of always giving the share."
    )
    tables = [
        Table(["", "Accuracy", "Calibration error"], named),
        Table(["A start within", "Share of moments", "Skill", "Calibration error"], timed),
    ]
    return Section("At any moment", [*tables, note, _alerts(outlook["alerts"])], wide=False)


def _calibration(outlook: Mapping[str, Any]) -> Section:
    horizon = outlook["alerts"]["horizons"][0]
    [within] = (each for each in outlook["within"] if each["horizon"] == horizon)
    curves = {"now": outlook["now"], "next": outlook["next"], f"a start within {horizon:g} s": within}
    colours = dict(zip(filter(curves.get, curves), PALETTE, strict=False))

    def draw(axes: "Axes") -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        for name, colour in colours.items():
            bands = [band for band in curves[name]["reliability"] if band["examples"] >= _FEWEST_DRAWN]
            axes.plot(*([band[key] for band in bands] for key in ("confidence", "accuracy")), ".-", color=colour)
        percent_axis(axes, "Share that came true")
        axes.set_xticks(axes.get_yticks(), [label.get_text() for label in axes.get_yticklabels()])
        axes.set(xlim=(-0.02, 1.02), xlabel="Probability given")

    picture = plot(draw, "Reliability of the outlook", colours | {"perfect calibration": GREY})
    return Section("Reliability at any moment", [picture], wide=False)
