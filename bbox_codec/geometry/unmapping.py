"""Maps a decoder's planes from model pixels to one source picture."""

import math
from functools import lru_cache

import numpy as np

from . import planes
from ._placement import Placement, columns_of, unplace
from .planes import FEW_BOXES, Floats
from .sizes import Size

_ROUNDED_GAINS = 0.01  # a letterbox rounds its sides, so its two gains can differ by this much
_ZEROS = np.zeros(4 * FEW_BOXES, np.float32)


class Unmapping:
    """Each method changes the planes that it is given."""

    __slots__ = ("_gain", "_limits", "_pad", "placement", "size")

    def __init__(self, size: Size, placement: Placement) -> None:
        self.size = size
        self.placement = placement
        self._gain, self._pad = columns_of(placement, 4)
        self._limits = planes.sides_of(size)

    def boxes(self, xyxy: Floats) -> None:
        """To source pixels, clamped."""
        count = xyxy.shape[1]
        gain, pad, limits, zeros = _repeated(self, count if count <= FEW_BOXES else 1)
        unplace(xyxy, gain, pad)
        planes.clamp(xyxy, limits, zeros, xyxy)

    def points(self, xy: Floats) -> None:
        """Two planes to source pixels, clamped."""
        unplace(xy, self._gain[:2], self._pad[:2])
        planes.clamp(xy, self._limits[:2], out=xy)

    def rotated(self, obb: Floats) -> Floats:
        """Planes of cx, cy, w, h and radians to source pixels. Returns their clamped hulls."""
        unplace(obb[:2], self._gain[:2], self._pad[:2])
        gain_x, gain_y = self.placement.gain
        if math.isclose(gain_x, gain_y, rel_tol=_ROUNDED_GAINS):
            obb[2:4] /= self._gain[:2]
        else:
            _unstretch(obb, gain_x, gain_y)
        hull = planes.obb_hull(obb)
        return planes.clamp(hull, self._limits, out=hull)

    def clip_in_model(self, xyxy: Floats) -> None:
        """Clamps boxes to where the picture lies, leaving them in model pixels."""
        far_edges = self._limits * self._gain + self._pad
        planes.clamp(xyxy, far_edges, self._pad, xyxy)


@lru_cache(maxsize=4096)
def _repeated(unmapping: Unmapping, count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Operands of the boxes' own shape, which NumPy need not broadcast."""
    gain = unmapping._gain.repeat(count, axis=1)
    pad = unmapping._pad.repeat(count, axis=1)
    limits = unmapping._limits.repeat(count, axis=1)
    return gain, pad, limits, _ZEROS[: 4 * count].reshape(4, count)


def _unstretch(obb: Floats, gain_x: float, gain_y: float) -> None:
    """A stretch changes each side by where it points, and turns it too."""
    width, height, angle = obb[2:]
    cos = np.cos(angle)
    sin = np.sin(angle)
    along_x = cos / gain_x
    along_y = sin / gain_y
    width *= np.hypot(along_x, along_y)
    height *= np.hypot(sin / gain_x, cos / gain_y)
    angle += np.arctan2(cos * along_y - sin * along_x, cos * along_x + sin * along_y)
