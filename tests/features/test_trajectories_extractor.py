from dataclasses import replace

import cv2
import numpy as np
import pytest

from anticipation.core import InputError, Series, Stream, join, snap
from anticipation.data.video import describe_video, read_frames, write_video
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.trajectories import Trajectories, dense_trajectories, draw_tracks

EXTRACTOR = Trajectories(stabilize=False, descriptors=("mbhy", "hog", "ecohog"), tracks_per_second=40, max_side=64)
TICKS = tick_times(np.arange(150), 30)


def panning(count, height=48, width=64):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((height, width + 2 * count, 3)), (0, 0), 2)
    scene = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return np.stack([scene[:, 2 * t :][:, :width] for t in range(count)])


def rows_of(extractor, chunks, ticks=TICKS):
    return join([rows for rows, _ in run_extractor(extractor, chunks, ticks)])


def assert_same(actual, expected):
    assert len(expected)
    np.testing.assert_array_equal(actual.times, expected.times)
    np.testing.assert_array_equal(actual.values, expected.values)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "pan.mp4"
    write_video(path, panning(40, 96, 128), 25)
    return Stream("video", path, offset=0.01)


@pytest.fixture(scope="module")
def rows(video):
    return rows_of(EXTRACTOR, EXTRACTOR.read(video, TICKS))


@pytest.mark.parametrize("size", [1, 7, 40])
def test_live_frames_in_any_chunks_give_the_rows_of_the_file(video, rows, size):
    frames = join(list(read_frames(video)))
    assert_same(rows_of(EXTRACTOR, [frames[start : start + size] for start in range(0, 40, size)]), rows)


@pytest.mark.parametrize("ticks", [TICKS[20:45:3], TICKS[:30]])
def test_rows_depend_neither_on_other_ticks_nor_on_later_frames(video, rows, ticks):
    assert_same(rows_of(EXTRACTOR, EXTRACTOR.read(video, ticks), ticks), rows[np.isin(rows.times, ticks)])


def test_rows_hold_the_tracks_under_their_columns():
    frames = panning(20)
    extractor = replace(EXTRACTOR, tracks_per_second=10**6)
    rows = rows_of(extractor, [Series(snap(TICKS[:20] + 0.004), frames)])
    tracks = dense_trajectories([cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in frames], False, extractor.descriptors)
    np.testing.assert_array_equal(rows.times, TICKS[tracks["info"][:, 0].astype(int) + 1])
    assert rows.values.dtype == np.float16
    for name, column in extractor.columns.items():
        expected = tracks["info"][:, 7:9] if name == "position" else tracks[name]
        np.testing.assert_allclose(rows.values[:, column], expected, atol=5e-4)


@pytest.mark.parametrize(
    ("times", "used"),
    [
        (np.arange(24) / 10, slice(None)),
        (np.round(np.arange(24) / 30, 3), slice(None)),
        (np.arange(48) / 60, slice(None, None, 2)),
    ],
    ids=["slow", "millisecond stamps", "fast"],
)
def test_no_frame_is_repeated_and_only_a_fast_video_loses_any(times, used):
    extractor, frames = replace(EXTRACTOR, tracks_per_second=10**6), panning(len(times))
    expected = rows_of(extractor, [Series(TICKS[:24], frames[used])])
    assert len(expected)
    np.testing.assert_array_equal(rows_of(extractor, [Series(snap(times), frames)]).values, expected.values)


@pytest.mark.parametrize("rate", [10, 30])
def test_the_cap_is_per_second_and_keeps_real_tracks(rate):
    clip = [Series(tick_times(np.arange(16 + rate), rate), panning(16 + rate))]
    few, every = (rows_of(replace(EXTRACTOR, tracks_per_second=cap), clip) for cap in (20, 10**6))
    assert 18 <= np.sum(few.times > snap(15 / rate)) <= 20 < np.sum(every.times > snap(15 / rate))
    assert {row.tobytes() for row in few.values} < {row.tobytes() for row in every.values}


def test_a_box_file_reaches_the_camera_estimate_at_the_working_size(tmp_path):
    frames = panning(17, 160, 256)
    frames[:, :, 170:] = frames[0, :, 170:]
    write_video(tmp_path / "close.mp4", frames, 30)
    (tmp_path / "people.bb").write_text("".join(f"{t} 0 0 175 160 1\n" for t in range(17)))
    extractor = Trajectories(descriptors=(), tracks_per_second=10**6, max_side=192)

    def on_the_person(**options):
        source = Stream("video", tmp_path / "close.mp4", options=options)
        return np.sum(rows_of(extractor, extractor.read(source, TICKS)).values[:, 0] < 0.55)

    assert on_the_person(boxes=str(tmp_path / "people.bb")) > 2 * on_the_person() + 50
    (tmp_path / "people.bb").write_text("0\n1\n")
    with pytest.raises(InputError, match="fewer lines"):
        on_the_person(boxes=str(tmp_path / "people.bb"))


def test_a_short_video_has_no_rows_and_a_tiny_one_is_refused(tmp_path):
    source = Stream("video", tmp_path / "clip.mp4")
    write_video(source.path, panning(5), 30)
    assert rows_of(EXTRACTOR, EXTRACTOR.read(source, TICKS)).values.shape == (0, EXTRACTOR.columns["ecohog"].stop)
    write_video(source.path, panning(5, 20, 40), 30)
    with pytest.raises(InputError, match=r"clip\.mp4 would be tracked at 40x20"):
        rows_of(EXTRACTOR, EXTRACTOR.read(source, TICKS))


@pytest.mark.parametrize("setting", [{"rate": 0}, {"tracks_per_second": None}, {"max_side": 8}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Trajectories(**setting)


def test_tracks_are_drawn_over_the_video(video, tmp_path):
    draw_tracks(video, tmp_path / "tracks.png", extractor=EXTRACTOR)
    blue, green, red = cv2.imread(str(tmp_path / "tracks.png")).astype(int).transpose(2, 0, 1)
    assert np.sum((green > 200) & (red < 70)) > 100
    assert np.any((red == 255) & (green == 40) & (blue == 40))
    draw_tracks(video, tmp_path / "tracks.mp4", 1, EXTRACTOR)
    assert describe_video(Stream("video", tmp_path / "tracks.mp4")).duration == pytest.approx(1, abs=0.05)
    for output, message in (tmp_path / "tracks.gif", r"\.mp4 or \.png"), (video.path, "the video itself"):
        with pytest.raises(InputError, match=message):
            draw_tracks(video, output)


def test_a_drawing_replaces_only_an_earlier_one(video, tmp_path):
    write_video(tmp_path / "mine.mp4", panning(3), 30)
    cv2.imwrite(str(tmp_path / "mine.png"), panning(1)[0])
    for ending in ("mp4", "png"):
        for _ in range(2):
            draw_tracks(video, tmp_path / f"tracks.{ending}", 0.1, EXTRACTOR)
        precious = (mine := tmp_path / f"mine.{ending}").read_bytes()
        with pytest.raises(InputError, match="is not an earlier drawing"):
            draw_tracks(video, mine, 0.1, EXTRACTOR)
        assert mine.read_bytes() == precious
