"""Works on many pictures at once. The decoders release the GIL, so threads help."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import get_native_id
from typing import TypeVar

from .._io import tracked
from ..errors import FormatError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_LONGEST_EXIT_SECONDS = 5


def attempt_all(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result | FormatError]:
    """Each picture's result or error."""

    def attempt(item: Item) -> Result | FormatError:
        try:
            return work(item)
        except FormatError as error:
            return error.with_traceback(None)

    thread_ids: list[int] = []
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads, initializer=lambda: thread_ids.append(get_native_id()))
    try:
        return list(tracked(pool.map(attempt, items), " pictures", len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
        _wait_until_gone(thread_ids)


def _wait_until_gone(thread_ids: list[int]) -> None:
    """A joined thread still frees OpenCV's storage under a lock, which a fork would leave held."""
    deadline = time.monotonic() + _LONGEST_EXIT_SECONDS
    for thread_id in thread_ids:
        while os.path.exists(f"/proc/self/task/{thread_id}") and time.monotonic() < deadline:
            time.sleep(1e-4)
