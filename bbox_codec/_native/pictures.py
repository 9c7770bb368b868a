"""Loops over pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import checked, lib, pointer

Pixels = NDArray[np.uint8]


class Sampling(NamedTuple):
    """Output pixel i, from `first` to `last` - 1, samples the input at (i + 0.5) * gain + pad."""

    gain: float
    pad: float
    first: int
    last: int


def resample_mask(mask: Pixels, out: Pixels | NDArray[np.bool_], x: Sampling, y: Sampling) -> None:
    """Samples bilinearly into part of `out`. A bool there says whether a value is above 127.5."""
    height, width = mask.shape
    out_height, out_width = out.shape
    source = pointer(np.ascontiguousarray(mask)), width, height
    target = pointer(out), out_width, out_height
    checked(lib.bbc_resample_mask(*source, *target, [x], [y], out.dtype == np.bool_))


def scale_picture(picture: Pixels, out: Pixels, x: Sampling, y: Sampling) -> None:
    """Samples three planes bilinearly into part of three others."""
    source = pointer(np.ascontiguousarray(picture)), *size_of_planes(picture)
    target = pointer(out), *size_of_planes(out)
    checked(lib.bbc_scale_picture(*source, *target, [x], [y]))


def warp_picture(
    picture: Pixels,
    out: Pixels,
    to_canvas: NDArray[np.float64],
    corner: tuple[int, int],
    canvas: tuple[int, int],
) -> None:
    """Draws three planes that lie at `corner` of a canvas, given a 2 x 3 map from `out` to that."""
    source = pointer(np.ascontiguousarray(picture)), *size_of_planes(picture)
    target = pointer(out), *size_of_planes(out)
    warp = *to_canvas.tolist(), *corner, *canvas
    checked(lib.bbc_warp_picture(*source, *target, [warp]))


def adjust_hsv(picture: Pixels, hue: float, saturation: float, value: float, out: Pixels) -> None:
    """Fills other RGB planes, with the hue turned by 0 to 1 of the circle and gains of 0 to 2."""
    width, height = size_of_planes(picture)
    if size_of_planes(out) != (width, height):
        raise RuntimeError(f"expected planes of shape {picture.shape}, found {out.shape}")
    source = pointer(np.ascontiguousarray(picture)), width * height
    checked(lib.bbc_adjust_hsv(*source, hue, saturation, value, pointer(out)))


def size_of_planes(picture: Pixels) -> tuple[int, int]:
    if picture.dtype != np.uint8 or picture.ndim != 3 or len(picture) != 3:
        raise ValueError(
            f"expected a uint8 image of shape (3, h, w), found {picture.dtype} {picture.shape}"
        )
    return picture.shape[2], picture.shape[1]
