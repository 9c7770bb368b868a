"""What a picture loses by being loaded as 8-bit RGB, and whether it is whole."""

import io
import re

import numpy as np
import simplejpeg
from PIL import Image, ImageOps

from . import headers
from .description import Source
from .headers import JPEG_FORMATS

_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")
# libjpeg's words for lost data. Its other complaints are about sound files.
_LOST_BYTES = re.compile(
    r"(?i)premature end|bad huffman|bad arithmetic|instead of rst|\d{3,} extraneous"
)
_BITS_TAG = 258


def has_its_ending(data: bytes) -> bool:
    return data.endswith(_ENDINGS)


def check(source: Source) -> None:
    """Refuses what is not a picture, or is cut short, decoding only where there is doubt."""
    data = headers.bytes_of(source)
    with headers.opened(source, data) as header:
        if not has_its_ending(data):
            header.load()


def losses_of(source: Source, data: bytes) -> list[str]:
    """Decodes a whole picture. Raises if it is damaged, and lists what loading it loses."""
    with headers.opened(source, data) as header:
        if header.format in JPEG_FORMATS:
            return _jpeg_losses(header, data)
        losses = _deep_values(header, data)
        header.load()
        pages = getattr(header, "n_frames", 1)
        if pages > 1:
            losses.append(f"it has {pages} pages, of which only the first is loaded")
        if _has_further_bands(header):
            losses.append("it has more bands than red, green and blue, which are not loaded")
        return losses


def _jpeg_losses(header: Image.Image, data: bytes) -> list[str]:
    try:
        simplejpeg.decode_jpeg(data, min_height=1, min_width=1, strict=True)
    except (ValueError, KeyError) as complaint:
        header.load()
        if _LOST_BYTES.search(str(complaint)):
            return [f"it seems to have lost bytes, so part of it is wrong ({complaint})"]
    return []


def bits_of(header: Image.Image, data: bytes) -> int:
    """In each value as stored. Pillow's mode does not show that for colour."""
    if header.format == "PNG":
        return data[24]
    if tags := getattr(header, "tag_v2", None):
        return int(np.max(tags.get(_BITS_TAG, 8)))
    return 16 if header.mode[0] in "IF" else 8


def _deep_values(header: Image.Image, data: bytes) -> list[str]:
    bits = bits_of(header, data)
    if bits <= 8:
        return []
    loss = f"it has {bits} bits a value, and is loaded with 8"
    if header.mode.startswith("I;16"):
        used = int(np.asarray(header).max()).bit_length()
        if used <= 14:
            loss += f"; it uses only the low {used}, so it loads dark"
    return [loss]


def _has_further_bands(header: Image.Image) -> bool:
    tags = getattr(header, "tag_v2", {})
    if tags.get(277, 1) > len(header.getbands()):  # samples in a pixel
        return True
    if header.getbands()[-1] not in ("A", "X") or header.mode == "LAB":
        return False
    last = np.asarray(header)[..., -1]
    return bool(last.min() != last.max())


def upright_rgb(header: Image.Image) -> Image.Image:
    """8-bit RGB, turned as its EXIF says. Of deeper whole numbers, the high bits are kept."""
    image = ImageOps.exif_transpose(header)
    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image))
        is_unit_float = image.mode == "F" and values.max() <= 1
        scale = 255 if is_unit_float else 1 if image.mode == "F" else 1 / 256
        image = Image.fromarray((values * scale).clip(0, 255).astype(np.uint8))
    return image.convert("RGB")


def as_png(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=1)
    return out.getvalue()
