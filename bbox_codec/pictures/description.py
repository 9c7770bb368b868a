"""What is known of a picture without its pixels. This needs no picture library."""

from typing import NamedTuple

from .._io import Path
from ..geometry import Size

Source = Path | bytes

MAX_FILE_SIZE = 2**31
_SIDEWAYS = (5, 6, 7, 8)
_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp dng heic heif jfif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split()  # noqa: SIM905
)


def is_picture(name: str) -> bool:
    return name[name.rfind(".") :].lower() in _SUFFIXES


class Description(NamedTuple):
    format: str  # in lower case
    stored_size: Size
    orientation: int = 1  # as EXIF numbers them: 1 is upright

    @property
    def size(self) -> Size:
        """Once it is turned upright."""
        width, height = self.stored_size
        return (height, width) if self.orientation in _SIDEWAYS else (width, height)

    @property
    def suffix(self) -> str:
        return ".jpg" if self.format == "jpeg" else f".{self.format}"
