"""A generated room after Kataoka's daily-living data. It shows that the chain runs, and says nothing about people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from anticipation.core import Array, Interval
from anticipation.data.generated import generate_once, write_table
from anticipation.data.manifest import MANIFEST_NAME
from anticipation.data.video import write_video

FRAME_RATE, WIDTH, HEIGHT = 10, 128, 96
HABITS = {8: "meal", 14: "pc", 21: "read"}
"""What usually follows sitting down, by the hour at which a recording begins."""

BOOK_SHARE = 0.25
"""How often the figure bends to the box of books on its way, and then usually reads, whatever the hour."""

WHIM_SHARE = 0.15
"""How often what follows is drawn at random instead."""

VISITS = 3

_DOOR, _SHELF, _CHAIR = 8, 48, 82
_FLOOR, _TABLE_TOP = 86, 60
_SKIN, _DARK, _WOOD, _WHITE = (225, 170, 130), (40, 40, 50), (130, 85, 45), (245, 245, 240)


@dataclass(frozen=True, slots=True)
class _Person:
    """The colours, in RGB, and the steps per second of one figure."""

    shirt: Sequence[int]
    trousers: Sequence[int]
    pace: float


def generate_daily_demo(folder: Path, people: int = 6) -> Path:
    """Write three recordings per person into `folder`, unless that has been done, and return the manifest.

    The last third of the people are held out.
    """
    generate_once(folder, __doc__, lambda root: _write_people(root, people))
    return folder / MANIFEST_NAME


def _write_people(root: Path, people: int) -> None:
    recordings, labels = [], []
    for number in range(1, people + 1):
        random, subject = np.random.default_rng([0, number]), f"person{number:02d}"
        shirt, trousers = random.integers([[40], [20]], [[220], [90]], (2, 3)).tolist()
        person = _Person(shirt, trousers, random.uniform(1.5, 1.9))
        fold = "test" if 3 * number > 2 * people else "train"
        for hour, habit in HABITS.items():
            name, intervals = f"{subject}-{hour:02d}h", _schedule(habit, random)
            write_video(root / f"{name}.mp4", _frames(intervals, person, random), FRAME_RATE)
            start = datetime(2026, 3, 1, hour) + timedelta(days=number, minutes=int(random.integers(60)))
            recordings.append((name, subject, fold, start, "labels.csv", f"{name}.mp4"))
            labels += [(name, f"{each.start:.1f}", f"{each.end:.1f}", each.activity) for each in intervals]
    write_table(root / MANIFEST_NAME, ["recording", "subject", "fold", "started_at", "labels", "video"], recordings)
    write_table(root / "labels.csv", ["recording", "start", "end", "activity"], labels)


def _schedule(habit: str, random: Generator) -> list[Interval]:
    intervals, time = [], 0.0
    for _ in range(VISITS):
        pause, target = ("bend", "read") if random.random() < BOOK_SHARE else ("stand", habit)
        if random.random() < WHIM_SHARE:
            target = str(random.choice(list(HABITS.values())))
        for activity in ("walk", pause, "sit", target):
            end = round(time + random.uniform(*(3.5, 5.0) if activity == "sit" else (2.5, 3.5)), 1)
            intervals.append(Interval(time, end, activity))
            time = end
    return intervals


def _frames(intervals: Sequence[Interval], person: _Person, random: Generator) -> Iterator[Array]:
    room = _room(random)
    for interval in intervals:
        for number in range(round(interval.start * FRAME_RATE), round(interval.end * FRAME_RATE)):
            elapsed = number / FRAME_RATE - interval.start
            frame = room.copy()
            _draw_figure(frame, person, interval.activity, elapsed, elapsed / (interval.end - interval.start))
            yield frame


def _room(random: Generator) -> Array:
    room = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    light = random.uniform(0.85, 1.1)
    room[:72], room[72:] = light * np.array([200, 195, 175]), light * np.array([150, 130, 105])
    cv2.rectangle(room, (66, 10), (92, 30), (150, 190, 230), cv2.FILLED)
    cv2.rectangle(room, (_SHELF + 12, 74), (_SHELF + 22, _FLOOR), (90, 130, 90), cv2.FILLED)
    table = [(96, _TABLE_TOP, 124, _TABLE_TOP), (99, _TABLE_TOP, 99, _FLOOR), (121, _TABLE_TOP, 121, _FLOOR)]
    chair = [
        (_CHAIR - 6, 52, _CHAIR - 6, _FLOOR),
        (_CHAIR - 6, 72, _CHAIR + 6, 72),
        (_CHAIR + 6, 72, _CHAIR + 6, _FLOOR),
    ]
    for x, y, other_x, other_y in table + chair:
        cv2.line(room, (x, y), (other_x, other_y), _WOOD, 2)
    return room


def _draw_figure(frame: Array, person: _Person, activity: str, elapsed: float, progress: float) -> None:
    """A figure that faces right. Angles are in radians from straight down, and positive ones point forward."""
    beat = np.sin(np.pi * person.pace * elapsed)
    hip, lean, thighs, arm = np.array([_SHELF, _FLOOR - 28.0]), 0.0, (0.05, -0.05), (0.1, 0.2)
    if activity == "walk":
        hip[0], thighs, arm = (
            _DOOR + (_SHELF - _DOOR) * progress,
            (0.55 * beat, -0.55 * beat),
            (-0.5 * beat, 0.4 - 0.5 * beat),
        )
    elif activity == "bend":
        lean, arm = 1.4 * min(1, 0.3 + 2 * elapsed), (0.2 + 0.2 * beat, 0.3 + 0.3 * beat)
    elif activity != "stand":
        hip, thighs = np.array([_CHAIR, _FLOOR - 17.0]), (1.4, 1.5)
        arm = {
            "sit": (0.2, 1.0),
            "read": (0.7, 2.3),
            "meal": (0.9, 2.3 + 0.7 * beat),
            "pc": (1.2, 1.6 + 0.2 * beat),
        }[activity]

    def limb(start: Array, angle: float, length: float, colour: Sequence[int], width: int) -> Array:
        end = start + length * np.array([np.sin(angle), np.cos(angle)])
        cv2.line(
            frame, np.rint(start).astype(int).tolist(), np.rint(end).astype(int).tolist(), colour, width, cv2.LINE_AA
        )
        return end

    for thigh in thighs:
        limb(limb(hip, thigh, 14, person.trousers, 5), thigh if abs(thigh) < 1 else 0, 14, person.trousers, 4)
    shoulder = limb(hip, np.pi - lean, 22, person.shirt, 9)
    limb(shoulder + 9 * np.array([np.sin(lean), -np.cos(lean)]), np.pi - lean, 1, _SKIN, 10)
    hand = limb(limb(shoulder, arm[0], 11, person.shirt, 4), arm[1], 11, _SKIN, 3)
    if activity == "read":
        limb(hand, 2.7, 13, (200, 40, 40), 7)
    elif activity == "meal":
        cv2.ellipse(frame, (106, _TABLE_TOP - 6), (10, 5), 0, 0, 180, _WHITE, cv2.FILLED)
    elif activity == "pc":
        cv2.rectangle(frame, (106, _TABLE_TOP - 22), (124, _TABLE_TOP - 3), _DARK, cv2.FILLED)
        cv2.rectangle(frame, (108, _TABLE_TOP - 20), (122, _TABLE_TOP - 7), (70, 140, 240), cv2.FILLED)
