import pytest

from anticipation.core import InputError, suggestion
from anticipation.data.clocks import named_zone


@pytest.mark.parametrize(("given", "meant"), [("tv", "TV"), ("TVs", "TV"), ("P01_1", "P01_11"), ("WLAK", "walk")])
def test_the_nearest_name_is_found_in_any_case_and_given_as_it_is_spelt(given, meant):
    assert suggestion(given, ["TV", "P01_11", "p02_10", "walk"]) == f"Did you mean {meant!r}?"


def test_a_mistyped_time_zone_gets_its_proper_name():
    with pytest.raises(InputError, match="Did you mean 'Europe/Madrid'"):
        named_zone("Europe/Madird")
