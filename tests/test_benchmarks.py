from importlib import import_module

import pytest

from benchmarks.__main__ import GROUPS, ON_REQUEST
from benchmarks.harness import Cost, Result, python, table


def test_sizes_share_a_row_and_a_ratio_under_the_aim_stands_out():
    results = [
        Result("Reading", "10 rows", Cost(0.002, 100), "pandas", 0.003),
        Result("Drawing", "1 page", Cost(12.4, 1200), note="looks right", disturbed=True),
        Result("Reading", "100 rows", Cost(0.015, 110), "pandas", 0.06),
    ]
    assert table(results).splitlines()[2:] == [
        "| Reading | 100 rows | 2.0 ms / 15 ms | 7.5 | 100 / 110 | pandas | **1.5** / 4.0 |",
        "| Drawing † | 1 page | 12 s |  | 1,200 |  |  |",
        "",
        "- Drawing: looks right",
        "- † Other programs were using the processor meanwhile.",
    ]


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(RuntimeError, match="no such input"):
        python("-c", "raise SystemExit('no such' + ' input')", folder=tmp_path)


@pytest.mark.parametrize("group", [*GROUPS, *ON_REQUEST])
def test_a_group_still_fits_the_library(group):
    assert callable(import_module(f"benchmarks.{group}").results)
