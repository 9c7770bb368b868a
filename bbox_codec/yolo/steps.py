"""The steps that make a training sample. Each can be called alone, and changes nothing it is given.

A sample is `(image, labels)` as a `Dataset` gives it. The image is uint8 RGB (3, height, width).
The labels are float32 (n, 5) rows of class, cx, cy, w and h in 0..1 of that image, or else
`Annotations` in its pixels; a step returns the kind that it was given. A size is a square's side,
or (width, height).
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from .. import annotations
from .._native.pictures import adjust_hsv, size_of_planes
from ..annotations import Annotations
from ..geometry import Fit, Size
from ..pictures.files import Pixels, resize_into
from . import _moves, _pixels
from ._albumentations import albumentations
from ._samples import GREY as GREY
from ._samples import Matrix, Sample, SampleSize, Scene, Tile, objects_of, width_and_height

__all__ = [
    "Sample",
    "Scene",
    "Tile",
    "albumentations",
    "flip_left_right",
    "flip_up_down",
    "hsv",
    "letterbox",
    "mixup",
    "mosaic",
    "random_matrix",
    "warp",
]

_LEAST_ZOOM = 0.01


def letterbox(sample: Sample, size: SampleSize) -> Sample:
    """Scales a sample to fit a size, and centres it on grey.

    Args:
        sample: an image of any size, and its labels.
        size: of the result.

    Returns:
        A new sample.
    """
    image, labels = sample
    canvas = width_and_height(size)
    fit = Fit.of(size_of_planes(image), canvas)
    if fit.size != size_of_planes(image):
        planes = image
        image = _pixels.new_image(fit.size)
        for plane, scaled in zip(planes, image):
            resize_into(plane, scaled)
        if isinstance(labels, Annotations):
            labels = annotations.resized(objects_of(sample), fit.size)
    tile = Tile((image, labels), fit.left, fit.top)
    return _pixels.pasted(Scene([tile], canvas)), _moves.placed(tile, canvas)


def mosaic(samples: Sequence[Sample], centre: tuple[int, int], size: SampleSize) -> Scene:
    """Lays four samples around a point, in reading order.

    Args:
        samples: four, of any sizes.
        centre: the (x, y) at which they meet.
        size: half that of the canvas.

    Returns:
        A scene for `warp` to draw.

    Raises:
        ValueError: if there are not four.
    """
    if len(samples) != 4:
        raise ValueError(f"expected four samples for a mosaic, found {len(samples)}")
    tiles = []
    for sample, (is_left, is_above) in zip(samples, [(1, 1), (0, 1), (1, 0), (0, 0)]):
        width, height = size_of_planes(sample[0])
        tiles.append(Tile(sample, centre[0] - is_left * width, centre[1] - is_above * height))
    width, height = width_and_height(size)
    return Scene(tiles, (2 * width, 2 * height))


def random_matrix(
    rng: np.random.Generator,
    canvas: Size,
    size: SampleSize,
    *,
    degrees: float = 0,
    translate: float = 0,
    scale: float = 0,
    shear: float = 0,
    perspective: float = 0,
) -> Matrix:
    """Draws a map from a canvas to a sample, with each part uniform within its ± limit.

    Args:
        rng: what to draw from.
        canvas: its (width, height).
        size: of the sample.
        degrees: of rotation.
        translate: as a fraction of the sample's sides.
        scale: the change from 1.
        shear: in degrees, on each axis.
        perspective: the tilt for each pixel, on each axis.

    Returns:
        A 3 x 3 matrix for `warp`.
    """
    width, height = width_and_height(size)
    limits = [degrees, scale, shear, shear, perspective, perspective, translate, translate]
    drawn = (rng.uniform(-1, 1, len(limits)) * limits).tolist()
    angle, zoom, shear_x, shear_y, tilt_x, tilt_y, shift_x, shift_y = drawn
    gain = max(1 + zoom, _LEAST_ZOOM)
    cos = gain * math.cos(math.radians(angle))
    sin = gain * math.sin(math.radians(angle))
    slope_x = math.tan(math.radians(shear_x))
    slope_y = math.tan(math.radians(shear_y))

    centre = np.array([[1, 0, -canvas[0] / 2], [0, 1, -canvas[1] / 2], [0, 0, 1]])
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [tilt_x, tilt_y, 1]])
    skew = np.array([[1, slope_x, 0], [slope_y, 1, 0], [0, 0, 1]])
    shift = np.array([[1, 0, (0.5 + shift_x) * width], [0, 1, (0.5 + shift_y) * height], [0, 0, 1]])
    matrix: Matrix = shift @ skew @ turn @ centre
    return matrix


def warp(scene: Scene, matrix: Matrix, size: SampleSize) -> Sample:
    """Draws a scene through a matrix.

    A box becomes the bounds of what is in view of its outline, or else of its corners. An object is
    dropped if a side of that is under 2 pixels, under 10% is left, or its aspect ratio passes 100.
    Keypoints that leave the picture become zeros.

    Args:
        scene: from `mosaic` or `Scene.of`.
        matrix: 3 x 3, from the scene to the sample. Pixel i covers i to i + 1.
        size: of the sample.

    Returns:
        A new sample.
    """
    size = width_and_height(size)
    return _pixels.warped(scene, matrix, size), _moves.warped(scene, matrix, size)


def mixup(sample: Sample, other: Sample, weight: float) -> Sample:
    """Blends two samples of one size.

    Args:
        sample: the first.
        other: the second.
        weight: the first one's share, from 0 to 1.

    Returns:
        The blend, with the labels of both.
    """
    first = _pixels.stacked(sample[0])
    second = _pixels.stacked(other[0])
    blend = _image_like(sample)
    cv2.addWeighted(first, weight, second, 1 - weight, 0, _pixels.stacked(blend))
    return blend, _moves.joined(sample, other)


def hsv(sample: Sample, hue: float, saturation: float, value: float) -> Sample:
    """Changes a sample's colours.

    Args:
        sample: an image and its labels.
        hue: a turn, as a fraction of the circle.
        saturation: a gain from 0 to 2.
        value: a gain from 0 to 2.

    Returns:
        A new image, and the same labels.

    Raises:
        ValueError: for a number out of range.
    """
    if not (math.isfinite(hue) and 0 <= saturation <= 2 and 0 <= value <= 2):
        raise ValueError(
            f"expected a hue and two gains from 0 to 2, found {hue}, {saturation} and {value}"
        )
    image = _image_like(sample)
    adjust_hsv(sample[0], hue % 1, saturation, value, image)
    return image, sample[1]


def flip_left_right(sample: Sample) -> Sample:
    """Mirrors a sample. Keypoints change places as their `flip_idx` says.

    Args:
        sample: an image and its labels.

    Returns:
        A new sample.

    Raises:
        ValueError: for keypoints without a `flip_idx`.
    """
    image = _image_like(sample)
    cv2.flip(_pixels.stacked(sample[0]), 1, _pixels.stacked(image))
    return image, _moves.mirrored(sample, axis=0)


def flip_up_down(sample: Sample) -> Sample:
    """Turns a sample upside down. That is a mirror too, so keypoints follow their `flip_idx`.

    Args:
        sample: an image and its labels.

    Returns:
        A new sample.

    Raises:
        ValueError: for keypoints without a `flip_idx`.
    """
    image = _image_like(sample)
    for plane, flipped in zip(sample[0], image):
        cv2.flip(plane, 0, flipped)
    return image, _moves.mirrored(sample, axis=1)


def _image_like(sample: Sample) -> Pixels:
    return _pixels.new_image(size_of_planes(sample[0]))
