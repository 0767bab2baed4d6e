"""A generated data set of EPIC-KITCHENS-100's size and layout. Scores on it show only that the code runs."""

import argparse
from pathlib import Path

import numpy as np

from anticipation.core import Array
from anticipation.data.generated import generate_once, write_table

VERBS, NOUNS, ACTIONS = 97, 300, 4100
RATE, WIDTH = 4, 1024
# Videos, segments and hours.
SIZES = {"train": (495, 67_217, 74.7), "validation": (138, 9_668, 13.2)}
PARTICIPANTS = [f"P{number:02d}" for number in range(1, 35)]
UNSEEN = ["P18", "P32"]

_COLUMNS = [
    *("narration_id", "participant_id", "video_id", "narration_timestamp", "start_timestamp", "stop_timestamp"),
    *("start_frame", "stop_frame", "narration", "verb", "verb_class", "noun", "noun_class"),
    *("all_nouns", "all_noun_classes"),
]
_FRAME_RATE = 60
_HEAD_SHARE = 0.8
_HABIT = 0.4
_HINT_SECONDS = 2.5
_SIGNAL = 0.06
_NOISE_ROWS = 4096


def _long_tail(count: int, power: float) -> Array:
    weights = (np.arange(count) + 6.0) ** -power
    return weights / weights.sum()


class _Kitchen:
    """The made-up regularities that all videos share."""

    def __init__(self, random: np.random.Generator, width: int) -> None:
        self._random = random
        pairs = np.outer(_long_tail(VERBS, 2.2), _long_tail(NOUNS, 1.4)).ravel()
        self.verbs, self.nouns = np.divmod(random.choice(len(pairs), ACTIONS, replace=False, p=pairs), NOUNS)
        self.shares = _long_tail(ACTIONS, 1.08)
        self._successors = random.choice(ACTIONS, (ACTIONS, 2), p=self.shares)
        self._verb_looks, self._noun_looks = (
            _SIGNAL * random.standard_normal((count, width), np.float32) for count in (VERBS, NOUNS)
        )
        # Two rows of a small stock make a row of noise, several times faster than drawing it.
        self._noise = random.standard_normal((_NOISE_ROWS, width), np.float32) * np.float32(0.5**0.5)

    def segments(self, count: int, duration: float) -> tuple[Array, Array, Array]:
        """Starts, stops and actions. Segments overlap, and an action is often one of two that follow the last."""
        random = self._random
        actions = random.choice(ACTIONS, count, p=self.shares)
        for row in 1 + np.flatnonzero(random.random(count - 1) < _HABIT):
            actions[row] = self._successors[actions[row - 1], random.integers(2)]
        starts = np.sort(random.uniform(0, duration - 1, count)).round(2)
        return starts, np.minimum(starts + 0.2 + random.lognormal(0.5, 0.9, count), duration).round(2), actions

    def features(self, times: Array, starts: Array, stops: Array, actions: Array) -> Array:
        """Noise, with a trace of each action while it lasts and of its noun shortly before."""
        first, second = self._random.integers(_NOISE_ROWS, size=(2, len(times)))
        values = self._noise[first]
        values += self._noise[second]
        edges = np.searchsorted(times, np.column_stack([starts - _HINT_SECONDS, starts, stops]))
        for (hint, start, stop), action in zip(edges, actions, strict=True):
            values[hint:stop] += self._noun_looks[self.nouns[action]]
            values[start:stop] += self._verb_looks[self.verbs[action]]
        return values.astype(np.float16)


def write_corpus(folder: Path, fraction: float = 1.0, width: int = WIDTH) -> None:
    """Write the annotation files and `features/rgb/`, with this fraction of the videos, segments and hours."""
    generate_once(folder, __doc__, lambda root: _write_files(root, fraction, width))


def _write_files(root: Path, fraction: float, width: int) -> None:
    random = np.random.default_rng(0)
    kitchen = _Kitchen(random, width)
    (root / "features" / "rgb").mkdir(parents=True)
    write_table(root / "EPIC_100_unseen_participant_ids_validation.csv", ["participant_id"], zip(UNSEEN))
    for kind, count, parts in (("verb", VERBS, kitchen.verbs), ("noun", NOUNS, kitchen.nouns)):
        classes = ((number, f"{kind}{number}", [f"{kind}{number}"], kind) for number in range(count))
        write_table(root / f"EPIC_100_{kind}_classes.csv", ["id", "key", "instances", "category"], classes)
        shares = np.bincount(parts, kitchen.shares, count)
        order = np.argsort(-shares)
        tail = order[np.searchsorted(np.cumsum(shares[order]), _HEAD_SHARE) + 1 :]
        write_table(root / f"EPIC_100_tail_{kind}s.csv", [kind], zip(np.sort(tail)))
    trained = [name for name in PARTICIPANTS if name not in UNSEEN]
    number = 0
    for fold, (videos, segments, hours) in SIZES.items():
        people = trained if fold == "train" else UNSEEN + trained[:-2]
        shares = random.dirichlet(np.full(max(3, round(videos * fraction)), 1.5))
        counts = 1 + random.multinomial(max(round(segments * fraction) - len(shares), 0), shares)
        rows = []
        for position, count in enumerate(counts):
            number += 1
            video = f"{people[position % len(people)]}_{number:02d}"
            duration = 3600 * hours * count / segments
            labels = kitchen.segments(count, duration)
            times = np.arange(duration * RATE) / RATE
            np.savez(root / "features" / "rgb" / video, time=times, values=kitchen.features(times, *labels))
            rows += [_row(kitchen, video, *row) for row in zip(range(count), *labels, strict=True)]
        write_table(root / f"EPIC_100_{fold}.csv", _COLUMNS, rows)


def _row(kitchen: _Kitchen, video: str, number: int, start: float, stop: float, action: int) -> list[object]:
    verb, noun = int(kitchen.verbs[action]), int(kitchen.nouns[action])
    return [
        *(f"{video}_{number}", video.partition("_")[0], video, _stamp(start), _stamp(start), _stamp(stop)),
        *(int(start * _FRAME_RATE), int(stop * _FRAME_RATE), f"verb{verb} noun{noun}"),
        *(f"verb{verb}", verb, f"noun{noun}", noun, [f"noun{noun}"], [noun]),
    ]


def _stamp(seconds: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:05.2f}"


def main() -> None:
    """Write the data set that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the official size, which takes 2.6 GB")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists. Name a new folder.")
    if not 0 < arguments.fraction <= 10:
        parser.error("--fraction must be above 0, and 10 at most.")
    write_corpus(arguments.folder, arguments.fraction)
    print(f"python -m anticipation.train +experiment=forecaster data=epic_kitchens data.root={arguments.folder}")


if __name__ == "__main__":
    main()
