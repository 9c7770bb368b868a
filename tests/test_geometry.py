import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec import geometry

FORMS = {"xyxy": [10, 20, 40, 80], "xywh": [10, 20, 30, 60], "cxcywh": [25, 50, 30, 60]}


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("target", FORMS)
@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 3, 4), (0, 4)])
def test_conversions(source, target, shape):
    boxes = np.broadcast_to(np.float32(FORMS[source]), shape)
    converted = geometry.convert(boxes, source, target)
    assert converted.dtype == np.float32
    np.testing.assert_array_equal(converted, np.broadcast_to(FORMS[target], shape))


def test_scaling_and_clamping():
    assert geometry.normalize([10, 20, 40, 80], 20, 160).tolist() == [0.5, 0.125, 2, 0.5]
    assert geometry.denormalize([[0.5, 0.125, 2, 0.5]], 20, 160).tolist() == [[10, 20, 40, 80]]
    assert geometry.clamp([[-1, 5, 30, 30]] * 2000, 20, 25).tolist() == [[0, 5, 20, 25]] * 2000
    assert geometry.clamp([], 20, 25).shape == (0, 4)


def test_bad_arguments():
    with pytest.raises(ValueError, match="ltrb"):
        geometry.convert([0, 0, 1, 1], "ltrb", "xyxy")
    with pytest.raises(ValueError, match=r"\(1, 5\)"):
        geometry.clamp(np.ones((1, 5)), 9, 9)
    with pytest.raises(ValueError, match="positive"):
        bc.Placement(gain=(0, 1), pad=(0, 0))


@given(st.tuples(*[st.floats(0, 100)] * 4, st.floats(-7, 7)))
def test_the_hull_bounds_the_corners(obb):
    (corners,) = geometry.obb_corners([obb])
    np.testing.assert_allclose(
        geometry.obb_hull(obb), [*corners.min(0), *corners.max(0)], atol=1e-9
    )
    np.testing.assert_allclose(np.hypot(*(corners[1] - corners[0])), obb[2], atol=1e-9)


@pytest.mark.parametrize(
    ("resize", "placed"),
    [
        ("letterbox", [0, 140, 640, 499]),
        ("letterbox-top-left", [0, 0, 640, 359]),
        ("stretch", [0, 0, 640, 640]),
    ],
)
def test_placements(resize, placed):
    placement = pickle.loads(pickle.dumps(bc.Placement.fit((1001, 562), (640, 640), resize)))
    np.testing.assert_allclose(placement.to_model([0, 0, 1001, 562]), placed, atol=1e-4)
    np.testing.assert_allclose(placement.to_source(placed), [0, 0, 1001, 562], atol=1e-4)
