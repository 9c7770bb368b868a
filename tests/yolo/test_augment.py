"""Each augmentation happens, as often and as strongly as its option says.

Nothing here looks at the random draws. They are recovered from the samples, by their pixels and
their labels, and then held against the documented distribution.
"""

import colorsys
import math

import cv2
import numpy as np
import pytest
from PIL import Image

import bbox_codec as bc

SIZE = 96
DRAWS = 300
GREY = 114
DEFAULTS = {
    "mosaic": 1,
    "mixup": 0,
    "degrees": 0,
    "translate": 0.1,
    "scale": 0.5,
    "shear": 0,
    "perspective": 0,
    "hsv_h": 0.015,
    "hsv_s": 0.7,
    "hsv_v": 0.4,
    "flipud": 0,
    "fliplr": 0.5,
}

# Four markers near enough to the centre to stay in view. Each has a colour and a class of its own.
MARKER_CENTRES = np.array([(31, 33), (63, 29), (66, 62), (28, 65)])
MARKER_COLOURS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)])
MARKER_SIDE = 8


def only(**options):
    """An Augment with everything else switched off."""
    return bc.yolo.Augment(**dict.fromkeys(DEFAULTS, 0) | options)


def plain(colour, class_id=0):
    """A picture of one colour, with one box around all of it."""
    return np.full((SIZE, SIZE, 3), colour, np.uint8), [[class_id, 0.5, 0.5, 1, 1]]


def marked():
    pixels = np.zeros((SIZE, SIZE, 3), np.uint8)
    rows = []
    for class_id, (centre, colour) in enumerate(zip(MARKER_CENTRES, MARKER_COLOURS)):
        left, top = centre - MARKER_SIDE // 2
        pixels[top : top + MARKER_SIDE, left : left + MARKER_SIDE] = colour
        rows.append([class_id, *centre / SIZE, MARKER_SIDE / SIZE, MARKER_SIDE / SIZE])
    return pixels, rows


@pytest.fixture
def samples_of(tmp_path):
    """Draws the first of some pictures many times. The others can be its partners."""

    def draw(pictures, augment, count=DRAWS, cache="ram", seed=0):
        for index, (pixels, rows) in enumerate(pictures):
            Image.fromarray(pixels).save(tmp_path / f"{index}.png")
            np.savetxt(tmp_path / f"{index}.txt", rows, fmt="%.8g")
        dataset = bc.yolo.Dataset(
            tmp_path, image_size=SIZE, augment=augment, cache=cache, seed=seed
        )
        return [dataset[0] for _ in range(count)]

    return draw


def assert_happens(outcomes, probability):
    """Within four standard deviations, which is exact for never and always."""
    deviation = math.sqrt(probability * (1 - probability) / len(outcomes))
    assert np.mean(outcomes) == pytest.approx(probability, abs=4 * deviation)


def assert_uniform(values, low, high, slack=0.01):
    """`slack` is the error of measurement, as a fraction of the range."""
    fractions = (np.asarray(values) - low) / (high - low)
    assert -slack <= fractions.min() < 0.04
    assert 0.96 < fractions.max() <= 1 + slack
    quartiles = np.quantile(fractions, [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [0.25, 0.5, 0.75], atol=0.1)


def assert_independent(first, second):
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.25


def corners_of(labels):
    """Whole pixels."""
    xyxy = bc.geometry.convert(labels[:, 1:] * SIZE, "cxcywh", "xyxy")
    return np.rint(xyxy).astype(int)


def marker_centres(sample):
    """Where the labels put the markers, once the pixels have been seen to agree."""
    image, labels = sample
    assert labels[:, 0].tolist() == [0, 1, 2, 3]
    centres = labels[:, 1:3].astype(float) * SIZE
    for centre, colour in zip(centres, MARKER_COLOURS):
        rows, columns = np.nonzero((abs(image - colour[:, None, None]) < 100).all(axis=0))
        assert math.dist(centre, (columns.mean() + 0.5, rows.mean() + 0.5)) < 0.75
    return centres


def maps_of(samples):
    """The 3 x 3 map that made each sample, with the picture's centre as the origin."""
    before = np.float32(MARKER_CENTRES - SIZE / 2)
    moved = [np.float32(marker_centres(sample) - SIZE / 2) for sample in samples]
    return np.array([cv2.getPerspectiveTransform(before, after) for after in moved])


def assert_only_these_vary(maps, *entries, tolerance=1e-3):
    rest = maps - np.eye(3)
    for row, column in entries:
        rest[:, row, column] = 0
    np.testing.assert_allclose(rest, 0, atol=tolerance)


# Options


def test_defaults():
    augment = bc.yolo.Augment()
    assert {name: getattr(augment, name) for name in DEFAULTS} == DEFAULTS


@pytest.mark.parametrize("name", DEFAULTS)
def test_each_option_has_a_range(name):
    limit = {"degrees": 360, "shear": 89, "perspective": 0.01}.get(name, 1)
    assert getattr(only(**{name: limit}), name) == limit
    with pytest.raises(ValueError, match=name):
        only(**{name: limit * 1.001})


@pytest.mark.parametrize("name", DEFAULTS)
@pytest.mark.parametrize("value", [-0.001, math.nan])
def test_no_option_is_negative(name, value):
    with pytest.raises(ValueError, match=name):
        only(**{name: value})


def test_albumentations_must_be_callable():
    with pytest.raises(TypeError, match="albumentations"):
        only(albumentations=[])


def test_with_everything_off_a_sample_is_the_letterbox(samples_of):
    pixels, _ = marked()
    wide = pixels[24:72], [[2, 0.5, 0.25, 0.25, 0.5]]
    expected = np.full((SIZE, SIZE, 3), GREY)
    expected[24:72] = pixels[24:72]
    for image, labels in samples_of([wide], only(), count=20):
        np.testing.assert_array_equal(image.transpose(1, 2, 0), expected)
        np.testing.assert_allclose(labels, [[2, 0.5, 0.375, 0.25, 0.25]], atol=1e-6)


def test_a_seed_repeats_a_run(samples_of):
    augment = bc.yolo.Augment(mixup=0.5)
    first, again, other = (samples_of([marked()], augment, 5, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[0][0], other[0][0])


# Mosaic and mixup


@pytest.mark.parametrize("probability", [0, 0.3, 1])
def test_how_often_a_mosaic_is_made(samples_of, probability):
    # No mosaic of a wide picture looks like its letterbox, with grey both above and below.
    pixels, rows = plain(200)
    samples = samples_of([(pixels[: SIZE // 2], rows)], only(mosaic=probability))
    letterbox_column = np.repeat([GREY, 200, 200, GREY], SIZE // 4)
    other_pixels = [(image[0, :, 0] != letterbox_column).any() for image, _ in samples]
    other_labels = [labels.tolist() != [[0, 0.5, 0.5, 1, 0.5]] for _, labels in samples]
    assert other_pixels == other_labels
    assert_happens(other_pixels, probability)


def test_a_mosaics_pictures_meet_anywhere_in_the_middle_half(samples_of):
    # The sample shows just that half. A small dark corner on each picture reveals the point.
    pixels, rows = plain(200)
    pixels[0, 0] = 0
    points = []
    for image, _ in samples_of([(pixels, rows)], only(mosaic=1)):
        dark = np.argwhere(image[0] == 0)
        if len(dark):  # on the far edges, the point is just out of view
            points.append(dark.max(axis=0))
    y, x = np.transpose(points)
    assert len(points) > 0.93 * DRAWS
    assert_uniform(x, 0, SIZE)
    assert_uniform(y, 0, SIZE)
    assert_independent(x, y)


@pytest.mark.parametrize("cache", [None, "ram"])
def test_a_mosaic_labels_each_of_its_pictures(samples_of, cache):
    shades = [10, 50, 90, 170, 210]
    pictures = [plain(shade, class_id) for class_id, shade in enumerate(shades)]
    samples = samples_of(pictures, only(mosaic=1), count=60, cache=cache)
    for image, labels in samples:
        for class_id, (x1, y1, x2, y2) in zip(labels[:, 0], corners_of(labels)):
            assert (image[:, y1:y2, x1:x2] == shades[int(class_id)]).all()

    whole = [labels for _, labels in samples if len(labels) == 4]
    assert all(0 in labels[:, 0] for labels in whole)
    assert all(labels[:, 3] @ labels[:, 4] == pytest.approx(1) for labels in whole)
    assert max(len(set(labels[:, 0])) for labels in whole) > 1


@pytest.mark.parametrize("probability", [0, 0.3, 1])
def test_how_often_samples_are_mixed(samples_of, probability):
    samples = samples_of([plain(200)], only(mixup=probability))
    assert_happens([len(labels) == 2 for _, labels in samples], probability)


def test_the_weight_of_a_mixup(samples_of):
    pictures = [plain(255, class_id=0), *[plain(0, class_id=1)] * 9]
    samples = samples_of(pictures, only(mixup=1), count=2000)
    weights = [image[0, 0, 0] / 255 for image, labels in samples if labels[:, 0].tolist() == [0, 1]]
    assert len(weights) > 1600
    # Beta(a, a) has a variance of 1 / (8a + 4).
    assert np.mean(weights) == pytest.approx(0.5, abs=0.005)
    assert np.std(weights) == pytest.approx((8 * 32 + 4) ** -0.5, rel=0.06)


def test_both_halves_of_a_mixup_are_mosaics_of_their_own(samples_of):
    samples = samples_of([plain(200)], only(mosaic=1, mixup=1))
    whole = [labels for _, labels in samples if len(labels) == 8]
    assert whole
    assert not any(np.array_equal(labels[:4], labels[4:]) for labels in whole)


# The perspective step


def test_translate(samples_of):
    maps = maps_of(samples_of([marked()], only(translate=0.2)))
    assert_only_these_vary(maps, (0, 2), (1, 2))
    shift_x, shift_y = maps[:, 0, 2], maps[:, 1, 2]
    assert_uniform(shift_x, -0.2 * SIZE, 0.2 * SIZE)
    assert_uniform(shift_y, -0.2 * SIZE, 0.2 * SIZE)
    assert_independent(shift_x, shift_y)


def test_scale(samples_of):
    samples = samples_of([marked()], only(scale=0.4))
    maps = maps_of(samples)
    assert_only_these_vary(maps, (0, 0), (1, 1))
    gain = maps[:, 0, 0]
    assert_uniform(gain, 0.6, 1.4)
    np.testing.assert_allclose(maps[:, 1, 1], gain, atol=1e-4)
    widths = [labels[0, 3] * SIZE for _, labels in samples]
    np.testing.assert_allclose(widths, MARKER_SIDE * gain, atol=1e-3)


def test_degrees(samples_of):
    maps = maps_of(samples_of([marked()], only(degrees=70)))
    radians = np.arctan2(maps[:, 1, 0], maps[:, 0, 0])
    assert_uniform(np.degrees(radians), -70, 70)
    for found, cos, sin in zip(maps, np.cos(radians), np.sin(radians)):
        np.testing.assert_allclose(found, [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], atol=1e-3)


def test_shear(samples_of):
    maps = maps_of(samples_of([marked()], only(shear=35)))
    assert_only_these_vary(maps, (0, 1), (1, 0))
    shear_x = np.degrees(np.arctan(maps[:, 0, 1]))
    shear_y = np.degrees(np.arctan(maps[:, 1, 0]))
    assert_uniform(shear_x, -35, 35)
    assert_uniform(shear_y, -35, 35)
    assert_independent(shear_x, shear_y)


def test_perspective(samples_of):
    maps = maps_of(samples_of([marked()], only(perspective=0.002)))
    # The centre of a tilted marker's bounds is not quite where its own centre went.
    assert_only_these_vary(maps, (2, 0), (2, 1), tolerance=0.1)
    tilt_x, tilt_y = maps[:, 2, 0], maps[:, 2, 1]
    assert_uniform(tilt_x, -0.002, 0.002, slack=0.03)
    assert_uniform(tilt_y, -0.002, 0.002, slack=0.03)
    assert_independent(tilt_x, tilt_y)


def test_a_shift_is_neither_turned_nor_scaled(samples_of):
    augment = only(translate=0.1, degrees=180, scale=0.2, shear=5)
    maps = maps_of(samples_of([marked()], augment))
    assert_uniform(maps[:, 0, 2], -0.1 * SIZE, 0.1 * SIZE)
    assert_uniform(maps[:, 1, 2], -0.1 * SIZE, 0.1 * SIZE)


def test_a_mosaic_is_warped_too(samples_of):
    samples = samples_of([marked()], only(mosaic=1, scale=0.4))
    widest = [labels[:, 3].max() * SIZE for _, labels in samples if len(labels) > 1]
    assert min(widest) == pytest.approx(0.6 * MARKER_SIDE, rel=0.05)
    assert max(widest) == pytest.approx(1.4 * MARKER_SIDE, rel=0.05)


# Colour and flips

# Far enough from black, white and grey that nothing clips and the hue is well defined.
COLOUR = (80, 160, 120)


def colour_changes(samples):
    """The turn of the hue, and the gains of saturation and value."""
    hue, saturation, value = colorsys.rgb_to_hsv(*COLOUR)
    changes = []
    for image, labels in samples:
        assert (image == image[:, :1, :1]).all()
        assert labels.tolist() == [[0, 0.5, 0.5, 1, 1]]
        new_hue, new_saturation, new_value = colorsys.rgb_to_hsv(*image[:, 0, 0].tolist())
        changes.append((new_hue - hue, new_saturation / saturation, new_value / value))
    return np.transpose(changes)


def test_hue(samples_of):
    turn, saturation, value = colour_changes(samples_of([plain(COLOUR)], only(hsv_h=0.2)))
    assert_uniform(turn, -0.2, 0.2)
    np.testing.assert_allclose([saturation, value], 1, atol=0.02)


def test_saturation(samples_of):
    turn, saturation, value = colour_changes(samples_of([plain(COLOUR)], only(hsv_s=0.7)))
    assert_uniform(saturation, 0.3, 1.7)
    np.testing.assert_allclose(turn, 0, atol=0.01)
    np.testing.assert_allclose(value, 1, atol=0.01)


def test_value(samples_of):
    turn, saturation, value = colour_changes(samples_of([plain(COLOUR)], only(hsv_v=0.4)))
    assert_uniform(value, 0.6, 1.4)
    np.testing.assert_allclose(turn, 0, atol=0.01)
    np.testing.assert_allclose(saturation, 1, atol=0.03)


def test_the_three_colour_changes_are_independent(samples_of):
    augment = only(hsv_h=0.2, hsv_s=0.5, hsv_v=0.4)
    turn, saturation, value = colour_changes(samples_of([plain(COLOUR)], augment))
    assert_independent(turn, saturation)
    assert_independent(turn, value)
    assert_independent(saturation, value)


@pytest.mark.parametrize(("fliplr", "flipud"), [(1, 0), (0, 1), (1, 1), (0.3, 0.7)])
def test_flips(samples_of, fliplr, flipud):
    maps = maps_of(samples_of([marked()], only(fliplr=fliplr, flipud=flipud)))
    assert_only_these_vary(abs(maps))
    mirrored = maps[:, 0, 0] < 0
    upside_down = maps[:, 1, 1] < 0
    assert_happens(mirrored, fliplr)
    assert_happens(upside_down, flipud)
    assert_happens(mirrored & upside_down, fliplr * flipud)


# Albumentations, and the order of the steps


def test_albumentations_comes_after_mixup_and_before_colour_and_flips(samples_of):
    def paint_the_left_half(image, bboxes, class_labels):
        assert len(bboxes) == 2
        assert (image == COLOUR).all()
        painted = np.zeros_like(image)
        painted[:, : SIZE // 2] = 100
        return {"image": painted, "bboxes": [[0.25, 0.5, 0.5, 1]], "class_labels": [0]}

    augment = only(mixup=1, albumentations=paint_the_left_half, hsv_v=0.4, fliplr=1)
    samples = samples_of([plain(COLOUR)], augment, count=10)
    for image, labels in samples:
        assert not image[:, :, : SIZE // 2].any()
        np.testing.assert_allclose(labels, [[0, 0.75, 0.5, 0.5, 1]], atol=1e-5)
    assert len({image[0, 0, -1] for image, _ in samples}) > 5


@pytest.mark.parametrize(
    ("width", "height", "sides"), [(SIZE, SIZE // 2, [1, 0.5]), (2 * SIZE, 2 * SIZE, [1, 1])]
)
def test_a_picture_that_albumentations_resized_is_letterboxed(samples_of, width, height, sides):
    def resize(image, bboxes, class_labels):
        resized = cv2.resize(image, (width, height))
        return {"image": resized, "bboxes": bboxes, "class_labels": class_labels}

    ((image, labels),) = samples_of([plain(200)], only(albumentations=resize), count=1)
    assert image.shape == (3, SIZE, SIZE)
    np.testing.assert_allclose(labels, [[0, 0.5, 0.5, *sides]], atol=1e-4)
