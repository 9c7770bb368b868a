"""Picture files, as RGB arrays."""

import os

from PIL import Image

from .._io import Path, replacing
from ..pictures.files import Pixels, decode


def read(path: Path) -> Pixels:
    """Reads a picture, turned as its EXIF says.

    Args:
        path: the file.

    Returns:
        uint8 RGB of (height, width, 3).

    Raises:
        FormatError: if the file is not a whole picture.
    """
    return decode(path)[0][..., ::-1].copy()


def save(path: Path, image: Pixels) -> None:
    """Writes a picture in the format that the name's suffix asks for.

    Args:
        path: a name that ends in .png, .jpg, .webp, .bmp or .tif.
        image: uint8 RGB of (height, width, 3).

    Raises:
        ValueError: for another suffix.
    """
    format = Image.registered_extensions().get(os.path.splitext(path)[1].lower())
    if format not in ("PNG", "JPEG", "WEBP", "BMP", "TIFF"):
        raise ValueError(f"{path}: expected a name that ends in .png, .jpg, .webp, .bmp or .tif")
    options = {"quality": 92} if format in ("JPEG", "WEBP") else {}
    with replacing(path) as file:
        Image.fromarray(image).save(file, format, **options)
