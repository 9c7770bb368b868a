import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import bbox_codec as bc
from bbox_codec import geometry
from bbox_codec.geometry import masks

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


@pytest.mark.parametrize(
    ("size", "model_size", "scaled", "pad"),
    [
        ((1280, 720), (640, 384), (640, 360), (0, 12)),
        ((720, 1280), (640, 384), (216, 384), (212, 0)),
        ((100, 50), (640, 384), (640, 320), (0, 32)),  # small pictures are scaled up
        ((1000, 333), (100, 100), (100, 33), (0, 33)),  # 33.3 rounds down, and so does 67 / 2
        ((337, 1000), (101, 100), (34, 100), (33, 0)),  # 33.7 rounds up
        ((5000, 1), (64, 64), (64, 1), (0, 31)),  # a side never vanishes
        ((1, 5000), (64, 64), (1, 64), (31, 0)),
    ],
)
def test_a_letterbox_has_whole_pixels(size, model_size, scaled, pad):
    gain = scaled[0] / size[0], scaled[1] / size[1]
    assert bc.Placement.fit(size, model_size) == bc.Placement(gain, pad)
    assert bc.Placement.fit(size, model_size, "letterbox-top-left") == bc.Placement(gain, (0, 0))


def test_a_stretch_has_a_gain_for_each_axis():
    assert bc.Placement.fit((100, 400), (300, 200), "stretch") == bc.Placement((3, 0.5), (0, 0))


def test_a_placement_maps_each_axis_and_does_not_clamp():
    placement = bc.Placement(gain=(2, 0.25), pad=(10, -3))
    assert placement.to_model([[-20, 8, 7, 40]]).tolist() == [[-30, -1, 24, 7]]
    assert placement.to_source([[-30, -1, 24, 7]]).tolist() == [[-20, 8, 7, 40]]
    assert bc.Placement().to_source([1, 2, 3, 4]).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("gain", "pad"),
    [
        ((1, 0), (0, 0)),
        ((-1, 1), (0, 0)),
        ((1, -1), (0, 0)),
        ((math.inf, 1), (0, 0)),
        ((1, math.inf), (0, 0)),
        ((1, 1), (math.nan, 0)),
        ((1, 1), (0, math.inf)),
    ],
)
def test_impossible_placements(gain, pad):
    with pytest.raises(ValueError):
        bc.Placement(gain, pad)


def test_an_unknown_resize():
    with pytest.raises(ValueError, match="crop"):
        bc.Placement.fit((9, 9), (9, 9), "crop")


def test_sizes_run_from_1_to_the_last_that_float32_can_count_to():
    assert geometry.clamp([0, 0, 2**25, 2**25], 1, 2**24).tolist() == [0, 0, 1, 2**24]
    for side in 0, -1, 2**24 + 1, 1.5:
        with pytest.raises(ValueError):
            geometry.clamp([0, 0, 1, 1], side, 9)
        with pytest.raises(ValueError):
            geometry.clamp([0, 0, 1, 1], 9, side)


@pytest.mark.parametrize("count", [1, 1024, 1025])
def test_each_corner_is_clamped_to_its_own_axis(count):
    boxes = [[-3, -4, -1, -2], [50, 60, 70, 80], [1.5, 2.5, 19.5, 29.5]]
    expected = [[0, 0, 0, 0], [20, 30, 20, 30], [1.5, 2.5, 19.5, 29.5]]
    assert geometry.clamp(boxes * count, 20, 30).tolist() == expected * count


def test_corners_go_clockwise_on_screen_from_the_top_left():
    upright, turned = geometry.obb_corners([[20, 10, 8, 4, 0], [20, 10, 8, 4, math.pi / 2]])
    np.testing.assert_allclose(upright, [(16, 8), (24, 8), (24, 12), (16, 12)])
    np.testing.assert_allclose(turned, [(22, 6), (22, 14), (18, 14), (18, 6)])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_hull(sign):
    radians = sign * math.atan2(3, 4)  # so that the sine is 0.6 and the cosine 0.8
    np.testing.assert_allclose(geometry.obb_hull([50, 30, 20, 10, radians]), [39, 20, 61, 40])


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[2, 0, 5], [0, 3, -1], [0, 0, 1]], [25, 59, 65, 179]),
        ([[0, -1, 0], [1, 0, 0], [0, 0, 1]], [-60, 10, -20, 30]),
        # Between them, these two shears make each of the four corners a bound.
        ([[1, 1, 0], [0, 1, 0], [0, 0, 1]], [30, 20, 90, 60]),
        ([[1, -1, 0], [0, 1, 0], [0, 0, 1]], [-50, 20, 10, 60]),
        ([[1, 0, 0], [0, 1, 0], [0.1, 0, 1]], [5, 5, 7.5, 30]),
        ([[1, 0, 0], [0, 1, 0], [0, 0, 0.5]], [20, 40, 60, 120]),
        ([[1, 0, 0], [0, 1, 0], [-1, 0, 30]], [math.nan] * 4),  # on the horizon
        ([[1, 0, 0], [0, 1, 0], [-1, 0, 29.5]], [math.nan] * 4),  # and behind it
    ],
)
def test_a_warp_bounds_the_moved_corners(matrix, expected):
    np.testing.assert_allclose(geometry.warp([[10, 20, 30, 60]], matrix), [expected])


OPERATIONS = {
    "convert": lambda boxes: geometry.convert(boxes, "xywh", "cxcywh"),
    "convert to the same": lambda boxes: geometry.convert(boxes, "xywh", "xywh"),
    "normalize": lambda boxes: geometry.normalize(boxes, 3, 5),
    "denormalize": lambda boxes: geometry.denormalize(boxes, 3, 5),
    "clamp": lambda boxes: geometry.clamp(boxes, 3, 5),
    "warp": lambda boxes: geometry.warp(boxes, np.diag([2, 3, 1])),
    "to_source": bc.Placement((2, 4), (1, 3)).to_source,
    "to_model": bc.Placement((2, 4), (1, 3)).to_model,
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize(
    ("dtype", "result_type"),
    [("float32", "float32"), ("float64", "float64"), ("float16", "float64"), ("uint8", "float64")],
)
def test_results_are_new_arrays_of_the_same_shape(name, dtype, result_type):
    operation = OPERATIONS[name]
    boxes = np.arange(24, dtype=dtype).reshape(2, 3, 4)
    result = operation(boxes)
    assert result.dtype == result_type
    assert not np.shares_memory(result, boxes)
    assert boxes.ravel().tolist() == list(range(24))
    one_by_one = [[operation(box) for box in group] for group in boxes]
    np.testing.assert_array_equal(result, one_by_one)


@pytest.mark.parametrize("source", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("target", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("first", [1, np.nan, np.inf])
def test_conversion_is_the_same_in_either_memory_order(source, target, first):
    rows = np.random.default_rng(0).random((500, 4), np.float32) * 1000
    rows[0, 1] = first
    with np.errstate(invalid="ignore"):
        expected = bc.geometry.convert(np.asfortranarray(rows), source, target)
        np.testing.assert_array_equal(bc.geometry.convert(rows, source, target), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_agree_with_pillow(orientation):
    picture = Image.new("L", (5, 8))
    picture.putpixel((1, 2), 255)
    picture.getexif()[0x0112] = orientation
    turned = np.asarray(ImageOps.exif_transpose(picture))
    ((row, column),) = np.argwhere(turned)
    x, y, one = bc.geometry.exif_matrix(orientation) @ [1.5 / 5, 2.5 / 8, 1]
    height, width = turned.shape
    assert [x * width, y * height, one] == pytest.approx([column + 0.5, row + 0.5, 1])


@pytest.mark.parametrize("margin", [0, 3])
def test_a_crop_is_the_part_of_a_source_mask_in_its_box(margin):
    rng = np.random.default_rng(0)
    on_grid = rng.integers(0, 256, (3, 10, 16), np.uint8)
    xyxy = np.float32([[7, 11, 40, 29], [30, 20, 20, 10], [0, 0, 90, 50]])
    frame = (90, 50), bc.Placement((0.6, 0.7), (5, 2)), (64, 40)
    whole = masks.to_source(on_grid, xyxy, *frame)
    crops = masks.crops(on_grid, xyxy, [2, 0, 1], *frame, *[margin] * bool(margin))
    for row, (flags, left, top) in zip([2, 0, 1], crops, strict=True):
        x1, y1, x2, y2 = xyxy[row].astype(int)
        assert (left, top) == (x1, y1)
        np.testing.assert_array_equal(flags, np.pad(whole[row, y1:y2, x1:x2], margin))


def test_a_mask_is_cut_to_what_the_model_saw():
    placement = bc.Placement((2, 2), (-8, -4))  # a crop from (4, 2) to (12, 6)
    full = np.full((1, 2, 4), 255, np.uint8)
    (mask,) = masks.to_source(full, np.float32([[0, 0, 20, 9]]), (20, 9), placement, (16, 8))
    np.testing.assert_array_equal(mask, np.pad(np.ones((4, 8), bool), [(2, 3), (4, 8)]))


def test_a_letterbox_keeps_one_pixel_of_a_thin_picture():
    assert bc.geometry.Fit.of((1, 9000), (64, 64)) == (31, 0, 1, 64)
    assert bc.geometry.Fit.of((9000, 1), (64, 64)) == (0, 31, 64, 1)


PLACED = bc.Placement((0.5, 0.25), (3, 7))
SCALINGS = {
    "normalize": (lambda b: bc.geometry.normalize(b, 128, 64), [-0.125, 0.5, 1.5, 1.5]),
    "denormalize": (lambda b: bc.geometry.denormalize(b, 128, 64), [-2048, 2048, 24576, 6144]),
    "clamp": (lambda b: bc.geometry.clamp(b, 128, 64), [0, 32, 128, 64]),
    "to_model": (PLACED.to_model, [-5, 15, 99, 31]),
    "to_source": (PLACED.to_source, [-38, 100, 378, 356]),
}


@pytest.mark.parametrize("name", SCALINGS)
@pytest.mark.parametrize("count", [0, 1, 1024, 1025])
@pytest.mark.parametrize("order", "CF")
def test_float32_rows_scale_alike_whether_few_or_many(name, count, order):
    scale, expected = SCALINGS[name]
    boxes = np.tile(np.float32([-16, 32, 192, 96]), (count, 1)).copy(order)
    boxes.flags.writeable = False
    scaled = scale(boxes)
    assert (scaled.dtype, scaled.tolist()) == (np.float32, [expected] * count)


@pytest.mark.parametrize("name", SCALINGS)
def test_one_column_of_float32_rows_is_not_taken_for_boxes(name):
    scale, _ = SCALINGS[name]
    with pytest.raises(ValueError, match="expected 4 values for each box"):
        scale(np.zeros((5, 4), np.float32)[:, :1])
