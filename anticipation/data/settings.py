"""The manifest's `<stream>_<setting>` columns, which decide what a file leaves open."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from anticipation.core import InputError, suggestion
from anticipation.data.cells import folded, parse_number
from anticipation.data.limits import MAX_RATE

STREAM_SETTINGS = ("offset", "rate", "time", "time_unit", "date_order", "columns", "unit", "sheet", "boxes")
LABEL_SETTINGS = ("offset", "time_unit", "date_order", "activity", "sheet", "tier", "subject", "observation")


@dataclass(frozen=True, slots=True)
class Settings:
    """The settings of one stream, or of `labels`, with the words to ask for another."""

    stream: str
    values: Mapping[str, str]

    def get(self, key: str) -> str:
        """The setting as it was typed, or an empty string."""
        return self.values.get(key, "")

    def choice(self, key: str, valid: Iterable[str]) -> str:
        """The setting, which must be one of `valid`, or an empty string."""
        given = folded(self.get(key))
        if given and given not in valid:
            raise InputError(f"The manifest's {key} for {self.stream} cannot be {given!r}. {suggestion(given, valid)}")
        return given

    def rate(self) -> float | None:
        """The stated samples or frames per second."""
        if not self.get("rate"):
            return None
        try:
            rate = parse_number(folded(self.get("rate")).removesuffix("hz").removesuffix("fps"), ".,")
        except ValueError:
            rate = math.nan
        if not 0 < rate <= MAX_RATE:
            raise InputError(
                f"{self.stream}_rate is {self.get('rate')!r}. Give the samples per second, above 0 and up to the "
                f"limit of {MAX_RATE:,}."
            )
        return rate

    def ask(self, key: str, value: str) -> str:
        """The remedy that names a setting, to complete a sentence."""
        return f"add the column {self.stream}_{key} to the manifest, with {value}"
