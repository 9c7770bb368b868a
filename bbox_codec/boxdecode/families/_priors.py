"""The four well-known recipes of SSD: their priors, and the conventions of their heads."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...geometry import Floats, Size
from .._family import Scoring

Sides = list[tuple[float, float]]  # of a cell's priors


class Conventions(NamedTuple):
    scoring: Scoring
    iou_threshold: float
    priors_adjacent: bool = False  # a channel for each prior in turn, and not a run for each
    rows_first: bool = False  # offsets are y, x, h, w
    clips: bool = False  # before NMS


CONVENTIONS = {
    "nvidia": Conventions("softmax", 0.45, priors_adjacent=True),
    "tensorflow": Conventions("sigmoid", 0.6, rows_first=True),
    "torchvision": Conventions("softmax", 0.55, clips=True),
}

_NVIDIA_GRIDS = (38, 19, 10, 5, 3, 1)
_NVIDIA_COUNTS = (4, 6, 6, 6, 4, 4)
_NVIDIA_STEPS = (8, 16, 32, 64, 100, 300)
_NVIDIA_SCALES = [pixels / 300 for pixels in (21, 45, 99, 153, 207, 261, 315)]
_GRIDS_300 = (19, 10, 5, 3, 2, 1)
_GRIDS_320 = (20, 10, 5, 3, 2, 1)
_MOBILE_SCALES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1)


def _with_ratios(scale: float, ratios: Sequence[float]) -> Sides:
    return [(scale * math.sqrt(ratio), scale / math.sqrt(ratio)) for ratio in ratios]


def _between(scales: Sequence[float], level: int) -> Sides:
    """A square between this level's scale and the next."""
    return _with_ratios(math.sqrt(scales[level] * scales[level + 1]), [1])


def _usual_sides(scales: Sequence[float], level: int) -> Sides:
    square, *others = _with_ratios(scales[level], [1, 2, 1 / 2, 3, 1 / 3])
    return [square, *_between(scales, level), *others]


def _level(grid: int, step: float, sides: Sides) -> Floats:
    """Priors of shape (cells, priors, 4)."""
    rows, columns = np.divmod(np.arange(grid * grid), grid)
    priors = np.empty((grid * grid, len(sides), 4), np.float32)
    priors[..., 0] = (columns[:, None] + 0.5) * step
    priors[..., 1] = (rows[:, None] + 0.5) * step
    priors[..., 2:] = sides
    return priors


@cache
def _nvidia() -> Floats:
    levels = []
    for level, (grid, count, step) in enumerate(zip(_NVIDIA_GRIDS, _NVIDIA_COUNTS, _NVIDIA_STEPS)):
        by_cell = _level(grid, step / 300, _usual_sides(_NVIDIA_SCALES, level)[:count])
        levels.append(by_cell.swapaxes(0, 1).reshape(-1, 4))
    priors: Floats = np.concatenate(levels).clip(0, 1)
    return priors


@cache
def _tensorflow(grids: tuple[int, ...]) -> Floats:
    levels = []
    for level, grid in enumerate(grids):
        scale = _MOBILE_SCALES[level]
        if level == 0:
            sides = [(0.1, 0.1), *_with_ratios(scale, [2, 1 / 2])]
        else:
            sides = _with_ratios(scale, [1, 2, 1 / 2, 3, 0.3333]) + _between(_MOBILE_SCALES, level)
        levels.append(_level(grid, 1 / grid, sides).reshape(-1, 4))
    return np.concatenate(levels)


@cache
def _torchvision() -> Floats:
    levels = [
        _level(grid, 1 / grid, _usual_sides(_MOBILE_SCALES, level)).reshape(-1, 4)
        for level, grid in enumerate(_GRIDS_320)
    ]
    priors: Floats = np.concatenate(levels).clip(0, 1)
    return priors


def _shape(grids: Sequence[int], counts: Sequence[int]) -> tuple[tuple[Size, int], ...]:
    return tuple(((grid, grid), count) for grid, count in zip(grids, counts))


# By each level's grid and number of priors. Priors are listed as the recipe's own code does.
BY_GRIDS: dict[tuple[tuple[Size, int], ...], tuple[str, Callable[[], Floats]]] = {
    _shape(_NVIDIA_GRIDS, _NVIDIA_COUNTS): ("nvidia", _nvidia),
    _shape(_GRIDS_300, [3, 6, 6, 6, 6, 6]): ("tensorflow", partial(_tensorflow, _GRIDS_300)),
    _shape(_GRIDS_320, [3, 6, 6, 6, 6, 6]): ("tensorflow", partial(_tensorflow, _GRIDS_320)),
    _shape(_GRIDS_320, [6, 6, 6, 6, 6, 6]): ("torchvision", _torchvision),
}
