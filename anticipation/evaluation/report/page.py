"""The parts that a page is made of."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Section:
    """A titled part of a page."""

    title: str
