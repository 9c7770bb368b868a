"""Decoding pictures, and the caches that keep them at training size."""

import io
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import get_native_id
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._io import Path, note_inputs, tracked
from ..errors import FormatError
from ..geometry import Fit, Size

Pixels = NDArray[np.uint8]

_JPEG = ("JPEG", "MPO")
_ORIENTATION_TAG, _SIDEWAYS = 0x0112, (5, 6, 7, 8)
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_LONGEST_EXIT_SECONDS = 5
_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")


class Picture(NamedTuple):
    pixels: Pixels  # RGB (3, h, w), scaled to a long side of the training size
    source_size: Size


@contextmanager
def _header(source: Path | bytes) -> Iterator[Image.Image]:
    """Pillow reads only the header, and refuses a picture that would inflate past its limit."""
    name, file = (None, io.BytesIO(source)) if isinstance(source, bytes) else (source, source)
    note_inputs([] if name is None else [name])
    try:
        with Image.open(file) as header:
            yield header
    except FormatError:
        raise
    except Image.DecompressionBombError:
        raise FormatError(
            f"expected a picture of at most {2 * (Image.MAX_IMAGE_PIXELS or 0)} pixels", file=name
        ) from None
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or "its content is damaged or of an unknown format"
        raise FormatError(
            f"expected a readable picture, but {cause[0].lower()}{cause[1:]}", file=name
        ) from None


def decode(source: Path | bytes, long_side: int | None = None) -> tuple[Pixels, Size]:
    """BGR (h, w, 3), turned as its EXIF says, and the full size.

    A JPEG may come out smaller, though not under `long_side`, as that is several times faster.
    """
    with _header(source) as header:
        data = (
            np.frombuffer(source, np.uint8)
            if isinstance(source, bytes)
            else np.fromfile(source, np.uint8)
        )
        if header.format in _JPEG and not data[-8:].tobytes().endswith(_ENDINGS):
            header.load()  # OpenCV 4 would fill what is missing from a cut file with grey
        most = max(header.size) // long_side if long_side and header.format in _JPEG else 1
        # A remainder would shift the picture against its labels.
        factor = next(
            (f for f in _REDUCED if f <= most and not header.width % f + header.height % f), 1
        )
        pixels: Any = cv2.imdecode(data, _REDUCED.get(factor, cv2.IMREAD_COLOR))
        if pixels is None:
            raise ValueError
    return pixels, (pixels.shape[1] * factor, pixels.shape[0] * factor)


def read_picture(source: Path | bytes) -> Pixels:
    """A picture file as 8-bit RGB (3, height, width), turned as its EXIF says."""
    return _rgb_planes(decode(source)[0])


class Description(NamedTuple):
    format: str  # in lower case
    size: Size  # once it is turned upright
    orientation: int  # as EXIF numbers them: 1 is upright

    @property
    def stored_size(self) -> Size:
        return self.size[::-1] if self.orientation in _SIDEWAYS else self.size


def describe(source: Path | bytes) -> Description:
    with _header(source) as header:
        format = "jpeg" if header.format in _JPEG else str(header.format).lower()
        orientation = header.getexif().get(_ORIENTATION_TAG, 1) if "exif" in header.info else 1
        size = (header.height, header.width) if orientation in _SIDEWAYS else header.size
    if format != "jpeg" and (format != "png" or orientation != 1):
        size = decode(source)[1]  # libraries disagree on how to turn other formats
    return Description(format, size, orientation if orientation in range(1, 9) else 1)


def check(path: str) -> None:
    """Refuses what is not a picture, or is cut short, decoding only where there is doubt."""
    with _header(path), open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        if not file.read().endswith(_ENDINGS):
            decode(path, 1)


def _rgb_planes(bgr: Pixels) -> Pixels:
    planes = np.empty((3, *bgr.shape[:2]), np.uint8)
    cv2.split(bgr, list(planes[::-1]))
    return planes


def fitted_size(size: Size, side: int) -> Size:
    return Fit.of(size, (side, side)).size


def resized(pixels: Pixels, size: Size) -> Pixels:
    """Takes one plane or (h, w, 3). Bilinear sampling would skip pixels below half size."""
    if pixels.shape[1::-1] == size:
        return pixels
    method = cv2.INTER_AREA if pixels.shape[1] > 2 * size[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def load(path: str, side: int) -> Picture:
    pixels, size = decode(path, side)
    planes = _rgb_planes(resized(pixels, fitted_size(size, side)))
    planes.flags.writeable = False  # it may be cached, and a user's own step must not spoil it
    return Picture(planes, size)


def attempt_all(work: Callable[[str], Any], paths: list[str]) -> list[Any]:
    """Each picture's result or `FormatError`. OpenCV releases the GIL, so this uses threads."""

    def attempt(path: str) -> Any:
        try:
            return work(path)
        except FormatError as error:
            return error.with_traceback(None)

    thread_ids: list[int] = []
    pool = ThreadPoolExecutor(
        min(os.cpu_count() or 1, 8), initializer=lambda: thread_ids.append(get_native_id())
    )
    try:
        return list(tracked(pool.map(attempt, paths), " pictures", len(paths)))
    finally:
        pool.shutdown(cancel_futures=True)
        _wait_until_gone(thread_ids)


def _wait_until_gone(thread_ids: list[int]) -> None:
    """A joined thread still frees OpenCV's storage under a lock, which a fork would leave held."""
    deadline = time.monotonic() + _LONGEST_EXIT_SECONDS
    for thread_id in thread_ids:
        while os.path.exists(f"/proc/self/task/{thread_id}") and time.monotonic() < deadline:
            time.sleep(1e-4)
