"""Dividing examples into folds that share no person, recording or stretch of time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from anticipation.core import Array, Example, InputError, Recording
from anticipation.data.examples import Task

logger = logging.getLogger(__name__)

SplitName = Literal["auto", "subject", "recording", "time", "random", "none"]

_FOLDS = 5
_TRAINING_PERCENT = 70
_PAPER_TEST_SHARE = 60 / 309


@dataclass(frozen=True)
class Fold:
    """The positions of the examples to train on, and of those that are held out."""

    name: str
    train: Array
    test: Array

    def learnable(self, labels: Array) -> Array:
        """The held-out positions whose label also occurs in training."""
        return self.test[np.isin(labels[self.test], labels[self.train])]


@dataclass(frozen=True)
class Split:
    """Folds, and the independent unit (subject, recording or example) that each example belongs to."""

    name: str
    folds: tuple[Fold, ...]
    unit: str
    groups: Array


def _group_folds(groups: Array, seed: int = 0) -> list[Fold]:
    names, numbers = np.unique(groups, return_inverse=True)
    # Shuffled, because names often cycle through the activities, and a fold would then hold just one.
    assigned = (np.random.default_rng(seed).permutation(len(names)) % _FOLDS)[numbers]
    return [_holding_out(str(fold + 1), assigned == fold) for fold in range(min(_FOLDS, len(names)))]


def _holding_out(name: str, held_out: Array) -> Fold:
    return Fold(name, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _owners(examples: Sequence[Example], recordings: Sequence[Recording]) -> list[Recording]:
    by_id = {recording.id: recording for recording in recordings}
    return [by_id[example.recording] for example in examples]


def _units(owners: Sequence[Recording]) -> dict[str, Array]:
    """The ways to group the examples that give at least two groups, the most independent first."""
    units: dict[str, list[str | None]] = {
        "subject": [owner.subject for owner in owners],
        "recording": [owner.id for owner in owners],
    }
    return {unit: np.array(names) for unit, names in units.items() if None not in names and len(set(names)) > 1}


def _require_all_or_none(owners: Sequence[Recording], column: str) -> bool:
    lacking = [owner.id for owner in owners if getattr(owner, column) is None]
    if lacking and len(lacking) < len(owners):
        raise InputError(f"Recording {lacking[0]!r} has no {column}, but others do. Fill it in, or set split=.")
    return not lacking


def make_split(
    name: SplitName, examples: Sequence[Example], recordings: Sequence[Recording], task: Task, seed: int
) -> Split:
    """Divide the examples. Only `random` depends on the seed, so runs with other seeds can be compared in pairs."""
    owners = _owners(examples, recordings)
    units = _units(owners)
    used: str = name
    if name == "auto" and _require_all_or_none(owners, "fold"):
        used = "manifest"
    elif name == "auto":
        _require_all_or_none(owners, "subject")
        used = next(iter(units), "time")
    if used == "manifest":
        folds = _manifest_folds(owners)
    elif used in ("subject", "recording"):
        if used not in units:
            raise InputError(f"split={used} needs at least two {used}s with examples, each named in the manifest.")
        folds = _group_folds(units[used])
    elif used == "time":
        later = [task.anchor(example) >= _turning_point(owner) for example, owner in zip(examples, owners, strict=True)]
        folds = [_holding_out("later", np.array(later))]
    elif used == "random":
        places = np.random.default_rng(seed).permutation(len(examples))
        folds = [_holding_out("random", places < round(_PAPER_TEST_SHARE * len(examples)))]
    else:
        folds = []
    for fold in folds:
        activities = len({examples[row].label for row in fold.train})
        if activities < 2 or not len(fold.test):
            raise InputError(
                f"Too few examples: fold {fold.name!r} of the {used} split holds out {len(fold.test)} and trains on "
                f"{len(fold.train)}, with {activities} different answers. Choose another split=, or label more."
            )
    unit, groups = next(iter(units.items()), ("example", np.arange(len(examples)).astype(str)))
    return Split(used, tuple(folds), unit, groups)


def _turning_point(recording: Recording) -> float:
    return recording.intervals[len(recording.intervals) * _TRAINING_PERCENT // 100].start


def _manifest_folds(owners: Sequence[Recording]) -> list[Fold]:
    assigned = np.array([owner.fold for owner in owners])
    names = sorted(name for name in set(assigned.tolist()) if name.casefold() != "train")
    if not names:
        raise InputError("Every recording with examples has the fold `train`. Hold some out, or set split=.")
    places = {(owner.subject, owner.fold) for owner in owners if owner.subject is not None}
    if len(places) > len({subject for subject, _ in places}) > 1:
        logger.warning("The data set's folds share subjects, so scores will not hold for new people.")
    return [_holding_out(name, assigned == name) for name in names]


def inner_folds(examples: Sequence[Example], recordings: Sequence[Recording], seed: int) -> list[Fold]:
    """Up to five folds of training examples for every choice that is made while fitting.

    They are whole subjects, else whole recordings, else consecutive stretches of the one recording.
    """
    stretches = np.arange(len(examples)) * _FOLDS // len(examples)
    labels = np.array([example.label for example in examples])
    for groups in (*_units(_owners(examples, recordings)).values(), stretches):
        # A fold is of no use unless some of its activities can be learnt from the others.
        folds = [
            fold
            for fold in _group_folds(groups, seed)
            if len(set(labels[fold.train])) > 1 and len(fold.learnable(labels))
        ]
        if folds:
            return folds
    raise InputError(f"Too few examples: the {len(examples)} to train on cannot be divided again. Label more.")
