"""Picture files, as RGB arrays."""

import os
from typing import NamedTuple

import cv2
import numpy as np

from .._io import Path, replacing
from ..pictures.files import Pixels, decode, swapped_colors


class _Encoding(NamedTuple):
    suffix: str  # by which OpenCV knows it
    options: tuple[int, ...] = ()
    longest_side: int = 1_000_000  # libpng's limit


_QUALITY = 92
_UNCOMPRESSED = 1  # LZW takes 15 times as long, to save a sixth
_JPEG = _Encoding(".jpg", (cv2.IMWRITE_JPEG_QUALITY, _QUALITY), longest_side=65_500)
_TIFF = _Encoding(".tif", (cv2.IMWRITE_TIFF_COMPRESSION, _UNCOMPRESSED))
_ENCODINGS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], _JPEG),
    **dict.fromkeys([".png", ".apng"], _Encoding(".png")),
    **dict.fromkeys([".tif", ".tiff"], _TIFF),
    ".webp": _Encoding(".webp", (cv2.IMWRITE_WEBP_QUALITY, _QUALITY), longest_side=16_383),
    ".bmp": _Encoding(".bmp"),
}


def read(path: Path) -> Pixels:
    """Reads a picture, turned as its EXIF says.

    Args:
        path: the file.

    Returns:
        uint8 RGB of (height, width, 3).

    Raises:
        FormatError: if the file is not a whole picture.
    """
    bgr, _ = decode(path)
    return swapped_colors(bgr)


def save(path: Path, image: Pixels) -> None:
    """Writes a picture in the format that the name's suffix asks for.

    Args:
        path: a name that ends in .png, .jpg, .webp, .bmp or .tif.
        image: uint8 RGB of (height, width, 3).

    Raises:
        ValueError: for another suffix or array, or a picture that is too large for the format.
    """
    encoding = _ENCODINGS.get(os.path.splitext(path)[1].lower())
    if encoding is None:
        raise ValueError(f"{path}: expected a name that ends in .png, .jpg, .webp, .bmp or .tif")
    suffix, options, longest = encoding
    image = checked_picture(np.asarray(image))
    height, width, _ = image.shape
    if max(width, height) > longest:
        raise ValueError(f"{path}: expected sides of up to {longest}, found {width}x{height}")
    is_encoded, content = cv2.imencode(suffix, swapped_colors(image), options)
    if not is_encoded:
        raise ValueError(f"{path}: OpenCV could not encode a picture of {width}x{height}")
    with replacing(path) as file:
        file.write(content.data)


def checked_picture(image: Pixels) -> Pixels:
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise ValueError(
            f"expected a uint8 picture of shape (h, w, 3), found {image.dtype} {image.shape}"
        )
    return image
