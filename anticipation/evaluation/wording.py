"""Scores in words, so that the terminal and the pages say the same thing."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from anticipation.evaluation.uncertainty import LEVEL

ABSENT = "\N{EN DASH}"
GENERATED = "The data are generated: these scores show only that the code runs."
ELAPSED_TIME = "That baseline knows only the time since the recording began."
_BASELINES = {
    "commonest": "commonest class",
    "elapsed_time": "elapsed time",
    "markov": "Markov",
    "naive_bayes": "naive Bayes",
}
# With five groups, the two most extreme of the 32 patterns of signs already make up 6%.
_FEWEST_GROUPS_TO_TEST = 6


def score_name(key: str, top_k: int) -> str:
    """What people call a key of `metrics.json`."""
    return {
        "accuracy": "Top-1 accuracy",
        "balanced_accuracy": "Balanced accuracy",
        "top_k_accuracy": f"Top-{top_k} accuracy",
        "mean_top_k_recall": f"Mean top-{top_k} recall",
        "macro_f1": "Macro F1",
        "log_loss": "Log loss",
        "calibration_error": "Calibration error",
    }[key]


def baseline_name(key: str) -> str:
    """What people call a baseline, in lower case."""
    return _BASELINES.get(key, key.replace("_", " "))


def counted(count: int, noun: str) -> str:
    """Such as `1 subject` or `1,200 examples`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    """Such as `57.1%`."""
    return ABSENT if share is None else f"{share:.1%}"


def span(interval: Sequence[float]) -> str:
    """An interval of shares, in per cent."""
    return f"{100 * interval[0]:.1f}\N{EN DASH}{100 * interval[1]:.1f}"


def estimate(scores: Mapping[str, Any], key: str) -> str:
    """A score, with its interval in brackets."""
    return f"{percent(scores[key])} ({span(scores['intervals'][key])})"


def points(difference: float) -> str:
    """A difference of shares, in percentage points."""
    return f"{100 * difference:+z.1f}"


def p_value(value: float) -> str:
    """Such as `p = 0.031`."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def behind(gain: Mapping[str, Any]) -> bool:
    """Whether the model scores no higher than a baseline."""
    return bool(gain["difference"] <= 1e-12)


def verdict(gain: Mapping[str, Any]) -> Literal["better", "worse", "unclear"]:
    """What one paired test shows."""
    if gain["p_value"] >= round(1 - LEVEL, 6):
        return "unclear"
    return "better" if gain["difference"] > 0 else "worse"


def printable(text: str) -> str:
    """Blank out control characters, which could drive a terminal and are not allowed in SVG."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def shortened(text: str, length: int) -> str:
    """A printable name of at most `length` characters. Names tend to differ at their ends, so the middle goes."""
    if len(text) > length:
        text = f"{text[: (length - 1) // 2]}\N{HORIZONTAL ELLIPSIS}{text[-(length // 2) :]}"
    return printable(text)


def setting(value: Any) -> str:
    """A setting's value, much as it is typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def modalities(setup: Mapping[str, Any]) -> str:
    """The streams that a run was given."""
    return " + ".join(setup["modalities"]) or "labels only"


def title(setup: Mapping[str, Any]) -> str:
    """What was run on which data."""
    return f"{setup['experiment']} on {setup['data']}"


def question(setup: Mapping[str, Any]) -> str:
    """The task, with its lead where it has one."""
    return f"{setup['task']}, lead {setup['lead']:g} s" if setup["task"] in ("transition", "onset") else setup["task"]


def method_note(metrics: Mapping[str, Any]) -> str:
    """How the intervals and tests were made."""
    resampled = metrics["resampled"]
    units = counted(resampled["count"], resampled["unit"])
    tests = " and paired tests" if metrics["baselines"] else ""
    return f"{resampled['level']:.0%} intervals{tests} resample {units}."


def omissions(metrics: Mapping[str, Any]) -> list[str]:
    """What was dropped, and how much input was missing."""
    dropped = [f"Dropped {counted(count, 'example')}: {why}." for why, count in metrics["dropped"].items() if count]
    missing = [f"{stream} {percent(share)}" for stream, share in metrics["missing"].items() if share]
    said = [*(dropped or ["No example was dropped."]), f"Input missing: {', '.join(missing) or 'none'}."]
    if metrics["unanswered"]:
        said.append(f"No answer had been given for {percent(metrics['unanswered'])} of the examples: they are misses.")
    return said


def ceiling_name(key: str) -> str:
    """What people call a ceiling."""
    return f"ceiling, on {key.replace('_', ' ')}"


def undecided(decisions: Mapping[str, Any]) -> str:
    """What to say of a threshold that no answer reached."""
    return (
        f"No answer reached the threshold of {100 * decisions['threshold']:g}%: the surest had "
        f"{percent(decisions['highest_probability'])}. The accuracy is that of the likeliest target."
    )


def target_table(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of the accuracy by target, commonest first and then the total."""
    decisions = metrics["decisions"]
    header = ["Target", "Examples", "Accuracy", f"Decided at {100 * decisions['threshold']:g}%", "Right when decided"]
    ranked = sorted(decisions["per_target"].items(), key=lambda item: -item[1]["examples"])
    rows = [
        [
            name,
            f"{entry['examples']:,}",
            *(percent(entry[key]) for key in ("accuracy", "coverage", "accuracy_when_decided")),
            *map(percent, entry["ceilings"].values()),
        ]
        for name, entry in [*ranked, ("Total", decisions)]
    ]
    return [*header, *(f"On {name.replace('_', ' ')}" for name in decisions["ceilings"])], rows


def remarks(overview: Mapping[str, Any], setup: Mapping[str, Any]) -> list[str]:
    """What a reader must know before quoting a run's scores."""
    shortfalls = [_shortfall(name, baseline, overview) for name, baseline in overview["baselines"].items()]
    return [*caveats(overview, setup), *filter(None, shortfalls)]


def caveats(overview: Mapping[str, Any], setup: Mapping[str, Any]) -> list[str]:
    """What the data and the split cannot show, however good the model."""
    said = [GENERATED] if setup["generated"] else []
    resampled = overview["resampled"]
    if setup["split"] == "random":
        said.append("A random split puts the same people and scenes on both sides, so it flatters the model.")
    if resampled["unit"] != setup["unit"]:
        said.append(
            f"All held-out examples come from one {setup['unit']}, so intervals and tests resample examples: "
            f"they say nothing about any other {setup['unit']}."
        )
    if overview["baselines"] and resampled["count"] < _FEWEST_GROUPS_TO_TEST:
        units = counted(resampled["count"], resampled["unit"])
        said.append(f"With {units} no paired test can reach p < 0.05: that takes {_FEWEST_GROUPS_TO_TEST}.")
    return said


def _shortfall(name: str, baseline: Mapping[str, Any], overview: Mapping[str, Any]) -> str:
    """Say so if the model is not ahead on every tested score, or else if being ahead may be chance."""
    tests = baseline["model_gain"]
    lost = [key for key, gain in tests.items() if behind(gain)]
    testable = overview["resampled"]["count"] >= _FEWEST_GROUPS_TO_TEST
    unsure = [key for key, gain in tests.items() if testable and verdict(gain) == "unclear"]
    if not lost and not unsure:
        return ""
    key = (lost or unsure)[0]
    rival = f"the {baseline_name(name).replace(' ', '-')} baseline in {score_name(key, overview['top_k']).lower()}"
    figures = f"{percent(overview[key])} against {percent(baseline[key])}"
    if lost:
        remark = f"The model does not beat {rival}: {figures}."
    else:
        remark = f"The model does not clearly beat {rival}: {figures}, {p_value(tests[key]['p_value'])}."
    return f"{remark} {ELAPSED_TIME}" if name == "elapsed_time" else remark
