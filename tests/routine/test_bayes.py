import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

import anticipation
from anticipation.core import InputError, Interval, Recording
from anticipation.data.examples import Task
from anticipation.features.given import Clock, Diary
from anticipation.predictors.attributes import ABSENT, Attributes
from anticipation.training.bayes import BayesMethod, fit_naive_bayes
from tests.corpus import write_table
from tests.routine.diaries import CYCLE, diary, fit, problem_of

EVERYTHING = ("time_of_day", "weekday", "current", "previous", "previous_3", "time_since", "place")


def described(recording, *names, activities=("a", "b")):
    attributes = Attributes(names, (5.0, 11.0, 18.0), activities, ("background",), {})
    return attributes.describe(Diary().series(recording), Clock().series(recording))[1].T.tolist()


def fitted(activities, task=None, notes=None, **settings):
    method = BayesMethod(**settings)
    task = task or Task("next_activity")
    return fit(method, problem_of(method, [diary(activities, notes=notes)], task)).predictor


@pytest.mark.parametrize("alpha", [1.0, 0.3])
def test_probabilities_equal_scikit_learns(alpha):
    random = np.random.default_rng(0)
    codes, labels = random.integers([3, 7, 5], size=(300, 3), dtype=np.int32), random.integers(4, size=300)
    expected = CategoricalNB(alpha=alpha).fit(codes, labels).predict_proba(codes)
    # Values that training never saw change nothing.
    actual = fit_naive_bayes(codes, labels, [3, 9, 5], alpha).probabilities(codes)
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_an_absent_or_unseen_value_is_left_out_of_the_product():
    random = np.random.default_rng(0)
    codes, labels = random.integers(3, size=(90, 2), dtype=np.int32), random.integers(3, size=90)
    expected = CategoricalNB().fit(codes[:, :1], labels).predict_proba([[1], [1]])
    actual = fit_naive_bayes(codes, labels, [3, 4], 1.0).probabilities(np.array([[1, ABSENT], [1, 3]], np.int32))
    np.testing.assert_allclose(actual, expected)


def test_history_has_a_start_token_pools_unobserved_activities_and_skips_ignored_ones():
    other, start = 2, 3
    assert described(diary(["a", "Background", "c", "B"]), "current", "previous", "previous_2") == [
        [0, other, 1],
        [start, 0, other],
        [start, start, 0],
    ]


def test_parts_of_the_day_and_weekdays_pass_midnight():
    recording = diary("a" * 15, started_at=datetime(2026, 3, 1, 17))
    parts, days = described(recording, "time_of_day", "weekday")
    night, morning, daytime = 0, 1, 2
    assert parts == [daytime] + [night] * 11 + [morning] * 3
    assert days == [days[0]] * 7 + [(days[0] + 1) % 7] * 8


@pytest.mark.parametrize(("day", "hours_of_night"), [((2026, 3, 29), 4), ((2026, 10, 25), 6), ((2026, 7, 1), 5)])
def test_morning_begins_at_five_on_the_wall_when_the_clocks_change(day, hours_of_night):
    recording = diary("a" * 8, started_at=datetime(*day, tzinfo=ZoneInfo("Europe/Berlin")))
    assert described(recording, "time_of_day") == [[0] * hours_of_night + [1] * (8 - hours_of_night)]


def test_without_a_start_time_the_clock_is_absent_and_reported():
    recording = diary("ab" * 6, started_at=None)
    assert described(recording, "time_of_day", "weekday") == [[ABSENT] * 12] * 2
    method = BayesMethod()
    problem = problem_of(method, [recording])
    assert method.prepare(problem).missing == {"started_at": 1.0}
    assert fit(method, problem).predictor.rank(["b", "a"]).decided == "b"
    with pytest.raises(InputError, match="started_at"):
        BayesMethod(("time_of_day",)).prepare(problem)


def test_time_since_counts_from_each_activitys_last_start():
    since_a, since_b = described(diary("abbb", step=2000.0), "time_since")
    assert (since_a, since_b) == ([0, 3, 4, 4], [8, 0, 0, 0])


def test_a_column_of_the_labels_is_an_attribute():
    targets = np.random.default_rng(0).choice(["cook", "sleep"], 30).tolist()
    activities = [name for target in targets for name in ("walk", target)]
    notes = [cells for target in targets for cells in ({"place": "Kitchen" if target == "cook" else "bed"}, {})]
    predictor = fitted(activities, notes=notes, attributes=("current", "Place"))
    assert [predictor.rank(["walk"], place=place).decided for place in ("kitchen", "bed", "roof")] == [
        "cook",
        "sleep",
        None,
    ]


def test_observed_and_target_vocabularies_are_separate():
    predictor = fitted(CYCLE * 9, Task("next_activity", targets=("read", "stand")), observed=("Walk", "sit"))
    assert (predictor.classes, predictor.attributes.activities) == (("read", "stand"), ("sit", "walk"))
    assert predictor.rank(["walk", "sit"]).decided == "read"
    assert predictor.rank(["sit", "read"]) == predictor.rank(["sit", "juggle"])


def test_candidates_are_ranked_and_decided_only_from_the_threshold():
    ranking = fitted(CYCLE * 9).rank(["walk", "sit"], at=datetime(2026, 1, 1, 9))
    names, probabilities = zip(*ranking.candidates, strict=True)
    assert (names[0], ranking.decided, set(names)) == ("read", "read", set(CYCLE))
    assert list(probabilities) == sorted(probabilities, reverse=True)
    assert fitted(CYCLE * 9, threshold=0.999).rank(["walk", "sit"]).decided is None


def test_an_activity_never_seen_leaves_the_other_attributes_to_answer():
    alone = fitted(CYCLE * 9, attributes=("previous",)).rank(["walk", "sit"])
    assert fitted(CYCLE * 9, attributes=("previous", "current")).rank(["walk", "juggle"]) == alone


def test_held_out_entries_have_no_effect_on_a_fit():
    method, answers = BayesMethod(EVERYTHING), []
    for rest in ("abababab", "xyzxyzqa"):
        notes = [{"place": name * 2} for name in "abc" * 5 + rest]
        problem = problem_of(method, [diary("abc" * 5 + rest, notes=notes)])
        answers.append(fit(method, problem, np.arange(14)).answer(np.arange(15))["model"])
    np.testing.assert_allclose(*answers)


def test_of_entries_that_start_together_the_last_is_current():
    spans = [
        Interval(9 * turn + at, 9 * turn + end, name)
        for turn in range(9)
        for at, end, name in [(0, 1, "a"), (0, 2, "b"), (5, 6, "c")]
    ]
    method = BayesMethod(("current",))
    predictor = fit(method, problem_of(method, [Recording("r", intervals=tuple(spans))])).predictor
    assert predictor.rank(["b"]).decided == "c"
    assert predictor.rank(["a"]) == predictor.rank(["never seen"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attributes": ("time_of_dya",)}, "Did you mean 'time_of_day'"),
        ({"attributes": ()}, "is empty"),
        ({"observed": ("wlak",)}, "Did you mean 'walk'"),
        ({"threshold": 80}, "such as 0.8"),
        ({"alpha": 0}, "above 0"),
        ({"day_parts": (5, 25)}, "from 0 to 24"),
    ],
)
def test_bad_settings_name_the_remedy(settings, message):
    with pytest.raises(InputError, match=message):
        fitted(CYCLE * 3, **settings)


def test_a_saved_model_answers_the_same_in_evaluation_from_a_file_and_live(cli, tmp_path):
    random, start = np.random.default_rng(0), datetime(2026, 3, 28, 22)
    for name in ("one", "two"):
        starts = 600 * np.cumsum(random.integers(0, 12, 40))
        # Only the held-out diary has the last of these activities.
        activities = random.choice([*CYCLE, "nap"][: 4 + (name == "two")], 40)
        rows = zip(starts, starts + 300, activities, random.choice(["hall", "bed", ""], 40), strict=True)
        write_table(tmp_path / f"{name}.csv", "start,end,activity,place", rows)
    rows = [("one", "train", start, "Europe/Berlin", "one.csv"), ("two", "test", start, "Europe/Berlin", "two.csv")]
    for name, listed in {"both": rows, "train": rows[:1], "test": rows[1:]}.items():
        write_table(tmp_path / f"{name}.csv", "recording,fold,started_at,timezone,labels", listed)
    settings = ["+experiment=bayes", f"bayes.attributes=[{','.join(EVERYTHING)}]"]
    assert cli("train", *settings, f"data.root={tmp_path / 'both.csv'}", f"hydra.run.dir={tmp_path / 'scored'}") is None
    assert (
        cli(
            "train", *settings, f"data.root={tmp_path / 'train.csv'}", "split=none", f"hydra.run.dir={tmp_path / 'fit'}"
        )
        is None
    )
    model, evaluated = anticipation.load(tmp_path / "fit"), pd.read_csv(tmp_path / "scored/predictions.csv")
    replayed = model.predict(tmp_path / "test.csv", every=600).set_index("time").filter(regex="^p_")
    np.testing.assert_allclose(replayed.loc[evaluated.time], evaluated[replayed.columns], atol=1e-6)
    assert (evaluated.p_nap == 0).all()

    entries = pd.read_csv(tmp_path / "two.csv", keep_default_na=False).drop_duplicates(["start", "activity"])
    stream, live = model.stream(600, start.replace(tzinfo=ZoneInfo("Europe/Berlin"))), []
    for entry in entries.sort_values(["start", "activity"]).itertuples():
        live += stream.predictions(entry.start - 1) if random.random() < 0.5 else []
        stream.push("labels", entry.start, [entry.activity, entry.place])
    live += stream.predictions(replayed.index[-1])
    np.testing.assert_allclose([list(each.probabilities.values()) for each in live], replayed, atol=1e-12)

    page = (tmp_path / "scored/report.html").read_text("utf-8")
    for title in ("Accuracy by target", "Against the threshold", "How early the answer came", "Timeline", "Markov"):
        assert title in page


def test_baselines_know_one_attribute_each():
    method = BayesMethod()
    hours = [(datetime(2026, 3, 2) + timedelta(hours=number - 1)).hour for number in range(96)]
    by_hour = ["eat" if 5 <= hour < 11 else "work" if 11 <= hour < 18 else "sleep" for hour in hours]
    for activities, right, wrong in [(by_hour, "time_of_day", "markov"), (CYCLE * 24, "markov", "time_of_day")]:
        problem = problem_of(method, [diary(activities)])
        outcome, labels = fit(method, problem), [example.label for example in problem.examples]
        answers = outcome.answer(np.arange(len(labels)))
        said = {
            name: np.array(outcome.predictor.classes)[answers[f"baseline/{name}"].argmax(axis=1)]
            for name in (right, wrong)
        }
        assert said[right].tolist() == labels != said[wrong].tolist()


@pytest.mark.parametrize(("house", "examples", "hits", "markov"), [("a", 74, 38, 29), ("b", 147, 53, 50)])
def test_real_diaries(cli, real_data, tmp_path, capsys, house, examples, hits, markov):
    root = real_data / f"ordonez/house_{house}.csv"
    assert cli("train", "+experiment=bayes", f"data.root={root}", f"hydra.run.dir={tmp_path}") is None
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    assert (metrics["examples"], metrics["accuracy"]) == (examples, pytest.approx(hits / examples))
    assert metrics["baselines"]["markov"]["accuracy"] == pytest.approx(markov / examples)
    assert ("No answer reached the threshold" in capsys.readouterr().out) == (house == "b")


def test_onsets_are_answered_from_the_entries_that_started_before_each_lead(cli, tmp_path):
    rows = ["start,end,activity"]
    for number, cue in enumerate(np.random.default_rng(0).integers(2, size=200)):
        rows += [f"{10 * number + 5},{10 * number + 6},cue{cue}", f"{10 * number + 6.5},{10 * number + 8},goal{cue}"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "recordings.csv").write_text("recording,labels\nday,labels.csv\n")
    settings = ["task=onset", "task.targets=[goal0,goal1]", "leads=[1.5,1.6]", f"hydra.run.dir={tmp_path / 'run'}"]
    assert cli("train", "+experiment=bayes", f"data.root={tmp_path}", *settings) is None
    leads = json.loads((tmp_path / "run" / "metrics.json").read_text())["leads"]
    accuracy = {entry["lead"]: entry["accuracy"] for entry in leads}
    assert accuracy[1] == accuracy[1.5] == 1
    assert accuracy[1.6] < 0.7
