import colorsys

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec.yolo import steps

SIZE = 160
seeds = st.integers(0, 2**32)


def painted(rng, channel=0):
    """A sample whose one box is the only place where `channel` is bright."""
    width, height = rng.permutation([SIZE, rng.integers(60, SIZE)])
    (x1, y1), (w, h) = rng.integers(0, 25, 2), rng.integers(20, 35, 2)
    image = np.zeros((3, height, width), np.uint8)
    image[channel, y1 : y1 + h, x1 : x1 + w] = 255
    return image, np.float32(
        [[channel, (x1 + w / 2) / width, (y1 + h / 2) / height, w / width, h / height]]
    )


def assert_boxes_follow_pixels(sample, tolerance=1.0):
    image, labels = sample
    assert (image.dtype, labels.dtype, image.flags.c_contiguous) == (np.uint8, np.float32, True)
    for channel, *box in labels:
        ys, xs = np.nonzero(image[int(channel)].astype(int) - image.min(axis=0) > 100)
        corners = bc.geometry.denormalize(
            bc.geometry.convert(box, "cxcywh", "xyxy"), *image.shape[:0:-1]
        )
        np.testing.assert_allclose(
            corners, [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=tolerance
        )


@given(seeds, st.integers(70, 400))
def test_letterbox_flips_and_mixup(seed, size):
    rng = np.random.default_rng(seed)
    sample = painted(rng)
    before = [part.copy() for part in sample]
    for step in (
        steps.flip_left_right,
        steps.flip_up_down,
        lambda s: steps.letterbox(s, size),
        lambda s: steps.hsv(s, 0.01, 0.9, 0.9),
    ):
        assert_boxes_follow_pixels(step(sample))
    mixed = steps.mixup(steps.letterbox(sample, size), steps.letterbox(painted(rng, 1), size), 0.5)
    assert_boxes_follow_pixels(mixed, 2)
    assert len(mixed[1]) == 2
    np.testing.assert_equal(list(sample), before)


@given(seeds, st.sampled_from([{}, {"degrees": 180}, {"shear": 10}, {"perspective": 0.001}]))
def test_warp(seed, options):
    rng = np.random.default_rng(seed)
    scene = steps.Scene.of(painted(rng))
    sample = steps.warp(
        scene, steps.random_matrix(rng, scene.size, 500, scale=0.4, translate=0.1, **options), 500
    )
    assert len(sample[1]) == 1
    assert_boxes_follow_pixels(sample, 1.5 if options else 1)


@given(seeds)
def test_mosaic(seed):
    rng = np.random.default_rng(seed)
    samples = [painted(rng, channel) for channel in range(3)]
    samples.insert(
        rng.integers(4), (np.zeros((3, 9, SIZE), np.uint8), np.zeros((0, 5), np.float32))
    )
    scene = steps.mosaic(samples, tuple(rng.integers(SIZE // 2, SIZE * 3 // 2, 2)), SIZE)
    assert_boxes_follow_pixels(
        steps.warp(
            scene, steps.random_matrix(rng, scene.size, SIZE, scale=0.6, translate=0.2), SIZE
        )
    )


@given(seeds, st.floats(0.1, 3), st.sampled_from([40, 1100]))
def test_the_scaler_agrees_with_opencv(seed, gain, size):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(0, 256, (10, 500), np.uint8), (2500, 30))
    matrix = np.array([[gain, 0, -rng.uniform(1, 9)], [0, 1.3, -2.5], [0, 0, 1]])
    found, _ = steps.warp(
        steps.Scene.of((np.stack([image] * 3), np.zeros((0, 5), np.float32))), matrix, size
    )
    matrix[:2, 2] += (matrix.diagonal()[:2] - 1) / 2
    expected = cv2.warpAffine(image, matrix[:2], (size, size))
    region = np.s_[:35, : int(2499 * gain - 10)]
    assert abs(found[2][region].astype(int) - expected[region]).max() <= 4
    assert (found[:, 37:] == 114).all()


@given(seeds, st.floats(-1, 1), st.floats(0, 2), st.floats(0, 2))
def test_hsv_agrees_with_colorsys(seed, hue, saturation, value):
    rng = np.random.default_rng(seed)
    image = np.where(
        rng.random((3, 1, 600)) < 0.3,
        rng.choice([0, 1, 255], (3, 1, 600)),
        rng.integers(0, 256, (3, 1, 600)),
    )
    hsv = (colorsys.rgb_to_hsv(*pixel / 255) for pixel in image[:, 0].T)
    expected = [
        colorsys.hsv_to_rgb((h + hue) % 1, min(s * saturation, 1), min(v * value, 1))
        for h, s, v in hsv
    ]
    sample = np.uint8(image), None
    np.testing.assert_allclose(
        steps.hsv(sample, hue, saturation, value)[0][:, 0].T, np.array(expected) * 255, atol=1.25
    )
    np.testing.assert_array_equal(steps.hsv(sample, 0, 1, 1)[0], image)


def test_any_callable_gets_boxes_strictly_inside():
    def crop(image, bboxes, class_labels):
        corners = bc.geometry.convert(bboxes, "cxcywh", "xyxy")
        assert corners.min() > 0 and corners.max() < 1
        return {"image": image[:2], "bboxes": bboxes.tolist(), "class_labels": list(class_labels)}

    image, labels = steps.albumentations(
        (np.zeros((3, 4, 5), np.uint8), np.float32([[7, 0.5, 0.5, 1, 1]])), crop
    )
    assert image.shape == (3, 2, 5)
    np.testing.assert_allclose(labels, [[7, 0.5, 0.5, 1, 1]], atol=1e-5)
