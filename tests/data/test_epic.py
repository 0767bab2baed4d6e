import numpy as np
import pytest

from anticipation.core import InputError
from anticipation.data.datasets import epic_kitchens
from anticipation.data.examples import Task, make_examples

HEADER = "narration_id,participant_id,video_id,start_timestamp,stop_timestamp,verb,verb_class,noun,noun_class\n"
FILES = {
    "verb_classes": "id,key,instances\n0,take,\"['get', 'grab']\"\n1,turn-on,[]\n",
    "noun_classes": "id,key,instances\n0,tap,[]\n1,board:chopping,[]\n",
    "tail_verbs": "verb\n1\n",
    "tail_nouns": "noun\n1\n",
    "unseen_participant_ids_validation": "participant_id\nP18\n",
    "train": HEADER
    + "a,P01,P01_01,01:02:03.45,01:02:04.00,grab,0,board,1\nb,P01,P01_01,00:00:02.00,00:00:03.00,x,1,y,0\n",
    "validation": HEADER + "c,P18,P18_01,00:00:00.50,00:00:03.00,get,0,tap,0\n" * 2,
}


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / f"EPIC_100_{name}.csv").write_text(text)
    return tmp_path


def place(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def streams(data):
    return {one.id: {name: stream.kind for name, stream in one.streams.items()} for one in data.recordings}


def test_segments_become_readable_activities_in_time_order(root):
    data = epic_kitchens(root)
    train, validation = data.recordings
    assert (train.id, train.subject, train.fold, validation.fold) == ("P01_01", "P01", "train", "validation")
    spans = [(span.start, span.end, span.activity) for span in train.intervals]
    assert spans == [(2, 3, "turn-on tap"), (3723.45, 3724, "take chopping board")]
    assert data.benchmark.parts["noun"]["take chopping board"] == "chopping board"
    assert data.benchmark.tail == {"verb": {"turn-on"}, "noun": {"chopping board"}}
    assert data.benchmark.unseen == {"P18_01"}
    assert not data.generated


def test_a_benchmark_keeps_repeats_and_examples_with_nothing_to_observe(root):
    recordings, task, starts = epic_kitchens(root).recordings, Task("onset", 1.0), {"P01_01": 0.0, "P18_01": 0.0}
    examples, dropped = make_examples(recordings, task, starts, every_label=True)
    assert (len(examples), dropped) == (4, {})
    assert len(make_examples(recordings, task, starts)[0]) == 2


def test_without_the_training_file_there_are_no_folds(root, caplog):
    (root / "EPIC_100_train.csv").unlink()
    assert [(one.id, one.fold) for one in epic_kitchens(root).recordings] == [("P18_01", None)]
    assert "EPIC_100_train.csv is missing" in caplog.text


@pytest.mark.parametrize(
    "layout", ["{p}/videos/{v}.MP4", "EPIC-KITCHENS/{p}/videos/{v}.MP4", "videos/train/{p}/{v}.MP4", "{v}.mp4"]
)
def test_videos_are_found_in_every_layout(root, layout):
    place(root, *(layout.format(p=video[:3], v=video) for video in ("P01_01", "P18_01", "P99_01")))
    assert streams(epic_kitchens(root)) == {"P01_01": {"video": "video"}, "P18_01": {"video": "video"}}


def test_each_folder_of_features_is_a_stream(root):
    place(root, "f/rgb/P01_01.npz", "f/rgb/P18_01.npz", "f/Flow/train/P01/P01_01.h5", "f/Flow/val/P18/P18_01.h5")
    assert streams(epic_kitchens(root))["P18_01"] == {"flow": "features", "rgb": "features"}
    assert streams(epic_kitchens(root, (root / "f/rgb",)))["P18_01"] == {"rgb": "features"}
    assert streams(epic_kitchens(root, ()))["P18_01"] == {}


def test_a_missing_video_is_an_error_unless_allowed(root):
    place(root, "videos/P01_01.MP4")
    with pytest.raises(InputError, match=r"lacks 1 of the 2 videos \(P18_01\).*allow_missing"):
        epic_kitchens(root)
    assert streams(epic_kitchens(root, allow_missing=True)) == {"P01_01": {"video": "video"}, "P18_01": {}}


def test_media_that_are_absent_or_ambiguous_are_errors(root):
    place(root, "big/P01_01.MP4", "small/P01_01.MP4", "empty/notes.txt")
    for media, message in [(None, "Both .* are video of P01_01"), ("empty", "holds no video"), ("no", "not a folder")]:
        with pytest.raises(InputError, match=message):
            epic_kitchens(root, media and (root / media,))


@pytest.mark.parametrize("name", [name for name in FILES if name != "train"])
def test_a_missing_file_is_named(root, name):
    (root / f"EPIC_100_{name}.csv").unlink()
    with pytest.raises(InputError, match=f"EPIC_100_{name}.csv does not exist"):
        epic_kitchens(root)


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("validation", "d,P18,P18_01,00:00:05.00,00:00:04.00,x,0,y,0", "line 4: it stops at 00:00:04.00, before"),
        ("validation", "d,P18,P18_01,00:05.0,00:06.0,x,0,y,0", "line 4: '00:05.0' is not a time"),
        ("validation", "d,P18,P18_01,00:00:05.00,00:00:06.00,x,7,y,0", "line 4: .*verb_classes.csv has no class 7"),
        ("validation", "d,P18,P18_01,00:00:05.00,00:00:06.00,x,0,y,tap", "line 4: 'tap' is not the number"),
        ("validation", "d,P18,P18_01,00:00:05.00,00:00:06.00,x,0", "line 4: noun_class is missing"),
        ("validation", "d,P01,P01_01,00:00:05.00,00:00:06.00,x,0,y,0", "P01_01 already belongs to P01 in .*train"),
        ("noun_classes", "2,tap,[]", "line 4: the id 2 or the key 'tap' is there twice"),
        ("tail_nouns", "9", "line 3: .*has no class 9"),
    ],
)
def test_a_bad_row_is_named(root, name, row, message):
    (root / f"EPIC_100_{name}.csv").write_text(f"{FILES[name]}{row}\n")
    with pytest.raises(InputError, match=message):
        epic_kitchens(root)


def test_a_spreadsheets_copy_reads_the_same(root):
    expected = epic_kitchens(root)
    text = FILES["train"].replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    (root / "EPIC_100_train.csv").write_bytes(f"My notes\r\n\r\n{text}".encode("utf-16"))
    assert epic_kitchens(root) == expected


def test_the_official_validation_file(real_data):
    data = epic_kitchens(real_data / "epic100")
    spans = [span for one in data.recordings for span in one.intervals]
    assert (len(data.recordings), len({one.subject for one in data.recordings})) == (138, 32)
    assert (len(spans), len({span.activity for span in spans})) == (9668, 1352)
    assert (spans[1].start, spans[1].end, spans[1].activity) == (1.56, 2.45, "put plate")
    assert np.sum([len(one.intervals) for one in data.recordings if one.id in data.benchmark.unseen]) == 1065
    assert [len(data.benchmark.tail[kind]) for kind in ("verb", "noun")] == [86, 228]


def test_check_counts_the_onsets_that_train_scores(cli, root, capsys):
    (root / "EPIC_100_train.csv").write_text(FILES["train"] + FILES["train"].removeprefix(HEADER) * 3)
    for name, first in ("P01_01", 2.5), ("P18_01", 0):
        (root / "rgb").mkdir(exist_ok=True)
        np.savez(root / f"rgb/{name}.npz", time=[first, 4000], values=np.eye(2))
    assert (
        cli("check", "data=epic_kitchens", f"data.root={root}", f"output={root / 'page.html'}", "timelines=0") is None
    )
    assert "task=onset: 10 examples" in capsys.readouterr().out
