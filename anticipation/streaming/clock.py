"""The time of a live recording."""

from datetime import datetime
from threading import Event
from time import monotonic

from anticipation.core import Seconds


class LiveClock:
    """Recording time that runs with the wall clock from its last setting. Any thread may read or set it.

    Attributes:
        started_at: The local time of second 0.
        stopped: Set when the recording is to end.
    """

    def __init__(self, speed: float = 1.0) -> None:
        self.speed = speed
        self.started_at = datetime.now().astimezone()
        self.stopped = Event()
        self._setting: tuple[Seconds, float] | None = None

    @property
    def running(self) -> bool:
        """Whether it has been set yet."""
        return self._setting is not None

    def set(self, time: Seconds) -> None:
        """Make it this time now."""
        self._setting = time, monotonic()

    def now(self) -> Seconds:
        """The recording's time; 0 until it is set."""
        time, wall = self._setting or (0.0, monotonic())
        return time + (monotonic() - wall) * self.speed

    def wait_until(self, time: Seconds) -> bool:
        """Sleep until then, and say whether the recording is still going on."""
        while (ahead := time - self.now()) > 0 and not self.stopped.is_set():
            self.stopped.wait(min(ahead / self.speed, 0.1))
        return not self.stopped.is_set()
