"""Box arithmetic: formats, clamping, rotated boxes, and where a picture sits in a model's input.

The functions on *planes* work in place on arrays with one row for each coordinate. The decoders
use them directly. The functions on *boxes* take one row for each box, and return new arrays.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Size = tuple[int, int]
FrameSizes = Size | NDArray[np.int64] | None
BoxFormat = Literal["xyxy", "xywh", "cxcywh"]
Resize = Literal["letterbox", "letterbox-top-left", "stretch"]

MAX_SIDE = 2**24  # the last size at which float32 holds every pixel
RESIZES = ("letterbox", "letterbox-top-left", "stretch")

_ROUNDED_GAINS = 0.01  # a letterbox rounds its sides, so its two gains can differ by this much
FEW_BOXES = 1024  # up to here, NumPy takes longer to set up a broadcast than to do the work

_add, _fmax, _fmin = np.add, np.fmax, np.fmin
_ZERO, _HALF = np.array(0, np.float32), np.array(0.5, np.float32)
_ZEROS = np.zeros(4 * FEW_BOXES, np.float32)


def checked_size(width: Any, height: Any) -> Size:
    """A picture's size as two ints. Whole floats pass, since OpenCV reports a camera's size so."""
    for side in width, height:
        is_number = isinstance(side, (int, Real)) and not isinstance(side, bool)
        if side is not None and not is_number:
            raise TypeError(f"expected numbers for width and height, found {side!r}")
        if side is None or not 0 < side <= MAX_SIDE or side % 1:
            raise ValueError(
                f"expected a width and a height in whole pixels from 1 to {MAX_SIDE}, "
                f"found {width} and {height}"
            )
    return int(width), int(height)


def frame_sizes(width: Any, height: Any, frame_count: int) -> FrameSizes:
    """None, one checked size for all frames, or a (frame_count, 2) array of them."""
    if width is None and height is None:
        return None
    if not hasattr(width, "__len__") and not hasattr(height, "__len__"):
        return checked_size(width, height)
    sides = np.asarray(width), np.asarray(height)
    if any(side.shape not in ((), (frame_count,)) for side in sides):
        found = " and ".join(str(side.shape) for side in sides)
        raise ValueError(
            f"expected one size, or one for each of {frame_count} frames, found {found}"
        )
    sizes = np.stack([np.broadcast_to(side, frame_count) for side in sides], axis=1)
    suspects = sizes
    if sizes.dtype.kind in "iu":
        suspects = sizes[((sizes < 1) | (sizes > MAX_SIDE)).any(axis=1)]
    for size in suspects.tolist():
        checked_size(*size)
    return sizes.astype(np.int64)


def xywh_planes_to_xyxy(planes: NDArray[Any]) -> None:
    far = planes[2:4]
    _add(far, planes[:2], far)


def cxcywh_planes_to_xyxy(planes: NDArray[Any]) -> None:
    near, far = planes[:2], planes[2:4]
    half = far * _HALF
    _add(near, half, far)
    near -= half


def xyxy_planes_to_xywh(planes: NDArray[Any]) -> None:
    far = planes[2:4]
    far -= planes[:2]


def xyxy_planes_to_cxcywh(planes: NDArray[Any]) -> None:
    xyxy_planes_to_xywh(planes)
    planes[:2] += planes[2:4] * 0.5


@lru_cache(maxsize=1024, typed=True)
def corner_limits(width: Any, height: Any, count: int = 1) -> tuple[Size, Floats]:
    """The checked size, and the limits of x1, y1, x2 and y2 in planes of `count` boxes."""
    size = checked_size(width, height)
    return size, np.array(size * 2, np.float32)[:, None].repeat(count, axis=1)


def frame_limits(
    sizes: Size | NDArray[np.int64], offsets: NDArray[np.int64], first: int, last: int
) -> Floats:
    """The limits for all boxes of frames first to last - 1 in a batch."""
    if isinstance(sizes, tuple):
        return corner_limits(*sizes)[1]
    limits = sizes[first:last, [0, 1, 0, 1]].T.astype(np.float32)
    counts = np.diff(offsets[first : last + 1]).astype(np.intp)
    return limits.repeat(counts, axis=1)


def clamp_planes(planes: NDArray[Any], limits: NDArray[Any]) -> None:
    if limits.shape[1] == 1 and planes.shape[1] > FEW_BOXES:
        planes.clip(0, limits, out=planes)  # one pass, but vectorised for constant limits only
    else:
        np.minimum(np.maximum(planes, _ZERO, out=planes), limits, out=planes)


class ReusedPlanes:
    """Planes of a few x, y, w and h that are refilled often, so every view is made in advance."""

    __slots__ = ("_far", "_near", "_planes", "_zeros")

    def __init__(self, planes: Floats) -> None:
        self._planes, self._near, self._far = planes, planes[:2], planes[2:]
        self._zeros = _ZEROS[: planes.size].reshape(planes.shape)

    def clamped_xyxy(self, limits: Floats) -> Floats:
        """A new (N, 4) array. This is `xywh_planes_to_xyxy` and `clamp_planes` without set-up."""
        planes, far = self._planes, self._far
        _add(far, self._near, far)
        corners: Floats = _fmin(_fmax(planes, self._zeros, planes), limits)
        return corners.T


def obb_planes_to_hull(planes: NDArray[Any]) -> NDArray[Any]:
    """New xyxy planes around planes of cx, cy, w, h and radians."""
    hull, angle = planes[:4].copy(), planes[4]
    sides = hull[2:]
    _add(abs(sides * np.cos(angle)), abs(sides[::-1] * np.sin(angle)), sides)
    cxcywh_planes_to_xyxy(hull)
    return hull


_TO_XYXY = {"xywh": xywh_planes_to_xyxy, "cxcywh": cxcywh_planes_to_xyxy}
_FROM_XYXY = {"xywh": xyxy_planes_to_xywh, "cxcywh": xyxy_planes_to_cxcywh}


def _planes_of(boxes: ArrayLike, columns: int = 4) -> NDArray[Any]:
    """A float copy with the axes reversed. float32 stays float32, and the rest becomes float64."""
    array = np.asarray(boxes)
    if array.shape == (0,):
        array = array.reshape(0, columns)
    if array.shape[-1:] != (columns,):
        raise ValueError(f"expected {columns} values for each box, found shape {array.shape}")
    return array.T.astype(np.float32 if array.dtype == np.float32 else np.float64, order="C")


def _flat(planes: NDArray[Any]) -> NDArray[Any]:
    return planes.reshape(len(planes), -1)


def convert(boxes: ArrayLike, source: BoxFormat, target: BoxFormat) -> NDArray[Any]:
    """Converts among "xyxy", "xywh" and "cxcywh", in pixels or normalized alike."""
    for name in source, target:
        if name != "xyxy" and name not in _TO_XYXY:
            raise ValueError(f"expected the format 'xyxy', 'xywh' or 'cxcywh', found {name!r}")
    planes = _planes_of(boxes)
    if source not in (target, "xyxy"):
        _TO_XYXY[source](planes)
    if target not in (source, "xyxy"):
        _FROM_XYXY[target](planes)
    return planes.T


def normalize(boxes: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """Pixels to 0..1, in any of the three formats."""
    planes = _planes_of(boxes)
    _flat(planes)[...] /= corner_limits(width, height)[1]
    return planes.T


def denormalize(boxes: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """0..1 to pixels, in any of the three formats."""
    planes = _planes_of(boxes)
    _flat(planes)[...] *= corner_limits(width, height)[1]
    return planes.T


def clamp(xyxy: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """Limits corners to 0..width and 0..height inclusive."""
    planes = _planes_of(xyxy)
    clamp_planes(_flat(planes), corner_limits(width, height)[1])
    return planes.T


def warp(xyxy: ArrayLike, matrix: ArrayLike) -> NDArray[Any]:
    """The bounds of boxes' corners after a 3 x 3 projective map. NaN if behind its horizon."""
    planes = _planes_of(xyxy)
    flat, matrix = _flat(planes), np.asarray(matrix)
    corners = flat[[0, 2, 2, 0, 1, 1, 3, 3]].reshape(2, -1)
    moved = (matrix[:, :2] @ corners + matrix[:, 2:]).reshape(3, 4, -1)
    points = moved[:2] / np.where(moved[2] > 0, moved[2], np.nan)
    flat[:2], flat[2:] = points.min(axis=1), points.max(axis=1)
    return planes.T


def exif_matrix(orientation: int) -> NDArray[np.float64]:
    """The 3 x 3 map from 0..1 of a picture as stored to 0..1 of it as EXIF turns it."""
    x, y, one = np.eye(3)
    by_orientation = {
        1: (x, y),
        2: (one - x, y),
        3: (one - x, one - y),
        4: (x, one - y),
        5: (y, x),
        6: (one - y, x),
        7: (one - y, one - x),
        8: (y, one - x),
    }
    return np.array([*by_orientation[orientation], one])


def obb_hull(obb: ArrayLike) -> NDArray[Any]:
    """The upright xyxy boxes around rows of cx, cy, w, h and radians."""
    return obb_planes_to_hull(_planes_of(obb, 5)).T


def obb_corners(obb: ArrayLike) -> NDArray[Any]:
    """The corners, (..., 4, 2) and clockwise on screen, of rows of cx, cy, w, h and radians."""
    cx, cy, w, h, angle = _planes_of(obb, 5)
    along = np.multiply.outer(np.array([-0.5, 0.5, 0.5, -0.5], cx.dtype), w)
    across = np.multiply.outer(np.array([-0.5, -0.5, 0.5, 0.5], cx.dtype), h)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cx + along * cos - across * sin, cy + along * sin + across * cos]).T


class _Placement(NamedTuple):
    gain: tuple[float, float]
    pad: tuple[float, float]


class Placement(_Placement):
    """Where a source picture sits in a model's input: source = (model - pad) / gain, as (x, y)."""

    __slots__ = ()

    def __new__(cls, gain: Sequence[float] = (1, 1), pad: Sequence[float] = (0, 0)) -> "Placement":
        (gain_x, gain_y), (pad_x, pad_y) = map(float, gain), map(float, pad)
        if not (gain_x > 0 and gain_y > 0 and math.isfinite(gain_x + gain_y + pad_x + pad_y)):
            raise ValueError(f"expected positive gains and finite pads, found {gain} and {pad}")
        return super().__new__(cls, (gain_x, gain_y), (pad_x, pad_y))

    @classmethod
    def fit(cls, size: Size, model_size: Size, resize: Resize = "letterbox") -> "Placement":
        """The placement that a usual preprocessor gives a picture of this size."""
        (width, height), (full_width, full_height) = checked_size(*size), checked_size(*model_size)
        if resize not in RESIZES:
            raise ValueError(f"expected resize to be one of {RESIZES}, found {resize!r}")
        if resize == "stretch":
            return cls((full_width / width, full_height / height))
        scale = min(full_width / width, full_height / height)
        new_width, new_height = max(round(width * scale), 1), max(round(height * scale), 1)
        centred = (full_width - new_width) // 2, (full_height - new_height) // 2
        gain = new_width / width, new_height / height
        return cls(gain, centred if resize == "letterbox" else (0, 0))

    def to_source(self, xyxy: ArrayLike) -> NDArray[Any]:
        """Boxes in model pixels to source pixels, unclamped."""
        planes = _planes_of(xyxy)
        unplace_planes(_flat(planes), self)
        return planes.T

    def to_model(self, xyxy: ArrayLike) -> NDArray[Any]:
        """Boxes in source pixels to model pixels."""
        planes = _planes_of(xyxy)
        gain, pad = _columns(self, 4)
        _flat(planes)[...] = _flat(planes) * gain + pad
        return planes.T


@lru_cache(maxsize=256)
def _columns(placement: Placement, rows: int) -> tuple[Floats, Floats]:
    gain, pad = np.tile(np.array(placement, np.float32), rows // 2)[..., None]
    return gain, pad


@lru_cache(maxsize=256)
def _repeated(placement: Placement, size: Size, count: int) -> tuple[Floats, ...]:
    columns = *_columns(placement, 4), corner_limits(*size)[1]
    return tuple(column.repeat(count, axis=1) for column in columns)


def planes_to_source(planes: Floats, size: Size, placement: Placement) -> None:
    """Maps xyxy planes from model pixels to source pixels, and clamps them."""
    count = planes.shape[1]
    gain, pad, limits = _repeated(placement, size, count if count <= FEW_BOXES else 1)
    planes -= pad
    planes /= gain
    clamp_planes(planes, limits)


def clamp_planes_to_picture(planes: Floats, size: Size, placement: Placement) -> None:
    """Clamps xyxy planes in model pixels to where the source picture lies."""
    gain, pad = _columns(placement, 4)
    np.minimum(
        np.maximum(planes, pad, out=planes), corner_limits(*size)[1] * gain + pad, out=planes
    )


def unplace_obb_planes(planes: Floats, placement: Placement) -> None:
    """Maps planes of cx, cy, w, h and radians from model pixels to source pixels."""
    unplace_planes(planes[:2], placement)
    gain_x, gain_y = placement.gain
    if math.isclose(gain_x, gain_y, rel_tol=_ROUNDED_GAINS):
        planes[2:4] /= _columns(placement, 2)[0]
        return
    # A stretch changes each side by where it points, and turns it too.
    width, height, angle = planes[2:]
    cos, sin = np.cos(angle), np.sin(angle)
    along_x, along_y = cos / gain_x, sin / gain_y
    width *= np.hypot(along_x, along_y)
    height *= np.hypot(sin / gain_x, cos / gain_y)
    angle += np.arctan2(cos * along_y - sin * along_x, cos * along_x + sin * along_y)


def unplace_planes(planes: NDArray[Any], placement: Placement) -> None:
    """Maps planes of x and y, in turns, from model pixels to source pixels."""
    gain, pad = _columns(placement, len(planes))
    planes -= pad
    planes /= gain
