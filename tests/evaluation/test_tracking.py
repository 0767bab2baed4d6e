"""W&B is never contacted: these tests read offline runs back from disk."""

import json
import logging
import os
import re
import struct
import sys
from types import SimpleNamespace

import pytest

from anticipation.core import InputError
from anticipation.evaluation import records
from anticipation.evaluation.dashboard import publish_dashboard, workspace
from anticipation.evaluation.tracking import track

from .synthetic import AWKWARD, make_results

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic V1 style")

BLOCK, FILE_HEADER, CHUNK_HEADER = 32768, 7, 7


def read_records(path):
    """Undo the LevelDB framing of a `.wandb` file."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, position, pending = path.read_bytes(), FILE_HEADER, b""
    while position + CHUNK_HEADER <= len(data):
        if -position % BLOCK < CHUNK_HEADER:
            position += -position % BLOCK
        _, length, kind = struct.unpack_from("<IHB", data, position)
        position += CHUNK_HEADER + length
        pending += data[position - length : position]
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def read_run(folder):
    def values(items):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}

    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    run = SimpleNamespace(files=path.parent / "files", config={}, summary={}, history=[], kinds=set())
    for record in read_records(path):
        kind = record.WhichOneof("record_type")
        run.kinds.add(kind)
        if kind == "run":
            run.identity = record.run
            run.config |= values(record.run.config.update)
        elif kind in ("config", "summary"):
            getattr(run, kind).update(values(getattr(record, kind).update))
        elif kind == "history":
            run.history.append(values(record.history.item))
        elif kind == "exit":
            run.exit_code = record.exit.exit_code
    return run


@pytest.fixture(scope="module", autouse=True)
def logged_out(tmp_path_factory):
    home = tmp_path_factory.mktemp("wandb")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / name))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        import wandb

        wandb.teardown()
        yield
        wandb.teardown()


def job(folder, mode="offline"):
    return track(folder, "name", "sweep", {"task.lead": 1.0}, "project", None, mode)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("job"), make_results(AWKWARD, full=True)
    with pytest.MonkeyPatch.context() as patch, job(folder) as tracker:
        patch.setattr(records, "write_run_page", lambda *_: None)
        for fold, curves in results.curves.items():
            for epoch in range(2):
                tracker.log_epoch(fold, epoch, {name: values[epoch] for name, values in curves.items()})
        metrics = records.write_run(folder, results)
        tracker.log_results(results, metrics)
    found = read_run(folder)
    found.metrics = metrics
    return found


def table(run, key):
    return json.loads((run.files / run.history[-1][f"{key}.path"]).read_bytes())


def test_a_run_holds_its_settings_scores_and_curves(run):
    assert (run.identity.display_name, run.identity.run_group, run.exit_code) == ("name", "sweep", 0)
    assert run.config["task.lead"] == 1.0
    assert run.summary["accuracy"] == run.metrics["accuracy"]
    assert run.summary["prediction/knn_5_distance"] == run.metrics["grid"]["prediction"]["knn_5_distance"]["accuracy"]
    assert [(row["epoch"], row["val_loss/1"]) for row in run.history if "val_loss/1" in row] == [(0, 1.1), (1, 0.7)]
    assert "generated" in run.identity.notes


def test_the_tables_agree_with_the_scores(run):
    right = round(120 * run.metrics["accuracy"])
    assert sum(row[3] == row[4] for row in table(run, "predictions")["data"]) == right
    assert sum(count for true, named, count in table(run, "confusion_table")["data"] if true == named) == right
    assert table(run, "leads_table")["data"][0][:2] == [0, run.metrics["accuracy"]]
    assert len(table(run, "embeddings")["data"]) == 2 * 60


def test_nothing_but_what_was_logged_is_kept(run):
    assert {"".join(path.suffixes) for path in run.files.rglob("*") if path.is_file()} == {".table.json"}
    assert not run.kinds & {"stats", "output", "output_raw"}
    assert not run.identity.git.commit


def test_every_key_that_the_dashboard_plots_is_in_a_run(run):
    pytest.importorskip("wandb_workspaces")
    view = workspace("entity", "project")
    assert view._to_model().spec
    history = {key for row in run.history for key in row}
    for panel in (panel for section in view.sections for panel in section.panels):
        match type(panel).__name__:
            case "BarPlot":
                keys = [*panel.metrics, *filter(None, [panel.groupby])]
            case "ParallelCoordinatesPlot":
                keys = [column.metric for column in panel.columns]
            case "LinePlot":
                keys = []
                assert panel.x in history
                assert any(re.search(panel.metric_regex, key) for key in history)
            case "CustomChart":
                keys = []
                columns = table(run, panel.query["summaryTable"]["tableKey"])["columns"]
                assert set(panel.chart_fields.values()) <= set(columns)
            case _:
                keys = []
                assert table(run, panel.table_name)["data"]
        for key in keys:
            if type(key).__name__ == "Config":
                outer, inner = key.name.split(".")
                assert isinstance(run.config[outer][inner], str)
            else:
                assert key.name in run.summary


def test_a_failed_job_is_its_own_failed_run(run, tmp_path):
    with pytest.raises(ZeroDivisionError), job(tmp_path):
        raise ZeroDivisionError
    failed = read_run(tmp_path)
    assert failed.exit_code == 1
    assert failed.identity.run_id != run.identity.run_id


def test_without_a_login_the_run_is_offline_and_says_how_to_sync(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "anticipation"), job(tmp_path, mode=None):
        pass
    assert "no W&B login" in caplog.text
    assert re.search(r"wandb sync \S*" + read_run(tmp_path).files.parent.name, caplog.text)


def test_a_server_that_cannot_be_reached_stops_no_job(tmp_path, monkeypatch):
    import wandb

    def init(mode, offline_init=wandb.init, **arguments):
        if mode == "online":
            raise wandb.errors.CommError("timed out")
        return offline_init(mode=mode, **arguments)

    monkeypatch.setattr(wandb, "login", lambda **_: True)
    monkeypatch.setattr(wandb, "init", init)
    with job(tmp_path, "online"):
        pass
    assert read_run(tmp_path).exit_code == 0


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'offline'"), job(tmp_path, "ofline"):
        pass
    with pytest.raises(InputError, match="a/b"), track(tmp_path, "name", None, {}, "a/b", None, "offline"):
        pass


def test_publishing_names_what_it_lacks(monkeypatch):
    pytest.importorskip("wandb_workspaces")
    with pytest.raises(InputError, match="wandb login"):
        publish_dashboard("entity", "project")
    monkeypatch.setitem(sys.modules, "wandb_workspaces.reports.v2", None)
    with pytest.raises(InputError, match=r"anticipation\[dashboard\]"):
        publish_dashboard("entity", "project")
