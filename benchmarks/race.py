"""Times one job as bbox_codec and its peers do it: in turns, on varied inputs, checked equal.

To add a race, put this in a test_*.py file of an area's folder:

    @race("`decode`, {count} boxes", count=[10, 100])
    def test_decode(count):
        payloads = pool(lambda rng: random_payload(rng, count), megabytes_each=0.002)
        return Race(payloads, ours=bc.decode, peers={"NumPy": decode_with_numpy})
"""

import gc
import inspect
import itertools
import statistics
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
import pytest

from benchmarks.checks import Fields, Tolerance, assert_check_can_fail, assert_same, fields_of
from benchmarks.parts import Parts, shares_of
from benchmarks.report import Result

Job = Callable[[Any], Any]
Input = TypeVar("Input")

OURS = "bbox_codec"
POOL_MEGABYTES = 64  # twice the last cache of the machine that the page is measured on
# That cache still holds a third of such a pool, which shows in a job that mostly reads memory.
LARGE_POOL_MEGABYTES = 256
FEWEST_INPUTS, MOST_INPUTS = 2, 4096
FEWEST_ROUNDS, MOST_ROUNDS = 5, 101
SECONDS_A_RACE = 1.5


def pool(
    make: Callable[[np.random.Generator], Input],
    megabytes_each: float,
    megabytes: float = POOL_MEGABYTES,
) -> list[Input]:
    """Different inputs: enough to overflow the processor's caches, or else thousands."""
    count = round(megabytes / megabytes_each)
    count = min(max(count, FEWEST_INPUTS), MOST_INPUTS)
    rng = np.random.default_rng(0)
    return [make(rng) for _ in range(count)]


@dataclass
class Race:
    """Each contender is a function of one input.

    Attributes:
        floor: the name and function of something that does less, and so is not compared.
        parts: where to look for our time if we are not twice as fast as every peer.
        read: turns any contender's result into named arrays. It is not timed.
        tolerance: by field, where a peer's maths differs. Say why in a comment.
        stream: results are iterators, whose items are timed and thrown away.
        between: runs before each call, and is not timed.
        per: how many times one call does the job that the title names.
    """

    inputs: Sequence[Any]
    ours: Job
    peers: Mapping[str, Job] = field(default_factory=dict)
    _: KW_ONLY
    floor: tuple[str, Job] | None = None
    parts: Parts = field(default_factory=dict)
    read: Callable[[Any], Fields] = fields_of
    tolerance: Tolerance = field(default_factory=dict)
    stream: bool = False
    between: Callable[[], Any] | None = None
    per: int = 1

    def check(self) -> None:
        """Compares every peer with us on every input that will be timed."""
        if not self.peers:
            return
        fullest: Fields = {}
        for number, item in enumerate(self.inputs):
            expected = self.read(self.ours(item))
            fullest = max(expected, fullest, key=_value_count)
            for name, peer in self.peers.items():
                try:
                    assert_same(expected, self.read(peer(item)), self.tolerance)
                except AssertionError as error:
                    raise AssertionError(f"{name} differs on input {number}: {error}") from None
        assert_check_can_fail(fullest, self.tolerance)

    def play(self, benchmark: Any) -> dict[str, float]:
        """Has pytest-benchmark play the rounds, and returns each contender's median."""
        start = perf_counter()
        self.play_round(0)  # warms the code up, and shows how many rounds fit
        count = int(SECONDS_A_RACE / (perf_counter() - start))
        count = min(max(count, FEWEST_ROUNDS), MOST_ROUNDS)

        rounds: list[dict[str, float]] = []
        gc.freeze()  # so that a collection costs what a contender made, not what torch imported
        benchmark.pedantic(lambda: rounds.append(self.play_round(len(rounds))), rounds=count)
        gc.unfreeze()
        return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}

    def play_round(self, number: int) -> dict[str, float]:
        """Each contender's seconds for one job. Who goes first changes with the round's number."""
        turns = deque([(OURS, self.ours), *self.peers.items()])
        if self.floor:
            turns.append(self.floor)
        turns.rotate(number)
        jobs_a_turn = len(self.inputs) * self.per
        return {name: self._time_turn(self._whole(job)) / jobs_a_turn for name, job in turns}

    def measure_parts(self) -> dict[str, float]:
        """Each part's share of our time."""
        return shares_of(self.parts, self._whole(self.ours), self._time_turn)

    def _whole(self, job: Job) -> Job:
        return _draining(job) if self.stream else job

    def _time_turn(self, job: Job) -> float:
        """A turn covers the whole pool, so no contender finds an input that another just warmed."""
        if self.between is None:
            return _time_calls(job, self.inputs)
        seconds = 0.0
        for item in self.inputs:
            self.between()
            seconds += _time_calls(job, [item])
        return seconds


def _value_count(fields: Fields) -> int:
    return sum(np.size(values) for values in fields.values())


def _draining(job: Callable[[Any], Iterator[Any]]) -> Job:
    return lambda item: deque(job(item), maxlen=0)


def _time_calls(job: Job, inputs: Sequence[Any]) -> float:
    start = perf_counter()
    for item in inputs:
        job(item)
    return perf_counter() - start


def run(benchmark: Any, title: str, contest: Race) -> None:
    contest.check()
    medians = contest.play(benchmark)
    result = Result(title, medians[OURS], {name: medians[name] for name in contest.peers})
    if contest.floor:
        floor_name, _ = contest.floor
        result.note = f"{result.seconds / medians[floor_name]:.1f}x {floor_name}"
    if result.is_under_the_aim and contest.parts:
        result.parts = contest.measure_parts()
    result.record(benchmark)


def race(title: str, **cases: Sequence[Any]) -> Callable[[Callable[..., Race]], Any]:
    """Makes a benchmark of a function that returns a `Race`, for each combination of `cases`.

    The title may name the cases. An argument called `folder` gets a temporary folder.
    """
    combinations = [dict(zip(cases, values)) for values in itertools.product(*cases.values())]

    def decorate(prepare: Callable[..., Race]) -> Any:
        wants_folder = "folder" in inspect.signature(prepare).parameters

        @pytest.mark.parametrize("case", combinations, ids=lambda case: title.format(**case))
        def test(benchmark: Any, case: dict[str, Any]) -> None:
            with tempfile.TemporaryDirectory() as folder:
                extra = {"folder": Path(folder)} if wants_folder else {}
                run(benchmark, title.format(**case), prepare(**case, **extra))

        return test

    return decorate
