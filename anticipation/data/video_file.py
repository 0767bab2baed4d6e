"""Decoding a video file by timestamp, and no more of it than is needed."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from anticipation.core import Array, InputError, Seconds, Times, snap
from anticipation.data.video_length import check_whole

MAX_SIDE = 8192
INDEXED_JUMP: Seconds = 0.3
BLIND_JUMP: Seconds = 10.0
"""The least gaps that are worth a seek, with and without an index of key frames."""
LOOKAHEAD = 8
"""Packets read ahead to learn whether a frame is replaced before the next tick."""
WITHOUT_DISPLAY_TIMES = frozenset({"avi", "asf"})
"""Formats for which FFmpeg guesses when a frame is shown, and guesses wrong where frames are stored out of order."""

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
            check_frame_size(path, track.codec_context.width, track.codec_context.height)
            first = next(chain.from_iterable(map(track.decode, _from_key_frame(_file(track).demux(track)))), None)
            if first is None:
                raise InputError(f"{path} holds no frames. Copy or export it again.")
            kind = track.container.format
            self._by_decoding_time = kind.name in WITHOUT_DISPLAY_TIMES and first.dts is not None
            stamp = first.dts if self._by_decoding_time else first.pts
            self._timed = stamp is not None and not kind.flags & cast(int, av.format.Flags.no_timestamps.value)
            if self._timed:
                rate = _nominal_rate(track)
            if rate is None:
                raise InputError(
                    f"{path} has no timestamps. Give its frames per second in the manifest, in a column such as "
                    "video_rate."
                )
            self.rate = rate
            self._time_base = float(track.time_base or 0)
            self._first_pts = stamp or 0
            self._stored_size = first.width, first.height
            self._matrix = _display_matrix(first)
            self.width, self.height = self._stored_size[:: -1 if _is_sideways(self._matrix) else 1]
            ends = self._track_ends(track) if self._timed and self._seek_near_end(track) else {}
            if track.index not in ends:
                with self._opened() as reopened:
                    ends = self._track_ends(reopened)
            check_whole(path, _file(track), track, max(ends.values()))
            start = (first.pts or 0) * self._time_base if self._timed else 0
            self.duration = float(snap(ends[track.index] - start))

    def frames(self, ticks: Times | None, grey: bool) -> Generator[tuple[Seconds, Array], None, None]:
        """Yield the latest frame at or before each tick, or else every frame. No tick precedes the first frame."""
        reformatter = VideoReformatter()
        with self._opened() as track:
            track.codec_context.thread_type, track.codec_context.thread_count = "AUTO", thread_limit()
            for time, frame in self._decode(track, None) if ticks is None else self._select(track, ticks):
                yield time, _turned(_converted(frame, reformatter, grey, self._stored_size), self._matrix)

    @contextmanager
    def _opened(self) -> Iterator[av.VideoStream]:
        # A playlist saved under a video's name could otherwise send FFmpeg to other hosts.
        options = {"protocol_whitelist": "file"}
        try:
            with av.open(str(self._path.absolute()), container_options=options) as container:
                tracks = [
                    track
                    for track in container.streams.video
                    if track.codec_context and not track.disposition & av.stream.Disposition.attached_pic
                ]
                if not tracks:
                    raise InputError(
                        f"{self._path} has no video track that can be decoded. If it is cut short, copy it again; "
                        "otherwise export it as H.264."
                    )
                # Phones add tracks of a few stills, at a higher resolution than the video's.
                yield max(tracks, key=lambda track: track.frames)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self._path} cannot be read as a video ({error.strerror}). If it is damaged or cut short, "
                "copy or export it again."
            ) from None

    def _seek_near_end(self, track: av.VideoStream) -> bool:
        length = (_file(track).duration or 0) / av.time_base
        try:
            _file(track).seek(self._pts(self._offset + max(0, length - BLIND_JUMP)), stream=track)
        except av.FFmpegError:
            return False
        return True

    def _track_ends(self, track: av.VideoStream) -> dict[int, Seconds]:
        """Read the packets that are left, and say where each track ends on the file's own clock."""
        if not self._timed:
            return {track.index: sum(packet.size > 0 for packet in _file(track).demux(track)) / self.rate}
        ends: dict[int, Seconds] = {}
        for packet in _file(track).demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and not packet.is_discard:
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
        kind = track.container.format.name
        # An MPEG program stream stamps only some frames, so after a seek the stamps can be a frame out.
        if not self._timed or kind == "mpeg" or target - now < INDEXED_JUMP:
            return False
        # A transport stream has no index: its entries are wherever earlier seeks happened to look.
        index = track.index_entries
        if kind != "mpegts" and len(index) and self._time(index[len(index) - 1].timestamp) >= target - BLIND_JUMP:
            key = index.search_timestamp(self._pts(target))
            if key >= 0:
                return self._time(index[key].timestamp) - now >= INDEXED_JUMP
        return target - now >= BLIND_JUMP

    def _seek(self, track: av.VideoStream, target: Seconds, ticks: Times) -> Iterator[Decoded]:
        """Decode from a key frame that is shown at or before `target`."""
        margin = 0.0
        while True:
            # Indexes hold decoding times, and some formats have none, so a seek can land too late.
            _file(track).seek(self._pts(target - margin), stream=track)
            frames = self._decode(track, ticks)
            first = next(frames, None)
            if first is not None and first[0] <= target:
                return chain([first], frames)
            if target - margin < self._offset - BLIND_JUMP:
                raise InputError(f"{self._path} has a damaged index. Export it again.")
            margin = max(0.5, 2 * margin)

    def _decode(self, track: av.VideoStream, ticks: Times | None) -> Iterator[Decoded]:
        latest, count = -np.inf, 0
        packets = _from_key_frame(_file(track).demux(track))
        # H.264's mark for a frame that no other rests on is the only one that holds across temporal layers.
        may_skip = self._timed and not self._by_decoding_time and track.codec_context.name == "h264"
        for packet, unwanted in self._mark_unwanted(packets, ticks if may_skip else None):
            track.codec_context.skip_frame = "NONREF" if unwanted else "DEFAULT"
            for frame in track.decode(packet):
                stamp = frame.dts if self._by_decoding_time else frame.pts
                if self._timed and stamp is not None:
                    time = self._time(stamp)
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
            tick = ticks[min(int(np.searchsorted(ticks, time)), len(ticks) - 1)]
            yield packet, any(time < other <= tick for other in nearby)


def _file(track: av.VideoStream) -> InputContainer:
    return cast(InputContainer, track.container)


def _from_key_frame(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """A seek can land, and a captured broadcast can begin, among frames that rest on ones that are not there."""
    return dropwhile(lambda packet: not packet.is_keyframe, packets)


def _nominal_rate(track: av.VideoStream) -> float:
    """FFmpeg's guess is the finest grid that holds the stamps, which at a variable rate is far above the average."""
    guessed, average = track.guessed_rate or 30, track.average_rate
    return float(average if average and guessed > 1.2 * average else guessed)


def _converted(
    frame: av.VideoFrame, reformatter: VideoReformatter, grey: bool, size: tuple[int, int] | None = None
) -> Array:
    width, height = size or (frame.width, frame.height)
    layout = "gray" if grey else "rgb24"
    return reformatter.reformat(frame, width, height, layout, dst_color_range="JPEG", threads=1).to_ndarray()


def _display_matrix(frame: av.VideoFrame) -> Array:
    """The 2x2 part that turns and mirrors. `frame.rotation` would take a mirror for a half turn."""
    # `frame.side_data` makes a reference cycle, which keeps frames alive until a garbage collection.
    stored = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]


def _is_sideways(matrix: Array) -> bool:
    return bool(abs(matrix[0, 1]) > abs(matrix[0, 0]))


def _turned(pixels: Array, matrix: Array) -> Array:
    # NumPy's views would be free, but copying a turned one takes longer than decoding the frame.
    import cv2

    if _is_sideways(matrix):
        pixels, matrix = cv2.transpose(pixels), matrix[::-1]
    for axis in (0, 1):
        if matrix[1 - axis, 1 - axis] < 0:
            pixels = cv2.flip(pixels, axis)
    return pixels
