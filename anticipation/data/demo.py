"""A small generated corpus in the users' format. It shows that the code runs, and says nothing about people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from anticipation.core import Array, Seconds, Times
from anticipation.data.generated import generate_once, write_table
from anticipation.data.manifest import MANIFEST_NAME
from anticipation.data.video import write_video

FRAME_RATE, ACCELERATION_RATE, PULSE_RATE = 10, 30, 0.2
WIDTH, HEIGHT = 128, 96
REPEATS = 2
MISLEADING = {"video": 0.25, "acceleration": 0.45, "heart_rate": 0.5}
"""How often a modality's cue in a gap is that of an activity drawn at random. Each is misled on its own."""


@dataclass(frozen=True, slots=True)
class _Manner:
    """How an activity looks and feels.

    Attributes:
        motif: The shape that comes into view.
        colour: The motif's, in RGB.
        cadence: Of the body's movement, in Hz.
        vigour: The movement's amplitude, in g.
        lean: Of the trunk, in radians.
        effort: Beats per minute above rest.
    """

    motif: str
    colour: tuple[int, int, int]
    cadence: float
    vigour: float
    lean: float
    effort: float


ACTIVITIES = {
    "bicycling": _Manner("wheels", (30, 30, 40), 1.3, 0.25, 0.6, 45),
    "food_preparation": _Manner("plates", (245, 240, 225), 3.2, 0.10, 0.35, 12),
    "playing_with_children": _Manner("blocks", (235, 60, 50), 2.6, 0.45, 0.3, 35),
    "shopping": _Manner("shelves", (240, 180, 40), 1.1, 0.14, 0.15, 15),
    "sitting_tasks": _Manner("screen", (70, 140, 240), 4.0, 0.03, -0.1, 0),
    "strolling": _Manner("trees", (40, 140, 50), 1.5, 0.20, 0.0, 18),
    "talking_sitting": _Manner("faces", (225, 165, 125), 0.7, 0.05, -0.35, 4),
    "talking_standing": _Manner("figures", (140, 50, 160), 0.8, 0.08, 0.0, 8),
    "walking": _Manner("crossing", (235, 235, 235), 2.0, 0.35, 0.1, 26),
}


@dataclass(frozen=True, slots=True)
class _Episode:
    """An unlabelled gap from `begin` to `onset`, and then an activity until `end`."""

    begin: Seconds
    onset: Seconds
    end: Seconds
    activity: str


def generate_demo(folder: Path, people: int = 6, seed: int = 0) -> Path:
    """Write one recording per person into `folder`, unless that has been done, and return the manifest."""

    def write(root: Path) -> None:
        rows = [_write_recording(root, person, seed) for person in range(1, people + 1)]
        write_table(root / MANIFEST_NAME, list(rows[0]), [row.values() for row in rows])

    generate_once(folder, __doc__, write)
    return folder / MANIFEST_NAME


def _write_recording(root: Path, person: int, seed: int) -> dict[str, str]:
    random = np.random.default_rng([seed, person])
    name = f"day{person:02d}"
    files = {kind: f"{name}/{kind}.csv" for kind in ("labels", "acceleration", "heart_rate")}
    files["video"] = f"{name}/video.mp4"
    (root / name).mkdir()

    episodes = _schedule(random)
    labels = [(f"{episode.onset:.2f}", f"{episode.end:.2f}", episode.activity) for episode in episodes]
    write_table(root / files["labels"], ["start", "end", "activity"], labels)
    rows = [[f"{value:.4f}" for value in row] for row in _acceleration(episodes, random).tolist()]
    write_table(root / files["acceleration"], ["time", "x [g]", "y [g]", "z [g]"], rows)
    write_table(root / files["heart_rate"], ["time", "bpm"], _heart_rate(episodes, random).astype(int).tolist())
    write_video(root / files["video"], _frames(episodes, random), FRAME_RATE)

    started_at = datetime(2026, 3, 1, 7) + timedelta(days=person, minutes=int(random.integers(13 * 60)))
    return {"recording": name, "subject": f"person{person:02d}", "started_at": str(started_at), **files}


def _schedule(random: Generator) -> list[_Episode]:
    episodes, begin = [], 0.0
    for activity in random.permutation(list(ACTIVITIES) * REPEATS):
        onset = round(begin + random.uniform(4.6, 5.6), 2)
        episodes.append(_Episode(begin, onset, round(onset + random.uniform(2.4, 3.2), 2), str(activity)))
        begin = episodes[-1].end
    return episodes


def _phases(
    episodes: Sequence[_Episode], modality: str, rate: float, random: Generator
) -> Iterator[tuple[Times, _Manner, Array]]:
    """Yield each gap and each activity: its sample times, what it hints at or shows, and how strongly (0 to 1)."""
    times = np.arange(int(episodes[-1].end * rate) + 1) / rate
    for episode in episodes:
        misled = random.random() < MISLEADING[modality]
        hinted = str(random.choice(list(ACTIVITIES))) if misled else episode.activity
        gap = times[(times >= episode.begin) & (times < episode.onset)]
        yield gap, ACTIVITIES[hinted], np.interp(gap, [episode.begin, episode.onset], [0, random.uniform(0.6, 0.9)])
        active = times[(times >= episode.onset) & (times < episode.end)]
        yield active, ACTIVITIES[episode.activity], np.ones(len(active))


def _acceleration(episodes: Sequence[_Episode], random: Generator) -> Array:
    """Rows of time, x, y and z, in g, from a sensor on the chest."""
    pace, build, tilt = random.uniform(0.9, 1.1), random.uniform(0.8, 1.25), random.normal(0, 0.08)
    parts = []
    for times, manner, strength in _phases(episodes, "acceleration", ACCELERATION_RATE, random):
        lean = tilt + strength * (manner.lean + random.normal(0, 0.08))
        angle = 2 * np.pi * manner.cadence * pace * times + random.uniform(0, 2 * np.pi)
        swing = strength * manner.vigour * build * random.uniform(0.8, 1.2)
        x = 0.4 * swing * np.sin(angle / 2)
        y = np.cos(lean) + swing * (np.sin(angle) + 0.3 * np.sin(2 * angle))
        z = np.sin(lean) + 0.5 * swing * np.cos(angle)
        parts.append(np.column_stack([times, np.column_stack([x, y, z]) + random.normal(0, 0.04, (len(times), 3))]))
    return np.concatenate(parts)


def _heart_rate(episodes: Sequence[_Episode], random: Generator) -> Array:
    """Rows of time and beats per minute. The pulse lags behind the effort."""
    rest = pulse = random.uniform(58, 78)
    rows = []
    for times, manner, strength in _phases(episodes, "heart_rate", PULSE_RATE, random):
        for time, share in zip(times, strength, strict=True):
            pulse += 0.7 * (rest + share * manner.effort - pulse)
            rows.append((time, pulse + random.normal(0, 2)))
    return np.rint(rows)


def _frames(episodes: Sequence[_Episode], random: Generator) -> Iterator[Array]:
    """The view from a chest camera: a cluttered room, in which the motif grows as the wearer nears it."""
    wall, floor = random.uniform(120, 190, 3), random.uniform(70, 130, 3)
    for phase, (times, manner, strength) in enumerate(_phases(episodes, "video", FRAME_RATE, random)):
        if phase % 2 == 0:
            room = _room(wall, floor, random)
            centre = np.array([WIDTH, HEIGHT]) * random.uniform(0.42, 0.58, 2)
        colour = np.clip(manner.colour + random.normal(0, 15, 3), 0, 255).tolist()
        for time, share in zip(times, strength, strict=True):
            frame = room.copy()
            _draw(frame, manner.motif, colour, centre, 8 + 40 * share)
            bob = round(12 * share * manner.vigour * np.sin(2 * np.pi * manner.cadence * time))
            sway = round(3 * np.sin(1.3 * time))
            yield cv2.warpAffine(
                frame,
                np.array([[1.0, 0, sway], [0, 1, bob]]),
                (WIDTH, HEIGHT),
                flags=cv2.INTER_NEAREST,
                borderMode=cv2.BORDER_REPLICATE,
            )


def _room(wall: Array, floor: Array, random: Generator) -> Array:
    room = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    horizon = random.integers(HEIGHT // 2, 3 * HEIGHT // 4)
    light = random.uniform(0.8, 1.15)
    room[:horizon], room[horizon:] = light * wall, light * floor
    for _ in range(4):
        left, width, height = random.integers(WIDTH), *random.integers(8, 28, 2)
        room[horizon - height : horizon + 3, left : left + width] = light * wall * random.uniform(0.6, 1.1, 3)
    return room


_DARK = (35, 30, 30)
_Part = tuple[str, float, float, float, float, tuple[int, int, int] | None]
_MOTIFS: dict[str, list[_Part]] = {
    "wheels": [*[("ring", x, 0.25, 0.42, 0.42, None) for x in (-0.55, 0.55)], ("box", 0, -0.2, 0.55, 0.05, None)],
    "plates": [("disc", 0, 0, 0.9, 0.6, None), ("disc", 0, 0, 0.45, 0.3, (200, 110, 40))],
    "blocks": [("box", x, y, 0.24, 0.24, None) for x, y in [(-0.6, 0.55), (0, 0.55), (0.6, 0.55), (-0.3, 0), (0.3, 0)]],
    "shelves": [("box", x, y, 0.13, 0.2, None) for x in (-0.8, -0.4, 0, 0.4, 0.8) for y in (-0.55, 0, 0.55)],
    "screen": [("box", 0, 0, 0.9, 0.6, _DARK), ("box", 0, 0, 0.8, 0.5, None), ("box", 0, 0.7, 0.15, 0.15, _DARK)],
    "trees": [
        *[("box", x, 0.45, 0.07, 0.4, (90, 60, 30)) for x in (-0.55, 0.55)],
        *[("disc", x, -0.25, 0.42, 0.55, None) for x in (-0.55, 0.55)],
    ],
    "faces": [
        ("disc", 0, 0, 0.6, 0.78, None),
        *[("disc", x, -0.2, 0.09, 0.09, _DARK) for x in (-0.25, 0.25)],
        ("disc", 0, 0.38, 0.25, 0.08, _DARK),
    ],
    "figures": [
        *[("box", x, 0.25, 0.2, 0.65, None) for x in (-0.45, 0.45)],
        *[("disc", x, -0.62, 0.18, 0.2, (225, 165, 125)) for x in (-0.45, 0.45)],
    ],
    "crossing": [("box", 0, y, 0.75 + 0.35 * y, 0.08, None) for y in (-0.5, -0.15, 0.2, 0.55, 0.9)],
}
"""Each part is a shape, its centre and half sides in units of the motif's radius, and a colour if it has its own."""


def _draw(frame: Array, motif: str, colour: Sequence[float], centre: Array, radius: float) -> None:
    for shape, right, down, half_width, half_height, own_colour in _MOTIFS[motif]:
        x, y = round(centre[0] + right * radius), round(centre[1] + down * radius)
        across, up = round(half_width * radius), round(half_height * radius)
        if shape == "box":
            cv2.rectangle(frame, (x - across, y - up), (x + across, y + up), own_colour or colour, cv2.FILLED)
        else:
            cv2.ellipse(frame, (x, y), (across, up), 0, 0, 360, own_colour or colour, 2 if shape == "ring" else -1)
