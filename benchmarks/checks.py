"""Decides whether two contenders gave the same result, and proves that it could have said no."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import bbox_codec as bc

Fields = Mapping[str, ArrayLike]
Tolerance = Mapping[str, float]  # the largest difference allowed in a field; others must be exact

DETECTION_FIELDS = ("xyxy", "score", "class_id", "masks", "keypoints", "obb", "offsets")


def fields_of(result: Any) -> Fields:
    """Every array of a result, by name. Peers return a dict of the same names."""
    if isinstance(result, Mapping):
        return result
    if isinstance(result, bc.Detections | bc.DetectionBatch):
        arrays = {name: getattr(result, name, None) for name in DETECTION_FIELDS}
        return {name: array for name, array in arrays.items() if array is not None}
    if isinstance(result, bytes):
        return {"bytes": np.frombuffer(result, np.uint8)}
    return {"result": result}


def assert_same(ours: Fields, theirs: Fields, tolerance: Tolerance) -> None:
    """The same fields, of the same shapes, with every value the same and in the same place."""
    assert set(ours) == set(theirs), f"expected the fields {list(ours)}, found {list(theirs)}"
    for name in ours:
        expected, found = np.asarray(ours[name]), np.asarray(theirs[name])
        if expected.size == found.size == 0:
            continue  # an empty list has no second axis
        assert expected.shape == found.shape, f"{name}: shapes {expected.shape} and {found.shape}"
        if name in tolerance:
            agrees = abs(expected.astype(np.float64) - found) <= tolerance[name]
        else:
            agrees = expected == found
        if not agrees.all():
            place = np.unravel_index(agrees.argmin(), agrees.shape)
            where = list(map(int, place))
            raise AssertionError(f"{name}{where}: expected {expected[place]}, found {found[place]}")


def assert_check_can_fail(fields: Fields, tolerance: Tolerance) -> None:
    """Damages each field of a real result in the smallest ways that the check must notice."""
    assert fields, "the result has no fields, so nothing is compared"
    for name, values in fields.items():
        values = np.atleast_1d(values)
        assert values.size, f"{name} is empty, so nothing is compared"
        for damage, damaged in _damaged(values, tolerance.get(name, 0)):
            try:
                assert_same({name: values}, {name: damaged}, tolerance)
            except AssertionError:
                continue
            raise AssertionError(f"the check accepts {name} with {damage}")


def _damaged(values: NDArray[Any], tolerance: float) -> Iterator[tuple[str, NDArray[Any]]]:
    yield "its last row missing", values[:-1]

    changed = values.astype(np.float64) if tolerance else values.copy()
    last = changed.flat[-1]
    if tolerance:
        changed.flat[-1] = last + 2 * tolerance
    elif values.dtype.kind == "f":
        changed.flat[-1] = np.nextafter(last, np.inf)
    else:
        changed.flat[-1] = not last
    yield "one value changed", changed

    if tolerance:  # or else it is as large as the values themselves
        yield "only zeros", np.zeros_like(values)
