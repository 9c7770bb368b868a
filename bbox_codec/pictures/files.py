"""Decoding picture files, and scaling them to a training size."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from ..geometry import Fit, Size
from . import headers, losses, recycling
from .description import Description, Source

Pixels = NDArray[np.uint8]

_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_BRIGHTEST_OF_TWELVE_BITS = 15  # once the high 8 of 16 are taken


class Picture(NamedTuple):
    pixels: Pixels  # RGB (3, h, w), scaled to fit the training size
    description: Description


def decode(source: Source, long_side: int | None = None) -> tuple[Pixels, Size]:
    """BGR (h, w, 3), turned as its EXIF says, and the full size.

    A JPEG may come out smaller, though not under `long_side`, as that is several times faster.
    """
    pixels, description = _decode(source, long_side)
    return pixels, description.size


def _decode(source: Source, long_side: int | None) -> tuple[Pixels, Description]:
    data = headers.bytes_of(source)
    description = headers.describe(source, data)
    if description.format == "jpeg" and losses.has_its_ending(data):
        pixels = _jpeg(data, description, _reduction(description.stored_size, long_side))
        if pixels is not None:
            return pixels, description
    with headers.opened(source, data) as header:
        pixels = _with_either_library(header, data, description)
        is_deep = losses.bits_of(header, data) > 8
    if is_deep and pixels.max() <= _BRIGHTEST_OF_TWELVE_BITS:
        name = "a picture" if isinstance(source, bytes) else source
        problem = "has 16 bits a value but uses only the low ones, so it loads nearly black"
        warnings.warn(f"{name} {problem}: scale it to the whole range", RuntimeWarning, 1)
    return pixels, description


def _reduction(size: Size, long_side: int | None) -> int:
    width, height = size
    most = max(size) // long_side if long_side else 1
    # A remainder would shift the picture against its labels.
    exact = (factor for factor in _REDUCED if width % factor == height % factor == 0)
    return next((factor for factor in exact if factor <= most), 1)


def _jpeg(data: bytes, description: Description, reduction: int) -> Pixels | None:
    """simplejpeg is a tenth faster than OpenCV, but turns nothing and refuses some sound files."""
    if description.orientation == 1 and reduction == 1:
        with suppress(ValueError, KeyError):
            if simplejpeg.decode_jpeg_header(data)[2] == "YCbCr":
                width, height = description.stored_size
                pixels = recycling.empty((height, width, 3))
                simplejpeg.decode_jpeg(data, "BGR", buffer=pixels)
                return pixels
    return _with_opencv(data, _REDUCED.get(reduction, cv2.IMREAD_COLOR))


def _with_opencv(data: bytes, flags: int) -> Pixels | None:
    try:
        pixels: Any = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        return None
    return pixels  # type: ignore[no-any-return]


def _with_either_library(header: Image.Image, data: bytes, description: Description) -> Pixels:
    """OpenCV is faster, but turns only some formats, and would fill a cut JPEG with grey."""
    if header.format in ("PNG", "BMP", "WEBP") and description.orientation == 1:
        pixels = _with_opencv(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is not None:
            return pixels
    return swapped_colors(np.asarray(losses.upright_rgb(header)))


def swapped_colors(pixels: Pixels) -> Pixels:
    """A copy of (h, w, 3) with red and blue exchanged. NumPy would move a byte at a time."""
    if pixels.strides[2] < 0:  # a view such as `bgr[..., ::-1]`, which is quicker to undo
        return pixels[..., ::-1].copy()
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def read_picture(source: Source) -> Pixels:
    """Reads a picture file, turned as its EXIF says.

    Args:
        source: its path or its bytes.

    Returns:
        8-bit RGB of shape (3, height, width).

    Raises:
        FormatError: if it is missing, damaged, too large, or of a kind that we cannot read.
    """
    bgr, _ = decode(source)
    return _as_rgb_planes(bgr, np.empty((3, *bgr.shape[:2]), np.uint8))


def _as_rgb_planes(bgr: Pixels, planes: Pixels) -> Pixels:
    cv2.split(bgr, list(planes[::-1]))
    return planes


def resized(pixels: Pixels, size: Size) -> Pixels:
    """(h, w, 3) at that size, which is `pixels` itself if it has it already."""
    if pixels.shape[1::-1] == size:
        return pixels
    out = recycling.empty((*size[::-1], 3))
    resize_into(pixels, out)
    return out


def resize_into(pixels: Pixels, out: Pixels) -> None:
    """Takes one plane or (h, w, 3). Bilinear sampling would skip pixels below half size."""
    height, width = out.shape[:2]
    method = cv2.INTER_AREA if pixels.shape[1] > 2 * width else cv2.INTER_LINEAR
    cv2.resize(pixels, (width, height), out, interpolation=method)


def load(source: Source, size: Size, will_be_kept: bool = False) -> Picture:
    """The picture scaled to fit within `size`. One that is kept takes no spare memory."""
    pixels, description = _decode(source, max(size))
    bgr = resized(pixels, Fit.of(description.size, size).size)
    shape = 3, *bgr.shape[:2]
    planes = np.empty(shape, np.uint8) if will_be_kept else recycling.empty(shape)
    _as_rgb_planes(bgr, planes)
    planes.flags.writeable = False  # it may be cached, and a user's own step must not spoil it
    return Picture(planes, description)
