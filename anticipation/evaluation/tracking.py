"""One Weights & Biases run per job."""

import logging
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from anticipation.core import InputError, suggestion
from anticipation.evaluation import wording
from anticipation.evaluation.metrics import SCORES, confusion
from anticipation.evaluation.outcomes import MODEL, NO_ANSWER, Outcomes
from anticipation.evaluation.projection import project
from anticipation.evaluation.records import read_run
from anticipation.evaluation.results import Results

logger = logging.getLogger(__name__)

MODES = ("online", "offline", "disabled")
MAX_TABLE_ROWS = 10_000
EMBEDDING_DIMENSIONS = 32
_CONNECT_SECONDS = 30
_UPLOAD_SECONDS = 120


class Tracker:
    """Logs one job to its W&B run."""

    def __init__(self, run: Any, folder: Path) -> None:
        self._run, self._folder = run, folder
        self._curves: set[str] = set()
        run.define_metric("epoch", hidden=True)

    def log_epoch(self, fold: str, epoch: int, values: Mapping[str, float]) -> None:
        """Log an epoch's values as `NAME/FOLD`, so that every fold has its own curve against the epoch."""
        for name in values.keys() - self._curves:
            self._run.define_metric(f"{name}/*", step_metric="epoch")
            self._curves.add(name)
        self._run.log({"epoch": epoch, **{f"{name}/{fold}": float(value) for name, value in values.items()}})

    def log_results(self, results: Results, metrics: Mapping[str, Any]) -> None:
        """Log the scores, the charts and the tables. `records.write_run` has filled the folder, and given `metrics`."""
        import wandb

        setup = metrics["setup"]
        # Dashboards group by these, so they are plain text, with the same names whatever the configuration's are.
        described = {key: setup[key] for key in ("experiment", "predictor", "data", "task", "split", "generated")}
        described["modalities"] = wording.modalities(setup)
        self._run.config.update({"setup": described}, allow_val_change=True)
        self._run.summary.update(_summary(metrics))
        self._run.notes = " ".join(metrics["remarks"])
        _, outcomes = read_run(self._folder)
        names, counts = confusion(outcomes)
        cells = [[names[row], names[column], int(count)] for (row, column), count in np.ndenumerate(counts)]
        fields = ["Actual", "Predicted", "nPredictions"]
        logged = {
            "confusion": wandb.plot_table(
                "wandb/confusion_matrix/v1",
                wandb.Table([*fields], cells),
                {field: field for field in fields},
                {"title": "Confusion matrix"},
            ),
            "predictions": wandb.Table(*_predictions(results, outcomes)),
        }
        if metrics["leads"]:
            columns = ["lead", "accuracy", "mean_top_k_recall"]
            table = wandb.Table([*columns], [[entry[column] for column in columns] for entry in metrics["leads"]])
            logged["leads"] = wandb.plot.line(table, "lead", "accuracy", title="Accuracy against lead")
        if results.embeddings:
            logged["embeddings"] = wandb.Table(*_embeddings(results))
        self._run.log(logged)


@contextmanager
def track(
    folder: Path,
    name: str,
    group: str | None,
    config: Mapping[str, Any],
    project: str,
    entity: str | None,
    mode: str | None,
) -> Iterator[Tracker]:
    """Open a W&B run around one job, and close it as failed if the job raises.

    Args:
        folder: The run's folder. W&B keeps its files in `wandb/` there.
        config: The job's settings, with flat keys.
        mode: `online`, `offline` or `disabled`; None follows W&B's own setting. Without a login, or when W&B cannot
            be reached, `online` becomes `offline`.
    """
    if mode is not None and mode not in MODES:
        raise InputError(f"{mode!r} is not a W&B mode. {suggestion(mode, MODES)}")
    # W&B reads this when it is imported and when its service starts.
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    folder.mkdir(parents=True, exist_ok=True)
    run = _start(mode, dir=folder, name=name, group=group, config=dict(config), project=project, entity=entity)
    offline, files = run.offline, Path(run.dir).parent
    exit_code = 1
    try:
        yield Tracker(run, folder)
        exit_code = 0
    finally:
        run.finish(exit_code=exit_code)
        if offline:
            logger.info("The W&B run is offline. To upload it: wandb login && wandb sync %s", shlex.quote(str(files)))


def _start(mode: Any, **identity: Any) -> Any:
    import wandb

    # Silent, or checking the login would ask the server for a name to greet, and wait for it.
    session = wandb.setup(wandb.Settings(silent=True))
    mode = mode or session.settings.mode
    # Only what is logged leaves the machine: no code, git state, terminal output, package list or machine details.
    settings = wandb.Settings(
        save_code=False,
        disable_code=True,
        disable_git=True,
        console="off",
        x_save_requirements=False,
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        init_timeout=_CONNECT_SECONDS,
        finish_timeout=_UPLOAD_SECONDS,
    )
    if mode == "online":
        try:
            if wandb.login(prompt=False, verify=False):
                run = wandb.init(mode="online", settings=settings, reinit="create_new", **identity)
                logger.info("Logging to %s", run.url)
                return run
            logger.warning("There is no W&B login, so this run is logged offline.")
        except (wandb.errors.CommError, wandb.errors.AuthenticationError) as error:
            logger.warning("W&B cannot be used (%s), so this run is logged offline.", error)
        mode = "offline"
    try:
        return wandb.init(mode=mode, settings=settings, reinit="create_new", **identity)
    except wandb.errors.UsageError as error:
        raise InputError(f"W&B refuses the logger's settings: {error}") from error


def _summary(metrics: Mapping[str, Any]) -> dict[str, float]:
    summary = {key: metrics[key] for key in ("examples", *SCORES)}
    for key, (low, high) in metrics["intervals"].items():
        summary |= {f"{key}_low": low, f"{key}_high": high}
    for name, baseline in metrics["baselines"].items():
        for key, gain in baseline["model_gain"].items():
            summary[f"{name}/{key}"] = baseline[key]
            summary |= {f"{name}/{key}_gain": gain["difference"], f"{name}/{key}_p_value": gain["p_value"]}
    for question, probes in metrics["grid"].items():
        summary |= {f"{question}/{probe}": scores["accuracy"] for probe, scores in probes.items()}
    return summary


def _predictions(results: Results, outcomes: Outcomes) -> tuple[list[Any], list[list[Any]]]:
    """Every example, or a seeded sample of as many as W&B shows."""
    rows = []
    for index in np.sort(np.random.default_rng(0).permutation(len(results.examples))[:MAX_TABLE_ROWS]):
        example, answer = results.examples[index], outcomes.answers[MODEL][index]
        where = [example.recording, float(example.time), results.folds[index]]
        predicted = None if answer["predicted"] == NO_ANSWER else outcomes.classes[answer["predicted"]]
        rows.append([*where, example.label, predicted, float(answer["confidence"])])
    return ["recording", "time", "fold", "label", "predicted", "confidence"], rows


def _embeddings(results: Results) -> tuple[list[Any], list[list[Any]]]:
    points, labels = project(results, EMBEDDING_DIMENSIONS)
    rows = [
        [clip, label, *place[:2].tolist(), place.tolist()]
        for clip, places in points.items()
        for label, place in zip(labels.tolist(), places.round(5), strict=True)
        if np.isfinite(place).all()
    ]
    return ["clip", "label", "x", "y", "embedding"], rows
