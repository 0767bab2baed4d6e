import csv
import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from anticipation.core import Example
from anticipation.data.benchmark import Benchmark
from anticipation.data.datasets import epic_kitchens
from anticipation.data.examples import Task, make_examples
from anticipation.evaluation.outcomes import outcomes_of
from anticipation.evaluation.protocol import protocol_scores
from anticipation.evaluation.results import Results
from benchmarks.epic_corpus import write_corpus
from tests.evaluation.synthetic import make_results

SETUP = make_results().setup
# Seven verbs with one noun each, and an eighth verb with three.
CLASSES = (*(f"v{number} n{number}" for number in range(7)), "wide n0", "wide n1", "wide n2")
PARTS = {kind: {name: name.split()[place] for name in CLASSES} for place, kind in enumerate(("verb", "noun"))}
BENCHMARK = Benchmark(PARTS, {"verb": frozenset({"v1"}), "noun": frozenset({"n2"})}, frozenset({"stranger"}))


def scored(examples, probabilities, classes=CLASSES, benchmark=BENCHMARK, **more):
    groups, folds = [example.recording for example in examples], ["1"] * len(examples)
    results = Results(SETUP, classes, examples, groups, folds, np.array(probabilities), benchmark=benchmark, **more)
    return protocol_scores(results, outcomes_of(results))["protocol"]


def asked(*labels, recording="known"):
    return [Example(recording, 1.0, label, 2.0) for label in labels]


def test_a_verb_scores_the_sum_over_its_actions():
    # Each of its actions is behind seven others, and together they are ahead of all.
    recall = scored(asked("wide n2"), [[0.12] * 7 + [0.16 / 3] * 3])["recall"]["overall"]
    assert recall == {"verb": 1, "noun": 1, "action": 0}


def test_classes_weigh_alike_and_subsets_take_their_own():
    ranked = np.arange(10, 0, -1) * ([1] * 7 + [0.01] * 3)
    examples = asked("v0 n0", "v0 n0", "v0 n0", "v1 n1", "wide n2") + asked("v6 n6", recording="stranger")
    protocol = scored(examples, [ranked / ranked.sum()] * 6)
    assert protocol["recall"] == {
        "overall": {"verb": 2 / 4, "noun": 3 / 4, "action": 2 / 4},
        "unseen": {"verb": 0, "noun": 0, "action": 0},
        "tail": {"verb": 1, "noun": 1, "action": 1 / 2},
    }
    assert protocol["examples"]["tail"] == {"verb": 1, "noun": 1, "action": 2}


def test_no_answer_is_a_miss_and_an_empty_subset_has_no_score():
    protocol = scored(asked("v0 n0", "v0 n0"), [np.eye(10)[0], np.zeros(10)])
    assert protocol["recall"]["overall"] == {"verb": 0.5, "noun": 0.5, "action": 0.5}
    assert protocol["recall"]["unseen"] == {"verb": None, "noun": None, "action": None}


@pytest.mark.parametrize("label", ["v0 n0", "v6 n6"])
def test_a_tie_at_zero_earns_its_chance_wherever_the_class_sorts(label):
    recall = scored(asked(label), [np.eye(10)[3]])["recall"]["overall"]
    assert recall == pytest.approx({"verb": 4 / 7, "noun": 4 / 6, "action": 4 / 9})


def test_what_training_lacked_is_a_miss_even_in_a_tie():
    trained = {"1": np.array([name != "v0 n0" for name in CLASSES])}
    recall = scored(asked("v0 n0"), [np.eye(10)[3]], trained=trained)["recall"]["overall"]
    assert recall == pytest.approx({"verb": 0, "noun": 4 / 6, "action": 0})


def plain_recall(root, rows, actions, probabilities):
    """The protocol as its authors state it, on the official files' own numbers. It assumes no ties."""

    def column(name):
        return set((root / f"EPIC_100_{name}.csv").read_text().split()[1:])

    verbs, nouns, unseen = column("tail_verbs"), column("tail_nouns"), column("unseen_participant_ids_validation")
    found = defaultdict(dict)
    for level, part in {"verb": lambda v, n: v, "noun": lambda v, n: n, "action": lambda v, n: (v, n)}.items():
        members = defaultdict(list)
        for place, action in enumerate(actions):
            members[part(*action)].append(place)
        names = list(members)
        scores = np.column_stack([probabilities[:, places].sum(axis=1) for places in members.values()])
        hits = {subset: defaultdict(list) for subset in ("overall", "unseen", "tail")}
        for row, line in zip(rows, scores, strict=True):
            verb, noun = row["verb_class"], row["noun_class"]
            hit = line.any() and part(verb, noun) in [names[place] for place in np.argpartition(-line, 5)[:5]]
            tail = {"verb": verb in verbs, "noun": noun in nouns, "action": verb in verbs or noun in nouns}[level]
            for subset, inside in {"overall": True, "unseen": row["participant_id"] in unseen, "tail": tail}.items():
                if inside:
                    hits[subset][part(verb, noun)].append(hit)
        for subset, by_class in hits.items():
            found[subset][level] = np.mean([np.mean(values) for values in by_class.values()])
    return found


def test_the_official_annotations_score_as_in_a_plain_transcription(real_data):
    root = real_data / "epic100"
    data = epic_kitchens(root)
    examples, _ = make_examples(data.recordings, Task("onset", 1.0), every_label=True)
    rows = list(csv.DictReader((root / "EPIC_100_validation.csv").read_text().splitlines()))
    names = {}
    for kind in ("verb", "noun"):
        classes = csv.DictReader((root / f"EPIC_100_{kind}_classes.csv").read_text().splitlines())
        names[kind] = {one["id"]: " ".join(np.roll(one["key"].split(":"), -1)) for one in classes}

    def name(verb, noun):
        return f"{names['verb'][verb]} {names['noun'][noun]}"

    labels = [name(row["verb_class"], row["noun_class"]) for row in rows]
    assert sorted(zip((row["video_id"] for row in rows), labels, strict=True)) == sorted(
        (example.recording, example.label) for example in examples
    )
    actions = sorted({(row["verb_class"], row["noun_class"]) for row in rows})
    places = {name(*action): place for place, action in enumerate(actions)}
    random = np.random.default_rng(0)
    probabilities = random.random((len(rows), len(actions)), np.float32) ** 200
    probabilities[np.arange(len(rows)), [places[label] for label in labels]] += random.random(len(rows))
    probabilities[::50] = 0
    in_order = [
        replace(examples[0], recording=row["video_id"], label=one) for row, one in zip(rows, labels, strict=True)
    ]
    protocol = scored(in_order, probabilities, tuple(places), data.benchmark)
    for subset, expected in plain_recall(root, rows, actions, probabilities).items():
        assert protocol["recall"][subset] == pytest.approx(expected, abs=1e-9)
        assert all(0.1 < share < 0.99 for share in expected.values())
    assert protocol["examples"]["overall"]["action"] == 9668
    assert protocol["examples"]["tail"] == {"verb": 1760, "noun": 1900, "action": 3105}


@pytest.fixture(scope="module")
def kitchens(tmp_path_factory):
    """A few generated videos. A held-out one lacks its features, and another has early and repeated segments."""
    root = tmp_path_factory.mktemp("epic") / "my kitchens"
    write_corpus(root, fraction=0.005, width=4)
    segments = pl.read_csv(root / "EPIC_100_validation.csv")
    early = [segments[:1].with_columns(start_timestamp=pl.lit(f"00:00:0{start}")) for start in (0.6, 0.6, 1.6)]
    early = [one.with_columns(stop_timestamp=pl.lit("00:00:03.00")) for one in early]
    pl.concat([segments, *early]).write_csv(root / "EPIC_100_validation.csv")
    (root / "features" / "rgb" / f"{segments['video_id'][-1]}.npz").unlink()
    return root


@pytest.mark.parametrize(
    "settings",
    [["probe=knn"], ["+experiment=bayes", "task=onset"], ["+experiment=bayes_chain", "probe=knn", "chain.rate=0.5"]],
)
def test_a_run_scores_every_segment_at_every_lead(cli, kitchens, tmp_path, capsys, settings):
    data = ["data=epic_kitchens", f"data.root={kitchens}", "data.allow_missing=true"]
    assert cli("train", *settings, *data, f"hydra.run.dir={tmp_path}") is None
    segments = pl.read_csv(kitchens / "EPIC_100_validation.csv")
    metrics, predictions = (
        json.loads((tmp_path / "metrics.json").read_text()),
        pl.read_csv(tmp_path / "predictions.csv"),
    )
    protocol = metrics["protocol"]
    assert metrics["examples"] == protocol["examples"]["overall"]["verb"] == len(predictions) == len(segments)
    assert protocol["recall"]["overall"]["action"] == metrics["mean_top_k_recall"]
    assert [entry["lead"] for entry in protocol["leads"]] == [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
    assert protocol["leads"][3]["recall"] == protocol["recall"]
    if settings == ["probe=knn"]:
        with np.load(tmp_path / "outcomes.npz") as stored:
            silent = dict(zip(stored["names"], stored["answers"]["predicted"] < 0, strict=True))
        unrecorded = (predictions["recording"] == segments["video_id"][-4]).to_numpy()
        onsets = predictions["time"].to_numpy() + 1
        for key, lead in {"model": 1, "baseline/commonest": 1, "lead/0.5": 0.5, "lead/2.0": 2}.items():
            np.testing.assert_array_equal(silent[key], unrecorded | (onsets < lead))
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        assert "Class-mean top-5 recall" in text
        assert "Not comparable with published scores: the data are generated" in text
