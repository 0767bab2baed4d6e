"""Frames from a camera, a URL or a file, at their own pace and never far behind it."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from threading import Event, Thread
from time import monotonic

import av
import av.container
import numpy as np

from anticipation.core import Array, InputError, Seconds, Series, Stream
from anticipation.data.video import describe_video
from anticipation.data.video_file import check_frame_size, upright
from anticipation.streaming.clock import LiveClock

STALE_AFTER: Seconds = 0.5
"""A frame that has waited this long for the model is dropped."""

_HOPELESS: Seconds = 1.0
_JUMP: Seconds = 10.0
_WAITED: Seconds = 0.004
_TIMEOUT: Seconds = 10.0
_MOST_WAITING = 64
_FRAMES_AT_ONCE = 4
_DEVICES = {"darwin": ("avfoundation", "{}", {"framerate": "30"}), "win32": ("dshow", "video={}", {})}


def _open(address: str, kind: str | None) -> av.container.InputContainer:
    options: dict[str, str] = {}
    if address.partition(":")[0] == "camera":
        kind, pattern, options = _DEVICES.get(sys.platform, ("v4l2", "/dev/video{}", {}))
        address = pattern.format(address.partition(":")[2] or "0")
    elif address.startswith("/dev/video"):
        kind = "v4l2"
    elif "://" in address:
        # FFmpeg would otherwise study five seconds of a stream before it gives the first frame.
        options = {"analyzeduration": "500000"}
    elif kind is None:
        path = Path(address).expanduser().absolute()
        if not path.is_fifo():
            describe_video(Stream("video", path))
        # A playlist saved under a video's name could otherwise send FFmpeg to other hosts.
        address, options = str(path), {"protocol_whitelist": "file"}
    return av.open(address, format=kind, container_options=options, timeout=_TIMEOUT)


class Camera:
    """Decodes in the background. Making one opens the source and waits for its first frame.

    Args:
        address: `camera`, `camera:NAME`, a URL or a file.
        kind: FFmpeg's name for the format or device, where it cannot be guessed.
        offset: The time of the first frame.

    Attributes:
        error: Why the source ended early, if it did.
    """

    def __init__(self, address: str, kind: str | None = None, offset: Seconds = 0.0) -> None:
        # A URL may hold a password.
        self._name = address.rpartition("@")[2] if "://" in address else address
        try:
            self._container = _open(address, kind)
            if not self._container.streams.video:
                raise InputError(f"{self._name} has no video track.")
            self._track = max(self._container.streams.video, key=lambda track: track.frames)
            check_frame_size(Path(self._name), self._track.codec_context.width, self._track.codec_context.height)
            # Threads that share out whole frames would hold several of them back.
            self._track.codec_context.thread_type = "SLICE"
            self._packets = self._container.demux(self._track)
            self._first = next(filter(None, map(self._decode, self._packets)), [])
        except (av.FFmpegError, OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(
                f"{self._name} cannot be opened ({reason}). Give a camera, a URL or a video file."
            ) from None
        if not self._first:
            raise InputError(f"{self._name} gave no frames.")
        self._rate = float(self._track.guessed_rate or 30)
        self._offset = offset
        self._shift = offset - (self._first[0].time or 0)
        self._waiting: deque[tuple[Seconds, av.VideoFrame]] = deque(maxlen=_MOST_WAITING)
        self._undecoded = self._decoded = self._taken = 0
        self._ended = False
        self.error: str | None = None

    def start(self, clock: LiveClock, arrived: Event) -> Thread:
        """Begin decoding; `arrived` is set whenever there is news."""
        thread = Thread(target=self._run, args=(clock, arrived), daemon=True, name="camera")
        thread.start()
        return thread

    @property
    def dropped(self) -> int:
        """How many frames were never shown to the model, because the machine was behind."""
        return self._undecoded + max(self._decoded - self._taken - len(self._waiting), 0)

    @property
    def upcoming(self) -> Seconds | None:
        """The time of the oldest frame that is waiting."""
        return self._waiting[0][0] if self._waiting else None

    @property
    def finished(self) -> bool:
        """Whether every frame has been taken or dropped."""
        return self._ended and not self._waiting

    def take(self, clock: LiveClock) -> Series | None:
        """The oldest few frames that are not stale, or else the newest, upright and in RGB."""
        taken: list[tuple[Seconds, Array]] = []
        while self._waiting and len(taken) < _FRAMES_AT_ONCE:
            time, frame = self._waiting.popleft()
            if not self._waiting or clock.now() - time <= STALE_AFTER * clock.speed:
                taken.append((time, upright(frame)))
        # A stream may change its size; the frames from before that are dropped.
        taken = [(time, pixels) for time, pixels in taken if pixels.shape == taken[-1][1].shape]
        self._taken += len(taken)
        return (
            Series(np.array([time for time, _ in taken]), np.stack([pixels for _, pixels in taken])) if taken else None
        )

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        # A stream that is joined midway, or that loses a packet, heals at its next key frame.
        with suppress(av.InvalidDataError):
            return self._track.decode(packet)
        return []

    def _run(self, clock: LiveClock, arrived: Event) -> None:
        recorded, time = bool(self._container.duration), self._offset - 1 / self._rate
        try:
            for frame in chain(self._first, self._frames(clock, recorded)):
                time = round(time + 1 / self._rate if frame.time is None else frame.time + self._shift, 6)
                if not recorded and time > clock.now():
                    # What a live source had buffered when it was opened comes in a burst.
                    clock.set(time)
                if not clock.wait_until(time):
                    break
                self._waiting.append((time, frame))
                self._decoded += 1
                arrived.set()
        except (av.FFmpegError, OSError) as error:
            self.error = f"{self._name} broke off ({error.strerror})."
        finally:
            self._container.close()
            self._ended = True
            arrived.set()

    def _frames(self, clock: LiveClock, recorded: bool) -> Iterator[av.VideoFrame]:
        skipping, asked = False, monotonic()
        for packet in self._packets:
            stamp = packet.pts if packet.dts is None else packet.dts
            if stamp is not None and packet.time_base:
                behind = clock.now() - float(stamp * packet.time_base) - self._shift
                if not recorded and (abs(behind) > _JUMP or (behind > STALE_AFTER and monotonic() - asked > _WAITED)):
                    # The packet had to be waited for, so it is the source that has slipped or restarted.
                    self._shift, behind = self._shift + behind, 0
                skipping = behind > _HOPELESS * clock.speed or (skipping and not packet.is_keyframe)
            if skipping and packet.size:
                self._undecoded += 1
            else:
                yield from self._decode(packet)
            asked = monotonic()
