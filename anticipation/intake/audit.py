"""Checking a whole data set: every file, what `train` compares across files, and what each task could learn from."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from anticipation.core import InputError, Recording
from anticipation.data.benchmark import Benchmark
from anticipation.data.examples import Task, make_examples, require_enough, warn_of_absent_activities
from anticipation.data.manifest import Survey
from anticipation.data.splits import Split, SplitName, make_split
from anticipation.evaluation.wording import counted
from anticipation.features.given import ReadyMade
from anticipation.features.levels import common_level
from anticipation.features.sources import choose_streams, usual_source
from anticipation.intake.findings import Finding, as_findings, data_set_findings, sample_findings, timing_findings
from anticipation.intake.notices import held_notices
from anticipation.intake.profiles import Profile, profile
from anticipation.progress import progress_bar

Profiles = Mapping[str, Mapping[str, Profile]]
"""By recording and stream. A stream that cannot be read has no entry."""


@dataclass(frozen=True)
class Prospect:
    """What `train` would make of one task.

    Attributes:
        examples: How many each activity gives.
        dropped: How many are left out, by reason.
        split: None if the task would be refused, for the reason in `refusal`.
        enough: Whether the examples suffice, so that a refusal is about dividing them.
    """

    task: Task
    examples: Counter[str]
    dropped: Mapping[str, int]
    split: Split | None
    enough: bool
    refusal: str


@dataclass(frozen=True)
class Audit:
    """All that checking a data set found."""

    name: str
    recordings: Sequence[Recording]
    profiles: Profiles
    prospects: Sequence[Prospect]
    findings: Sequence[Finding]


def audit(
    name: str,
    survey: Survey,
    tasks: Sequence[Task],
    split: SplitName = "auto",
    skip_bad_labels: bool = False,
    benchmark: Benchmark | None = None,
) -> Audit:
    """Read every file of a data set, carrying on past each fault."""
    recordings = survey.recordings
    findings = [Finding("The manifest and its label files", problem, error=True) for problem in survey.problems]
    topic = (
        "Bad label rows, which are skipped"
        if skip_bad_labels
        else "Bad label rows. Correct them, or leave them out with data.skip_bad_labels=true"
    )
    findings += [Finding(topic, row, error=not skip_bad_labels) for row in survey.bad_labels]
    profiles, unreadable = _read_all(recordings)
    findings += unreadable
    for stream in choose_streams(recordings, None):
        findings += _disagreements(stream, [one for one in recordings if stream in profiles[one.id]], profiles)
    for one in recordings:
        findings += timing_findings(one, profiles[one.id])
        for stream, found in profiles[one.id].items():
            findings += sample_findings(one.id, stream, found)
    findings += data_set_findings(recordings)
    with held_notices() as logged:
        labelled = any(one.intervals for one in recordings)
        prospects = [_prospect(task, split, recordings, profiles, benchmark) for task in tasks if labelled]
    if not any(prospect.split for prospect in prospects):
        findings += [Finding("Folds", prospect.refusal, error=True) for prospect in prospects if prospect.enough][:1]
    return Audit(name, recordings, profiles, prospects, list(dict.fromkeys(findings + as_findings(logged))))


def _read_all(recordings: Sequence[Recording]) -> tuple[Profiles, list[Finding]]:
    profiles: dict[str, dict[str, Profile]] = {one.id: {} for one in recordings}
    faults: dict[str, dict[Path, str]] = defaultdict(dict)
    with progress_bar("Reading files", sum(len(one.streams) for one in recordings)) as advance:
        for one in recordings:
            for name, stream in one.streams.items():
                try:
                    profiles[one.id][name] = profile(name, stream, one.intervals)
                except InputError as error:
                    faults[str(error).replace(str(stream.path), "")][stream.path] = str(error)
                advance()
    findings = []
    for alike in faults.values():
        # One device's files tend to fail for one reason, which is said once.
        first, *others = alike
        rest = f" The same goes for {counted(len(others), 'more file')}: {', '.join(map(str, others))}." * bool(others)
        findings.append(Finding("Files that cannot be read", alike[first] + rest, error=True))
    return profiles, findings


def _no_extractor(stream: str) -> NoReturn:
    raise AssertionError(f"{stream} is a video, and videos need not agree")


def _disagreements(name: str, recordings: Sequence[Recording], profiles: Profiles) -> Iterator[Finding]:
    """What `train` would refuse in the readable files of one stream, taken together."""

    def refused(error: InputError) -> Finding:
        return Finding("Files that do not agree", str(error), error=True)

    # The manifest's reader reports a column that mixes kinds.
    if {one.streams[name].kind for one in recordings} not in ({"sensor"}, {"features"}):
        return
    try:
        source = usual_source(name, recordings, _no_extractor)
    except InputError as error:
        yield refused(error)
        return
    levels = {one.streams[name].path: level for one in recordings if (level := profiles[one.id][name].level)}
    try:
        if levels:
            common_level(name, levels)
    except InputError as error:
        yield refused(error)
    for one in recordings:
        try:
            if isinstance(source, ReadyMade) and profiles[one.id][name].size != (source.width,):
                source.series(one)
        except InputError as error:
            yield refused(error)


def _prospect(
    task: Task, name: SplitName, recordings: Sequence[Recording], profiles: Profiles, benchmark: Benchmark | None
) -> Prospect:
    first_samples, recorded = None, any(one.streams for one in recordings)
    # The next activity is told from the labels, whatever else was recorded.
    if task.name != "next_activity" and recorded:
        first_samples = {
            recording: max(min((found.first for found in streams.values()), default=math.inf), 0.0)
            for recording, streams in profiles.items()
        }
    every_label = benchmark is not None and task.name == benchmark.task
    examples, dropped = make_examples(recordings, task, first_samples, every_label)
    warn_of_absent_activities(recordings, task)
    split, enough, refusal = None, False, ""
    try:
        if task.name == "recognition" and not recorded:
            raise InputError("It needs a video, a sensor or features.")
        require_enough(examples, dropped, recordings, task)
        enough = True
        split = make_split(name, examples, recordings, task, seed=0)
    except InputError as error:
        refusal = str(error)
    return Prospect(task, Counter(example.label for example in examples), dropped, split, enough, refusal)
