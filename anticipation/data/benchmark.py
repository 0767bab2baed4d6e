"""What a data set adds when its field scores it by a fixed protocol."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Benchmark:
    """The parts and subsets of EPIC-KITCHENS' protocol (Damen et al. 2022).

    Under it every labelled interval is an example, even a repeat, and one with nothing to observe is a miss.

    Attributes:
        parts: By kind (`verb`, `noun`), that part of each activity.
        tail: By kind, the parts that are rare. An activity is rare if any of its parts is.
        unseen: The recordings of the people whom the official training set lacks.
    """

    parts: Mapping[str, Mapping[str, str]]
    tail: Mapping[str, frozenset[str]]
    unseen: frozenset[str]

    task = "onset"
