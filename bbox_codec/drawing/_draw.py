"""Detections over their picture."""

import math
import os
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._io import Path
from .._native.paint import Canvas
from ..detections import Detections, Names, mask_crops, names_by_id
from ..geometry import Size
from ..pictures.files import Pixels, decode, swapped_colors
from ._captions import Captions
from ._files import checked_picture
from ._objects import Objects, mask_edge, paint_masks, paint_objects
from ._style import CYCLE_LENGTH, GREY, Style, style_of

_SMALLEST_SIDE = 256
_ENLARGED_SIDE = 480
_LARGEST_SCALE = 16


def draw(
    picture: Path | Pixels,
    found: Detections,
    names: Names | None = None,
    *,
    color: Literal["rgb", "bgr"] = "rgb",
    in_place: bool = False,
    captions: Sequence[str] | None = None,
    scale: float = 1,
) -> Pixels:
    """Draws boxes, captions, masks, skeletons and rotated boxes.

    Each class has a colour, or each track if there are track ids. In a crowd, captions are
    shortened or left out so that they hide neither one another nor small objects.

    Args:
        picture: a file, or a uint8 array of (height, width, 3) with any strides.
        found: the picture's detections.
        names: class names, as a list or by id; by default those of `found`.
        color: the order of the channels in the array, and in the result.
        in_place: draws on the array itself. Otherwise it draws on a copy, which is enlarged if it
            is under 256 pixels.
        captions: a text for each detection, in place of its track id, name and score. An empty one
            is not shown.
        scale: multiplies the size of lines and text, which already grow with the picture.

    Returns:
        The picture that was drawn on.

    Raises:
        TypeError: if `found` is not one frame's detections, or `in_place` has no array to draw on.
        ValueError: for a wrong array or option, or detections from a picture of another size.
    """
    _check_options(found, color, captions, scale)
    image = _picture_to_draw_on(picture, color, in_place)
    height, width, _ = image.shape
    size = width, height
    if found.size is not None and found.size != size:
        raise ValueError(
            "the detections are for {}x{}, but the picture is {}x{}".format(*found.size, *size)
        )

    best_first = (-found.score).argsort(kind="stable")
    objects = _objects(found, best_first, names, captions)
    is_bgr = color == "bgr"
    canvas, style = _canvas(image, size, scale, is_bgr)
    if found.masks is not None:
        crops = mask_crops(found, best_first[::-1].tolist(), size, mask_edge(style))
        paint_masks(canvas, style, crops, objects.colour[::-1])
    if max(size) < _SMALLEST_SIDE and not in_place:
        zoom = math.ceil(_ENLARGED_SIDE / max(size))
        image = image.repeat(zoom, 0).repeat(zoom, 1)
        canvas, style = _canvas(image, (width * zoom, height * zoom), scale, is_bgr)
        objects = _enlarged(objects, zoom)
    if len(best_first):
        paint_objects(canvas, style, objects)
    return image


def _check_options(
    found: Detections, color: str, captions: Sequence[str] | None, scale: float
) -> None:
    if not isinstance(found, Detections):
        raise TypeError(f"expected one frame's Detections, found {type(found).__name__}")
    if color not in ("rgb", "bgr"):
        raise ValueError(f"expected `color` to be 'rgb' or 'bgr', found {color!r}")
    if not 0 < scale <= _LARGEST_SCALE:
        raise ValueError(f"expected a `scale` above 0 and up to {_LARGEST_SCALE}, found {scale}")
    if isinstance(captions, str):
        raise TypeError("expected `captions` to have a text for each detection, found one str")
    if captions is not None and len(captions) != len(found):
        raise ValueError(f"expected {len(found)} `captions`, found {len(captions)}")


def _picture_to_draw_on(picture: Path | Pixels, color: str, in_place: bool) -> Pixels:
    if in_place:
        if not isinstance(picture, np.ndarray):
            raise TypeError(f"`in_place` needs a NumPy array, found {type(picture).__name__}")
        if not picture.flags.writeable:
            raise ValueError("`in_place` needs a writable array, and this one is read-only")
        image = picture
    elif isinstance(picture, (str, os.PathLike)):
        bgr, _ = decode(picture)
        image = swapped_colors(bgr) if color == "rgb" else bgr
    else:
        image = np.asarray(picture).copy()
    return checked_picture(image)


def _canvas(image: Pixels, size: Size, scale: float, is_bgr: bool) -> tuple[Canvas, Style]:
    if image.strides[2] < 0:  # as in frame[..., ::-1]; the frame itself is quicker to paint
        return _canvas(image[..., ::-1], size, scale, not is_bgr)
    return Canvas(image), style_of(size, scale, is_bgr)


def _objects(
    found: Detections, rows: NDArray[np.intp], names: Names | None, captions: Sequence[str] | None
) -> Objects:
    class_id = found.class_id[rows]
    if found.track_id is None:
        colour = class_id % CYCLE_LENGTH
    else:
        track_id = found.track_id[rows]
        colour = np.where(track_id < 0, GREY, track_id % CYCLE_LENGTH)
    if captions is None:
        texts = _usual_captions(found, rows, names)
    else:
        given = list(map(str, captions))
        in_order = [given[row] for row in rows.tolist()]
        texts = Captions(in_order, in_order)
    obb = None if found.obb is None else found.obb[rows]
    keypoints = None if found.keypoints is None else found.keypoints[rows]
    xyxy = found.xyxy.T.take(rows, 1).T
    return Objects(xyxy, class_id, colour.astype(np.intp), texts, obb, keypoints)


def _usual_captions(found: Detections, rows: NDArray[np.intp], names: Names | None) -> Captions:
    """Such as "#7 car 0.91". In brief it is the track id, or else the name."""
    known = (found.names or {}) if names is None else names_by_id(names)
    classes = found.class_id[rows].tolist()
    brief = [str(known[i]) if i in known else f"class {i}" for i in classes]
    full = [f"{name} {score:.2f}" for name, score in zip(brief, found.score[rows].tolist())]
    if found.track_id is not None:
        for row, track_id in enumerate(found.track_id[rows].tolist()):
            if track_id >= 0:  # trackers give -1 to an object that they have not confirmed
                brief[row] = f"#{track_id}"
                full[row] = f"#{track_id} {full[row]}"
    return Captions(full, brief, brief_is_class=found.track_id is None)


@np.errstate(over="ignore")
def _enlarged(objects: Objects, zoom: int) -> Objects:
    obb = objects.obb
    if obb is not None:
        obb = obb * np.array([zoom, zoom, zoom, zoom, 1], np.float32)
    keypoints = objects.keypoints
    if keypoints is not None:
        keypoints = keypoints * np.array([zoom, zoom, 1], np.float32)
    return objects._replace(xyxy=objects.xyxy * np.float32(zoom), obb=obb, keypoints=keypoints)
