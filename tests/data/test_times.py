import math
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anticipation.core import InputError
from anticipation.data.cells import decimal_marks, parse_number
from anticipation.data.clocks import Clock, named_zone
from anticipation.data.scanner import PLAIN, scan
from anticipation.data.settings import Settings
from anticipation.data.times import TimeColumn, Undecided

BERLIN = ZoneInfo("Europe/Berlin")
moments = st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1))


def read(*cells, header="time", origin=None, **options):
    column = TimeColumn(header, cells, decimal_marks(cells), Settings("labels", options), origin)
    return [column.read(cell) for cell in cells]


@given(st.integers(0, 200 * 3600 * 1000))
def test_every_spelling_of_an_elapsed_time_agrees(milliseconds):
    whole, fraction = divmod(milliseconds, 1000)
    hours, minutes, seconds = whole // 3600, whole // 60 % 60, whole % 60
    for cell in (
        f"{whole}.{fraction:03d}",
        f"{whole},{fraction:03d}0",
        f"{whole // 60}:{seconds:02d}.{fraction:03d}",
        f"{hours:02d}:{minutes:02d}:{seconds:02d},{fraction:03d}",
        f"{hours}:{minutes:02d}:{seconds:02d}:{fraction:03d}",
    ):
        assert read(cell) == [pytest.approx(milliseconds / 1000, abs=1e-7)]
    assert read(str(milliseconds), header="Time [ms]") == [pytest.approx(milliseconds / 1000, abs=1e-7)]


@given(moments)
@pytest.mark.parametrize(
    ("spelling", "order"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f", ""),
        ("%Y/%m/%d %H:%M:%S.%f", ""),
        ("%Y-%m-%d %H:%M:%S:%f", ""),
        ("%d.%m.%Y %H:%M:%S,%f", ""),
        ("%d %b %Y %H:%M:%S.%f", ""),
        ("%d/%m/%Y %H:%M:%S.%f", "dmy"),
        ("%m/%d/%Y %I:%M:%S.%f %p", "mdy"),
    ],
)
def test_every_spelling_of_a_clock_time_agrees(spelling, order, moment):
    assert read(moment.strftime(spelling), date_order=order) == [moment]


@given(moments, st.sampled_from([1, 10**3, 10**6, 10**9]))
def test_the_size_of_an_epoch_time_tells_its_unit(moment, per_second):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    assert read(str(int(moment.timestamp()) * per_second)) == [moment]


@settings(max_examples=300)
@given(st.text("0123456789:.,-/ TZ+eapmJn", max_size=24), st.none() | moments)
def test_any_text_is_a_time_or_a_reasoned_refusal(cell, origin):
    try:
        (time,) = read(cell, origin=origin)
    except ValueError as error:
        assert repr(cell.strip()) in str(error) or repr(cell) in str(error)
    else:
        assert isinstance(time, datetime) or math.isfinite(time)


@settings(max_examples=400)
@given(
    st.text("0123456789.,-+eEnNa ", max_size=8) | st.floats().map(repr) | st.integers(0, 10**22).map(str),
    st.sampled_from(["", ".", ",", ".,"]),
)
def test_the_compiled_scanner_agrees_with_the_cell_parser(cell, marks):
    data = np.frombuffer(f"0;{cell}\n".encode(), np.uint8)
    _, kinds, _, values = scan(data, ord(";"), np.array([0, 1]), marks != ",", "," in marks)
    assert len(kinds) == 1
    if kinds[0] == PLAIN:
        assert values[0, 1] == pytest.approx(parse_number(cell, marks), rel=1e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    ("cell", "marks", "number"),
    [
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("−２", "", -2),
    ],
)
def test_numbers_follow_the_decimal_mark_of_their_table(cell, marks, number):
    assert parse_number(cell, marks) == number


def test_a_number_that_could_be_thousands_is_refused():
    with pytest.raises(ValueError, match="thousands"):
        parse_number("1,234", "")


def test_day_or_month_first_is_settled_by_evidence_or_else_asked():
    march = datetime(2026, 3, 2, 8)
    assert read("02/03/2026 08:00", "14/03/2026 08:00")[0] == march
    assert read("03/02/2026 08:00", origin=march) == [march]
    assert read("03/03/2026 23:00", "03/04/2026 01:00")[1] == datetime(2026, 3, 4, 1)
    with pytest.raises(Undecided, match="date_order"):
        read("02/03/2026 08:00")
    with pytest.raises(ValueError, match="like the others"):
        read("14/03/2026 08:00", "03/15/2026 08:00")


def test_times_of_day_are_told_from_elapsed_times_by_the_start():
    evening = datetime(2026, 3, 2, 23, 50)
    assert read("23:55:00", "00:05:00", origin=evening) == [evening + timedelta(minutes=m) for m in (5, 15)]
    assert read("00:00:05", "01:05:00", origin=evening) == [5, 3900]
    assert read("11:55 pm", origin=evening) == [evening + timedelta(minutes=5)]
    assert read("23:55", origin=evening, time_unit="clock") == [evening + timedelta(minutes=5)]
    assert read("23:55", origin=evening, time_unit="s") == [23 * 60 + 55]
    for cell in ("23:55", "01:30:00"):
        with pytest.raises(Undecided, match="labels_time_unit"):
            read(cell, origin=evening)


def test_zones_are_read_as_written_or_refused():
    assert read("2 Mar 2026 08:15:00 GMT+0100") == [datetime(2026, 3, 2, 7, 15, tzinfo=UTC)]
    with pytest.raises(ValueError, match="not a time"):
        read("2 Mar 2026 08:15:00 CST")
    assert named_zone("europe/berlin") == BERLIN
    assert named_zone("UTC+02:00") == timezone(timedelta(hours=2))
    with pytest.raises(InputError, match="not a time zone"):
        named_zone("../Berlin")


@pytest.mark.parametrize("day", [datetime(2026, 3, 29), datetime(2026, 10, 25)])
def test_wall_clock_times_run_evenly_through_a_clock_change(day):
    origin = day.replace(tzinfo=BERLIN)
    seconds = list(range(0, 5 * 3600, 600))
    wall = [
        (origin.astimezone(UTC) + timedelta(seconds=s)).astimezone(BERLIN).replace(tzinfo=None, fold=0) for s in seconds
    ]
    assert list(map(Clock(origin).seconds, wall)) == seconds
