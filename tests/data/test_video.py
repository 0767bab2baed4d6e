import socket
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from anticipation.core import InputError, Stream, join, snap
from anticipation.data import video_file
from anticipation.data.video import describe_video, read_frames, upright, write_video

RATE = 20
FORMATS = {
    "h264.mp4": "libx264",
    "open_gop.mp4": "libx264",
    "fragmented.mp4": "libx264",
    "h264.mkv": "libx264",
    "h264.ts": "libx264",
    "h264.avi": "libx264",
    "h264.flv": "libx264",
    "hevc.mov": "libx265",
    "mpeg4.avi": "mpeg4",
    "mjpeg.avi": "mjpeg",
    "vp8.webm": "libvpx",
}
STATE_THEIR_LENGTH = [name for name in FORMATS if name != "h264.ts"]


def numbered(number):
    """A frame that spells its number in ten black or white bars."""
    bars = 255 * ((number >> np.arange(10)) & 1).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(bars.repeat(8)[None, :, None], (48, 80, 3)))


def numbers_in(frames):
    return (frames[:, 24, 4::8, 0] > 127) @ (1 << np.arange(10))


def encode(path, stamps, codec="libx264", pictures=None, turn=None):
    """Write one frame at each stamp, counted in twentieths of a second."""
    layout = "frag_keyframe+empty_moov" if path.stem == "fragmented" else "faststart"
    settings = {
        "libx264": {"x264-params": f"bframes=3:b-adapt=0:scenecut=0:open-gop={int(path.stem == 'open_gop')}"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
        "libvpx": {"deadline": "realtime"},
    }.get(codec, {})
    with av.open(
        str(path), "w", container_options={"movflags": layout} if path.suffix in (".mp4", ".mov") else {}
    ) as file:
        track = file.add_stream(codec, RATE, settings)
        pictures = [numbered(number) for number in range(len(stamps))] if pictures is None else pictures
        track.codec_context.height, track.codec_context.width = pictures[0].shape[:2]
        track.codec_context.gop_size, track.codec_context.thread_count = 25, 1
        track.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec in ("mpeg4", "mpeg2video"):
            track.codec_context.max_b_frames = 2
        if turn:
            track.set_display_rotation(turn[0], hflip=turn[1])
        for stamp, picture in zip(stamps, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(picture).reformat(format=track.codec_context.pix_fmt, threads=1)
            frame.pts, frame.time_base = int(stamp), Fraction(1, RATE)
            file.mux(track.encode(frame))
        file.mux(track.encode())
    return Stream("video", path)


def read(stream, ticks=None, **options):
    return join(list(read_frames(stream, None if ticks is None else np.array(ticks, dtype=float), **options)))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips é (1)")
    return {name: encode(folder / name, range(600), codec) for name, codec in FORMATS.items()}


@pytest.mark.parametrize("name", FORMATS)
def test_every_frame_comes_in_order_with_its_time(clips, name):
    frames, info = read(clips[name]), describe_video(clips[name])
    np.testing.assert_array_equal(numbers_in(frames.values), np.arange(600))
    np.testing.assert_array_equal(frames.times, snap(np.arange(600) / RATE))
    assert (info.width, info.height, info.rate) == (80, 48, RATE)
    assert info.duration == pytest.approx(30, abs=0.11)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "ticks",
    [np.arange(0, 6, 0.15), [-1, 0.01, 0.02, 12.49, 12.5, 12.51, 24.99, 1e9], [29.96], np.arange(1.21, 30, 2.5)],
)
def test_each_tick_gets_the_latest_frame_once(clips, name, ticks):
    expected = np.unique(np.searchsorted(snap(np.arange(600) / RATE), snap(ticks), side="right") - 1)
    expected = expected[expected >= 0]
    frames = read(clips[name], ticks)
    np.testing.assert_array_equal(numbers_in(frames.values), expected)
    np.testing.assert_array_equal(frames.times, snap(expected / RATE))


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.ts", "mpeg4.avi"])
def test_what_lies_between_ticks_is_not_decoded(clips, name, monkeypatch):
    decoded, decode = [], video_file.VideoFile._decode

    def counting(*args, **options):
        for frame in decode(*args, **options):
            decoded.append(frame[0])
            yield frame

    monkeypatch.setattr(video_file.VideoFile, "_decode", counting)
    assert len(read(clips[name], [13, 28])) == 2
    assert 2 <= len(decoded) < 60


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_a_variable_rate_and_a_late_first_stamp_keep_their_times(tmp_path, name):
    stamps = 100 + np.array([0, 1, 2, 3, 40, 41, 45, 46, 47, 90])
    stream = Stream("video", encode(tmp_path / name, stamps).path, offset=-1.5)
    np.testing.assert_array_equal(read(stream).times, snap((stamps - 100) / RATE - 1.5))
    assert numbers_in(read(stream, [-2, 0.499999, 0.5, 2.9]).values).tolist() == [3, 4, 8]
    assert list(read_frames(stream, np.array([-2.0]))) == []


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright(tmp_path, degrees, mirrored):
    stored = np.zeros((32, 48, 3), np.uint8)
    stored[:16, :16] = 255
    stream = encode(tmp_path / "turned.mp4", [0], pictures=[stored], turn=(degrees, mirrored))
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    np.testing.assert_array_equal(read(stream).values[0] > 127, shown > 127)
    assert (describe_video(stream).height, describe_video(stream).width) == shown.shape[:2]
    with av.open(str(stream.path)) as file:
        np.testing.assert_array_equal(upright(next(file.decode(video=0))), read(stream).values[0])


@pytest.mark.parametrize("name", STATE_THEIR_LENGTH)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.98])
def test_a_file_that_is_cut_short_is_refused(clips, tmp_path, name, kept):
    with av.open(str(clips[name].path)) as file:
        last_frame = max(packet.pos or 0 for packet in file.demux())
    cut = tmp_path / name
    cut.write_bytes(clips[name].path.read_bytes()[: int(kept * last_frame)])
    with pytest.raises(InputError, match=f"{name}.*(cut short|no frames)"):
        describe_video(Stream("video", cut))
    with pytest.raises(InputError):
        read(Stream("video", cut), [0])


def test_a_file_that_states_no_length_gets_a_notice(clips, tmp_path, caplog):
    cut = tmp_path / "cut.ts"
    cut.write_bytes(clips["h264.ts"].path.read_bytes()[: 188 * 300])
    assert describe_video(Stream("video", cut)).duration < 20
    assert "cut.ts does not state its length" in caplog.text


def test_a_capture_that_begins_between_key_frames_starts_at_the_next(clips, tmp_path):
    late = tmp_path / "late.ts"
    late.write_bytes(clips["h264.ts"].path.read_bytes()[188 * 15 :])
    assert numbers_in(read(Stream("video", late), [0, 1]).values).tolist() == [25, 45]


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "vp8.webm"])
def test_a_whole_file_gets_no_notice_and_one_missing_byte_is_seen(clips, tmp_path, caplog, name):
    copy = tmp_path / name
    copy.write_bytes(clips[name].path.read_bytes())
    describe_video(Stream("video", copy))
    assert not caplog.text
    copy.write_bytes(copy.read_bytes()[:-1])
    with pytest.raises(InputError, match="cut short"):
        describe_video(Stream("video", copy))


def test_a_clip_trimmed_without_encoding_starts_where_players_start_it(clips, tmp_path):
    with av.open(str(clips["h264.mp4"].path)) as whole, av.open(str(tmp_path / "trimmed.mp4"), "w") as trimmed:
        track = trimmed.add_stream_from_template(whole.streams.video[0])
        for packet in filter(lambda packet: packet.size, whole.demux()):
            cut = int(0.5 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - cut, packet.dts - cut, track
            trimmed.mux(packet)
    stream = Stream("video", tmp_path / "trimmed.mp4")
    assert describe_video(stream).duration == 29.5
    assert numbers_in(read(stream, [0, 0.6, 20]).values).tolist() == [10, 22, 410]


def test_a_program_stream_gives_a_tick_the_same_frame_whatever_else_is_asked(tmp_path):
    stream = encode(tmp_path / "disc.mpg", range(300), "mpeg2video")
    assert numbers_in(read(stream, [1.2, 14]).values).tolist() == [24, 280]


def test_files_joined_byte_by_byte_are_refused(clips, tmp_path):
    joined = tmp_path / "joined.ts"
    joined.write_bytes(2 * clips["h264.ts"].path.read_bytes())
    with pytest.raises(InputError, match="jump back"):
        read(Stream("video", joined))


@pytest.mark.parametrize("content", [None, b"", b"start,end,activity\n"])
def test_what_is_not_a_video_is_named(tmp_path, content):
    path = tmp_path / "glasses.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"glasses\.mp4"):
        describe_video(Stream("video", path))


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/part.ts"
        playlist = tmp_path / "camera.m3u8"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError):
            describe_video(Stream("video", playlist))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_bare_stream_needs_a_rate(tmp_path):
    path = encode(tmp_path / "camera.h264", range(40)).path
    with pytest.raises(InputError, match=r"no timestamps.*video_rate"):
        describe_video(Stream("video", path))
    stream = Stream("video", path, options={"rate": "10"})
    assert describe_video(stream).duration == 4
    assert numbers_in(read(stream, [0.25, 3]).values).tolist() == [2, 30]


def test_memory_does_not_grow_with_length(clips):
    tracemalloc.start()
    total = sum(chunk.values.nbytes for chunk in read_frames(clips["h264.mp4"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < total / 4


def test_a_written_video_reads_back(tmp_path):
    colours = np.array([[200, 30, 30], [30, 200, 30], [0, 0, 0], [255, 255, 255]], np.uint8)
    write_video(tmp_path / "new" / "clip.mp4", (np.full((33, 47, 3), colour) for colour in colours), 12.5)
    stream = Stream("video", tmp_path / "new" / "clip.mp4")
    assert read(stream).times.tolist() == [0, 0.08, 0.16, 0.24]
    np.testing.assert_allclose(read(stream).values[:, 10, 10], colours, atol=6)
    assert read(stream, grey=True).values.shape == (4, 34, 48)
    np.testing.assert_allclose(read(stream, grey=True).values[:, 10, 10], colours @ [0.299, 0.587, 0.114], atol=4)


@pytest.fixture
def pictures(tmp_path):
    for number in (8, 9, 10, 12):
        Image.fromarray(numbered(number)).save(tmp_path / f"cam2_{number}.{'PNG' if number % 2 else 'jpg'}")
    (tmp_path / "._cam2_8.jpg").write_bytes(b"left by a Mac")
    (tmp_path / "notes1.txt").write_text("not a frame")
    return tmp_path


@pytest.mark.parametrize("rate", ["2.5", "2,5", "5/2"])
def test_numbered_pictures_are_a_video_in_which_a_missing_number_is_a_gap(pictures, rate):
    stream = Stream("video", pictures, offset=1, options={"rate": rate})
    assert read(stream).times.tolist() == [1, 1.4, 1.8, 2.6]
    assert numbers_in(read(stream, [0, 1.5, 2, 2.5, 9]).values).tolist() == [9, 10, 12]
    assert describe_video(stream).duration == 2


@pytest.mark.parametrize("rate", ["", "fast", "0", "1e9", "nan", "1e-9"])
def test_pictures_need_a_sensible_rate(pictures, rate):
    with pytest.raises(InputError, match="rate"):
        describe_video(Stream("video", pictures, options={"rate": rate}))


def test_faults_in_a_folder_name_the_picture(pictures):
    stream, last = Stream("video", pictures, options={"rate": "30"}), pictures / "cam2_13.jpg"
    last.write_bytes((pictures / "cam2_12.jpg").read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cam2_13\.jpg cannot be read"):
        describe_video(stream)
    Image.new("RGB", (8, 8)).save(last)
    with pytest.raises(InputError, match=r"cam2_13\.jpg is 8x8"):
        describe_video(stream)
    Image.new("RGB", (9000, 8)).save(last)
    with pytest.raises(InputError, match="limit is 8192"):
        describe_video(stream)
    last.rename(pictures / "cam3_12.jpg")
    with pytest.raises(InputError, match="both frame 12"):
        describe_video(stream)


@pytest.mark.parametrize(
    ("name", "width", "height", "duration"),
    [
        ("again.mkv", 640, 480, 2.57),
        ("bbb_642x642_768kbps_30fps_vp9.webm", 642, 642, 3.0),
        ("dolbyVision-hdr.MOV", 720, 1280, 0.15),
        ("gopro_max-heromode.mp4", 848, 480, 10.51),
        ("pixel-motion-photo-2-hevc-tracks.mp4", 768, 1024, 2.11),
    ],
)
def test_real_files_give_the_same_frames_by_tick_as_in_full(real_data, name, width, height, duration):
    stream = Stream("video", real_data / "video" / name)
    info = describe_video(stream)
    assert (info.width, info.height, info.duration) == (width, height, pytest.approx(duration, abs=0.03))
    ticks = np.array([0.1, 0.2, 0.3, 0.9 * duration + 0.3])
    every, some = (read(stream, wanted, shrink=lambda frame: frame[::16, ::16].copy()) for wanted in (None, ticks))
    expected = every[np.unique(np.searchsorted(every.times, ticks, side="right") - 1)]
    assert every.times[0] == 0
    np.testing.assert_array_equal(some.times, expected.times)
    np.testing.assert_array_equal(some.values, expected.values)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = encode(tmp_path / "clip.mp4", range(5)).path
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert numbers_in(read(Stream("video", path)).values).tolist() == [0, 1, 2, 3, 4]
