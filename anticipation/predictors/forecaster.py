"""The forecaster: what is happening, what comes next, and how soon."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from anticipation.core import Array, Seconds, Series, Times, Tracks
from anticipation.features.extractor import last_tick, tick_times
from anticipation.features.given import DIARY
from anticipation.predictors.alerts import NOTHING_SOON, Alerts, alerts_of, review_rate
from anticipation.predictors.chain import UNKNOWN
from anticipation.predictors.committee import Committee, softmax
from anticipation.predictors.forest import Forest
from anticipation.predictors.perception import Awareness, Perception, between

_NO_VOTE = 0.01


class Outlook(NamedTuple):
    """What holds at any moment, whether or not an activity is about to start. Each array has a row per time.

    Attributes:
        now: Probabilities of the history's activities, and last of Unknown.
        next: Probabilities of the classes, for the next start, however far off.
        within: The chance that this start comes within each horizon.
        alert: The class that is announced, or `NOTHING_SOON`.
    """

    now: Array
    next: Array
    within: Array
    alert: Array


class Vigil(NamedTuple):
    """What is remembered, with the answer from a diary's latest entry and the alert from the latest review."""

    awareness: Awareness
    answer: Array
    alert: Array


def _held(before: Array, renewals: Series, times: Times) -> Array:
    """The latest value at each time."""
    return np.concatenate([before, renewals.values])[np.searchsorted(renewals.times, times, side="right")]


def with_trees(scores: Array, votes: Array, weight: float) -> Array:
    """The networks' logits, moved by the trees' votes. A class with no vote is not ruled out."""
    return scores + weight * np.log(votes + _NO_VOTE)


def with_task(following: Array, task: Array, weight: float) -> Array:
    """Logits of what comes next at all, moved towards those of what would start if something started soon."""
    return (1 - weight) * following + weight * task


@dataclass(frozen=True)
class Forecaster:
    """Networks and trees on the features of `Perception`.

    Attributes:
        network: Answers the task's question.
        forest: Answers it too.
        lookout: Answers the three questions of `Outlook`.
        weights: For `with_trees` and `with_task`.
        sharpness: The inverse temperature of each of the four answers.
        lead: The task's. With None it is asked as a diary's entry starts, and the answer stands until the next.
    """

    classes: tuple[str, ...]
    perception: Perception
    network: Committee
    forest: Forest
    lookout: Committee
    weights: tuple[float, float]
    sharpness: tuple[float, ...]
    horizons: tuple[Seconds, ...]
    alerts: Alerts
    lead: Seconds | None

    def past(self, rate: float) -> Seconds:
        """Its state remembers all. These few rows let a stream see whether a sensor has gone silent."""
        return 1 + 2 / rate

    def predict(self, tracks: Tracks, times: Times, state: Vigil | None = None) -> tuple[Array, Vigil]:
        """Give the answer to the task's question at each time, and the state."""
        answers, *_, state = self._advance(tracks, times, np.empty(0), state or self._fresh)
        return answers, state

    def forecast(self, tracks: Tracks, times: Times, state: Vigil | None = None) -> tuple[Array, Outlook, Vigil]:
        """`predict`, with the outlook."""
        state, rate = state or self._fresh, review_rate(self.alerts.horizon)
        reviews = tick_times(np.unique(last_tick(times, rate)), rate)
        reviews = reviews[reviews > state.awareness.until]
        answers, described, task, state = self._advance(tracks, times, reviews, state)
        now, following, within, chances = self.outlook(described.values, task)
        alerts = alerts_of(chances[np.searchsorted(described.times, reviews)], self.alerts.threshold)
        asked = np.searchsorted(described.times, times)
        alerts = _held(state.alert, Series(reviews, alerts), times)
        return answers, Outlook(now[asked], following[asked], within[asked], alerts), state._replace(alert=alerts[-1:])

    def _advance(self, tracks: Tracks, times: Times, also: Times, state: Vigil) -> tuple[Array, Series, Array, Vigil]:
        """The task's answers at `times`, the features and logits at those and other moments, and the state."""
        asked = times
        if self.lead is None:
            entries = between(tracks.get(DIARY), state.awareness.until, times[-1])
            asked = entries.times if entries else np.empty(0)
        moments = np.unique(np.concatenate([asked, also, times]))
        features, awareness = self.perception.describe(tracks, moments, state.awareness)
        task = self.task_scores(features)
        answers = softmax(task[np.searchsorted(moments, asked)])
        answers = _held(state.answer, Series(asked, answers), times) if self.lead is None else answers
        return answers, Series(moments, features), task, Vigil(awareness, answers[-1:].copy(), state.alert)

    @cached_property
    def _fresh(self) -> Vigil:
        return Vigil(Awareness(), softmax(np.zeros((1, len(self.classes)), np.float32)), np.array([NOTHING_SOON]))

    def columns(self, outlook: Outlook) -> dict[str, Array]:
        """An outlook as users get it. Where nothing is announced, `alert` is None."""
        return {
            "now": self._names[0][outlook.now.argmax(axis=1)],
            "now_probability": outlook.now.max(axis=1),
            "next": self._names[1][outlook.next.argmax(axis=1)],
            "next_probability": outlook.next.max(axis=1),
            **{
                f"within_{horizon:g}s": chances
                for horizon, chances in zip(self.horizons, outlook.within.T, strict=True)
            },
            "alert": self._names[1][outlook.alert],
        }

    @cached_property
    def _names(self) -> tuple[Array, Array]:
        return np.array([*self.perception.history.activities, UNKNOWN], object), np.array([*self.classes, None], object)

    def task_scores(self, features: Array, members: Array | None = None) -> Array:
        """The calibrated logits of the task's answer; `members` is as for `Committee.scores`."""
        [scores], votes = self.network.scores(features, members), self.forest.probabilities(features, members)
        return self.sharpness[0] * with_trees(scores, votes, self.weights[0])

    def outlook(self, features: Array, task: Array, members: Array | None = None) -> tuple[Array, Array, Array, Array]:
        """`now`, `next` and `within`, and each class's chance of starting within the alerts' horizon."""
        now, following, when = self.lookout.scores(features, members)
        heads = zip(self.sharpness[1:], (now, with_task(following, task, self.weights[1]), when), strict=True)
        now, following, when = (softmax(sharpness * scores) for sharpness, scores in heads)
        within = np.minimum(when[:, :-1].cumsum(axis=1), 1)
        soon = within[:, self.horizons.index(self.alerts.horizon), None]
        # The task's answer is the surer one, if it is about the same start.
        imminent = self.lead is not None and self.lead <= self.alerts.horizon
        return now, following, within, soon * (softmax(task) if imminent else following)
