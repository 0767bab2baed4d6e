"""Predicting as the data arrive."""

import logging
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from threading import Event, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from anticipation.core import MICROSECOND, InputError, Recording, Seconds, join
from anticipation.streaming.clock import LiveClock
from anticipation.streaming.lines import LineReader, Sample
from anticipation.streaming.model import Model
from anticipation.streaming.replay import file_feeders
from anticipation.streaming.stream import Prediction

if TYPE_CHECKING:
    from anticipation.streaming.camera import Camera

logger = logging.getLogger(__name__)

_MOST_WAITING = 4096
_LONGEST_SLEEP: Seconds = 0.1
_LATEST_START: Seconds = 60.0
_MOST_PATIENCE: Seconds = 2.5
_SECONDS_BETWEEN_NOTICES = 10


class LiveRun:
    """One live recording. Making one opens its sources and warms the model up; `predictions` then runs it.

    Args:
        model: What to predict with.
        cells: As a manifest's row: a camera, URL or file for each video, a file for any other stream that is to be
            replayed, and their settings. The remaining streams are read from `lines`.
        lines: JSON lines, such as standard input.
        without: Streams to do without.
        every: Seconds between predictions.
        patience: How long a prediction waits for a stream that has not yet reached its time.
        speed: How many times faster than life to replay files.
    """

    def __init__(
        self,
        model: Model,
        cells: Mapping[str, Any],
        lines: Iterable[bytes],
        without: Sequence[str] = (),
        every: Seconds = 0.5,
        patience: Seconds = 0.25,
        speed: float = 1.0,
    ) -> None:
        if not (patience >= 0 and speed > 0):
            raise InputError("patience is seconds, 0 or more, and speed is a factor above 0.")
        self._lines, self._every, self._patience = lines, every, patience
        cells, kinds = dict(cells), {name: stream["kind"] for name, stream in model.streams.items()}
        videos = [name for name, kind in kinds.items() if kind == "video" and name in cells and name not in without]
        typed = [name for name, kind in kinds.items() if kind != "video" and name not in (*cells, *without)]
        units = {name: cells.pop(f"{name}_unit") for name in typed if f"{name}_unit" in cells}
        addresses = {name: _camera_arguments(name, cells) for name in videos}
        self._named = "recording" in cells
        [self._recording] = model.recordings(None, cells, without, in_memory=[*videos, *typed])
        self.clock = LiveClock(speed)
        _warm_up(model)
        self.stream = model.stream(every)
        self._feeders = file_feeders(self.stream, model.sources, self._recording)
        self._cameras: dict[str, Camera] = {}
        for name, arguments in addresses.items():
            from anticipation.streaming import camera

            self._cameras[name] = camera.Camera(*arguments)
        self._paced = bool(self._cameras or self._feeders)
        self.typed = typed
        self._reader = LineReader({name: self.stream.inlets[name] for name in typed}, without, self.clock, units)
        self._samples: deque[Sample] = deque()
        self._reading = bool(typed)
        self._failure: InputError | None = None
        self._arrived = Event()
        self._delays: Counter[int] = Counter()
        self._noticed, self._noticed_at = 0, -math.inf

    @property
    def recording(self) -> Recording:
        """What is being recorded. Unless the cells said otherwise, it began with the clock and is named after that."""
        start = self._recording.started_at or self.clock.started_at
        name = self._recording.id if self._named else f"live {start:%Y-%m-%d %H:%M:%S}"
        return replace(self._recording, id=name, started_at=start)

    def predictions(self) -> Iterator[Prediction]:
        """Yield predictions until every source has ended or `clock.stopped` is set."""
        clock, dated = self.clock, False
        if self._paced:
            clock.started_at = datetime.now().astimezone()
            clock.set(0.0)
        decoders = [camera.start(clock, self._arrived) for camera in self._cameras.values()]
        if self._reading:
            Thread(target=self._read, daemon=True, name="lines").start()
        try:
            while not clock.stopped.is_set():
                self._arrived.clear()
                ending = self._ending()
                if clock.running and not dated:
                    self.stream.date(self.recording.started_at)
                    dated = True
                until = self._gather() if dated else -math.inf
                end = max(*(inlet.newest for inlet in self.stream.inlets.values()), -math.inf)
                for prediction in self.stream.predictions(end if ending else until):
                    self._delays[round(1000 * (clock.now() - prediction.time) / clock.speed)] += 1
                    yield prediction
                self._notice_drops()
                if ending:
                    break
                if not (self._samples or any(camera.upcoming is not None for camera in self._cameras.values())):
                    self._arrived.wait(self._sleep())
        finally:
            clock.stopped.set()
            for decoder in decoders:
                decoder.join(1)
        if errors := [camera.error for camera in self._cameras.values() if camera.error]:
            raise InputError(" ".join(errors))

    def summary(self) -> dict[str, Any]:
        """Counts so far, and the delay in seconds from a prediction's time to its being given."""
        delays, counts = np.array(sorted(self._delays.items()) or [(0, 1)]).T
        median, worst = np.percentile(delays.clip(0) / 1000, [50, 99], weights=counts, method="inverted_cdf").tolist()
        skipped = self.stream.skipped + Counter(malformed=self._reader.malformed)
        return {
            "predictions": self._delays.total(),
            "median_delay": median,
            "p99_delay": worst,
            "dropped_frames": sum(camera.dropped for camera in self._cameras.values()),
            **{reason: skipped[reason] for reason in ("late", "repeated", "malformed")},
        }

    def _read(self) -> None:
        try:
            for number, sample in enumerate(self._reader.samples(self._lines)):
                if self._paced and not number and sample.time > self.clock.now() + _LATEST_START:
                    self._failure = InputError(
                        f"The first line is stamped {sample.time:.0f} s, but it is only {self.clock.now():.0f} s now. "
                        "Stamp samples with seconds since 1970, or leave their time out."
                    )
                    return
                while len(self._samples) >= _MOST_WAITING and not self.clock.stopped.wait(0.002):
                    pass
                # Lines that are piped in from a file wait for the video or the files that they go with.
                if not self.clock.wait_until(sample.time - self.clock.speed if self._paced else -math.inf):
                    return
                self._samples.append(sample)
                self._arrived.set()
        finally:
            self._reading = False
            self._arrived.set()

    def _ending(self) -> bool:
        if self._failure:
            raise self._failure
        if self._reading or self._samples:
            return False
        if silent := [name for name in self.typed if self.stream.inlets[name].newest == -math.inf]:
            raise InputError(
                f"The model needs {' and '.join(silent)}, but the input ended with no usable sample of that. "
                f"Send it as JSON lines, give {silent[0]}=FILE, or set without=[{','.join(silent)}]."
            )
        return all(camera.finished for camera in self._cameras.values()) and all(
            feeder.upcoming == math.inf for feeder in self._feeders
        )

    def _gather(self) -> Seconds:
        """Push what has arrived, and give the time up to which every stream is complete or has been waited for."""
        clock, stream = self.clock, self.stream
        for name, camera in self._cameras.items():
            if frames := camera.take(clock):
                stream.take(name, frames)
        now = clock.now()
        samples = [self._samples.popleft() for _ in range(len(self._samples))]
        self._learn_patience(samples, now)
        for (name, unit), run in groupby(sorted(samples, key=attrgetter("stream")), attrgetter("stream", "unit")):
            stream.take(name, join([sample.row for sample in run]), unit)
        if samples and not self._paced:
            # With nothing else to go by, time is the sender's, even if its clock drifts or it sends a file at once.
            clock.set(now := max(sample.time for sample in samples))
        for feeder in self._feeders:
            feeder.advance(now)
        inlets = [stream.inlets[name] for name in (*self._cameras, *self.typed)]
        # More entries of a diary may start at the same moment as its newest.
        complete = min((inlet.newest - MICROSECOND * (inlet.kind == "labels") for inlet in inlets), default=now)
        waiting = [time - MICROSECOND for camera in self._cameras.values() if (time := camera.upcoming) is not None]
        return min(now, max(complete, now - self._patience * clock.speed), *waiting)

    def _learn_patience(self, samples: Sequence[Sample], now: Seconds) -> None:
        """Wait longer for a sender that proves to be behind, as one that sends a batch every second is."""
        stream = self.stream
        late = [
            sample.time for sample in samples if stream.inlets[sample.stream].newest < sample.time <= stream.answered
        ]
        if late and self._patience < (needed := 1.25 * (now - min(late)) / self.clock.speed) <= _MOST_PATIENCE:
            self._patience = needed
            logger.warning("Samples came late, so predictions now wait for up to %.2f s. See patience=.", needed)

    def _sleep(self) -> Seconds:
        now = self.clock.now()
        due = min(-now % self._every, (self._patience * self.clock.speed - now) % self._every)
        return min(due / self.clock.speed + 1e-4, _LONGEST_SLEEP)

    def _notice_drops(self) -> None:
        dropped = sum(camera.dropped for camera in self._cameras.values())
        if dropped > self._noticed and monotonic() - self._noticed_at > _SECONDS_BETWEEN_NOTICES:
            logger.warning(
                "This machine cannot keep up: %d frames dropped so far. A lighter backbone would help.", dropped
            )
            self._noticed, self._noticed_at = dropped, monotonic()


def _camera_arguments(name: str, cells: dict[str, Any]) -> tuple[str, str | None, Seconds]:
    offset = cells.pop(f"{name}_offset", 0)
    try:
        return str(cells.pop(name)), cells.pop(f"{name}_format", None), float(offset)
    except ValueError:
        raise InputError(f"{name}_offset is {offset!r}. Give seconds, like -1.5.") from None


def _warm_up(model: Model) -> None:
    """Run a moment of blank input, so that loading and compiling are over before the first real sample."""
    stream, times = replace(model, levels={}).stream(), np.arange(20) / 10
    for name, described in model.streams.items():
        if described["kind"] == "video":
            stream.push(name, times[:3], np.zeros((3, 64, 64, 3), np.uint8))
        elif described["kind"] != "labels":
            stream.push(name, times, np.ones((len(times), len(described.get("channels", ())) or described["width"])))
    stream.predictions(2.0)
