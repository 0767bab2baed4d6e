import logging

import cv2
import numba
import numpy as np
import pytest

from anticipation.core import InputError
from anticipation.features import dense_trajectories
from anticipation.features.trajectories.boxes import background_mask, read_boxes
from anticipation.features.trajectories.corners import corner_strength, strongest_corners
from anticipation.features.trajectories.descriptors import WIDTHS
from anticipation.features.trajectories.median import median_filter
from anticipation.features.trajectories.patches import with_margin
from anticipation.features.trajectories.pyramids import flow_pyramid, levels
from anticipation.features.trajectories.rows import PAD, padded_rows


def texture(height, width, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((height, width)), (0, 0), 1.5)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def panning(count=17, height=45, width=67):
    """Everything moves two pixels to the right on each frame."""
    scene = texture(height, width + 2 * count)
    return np.stack([scene[:, 2 * (count - t) :][:, :width] for t in range(count)])


def matches(ours, theirs):
    together = (ours[:, None, 0] == theirs[:, 0]) & np.isclose(ours[:, None, 6], theirs[:, 6])
    return np.where(together, np.linalg.norm(ours[:, None, 1:3] - theirs[:, 1:3], axis=2), np.inf)


@pytest.mark.parametrize(("stabilize", "name", "share"), [(False, "dt", 0.99), (True, "idt_nosurf", 0.97)])
def test_tracks_equal_the_authors(real_data, stabilize, name, share):
    frames = np.load(real_data / "trajectories" / "boxing100_gray.npz")["frames"]
    theirs = np.load(real_data / "trajectories" / f"boxing100_{name}.npz")
    ours = dense_trajectories(frames, stabilize)
    distance = matches(ours["info"], theirs["info"])
    found = distance.min(axis=0) < 0.5
    assert found.mean() >= share
    assert (distance.min(axis=1) < 0.5).mean() >= share
    partner = distance.argmin(axis=0)[found]
    assert (np.median(abs(ours["info"][partner] - theirs["info"][found]), axis=0) < 1e-3).all()
    for key in "traj", "hog", "hof", "mbhx", "mbhy":
        expected = theirs[key][found].astype(np.float32)
        error = np.linalg.norm(ours[key][partner] - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert np.median(error) < 1e-3, key


def test_tracks_follow_a_known_motion():
    tracks = dense_trajectories(panning(), stabilize=False)
    assert tracks["info"][:, 0].min() == 15
    np.testing.assert_allclose(np.median(np.diff(tracks["points"], axis=1), axis=(0, 1)), [2, 0], atol=0.05)
    np.testing.assert_allclose(np.median(tracks["traj"], axis=0), [1 / 15, 0] * 15, atol=0.002)
    assert (tracks["hof"].reshape(-1, 9).argmax(axis=1) == 0).all()


def test_stabilizing_removes_a_pan():
    frames = panning(height=120, width=160)
    assert len(dense_trajectories(frames)["info"]) < 0.25 * len(dense_trajectories(frames, False)["info"])


def test_boxes_keep_a_large_person_from_being_taken_for_the_camera():
    frames = np.repeat(texture(120, 200, seed=1)[None], 16, axis=0)
    frames[:, :, :130] = panning(16, 120, 130)

    def on_the_person(**options):
        return (dense_trajectories(frames, **options)["info"][:, 1] < 110).sum()

    assert on_the_person(boxes=[[[-5, -5, 135, 500]]] * 16) > 3 * on_the_person() + 100


def patch_of(image, point):
    left, top = np.clip(np.rint(point).astype(int) - 16, 0, np.array(image.shape[::-1]) - 32)
    return left, top


def gradients(image):
    padded = np.pad(image.astype(float), 1, mode="reflect")
    x, y = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    return np.hypot(x, y), np.degrees(np.arctan2(y, x)) % 360 / 45


def plain_cooccurrence(frames, path):
    """The paper's equations, pixel by pixel."""
    offsets = [(dx, dy) for dy, reach in enumerate([3, 3, 2, 1]) for dx in range(-reach, reach + 1) if dy or dx > 0]
    tables = np.zeros((2, 18, 8, 8))
    for frame, point in zip(frames, path, strict=True):
        magnitude, angle = gradients(frame)
        direction = np.rint(angle).astype(int) % 8
        left, top = patch_of(frame, point)
        for y in range(top, top + 32):
            for x in range(left, left + 32):
                for number, (dx, dy) in enumerate(offsets):
                    p, q = (y, x), (y + dy, x + dx)
                    if 0 <= q[1] < frame.shape[1] and q[0] < frame.shape[0] and magnitude[p] and magnitude[q]:
                        tables[0, number, direction[p], direction[q]] += 1
                        tables[1, number, direction[p], direction[q]] += magnitude[p] + magnitude[q]
    return (tables / tables.sum(axis=(2, 3), keepdims=True)).reshape(2, -1)


def plain_hog(frames, path):
    steps = []
    for frame, point in zip(frames, path, strict=True):
        magnitude, angle = gradients(frame)
        votes = magnitude[..., None] * np.maximum(1 - abs((angle[..., None] - np.arange(8) + 4) % 8 - 4), 0)
        left, top = patch_of(frame, point)
        sums = votes[top : top + 32, left : left + 32].reshape(2, 16, 2, 16, 8).sum(axis=(1, 3)).swapaxes(0, 1) + 0.05
        steps.append(np.sqrt(sums / sums.sum()))
    return np.reshape(steps, (3, 5, -1)).mean(axis=1).ravel()


def test_descriptors_equal_their_equations_up_to_the_corners_of_the_image():
    frames = np.maximum(panning(16), 90)  # Flat areas have no gradient.
    tracks = dense_trajectories(frames, False, ("hog", "cohog", "ecohog"))
    full_size = np.flatnonzero(tracks["info"][:, 6] == 1)
    for track in full_size[[0, -1]]:
        path = tracks["points"][track, :15]
        counts, magnitudes = plain_cooccurrence(frames[:15], path)
        np.testing.assert_allclose(tracks["cohog"][track], counts, atol=1e-7)
        np.testing.assert_allclose(tracks["ecohog"][track], magnitudes, atol=1e-6)
        np.testing.assert_allclose(tracks["hog"][track], plain_hog(frames[:15], path), atol=1e-4)


@pytest.mark.parametrize("shape", [(32, 32), (47, 61), (365, 370)])
def test_kernels_equal_opencv_at_any_size(shape):
    image = texture(*shape)
    for level, ours in zip(levels(*shape), flow_pyramid(image), strict=True):
        sigma = (float(level.scale) - 1) / 2
        blurred = cv2.GaussianBlur(image.astype(np.float32), (max(round(5 * sigma) | 1, 3),) * 2, sigma)
        np.testing.assert_allclose(ours, cv2.resize(blurred, ours.shape[::-1]), atol=5e-3)

    planes = padded_rows(1, *shape)
    planes[0, :, PAD : PAD + shape[1]] = noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    np.testing.assert_array_equal(median_filter(planes, shape[1])[0], cv2.medianBlur(noise, 5))

    strength, stock = corner_strength(with_margin(image[None])), cv2.cornerMinEigenVal(image, 3)
    np.testing.assert_allclose(strength / strength.max(), stock / stock.max(), atol=1e-5)
    for mask in None, background_mask([3, 5, 15, 20], *shape):
        expected = cv2.goodFeaturesToTrack(image, 40, 0.001, 3, mask=mask).reshape(-1, 2)
        np.testing.assert_array_equal(strongest_corners(strength, mask, 40), expected)


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(numba, "threading_layer", lambda: "started")
    frames, results = np.random.default_rng(0).integers(0, 256, (24, 50, 70), np.uint8), []
    for threads in 1, 3:
        monkeypatch.setattr(numba, "get_num_threads", lambda threads=threads: threads)
        results.append(dense_trajectories(frames, descriptors=tuple(WIDTHS)))
    assert len(results[0]["info"])
    np.testing.assert_equal(*results)


@pytest.mark.parametrize(
    "frames",
    [np.zeros((20, 32, 32), np.uint8), np.repeat(texture(40, 50)[None], 20, axis=0), panning(15), panning()[:0]],
    ids=["black", "still", "short", "empty"],
)
def test_a_clip_without_tracks_gives_empty_arrays(frames, caplog):
    with caplog.at_level(logging.WARNING):
        tracks = dense_trajectories(frames, descriptors=("hof", "cohog"))
    shapes = {"info": (0, 10), "points": (0, 16, 2), "traj": (0, 30), "hof": (0, 108), "cohog": (0, 1152)}
    assert {name: values.shape for name, values in tracks.items()} == shapes
    assert ("16 frames" in caplog.text) == (len(frames) < 16)


def test_noise_and_cuts_give_finite_descriptors():
    frames = np.random.default_rng(0).integers(0, 256, (24, 50, 70), np.uint8)
    frames[8], frames[9], frames[12, :, 30:] = 0, 255, 0
    tracks = dense_trajectories(frames, descriptors=tuple(WIDTHS))
    assert len(tracks["info"])
    assert all(np.isfinite(values).all() for values in tracks.values())


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (np.zeros((20, 31, 64), np.uint8), {}, "64x31.*32x32"),
        (np.zeros((1, 32, 5000), np.uint8), {}, "limit is 4096"),
        (np.zeros((20, 40, 40, 3), np.uint8), {}, "grey uint8"),
        (np.zeros((20, 40, 40)), {}, "float64"),
        (panning(), {"descriptors": ["mbh"]}, "Did you mean 'mbh[xy]'"),
        (panning(), {"boxes": [[]]}, "1 of 17 frames"),
        (panning(), {"boxes": [[[1, 2, 3]]] * 17}, "four numbers"),
        (panning(), {"boxes": "nowhere.bb"}, "nowhere.bb cannot be read"),
    ],
)
def test_bad_input_names_its_cause(frames, options, message):
    with pytest.raises(InputError, match=message):
        dense_trajectories(frames, **options)


def test_box_files(tmp_path):
    path = tmp_path / "people.bb"
    path.write_bytes(b"\xef\xbb\xbf0 0.5 1 2.9 2 0.9\t-9 -9 -3 -3 1\r\n1\r\n\r\n")
    first, second = read_boxes(path)
    assert np.argwhere(background_mask(first, 4, 5) == 0).tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]
    assert background_mask(second, 4, 5).all()
    path.write_text("0\n1 2 3 4 5\n")
    with pytest.raises(InputError, match="line 2"):
        read_boxes(path)
