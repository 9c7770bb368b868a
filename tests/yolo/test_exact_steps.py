"""Each step on a case whose every pixel and label can be written down."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.yolo import steps

GREY = 114


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (3, height, width), np.uint8)


def sample_of(image, *boxes):
    """Each box is a class and corners in pixels."""
    _, height, width = image.shape
    rows = [
        [class_id, (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
        for class_id, x1, y1, x2, y2 in boxes
    ]
    labels = np.reshape(rows, (-1, 5)) / [1, width, height, width, height]
    return image, labels.astype(np.float32)


def grey(size):
    return np.full((3, size, size), GREY, np.uint8)


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def assert_same(found, expected):
    image, labels = found
    assert (image.dtype, labels.dtype) == (np.uint8, np.float32)
    np.testing.assert_array_equal(image, expected[0])
    assert labels.shape == expected[1].shape
    np.testing.assert_allclose(labels, expected[1], atol=1e-6)


def test_flips():
    image = noise(8, 5)
    sample = sample_of(image, (3, 1, 0, 4, 2))
    assert_same(steps.flip_left_right(sample), sample_of(image[:, :, ::-1], (3, 4, 0, 7, 2)))
    assert_same(steps.flip_up_down(sample), sample_of(image[:, ::-1], (3, 1, 3, 4, 5)))


def test_mixup():
    first = sample_of(np.full((3, 4, 6), 200, np.uint8), (1, 0, 0, 3, 2))
    second = sample_of(np.full((3, 4, 6), 40, np.uint8), (2, 1, 1, 6, 4))
    expected = sample_of(np.full((3, 4, 6), 80), (1, 0, 0, 3, 2), (2, 1, 1, 6, 4))
    assert_same(steps.mixup(first, second, 0.25), expected)


def test_a_letterbox_puts_the_odd_pixel_after_the_picture():
    wide = noise(10, 5)
    expected = grey(10)
    expected[:, 2:7] = wide
    found = steps.letterbox(sample_of(wide, (4, 1, 1, 6, 3)), 10)
    assert_same(found, sample_of(expected, (4, 1, 3, 6, 5)))

    tall = wide.transpose(0, 2, 1)
    found = steps.letterbox(sample_of(tall, (4, 1, 1, 3, 6)), 10)
    assert_same(found, sample_of(expected.transpose(0, 2, 1), (4, 3, 1, 5, 6)))


@pytest.mark.parametrize(("width", "height"), [(8, 4), (32, 16)])
def test_a_letterbox_scales_up_and_down(width, height):
    sample = sample_of(np.full((3, height, width), 7, np.uint8), (1, 0, 0, width / 4, height / 2))
    expected = grey(16)
    expected[:, 4:12] = 7
    assert_same(steps.letterbox(sample, 16), sample_of(expected, (1, 0, 4, 4, 8)))


@pytest.mark.parametrize(
    ("hue", "saturation", "value", "expected"),
    [
        (1 / 3, 1, 1, [50, 200, 100]),
        (-1 / 3, 1, 1, [100, 50, 200]),
        (0, 0, 1, [200, 200, 200]),
        (0, 2, 1, [200, 67, 0]),
        (0, 1, 0, [0, 0, 0]),
        (0, 1, 0.5, [100, 50, 25]),
        (0, 1, 2, [255, 128, 64]),
    ],
)
def test_hsv(hue, saturation, value, expected):
    sample = sample_of(np.uint8([200, 100, 50]).reshape(3, 1, 1), (2, 0, 0, 1, 1))
    image, labels = steps.hsv(sample, hue, saturation, value)
    np.testing.assert_allclose(image.ravel(), expected, atol=1)
    np.testing.assert_array_equal(labels, sample[1])


@pytest.mark.parametrize(
    "arguments", [(math.nan, 1, 1), (0, -0.1, 1), (0, 2.1, 1), (0, 1, -0.1), (0, 1, 2.1)]
)
def test_hsv_refuses_what_is_out_of_range(arguments):
    with pytest.raises(ValueError):
        steps.hsv(sample_of(noise(2, 2)), *arguments)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3, 4, 4), np.float32),
        ((3, 4, 4), np.bool_),
        ((4, 4, 3), np.uint8),
        ((1, 4, 4), np.uint8),
        ((3, 4), np.uint8),
        ((3, 4, 4, 1), np.uint8),
    ],
)
def test_other_images_are_refused(shape, dtype):
    with pytest.raises(ValueError, match="uint8"):
        steps.flip_left_right((np.zeros(shape, dtype), np.zeros((0, 5), np.float32)))


# A warp that only scales and shifts is drawn tile by tile, and any other through a canvas.
@pytest.mark.parametrize("transposed", [False, True])
def test_a_mosaic_is_cut_at_the_edges_of_its_canvas(transposed):
    images = [noise(10, 6, 1), noise(7, 10, 2), noise(4, 10, 3), noise(10, 5, 4)]
    samples = [
        sample_of(images[0], (0, 2, 1, 8, 5)),
        sample_of(images[1], (1, 1, 2, 5, 9)),
        sample_of(images[2], (2, 0, 3, 3, 10)),
        sample_of(images[3], (3, 4, 0, 10, 3)),
    ]
    scene = steps.mosaic(samples, (6, 13), 10)
    assert scene.size == (20, 20)

    # The canvas lies 3 pixels inside the result, so whatever leaked over its edges would show.
    expected = grey(26)
    canvas = expected[:, 3:23, 3:23]
    canvas[:, 7:13, 0:6] = images[0][:, :, 4:]
    canvas[:, 3:13, 6:13] = images[1]
    canvas[:, 13:20, 2:6] = images[2][:, :7]
    canvas[:, 13:18, 6:16] = images[3]
    boxes = np.array(
        [(0, 3, 11, 7, 15), (1, 10, 8, 14, 15), (2, 5, 19, 8, 23), (3, 13, 16, 19, 19)]
    )

    matrix = shift(3, 3)
    if transposed:
        matrix = matrix[[1, 0, 2]]
        expected = expected.transpose(0, 2, 1)
        boxes = boxes[:, [0, 2, 1, 4, 3]]
    assert_same(steps.warp(scene, matrix, 26), sample_of(expected, *boxes))


@pytest.mark.parametrize("matrix", [shift(2, 2), shift(2, 2)[[1, 0, 2]]])
def test_tiles_show_only_where_the_canvas_is(matrix):
    image = noise(9, 9)
    overhanging = steps.Tile(sample_of(image), -1, -2)
    outside = [steps.Tile(sample_of(image), x, y) for x, y in [(7, 0), (0, 6), (-11, 0), (0, -11)]]
    found, _ = steps.warp(steps.Scene([overhanging, *outside], (6, 4)), matrix, 12)

    expected = grey(12)
    expected[:, 2:6, 2:8] = image[:, 2:6, 1:7]
    np.testing.assert_array_equal(found, expected if matrix[0, 0] else expected.transpose(0, 2, 1))


@pytest.mark.parametrize("count", [3, 5])
def test_a_mosaic_takes_four_samples(count):
    with pytest.raises(ValueError):
        steps.mosaic([sample_of(noise(4, 4))] * count, (4, 4), 4)


@pytest.mark.parametrize(
    ("matrix", "move", "box"),
    [
        ([[1, 0, 0], [0, 1, 0], [0, 0, 1]], np.copy, (1, 2, 4, 7)),
        ([[2, 0, 0], [0, 2, 0], [0, 0, 2]], np.copy, (1, 2, 4, 7)),
        ([[-1, 0, 8], [0, 1, 0], [0, 0, 1]], np.fliplr, (4, 2, 7, 7)),
        ([[1, 0, 0], [0, -1, 8], [0, 0, 1]], np.flipud, (1, 1, 4, 6)),
        ([[0, 1, 0], [-1, 0, 8], [0, 0, 1]], np.rot90, (2, 4, 7, 7)),
    ],
    ids=["identity", "identity times 2", "mirror", "upside down", "quarter turn"],
)
def test_warps_that_move_whole_pixels(matrix, move, box):
    image = noise(8, 8)
    scene = steps.Scene.of(sample_of(image, (5, 1, 2, 4, 7)))
    expected = np.stack([move(plane) for plane in image])
    assert_same(steps.warp(scene, np.array(matrix, float), 8), sample_of(expected, (5, *box)))


@pytest.mark.parametrize(
    "matrix",
    [
        [[2, 0, 1.25], [0, 0.75, 3.5], [0, 0, 1]],
        [[1, 0.4, 2], [0, 1, 1], [0, 0, 1]],
        [[1, 0, 2], [0.4, 1, 1], [0, 0, 1]],
        [[1.5, 0, 2], [0, 1.5, 1], [0.01, 0, 1]],
        [[1.5, 0, 2], [0, 1.5, 1], [0, 0.01, 1]],
    ],
    ids=["scale", "shear x", "shear y", "tilt x", "tilt y"],
)
def test_a_warp_samples_at_pixel_centres(matrix):
    # Bilinear sampling keeps a ramp straight, so each value says where it was taken from.
    y, x = np.indices((20, 20)) + 0.5
    ramps = np.uint8([12 * x, 12 * y, 0 * x])
    found, _ = steps.warp(steps.Scene.of(sample_of(ramps)), np.array(matrix, float), 48)

    y, x = np.indices((48, 48)) + 0.5
    origin = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones_like(x)], axes=1)
    origin = origin[:2] / origin[2]
    inside = (abs(origin - 10) < 9.5).all(axis=0)
    outside = (abs(origin - 10) > 10.5).any(axis=0)
    np.testing.assert_allclose(found[:2, inside], 12 * origin[:, inside], atol=1.5)
    assert (found[:, outside] == GREY).all()


@pytest.mark.parametrize(("offset", "first"), [(2.4, 2), (2.6, 3)])
def test_a_scaled_tile_covers_the_pixels_whose_centres_it_holds(offset, first):
    black = np.zeros((3, 4, 4), np.uint8)
    found, _ = steps.warp(steps.Scene.of(sample_of(black)), shift(offset, offset), 10)
    expected = grey(10)
    expected[:, first : first + 4, first : first + 4] = 0
    np.testing.assert_array_equal(found, expected)


def test_with_no_limits_a_random_matrix_centres_the_canvas():
    matrix = steps.random_matrix(np.random.default_rng(0), (31, 50), 21)
    np.testing.assert_allclose(matrix, shift(-5, -14.5))


# The canvas is a power of two wide, so that float32 labels hold these corners exactly.
@pytest.mark.parametrize(
    ("box", "gain", "expected"),
    [
        pytest.param((50, 50, 52, 60), 1, (50, 50, 52, 60), id="2 wide"),
        pytest.param((50, 50, 51.875, 60), 1, None, id="under 2 wide"),
        pytest.param((50, 50, 60, 52), 1, (50, 50, 60, 52), id="2 high"),
        pytest.param((50, 50, 60, 51.875), 1, None, id="under 2 high"),
        pytest.param((50, 50, 53, 60), 0.5, None, id="shrunk to under 2"),
        pytest.param((50, 50, 51, 60), 2, (100, 100, 102, 120), id="grown to 2"),
        pytest.param((254.5, 50, 258, 60), 1, None, id="clipped to under 2"),
        pytest.param((245.875, 9, 345.875, 60), 1, (245.875, 9, 256, 60), id="over 10% left"),
        pytest.param((246.125, 9, 346.125, 60), 1, None, id="under 10% left"),
        pytest.param((224, 224, 324, 324), 1, (224, 224, 256, 256), id="10.2% left in a corner"),
        pytest.param((225, 225, 325, 325), 1, None, id="9.6% left in a corner"),
        pytest.param((40, 40, 80, 80), 0.25, (10, 10, 20, 20), id="shrinking loses nothing"),
        pytest.param((124, 9, 174, 60), 2, None, id="growing gains nothing"),
        pytest.param((-91, 9, 9, 60), 1, None, id="lost to the canvas"),
        pytest.param((0, 9, 200, 11), 1, (0, 9, 200, 11), id="100 to 1"),
        pytest.param((0, 9, 201, 11), 1, None, id="over 100 to 1"),
        pytest.param((9, 0, 11, 201), 1, None, id="over 1 to 100"),
        pytest.param((100, 9, 400, 11), 1, (100, 9, 256, 11), id="clipped to under 100 to 1"),
        pytest.param((300, 300, 400, 400), 1, None, id="out of view"),
    ],
)
def test_which_boxes_survive_a_warp(box, gain, expected):
    scene = steps.Scene.of(sample_of(grey(512), (7, *box)))
    _, labels = steps.warp(scene, np.diag([gain, gain, 1.0]), 256)
    corners = bc.geometry.convert(labels[:, 1:] * 256, "cxcywh", "xyxy")
    assert corners.tolist() == ([list(expected)] if expected else [])


def test_a_box_behind_the_horizon_is_dropped():
    scene = steps.Scene.of(sample_of(grey(64), (0, 4, 4, 8, 8), (1, 20, 4, 60, 8)))
    _, labels = steps.warp(scene, np.array([[1, 0, 0], [0, 1, 0], [-1 / 32, 0, 1]]), 64)
    assert labels[:, 0].tolist() == [0]


def test_a_random_zoom_never_shrinks_a_scene_to_nothing():
    lowest_draws = SimpleNamespace(uniform=lambda low, high, count: np.full(count, low))
    assert steps.random_matrix(lowest_draws, (8, 8), 8, scale=1)[0, 0] == 0.01
