from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

import anticipation
from anticipation.core import InputError, Series, snap
from anticipation.data.datasets import folder
from anticipation.data.examples import Task, make_examples
from anticipation.data.video import read_frames, write_video
from anticipation.evaluation.experiment import open_store
from anticipation.features.frames import FrameEmbeddings
from anticipation.predictors.archive import pack
from anticipation.streaming.model import Model
from anticipation.training.method import FitContext, Problem
from anticipation.training.recognition import RecognizerMethod
from tests.corpus import write_table

MOVES = {"left": (0, -2), "right": (0, 2), "still": (0, 0), "up": (-2, 0)}
TASK = Task("recognition")
METHOD = RecognizerMethod(gaussians=4, trajectories=replace(RecognizerMethod().trajectories, stabilize=False))


def write_clips(root, moves=MOVES, frames=22, side=80, people=4):
    """A clip for each person and move, in which a patch of that person's own texture slides. `pose` is noise."""
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        patch = cv2.resize(random.integers(0, 255, (8, 8), np.uint8), (32, 32))
        for move, step in moves.items():
            pictures, name = np.full((frames, 80, 80), 90, np.uint8), f"{move}{person}"
            for number, picture in enumerate(pictures):
                top, left = 24 + (number - frames // 2) * np.array(step)
                picture[top : top + 32, left : left + 32] = patch
            write_video(root / f"{name}.mp4", pictures[:, :side, :side], 10)
            write_table(root / f"{name}.csv", "start,end,activity", [(0, frames / 10, move)])
            np.savez(root / f"{name}.npz", time=np.arange(frames) / 10, values=random.normal(size=(frames, 3)))
            rows.append((name, person, f"{name}.csv", f"{name}.mp4", f"{name}.npz"))
    write_table(root / "recordings.csv", "recording,subject,labels,video,pose", rows)
    return root


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="module")
def prepare(cli, tiny_backbone):
    def call(root, method=METHOD, modalities=None):
        data = folder(root)
        store = open_store(
            data, method, modalities, partial(FrameEmbeddings, **tiny_backbone | {"rate": 5.0}), cli.cache
        )
        problem = Problem(data.recordings, TASK, make_examples(data.recordings, TASK)[0], store)
        return method.prepare(problem), problem

    return call


def fit(learner, rows, workspace):
    return learner.fit(np.arange(rows), FitContext(0, workspace, {"max_epochs": 8, "accelerator": "cpu"}))


@pytest.fixture(scope="module")
def trained(prepare, clips, tmp_path_factory):
    learner, problem = prepare(clips)
    return fit(learner, 12, tmp_path_factory.mktemp("fit")), problem


def test_a_new_persons_moves_are_recognized_left_from_right_and_stillness_too(trained):
    fitted, _ = trained
    assert fitted.predictor.classes == tuple(MOVES)
    assert fitted.answer(np.arange(12, 16))["model"].argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_a_stream_of_noise_is_given_less_than_an_equal_share(trained):
    shares = {name: int(share[:-1]) for name, _, share in (e.rpartition(" ") for e in trained[0].chosen.split(", "))}
    assert len(shares) == 10
    assert shares["pose pooled"] < 5 < max(shares.values())


def test_predicting_at_a_clips_end_is_its_evaluation(trained):
    fitted, problem = trained
    for row in range(12, 16):
        example = problem.examples[row]
        answer, _ = fitted.predictor.predict(problem.store.tracks(example.recording), snap([example.time]))
        np.testing.assert_allclose(answer, fitted.answer(np.array([row]))["model"], atol=1e-4)


def test_the_future_and_the_other_times_change_no_answer(trained):
    fitted, problem = trained
    tracks, times = problem.store.tracks("left3"), snap(np.arange(23) / 10)
    together, _ = fitted.predictor.predict(tracks, times)
    assert np.ptp(together, axis=0).max() > 0.3
    for time, expected in zip(times, together, strict=True):
        changed = {
            name: Series(rows.times, np.where((rows.times > time)[:, None], 0.5, rows.values), rows.rate)
            for name, rows in tracks.items()
        }
        np.testing.assert_allclose(fitted.predictor.predict(changed, snap([time]))[0][0], expected, atol=1e-4)


def test_a_reloaded_model_fed_frame_by_frame_answers_as_in_evaluation(trained, tmp_path):
    fitted, problem = trained
    store = problem.store
    Model(fitted.predictor, store.sources, store.levels, TASK, {}, {}).save(tmp_path / "model")
    stream, tracks, answers = anticipation.load(tmp_path / "model").stream(every=0.1), store.tracks("up3"), []
    frames = np.concatenate([chunk.values for chunk in read_frames(store.recordings["up3"].streams["video"])])
    for time, frame, pose in zip(tracks["pose"].times, frames, tracks["pose"].values, strict=True):
        stream.push("video", time, frame)
        stream.push("pose", time, pose)
        answers.append(stream.answers().probabilities)
    expected, _ = fitted.predictor.predict(tracks, tracks["pose"].times)
    np.testing.assert_allclose(np.concatenate(answers), expected, atol=0.01)


def test_with_nothing_recorded_the_answer_is_the_prior_and_not_stillness(trained):
    assert trained[0].predictor.predict({}, snap([5]))[0].tolist() == [[0.25] * 4]


def test_nothing_that_is_fitted_depends_on_held_out_clips(trained, prepare, clips, tmp_path):
    header, *rows = (clips / "recordings.csv").read_text().splitlines()
    others = [row.replace(row.split(",")[3], "up0.mp4").replace(row.split(",")[4], "up0.npz") for row in rows[12:]]
    (clips / "other.csv").write_text("\n".join([header, *rows[:12], *others]))
    first, second = {}, {}
    pack(trained[0].predictor, first, "")
    pack(fit(prepare(clips / "other.csv")[0], 12, tmp_path).predictor, second, "")
    np.testing.assert_equal(first, second)


def test_the_papers_bags_have_fewer_words_when_there_are_fewer_tracks(prepare, clips, tmp_path):
    method = replace(METHOD, features=("hof", "ecohog"), encoding="words", fusion="equal")
    fitted = fit(prepare(clips, method, ["video"])[0], 12, tmp_path)
    bags = fitted.predictor.blocks["video/trajectories"].encodings
    assert [bag.words.shape[1] for bag in bags.values()] == [108, 70]
    assert all(1 < bag.width < 4000 for bag in bags.values())
    assert fitted.answer(np.arange(12, 16))["model"].argmax(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("shape", [{"frames": 10}, {"moves": {"sit": (0, 0), "stand": (0, 0)}}], ids=["short", "still"])
def test_without_any_track_the_frames_are_used_alone_or_the_cause_is_named(prepare, tmp_path, caplog, shape):
    root = write_clips(tmp_path, **{"moves": {"left": (0, -2), "up": (-2, 0)}, "people": 2} | shape)
    assert list(fit(prepare(root, METHOD, ["video"])[0], 4, tmp_path).predictor.blocks) == ["video"]
    assert "nothing moves for 16 frames" in caplog.text
    with pytest.raises(InputError, match=r"nothing moves for 16 frames.*st_cnn"):
        fit(prepare(root, replace(METHOD, features=("idt",)), ["video"])[0], 4, tmp_path)


def test_frames_smaller_than_a_patch_are_refused_by_name(prepare, tmp_path):
    with pytest.raises(InputError, match=r"left0\.mp4 would be tracked at 24x24"):
        prepare(write_clips(tmp_path, side=24, people=1), replace(METHOD, features=("idt",)))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"features": ("hogg",)}, "Did you mean 'hog'"),
        ({"features": ()}, "names nothing"),
        ({"frames": 0}, "recognizer.frames"),
        ({"words": 10**7}, "recognizer.words"),
        ({"features": ("cohog",), "trajectories": replace(METHOD.trajectories, descriptors=("hog",))}, "not extracted"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        RecognizerMethod(**setting)


def test_a_sweep_over_features_extracts_once(cli, clips, prepare, tiny_backbone, tmp_path):
    prepare(clips)
    before = sorted(cli.cache.rglob("*.h5"))
    settings = [f"backbone.{key}={value}" for key, value in tiny_backbone.items()]
    settings += ["recognizer.trajectories.stabilize=false", "recognizer.gaussians=4", "trainer.max_epochs=1"]
    sweep = ["-m", "+experiment=st_cnn_idt", "recognizer.features=mbhy,[st_cnn,hog]", f"hydra.sweep.dir={tmp_path}"]
    assert cli("train", *sweep, *settings, f"data.root={clips}", "split=random") is None
    assert len(list(tmp_path.glob("*/predictions.csv"))) == 2
    assert sorted(cli.cache.rglob("*.h5")) == before


def test_the_tracks_command_draws_a_video_and_names_what_is_lacking(cli, clips, tmp_path):
    output = tmp_path / "Ordóñez (1).png"
    assert cli("tracks", f"video={clips / 'up0.mp4'}", f"output={output}") is None
    blue, green, _ = cv2.imdecode(np.fromfile(output, np.uint8), cv2.IMREAD_COLOR).astype(int).T
    assert (green - blue > 100).sum() > 100
    assert "Give video=FILE" in cli("tracks", f"video={clips / 'up0.npz'}")
