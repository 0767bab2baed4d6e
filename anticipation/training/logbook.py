"""Matching the entries of diaries, true or recognized, with the examples that they answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from anticipation.core import Array, InputError, Series, Times
from anticipation.features.given import CLOCK, Clock
from anticipation.predictors.attributes import ABSENT, Attributes
from anticipation.training.method import Problem

BASELINES = {"time_of_day": "time_of_day", "markov": "current"}
"""The one attribute that each baseline knows."""

_CLOCK_ATTRIBUTES = {"time_of_day", "weekday"}


class Questions:
    """A problem's examples as arrays of shape (examples,).

    Attributes:
        labels: Positions in `classes`.
        leads: The other leads at which they are asked.
        members: The positions of each recording's examples, which are in time order.
        clocks: Each of those recordings' `Clock` track, if it has a start time.
    """

    def __init__(self, problem: Problem) -> None:
        examples, self.leads = problem.examples, problem.leads
        self.times = np.array([example.time for example in examples])
        self.onsets = np.array([example.onset for example in examples])
        self.classes = sorted({example.label for example in examples})
        numbers = {name: number for number, name in enumerate(self.classes)}
        self.labels = np.array([numbers[example.label] for example in examples])
        self.members = problem.rows_by_recording()
        self.clocks = {name: Clock().series(problem.store.recordings[name]) for name in self.members}
        self.clocked = any(self.clocks.values())
        self._names, self._owners = list(self.members), np.empty(len(examples), np.int64)
        for number, rows in enumerate(self.members.values()):
            self._owners[rows] = number

    def by_recording(self, rows: Array) -> Iterator[tuple[str, Array]]:
        """Yield each recording that has some of these examples, and their places among `rows`."""
        order = np.argsort(self._owners[rows], kind="stable")
        owners, firsts = np.unique(self._owners[rows][order], return_index=True)
        return zip((self._names[owner] for owner in owners), np.split(order, firsts[1:]), strict=False)

    def missing(self, attributes: Attributes) -> dict[str, float]:
        """The share of the examples that have no clock time, if the attributes need it."""
        if not self.clocked and set(attributes.names) <= _CLOCK_ATTRIBUTES:
            raise InputError("bayes.attributes needs clock times. Give the recordings a started_at, or add current.")
        lacking = sum(len(rows) for name, rows in self.members.items() if not self.clocks[name])
        return {CLOCK: lacking / len(self.times)} if _CLOCK_ATTRIBUTES & set(attributes.names) else {}


class Logbook:
    """The entries of some recordings, end to end. Entry -1 stands for no entry at all.

    Attributes:
        times: When each entry became known.
        codes: Its attributes, and then those of `BASELINES`.
    """

    def __init__(self, attributes: Attributes, questions: Questions, diaries: Mapping[str, Series | None]) -> None:
        self._questions, self._spans = questions, {}
        wider = replace(attributes, names=(*attributes.names, *BASELINES.values()))
        times, codes, count = [], [], 0
        for name, diary in diaries.items():
            first = count
            if diary:
                entries, described, _ = wider.describe(diary, questions.clocks[name])
                times.append(entries.times)
                codes.append(described)
                count += len(entries)
            self._spans[name] = first, count
        self.times = np.concatenate([*times, [np.nan]])
        self.codes = np.concatenate([*codes, np.full((1, len(wider.sizes)), ABSENT, np.int32)])

    def entries(self, recording: str) -> Array:
        """The numbers of one recording's entries."""
        return np.arange(*self._spans[recording])

    def standing(self, rows: Array, times: Times) -> Array:
        """For the recording of each of these examples, its latest entry at the time that goes with it."""
        found = np.empty(len(rows), np.int64)
        for name, places in self._questions.by_recording(rows):
            first, stop = self._spans[name]
            known = np.searchsorted(self.times[first:stop], times[places], side="right")
            found[places] = np.where(known, first + known - 1, -1)
        return found

    def lessons(self, rows: Array) -> tuple[Array, Array]:
        """Pair each entry with every one of these examples that was next while its answer stood.

        That is the first example whose cut-off follows the entry, and later ones if the next entry comes too late
        for them.

        Returns:
            The entries' codes, and the examples' labels.
        """
        questions = self._questions
        pairs = [np.column_stack([self.standing(rows, questions.times[rows]), rows])]
        for name, places in questions.by_recording(rows):
            entries, members = self.entries(name), questions.members[name]
            following = np.append(members, -1)[np.searchsorted(questions.times[members], self.times[entries])]
            pairs.append(np.column_stack([entries, following])[np.isin(following, rows[places])])
        entries, examples = np.unique(np.concatenate(pairs), axis=0).T
        return self.codes[entries], questions.labels[examples]
