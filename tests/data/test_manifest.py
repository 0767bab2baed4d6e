from datetime import UTC, datetime, time, timedelta

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anticipation.core import InputError, Interval, Stream, join
from anticipation.data.manifest import read_manifest, read_row, survey_manifest
from anticipation.data.readymade import feature_width, read_features
from anticipation.data.sensors import read_sensor

START = datetime(2026, 3, 2, 8, 15)
PULSE = "time,bpm\n0,60\n1,61\n"
SPANS = (Interval(5.0, 65.5, "walking"), Interval(70.0, 90.0, "café"))
CLEAN = "start,end,activity\n5,65.5,walking\n70,90,café\n"


def data_set(folder, manifest, **files):
    for name, content in {"recordings_csv": manifest, **files}.items():
        path = folder / ".".join(name.rsplit("_", 1))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def labelled(folder, labels, suffix="csv", **columns):
    manifest = f"{','.join(['recording', 'labels', *columns])}\n{','.join(['mon', f'l.{suffix}', *columns.values()])}"
    return read_manifest(data_set(folder, manifest, **{f"l_{suffix}": labels}))[0]


def first_times(recording):
    return {name: join(list(read_sensor(name, stream))).times[0] for name, stream in recording.streams.items()}


def test_columns_become_streams_settings_and_notes(tmp_path):
    manifest = (
        "My study\n\nRecording;Participant;Fold;Heart Rate;heart_rate_offset;cam;cam_rate;cam_boxes;place\n"
        "01;007;Train;mon\\p.csv;-1,5;mon;25 fps;b.csv;mon\n02;007;1.0;-;;;;;tue\nTotal;;;;-1,5\n"
    )
    first, second = read_manifest(data_set(tmp_path, manifest, **{"mon/p_csv": PULSE, "b_csv": ""}))
    assert (first.id, first.subject, first.fold, second.fold, second.streams) == ("01", "007", "train", "1", {})
    assert list(first.streams) == ["heart_rate", "cam"]
    pulse, cam = first.streams.values()
    assert (pulse.kind, pulse.path, pulse.offset) == ("sensor", tmp_path / "mon/p.csv", -1.5)
    assert (cam.kind, cam.options) == ("video", {"rate": "25", "boxes": str(tmp_path / "b.csv")})


def test_a_row_reads_alike_with_and_without_a_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = {"recording": "a", "started_at": START, "labels": "l.csv", "heart_rate": "p.csv", "heart_rate_offset": 1.5}
    data_set(tmp_path, ",".join(cells) + "\n" + ",".join(map(str, cells.values())), l_csv=CLEAN, p_csv=PULSE)
    assert [read_row(cells)] == read_manifest(tmp_path)


def test_all_problems_are_listed_together_and_the_rest_is_kept(tmp_path):
    manifest = "recording,labels,wrist,wrist_offset\na,l.csv,gone.csv,\nb,,p.csv,soon\nA,,,\nc,none.csv,p.csv,\n"
    data_set(tmp_path, manifest, l_csv=CLEAN + "9,8,running\n", p_csv=PULSE)
    causes = [
        "line 2: .*gone.csv",
        "line 3: wrist_offset",
        "line 4: .*also on line 2",
        "line 5: .*none.csv",
        "l.csv, line 4",
    ]
    with pytest.raises(InputError, match="5 problems:\n.*" + ".*\n.*".join(causes)):
        read_manifest(tmp_path)
    survey = survey_manifest(tmp_path)
    assert (survey.recordings[0].intervals, list(survey.recordings[-1].streams)) == (SPANS, ["wrist"])


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("", "is empty"),
        ("recording\n", "no recordings"),
        ("name,heart_rate\na,p.csv", "column recording"),
        ("recording,fold,Fold\na,1,2", "two columns"),
        ("recording,heart_rate,heart_rate_ofset\na,p.csv,1", "Did you mean 'heart_rate_offset'"),
        ("recording,heart_rate,heart_rate_offset\na,p.csv,-1,5", "more cells"),
        ("recording,heart_rate,heart_rate_rate\na,p.csv,1e9", "limit"),
        ("recording,video\na,.", "video_rate"),
        ("recording,wrist\na,p.csv\nb,f.npz", "sensor in 'a' but features in 'b'"),
        ("recording,started_at\na,08:15", "date and a time"),
        ("recording,started_at\na,02/03/2026 08:15", "date_order"),
        ("recording,labels\n1,shared.csv", "labels for '01'"),
        ("recording,labels,heart_rate\na,clock.csv,p.csv", "started_at"),
        ("recording,labels,heart_rate\na,daytime.csv,epoch.csv", "timezone"),
        ("recording,started_at,heart_rate\na,2026-03-02 09:15,epoch.csv", "timezone"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_its_cause(tmp_path, manifest, message):
    files = {
        "shared_csv": "recording,start,end,activity\n01,0,1,walking",
        "clock_csv": f"start,end,activity\n{START},{START},walking",
        "daytime_csv": "start,end,activity\n09:20:00,09:25:00,walking",
        "epoch_csv": "time,bpm\n1772439300,60",
    }
    with pytest.raises(InputError, match=message):
        read_manifest(data_set(tmp_path, manifest, p_csv=PULSE, f_npz="", **files))


SAME = {
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": "Diary\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("é", "e\u0301") + ";;\n",
    "repeats and unknown": CLEAN + "0,5,Unknown\n5,65.5,Walking \n5,65.5,walking.\n",
    "stopwatch": "Label,Begin Time,Stop\ncafé,1:10,00:01:30\nwalking,0:05,1:05.5\n",
    "durations": "onset (ms),duration (s),action\n5000,60.5,walking\n70000,0:20,café\n",
    "times of day": "start,end,activity\n08:15:05,08:16:05.5,walking\n8:16:10 am,8:16:30 AM,café\n",
    "date column": "date,from,to,activity\n3/2/26,8:15:05,8:16:05.5,walking\n3/2/26,8:16:10,8:16:30,café\n",
    "epoch": "start,end,activity\n1772439305000,1772439365500,walking\n1772439370000,1772439390000,café\n",
    "lined up": "start\tend\tactivity\n---\t---\t---\n5\t\t65.5\twalking\n70\t90\t\tcafé\t\n",
    "boris events": "Time,Behavior,Status\n5,walking,START\n65.5,walking,STOP\n70,café,START\n90,café,STOP\n",
}


@pytest.mark.parametrize("form", SAME)
def test_labels_read_the_same_however_they_were_saved(tmp_path, form):
    assert labelled(tmp_path, SAME[form], started_at=str(START), timezone="UTC").intervals == SPANS


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    assert labelled(tmp_path, "start,end,activity\n−1.5,2,a\n").intervals == (Interval(-1.5, 2, "a"),)


@pytest.mark.parametrize(("content", "message"), [(b"\xef\xbb\xbf", "is empty"), (bytes(range(256)), "is not text")])
def test_a_file_without_text_gets_one_message(tmp_path, caplog, content, message):
    with pytest.raises(InputError, match=message):
        labelled(tmp_path, content)
    assert not caplog.records


def test_labels_in_a_workbook_keep_their_cell_types(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["start", "duration", "activity", "room"])
    book.active.append([START + timedelta(seconds=5), 60.5, "walking", 12])
    book.active.append([time(8, 16, 10), timedelta(seconds=20), "café"])
    book.save(tmp_path / "book.xlsx")
    recording = labelled(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "xlsx", started_at=str(START))
    assert (recording.intervals, recording.intervals[0].notes) == (SPANS, {"room": "12"})


@given(
    st.lists(
        st.tuples(st.integers(0, 10**7), st.integers(0, 10**5), st.sampled_from(["sit", "eat, drink", 'say "é"']))
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([str, lambda s: str(timedelta(seconds=s)), lambda s: str(START + timedelta(seconds=s))]),
)
def test_any_labels_come_back_sorted_and_once(tmp_path_factory, rows, separator, spell):
    rows = [(0, 1, "sit"), *rows]
    lines = [[spell(a / 1000), spell((a + b) / 1000), '"' + name.replace('"', '""') + '"'] for a, b, name in rows]
    text = "\n".join(map(separator.join, [["start", "end", "activity"], *lines]))
    recording = labelled(tmp_path_factory.mktemp("labels"), text, started_at=str(START))
    assert recording.intervals == tuple(sorted({Interval(a / 1000, (a + b) / 1000, name) for a, b, name in rows}))


def test_one_spelling_serves_the_whole_data_set(tmp_path):
    labels = "recording,start,end,activity\na,0,1,walking\nB,0,1,Walking\nb,1,2, Walking\n"
    manifest = "recording,subject,labels\na,Anna,l.csv\nb,anna,l.csv\nc,Anna,l.csv"
    recordings = read_manifest(data_set(tmp_path, manifest, l_csv=labels))
    assert [[span.activity for span in one.intervals] for one in recordings] == [["Walking"], ["Walking"] * 2, []]
    assert {one.subject for one in recordings} == {"Anna"}


def test_bad_label_rows_are_listed_or_skipped_and_counted(tmp_path, caplog):
    with pytest.raises(InputError, match=r"(?s)line 4.*line 5.*line 6.*line 7.*data.skip_bad_labels=true"):
        labelled(tmp_path, CLEAN + "1,soon,a\n1,2,\n9,8,a\n0,4e11,a\n")
    assert read_manifest(tmp_path, skip_bad_labels=True)[0].intervals == SPANS
    assert "Skipped 4" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("5,6,walking\n", "no header with start"),
        ("start,end,verb\n5,6,walk\n", "labels_activity"),
        ("start (frames),end (frames),activity\n5,6,walk\n", "in frames"),
        ("start,end,activity\n46083.34,46083.35,walk\n", "day numbers"),
        ('start,end,activity\n5,6,"walk\n7,8,sit\n', "line 2: a quotation mark"),
        ("start,duration,activity\n2026-03-02 08:15,1:30,walk\n", "hours or minutes"),
    ],
)
def test_doubtful_labels_are_refused_with_their_cause(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        labelled(tmp_path, labels)


@pytest.mark.parametrize(
    "labels",
    [
        "date,start,end,activity\n2026-03-02,23:00,07:00,sleep",
        "start date,start time,end date,end time,activity\n2026-03-02,23:00,2026-03-03,07:00,sleep",
        "start,end,activity\n2026-03-02 16:00,2026-03-02 24:00,sleep",
    ],
)
def test_a_night_ends_on_the_next_day(tmp_path, labels):
    assert labelled(tmp_path, labels).intervals == (Interval(0, 8 * 3600, "sleep"),)


@pytest.mark.parametrize("start", ["1996-03-02 08:15", "0001-01-01 00:00+05:00", "17"])
def test_one_mistyped_start_does_not_move_the_other_labels(tmp_path, start):
    labels = f"start,duration,activity\n{START},5,eat\n{start},5,eat\n{START},6,eat"
    survey = survey_manifest(data_set(tmp_path, "recording,labels\nmon,l.csv", l_csv=labels))
    assert survey.recordings[0].intervals == (Interval(0, 5, "eat"), Interval(0, 6, "eat"))
    assert ["line 3" in row for row in survey.bad_labels] == [True]


def test_a_diary_keeps_its_times_of_day_across_a_clock_change(tmp_path):
    diary = "start,duration,activity\n2026-03-30T08:00+02:00,60,eat\n2026-03-28T08:00+01:00,60,eat\n"
    recording = labelled(tmp_path, diary)
    assert [span.start for span in recording.intervals] == [0, 47 * 3600]
    starts = [recording.started_at.timestamp() + span.start for span in recording.intervals]
    assert [datetime.fromtimestamp(start, recording.started_at.tzinfo).hour for start in starts] == [8, 8]


def test_streams_and_labels_on_different_clocks_line_up(tmp_path):
    files = {
        "epoch_csv": f"time,v\n{datetime(2026, 3, 2, 7, 15, 10, tzinfo=UTC).timestamp()},1",
        "local_csv": "time,v\n2026-03-02 08:15:20,1",
        "zoned_csv": "time,v\n2026-03-02T02:15:30-05:00,1",
        "l_csv": "start,end,activity\n08:15:40,08:15:50,walking",
    }
    header = "recording,started_at,timezone,labels,a,b,c,c_offset\n"
    rows = [
        f"{name},{start},Europe/Berlin,l.csv,epoch.csv,local.csv,zoned.csv,0.5"
        for name, start in [("x", START), ("y", "")]
    ]
    stated, found = read_manifest(data_set(tmp_path, header + "\n".join(rows), **files))
    assert (first_times(stated), stated.intervals[0].start) == ({"a": 10, "b": 20, "c": 30.5}, 40)
    assert (first_times(found), found.intervals[0].start) == ({"a": 0, "b": 10, "c": 20.5}, 30)
    assert found.started_at.replace(tzinfo=None) == START + timedelta(seconds=10)


def test_elan_tiers_are_chosen_and_dependent_ones_have_their_parents_times(tmp_path):
    document = """<ANNOTATION_DOCUMENT><TIME_ORDER>
        <TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="5000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="65500"/></TIME_ORDER>
        <TIER TIER_ID="speech"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a" TIME_SLOT_REF1="t1"
        TIME_SLOT_REF2="t2"><ANNOTATION_VALUE>hello</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
        <TIER TIER_ID="body"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="b" ANNOTATION_REF="a">
        <ANNOTATION_VALUE>walking</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""
    with pytest.raises(InputError, match=r"labels_tier.*speech;body"):
        labelled(tmp_path, document, "eaf")
    assert labelled(tmp_path, document, "eaf", labels_tier="body").intervals == SPANS[:1]


def test_ready_made_features_are_used_as_they_are(tmp_path):
    arrays = {"time": np.arange(3) / 3, "values": np.array([[1, 2], [3, np.nan], [5, 6]], np.float16)}
    np.savez_compressed(tmp_path / "f.npz", **arrays)
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.update(arrays)
    for name in ("f.npz", "f.h5"):
        rows = read_features(stream := Stream("features", tmp_path / name, offset=1))
        assert (rows.times.tolist(), rows.values.dtype, feature_width(stream)) == (
            [1, 1.333333, 1.666667],
            np.float32,
            2,
        )
        np.testing.assert_array_equal(rows.values, arrays["values"])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"t": [0], "values": [[1]]}, "holds t, values"),
        ({"time": [0], "values": np.array([{}])}, "type object"),
        ({"time": [0, 1], "values": [[1, 2]]}, "shape"),
        ({"time": [1, 0], "values": [[1], [2]]}, r"time\[1\] is earlier"),
        ({"time": [0, np.nan], "values": [[1], [2]]}, r"time\[1\] is not within"),
        ({"time": [0], "values": [[1e300]]}, "infinite"),
    ],
)
def test_unusable_features_are_refused_with_their_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_features(Stream("features", tmp_path / "f.npz"))


def test_features_past_the_limit_are_refused_unread(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_dataset("time", (10**10,), "f8", chunks=True)
        file.create_dataset("values", (10**10, 8), "f4", chunks=True)
    with pytest.raises(InputError, match="limit"):
        read_features(Stream("features", tmp_path / "f.h5"))


@pytest.mark.parametrize(
    ("root", "recordings", "labels"),
    [
        ("urfd", 69, 95),
        ("mmash", 22, 437),
        ("salads/split1.csv", 50, 898),
        ("biisc", 320, 320),
        ("ordonez/house_a.csv", 1, 248),
    ],
)
def test_real_data_sets_read(real_data, root, recordings, labels):
    found = read_manifest(real_data / root)
    assert (len(found), sum(len(one.intervals) for one in found)) == (recordings, labels)


def test_real_annotations_and_the_empatica_clock(real_data, tmp_path):
    exports = real_data / "exports"
    manifest = (
        f"recording,labels,acceleration,heart_rate\nelan,{exports}/elan/Letters.eaf\n"
        f"boris,{exports}/boris/test_export_aggregated_events_test_full_1.tsv\n"
        f"diary,{exports}/diary/OrdonezA_ADLs.txt\ne4,,{exports}/empatica_e4/ACC.csv,{exports}/empatica_e4/HR.csv\n"
    )
    with pytest.raises(InputError, match=r"(?s)3 problems.*line 72.*line 81.*line 83"):
        read_manifest(data_set(tmp_path, manifest))
    *annotated, e4 = read_manifest(tmp_path, skip_bad_labels=True)
    assert [len(one.intervals) for one in annotated] == [59, 18, 245]
    assert (first_times(e4), e4.started_at) == ({"acceleration": 0, "heart_rate": 10}, None)
