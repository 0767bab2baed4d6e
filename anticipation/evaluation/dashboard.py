"""The W&B workspace that compares a study's runs."""

import os
from typing import Any

from anticipation.core import InputError
from anticipation.training.probes import PAPER_PROBES

_BASELINES = ("commonest", "elapsed_time", "raw_features")


def workspace(entity: str, project: str) -> Any:
    """Define the dashboard, without contacting W&B."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    try:
        import wandb_workspaces.reports.v2 as wr
        import wandb_workspaces.workspaces as ws
    except ImportError as error:
        raise InputError("The dashboard needs wandb-workspaces: pip install 'anticipation[dashboard]'.") from error

    def bars(title: str, keys: list[str], by: str | None = None) -> Any:
        group = wr.Config(f"setup.{by}") if by else None
        return wr.BarPlot(title=title, metrics=[wr.SummaryMetric(key) for key in keys], groupby=group)

    def chart(table: str, preset: str, title: str, **fields: str) -> Any:
        query = {"summaryTable": {"tableKey": table}}
        return wr.CustomChart(query=query, chart_name=preset, chart_fields=fields, chart_strings={"title": title})

    axes: list[Any] = [
        *(wr.Config(f"setup.{key}") for key in ("modalities", "experiment", "predictor")),
        wr.SummaryMetric("accuracy"),
    ]
    sections = {
        "Headline": [
            bars("Top-1 accuracy beside the baselines", ["accuracy", *(f"{name}/accuracy" for name in _BASELINES)]),
            bars("Gain over raw features", ["raw_features/accuracy_gain"]),
            bars("Balanced accuracy and macro F1", ["balanced_accuracy", "macro_f1"]),
            bars("Mean accuracy by modality", ["accuracy"], by="modalities"),
            bars("Mean accuracy by architecture", ["accuracy"], by="experiment"),
            wr.ParallelCoordinatesPlot(
                title="Modality, architecture and classifier",
                columns=[wr.ParallelCoordinatesPlotColumn(axis) for axis in axes],
            ),
        ],
        "Every probe (descriptive)": [
            bars(f"{question.capitalize()} by {name}", [f"{question}/{probe.label}" for probe in PAPER_PROBES], by)
            for question in ("prediction", "classification")
            for by, name in (("modalities", "modality"), ("experiment", "architecture"))
        ],
        "Errors": [
            chart("leads_table", "wandb/line/v0", "Accuracy against lead", x="lead", y="accuracy"),
            chart(
                "confusion_table",
                "wandb/confusion_matrix/v1",
                "Confusion matrix",
                **{field: field for field in ("Actual", "Predicted", "nPredictions")},
            ),
            bars("Calibration error and log loss", ["calibration_error", "log_loss"]),
        ],
        "Training": [
            wr.LinePlot(title=f"{name}, per fold", x="epoch", metric_regex=f"^{name}/")
            for name in ("train_loss", "val_loss")
        ],
        "Tables": [wr.WeavePanelSummaryTable(table_name=name) for name in ("predictions", "embeddings")],
    }
    return ws.Workspace(
        entity=entity,
        project=project,
        name="Anticipation study",
        sections=[ws.Section(name=name, panels=panels, is_open=True) for name, panels in sections.items()],
        settings=ws.WorkspaceSettings(max_runs=50),
    )


def publish_dashboard(entity: str | None, project: str) -> str:
    """Save the dashboard as a new view of a W&B project, and return its URL.

    Args:
        entity: The team or user. None is the login's default.
    """
    view = workspace(entity or "", project)
    import wandb

    try:
        if not wandb.login(prompt=False, verify=False):
            raise InputError("Publishing the dashboard needs W&B online, with a login: run `wandb login` first.")
        view.entity = entity or wandb.Api().default_entity
        return str(view.save().url)
    except wandb.Error as error:
        raise InputError(f"W&B did not save the dashboard in {project!r}: {error}") from error
