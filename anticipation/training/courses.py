"""The stretches of recordings that belong to some examples, and the truth at any moment of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from anticipation.core import MICROSECOND, Array, Interval, Recording, Seconds, Times, snap
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.given import DIARY
from anticipation.training.committee import UNUSABLE
from anticipation.training.logbook import Questions
from anticipation.training.method import Problem

_FOREIGN = -1
_FEWEST_WATCHED = 5


@dataclass(frozen=True)
class Course:
    """One recording, cut at its examples' onsets. A stretch belongs to the examples that it leads up to.

    So a held-out example is never a target, even where a recording is split in time or at random.

    Attributes:
        rows: The positions of the recording's examples that are ours, with their `onsets` and `labels`.
        edges: The start, every onset of the recording, and the end.
        folds: For each stretch between edges, its inner fold, or -1 if it is not ours.
        following: For each stretch, the label of the onset that ends it; `UNUSABLE` for the last.
    """

    recording: Recording
    rows: Array
    onsets: Times
    labels: Array
    edges: Times
    folds: Array
    following: Array

    @property
    def seconds(self) -> Seconds:
        """The length of our stretches."""
        return float(self._lengths().sum())

    def _lengths(self) -> Array:
        return np.diff(np.clip(self.edges, self.edges[0], self.edges[-1])) * (self.folds != _FOREIGN)

    def stretch(self, times: Times) -> Array:
        """The number of the stretch in which each time lies."""
        return np.searchsorted(self.edges[1:-1], times, side="right")

    def owns(self, times: Times) -> Array:
        """Whether each time lies in one of our stretches."""
        return self.folds[self.stretch(times)] != _FOREIGN

    def fold(self, times: Times) -> Array:
        """The inner fold of each time. Where it is not ours no member has seen it, and the first will do."""
        return np.maximum(self.folds[self.stretch(times)], 0)

    def sample(self, count: float, random: np.random.Generator) -> Times:
        """About this many increasing moments, spread evenly but at random over our stretches."""
        lengths, number = self._lengths(), int(np.ceil(count))
        ends = np.cumsum(lengths)
        places = (np.arange(number) + random.random(number)) * ends[-1] / max(number, 1)
        stretches = np.minimum(np.searchsorted(ends, places), len(ends) - 1)
        return snap(np.minimum(self.edges[stretches + 1], self.edges[-1]) - (ends[stretches] - places))

    def ticks(self, rate: float, most: int, random: np.random.Generator) -> Times:
        """The ticks in our stretches, or a run of `most` of them."""
        first, last = last_tick(np.clip(self.edges, self.edges[0], self.edges[-1]) - MICROSECOND, rate)[
            np.arange(len(self.folds)) + np.array([[0], [1]])
        ]
        ends = np.cumsum((last - first) * (self.folds != _FOREIGN))
        places = np.arange(min(most, ends[-1])) + random.integers(max(ends[-1] - most, 0) + 1)
        stretches = np.searchsorted(ends, places, side="right")
        return tick_times(last[stretches] + 1 - (ends[stretches] - places), rate)

    def starts(self) -> tuple[Times, Array]:
        """Our onsets within the recorded time, and their labels. One that answers several examples counts once."""
        recorded = (self.onsets > self.edges[0]) & (self.onsets <= self.edges[-1])
        pairs = np.unique(np.column_stack([self.onsets, self.labels])[recorded], axis=0)
        return pairs[:, 0], pairs[:, 1].astype(np.int64)

    def intervals(self) -> list[Interval]:
        """The labels that start in, or at the end of, our stretches."""
        entries = self.recording.intervals
        ours = self.owns(snap([entry.start - MICROSECOND for entry in entries]))
        return [entry for entry, own in zip(entries, ours, strict=True) if own]

    def current(self, times: Times, numbers: Mapping[str, int], unknown: int, hide: bool = True) -> Array:
        """What is happening at increasing times: the last to start of the activities that are still going on.

        Args:
            numbers: Of the activities. Any other gets `unknown + 1`.
            unknown: The number for unlabelled time.
            hide: Whether an activity whose start is not ours gives `UNUSABLE`.
        """
        entries = self.recording.intervals
        spans = np.array([(entry.start, entry.end) for entry in entries])
        ours, ranges = self.owns(snap(spans[:, 0] - MICROSECOND)), np.searchsorted(times, spans)
        labels = np.full(len(times), unknown)
        for place in np.flatnonzero(ranges[:, 1] > ranges[:, 0]):
            number = numbers.get(entries[place].activity, unknown + 1)
            labels[slice(*ranges[place])] = number if ours[place] or not hide else UNUSABLE
        return labels

    def wait(self, times: Times) -> Array:
        """The seconds from each time to the next onset; infinite if none follows."""
        return snap(np.append(self.edges[1:-1], np.inf)[self.stretch(times)] - times)


def courses_of(problem: Problem, questions: Questions, rows: Array, folds: Array) -> list[Course]:
    """The course of each recording that has some of these examples, which lie in these inner folds."""
    fold_of = np.full(len(questions.labels), _FOREIGN)
    fold_of[rows] = folds
    courses, wanted = [], set(questions.classes)
    for name, places in questions.by_recording(rows):
        recording, members, own = problem.store.recordings[name], questions.members[name], np.sort(rows[places])
        first, last = problem.store.extent(name)
        if DIARY in problem.store.sources:
            first, last = max(recording.intervals[0].start, 0), max(entry.end for entry in recording.intervals)
        onsets, firsts = np.unique(questions.onsets[members], return_index=True)
        # Onsets that were dropped for coming too early would otherwise be taught as quiet time.
        dropped = (example.onset for example in problem.task.ask(recording, wanted) if example.time < first)
        first = max([first, *(onset for onset in dropped if onset < onsets[0])])
        owners = np.minimum.reduceat(fold_of[members], firsts)
        courses.append(
            Course(
                recording,
                own,
                questions.onsets[own],
                questions.labels[own],
                np.concatenate([[first], onsets, [last]] if first < last else [[0], onsets, [0]]),
                np.append(owners, owners[-1]),
                np.append(questions.labels[members[firsts]], UNUSABLE),
            )
        )
    return courses


def watches(courses: Sequence[Course], rate: float, most: int, random: np.random.Generator) -> Iterator[Times]:
    """Yield the ticks to replay of each course: all, or unbroken runs from some courses that add up to about `most`."""
    order = random.permutation(len(courses))
    counts = np.array([course.seconds * rate for course in courses])
    longest = most if counts.sum() <= most else most // min(len(courses), _FEWEST_WATCHED)
    counts = np.minimum(counts, longest)[order]
    chosen = set(order[np.cumsum(counts) - counts < most].tolist())
    for number, course in enumerate(courses):
        yield course.ticks(rate, longest, random) if number in chosen else np.empty(0)
