"""Draw the README's picture: top-1 accuracy against the lead, from folders of finished runs.

usage: python -m benchmarks.picture OUT.png TITLE=RUNS [TITLE=RUNS ...]
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from anticipation.evaluation.report.figures import PALETTE, percent_axis

NAMES = {"forecaster": "forecaster", "baseline": "Rotondo's features, RBF SVM"}


def main(output: str, *panels: str) -> None:
    """Runs of one experiment are averaged, weighted by their examples."""
    figure = Figure(figsize=(4 * len(panels), 2.9), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        title, _, home = panel.partition("=")
        runs = defaultdict(list)
        for path in Path(home).glob("**/metrics.json"):
            metrics = json.loads(path.read_bytes())
            runs[metrics["setup"]["experiment"]].append(metrics)
        for (experiment, name), colour in zip(NAMES.items(), PALETTE, strict=False):
            curves = [[(lead["lead"], lead["accuracy"]) for lead in run["leads"]] for run in runs[experiment]]
            curve = np.average(curves, axis=0, weights=[run["examples"] for run in runs[experiment]])
            axes.plot(*curve.T, "o-", color=colour, label=name, markersize=4)
        percent_axis(axes, "Top-1 accuracy")
        axes.set(title=title, xlabel="Seconds before the activity starts")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower left")
    figure.savefig(output, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
