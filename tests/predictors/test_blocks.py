import numpy as np
import pytest

from anticipation.core import Series, snap
from anticipation.predictors.blocks import FrameBlocks, TrajectoryBlocks
from anticipation.predictors.encodings import BagOfWords


def numbered_frames(numbers):
    return Series(snap(np.array(numbers) / 10), np.float32(numbers)[:, None], 10.0)


def chosen(rows, since, time, frames=4):
    [block] = FrameBlocks(("st_cnn",), frames, 10.0, 1).describe(rows, snap([since]), snap([time]))
    return block[0].tolist()


@pytest.mark.parametrize(
    ("since", "time", "expected"),
    [(0, 0.799999, [1, 3, 5, 7]), (1.01, 1.8, [12, 14, 16, 18]), (1, 1.1, [10, 10, 11, 11]), (1.02, 1.08, [10] * 4)],
)
def test_frames_come_from_the_middles_of_equal_parts_and_never_from_the_future(since, time, expected):
    assert chosen(numbered_frames(range(30)), since, time) == expected


def test_an_absent_frame_is_replaced_by_another_of_the_chosen_ones():
    assert chosen(numbered_frames([0, 1, 2, 3, 6]), 0, 0.7) == [1, 3, 3, 3]
    assert np.isnan(chosen(numbered_frames([0, 1, 29]), 1, 2)).all()
    assert np.isnan(chosen(None, 1, 2)).all()


def test_only_st_cnn_tells_a_clip_from_its_reverse():
    kind, forwards = FrameBlocks(("cnn", "st_cnn"), 4, 10.0, 1), numbered_frames(range(4))
    backwards = Series(forwards.times, forwards.values[::-1], 10.0)
    (mean, ordered), (same_mean, reordered) = (
        kind.describe(rows, snap([0]), snap([0.3])) for rows in (forwards, backwards)
    )
    assert mean.tolist() == same_mean.tolist() == [[1.5]]
    assert ordered.tolist() == reordered[:, ::-1].tolist() == [[0, 1, 2, 3]]


BAG = TrajectoryBlocks({"hog": (2, 3)}, {"hog": BagOfWords(None, np.float32([[0], [1]]))})


def test_a_window_counts_the_tracks_that_end_in_it_and_stillness_is_zero():
    rows = Series(snap([1, 1, 2, 3]), np.float16([[0, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1]]), 30.0)
    [block] = BAG.describe(rows, snap([0, 0, 1.5, 4]), snap([0.9, 1, 3, 5]))
    np.testing.assert_allclose(block**2, [[0, 0], [0.5, 0.5], [0, 1], [0, 0]], atol=1e-6)


def test_an_hour_long_clip_needs_twenty_seconds_of_tracks_from_all_along_it():
    spans = BAG.spans(snap([100]), snap([3700]))
    assert np.diff(spans).sum() == pytest.approx(20, abs=1e-3)
    assert spans[0, 0] == pytest.approx(100, abs=1e-3)
    assert spans[-1, 1] == 3700
