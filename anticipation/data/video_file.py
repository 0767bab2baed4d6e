"""Decoding a video file by timestamp, and no more of it than is needed."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from anticipation.core import Array, InputError, Seconds, Times, snap

log = logging.getLogger(__name__)

MAX_SIDE = 8192
SHORTFALL: Seconds = 0.1
"""How far the packets may fall short of the stated length, since writers round it."""
INDEXED_JUMP: Seconds = 0.3
BLIND_JUMP: Seconds = 10.0
"""The least gaps that are worth a seek, with and without an index of key frames."""
LOOKAHEAD = 8
"""Packets read ahead to learn whether a frame is replaced before the next tick."""

Decoded = tuple[Seconds, av.VideoFrame]


def thread_limit() -> int:
    """The threads that `OMP_NUM_THREADS` allows, or 0 for no limit. Parallel jobs set it to share the cores."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


def check_frame_size(path: Path, width: int, height: int) -> None:
    """Refuse frames past the limit, before any is decoded."""
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} has frames of {width}x{height}, and the limit is {MAX_SIDE} a side. Scale it down.")


def upright(frame: av.VideoFrame, grey: bool = False) -> Array:
    """A decoded frame as a player shows it: uint8 of shape (height, width, 3) in RGB order, or (height, width)."""
    return _turned(_converted(frame, VideoReformatter(), grey), _display_matrix(frame))


class VideoFile:
    """The main video track of a file, checked at both ends. Its first frame is at `offset`."""

    def __init__(self, path: Path, offset: Seconds, rate: float | None) -> None:
        self._path, self._offset = path, offset
        with self._opened() as track:
            check_frame_size(path, track.width, track.height)
            _check_index(path, track.container)
            first = next(track.container.decode(track), None)
            if first is None:
                raise InputError(f"{path} holds no frames. Copy or export it again.")
            self._timed = (
                first.pts is not None and not track.container.format.flags & av.format.Flags.no_timestamps.value
            )
            if not self._timed and rate is None:
                raise InputError(
                    f"{path} has no timestamps. Give its frames per second in the manifest, in a column such as "
                    "video_rate."
                )
            self.rate = float((None if self._timed else rate) or track.guessed_rate or track.average_rate or 30)
            self._time_base = float(track.time_base or 0)
            self._first_pts = first.pts or 0
            self._stored_size = first.width, first.height
            self._matrix = _display_matrix(first)
            self.height, self.width = _turned(np.empty((first.height, first.width), np.uint8), self._matrix).shape
        self.duration = self._measure()

    def frames(self, ticks: Times | None, grey: bool) -> Generator[tuple[Seconds, Array], None, None]:
        """Yield the latest frame at or before each tick, or else every frame. No tick precedes the first frame."""
        reformatter = VideoReformatter()
        with self._opened() as track:
            track.thread_type, track.thread_count = "AUTO", thread_limit()
            for time, frame in self._decode(track, None) if ticks is None else self._select(track, ticks):
                yield time, _turned(_converted(frame, reformatter, grey, self._stored_size), self._matrix)

    @contextmanager
    def _opened(self) -> Iterator[av.VideoStream]:
        # A playlist saved under a video's name could otherwise send FFmpeg to other hosts.
        options = {"protocol_whitelist": "file"}
        try:
            with av.open(str(self._path.absolute()), container_options=options, metadata_errors="replace") as container:
                tracks = [
                    track
                    for track in container.streams.video
                    if track.codec_context and not track.disposition & av.stream.Disposition.attached_pic
                ]
                if not tracks:
                    raise InputError(f"{self._path} has no video track that can be decoded. Export it as H.264.")
                # Phones add tracks of a few stills, at a higher resolution than the video's.
                yield max(tracks, key=lambda track: track.frames)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self._path} cannot be read as a video ({error.strerror}). If it is damaged or cut short, "
                "copy or export it again."
            ) from None

    def _measure(self) -> Seconds:
        """Find where the last frame ends, and compare the file's end with the length that it states."""
        with self._opened() as track:
            if not self._timed:
                _note_unknown_length(self._path)
                return sum(1 for packet in track.container.demux(track) if packet.size) / self.rate
            stated = _stated_end(track)
            ends = self._track_ends(track, near=stated or (track.container.duration or 0) / av.time_base)
            main = track.index
        if main not in ends:
            with self._opened() as track:
                ends = self._track_ends(track, near=0)
        start = self._first_pts * self._time_base
        if stated is None:
            _note_unknown_length(self._path)
        elif max(ends.values()) < stated - max(SHORTFALL, 1.5 / self.rate):
            raise _cut_short(self._path, f"it holds {ends[main] - start:.1f} s of its {stated - start:.1f} s")
        return float(snap(ends[main] - start))

    def _track_ends(self, track: av.VideoStream, near: Seconds) -> dict[int, Seconds]:
        """Where each track ends on the file's own clock, reading from a little before `near`."""
        ends: dict[int, Seconds] = {}
        if near - BLIND_JUMP > self._first_pts * self._time_base:
            try:
                track.container.seek(int((near - BLIND_JUMP) / self._time_base), stream=track)
            except av.FFmpegError:
                return ends
        for packet in track.container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and not (packet.is_discard and packet.stream_index == track.index):
                length = float((packet.duration or 0) * packet.time_base) or 1 / self.rate
                end = float(stamp * packet.time_base) + length
                ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
        return ends

    def _time(self, pts: int) -> Seconds:
        return float(snap((pts - self._first_pts) * self._time_base + self._offset))

    def _pts(self, time: Seconds) -> int:
        return self._first_pts + round((time - self._offset) / self._time_base)

    def _select(self, track: av.VideoStream, ticks: Times) -> Iterator[Decoded]:
        frames = self._decode(track, ticks)
        held = next(frames)
        while (waiting := np.searchsorted(ticks, held[0])) < len(ticks):
            tick = float(ticks[waiting])
            target = min(tick, self._offset + self.duration)
            if self._is_worth_seeking(track, held[0], target):
                frames = self._seek(track, target, ticks)
                held = next(frames)
            for decoded in frames:
                if decoded[0] > tick:
                    break
                held = decoded
            else:
                yield held
                return
            yield held
            held = decoded

    def _is_worth_seeking(self, track: av.VideoStream, now: Seconds, target: Seconds) -> bool:
        if not self._timed or target - now < INDEXED_JUMP:
            return False
        index = track.index_entries
        if len(index) and self._time(index[len(index) - 1].timestamp) >= target - BLIND_JUMP:
            key = index.search_timestamp(self._pts(target))
            if key >= 0:
                return self._time(index[key].timestamp) - now >= INDEXED_JUMP
        return target - now >= BLIND_JUMP

    def _seek(self, track: av.VideoStream, target: Seconds, ticks: Times) -> Iterator[Decoded]:
        """Decode from a key frame that is shown at or before `target`."""
        margin = 0.0
        while True:
            # Indexes hold decoding times, and some formats have none, so a seek can land too late.
            track.container.seek(self._pts(target - margin), stream=track)
            frames = self._decode(track, ticks, from_key=True)
            first = next(frames, None)
            if first is not None and first[0] <= target:
                return chain([first], frames)
            if target - margin < self._offset - BLIND_JUMP:
                raise InputError(f"{self._path} has a damaged index. Export it again.")
            margin = max(0.5, 2 * margin)

    def _decode(self, track: av.VideoStream, ticks: Times | None, from_key: bool = False) -> Iterator[Decoded]:
        latest, count = -np.inf, 0
        packets = track.container.demux(track)
        # H.264's mark for a frame that no other rests on is the only one that holds across temporal layers.
        may_skip = ticks is not None and self._timed and track.codec_context.name == "h264"
        for packet, unwanted in self._mark_unwanted(packets, ticks if may_skip else None):
            if from_key and not packet.is_keyframe:
                continue
            from_key = False
            track.codec_context.skip_frame = "NONREF" if unwanted else "DEFAULT"
            for frame in track.decode(packet):
                if self._timed and frame.pts is not None:
                    time = self._time(frame.pts)
                else:
                    time = float(snap(latest + 1 / self.rate if self._timed else count / self.rate + self._offset))
                count += 1
                if time > latest:
                    latest = time
                    yield time, frame
                elif time < latest - 1:
                    raise InputError(
                        f"The timestamps of {self._path} jump back at {latest - self._offset:.1f} s, as when files "
                        "are joined byte by byte. List the parts as separate recordings, or export it again."
                    )

    def _mark_unwanted(self, packets: Iterator[av.Packet], ticks: Times | None) -> Iterator[tuple[av.Packet, bool]]:
        """Pair each packet with whether another frame is known to replace it before the next tick."""
        if ticks is None:
            yield from ((packet, False) for packet in packets)
            return
        nearby: deque[Seconds] = deque(maxlen=2 * LOOKAHEAD)

        def noted(packet: av.Packet) -> tuple[av.Packet, Seconds]:
            nearby.append(np.inf if packet.pts is None or packet.is_discard else self._time(packet.pts))
            return packet, nearby[-1]

        timed = map(noted, packets)
        ahead = deque(islice(timed, LOOKAHEAD))
        while ahead:
            packet, time = ahead.popleft()
            ahead.extend(islice(timed, 1))
            tick = ticks[min(np.searchsorted(ticks, time), len(ticks) - 1)]
            yield packet, any(time < other <= tick for other in nearby)


def _check_index(path: Path, container: av.container.Container) -> None:
    size = path.stat().st_size
    for track in container.streams:
        if count := len(track.index_entries):
            last = track.index_entries[count - 1]
            if last.pos + last.size > size:
                raise _cut_short(path, f"it has {size:,} bytes of at least {last.pos + last.size:,}")


def _stated_end(track: av.VideoStream) -> Seconds | None:
    """When the header says that the file ends. FFmpeg estimates a length for other formats from what is there."""
    container = track.container
    kind = container.format.name
    if kind == "avi" and track.frames:
        return float(track.frames * track.time_base)
    if kind.startswith("mov") and track.duration:
        return float(((track.start_time or 0) + track.duration) * track.time_base)
    if kind.startswith(("matroska", "flv", "asf")) and container.duration:
        return container.duration / av.time_base
    return None


def _cut_short(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path} is cut short: {evidence}. Copy it again, or keep what is there with `ffmpeg -i OLD -c copy NEW`."
    )


@cache
def _note_unknown_length(path: Path) -> None:
    log.warning("%s does not state its length, so there is no telling whether it was cut short.", path)


def _converted(
    frame: av.VideoFrame, reformatter: VideoReformatter, grey: bool, size: tuple[int, int] | None = None
) -> Array:
    width, height = size or (frame.width, frame.height)
    layout = "gray" if grey else "rgb24"
    return reformatter.reformat(frame, width, height, layout, dst_color_range="JPEG", threads=1).to_ndarray()


def _display_matrix(frame: av.VideoFrame) -> Array:
    """The 2x2 part that turns and mirrors. `frame.rotation` would take a mirror for a half turn."""
    # `frame.side_data` makes a reference cycle, which keeps frames alive until a garbage collection.
    stored = SideDataContainer(frame).get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]


def _turned(pixels: Array, matrix: Array) -> Array:
    (across, down), (other_across, other_down) = matrix
    if abs(down) > abs(across):
        pixels, across, other_down = pixels.swapaxes(0, 1), other_across, down
    return pixels[:: -1 if other_down < 0 else 1, :: -1 if across < 0 else 1]
