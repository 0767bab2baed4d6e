"""Holding back what the readers log, so that it is said once and in its place."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler


@contextmanager
def held_notices() -> Iterator[list[logging.LogRecord]]:
    """Yield the list that receives the warnings."""
    readers, handler = logging.getLogger("anticipation.data"), BufferingHandler(capacity=10**9)
    handler.setLevel(logging.WARNING)
    readers.addHandler(handler)
    readers.propagate = False
    try:
        yield handler.buffer
    finally:
        readers.removeHandler(handler)
        readers.propagate = True
