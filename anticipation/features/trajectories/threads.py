"""Ordered work on a few threads. The kernels and OpenCV release the interpreter lock.

Plain threads, unlike numba's parallel loops, are safe beside torch and when several callers run at once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

_MOST_THREADS = 4  # Each keeps about 70 MB of frames in flight at 640x480, and the whole is to stay under 1 GB.


def _thread_count() -> int:
    try:
        numba.threading_layer()
    except ValueError:
        # Nobody has set a count. Asking would start numba's OpenMP pool, which overrides torch's own count.
        return getattr(numba.config, "NUMBA_NUM_THREADS")  # noqa: B009
    return numba.get_num_threads()


@contextmanager
def threaded_map() -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that works a few items ahead, on as many threads as numba is allowed."""
    threads = min(_thread_count(), _MOST_THREADS)
    if threads == 1:
        yield map
        return

    def ahead(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        running: deque[Future[Any]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    with ThreadPoolExecutor(threads) as pool:
        yield ahead
