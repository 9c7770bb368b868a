"""Draws scenes: the half of the geometric steps that moves pixels."""

import math
from typing import Any

import cv2
import numpy as np

from .._native.pictures import Sampling, scale_picture, size_of_planes, warp_picture
from ..geometry import Size
from ..pictures import recycling
from ..pictures.files import Pixels
from ._samples import GREY, Matrix, Scene

_LEAST_AREA_GAIN = 1e-5  # below which the map back to the canvas passes the C core's limits
_TO_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # OpenCV's pixel i is at i
_FROM_CENTRES = np.linalg.inv(_TO_CENTRES)


def stacked(image: Pixels) -> Pixels:
    """The three planes one above another, which OpenCV takes as one grey picture."""
    width, _ = size_of_planes(image)
    return np.ascontiguousarray(image).reshape(-1, width)


def interleaved(image: Pixels) -> Pixels:
    """Planes as a new (h, w, 3). NumPy would move a byte at a time."""
    width, height = size_of_planes(image)
    return np.asarray(cv2.merge(list(image), recycling.empty((height, width, 3))))


def planar(pixels: Pixels) -> Pixels:
    """(h, w, 3) as new planes."""
    height, width, _ = pixels.shape
    image = new_image((width, height))
    cv2.split(pixels, list(image))
    return image


def pasted(scene: Scene) -> Pixels:
    canvas = _grey(scene.size)
    for tile in scene.tiles:
        x1, y1, x2, y2 = tile.window(scene.size)
        if x2 > x1 and y2 > y1:
            image = tile.sample[0]
            canvas[:, y1:y2, x1:x2] = image[:, y1 - tile.y : y2 - tile.y, x1 - tile.x : x2 - tile.x]
    return canvas


def warped(scene: Scene, matrix: Matrix, size: Size) -> Pixels:
    """Takes the fastest way that the matrix allows."""
    (gain_x, skew_x, _), (skew_y, gain_y, _), tilt = matrix.tolist()
    area_gain = abs(gain_x * gain_y - skew_x * skew_y)
    if tilt != [0, 0, 1] or area_gain < _LEAST_AREA_GAIN:
        return _projected(scene, matrix, size)
    if skew_x or skew_y or gain_x < 0 or gain_y < 0:
        return _turned(scene, matrix, size)
    return _scaled(scene, matrix, size)


def new_image(size: Size) -> Pixels:
    """Three planes, with values left over from earlier ones."""
    width, height = size
    return recycling.empty((3, height, width))


def _grey(size: Size) -> Pixels:
    image = new_image(size)
    image.fill(GREY)
    return image


def _projected(scene: Scene, matrix: Matrix, size: Size) -> Pixels:
    between_centres = _TO_CENTRES @ matrix @ _FROM_CENTRES
    out = new_image(size)
    border: Any = GREY
    for plane, target in zip(pasted(scene), out):
        cv2.warpPerspective(plane, between_centres, size, target, borderValue=border)
    return out


def _turned(scene: Scene, matrix: Matrix, size: Size) -> Pixels:
    out = _grey(size)
    to_canvas = np.linalg.inv(matrix)[:2].astype(np.float64)
    for (image, _), x, y in scene.tiles:
        warp_picture(image, out, to_canvas, (x, y), scene.size)
    return out


def _scaled(scene: Scene, matrix: Matrix, size: Size) -> Pixels:
    out = _grey(size)
    (gain_x, _, shift_x), (_, gain_y, shift_y), _ = matrix.tolist()
    for tile in scene.tiles:
        x1, y1, x2, y2 = tile.window(scene.size)
        columns = _sampling(gain_x, shift_x, tile.x, (x1, x2), size[0])
        rows = _sampling(gain_y, shift_y, tile.y, (y1, y2), size[1])
        scale_picture(tile.sample[0], out, columns, rows)
    return out


def _sampling(
    gain: float, shift: float, corner: int, edges: tuple[int, int], length: int
) -> Sampling:
    """Along one axis, the output pixels whose centres lie between a tile's edges."""
    first = math.ceil(edges[0] * gain + shift - 0.5)
    last = math.ceil(edges[1] * gain + shift - 0.5)
    pad = -shift / gain - corner
    return Sampling(1 / gain, pad, min(max(first, 0), length), min(max(last, 0), length))
