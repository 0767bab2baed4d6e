import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from anticipation.core import InputError
from anticipation.data.database import ActivityDatabase, segment_row
from anticipation.data.database_import import Import
from anticipation.data.database_reading import read_database, read_segments
from anticipation.data.datasets import folder
from anticipation.data.manifest import read_row
from anticipation.features.given import Clock
from tests.corpus import write_table

NOON, HOUR, BERLIN = datetime(2026, 3, 2, 12), timedelta(hours=1), ZoneInfo("Europe/Berlin")
CLEAN = """start,end,activity,confidence,place
2026-03-13 23:30:00,2026-03-14 07:00:00.250,sleep,0.5,"bed, upstairs"
2026-03-14 07:05:00,2026-03-14 07:10:00,Unknown,,
2026-03-14 07:10:00,2026-03-14 07:30:00,café,,
"""
ROWS = [
    (
        "anna",
        "diary",
        "labels",
        "2026-03-13 23:30:00",
        "2026-03-14 07:00:00.250000",
        "sleep",
        0.5,
        '{"place": "bed, upstairs"}',
    ),
    ("anna", "diary", "labels", "2026-03-14 07:10:00", "2026-03-14 07:30:00", "café", None, None),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Ordóñez #1 (100%)" / "activities.sqlite"


def saved(tmp_path, text, name="diary.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def test_it_grows_across_runs_and_takes_nothing_twice(path):
    for run in range(3):
        with ActivityDatabase(path) as database:
            new = [database.append("anna", "mon", NOON + k * HOUR, NOON + 5 * HOUR, "read") for k in range(run + 1)]
        assert new == [False] * run + [True]
    [recording], _ = read_database(path)
    assert (recording.subject, recording.started_at) == ("anna", NOON)
    assert [(span.start, span.end) for span in recording.intervals] == [(0, 18_000), (3600, 18_000), (7200, 18_000)]


def test_many_rows_come_back_as_they_went_in(path, monkeypatch):
    monkeypatch.setattr("anticipation.data.database._ROWS_A_PIECE", 100)
    rows = [segment_row("#anna", f"day{k // 200}", k, k + 1, f"%s {k % 3}", confidence=k / 997) for k in range(450)]
    with ActivityDatabase(path) as database:
        assert (database.add(rows[:130]), database.add(rows)) == (130, 320)
    assert read_segments(path).rows() == rows


def test_only_a_named_persons_clock_times_are_the_same_fact_under_another_name(path):
    with ActivityDatabase(path) as database:
        for person, start, end, repeats in [
            ("anna", NOON, NOON, True),
            (None, NOON, NOON, False),
            ("anna", 0, 5, False),
        ]:
            assert [database.append(person, name, start, end, "read") for name in "ab"] == [True, not repeats]
    names = [one.id for one in read_database(path)[0]]
    assert names == ["a", "b", "anna/a", "anna/a (2)", "anna/b"]


@pytest.mark.parametrize(
    "segment",
    [
        (NOON, NOON - HOUR, "a"),
        (NOON, 5.0, "a"),
        (NOON, NOON.replace(tzinfo=BERLIN), "a"),
        (0, float("nan"), "a"),
        (0, 1, " "),
        (0, 1, "a", "model", 80),
    ],
)
def test_an_impossible_segment_is_refused(segment):
    with pytest.raises(InputError):
        segment_row("anna", "mon", *segment)


WRITER = """
import sys
from anticipation.data.database import ActivityDatabase, segment_row

def rows():
    yield from (segment_row("anna", "big", k, k + 1, "x" * 4000) for k in range(2000))
    print("half way", flush=True)
    sys.stdin.read()

ActivityDatabase(sys.argv[1]).add(rows())
"""


def test_it_can_be_read_during_a_write_and_survives_a_kill_in_it(path):
    with ActivityDatabase(path) as database:
        database.append("anna", "mon", 0, 1, "read")
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        try:
            assert writer.stdout.readline().strip() == b"half way"
            assert path.with_name(f"{path.name}-wal").stat().st_size > 1_000_000
            assert len(read_segments(path)) == 1
        finally:
            writer.kill()
    assert len(read_segments(path)) == 1
    with ActivityDatabase(path) as database:
        assert database.append("anna", "mon", 1, 2, "walk")
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    ("ours", "change", "message"),
    [
        (True, "PRAGMA user_version = 2", "format 2.*Upgrade"),
        (False, "CREATE TABLE segments (x)", "another program's"),
        (False, None, "not a database"),
    ],
)
def test_other_files_are_refused_and_left_alone(tmp_path, ours, change, message):
    path = tmp_path / "file.sqlite"
    if ours:
        ActivityDatabase(path).close()
    if change:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(change)
    else:
        path.write_text(CLEAN, encoding="utf-8")
    before = path.read_bytes()
    for read_only in (False, True):
        with pytest.raises(InputError, match=message):
            ActivityDatabase(path, read_only)
    assert path.read_bytes() == before


def test_reading_makes_no_file_and_names_a_row_that_was_mistyped_in_sql(path):
    with pytest.raises(InputError, match="is not a file"):
        folder(path)
    assert not path.parent.exists()
    ActivityDatabase(path).close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO segments VALUES ('', 'mon', 'labels', 'noon', 'later', 'eat', NULL, NULL)")
    with pytest.raises(InputError, match="'eat' in 'mon' runs from 'noon'"):
        folder(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n").replace(" 07:", "T07:").replace("start", "Start"), "utf-8-sig"),
        (CLEAN.replace(",café", ",  café ") + ",,,,\n", "utf-8"),
        (CLEAN, "utf-16"),
        (
            "My diary\nBegin;Duration (s);Label;Confidence;Place\n13.03.2026 23:30;27000,25;sleep;0,5;bed, upstairs\n"
            "14.03.2026 07:10;1200;café;;\n",
            "cp1252",
        ),
    ],
)
def test_a_file_as_people_save_it_imports_like_a_clean_one(tmp_path, text, encoding):
    assert Import(saved(tmp_path, text, encoding=encoding), "anna").table().rows() == ROWS


def test_a_clean_file_takes_the_quick_way(tmp_path):
    assert Import(saved(tmp_path, CLEAN), "anna")._plain_table().rows() == ROWS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2026-03-15 09:00:00,2026-03-15 08:00:00,eat,,", "line 5: 'eat' ends 3600 s before"),
        ("2026-02-30 09:00:00,2026-03-15 08:00:00,eat,,", "line 5"),
        ("2026-03-15 09:00:00,2026-03-15 10:00:00,,,", "line 5: the activity is missing"),
        ("2026-03-15 09:00:00,2026-03-15 10:00:00,eat,80,", "from 0 to 1"),
        ("2026-03-15 09:00:00,2026-03-15 10:00:00,eat,sure,", "not a number"),
        ("2206-03-15 09:00:00,2206-03-15 10:00:00,eat,,", "line 5.*past the limit"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        Import(saved(tmp_path, CLEAN + row)).table()


@pytest.mark.parametrize("utc", ["Z", "+00:00"])
def test_times_in_utc_need_a_zone(tmp_path, utc):
    file = saved(tmp_path, f"start,end,activity\n2026-07-01 10:00:00{utc},2026-07-01 11:00:00{utc},eat")
    with pytest.raises(InputError, match="timezone="):
        Import(file).table()
    assert Import(file, zone=BERLIN).table()["start"].to_list() == ["2026-07-01 12:00:00+02:00"]


@pytest.mark.parametrize(
    "times",
    [
        ["03-28 23:00", "03-29 01:30", "03-29 03:30", "03-29 06:00", "03-29 07:00"],
        ["10-24 23:00", "10-25 02:40", "10-25 02:10", "10-25 06:00", "10-25 07:00"],
    ],
)
def test_a_diary_across_a_clock_change_comes_back_as_the_manifest_reads_it(cli, tmp_path, path, times):
    rows = [(f"2026-{start}:00", f"2026-{end}:00", "a") for start, end in pairwise(times)]
    write_table(tmp_path / "night.csv", "start,end,activity", rows)
    assert (
        cli("database", "import", f"database={path}", f"labels={tmp_path / 'night.csv'}", "timezone=Europe/Berlin")
        is None
    )
    expected = read_row({"recording": "night", "labels": tmp_path / "night.csv", "timezone": "Europe/Berlin"})
    [actual], _ = read_database(path)
    assert actual.intervals == expected.intervals
    ours, theirs = (Clock().series(one)[:2] for one in (actual, expected))
    assert (ours.times.tolist(), ours.values.tolist()) == (theirs.times.tolist(), theirs.values.tolist())


@pytest.mark.parametrize("unclocked", [False, True])
def test_an_export_imports_as_the_same_database_and_holds_no_formula(cli, tmp_path, path, unclocked):
    with ActivityDatabase(path) as database:
        winter = NOON.replace(tzinfo=ZoneInfo("Europe/London"))
        database.append("007", "@home", winter, winter + HOUR, "=1+1", "model 1", 0.25, {"place": "'); DROP TABLE x"})
        database.append(None, "歩く", winter, winter + HOUR, 'say "a, b"')
        if unclocked:
            database.append("bo", "clip", -1.5, 2.000001, "wave")
    assert cli("database", "export", f"database={path}", f"output={tmp_path / 'out.csv'}") is None
    assert ",'=1+1," in (tmp_path / "out.csv").read_text("utf-8")
    assert cli("database", "import", f"database={tmp_path / 'copy.db'}", f"labels={tmp_path / 'out.csv'}") is None
    assert set(read_segments(tmp_path / "copy.db").rows()) == set(read_segments(path).rows())


def test_a_data_set_is_added_by_its_labels_and_replaced_on_request(cli, tmp_path, path, capsys):
    write_table(tmp_path / "recordings.csv", "recording,subject,labels", [("mon", "anna", "labels.csv")])
    (tmp_path / "GENERATED.txt").touch()
    for activity, options in [("raed", []), ("raed", []), ("read", ["replace=true"])]:
        write_table(tmp_path / "labels.csv", "start,end,activity,place", [(2.5, 4, activity, "hall")])
        assert cli("database", "add", f"database={path}", f"data.root={tmp_path}", *options) is None
    assert "Added 0 segments" in capsys.readouterr().out
    stored, original = folder(path), folder(tmp_path)
    assert stored.recordings == original.recordings and stored.generated
    assert stored.recordings[0].intervals[0].notes == {"place": "hall"}
    assert cli("database", "list", f"database={path}") is None
    assert "anna" in capsys.readouterr().out


def test_training_takes_one_source_for_each_recording(path):
    with ActivityDatabase(path) as database:
        for recording, source in [("mon", "labels"), ("mon", "old"), ("tue", "old"), ("tue", "new")]:
            database.append("anna", recording, 0, 1, f"by {source}", source)

    def activities(**choice):
        return [span.activity for one in read_database(path, **choice)[0] for span in one.intervals]

    assert (activities(), activities(source="old", person="Anna")) == (["by labels", "by new"], ["by old"] * 2)
    with pytest.raises(InputError, match="Did you mean 'anna'"):
        activities(person="ana")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["imprt"], "Did you mean 'import'"),
        (["import"], "labels=FILE"),
        (["import", "labels=absent.csv"], "does not exist"),
        (["import", "labels=a.csv", "subjcet=anna"], "Did you mean 'subject'"),
        (["export", "output=other.sqlite"], "output=FILE.csv"),
        (["add", "data.root=other.sqlite"], "export it and import"),
        (["list", "model=run"], "does not go with"),
    ],
)
def test_a_mistyped_command_names_the_remedy_and_makes_no_file(cli, path, arguments, message):
    assert message in cli("database", *arguments, f"database={path}")
    assert not path.exists()


def test_an_export_replaces_only_an_earlier_one(cli, tmp_path, path):
    diary = tmp_path / "diary.csv"
    diary.write_text(CLEAN, "utf-8")
    assert cli("database", "import", f"database={path}", f"labels={diary}") is None
    for _ in range(2):
        assert cli("database", "export", f"database={path}", f"output={tmp_path / 'out.csv'}") is None
    assert "is not an earlier export" in cli("database", "export", f"database={path}", f"output={diary}")
    assert diary.read_text("utf-8") == CLEAN
