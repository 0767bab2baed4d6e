"""Turning labels into the questions of a task."""

import logging
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from anticipation.core import MICROSECOND, Example, InputError, Interval, Recording, Seconds, snap, suggestion
from anticipation.data.listing import first_lines, some

logger = logging.getLogger(__name__)

_FEWEST_EXAMPLES = 8


def spelling_key(activity: str) -> str:
    """Equal for `FoodPreparation`, `food preparation` and `food_preparation`."""
    return re.sub(r"[\s_-]", "", activity.casefold())


def cut_off(onset: Seconds, lead: Seconds) -> Seconds:
    """The latest time that may be seen `lead` seconds ahead. The row at the onset itself is never seen."""
    return round(onset - max(lead, MICROSECOND), 6)


@dataclass(frozen=True)
class Task:
    """Which questions to ask of the labels.

    Attributes:
        lead: How long before an activity's start the view ends; 0 for a task that does not anticipate.
        gap: The unlabelled time that must precede a transition.
        duration: How much of an interval `recognition` sees, if not all of it.
        min_examples: Activities with fewer examples are left out.
        ignore: Activities that are neither Unknown nor targets.
        targets: The only activities to ask about, if not all.
    """

    name: Literal["transition", "onset", "recognition", "next_activity"]
    lead: Seconds = 0.0
    gap: Seconds = 2.13
    duration: Seconds | None = None
    min_examples: int = 1
    ignore: tuple[str, ...] = ("background",)
    targets: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not (self.lead >= 0 and self.gap >= 0):
            raise InputError("task.lead and task.gap are seconds, 0 or more: a negative lead would see the future.")
        if self.duration is not None and not self.duration > 0:
            raise InputError("task.duration must be above 0 seconds, or null for the whole interval.")
        if not self.anticipates:
            object.__setattr__(self, "lead", 0.0)

    @property
    def anticipates(self) -> bool:
        """Whether the questions are asked at a lead before an onset."""
        return self.name in ("transition", "onset")

    def anchor(self, example: Example) -> Seconds:
        """The start of the labelled interval that gave rise to an example."""
        return example.time if self.name == "next_activity" else example.onset

    def wanted(self, recordings: Sequence[Recording]) -> set[str]:
        """The activities of these recordings that may be an answer."""
        names = {interval.activity for recording in recordings for interval in recording.intervals}
        targets = set(map(spelling_key, names if self.targets is None else self.targets)) - self._ignored
        return {name for name in names if spelling_key(name) in targets}

    def ask(self, recording: Recording, wanted: set[str]) -> Iterator[Example]:
        """Every example of one recording, in time order."""
        if self.name == "next_activity":
            yield from self._next_activities(recording, wanted)
            return
        for interval in self._after_gaps(recording) if self.name == "transition" else recording.intervals:
            if interval.activity not in wanted:
                continue
            if self.name == "recognition":
                end = min(interval.end, interval.start + (self.duration or interval.end - interval.start))
                yield Example(recording.id, cut_off(end, 0), interval.activity, interval.start, interval.start)
            else:
                yield Example(recording.id, cut_off(interval.start, self.lead), interval.activity, interval.start)

    @property
    def _ignored(self) -> set[str]:
        return set(map(spelling_key, self.ignore))

    def _after_gaps(self, recording: Recording) -> Iterator[Interval]:
        labelled_until = 0.0
        for start, group in groupby(recording.intervals, key=lambda interval: interval.start):
            together = list(group)
            if snap(start - labelled_until) >= snap(self.gap):
                yield from together
            labelled_until = max(labelled_until, *(interval.end for interval in together))

    def _next_activities(self, recording: Recording, wanted: set[str]) -> Iterator[Example]:
        names, ignored = {entry.activity for entry in recording.intervals}, self._ignored
        counted = {name for name in names if spelling_key(name) not in ignored}
        targets = [interval for interval in recording.intervals if interval.activity in wanted]
        starts = [target.start for target in targets]
        for interval in recording.intervals:
            # An activity that starts at the same moment is already known, so it is not what comes next.
            following = bisect_right(starts, interval.start)
            if interval.activity in counted and following < len(targets):
                yield Example(recording.id, interval.start, targets[following].activity, starts[following])


def make_examples(
    recordings: Sequence[Recording],
    task: Task,
    first_samples: Mapping[str, Seconds] | None = None,
    every_label: bool = False,
) -> tuple[list[Example], dict[str, int]]:
    """The task's examples, and how many were dropped for each reason.

    Args:
        recordings: With their labels.
        task: Which questions to ask.
        first_samples: When each recording's streams begin, if streams are used; infinite where it has none.
        every_label: Keep repeated questions and those with nothing to observe, as a benchmark does.
    """
    wanted = task.wanted(recordings)
    examples = [example for recording in recordings for example in task.ask(recording, wanted)]
    if not every_label:
        # Two entries that differ only in their end may ask the very same question.
        examples = list(dict.fromkeys(examples))
    dropped: Counter[str] = Counter()
    if instants := {example for example in examples if example.since is not None and example.time < example.since}:
        dropped["the interval has no length"] = len(instants)
        examples = [example for example in examples if example not in instants]
    if first_samples is not None and not every_label:
        seen = [example for example in examples if example.time >= first_samples[example.recording]]
        dropped["nothing recorded before the cut-off"] = len(examples) - len(seen)
        examples = seen
    counts = Counter(example.label for example in examples)
    if rare := sorted(label for label, count in counts.items() if count < task.min_examples):
        reason = f"activity has under {task.min_examples} examples ({some(rare, 8)})"
        dropped[reason] = sum(counts[label] for label in rare)
    return [example for example in examples if counts[example.label] >= task.min_examples], dict(+dropped)


def warn_of_absent_activities(recordings: Sequence[Recording], task: Task) -> None:
    """Point out the names in `targets` and `ignore` that no label has. A preset lists some that data may well lack."""
    names = {interval.activity for recording in recordings for interval in recording.intervals}
    present, notices = set(map(spelling_key, names)), []
    for key, listed in ("targets", task.targets or ()), ("ignore", task.ignore):
        named = set(map(spelling_key, listed))
        others = [name for name in names if spelling_key(name) not in named]
        notices += [
            f"task.{key} has {name!r}, but no label does. {suggestion(name, others, list_all=False)}".strip()
            for name in listed
            if spelling_key(name) not in present and not (key == "ignore" and name in Task.ignore)
        ]
    for notice in first_lines(notices, 5):
        logger.warning("%s", notice)


def require_enough(
    examples: Sequence[Example], dropped: Mapping[str, int], recordings: Sequence[Recording], task: Task
) -> None:
    """Refuse a task that leaves too little to learn from, saying what would give more."""
    activities = len({example.label for example in examples})
    if len(examples) >= _FEWEST_EXAMPLES and activities >= 2:
        return
    if not any(recording.intervals for recording in recordings):
        raise InputError("The data set has no labels. Give the manifest a `labels` column that names label files.")
    if not task.wanted(recordings):
        names = sorted({interval.activity for recording in recordings for interval in recording.intervals})
        raise InputError(f"None of the labels ({some(names, 8)}) is a target. Change task.targets or task.ignore.")
    remedies = ["label more recordings"]
    if task.name == "transition":
        onsets = len(make_examples(recordings, replace(task, name="onset", min_examples=1))[0])
        remedies.insert(0, f"lower task.gap ({task.gap:g} s), or use task=onset (up to {onsets} examples)")
    if task.min_examples > 1:
        remedies.insert(0, f"lower task.min_examples ({task.min_examples})")
    reasons = "".join(f" Dropped {count}: {reason}." for reason, count in dropped.items())
    raise InputError(
        f"Too few examples: task={task.name} gives {len(examples)}, with {activities} different answers. It takes "
        f"{_FEWEST_EXAMPLES} examples and 2 activities.{reasons} To get more, {', or '.join(remedies)}."
    )
