"""Fill the activity database, or read it back.

usage: python -m anticipation.database import database=FILE.sqlite labels=diary.csv [subject=anna]
       python -m anticipation.database add database=FILE.sqlite data.root=PATH [model=RUN/model]
       python -m anticipation.database export database=FILE.sqlite output=FILE.csv
       python -m anticipation.database list database=FILE.sqlite

  import        a label file; subject=, recording= and source= stand in for columns that it lacks,
                and timezone=, date_order= and labels_OPTION= work as in a manifest
  add           a data set's labels or, with model=, what a bayes_chain model recognizes in it;
                with model=, one recording can also be given as STREAM=FILE started_at=TIME subject=NAME
  replace=true  first remove what the same source said of the same recordings
  export, list  all segments, or those of one subject= or source=

Segments that the database already holds are not added again. Train on it with
python -m anticipation.train +experiment=bayes data.root=FILE.sqlite
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl
from omegaconf import DictConfig

from anticipation.commands.building import build, given_cells, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.core import InputError, suggestion
from anticipation.data.cells import tidy
from anticipation.data.clocks import named_zone
from anticipation.data.database import COLUMNS, GENERATED, LABELS, ActivityDatabase, is_database
from anticipation.data.database_import import Import, batches, recording_row
from anticipation.data.database_reading import exported, read_segments
from anticipation.data.generated import is_generated
from anticipation.data.settings import LABEL_SETTINGS
from anticipation.evaluation.spreadsheet import write_csv
from anticipation.files import require_replaceable
from anticipation.progress import progress_bar

_LABEL_OPTIONS = {f"labels_{key}": key for key in LABEL_SETTINGS if key != "offset"} | {"date_order": "date_order"}


def _only(cells: Mapping[str, str], *valid: str) -> None:
    if stranger := next((key for key in cells if key not in valid), None):
        raise InputError(
            f"{stranger}= does not go with this action. {suggestion(stranger, valid, False) or 'See --help.'}"
        )


def _say_added(path: Path, added: int, given: int) -> None:
    repeats = f"; {given - added:,} were there already" if given > added else ""
    print(f"Added {added:,} segments to {path}{repeats}.")


def _import(config: DictConfig, path: Path, cells: Mapping[str, str]) -> None:
    _only(cells, "labels", "subject", "recording", "source", "timezone", *_LABEL_OPTIONS)
    if "labels" not in cells:
        raise InputError("Give labels=FILE, with the columns start, end and activity.")
    file = Path(cells["labels"]).expanduser()
    table = Import(
        file,
        cells.get("subject", ""),
        cells.get("recording", ""),
        cells.get("source") or LABELS + GENERATED * is_generated(file.parent),
        named_zone(cells["timezone"]) if "timezone" in cells else None,
        {key: cells[column] for column, key in _LABEL_OPTIONS.items() if column in cells},
    ).table()
    replaced = table.select("person", "recording", "source").unique().rows() if setting(config, "replace", bool) else []
    with ActivityDatabase(path) as database:
        _say_added(path, database.add_columns(batches(table), replaced), len(table))


def _add(config: DictConfig, path: Path, cells: Mapping[str, str]) -> None:
    folder, replacing = setting(config, "model", Path | None), setting(config, "replace", bool)
    if (root := setting(config.data, "root", Path | None)) and is_database(root):
        raise InputError(f"{root} is a database. To merge it in, export it and import that file.")
    data = build(config.data) if folder is None or root else None
    suffix = GENERATED * bool(data and data.generated)
    if data and folder is None:
        _only(cells)
        if not any(recording.intervals for recording in data.recordings):
            raise InputError(f"{data.name} has no labels. To add what a bayes_chain model recognizes, give model=.")
        recordings, source = data.recordings, LABELS + suffix
        rows = ([recording_row(one, span, source) for span in one.intervals] for one in recordings)
    else:
        from anticipation.streaming.model import load
        from anticipation.streaming.segments import recognized_rows, source_name

        model = load(folder)
        source = source_name(model) + suffix * (not model.training["generated"])
        recordings = model.recordings(data and data.recordings, cells)
        rows = (recognized_rows(model, one, source) for one in recordings)
    added = given = 0
    with ActivityDatabase(path) as database, progress_bar("Adding recordings", len(recordings)) as advance:
        for recording, found in zip(recordings, rows, strict=True):
            added += database.add(found, [(tidy(recording.subject or ""), recording.id, source)] * replacing)
            given += len(found)
            advance()
    _say_added(path, added, given)


def _export(config: DictConfig, path: Path, cells: Mapping[str, str]) -> None:
    _only(cells, "subject", "source")
    output = setting(config, "output", Path)
    if is_database(output):
        raise InputError(f"{output} is a database, or is named like one. Give output=FILE.csv.")
    require_replaceable(output, ",".join(COLUMNS[:-1]).encode(), "an earlier export")
    table = exported(path, cells.get("subject"), cells.get("source"))
    write_csv(output, table)
    print(f"Wrote {len(table):,} segments to {output}.")


def _list(config: DictConfig, path: Path, cells: Mapping[str, str]) -> None:
    from anticipation.evaluation.console import print_table

    _only(cells, "subject", "source")
    segments = read_segments(path, cells.get("subject"), cells.get("source"))
    clocked = pl.col("start").filter(pl.col("start").str.contains(":")).str.head(10)
    counts = pl.col("recording").n_unique(), pl.len(), clocked.min().alias("from"), clocked.max().alias("to")
    table = segments.group_by("person", "source").agg(*counts).sort("person", "source").cast(pl.String).fill_null("")
    print_table(str(path), ["Subject", "Source", "Recordings", "Segments", "From", "To"], table.rows())


_ACTIONS = {
    "import": (_import, ("replace",)),
    "add": (_add, ("replace", "model", "data.root")),
    "export": (_export, ("output",)),
    "list": (_list, ()),
}


def job(action: str, config: DictConfig) -> None:
    """Carry out one action."""
    with plain_errors():
        act, keys = _ACTIONS[action]
        options = {
            "model": config.model,
            "output": config.output,
            "data.root": config.data.root,
            "replace": config.replace,
        }
        _only({key: value for key, value in options.items() if value}, *keys)
        cells = {"subject" if key == "person" else key: value for key, value in given_cells(config).items()}
        act(config, setting(config, "database", Path), cells)


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    action, *settings = arguments or [""]
    if action not in _ACTIONS:
        raise InputError(f"Say first what to do with the database. {suggestion(action, _ACTIONS)}")

    def chosen(config: DictConfig) -> None:
        job(action, config)

    launch("database", chosen, settings)
