import json
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import anticipation
from anticipation.core import Interval, Recording, Series
from anticipation.data.daily_demo import HABITS, generate_daily_demo
from anticipation.data.datasets import folder
from anticipation.data.examples import Task
from anticipation.data.manifest import read_manifest
from anticipation.data.readymade import read_features
from anticipation.features.given import ReadyMade
from anticipation.predictors.segments import find_segments
from anticipation.training.bayes import BayesMethod
from anticipation.training.chain import ChainLearner, ChainMethod
from anticipation.training.logbook import Logbook, Questions
from anticipation.training.probes import ProbeSettings
from anticipation.training.window_probe import WindowProbe
from anticipation.training.windows import sample_windows
from tests.routine.diaries import CYCLE, diary, fit, problem_of, write_routine

ONSET = Task("onset", lead=1.0)


def evidence_of(tags):
    """Sure answers at two ticks a second: `.` is Unknown, and a space is a tick at which nothing was recorded."""
    rows = [np.full(3, np.nan) if tag == " " else np.eye(3)["ab.".index(tag)] for tag in tags]
    return Series(np.arange(len(tags)) / 2, np.array(rows), 2.0)


def spans(segments):
    return [(each.start, each.end, each.activity) for each in segments]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_routine(tmp_path_factory.mktemp("routine"))


@pytest.fixture(scope="module")
def runs(cli, manifest):
    """A folder with a run that holds the last person out, and one that is only fitted to the others."""
    root = manifest.parent
    for name, settings in {
        "scored": [f"data.root={manifest}"],
        "fitted": [f"data.root={root / 'train.csv'}", "split=none"],
    }.items():
        assert cli("train", "+experiment=bayes_chain", *settings, f"hydra.run.dir={root / name}") is None
    return root


@pytest.fixture(scope="module")
def model(runs):
    return anticipation.load(runs / "fitted")


@pytest.fixture(scope="module")
def held_out(runs):
    [recording] = read_manifest(runs / "test.csv")
    return recording, read_features(recording.streams["pose"])


def test_smoothing_ignores_a_flicker_and_follows_a_change():
    finished, state = find_segments(evidence_of("aaaaaaaabaaaaabbbbbb"), "ab", 1.0)
    assert spans([*finished, state.open]) == [(1.0, 8.0, "a"), (8.0, 9.5, "b")]
    assert finished[0].confidence == pytest.approx(11 / 14)
    assert len(find_segments(evidence_of("aaaaaaaabaaaaabbbbbb"), "ab", 0)[0]) == 3


def test_unknown_or_silence_ends_a_segment():
    finished, state = find_segments(evidence_of("aa..aa bb "), "ab", 0)
    assert (spans(finished), state.open) == ([(0, 1, "a"), (2, 3, "a"), (3.5, 4.5, "b")], None)


def test_segments_do_not_depend_on_the_chunking():
    random = np.random.default_rng(0)
    evidence = Series(np.arange(300) / 2, random.dirichlet([0.2] * 3, 300), 2.0)
    whole, pieces, state = find_segments(evidence, "ab", 0.5)[0], [], None
    for rows in np.split(np.arange(300), np.sort(random.integers(300, size=90))):
        finished, state = find_segments(evidence[rows], "ab", 0.5, state)
        pieces += finished
    assert spans(pieces) == spans(whole) and len(whole) > 30
    np.testing.assert_allclose([each.confidence for each in pieces], [each.confidence for each in whole])


def test_windows_end_in_every_interval_and_gap_and_favour_short_ones():
    labels = (
        Interval(8, 10, "short"),
        Interval(10, 210, "long"),
        Interval(210, 218, "background"),
        Interval(300, 310, "late"),
    )
    windows = sample_windows(Recording("r", intervals=labels), (0, 218), ("background",), 2.0, 2.0)
    assert [each.label for each in windows] == ["unknown"] * 4 + ["short"] * 2 + ["long"] * 20 + ["unknown"] * 4
    assert [(each.since, each.time) for each in windows[4:6]] == [(6.5, 8.5), (7.5, 9.5)]


def test_an_entry_learns_every_target_that_was_next_while_its_answer_stood():
    method = BayesMethod(("current",))
    problem = problem_of(method, [diary("abc", step=10.0)], ONSET)
    # `a` is recognized at 2 s, and nothing more until after the cut-off for `c`.
    tags = Series(np.array([2.0, 19.5]), np.array([["a"], ["b"]], object))
    codes, labels = Logbook(method.describer(problem), Questions(problem), {"home": tags}).lessons(np.arange(3))
    assert list(zip(codes[:, 0].tolist(), labels.tolist(), strict=True)) == [(-1, 0), (0, 1), (0, 2)]


@dataclass
class Spy:
    """A recognition method that notes what each of its fits saw, and what that fit was later asked to tag."""

    real = WindowProbe(ProbeSettings("logistic"))
    fits: list

    def sources(self, usual):
        return usual

    def prepare(self, problem):
        self.learner, self.examples = self.real.prepare(problem), problem.examples
        self.features, self.missing = None, {}
        return self

    def fit(self, rows, context):
        fitted = self.learner.fit(rows, context)
        self.fits.append(([self.examples[row] for row in rows], fitted.predictor))
        return fitted


def test_bayes_learns_from_recognizers_that_never_saw_what_they_tag(manifest, tmp_path, monkeypatch):
    spy, tagged, tag = Spy([]), [], ChainLearner._tag

    def noting(self, tagger, rows):
        [seen] = [{each.recording for each in windows} for windows, fitted in spy.fits if fitted is tagger.recognizer]
        tagged.append((seen, {problem.examples[row].recording for row in rows}))
        return tag(self, tagger, rows)

    monkeypatch.setattr(ChainLearner, "_tag", noting)
    method = ChainMethod(BayesMethod(), spy, spy)
    problem = problem_of(method, read_manifest(manifest), ONSET, {"pose": ReadyMade("pose", 4)}, tmp_path)
    fit(method, problem, np.arange(36)).answer(np.arange(36, 48))
    people = {"day0", "day1", "day2"}
    assert sorted(min(names) for _, names in tagged) == [*sorted(people), "day3"]
    assert all(seen == people - names for seen, names in tagged)


def test_within_one_recording_the_recognizer_sees_nothing_from_the_held_out_time(manifest, tmp_path):
    spy = Spy([])
    method = ChainMethod(BayesMethod(), spy, spy, smoothing=0.5)
    problem = problem_of(method, read_manifest(manifest)[:1], ONSET, {"pose": ReadyMade("pose", 4)}, tmp_path)
    assert fit(method, problem, np.arange(9)).predictor.smoothing == 0.5
    assert max(each.time for windows, _ in spy.fits for each in windows) < problem.examples[9].time


def test_no_answer_is_a_miss_and_the_ceiling_stands_beside_the_result(runs):
    metrics = json.loads((runs / "scored/metrics.json").read_bytes())
    rows = pd.read_csv(runs / "scored/predictions.csv")
    assert rows.predicted.isna().tolist() == [True] + [False] * 11
    assert rows.predicted[1:].tolist() == rows.label[1:].tolist()
    eleven_twelfths = pytest.approx(11 / 12)
    assert metrics["accuracy"] == eleven_twelfths and metrics["top_k_accuracy"] == eleven_twelfths
    assert metrics["ceilings"]["true_tags"]["accuracy"] == eleven_twelfths
    assert metrics["unanswered"] == pytest.approx(1 / 12)
    assert metrics["decisions"]["curve"][0]["coverage"] == eleven_twelfths
    assert 5 <= metrics["notice"]["median"] < 9
    assert "(no answer)" in (runs / "scored/report.html").read_text("utf-8")


def test_predict_equals_the_evaluation_code(runs, model):
    evaluated = pd.read_csv(runs / "scored/predictions.csv").dropna()
    replayed = model.predict(runs / "test.csv").set_index("time").filter(regex="^p_")
    np.testing.assert_allclose(replayed.loc[evaluated.time], evaluated[replayed.columns], atol=1e-6)


@pytest.mark.parametrize(("every", "pieces"), [(0.5, 150), (0.1, 7), (7.0, 40)])
def test_live_equals_offline_for_any_chunking_and_any_times(model, held_out, every, pieces):
    (recording, pose), chain = held_out, model.predictor
    stream, live, segments = model.stream(every, recording.started_at), [], []
    for rows in np.split(np.arange(len(pose)), np.sort(np.random.default_rng(0).integers(len(pose), size=pieces))):
        before = stream.answered
        stream.push("pose", pose.times[rows], pose.values[rows])
        live += stream.predictions()
        segments += chain.finished_segments(stream.state, before)
    tracks = {name: source.series(recording) for name, source in model.sources.items()}
    offline, state = chain.predict(tracks, np.array([each.time for each in live]))
    np.testing.assert_allclose([list(each.probabilities.values()) for each in live], offline, atol=1e-9)
    assert spans(segments) == spans(chain.finished_segments(state, -np.inf))
    found = [*segments, chain.open_segment(stream.state)]
    assert [each.activity for each in found] == [each.activity for each in recording.intervals]
    assert all(0 <= each.start - true.start <= 3 for each, true in zip(found, recording.intervals, strict=True))


def test_the_future_changes_nothing(model, held_out):
    _, pose = held_out
    scrambled = Series(pose.times, np.where(pose.times[:, None] > 50, pose.values[::-1], pose.values))
    times = np.arange(200) / 2
    honest, changed = (model.predictor.predict({"pose": rows}, times)[0] for rows in (pose, scrambled))
    assert np.array_equal(honest[:101], changed[:101]) and not np.array_equal(honest, changed)


def test_a_stream_that_stops_ends_its_segment_and_a_long_silence_costs_nothing(model, held_out):
    chain, pose = model.predictor, held_out[1][:40]
    late = Series(pose.times + 1e9, pose.values)
    _, state = chain.predict({"pose": late}, np.array([2e9]))
    [segment] = chain.finished_segments(state, -np.inf)
    assert 8 <= segment.end - 1e9 <= 10 and chain.open_segment(state) is None


def test_the_state_does_not_grow(model, held_out):
    pose, state, sizes = held_out[1], None, []
    for turn in range(40):
        rows = Series(pose.times + 120 * turn, pose.values)
        _, state = model.predictor.predict({"pose": rows}, np.array([120.0 * turn + 119]), state)
        sizes.append(len(pickle.dumps(state)))
    assert sizes[-1] == sizes[-10]


def test_what_a_model_recognizes_goes_into_the_database_once_and_trains_bayes(cli, runs, tmp_path, capsys):
    database = tmp_path / "activities.sqlite"
    for _ in range(2):
        assert cli("database", "add", f"database={database}", f"model={runs / 'fitted'}", f"data.root={runs}") is None
    assert "Added 0 segments" in capsys.readouterr().out
    recordings = folder(database).recordings
    assert [[span.activity for span in one.intervals[:4]] for one in recordings[:2]] == [[*CYCLE], [*CYCLE[1:], "walk"]]
    assert [(one.subject, len(one.intervals)) for one in recordings] == [(f"p{number}", 12) for number in range(4)]
    assert (
        cli("train", "+experiment=bayes", f"data.root={database}", "split=none", f"hydra.run.dir={tmp_path / 'run'}")
        is None
    )
    assert anticipation.load(tmp_path / "run").predictor.rank(["walk", "sit"]).decided == "read"
    assert "finds no segments" in cli("database", "add", f"database={database}", f"model={tmp_path / 'run'}")


def test_the_chain_refuses_what_it_cannot_use(cli, manifest, tmp_path):
    chain = ["+experiment=bayes_chain", f"hydra.run.dir={tmp_path}", f"data.root={manifest}"]
    assert "has no columns" in cli("train", *chain, "bayes.attributes=[place]")
    assert "+experiment=bayes" in cli("train", *chain, "modalities=[]")


def test_the_demo_runs_from_pixels_to_the_table_by_target(cli, tiny_backbone, tmp_path, capsys):
    backbone = (f"backbone.{key}={value}" for key, value in tiny_backbone.items())
    small = [
        "data=daily_demo",
        f"data.root={tmp_path / 'room'}",
        "data.people=2",
        "recognizer.features=[st_cnn]",
        "trainer.max_epochs=1",
    ]
    assert cli("train", "+experiment=bayes_chain", *small, *backbone, f"hydra.run.dir={tmp_path / 'run'}") is None
    printed = capsys.readouterr().out
    assert "Accuracy by target" in printed and "generated" in printed
    model = anticipation.load(tmp_path / "run")
    assert (set(model.activities), list(model.streams)) == (set(HABITS.values()), ["video"])
    for recording in read_manifest(generate_daily_demo(tmp_path / "room")):
        order = [span.activity for span in recording.intervals]
        assert [order[place - 1] for place, name in enumerate(order) if name in HABITS.values()] == ["sit"] * 3


def test_the_recognizer_learns_from_a_bounded_sample_of_every_recording(cli, corpus, tmp_path, monkeypatch):
    from anticipation.training import chain, window_probe

    prepare, taught = window_probe.WindowProbe.prepare, []
    monkeypatch.setattr(chain, "MOST_WINDOWS", 100)
    monkeypatch.setattr(
        window_probe.WindowProbe,
        "prepare",
        lambda self, problem: taught.extend(problem.examples) or prepare(self, problem),
    )
    settings = f"data.root={corpus}", "modalities=[pose]", "split=none", f"hydra.run.dir={tmp_path}"
    assert cli("train", "+experiment=bayes_chain", *settings) is None
    assert len(taught) == 100
    assert len({window.recording for window in taught}) == 4
