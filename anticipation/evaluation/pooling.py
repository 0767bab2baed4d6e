"""Finding the runs in a folder, and pooling those that share a configuration."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from anticipation.core import Array
from anticipation.evaluation import wording
from anticipation.evaluation.metrics import Scorer, quality
from anticipation.evaluation.outcomes import MODEL, NO_ANSWER, Outcomes, within_top
from anticipation.evaluation.records import read_run
from anticipation.evaluation.runs import FAILED, FINISHED

STARTED = "config.yaml"


@dataclass(frozen=True, slots=True)
class Run:
    """A finished run. `folder` is relative to the folder that was searched."""

    folder: Path
    setup: Mapping[str, Any]
    outcomes: Outcomes


@dataclass(frozen=True, slots=True)
class Configuration:
    """The runs that differ only in their seed or in the examples that they hold out.

    Attributes:
        variant: The settings that tell it from others of the same experiment, predictor and modalities.
        examples: What was held out, as in `Outcomes.examples`.
        metrics: As in `metrics.json`, as far as it goes, and `accuracy_sd` between the seeds.
    """

    setup: Mapping[str, Any]
    variant: str
    runs: Sequence[Run]
    seeds: int
    examples: frozenset[str]
    metrics: Mapping[str, Any]

    @property
    def description(self) -> str:
        """What tells it from others of the same experiment and modalities."""
        return "; ".join(filter(None, [self.setup["predictor"], self.variant]))


def find_runs(root: Path) -> tuple[list[Run], dict[Path, str]]:
    """The finished runs at or below `root`, newest first, and for every other run why it has no scores."""
    runs, problems = [], {}
    for parent, children, names in os.walk(root):
        folder = Path(parent).relative_to(root)
        if FINISHED in names:
            try:
                metrics, outcomes = read_run(root / folder)
                runs.append(Run(folder, metrics["setup"], outcomes))
            except (OSError, EOFError, ValueError, KeyError, BadZipFile):
                problems[folder] = "Unreadable: metrics.json or outcomes.npz is missing or damaged."
        elif FAILED in names:
            problems[folder] = f"Failed: {(root / folder / FAILED).read_text('utf-8', errors='replace').strip()}"
        elif STARTED in names:
            problems[folder] = "Unfinished: still running, or stopped early."
        # Hydra's hidden folder and W&B's each hold a config.yaml, and are no runs.
        children[:] = sorted(name for name in children if not name.startswith(".") and name not in ("wandb", "model"))
    runs.sort(key=lambda run: -(root / run.folder / FINISHED).stat().st_mtime_ns)
    return runs, problems


def studies_of(runs: Iterable[Run]) -> list[list[Configuration]]:
    """Pool runs, given newest first, and group the configurations that ask one question of one data set."""
    studies: dict[tuple[Any, ...], dict[tuple[Any, ...], list[Run]]] = {}
    for run in runs:
        setup = run.setup
        study = studies.setdefault((setup["data_id"], setup["task"], setup["lead"], setup["split"]), {})
        study.setdefault((*_family(setup), json.dumps(setup["settings"], sort_keys=True)), []).append(run)
    pooled = []
    for study in studies.values():
        setups = [members[0].setup for members in study.values()]
        pooled.append([_pool(study[key], _variant(study[key][0].setup, setups)) for key in sorted(study)])
    return sorted(pooled, key=lambda study: [study[0].setup[key] for key in ("data", "task", "lead", "split")])


def _family(setup: Mapping[str, Any]) -> tuple[Any, ...]:
    modalities = setup["modalities"]
    return len(modalities), tuple(sorted(modalities)), setup["experiment"], setup["predictor"]


def _variant(setup: Mapping[str, Any], setups: Sequence[Mapping[str, Any]]) -> str:
    ours = setup["settings"]
    peers = [other["settings"] for other in setups if _family(other) == _family(setup)]
    keys = sorted({key for peer in peers for key in (*ours, *peer) if peer.get(key) != ours.get(key)})
    return ", ".join(f"{key}={wording.setting(ours.get(key))}" for key in keys)


def _pool(runs: Sequence[Run], variant: str) -> Configuration:
    """Count each example once per seed, from the newest run that holds it out."""
    parts: list[tuple[Run, Array]] = []
    seen: dict[int, set[str]] = {}
    for run in runs:
        known, examples = seen.setdefault(run.setup["seed"], set()), run.outcomes.examples.tolist()
        fresh = np.array([example not in known for example in examples])
        known.update(examples)
        if fresh.any():
            parts.append((run, fresh))
    parts.sort(key=lambda part: part[0].folder)
    outcomes = _joined(parts)
    setup = {**parts[0][0].setup, "data": ", ".join(sorted({run.setup["data"] for run, _ in parts}))}
    scorer = Scorer(outcomes, setup["unit"], setup["task"])
    seeds = np.concatenate([np.full(rows.sum(), run.setup["seed"]) for run, rows in parts])
    by_seed = [(outcomes.answers[MODEL][seeds == seed], outcomes.truth[seeds == seed]) for seed in sorted(seen)]
    accuracies = [within_top(answers, 1).mean() for answers, _ in by_seed]
    # One seed's overconfidence must not cancel another's caution, as it would over their joined answers.
    qualities = [quality(answers, truth) for answers, truth in by_seed]
    metrics = {
        **scorer.overview(),
        **{key: float(np.mean([scores[key] for scores in qualities])) for key in qualities[0]},
        "accuracy_sd": float(np.std(accuracies, ddof=1)) if len(accuracies) > 1 else None,
        "grid": scorer.grid(),
    }
    return Configuration(
        setup, variant, [run for run, _ in parts], len(seen), frozenset(outcomes.examples.tolist()), metrics
    )


def _joined(parts: Sequence[tuple[Run, Array]]) -> Outcomes:
    """Put the chosen rows of several runs end to end. Their classes may differ, and are matched by name."""
    classes = sorted({name for run, _ in parts for name in run.outcomes.classes})
    index = {name: position for position, name in enumerate(classes)}
    shared = [name for name in parts[0][0].outcomes.answers if all(name in run.outcomes.answers for run, _ in parts)]
    truth: list[Array] = []
    answers: dict[str, list[Array]] = {name: [] for name in shared}
    for run, rows in parts:
        renumbered = np.array([*(index[name] for name in run.outcomes.classes), NO_ANSWER])
        truth.append(renumbered[run.outcomes.truth[rows]])
        for name in shared:
            chosen = run.outcomes.answers[name][rows]
            chosen["predicted"] = renumbered[chosen["predicted"]]
            answers[name].append(chosen)
    return Outcomes(
        classes=tuple(classes),
        truth=np.concatenate(truth),
        examples=np.concatenate([run.outcomes.examples[rows] for run, rows in parts]),
        groups=np.concatenate([run.outcomes.groups[rows] for run, rows in parts]),
        answers={name: np.concatenate(pieces) for name, pieces in answers.items()},
    )
