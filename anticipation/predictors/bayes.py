"""Kataoka's predictor: naive Bayes from the entries of a diary to the next activity (Kataoka 2016, section 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numba import njit

from anticipation.core import Array, InputError, Recording, Seconds, Series, Times, Tracks, suggestion
from anticipation.features.given import CLOCK, DIARY, Clock
from anticipation.predictors.attributes import ABSENT, Attributes, Past


@njit(cache=True, nogil=True, error_model="numpy")
def _posterior(log_prior: Array, log_likelihoods: Array, firsts: Array, codes: Array) -> Array:
    classes = len(log_prior)
    probabilities = np.empty((len(codes), classes))
    for row in range(len(codes)):
        scores = probabilities[row]
        for target in range(classes):
            scores[target] = log_prior[target]
        for place in range(len(firsts)):
            if codes[row, place] != ABSENT:
                for target in range(classes):
                    scores[target] += log_likelihoods[firsts[place] + codes[row, place], target]
        best, total = scores.max(), 0.0
        for target in range(classes):
            scores[target] = np.exp(scores[target] - best)
            total += scores[target]
        for target in range(classes):
            scores[target] /= total
    return probabilities


@dataclass(frozen=True)
class NaiveBayes:
    """Categorical naive Bayes. A value that is absent, or that training never saw, is left out of the product.

    Attributes:
        log_prior: Shape (classes,).
        log_likelihoods: Shape (values, classes): the values of the first attribute, then of the second, and so on.
        sizes: How many values each attribute has.
    """

    log_prior: Array
    log_likelihoods: Array
    sizes: Array

    @cached_property
    def _firsts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def probabilities(self, codes: Array) -> Array:
        """Shape (n, classes), for int32 codes of shape (n, attributes), each `ABSENT` or below its size."""
        return _posterior(self.log_prior, self.log_likelihoods, self._firsts, codes)


@dataclass(frozen=True, slots=True)
class Ranking:
    """The targets with their probabilities, likeliest first, and the first of them if it reaches the threshold."""

    candidates: tuple[tuple[str, float], ...]
    decided: str | None


@dataclass(frozen=True, slots=True)
class Memory:
    """The entries up to `until`, boiled down. `codes`, of shape (1, attributes), describe the last of them."""

    until: Seconds
    past: Past | None
    codes: Array


@dataclass(frozen=True)
class BayesPredictor:
    """Answers as each entry starts, and keeps that answer until the next. Before the first it gives the prior.

    Attributes:
        threshold: The probability from which the likeliest target counts as decided.
    """

    classes: tuple[str, ...]
    attributes: Attributes
    bayes: NaiveBayes
    threshold: float

    def __post_init__(self) -> None:
        # The compiled loop checks no bounds.
        sizes, bayes, classes = self.attributes.sizes, self.bayes, len(self.classes)
        shapes = bayes.sizes.tolist(), bayes.log_prior.shape, bayes.log_likelihoods.shape
        if shapes != (sizes, (classes,), (sum(sizes), classes)):
            raise ValueError("its likelihoods do not fit its attributes")

    def past(self, rate: float) -> Seconds:
        """The state holds all that matters of earlier entries."""
        return 0.0

    def predict(self, tracks: Tracks, times: Times, state: Memory | None = None) -> tuple[Array, Memory]:
        """Give the probabilities at each time, and the state."""
        state = state or Memory(-np.inf, None, np.full((1, len(self.attributes.sizes)), ABSENT, np.int32))
        until = float(times.max(initial=state.until))
        starts, codes, past = np.empty(0), state.codes, state.past
        if (diary := tracks.get(DIARY)) and (new := diary[diary.count_until(state.until) : diary.count_until(until)]):
            counted, described, past = self.attributes.describe(new, tracks.get(CLOCK), past)
            starts, codes = counted.times, np.concatenate([codes, described])
        standing = codes[np.searchsorted(starts, times, side="right")]
        return self.bayes.probabilities(standing), Memory(until, past, codes[-1:].copy())

    def rank(self, activities: Sequence[str], at: datetime | None = None, **columns: str) -> Ranking:
        """What follows these activities?

        Args:
            activities: The latest ones, oldest first, so that the last is the current one.
            at: The local clock time at which the current one started.
            columns: Its other cells, such as `place="kitchen"`.
        """
        known = self.attributes.columns
        if "time_since" in self.attributes.names:
            raise InputError("This model needs to know when each activity started. Use its predict or its stream.")
        if stranger := next((name for name in columns if name not in known), None):
            raise InputError(f"The model uses no column {stranger!r}. {suggestion(stranger, known, bool(known))}")
        names = [activities] if isinstance(activities, str) else activities
        rows = np.array([(name, *(columns.get(column, "") for column in known)) for name in names], dtype=object)
        clock = Clock().series(Recording("", started_at=at and at.replace(tzinfo=None)))
        tracks = {DIARY: Series(np.zeros(len(rows)), rows), **({CLOCK: clock} if clock else {})}
        [probabilities], _ = self.predict(tracks, np.zeros(1))
        candidates = tuple(sorted(zip(self.classes, probabilities.tolist(), strict=True), key=lambda pair: -pair[1]))
        return Ranking(candidates, candidates[0][0] if candidates[0][1] >= self.threshold else None)
