"""A progress bar that appears only on a terminal, and only once the work proves long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.5


def tracked(
    items: Iterable[T], unit: str, total: int | None = None, weigh: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yields `items`, each of which advances the bar by its weight."""
    remaining = iter(items)
    done = 0
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if not (sys.stderr and sys.stderr.isatty()):
        yield from remaining
        return
    for item in remaining:
        yield item
        done += weigh(item)
        if time.monotonic() > deadline:
            break
    else:
        return
    from tqdm import tqdm  # importing it takes longer than a short job

    with tqdm(total=total, initial=done, unit=unit, unit_scale=True, leave=False) as bar:
        for item in remaining:
            yield item
            bar.update(weigh(item))
