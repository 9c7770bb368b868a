"""The steps that make a training sample. Each can be called alone, and changes nothing it is given.

A sample is `(image, labels)` as a `Dataset` gives it: uint8 RGB (3, height, width), and float32
(n, 5) of class, cx, cy, w and h in 0..1 of that image.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .. import geometry
from .._native.pictures import Sampling, adjust_hsv, scale_picture
from .._native.pictures import size_of_planes as _size_of
from ..geometry import Fit, Floats, Placement, Size
from ..pictures.files import Pixels, resized
from ._albumentations import albumentations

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

Sample = tuple[Pixels, Floats]
Matrix = NDArray[np.float64]

GREY = 114


class Tile(NamedTuple):
    """A sample, and where its top left corner lies on a canvas."""

    sample: Sample
    x: int
    y: int


class Scene(NamedTuple):
    """Tiles on a grey canvas. It is not drawn until `warp`, which then touches each pixel once."""

    tiles: Sequence[Tile]
    size: Size

    @classmethod
    def of(cls, sample: Sample) -> "Scene":
        return cls([Tile(sample, 0, 0)], _size_of(sample[0]))


def letterbox(sample: Sample, size: int) -> Sample:
    """Scales to a long side of `size`, and centres on a grey square."""
    image, labels = sample
    fitted = Fit.of(_size_of(image), (size, size)).size
    if fitted != _size_of(image):
        image = np.stack([resized(plane, fitted) for plane in image])
    x, y = map(int, Placement.fit(fitted, (size, size)).pad)
    placed = (labels * [1, *fitted, *fitted] + [0, x, y, 0, 0]) / [1, size, size, size, size]
    return _paste(Scene([Tile((image, labels), x, y)], (size, size))), placed.astype(np.float32)


def mosaic(samples: Sequence[Sample], centre: tuple[int, int], size: int) -> Scene:
    """Four samples that meet at `centre` on a canvas of twice `size`, in reading order."""
    tiles = []
    for sample, (left, above) in zip(samples, [(1, 1), (0, 1), (1, 0), (0, 0)], strict=True):
        width, height = _size_of(sample[0])
        tiles.append(Tile(sample, centre[0] - left * width, centre[1] - above * height))
    return Scene(tiles, (2 * size, 2 * size))


def random_matrix(
    rng: np.random.Generator,
    canvas: Size,
    size: int,
    *,
    degrees: float = 0,
    translate: float = 0,
    scale: float = 0,
    shear: float = 0,
    perspective: float = 0,
) -> Matrix:
    """A 3 x 3 map from a canvas to a square of `size`, with each part drawn within its ± limit."""
    limits = [degrees, scale, shear, shear, perspective, perspective, translate, translate]
    angle, zoom, shear_x, shear_y, tilt_x, tilt_y, shift_x, shift_y = (
        rng.uniform(-1, 1, 8) * limits
    ).tolist()
    cos, sin = (max(1 + zoom, 0.01) * f(math.radians(angle)) for f in (math.cos, math.sin))
    parts = [
        [[1, 0, (0.5 + shift_x) * size], [0, 1, (0.5 + shift_y) * size], [0, 0, 1]],
        [
            [1, math.tan(math.radians(shear_x)), 0],
            [math.tan(math.radians(shear_y)), 1, 0],
            [0, 0, 1],
        ],
        [[cos, sin, 0], [-sin, cos, 0], [tilt_x, tilt_y, 1]],
        [[1, 0, -canvas[0] / 2], [0, 1, -canvas[1] / 2], [0, 0, 1]],
    ]
    shift, skew, turn, centre = np.array(parts)
    matrix: Matrix = shift @ skew @ turn @ centre
    return matrix


def warp(scene: Scene, matrix: Matrix, size: int) -> Sample:
    """Draws a scene through a 3 x 3 matrix into a square. Pixel i covers i to i + 1.

    Boxes become the clipped bounds of their moved corners. One is dropped if a side is under 2
    pixels, under 10% of it is left, or its aspect ratio passes 100.
    """
    (gain_x, skew_x, _), (skew_y, gain_y, _), tilt = matrix.tolist()
    upright = not (skew_x or skew_y) and tilt == [0, 0, 1] and gain_x > 0 < gain_y
    image = _scale_tiles(scene, matrix, size) if upright else _warp_canvas(scene, matrix, size)
    return image, _warp_labels(scene, matrix, size)


def mixup(sample: Sample, other: Sample, weight: float) -> Sample:
    """`weight` of one picture and the rest of the other, with the labels of both."""
    blend = cv2.addWeighted(_rows(sample[0]), weight, _rows(other[0]), 1 - weight, 0)
    return np.asarray(blend, np.uint8).reshape(sample[0].shape), np.concatenate(
        [sample[1], other[1]]
    )


def hsv(sample: Sample, hue: float, saturation: float, value: float) -> Sample:
    """Turns the hue by a fraction of the circle, and scales saturation and value by 0 to 2."""
    if not (math.isfinite(hue) and 0 <= saturation <= 2 and 0 <= value <= 2):
        raise ValueError(
            f"expected a hue and two gains from 0 to 2, found {hue}, {saturation} and {value}"
        )
    return adjust_hsv(sample[0], hue % 1, saturation, value), sample[1]


def flip_left_right(sample: Sample) -> Sample:
    image, labels = np.asarray(cv2.flip(_rows(sample[0]), 1), np.uint8), sample[1].copy()
    labels[:, 1] = 1 - labels[:, 1]
    return image.reshape(sample[0].shape), labels


def flip_up_down(sample: Sample) -> Sample:
    labels = sample[1].copy()
    labels[:, 2] = 1 - labels[:, 2]
    return sample[0][:, ::-1].copy(), labels


def _rows(image: Pixels) -> Pixels:
    """The three planes one above another, which OpenCV takes as one grey picture."""
    return np.ascontiguousarray(image).reshape(-1, _size_of(image)[0])


def _visible(tile: Tile, canvas: Size) -> tuple[int, int, int, int]:
    width, height = _size_of(tile.sample[0])
    return (
        max(tile.x, 0),
        max(tile.y, 0),
        min(tile.x + width, canvas[0]),
        min(tile.y + height, canvas[1]),
    )


def _paste(scene: Scene) -> Pixels:
    canvas = np.full((3, scene.size[1], scene.size[0]), GREY, np.uint8)
    for tile in scene.tiles:
        x1, y1, x2, y2 = _visible(tile, scene.size)
        if x2 > x1 and y2 > y1:
            canvas[:, y1:y2, x1:x2] = tile.sample[0][
                :, y1 - tile.y : y2 - tile.y, x1 - tile.x : x2 - tile.x
            ]
    return canvas


def _warp_canvas(scene: Scene, matrix: Matrix, size: int) -> Pixels:
    to_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # OpenCV's pixel i is at i
    matrix = to_centres @ matrix @ np.linalg.inv(to_centres)
    affine = matrix[2].tolist() == [0, 0, 1]
    function: Any = cv2.warpAffine if affine else cv2.warpPerspective
    out = np.empty((3, size, size), np.uint8)
    for plane, target in zip(_paste(scene), out):
        function(plane, matrix[:2] if affine else matrix, (size, size), target, borderValue=GREY)
    return out


def _scale_tiles(scene: Scene, matrix: Matrix, size: int) -> Pixels:
    out = np.full((3, size, size), GREY, np.uint8)
    (gain_x, _, shift_x), (_, gain_y, shift_y), _ = matrix.tolist()

    def sampling(gain: float, shift: float, corner: int, low: int, high: int) -> Sampling:
        first, last = (
            min(max(math.ceil(edge * gain + shift - 0.5), 0), size) for edge in (low, high)
        )
        return Sampling(1 / gain, -shift / gain - corner, first, last)

    for tile in scene.tiles:
        image, (x1, y1, x2, y2) = tile.sample[0], _visible(tile, scene.size)
        x, y = sampling(gain_x, shift_x, tile.x, x1, x2), sampling(gain_y, shift_y, tile.y, y1, y2)
        scale_picture(image, out, x, y)
    return out


def _warp_labels(scene: Scene, matrix: Matrix, size: int) -> Floats:
    labels = np.concatenate(
        [
            sample[1] * [1, *_size_of(sample[0]) * 2] + [0, x, y, 0, 0]
            for sample, x, y in scene.tiles
        ]
    )
    boxes = geometry.convert(labels[:, 1:], "cxcywh", "xyxy")
    whole, on_canvas = geometry.warp(np.stack([boxes, geometry.clamp(boxes, *scene.size)]), matrix)
    labels[:, 1:] = geometry.convert(geometry.clamp(on_canvas, size, size), "xyxy", "cxcywh")
    (x1, y1, x2, y2), (width, height) = whole.T, labels.T[3:]
    short, long = np.minimum(width, height), np.maximum(width, height)
    kept = (short >= 2) & (long <= 100 * short) & (width * height >= 0.1 * (x2 - x1) * (y2 - y1))
    labels[:, 1:] /= size
    return np.asarray(labels[kept], np.float32)
