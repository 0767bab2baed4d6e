"""Read a data set, say what was understood, and list every problem at once.

usage: python -m anticipation.check data.root=PATH

  data.root=    a manifest, or a folder that holds recordings.csv; data= names a preset instead
  data.skip_bad_labels=true   leave out, and count, label rows that are impossible or unreadable
  recordings=   those to list and draw, such as [mon,tue]; all are checked
  timelines=    how many are drawn otherwise, those with doubtful times first (4)
  at=, window=  the middle and the length of each close-up, in seconds (an activity's start; 40)
  output=       the page; by default under outputs/
  task.gap=, task.lead=, task.min_examples=, split=   as for train, for every task

It exits with 1 if there is an error, and with 0 if there are only warnings.
"""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig, OmegaConf
from pydantic import NonNegativeInt, PositiveFloat

from anticipation.commands.building import build, cache_folder, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.commands.overrides import CONF
from anticipation.core import InputError, Recording, suggestion
from anticipation.data.benchmark import Benchmark
from anticipation.data.cells import folded
from anticipation.data.database import is_database
from anticipation.data.examples import Task
from anticipation.data.manifest import MANIFEST_NAME, Survey, survey_manifest
from anticipation.data.splits import SplitName
from anticipation.evaluation.report.page import Section
from anticipation.evaluation.runs import digest, folder_name
from anticipation.evaluation.wording import printable
from anticipation.files import require_replaceable
from anticipation.intake.audit import Audit, audit
from anticipation.intake.drawing import activity_colours, timelines
from anticipation.intake.findings import Finding, as_findings
from anticipation.intake.notices import held_notices
from anticipation.intake.overview import TITLE, terminal_lines, verdict, write_audit

_TASKS = ("transition", "onset", "recognition", "next_activity")


def _tasks(config: DictConfig, typed: Sequence[str]) -> list[Task]:
    """Every task, with whichever of its settings the user or the data's preset has changed."""
    usual = {name: OmegaConf.load(CONF / "task" / f"{name}.yaml") for name in _TASKS}
    named = {word.lstrip("+").partition("=")[0] for word in typed}
    changed = {
        key: value
        for key, value in config.task.items()
        if key != "name" and (f"task.{key}" in named or value != OmegaConf.select(usual[config.task.name], key))
    }
    return [build(OmegaConf.create({"task": OmegaConf.merge(usual[name], changed)}).task) for name in _TASKS]


def _open(config: DictConfig) -> tuple[str, Path | None, Survey, Benchmark | None]:
    """The data set's name, its manifest if the user wrote one, what that yields, and its protocol if it has one."""
    root: Path | None = setting(config.data, "root", Path | None)
    if root is None or not config.data._target_.endswith(".folder") or is_database(root):
        data = build(config.data, cache_dir=cache_folder(config))
        return data.name, None, Survey(list(data.recordings)), data.benchmark
    manifest = (root / MANIFEST_NAME if root.is_dir() else root).absolute()
    home = manifest.parent.resolve().name
    name = home if manifest.name == MANIFEST_NAME else f"{home}/{manifest.stem}"
    return name, manifest, survey_manifest(root), None


def _page_path(config: DictConfig, name: str, manifest: Path | None) -> Path:
    usual = Path("outputs", f"{folder_name('check', name, digest(manifest and manifest.resolve())[:8])}.html")
    path: Path = setting(config, "output", Path | None) or usual
    require_replaceable(path, f"<title>{TITLE} ".encode(), "the page of an earlier check")
    return path


def _chosen(names: Sequence[str], recordings: Sequence[Recording]) -> list[Recording]:
    known = {folded(one.id): one for one in recordings}
    if absent := [name for name in names if folded(name) not in known]:
        remedy = suggestion(absent[0], (one.id for one in recordings), len(recordings) < 20)
        raise InputError(f"No recording {absent[0]!r} could be read. {remedy}")
    return [known[folded(name)] for name in names]


def _most_telling(found: Audit, count: int) -> list[Recording]:
    """Recordings with doubtful times first, then labelled ones."""
    doubts = {finding.recording: finding.error for finding in sorted(found.findings, key=lambda each: each.error)}
    return sorted(found.recordings, key=lambda one: (-doubts.get(one.id, -1), not one.intervals))[:count]


def _next_step(found: Audit, typed: Sequence[str]) -> str:
    usable = {one.task.name for one in found.prospects if one.split}
    ready = [name for name in ("onset", "next_activity", "transition", "recognition") if name in usable]
    if not ready:
        lack = "No task has enough examples" if found.prospects else "There are no labels"
        return f"{lack}, so nothing can be trained on these recordings yet."
    kept = [word for word in typed if word.startswith(("data=", "data.", "task.", "split=", "cache_dir="))]
    words = [f"+experiment={'baseline' if ready[0] == 'recognition' else 'forecaster'}", *kept, f"task={ready[0]}"]
    return f"Next: python -m anticipation.train {shlex.join(words)}"


def job(typed: Sequence[str], config: DictConfig) -> None:
    """Check the data set, write the page, and fail if there is an error."""
    with plain_errors():
        tasks, split = _tasks(config, typed), setting(config, "split", SplitName)
        count = setting(config, "timelines", NonNegativeInt)
        close_up = setting(config, "at", float | None), setting(config, "window", PositiveFloat)
        with held_notices() as logged:
            name, manifest, survey, benchmark = _open(config)
        page = _page_path(config, name, manifest)
        chosen = _chosen(setting(config, "recordings", tuple[str, ...]), survey.recordings)
        skip = "skip_bad_labels" in config.data and setting(config.data, "skip_bad_labels", bool)
        found = audit(name, survey, tasks, split, skip, benchmark)
        findings, colours = [*found.findings, *as_findings(logged)], activity_colours(found.recordings)
        drawn: list[Section] = []
        for one in chosen or _most_telling(found, count):
            try:
                drawn += timelines(one, found.profiles[one.id], colours, *close_up)
            except InputError as error:
                findings.append(Finding("Files that cannot be read", str(error), error=True))
        if manifest and manifest.parent != manifest.parent.parent:
            findings = [replace(each, text=each.text.replace(f"{manifest.parent}{os.sep}", "")) for each in findings]
        found = replace(found, findings=findings)
        print(*map(printable, terminal_lines(found, chosen)), "", sep="\n", flush=True)
        write_audit(page, found, drawn)
        print(f"Page: {page}", flush=True)
        if any(finding.error for finding in findings):
            raise InputError(f"The check found {verdict(found)}. Put each error right, and check again.")
        print(f"{verdict(found)}.", _next_step(found, typed), sep="\n")


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    if any(word.startswith("task=") for word in arguments):
        raise InputError("check looks at every task, so leave out task=. Settings such as task.gap apply to all.")
    launch("check", lambda config: job(arguments, config), arguments)
