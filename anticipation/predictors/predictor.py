"""The predictor protocol."""

from typing import Any, Protocol

from anticipation.core import Array, Seconds, Times, Tracks


class Predictor(Protocol):
    """A fitted model: a frozen dataclass of plain values, arrays and more such dataclasses, so it can be saved."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The activities, in the order of the columns of its answers."""

    def past(self, rate: float) -> Seconds:
        """How far back it looks in a track that has this many rows per second, beyond what its state remembers."""

    def predict(self, tracks: Tracks, times: Times, state: Any = None) -> tuple[Array, Any]:
        """Give probabilities of shape (times, classes), and the state for the next call.

        The answer at a time depends on the rows at or before it and on nothing else: not on later rows, on which
        other times are asked for, or on how they are divided among calls.

        Args:
            tracks: At least the rows from `past` before the last call's last time. Later rows are ignored.
            times: Increasing, and not earlier than those of the last call.
            state: What the last call returned, or None at the start of a recording. Its size is bounded.
        """
