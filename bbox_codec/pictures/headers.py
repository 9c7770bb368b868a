"""What a picture file says about itself, without decoding it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import simplejpeg
from PIL import Image, UnidentifiedImageError

from .._io import note_inputs, read_bytes
from ..errors import FormatError
from ..geometry import Size
from .description import MAX_FILE_SIZE, Description, Source

JPEG_FORMATS = ("JPEG", "MPO")
JPEG_START = b"\xff\xd8\xff"
_ORIENTATION_TAG = 0x0112
_HEAD_SIZE = 2**13  # which holds a plain JPEG's tables and colour profile
_EXIF_MARKER = 0xE1
_PIXELS_MARKER = 0xDA
# Sound files that neither library reads, by a mark in their first bytes.
_UNREAD_KINDS = {
    b"ftyphei": "HEIC",
    b"ftypmif1": "HEIC",
    b"ftypavi": "AVIF",
    b"JXL \r\n": "JPEG XL",
    b"v/1\x01": "OpenEXR",
    b"%PDF": "PDF",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
}


class UnreadKind(FormatError):
    """A picture that may well be sound, but is of a kind that we cannot read."""


def bytes_of(source: Source) -> bytes:
    if isinstance(source, bytes):
        return source
    try:
        note_inputs([source])
        return read_bytes(source, MAX_FILE_SIZE, "picture", was_named=False)
    except OSError as error:
        raise unreadable(source, error) from None


def unreadable(source: Source, error: Exception, head: bytes = b"") -> FormatError:
    name = None if isinstance(source, bytes) else source
    if isinstance(error, Image.DecompressionBombError):
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        return FormatError(f"expected a picture of at most {limit} pixels", file=name)
    kind = next((kind for mark, kind in _UNREAD_KINDS.items() if mark in head[:16]), None)
    if kind and isinstance(error, UnidentifiedImageError):
        problem = f"found a kind of {kind} file that we cannot read: save it as PNG or JPEG"
        return UnreadKind(problem, file=name)
    cause = getattr(error, "strerror", None) or "its content is damaged or of an unknown format"
    return FormatError(f"expected a readable picture, but {cause[0].lower()}{cause[1:]}", file=name)


@contextmanager
def opened(source: Source, data: bytes | None = None) -> Iterator[Image.Image]:
    """Pillow reads only the header, and refuses a picture that would inflate past its limit."""
    data = source if isinstance(source, bytes) else data
    try:
        with Image.open(source if data is None else io.BytesIO(data)) as header:
            yield header
    except FormatError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise unreadable(source, error, data or _head_of(source)) from None


def _head_of(path: Source) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(_HEAD_SIZE)
    return b""


def describe(source: Source, data: bytes | None = None) -> Description:
    """`data` is the file's content, if that has been read already."""
    data = source if isinstance(source, bytes) else data
    if data is None and not os.path.isfile(source):
        bytes_of(source)  # which words the error, and does not wait for a pipe
    if plain := _plain_jpeg(_head_of(source) if data is None else data):
        return plain
    with opened(source, data) as header:
        format = "jpeg" if header.format in JPEG_FORMATS else str(header.format).lower()
        return Description(format, stored_size(header), orientation_of(header))


def _plain_jpeg(data: bytes) -> Description | None:
    """Most pictures are these, and Pillow would take ten times as long."""
    if not data.startswith(JPEG_START) or _may_have_exif(data):
        return None
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return None
    is_small_enough = width * height <= (Image.MAX_IMAGE_PIXELS or width * height)
    return Description("jpeg", (width, height)) if is_small_enough else None


def _may_have_exif(jpeg: bytes) -> bool:
    """Steps over the segments before the pixels. Each has 0xFF, a marker and its own length."""
    start = 2
    while start + 4 <= len(jpeg) and jpeg[start] == 0xFF:
        marker = jpeg[start + 1]
        if marker in (_EXIF_MARKER, _PIXELS_MARKER, 0xFF):  # the last is padding, without a length
            return marker != _PIXELS_MARKER
        start += 2 + int.from_bytes(jpeg[start + 2 : start + 4], "big")
    return True


def orientation_of(header: Image.Image) -> int:
    has_exif = "exif" in header.info or header.format == "TIFF"  # a PNG would be decoded to look
    orientation = header.getexif().get(_ORIENTATION_TAG) if has_exif else None
    return int(orientation) if orientation and orientation in range(1, 9) else 1


def stored_size(header: Image.Image) -> Size:
    tags = getattr(header, "tag_v2", None)  # Pillow gives a TIFF's size as it is turned
    return (tags[256], tags[257]) if tags else header.size
