"""Measures where our own time goes, by putting a clock around some functions."""

import pkgutil
import statistics
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from time import perf_counter
from typing import Any
from unittest.mock import patch

# For each kind of work, the functions that do it, by the names under which they are called.
# A name that starts with a dot is within bbox_codec.
Parts = Mapping[str, str]

REST = ""  # in place of functions: whatever the other parts leave
_TRIAL_CALLS = 10_000
_FEWEST_TURNS, _MOST_TURNS = 3, 15
_SECONDS = 0.5


class _Clocks:
    """A part's time leaves out that of any part inside it. Other threads are not timed."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.calls: dict[str, int] = {}
        self.is_on = False
        self._thread = threading.get_ident()
        self._inside = 0.0

    def around(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        self.seconds[name] = self.calls[name] = 0

        def timed(*arguments: Any, **options: Any) -> Any:
            if not self.is_on or threading.get_ident() != self._thread:
                return function(*arguments, **options)
            before = self._inside
            start = perf_counter()
            result = function(*arguments, **options)
            elapsed = perf_counter() - start
            self.seconds[name] += elapsed - (self._inside - before)
            self.calls[name] += 1
            self._inside = before + elapsed
            return result

        return timed

    def during(self, job: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The job as a part called REST. The clocks run only within it."""
        timed = self.around(REST, job)

        def with_clocks_on(item: Any) -> None:
            self.is_on = True
            timed(item)
            self.is_on = False

        return with_clocks_on


def _cost_of_a_clock() -> tuple[float, float]:
    """The seconds that one adds to the part which it times, and to the part around that."""
    clocks = _Clocks()
    inner = clocks.around("inner", int)
    clocks.during(lambda count: [inner() for _ in range(count)])(_TRIAL_CALLS)
    return clocks.seconds["inner"] / _TRIAL_CALLS, clocks.seconds[REST] / _TRIAL_CALLS


def _shares_in_one_turn(parts: Parts, job: Any, play_turn: Any) -> dict[str, float]:
    clocks = _Clocks()
    with ExitStack() as patches:
        for name in " ".join(parts.values()).split():
            owner_name, _, attribute = name.rpartition(".")
            owner = pkgutil.resolve_name("bbox_codec" * name.startswith(".") + owner_name)
            timed = clocks.around(name, getattr(owner, attribute))
            patches.enter_context(patch.object(owner, attribute, timed))
        play_turn(clocks.during(job))

    own_cost, outer_cost = _cost_of_a_clock()
    seconds = {name: clocks.seconds[name] - own_cost * n for name, n in clocks.calls.items()}
    seconds[REST] -= outer_cost * (sum(clocks.calls.values()) - clocks.calls[REST])
    total = sum(seconds.values())
    shares = {}
    for work, names in parts.items():
        functions = names.split() or [REST]
        assert any(map(clocks.calls.get, functions)), f"nothing was called for {work!r}"
        shares[work] = max(sum(map(seconds.__getitem__, functions)) / total, 0)
    return shares


def shares_of(parts: Parts, job: Any, play_turn: Callable[[Any], Any]) -> dict[str, float]:
    """Each part's share of `job`, which `play_turn` calls on every input."""
    start = perf_counter()
    turns: list[dict[str, float]] = []
    while len(turns) < (_MOST_TURNS if perf_counter() - start < _SECONDS else _FEWEST_TURNS):
        turns.append(_shares_in_one_turn(parts, job, play_turn))
    return {work: round(statistics.median(turn[work] for turn in turns), 2) for work in parts}
