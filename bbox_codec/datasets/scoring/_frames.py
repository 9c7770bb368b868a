"""Each picture's detections, from any of the forms that `evaluate` takes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...detections import Detections
from ...errors import needs_extra
from ...geometry import Size
from .._index import Index
from ._wording import some_of

Detect = Callable[[NDArray[np.uint8], Literal["bgr"]], Detections]
DetectionSource = Detect | Mapping[str, Detections] | Iterable[Detections]


def check_source(source: object) -> None:
    is_one_thing = isinstance(source, str | bytes | Detections)
    if is_one_thing or not (callable(source) or isinstance(source, Iterable)):
        raise TypeError(
            f"expected a Detector, or Detections for each picture, found {type(source).__name__}"
        )


def frames_of(source: DetectionSource, index: Index, notes: list[str]) -> Iterator[Detections]:
    """One for each picture, in the index's order."""
    if callable(source):
        return _detected(source, index)
    if isinstance(source, Mapping):
        return _looked_up(source, index, notes)
    return _counted(source, index)


def check_frame(found: object, size: Size) -> None:
    """Refuses what would otherwise just score badly."""
    if not isinstance(found, Detections):
        raise TypeError(f"expected Detections, found {type(found).__name__}")
    if found.size not in (None, size):
        sizes = "expected detections for {}x{} pixels, found {}x{}".format(*size, *found.size)
        is_sideways = found.size == size[::-1]
        advice = ": turn the picture as its EXIF says before detecting" if is_sideways else ""
        raise ValueError(sizes + advice)
    for name in "xyxy", "score", "keypoints", "obb":
        values = getattr(found, name)
        if values is not None and not np.isfinite(values).all():
            raise ValueError(f"expected finite numbers in the detections' {name}")


def _detected(detect: Detect, index: Index) -> Iterator[Detections]:
    with needs_extra("images"):
        from ...pictures.files import decode

    for number in range(len(index)):
        with index.about(number):
            pixels, _ = decode(index.picture_source(number))
        yield detect(pixels, "bgr")


def _looked_up(by_name: Mapping[Any, Any], index: Index, notes: list[str]) -> Iterator[Detections]:
    names = index.picture_names
    counts = Counter(names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(
            f"{index.source}: several pictures are named {some_of(repeated)}, "
            "so give the detections as a list"
        )
    unknown = [name for name in by_name if name not in counts]
    if unknown and len(unknown) == len(by_name):
        raise ValueError(
            f"{index.source}: expected picture names such as {names[0]!r}, found {some_of(unknown)}"
        )
    if unknown:
        notes.append(f"left out detections for pictures outside those scored: {some_of(unknown)}")
    if absent := [name for name in names if name not in by_name]:
        notes.append(f"took nothing to be found in pictures without an entry: {some_of(absent)}")
    nothing = Detections([], [], [])
    return (by_name.get(name, nothing) for name in names)


def _counted(frames: Iterable[Detections], index: Index) -> Iterator[Detections]:
    def wrong_count(found: object) -> ValueError:
        split = f" of {index.splits[0]}" if index.splits else ""
        expected = f"expected detections for each of the {len(index)} pictures{split}"
        return ValueError(f"{index.source}: {expected}, found {found}")

    if isinstance(frames, Sized) and len(frames) != len(index):
        raise wrong_count(len(frames))
    remaining = iter(frames)
    count = 0
    for frame in islice(remaining, len(index)):
        count += 1
        yield frame
    if count < len(index):
        raise wrong_count(count)
    if next(remaining, None) is not None:
        raise wrong_count("more")
