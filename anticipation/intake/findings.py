"""What is wrong, or may be, in files that could be read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from logging import LogRecord

import numpy as np

from anticipation.core import Interval, Recording, Seconds
from anticipation.data.examples import spelling_key
from anticipation.data.listing import some
from anticipation.evaluation.durations import duration, stretch
from anticipation.evaluation.wording import counted
from anticipation.intake.profiles import Profile

# Devices are not started and stopped in the same instant.
_SLACK: Seconds = 1.0
_NOTABLE_SHARE = 0.05
_HUMAN_PULSE = (20, 250)
_MOST_COMPARED = 500


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to put right, or to know.

    Attributes:
        topic: Heads all findings of its kind.
        recording: The one that it concerns, where a drawing of it would help.
    """

    topic: str
    text: str
    error: bool = False
    recording: str | None = None


def as_findings(logged: Sequence[LogRecord]) -> list[Finding]:
    """The readers' own warnings."""
    return [Finding("Notices", record.getMessage()) for record in logged]


def timing_findings(recording: Recording, profiles: Mapping[str, Profile]) -> Iterator[Finding]:
    """Streams that miss one another, their recording's start, or its labels."""

    def found(topic: str, text: str, error: bool = False) -> Finding:
        return Finding(topic, f"{recording.id}: {text}", error, recording.id)

    spans = {name: f"{name} ({stretch(one.first, one.last)})" for name, one in profiles.items()}
    for (early, one), (late, other) in combinations(sorted(profiles.items(), key=lambda item: item[1].first), 2):
        if other.first > one.last:
            text = f"{spans[early]} ends before {spans[late]} begins. {_lining_up(late, one.first - other.first)}"
            yield found("Clocks that do not overlap", text, error=True)
    labels = recording.intervals
    if labels and profiles and all(_misses(label, one) for label in labels for one in profiles.values()):
        labelled = stretch(labels[0].start, max(label.end for label in labels))
        remedy = _lining_up("labels", min(one.first for one in profiles.values()) - labels[0].start)
        text = f"none of the labels ({labelled}) meets {' or '.join(spans.values())}. {remedy}"
        yield found("Clocks that do not overlap", text, error=True)
        labels = ()
    for name, one in profiles.items():
        if one.first < -_SLACK:
            text = f"{spans[name]} begins before second 0, and that part is not used. Check started_at and its offset."
            yield found("Samples before the recording's start", text, error=one.last < 0)
        slack = max(_SLACK, one.gaps.threshold if one.gaps else 0)
        if outside := [label for label in labels if label.start < one.first - slack or label.end > one.last + slack]:
            wholly = sum(_misses(label, one) for label in outside)
            text = f"{len(outside):,} of {counted(len(labels), 'label')} outside {spans[name]}, {wholly:,} wholly."
            yield found("Labels outside their streams", f"{text} {_first(outside)}")
        if one.gaps and (lost := one.gaps.swallowed):
            yield found("Labels within gaps", f"{counted(len(lost), 'label')} in gaps of {name}. {_first(lost)}")


def _misses(label: Interval, stream: Profile) -> bool:
    return label.end < stream.first or label.start > stream.last


def _first(labels: Sequence[Interval]) -> str:
    return f"The first is {labels[0].activity!r}, {stretch(labels[0].start, labels[0].end)}."


def _lining_up(name: str, shift: Seconds) -> str:
    hours = abs(shift) / 3600
    if 0.9 < hours < 14.1 and abs(hours - round(2 * hours) / 2) < 0.1:
        return (
            f"They start about {round(2 * hours) / 2:g} h apart: check the manifest's timezone, or set {name}_offset."
        )
    return f"Check started_at and the time units, or add {shift:z.1f} to {name}_offset if they began together."


def sample_findings(recording: str, name: str, found: Profile) -> Iterator[Finding]:
    """Rows that were lost or moved, long gaps, and values that are hard to believe."""

    def about(topic: str, text: str) -> Finding:
        return Finding(topic, f"{recording}, {name}: {text}")

    rows, gaps = found.rows, found.gaps
    reasons = {"with a time that steps back": rows.backward, "without a time": rows.untimed}
    if lost := " and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count):
        yield about("Rows left out", f"of {counted(rows.rows, 'row')}, {lost}.")
    if rows.repeated:
        yield about("Rows that repeat a time, and are spread out", f"{rows.repeated:,} of {rows.rows:,}.")
    if gaps and gaps.seconds > _NOTABLE_SHARE * found.span:
        longest = f"The longest is {duration(gaps.longest[0])}, from {duration(gaps.longest[1])}."
        yield about("Gaps", f"{gaps.seconds / found.span:.0%} is missing, in {counted(gaps.count, 'gap')}. {longest}")
    least, greatest = found.extremes
    if flat := [found.channels[column] for column in np.flatnonzero(~(least < greatest))]:
        yield about("Channels that are empty or never change", f"{some(flat)}.")
    if name == "heart_rate" and found.channels and not _HUMAN_PULSE[0] <= least[0] <= greatest[0] <= _HUMAN_PULSE[1]:
        yield about("Pulses beyond the human range", f"from {least[0]:g} to {greatest[0]:g} beats a minute.")
    if name == "acceleration" and found.unit == "g" and found.level and found.level.gravity != 1:
        text = f"it rests at {found.level.usual:.3g} g, not 1. State the true unit in acceleration_unit."
        yield about("Doubtful units", text)


def data_set_findings(recordings: Sequence[Recording]) -> Iterator[Finding]:
    """Recordings that lack what others have or share a file, and activities that look misspelled."""
    for name in dict.fromkeys(name for one in recordings for name in one.streams):
        if lacking := [one.id for one in recordings if name not in one.streams]:
            yield Finding("Missing streams", f"No {name} in {counted(len(lacking), 'recording')}: {some(lacking)}.")
    if lacking := [one.id for one in recordings if not one.intervals]:
        text = f"No examples come from {counted(len(lacking), 'recording')}: {some(lacking)}."
        yield Finding("Recordings without labels", text)
    users = defaultdict(list)
    for one in recordings:
        for name, stream in one.streams.items():
            users[stream.path, name, stream.offset, stream.origin, repr(stream.options)].append(one.id)
    for (path, *_), names in users.items():
        if len(names) > 1:
            text = f"{path} serves {some(names)}. A model may be tested on samples that it trained on."
            yield Finding("Files in several recordings", text)
    yield from _misspellings(Counter(label.activity for one in recordings for label in one.intervals))


def _misspellings(counts: Mapping[str, int]) -> Iterator[Finding]:
    if len(counts) > _MOST_COMPARED:
        return
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: -counts[name]):
        key = spelling_key(name)
        # Names that differ in a number, or are both common, are meant to differ.
        rivals = [other for other in usual if counts[usual[other]] >= 3 * counts[name] and key.isalpha()]
        if alike := [key] if key in usual else get_close_matches(key, rivals, n=1, cutoff=0.9):
            other = usual[alike[0]]
            text = f"{name!r} ({counts[name]:,}) and {other!r} ({counts[other]:,}) count as two activities."
            yield Finding("Activities that are spelled nearly alike", text)
        usual.setdefault(key, name)
