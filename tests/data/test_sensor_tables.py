import gzip
import re
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anticipation.core import InputError, Stream, join
from anticipation.data import blocks
from anticipation.data.ordering import RowCounts
from anticipation.data.sensors import SensorInfo, describe_sensor, read_sensor

START = datetime(2026, 3, 2, 8, 15)
TIMES = [0.0, 0.5, 1.0]
VALUES = [[0.125, 1.5, -0.25], [0.5, 1.25, 3.0], [-0.75, 1.0, 2.0]]
CLEAN = "time,x,y,z\n0.0,0.125,1.5,-0.25\n0.5,0.5,1.25,3\n1.0,-0.75,1,2\n"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="a.csv", origin=None, offset=0.0, **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Stream("sensor", folder / name, offset, origin, options)

    return write


def read(stream, name="acceleration", **arguments):
    return join(list(read_sensor(name, stream, **arguments)))


def timed(header, *stamps):
    return "\n".join([f"{header},x,y,z", *(f"{t},{x},{y},{z}" for t, (x, y, z) in zip(stamps, VALUES, strict=True))])


SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": ("Gerät: Müller\n" + CLEAN).encode("cp1252"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', CLEAN),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "commented header": "# time (s) " + CLEAN[5:].replace(",", " "),
    "padded": CLEAN.replace(",", " , ").upper(),
    "typographic minus": CLEAN.replace("-", "−"),
    "titles": "My logger\nStart time,08:15:00\nRate,2\n\n" + CLEAN + "\n,,,\nEnd of file\n",
    "units row": CLEAN.replace("z\n", "z\ns,g,g,g\n"),
    "joined exports": CLEAN.replace("\n1.0", "\ntime,x,y,z\n1.0"),
    "other order and columns": ',z,note,y,x,t\n0,-.25,"a, b",1.5,.125,0\n1,3,,1.25,.5,.5\n2,2,"""",1,-.75,1',
    "beside a gyroscope": "time,gx,gy,gz,ax,ay,az\n0,9,9,9,.125,1.5,-.25\n.5,9,9,9,.5,1.25,3\n1,9,9,9,-.75,1,2",
    "milliseconds": timed("Time (ms)", 0, 500, 1000),
    "epoch seconds": timed("timestamp", 1772439300, 1772439300.5, 1772439301),
    "epoch nanoseconds": timed("time", *(1772439300 * 10**9 + half * 5 * 10**8 for half in range(3))),
    "clock text": timed("time", "2026-03-02T08:15:59.5+01:00", "2026-03-02T08:16:00+01:00", "2026-03-02T07:16:00.5Z"),
    "date and time": timed("Date,Time", "13/3/2026,11:59:59.5 PM", "14/3/2026,12:00:00 AM", "14/3/2026,12:00:00.5 AM"),
    "stopwatch": timed("time", "00:00.0", "00:00.5", "00:01.0"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(table, form):
    samples = read(table(SAME[form]))
    assert (samples.times.tolist(), samples.values.tolist()) == (TIMES, VALUES)


@pytest.mark.parametrize("clock", [False, True])
@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_every_format_gives_the_same_samples(tmp_path, suffix, clock):
    import openpyxl
    import polars as pl

    rows = [[START + timedelta(seconds=t) if clock else t, *row] for t, row in zip(TIMES, VALUES, strict=True)]
    frame = pl.DataFrame(rows, schema=["time", "x", "y", "z"], orient="row")
    path = tmp_path / f"a [1].{suffix}"
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in [["A title"], [], frame.columns, *rows]:
            book.active.append(row)
        book.save(path)
    elif suffix == "parquet":
        frame.write_parquet(path)
    else:
        path.write_bytes(gzip.compress(frame.write_csv().encode()))
    samples = read(Stream("sensor", path, 2.0, START))
    assert (samples.times.tolist(), samples.values.tolist()) == ([2.0, 2.5, 3.0], VALUES)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read(Stream("sensor", path))


def test_sensor_logger_and_polar_come_out_in_g(table):
    logger = "time,seconds_elapsed,z,y,x\n1772439300010000000,0.01,9.80665,0,0\n1772439300020000000,0.02,0,0,9.80665\n"
    samples = read(table(logger, origin=START.replace(tzinfo=ZoneInfo("UTC"))))
    assert samples.times.tolist() == [0.01, 0.02]
    np.testing.assert_allclose(samples.values, [[0, 0, 1], [1, 0, 0]])
    polar = (
        "Phone timestamp;sensor timestamp [ns];X [mg];Y [mg];Z [mg]\n"
        "2026-03-02T08:15:01.000;825754501000000000;-1000;0;500\n2026-03-02T08:15:01.020;825754501020000000;0;0;0\n"
    )
    samples = read(stream := table(polar, origin=START))
    assert (samples.times.tolist(), samples.values[0].tolist()) == ([1, 1.02], [-1, 0, 0.5])
    assert describe_sensor("acceleration", stream) == SensorInfo(("x", "y", "z"), "g")


def test_raw_actigraph_is_timed_by_its_title(table):
    title = "--- Data File Created By ActiGraph GT3X+ date format M/d/yyyy at 50 Hz ---\nStart Time 08:15:10\n"
    title += "Start Date 3/2/2026\nEpoch Period (hh:mm:ss) 00:00:00\n-----\n"
    stream = table(title + "Accelerometer X,Accelerometer Y,Accelerometer Z\n0,1,0\n0,1,0\n", origin=START)
    assert read(stream).times.tolist() == [10, 10.02]
    assert describe_sensor("acceleration", stream).unit == "g"


@pytest.mark.parametrize(
    ("header", "options", "unit", "one"),
    [
        ("x,y,z", {}, None, 1),
        ("x,y,z", {"unit": "m/s^2"}, "g", 1 / 9.80665),
        ("X (m/s²),Y (m/s²),Z (m/s²)", {}, "g", 1 / 9.80665),
        ("acc_x_mg,acc_y_mg,acc_z_mg", {}, "g", 0.001),
        ("x-axis (g),y-axis (g),z-axis (g)", {"unit": "counts"}, "counts", 1),
        ("up,side,front", {"columns": "front;side;up", "unit": "1/64 g"}, "g", 1 / 64),
    ],
)
def test_a_stated_unit_is_converted(table, header, options, unit, one):
    stream = table(f"time,{header}\n0,1,1,1\n", **options)
    assert describe_sensor("acceleration", stream).unit == unit
    np.testing.assert_allclose(read(stream).values, one)


def test_at_a_stated_rate_an_empty_row_takes_its_turn_and_a_blank_line_does_not(table):
    assert read(table("1 2 3\n4 5 6\n\n7 8 9\n", "a.txt", rate="50")).times.tolist() == [0, 0.02, 0.04]
    samples = read(table("x,y,z\n,,\n\n1,2,3\nNaN,NaN,NaN\n4,5,6\n", rate="2 Hz"))
    assert samples.times[~np.isnan(samples.values[:, 0])].tolist() == [0.5, 1.5]


def test_other_sensors_keep_their_numbers_but_not_the_answer(table):
    stream = table("Time,EDA (uS),Skin Temp,label,place\n0,1,30,2,home\n1,,31,2,home\n")
    assert describe_sensor("skin", stream).channels == ("eda", "skin_temp")
    np.testing.assert_array_equal(read(stream, "skin", channels=["skin_temp", "eda"]).values, [[30, 1], [31, np.nan]])
    with pytest.raises(InputError, match="no channel 'light'"):
        read(stream, "skin", channels=["light"])


def test_a_single_column_may_have_decimal_commas(table):
    assert read(table("eda\n0,5\n1,25\n", rate="4"), "skin").values.tolist() == [[0.5], [1.25]]


def test_a_timestamp_in_long_steps_is_not_taken_for_seconds(table):
    with pytest.raises(InputError, match="skin_time_unit"):
        read(table("timestamp,eda\n0,1\n250,1\n"), "skin")
    assert read(table("timestamp,eda\n0,1\n250,1\n", time_unit="ms"), "skin").times.tolist() == [0, 0.25]


def test_a_pulse_of_zero_is_missing_and_beat_intervals_are_no_pulse(table):
    samples = read(table("time,RR [ms],HR [bpm]\n0,1000,60\n1,0,0\n"), "heart_rate")
    np.testing.assert_array_equal(samples.values, [[60], [np.nan]])
    with pytest.raises(InputError, match="heart_rate_columns"):
        read(table("time,RR [ms]\n0,1000\n"), "heart_rate")


def test_a_coarse_stamp_loses_no_row_and_places_none_early(table):
    true = np.concatenate([np.arange(80, 450), np.arange(1030, 1300)]) / 100
    samples = read(table("time,v\n" + "".join(f"{int(t)},{t}\n" for t in true)), "other")
    assert samples.values[:, 0].tolist() == true.tolist()
    assert (samples.times >= true - 1e-9).all()
    whole_seconds = (true < 4) | (true > 10)
    np.testing.assert_allclose(samples.times[whole_seconds], true[whole_seconds])


def test_rows_without_a_time_or_behind_it_are_left_out_and_counted(table):
    counts = RowCounts()
    samples = read(table("time,v\n0,0\n2,1\n1,2\n,3\n\n3,4\n3,5\n4,6\n"), "other", counts=counts)
    assert (samples.times.tolist(), samples.values[:, 0].tolist()) == ([0, 2, 3, 3.5, 4], [0, 1, 4, 5, 6])
    assert counts == RowCounts(rows=7, untimed=1, backward=1, repeated=1)


@given(st.lists(st.sampled_from([0, 0, 0, 1, 1, 2, 40, -1]), max_size=40), st.integers(1, 60), st.booleans())
def test_chunking_changes_nothing(table, steps, block_bytes, clock):
    stamps = np.cumsum([100, 1, *steps, 50, 1, *[1] * 12]).tolist()
    cells = [START + timedelta(seconds=stamp) if clock else stamp for stamp in stamps]
    stream = table(
        "A title\r\ntime,v\r\n" + "".join(f"{cell},{row}\r\n" for row, cell in enumerate(cells)), origin=START
    )
    whole = read(stream, "other")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        pieces = read(stream, "other")
    assert (pieces.times.tolist(), pieces.values.tolist()) == (whole.times.tolist(), whole.values.tolist())
    assert (np.diff(whole.times) > 0).all()
    assert (whole.times >= np.array(stamps)[whole.values[:, 0].astype(int)]).all()


def test_memory_does_not_grow_with_the_length(table, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 15)
    read(table(CLEAN))
    stream = table("x,y,z\n" + "0.125,1.5,-0.25\n" * 400_000, rate="100")
    tracemalloc.start()
    rows = sum(map(len, read_sensor("acceleration", stream)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 400_000
    assert peak < stream.path.stat().st_size / 3


def rows_at(times):
    return "time,x,y,z\n" + "".join(f"{time},0,0,1\n" for time in times)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no samples"),
        ("time,x,y,z\n", {}, "no samples"),
        ("x,y,z\n0,0,1\n", {}, "acceleration_rate"),
        ("x,y,z\n0,0,1\n", {"rate": "1e9"}, "limit of 20,000"),
        ("time,x,y\n0,0,1\n", {}, "acceleration_columns"),
        ("time,x,y,z,x\n0,0,1,2,3\n", {}, "two columns"),
        ("time,x (rad/s),y (rad/s),z (rad/s)\n0,0,0,1\n", {}, "acceleration_unit"),
        (CLEAN, {"columns": "x;y;zz"}, "Did you mean 'z'"),
        (CLEAN + "2,0,about 1,0\n", {}, "line 5: 'about 1' is not a number"),
        (CLEAN + "2,0,5,1,0\n", {}, "line 5: it has more cells"),
        (rows_at(range(0, 200, 20)), {}, "acceleration_time_unit"),
        (rows_at(np.arange(200) / 1e9), {}, "limit of 20,000"),
        (rows_at([46083.34375, 46083.34376]), {}, "day numbers"),
        (rows_at(range(9, 0, -1)), {}, "earliest first"),
        (rows_at([*range(100), *range(30)]), {}, "line 102: the time jumps back"),
        (rows_at([5, 5, 5]), {}, "same time"),
        (rows_at(["2026-03-02 08:15:00", "2999-03-02 08:15:01"]), {}, "line 3: .* past the limit"),
        (rows_at(["2026-03-02 08:15:00", "soon"]), {}, "line 3: 'soon' is not a time"),
        (rows_at(["02/03/2026 08:15:00"]), {}, "date_order"),
        (rows_at([START.replace(hour=7, tzinfo=UTC).timestamp()]), {"origin": START}, "timezone"),
        ("time," + ",".join(f"c{n}" for n in range(2000)) + "\n0" + ",1" * 2000, {}, "1,024 channels"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_table_is_refused_with_its_cause(table, content, options, message):
    with pytest.raises(InputError, match=message):
        read(table(content, **options))


@pytest.mark.parametrize(
    ("file", "name", "unit", "rows", "last_time"),
    [
        ("phyphox/Accelerometer.csv", "acceleration", "g", 999, 9.716957),
        ("empatica_e4/ACC.csv", "acceleration", "g", 9998, 9997 / 32),
        ("empatica_e4/HR.csv", "heart_rate", "bpm", 4998, 4997),
        ("actigraph/ActiGraph13_timestamps_headers.csv", "acceleration", "counts", 1000, 999),
        ("garmin_fit/garmin-fenix-5-run.fit", "heart_rate", "bpm", 21, 57),
    ],
)
def test_real_exports_read_as_they_are(real_data, file, name, unit, rows, last_time):
    stream = Stream("sensor", real_data / "exports" / file)
    samples = read(stream, name)
    assert (describe_sensor(name, stream).unit, len(samples), samples.times[-1]) == (unit, rows, last_time)
    if unit == "g":
        assert np.median(np.linalg.norm(samples.values, axis=1)) == pytest.approx(1, abs=0.1)


def test_physics_toolbox_reads_once_told_which_axes(real_data):
    path = real_data / "exports/physics_toolbox/recording.csv"
    with pytest.raises(InputError, match=r"acceleration_columns.*'gFx;gFy;gFz' or 'ax;ay;az'"):
        read(Stream("sensor", path))
    stream = Stream("sensor", path, options={"columns": "'gFx;gFy;gFz'"})
    assert (len(read(stream)), describe_sensor("acceleration", stream).unit) == (998, "g")
