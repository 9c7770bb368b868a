"""A YOLO loader in tuned OpenCV and NumPy. It checks nothing, and keeps its working buffers."""

import os
from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Sample = tuple[Array, Array]

SIDE, GREY = 640, 114
_HSV = np.empty((SIDE, SIDE, 3), np.uint8)
_CANVAS = np.empty((2 * SIDE, 2 * SIDE, 3), np.uint8)


def read_labels(path: Any) -> Array:
    return np.fromstring(_content(path), np.float32, sep=" ").reshape(-1, 5)


def _content(path: Any) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    content = os.read(descriptor, 2**18)
    os.close(descriptor)
    return content


def open_folder(folder: Path) -> tuple[list[str], Array, Array]:
    """The pictures' names, all label rows, and where each picture's rows start."""
    names = sorted(os.listdir(folder / "images"))
    texts = [_content(f"{folder}/labels/{name[:-4]}.txt") for name in names]
    rows = np.loadtxt(b"".join(texts).splitlines(), np.float32)
    return names, rows, np.cumsum([0, *(text.count(b"\n") for text in texts)])


def _planes(pixels: Array) -> Array:
    planes = np.empty((3, *pixels.shape[:2]), np.uint8)
    cv2.split(pixels, list(planes))
    return planes


class Pictures:
    """RGB (h, w, 3) with a long side of SIDE, and labels. `reduced` decodes at a quarter size."""

    def __init__(self, folder: Path, cache: str | None, reduced: bool = False) -> None:
        names, rows, starts = open_folder(folder)
        self.labels = np.split(rows, starts[1:-1])
        self._paths = [f"{folder}/images/{name}" for name in names]
        # Beside a colour flag, the "grayscale" one only sets the size.
        self._flags = cv2.IMREAD_COLOR_RGB | (cv2.IMREAD_REDUCED_GRAYSCALE_4 if reduced else 0)
        self.pixels = self._decode
        if cache == "ram":
            self.pixels = [self._decode(i) for i in range(len(names))].__getitem__
        elif cache == "disk":
            self._cache_on_disk(folder / "raw")

    def _decode(self, index: int) -> Array:
        pixels = cv2.imdecode(np.fromfile(self._paths[index], np.uint8), self._flags)
        gain = SIDE / max(pixels.shape)
        return pixels if gain == 1 else cv2.resize(pixels, None, fx=gain, fy=gain)

    def _cache_on_disk(self, folder: Path) -> None:
        folder.mkdir()
        shapes = []
        for index in range(len(self._paths)):
            pixels = self._decode(index)
            pixels.tofile(folder / str(index))
            shapes.append(pixels.shape)
        self.pixels = lambda i: np.fromfile(f"{folder}/{i}", np.uint8).reshape(shapes[i])


def letterbox(planes: Array, labels: Array) -> Sample:
    """Writes each byte once."""
    _, height, width = planes.shape
    x, y = (SIDE - width) // 2, (SIDE - height) // 2
    image = np.empty((3, SIDE, SIDE), np.uint8)
    for plane, target in zip(planes, image):
        borders = y, SIDE - height - y, x, SIDE - width - x
        cv2.copyMakeBorder(plane, *borders, cv2.BORDER_CONSTANT, target, GREY)
    scale = np.float32([SIDE, width, height, width, height]) / SIDE
    return image, labels * scale + np.float32([0, x / SIDE, y / SIDE, 0, 0])


class Validation:
    def __init__(self, pictures: Pictures, in_ram: bool) -> None:
        self._labels = pictures.labels
        self._planes = lambda index: _planes(pictures.pixels(index))
        if in_ram:
            self._planes = [self._planes(i) for i in range(len(self._labels))].__getitem__

    def __getitem__(self, index: int) -> Sample:
        return letterbox(self._planes(index), self._labels[index])


Tile = tuple[Array, Array, int, int]  # pixels, labels, and its top left corner on the canvas


def mosaic_tiles(samples: list[Sample], centre: Any) -> list[Tile]:
    tiles = []
    for (pixels, labels), (left, above) in zip(samples, [(1, 1), (0, 1), (1, 0), (0, 0)]):
        height, width, _ = pixels.shape
        tiles.append((pixels, labels, centre[0] - left * width, centre[1] - above * height))
    return tiles


def draw_tiles(tiles: list[Tile], canvas: int, matrix: Array, out: Array) -> None:
    """Without rotation each tile goes straight to its part of the sample, with no canvas."""
    is_upright = matrix[0, 1] == 0
    (out if is_upright else _CANVAS).fill(GREY)
    for pixels, _, x, y in tiles:
        x1, y1 = max(x, 0), max(y, 0)
        x2, y2 = min(x + pixels.shape[1], canvas), min(y + pixels.shape[0], canvas)
        visible = pixels[y1 - y : y2 - y, x1 - x : x2 - x]
        if not is_upright:
            _CANVAS[y1:y2, x1:x2] = visible
            continue
        corners = matrix @ [[x1, x2], [y1, y2], [1, 1]]
        (left, right), (top, bottom) = np.ceil(corners - 0.5).clip(0, SIDE).astype(int).tolist()
        if left < right and top < bottom:
            part = out[top:bottom, left:right]
            moved = _between(matrix, (x1, y1), (left, top))
            cv2.warpAffine(visible, moved, part.shape[1::-1], part, borderMode=cv2.BORDER_REPLICATE)
    if not is_upright:
        moved = _between(matrix, (0, 0), (0, 0))
        cv2.warpAffine(_CANVAS, moved, (SIDE, SIDE), out, borderValue=(GREY,) * 3)


def _between(matrix: Array, source_corner: Any, target_corner: Any) -> Array:
    """The matrix between two crops. OpenCV puts a pixel's centre at its index, not half past it."""
    (x, y), (left, top) = source_corner, target_corner
    moved = matrix.copy()
    moved[:, 2] = matrix @ [x + 0.5, y + 0.5, 1] - [left + 0.5, top + 0.5]
    return moved


def warp_labels(tiles: list[Tile], canvas: int, matrix: Array) -> Array:
    placed = [
        labels * [1, *pixels.shape[1::-1] * 2] + [0, x, y, 0, 0] for pixels, labels, x, y in tiles
    ]
    rows = np.concatenate(placed).T
    turn, spread = matrix[:, :2], abs(matrix[:, :2])
    whole = spread @ rows[3:]
    near = (rows[1:3] - rows[3:] / 2).clip(0, canvas)
    far = (rows[1:3] + rows[3:] / 2).clip(0, canvas)
    centre = turn @ (near + far) / 2 + matrix[:, 2:]
    half = spread @ (far - near) / 2
    near, far = (centre - half).clip(0, SIDE), (centre + half).clip(0, SIDE)
    size = far - near
    short, long = np.minimum(*size), np.maximum(*size)
    kept = (short >= 2) & (long <= 100 * short) & (short * long >= 0.1 * whole[0] * whole[1])
    rows[1:3] = (near + far) / (2 * SIDE)
    rows[3:] = size / SIDE
    return rows.T[kept].astype(np.float32)


def recolor(pixels: Array, hue: float, saturation: float, value: float) -> None:
    """In place. One matrix is several times as fast as the usual tables."""
    # OpenCV wraps a hue above 180 but not one below 0. Read as BGR, the circle runs backwards.
    if hue >= 0:
        there, back = cv2.COLOR_RGB2HSV, cv2.COLOR_HSV2RGB
    else:
        there, back = cv2.COLOR_BGR2HSV, cv2.COLOR_HSV2BGR
    change = np.float32([[1, 0, 0, abs(hue) * 180], [0, saturation, 0, 0], [0, 0, value, 0]])
    cv2.cvtColor(pixels, there, _HSV)
    cv2.transform(_HSV, change, _HSV)
    cv2.cvtColor(_HSV, back, pixels)


class Training:
    """The steps and ranges of `Augment`'s defaults."""

    def __init__(
        self, pictures: Pictures, cached: bool, mosaic=1.0, mixup=0.0, degrees=0.0
    ) -> None:
        self._pictures, self._cached = pictures, cached
        self._mosaic, self._mixup, self._degrees = mosaic, mixup, degrees
        self._rng = np.random.default_rng(0)
        self._recent: deque[Sample] = deque(maxlen=32)
        self._first, self._second = np.empty((2, SIDE, SIDE, 3), np.uint8)

    def __getitem__(self, index: int) -> Sample:
        rng, pixels = self._rng, self._first
        labels = self._arrange(self._load(index), pixels)
        if self._mixup:
            labels = np.concatenate([labels, self._arrange(self._partner(), self._second)])
            weight = rng.beta(32, 32)
            cv2.addWeighted(pixels, weight, self._second, 1 - weight, 0, pixels)
        recolor(pixels, *rng.uniform([-0.015, 0.3, 0.6], [0.015, 1.7, 1.4]))
        if rng.random() < 0.5:
            pixels = cv2.flip(pixels, 1, self._second)
            labels[:, 1] = 1 - labels[:, 1]
        return _planes(pixels), labels

    def _load(self, index: int) -> Sample:
        self._recent.append((self._pictures.pixels(index), self._pictures.labels[index]))
        return self._recent[-1]

    def _partner(self) -> Sample:
        """Without a cache it is a recent picture, as in our loader and Ultralytics'."""
        if self._cached:
            return self._load(self._rng.integers(len(self._pictures.labels)))
        return self._recent[self._rng.integers(len(self._recent))]

    def _arrange(self, sample: Sample, out: Array) -> Array:
        rng = self._rng
        if self._mosaic:
            canvas = 2 * SIDE
            samples = [sample, self._partner(), self._partner(), self._partner()]
            tiles = mosaic_tiles(samples, rng.integers(SIDE // 2, 3 * SIDE // 2, 2).tolist())
        else:
            canvas = SIDE
            height, width, _ = sample[0].shape
            tiles = [(*sample, (SIDE - width) // 2, (SIDE - height) // 2)]
        angle = rng.uniform(-self._degrees, self._degrees)
        matrix = cv2.getRotationMatrix2D((canvas / 2, canvas / 2), angle, rng.uniform(0.5, 1.5))
        matrix[:, 2] += rng.uniform(0.4, 0.6, 2) * SIDE - canvas / 2
        draw_tiles(tiles, canvas, matrix, out)
        return warp_labels(tiles, canvas, matrix)
