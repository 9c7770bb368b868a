"""The benchmarks' own tests: wrong peers are refused, and contenders take turns."""

import time

import numpy as np
import pytest

import bbox_codec as bc
from benchmarks.checks import fields_of
from benchmarks.parts import REST
from benchmarks.race import OURS, Race
from benchmarks.report import Result, summary

TOLERANCE = {"xyxy": 0.01, "masks": 1}
FIELDS = ["xyxy", "score", "class_id", "masks", "keypoints", "obb"]


def detections(seed: int) -> bc.Detections:
    rng = np.random.default_rng(seed)
    return bc.Detections(
        rng.uniform(0, 640, (300, 4)),
        rng.random(300),
        rng.integers(0, 80, 300),
        masks=rng.integers(0, 250, (300, 8, 8)),
        keypoints=rng.random((300, 17, 3)),
        obb=rng.random((300, 5)),
    )


def check_with(spoil) -> None:
    """The peer is right on every input but the last."""

    def peer(seed):
        fields = dict(fields_of(detections(seed)))
        if seed == 2:
            spoil(fields)
        return fields

    Race(range(3), detections, {"peer": peer}, tolerance=TOLERANCE).check()


def test_a_right_peer_passes():
    check_with(lambda fields: fields.update(xyxy=fields["xyxy"] + 0.005))


@pytest.mark.parametrize("name", FIELDS)
@pytest.mark.parametrize("damage", ["one value", "NaN", "last row", "row order", "absent"])
def test_a_wrong_peer_is_refused(name, damage):
    def spoil(fields):
        values = fields[name] = fields[name].astype(np.float64)
        if damage == "one value":
            values.flat[-1] += 1.5 * TOLERANCE.get(name, 1e-6)
        elif damage == "NaN":
            values.flat[-1] = np.nan
        elif damage == "last row":
            fields[name] = values[:-1]
        elif damage == "row order":
            values[[0, 1]] = values[[1, 0]]
        else:
            del fields[name]

    with pytest.raises(AssertionError, match=f"peer differs on input 2: .*{name}"):
        check_with(spoil)


def test_a_race_that_finds_nothing_is_refused():
    with pytest.raises(AssertionError, match="nothing is compared"):
        Race(range(3), lambda _: [], {"peer": lambda _: []}).check()


def test_a_tolerance_as_large_as_the_values_is_refused():
    with pytest.raises(AssertionError, match="accepts result with only zeros"):
        Race([0.5], abs, {"peer": abs}, tolerance={"result": 1}).check()


def test_contenders_take_turns_over_the_whole_pool():
    calls = []

    def contender(name):
        return lambda item: calls.append(f"{name}{item}")

    contest = Race([1, 2], contender("a"), {"peer": contender("b")})
    assert set(contest.play_round(0)) == {OURS, "peer"}
    contest.play_round(1)
    assert calls == ["a1", "a2", "b1", "b2", "b1", "b2", "a1", "a2"]


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def outer():
    spin(0.003)
    inner()


def inner():
    spin(0.006)


def test_a_part_leaves_out_the_parts_inside_it_and_what_runs_between_calls():
    parts = {"outer": f"{__name__}.outer", "inner": f"{__name__}.inner", "rest": REST}
    contest = Race([1, 2], lambda _: (outer(), spin(0.001)), parts=parts, between=lambda: inner())
    expected = {"outer": 0.3, "inner": 0.6, "rest": 0.1}
    assert contest.measure_parts() == pytest.approx(expected, abs=0.05)


def test_a_part_that_is_never_called_is_refused():
    with pytest.raises(AssertionError, match="nothing was called for 'inner'"):
        Race([1], abs, parts={"inner": f"{__name__}.inner"}).measure_parts()


def test_the_page_shows_where_a_reason_is_missing():
    slow = Result("slow", 1, {"peer": 1.5})
    assert "not measured" in summary({"job": [slow]})
    slow.parts = {"reading": 0.8}
    slower = Result("slower", 2, {"peer": 1.5}, parts={"a": 0.05, "b": 0.25, "c": 0.7})
    assert summary({"job": [slow, slower]}).endswith("| c 70%; b 25% |")
