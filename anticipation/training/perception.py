"""Fitting what the forecaster perceives with: each stream's scaling and recognizer, and the scales of time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, hstack
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from anticipation.core import Array, Seconds, Series, Times
from anticipation.features.given import CLOCK, DIARY
from anticipation.features.store import FeatureStore
from anticipation.predictors.committee import Committee
from anticipation.predictors.history import History
from anticipation.predictors.perception import Perception
from anticipation.predictors.scaling import fit_scaler
from anticipation.predictors.senses import Sense
from anticipation.training.committee import UNUSABLE, Lesson, Schooling, epoch_steps, fit_committee, unreported
from anticipation.training.courses import Course
from anticipation.training.method import FitContext

MOST_GROUPS = 64
_SCALES, _FASTEST = 5, 0.3
_WIDEST_UNPROJECTED = 64
_SAMPLED_ROWS, _SAMPLED_VALUES = 10_000, 20_000_000
_MOST_MOMENTS, _MOST_VALUES = 60_000, 150_000_000
_HINDSIGHT_STEPS = 4
_ROWS_AT_ONCE = 1 << 14


def fit_perception(store: FeatureStore, courses: Sequence[Course], context: FitContext) -> Perception:
    """Fit to our stretches of these recordings, which are read one at a time."""
    random, history = np.random.default_rng(context.seed), _fit_history(courses, context.seed)
    step = float(2 ** np.clip(np.round(np.log2(history.pace / 32)), -2, 3))
    examples = sum(len(course.rows) for course in courses)
    scales = np.geomspace(_FASTEST, max(6 * history.pace, 16 * _FASTEST), _SCALES)
    components = int(np.clip(examples // 20, 32, 192))
    senses = {name: _fit_sense(pairs, scales, components) for name, pairs in _row_pairs(store, courses, random).items()}
    clocked = any(course.recording.started_at for course in courses)
    perception = Perception(senses, {}, history, step, clocked)
    if DIARY in store.sources or not senses:
        return perception
    recognizers = {
        name: _fit_recognizer(lesson, history, examples, unreported(context), f"recognizer-{number}")
        for number, (name, lesson) in enumerate(_recognition_lessons(store, courses, perception, random))
    }
    return replace(perception, senses={name: senses[name] for name in recognizers}, recognizers=recognizers)


def _fit_history(courses: Sequence[Course], seed: int) -> History:
    diaries = [course.intervals() for course in courses]
    activities = sorted({entry.activity for entries in diaries for entry in entries})
    spacings = np.concatenate([np.diff([0, *(entry.start for entry in entries)]) for entries in diaries])
    pace = float(np.median(spacings[spacings > 0])) if (spacings > 0).any() else 1.0
    if len(activities) <= MOST_GROUPS:
        return History(tuple(activities) or ("",), np.arange(len(activities) or 1), pace)
    # Activities share a group if much the same precedes and follows them.
    numbers = {name: number for number, name in enumerate(activities)}
    sequence = np.array([numbers[entry.activity] for entries in diaries for entry in entries])
    counts = coo_array((np.ones(len(sequence) - 1), (sequence[:-1], sequence[1:])), (len(activities),) * 2).tocsr()
    axes, lengths, _ = randomized_svd(normalize(hstack([counts, counts.T]).sqrt()), MOST_GROUPS // 2, random_state=seed)
    clusters = KMeans(MOST_GROUPS, random_state=seed).fit_predict(axes * lengths, sample_weight=np.bincount(sequence))
    return History(tuple(activities), np.unique(clusters, return_inverse=True)[1], pace)


def _row_pairs(
    store: FeatureStore, courses: Sequence[Course], random: np.random.Generator
) -> dict[str, list[tuple[Array, Array, Array]]]:
    """For each stream, from each course: some rows, the row before each, and the seconds between the two."""
    pairs = defaultdict(list)
    for course in courses:
        for name, track in store.tracks(course.recording.id).items():
            if name not in (CLOCK, DIARY) and len(ours := np.flatnonzero(course.owns(track.times))):
                most = min(_SAMPLED_ROWS, _SAMPLED_VALUES // track.values.shape[1]) // len(courses) + 1
                rows = random.choice(ours, min(most, len(ours)), replace=False)
                before = np.maximum(rows - 1, 0)
                pairs[name].append((track.values[rows], track.values[before], track.times[rows] - track.times[before]))
    return {name: pairs[name] for name in store.sources if name in pairs}


def _fit_sense(pairs: Sequence[tuple[Array, Array, Array]], scales: Array, components: int) -> Sense:
    rows, before, spacings = map(np.concatenate, zip(*pairs, strict=True))
    scaler = fit_scaler(rows, [rows.shape[1]])
    hold = max(3 * float(np.median(spacings)), 0.5)
    sense = Sense(scaler.mean, scaler.inverse_deviation, None, np.zeros_like(scaler.mean), scales, hold)
    if rows.shape[1] > max(_WIDEST_UNPROJECTED, components):
        encoded = sense.encode(rows)
        _, lengths, axes = randomized_svd(encoded - encoded.mean(axis=0), components, random_state=0)
        # Half whitened: small components are heard, but noise is not made as loud as the signal.
        projection = axes.T / np.sqrt(lengths + 1e-3 * lengths[0] + 1e-9)
        projection *= encoded.std() / ((encoded @ projection).std() or 1)
        sense = replace(sense, projection=projection.astype(np.float64), usual_change=np.zeros(projection.shape[1]))
    return replace(sense, usual_change=np.abs(sense.encode(rows) - sense.encode(before)).mean(axis=0))


def _recalled(sense: Sense, track: Series, times: Times) -> tuple[Array, Array]:
    """`Sense.recall` along a whole track, a bounded number of rows at a time."""
    parts, trace, done, used = [], None, 0, 0
    for until in [*track.times[_ROWS_AT_ONCE::_ROWS_AT_ONCE], np.inf]:
        reached, taken = int(np.searchsorted(times, until, side="right")), track.count_until(until)
        features, overdue, trace = sense.recall(track[used:taken], np.append(times[done:reached], until), trace)
        parts.append((features[:-1].astype(np.float16), overdue[:-1]))
        done, used = reached, taken
    features, overdue = map(np.concatenate, zip(*parts, strict=True))
    return features, overdue


def _recognition_lessons(
    store: FeatureStore, courses: Sequence[Course], perception: Perception, random: np.random.Generator
) -> Iterator[tuple[str, Lesson]]:
    history, seconds = perception.history, sum(course.seconds for course in courses)
    groups = dict(zip(history.activities, history.groups.tolist(), strict=True))
    most = min(_MOST_MOMENTS, _MOST_VALUES // perception.widths[0])
    spacing: Seconds = max(perception.step, seconds / most)
    parts = defaultdict(list)
    for course in courses:
        times, tracks = course.sample(course.seconds / spacing, random), store.tracks(course.recording.id)
        delays = 0, _HINDSIGHT_STEPS * perception.step
        labels = np.column_stack([course.current(times - delay, groups, history.unknown) for delay in delays])
        for name in perception.senses.keys() & tracks.keys():
            features, overdue = _recalled(perception.senses[name], tracks[name], times)
            usable = (overdue < perception.step) & (labels[:, 0] != UNUSABLE)
            parts[name].append((features[usable], labels[usable], course.fold(times)[usable]))
    for name in perception.senses:
        features, labels, folds = map(np.concatenate, zip(*parts.pop(name), strict=True))
        if len(labels):
            # Short activities would otherwise drown among the long ones.
            weights = np.bincount(labels[:, 0])[labels[:, 0]] ** -0.5
            yield name, Lesson(features, labels, folds, weights, np.ones(len(labels), bool))


def _fit_recognizer(lesson: Lesson, history: History, examples: int, context: FitContext, name: str) -> Committee:
    schooling = Schooling((128,), min(max(epoch_steps(examples), 10), 150), noise=0.2, dropout=0.15, learning_rate=3e-3)
    deviations = lesson.features[:: len(lesson.features) // _SAMPLED_ROWS + 1].std(axis=0, dtype=np.float32)
    return fit_committee(lesson, [history.unknown + 1] * 2, 1 / np.maximum(deviations, 0.2), schooling, context, name)[
        0
    ]
