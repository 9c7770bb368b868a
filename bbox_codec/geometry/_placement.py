"""Where a source picture sits in a model's input."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._choices import Resize, check_choice
from . import planes
from .sizes import Size, checked_size

_subtract, _divide = np.subtract, np.divide


class Fit(NamedTuple):
    """The whole pixels that a resized picture takes up in a model's input."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, size: Size, model_size: Size, resize: Resize = "letterbox") -> "Fit":
        check_choice("resize", resize, Resize)
        width, height = checked_size(*size)
        full_width, full_height = checked_size(*model_size)
        if resize == "stretch":
            return cls(0, 0, full_width, full_height)
        scale = min(full_width / width, full_height / height)
        new_width = max(round(width * scale), 1)
        new_height = max(round(height * scale), 1)
        if resize == "letterbox-top-left":
            return cls(0, 0, new_width, new_height)
        left = (full_width - new_width) // 2
        top = (full_height - new_height) // 2
        return cls(left, top, new_width, new_height)

    @property
    def size(self) -> Size:
        return self.width, self.height

    def placement(self, size: Size) -> "Placement":
        """For a source picture of this size."""
        return Placement((self.width / size[0], self.height / size[1]), (self.left, self.top))


class _Placement(NamedTuple):
    gain: tuple[float, float]
    pad: tuple[float, float]


class Placement(_Placement):
    """Where a source picture sits in a model's input: source = (model - pad) / gain.

    Args:
        gain: model pixels for each source pixel, as (x, y).
        pad: the model pixels before the picture, as (x, y).

    Raises:
        ValueError: if a gain is not positive, or a value is not finite.
    """

    __slots__ = ()

    def __new__(cls, gain: Sequence[float] = (1, 1), pad: Sequence[float] = (0, 0)) -> "Placement":
        gain_x, gain_y = map(float, gain)
        pad_x, pad_y = map(float, pad)
        if not (gain_x > 0 and gain_y > 0 and math.isfinite(gain_x + gain_y + pad_x + pad_y)):
            raise ValueError(f"expected positive gains and finite pads, found {gain} and {pad}")
        return super().__new__(cls, (gain_x, gain_y), (pad_x, pad_y))

    @classmethod
    def fit(cls, size: Size, model_size: Size, resize: Resize = "letterbox") -> "Placement":
        """The placement that a usual preprocessor gives a picture.

        A letterbox scales by the smaller ratio and rounds the scaled size. A centred one puts half
        of the spare pixels, rounded down, before the picture.

        Args:
            size: the source picture's (width, height).
            model_size: that of the model's input.
            resize: "letterbox", "letterbox-top-left" or "stretch".

        Returns:
            The gain and pad on each axis.

        Raises:
            ValueError: for a size that is not in whole pixels, or another `resize`.
        """
        return Fit.of(size, model_size, resize).placement(size)

    def to_source(self, xyxy: ArrayLike) -> NDArray[Any]:
        """Maps boxes from model pixels to source pixels, without clamping.

        Args:
            xyxy: corners of shape (..., 4).

        Returns:
            A new array of that shape.
        """
        result, values, gain, pad = _copy_beside_operands(xyxy, self)
        unplace(values, gain, pad)
        return result

    def to_model(self, xyxy: ArrayLike) -> NDArray[Any]:
        """Maps boxes from source pixels to model pixels.

        Args:
            xyxy: corners of shape (..., 4).

        Returns:
            A new array of that shape.
        """
        result, values, gain, pad = _copy_beside_operands(xyxy, self)
        values *= gain
        values += pad
        return result


def _copy_beside_operands(xyxy: ArrayLike, placement: Placement) -> tuple[NDArray[Any], ...]:
    """A copy of the boxes, a view of it to work on, and the gain and the pad to go with that."""
    if planes.are_few_rows(xyxy):
        rows = xyxy.copy()
        gain, pad = _rows_of(placement)
        return rows, rows, gain[: len(rows)], pad[: len(rows)]
    corners = planes.of_boxes(xyxy)
    return corners.T, planes.flat(corners), *columns_of(placement, 4)


@lru_cache(maxsize=32)
def _rows_of(placement: Placement) -> tuple[planes.Floats, ...]:
    return tuple(column.T.repeat(planes.FEW_BOXES, axis=0) for column in columns_of(placement, 4))


@lru_cache(maxsize=256)
def columns_of(placement: Placement, rows: int) -> tuple[planes.Floats, planes.Floats]:
    """The gain and the pad for planes of x and y in turns."""
    gain, pad = np.tile(np.array(placement, np.float32), rows // 2)[..., None]
    return gain, pad


def unplace(values: planes.Planes, gain: planes.Floats, pad: planes.Floats) -> None:
    """Maps planes from model pixels to source pixels."""
    _subtract(values, pad, values)
    _divide(values, gain, values)
