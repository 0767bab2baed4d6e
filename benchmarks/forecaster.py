"""The forecaster on HAPT, beside MiniRocket on the same examples and at the same moments."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import anticipation
from anticipation.core import Array
from benchmarks import minirocket
from benchmarks.harness import SCALES, Result, command, measure, python, real_data, seconds
from benchmarks.live import STEPS, live_steps

PEOPLE, SECONDS = 3, 35
PEER = "MiniRocket"


def _some_people(count: int, target: Path) -> Path:
    """A copy of HAPT with its first people alone."""
    source = real_data() / "hapt"
    (target / "RawData").mkdir(parents=True)
    shutil.copyfile(source / "activity_labels.txt", target / "activity_labels.txt")
    lines = [line for line in (source / "RawData/labels.txt").read_text().splitlines() if int(line.split()[1]) <= count]
    (target / "RawData/labels.txt").write_text("\n".join(lines))
    for path in source.glob("RawData/acc_*"):
        if int(path.stem.rpartition("user")[2]) <= count:
            shutil.copyfile(path, target / "RawData" / path.name)
    return target


def _cross_validation(home: Path, people: int) -> Result:
    cost = command(
        "train",
        "+experiment=forecaster",
        "data=hapt",
        "data.root=.",
        "cache_dir=cache",
        "hydra.run.dir=run",
        folder=home,
    )
    peer = python("-m", "benchmarks.minirocket", ".", "peer.txt", folder=home)
    scores = json.loads((home / "run/metrics.json").read_bytes())
    note = f"{scores['accuracy']:.1%} of {scores['examples']:,} right, and the peer {(home / 'peer.txt').read_text()}"
    return Result("`train` forecaster, cold, cross-validated", f"HAPT, {people} people", cost, PEER, peer.seconds, note)


def _in_use(model: anticipation.Model, peer: Any, signal: Array, scale: int) -> Iterator[Result]:
    count = SECONDS * scale * minirocket.RATE
    moments, given = np.arange(0, count, minirocket.RATE // 2), (np.arange(count) / minirocket.RATE, signal[:count])
    cost = measure(partial(model.predict, acceleration=given))
    theirs = seconds(lambda: peer.predict(minirocket.windows(signal, moments)))
    yield Result("`Model.predict`, forecaster", f"{SECONDS * scale} s of HAPT", cost, PEER, theirs)
    last = minirocket.windows(signal, moments[-1:])
    step = live_steps("Live step, forecaster", model, STEPS * scale // 2)
    yield replace(step, peer=PEER, peer_seconds=seconds(partial(peer.predict, last)))


def results(folder: Path) -> Iterator[Result]:
    """Training from Python's start to its exit, and then the last model in use."""
    homes = {scale: _some_people(PEOPLE * scale, folder / str(scale)) for scale in SCALES}
    # This also compiles the peer's kernels. What it costs to ask does not depend on what it was fitted to.
    inputs, activities, _ = minirocket.examples(homes[1])
    peer = minirocket.fitted(inputs, activities)
    peer.predict(inputs[:1])
    for scale, home in homes.items():
        yield _cross_validation(home, PEOPLE * scale)
    model, signal = anticipation.load(home / "run"), np.loadtxt(min(real_data().glob("hapt/RawData/acc_*")))
    for scale in SCALES:
        yield from _in_use(model, peer, signal, scale)
