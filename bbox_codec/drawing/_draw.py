"""Detections over their picture."""

import math
import os
from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from .._io import Path, replacing
from ..detections import Detections, Names, names_by_id
from ..geometry import clamp, convert, obb_corners
from ..pictures.files import Pixels, decode
from ._captions import Colour, with_captions

_PALETTE = "ff4d4f 1e90ff ffc53d 36cfc9 b37feb 73d13d ff7a45 f759ab 597ef7 bae637 00a870 d4a373"
_COLOURS: list[Any] = [tuple(bytes.fromhex(code)) for code in _PALETTE.split()]
# Pairs of COCO's 17 keypoints: the face, the arms, the trunk and the legs.
_LIMBS = [
    *[(0, 1), (0, 2), (1, 3), (2, 4)],
    *[(5, 7), (7, 9), (6, 8), (8, 10)],
    *[(5, 6), (5, 11), (6, 12), (11, 12)],
    *[(11, 13), (13, 15), (12, 14), (14, 16)],
]
_SMALLEST_SIDE, _ENLARGED_SIDE = 256, 480
_VISIBLE = 0.5
_SUBPIXEL_BITS = 3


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
    """A new picture with boxes, names, scores, masks, skeletons and rotated boxes drawn on it.

    `picture` is a file or an RGB array. Lines and text grow with it, and one under 256 pixels is
    enlarged so that they can be read.
    """
    channels = slice(None, None, -1 if color == "bgr" else 1)
    image = _rgb(picture)[..., channels].copy()
    detections = found
    size = image.shape[1], image.shape[0]
    if detections.size not in (None, size):
        raise ValueError(
            "the detections are for {}x{}, but the picture is {}x{}".format(
                *detections.size or (), *size
            )
        )
    order = np.argsort(detections.score, kind="stable")  # the best go on top
    detections = detections[order]
    detections.size = size
    for i in range(len(detections) if detections.masks is not None else 0):
        _tint(image, detections[i : i + 1].source_masks()[0], colour_of(detections.class_id[i]))
    zoom = math.ceil(_ENLARGED_SIDE / max(size)) if max(size) < _SMALLEST_SIDE and not in_place else 1
    known = names_by_id(found.names if names is None else names)
    texts = [
        f"{known.get(box.class_id, f'#{box.class_id}')} {box.score:.2f}" for box in detections
    ]
    if captions is not None:
        texts = [captions[row] for row in order]
    image = annotate(image.repeat(zoom, 0).repeat(zoom, 1), detections, texts, zoom)[..., channels]
    if in_place and isinstance(picture, np.ndarray):
        picture[...] = image
        return picture
    return np.ascontiguousarray(image)


def read(path: Path) -> Pixels:
    """A picture file as an RGB array, turned as its EXIF says."""
    return decode(path)[0][..., ::-1].copy()


def save(path: Path, image: Pixels) -> None:
    """Writes an RGB array in the format that the name's suffix asks for."""
    format = Image.registered_extensions().get(os.path.splitext(path)[1].lower())
    if format not in ("PNG", "JPEG", "WEBP", "BMP", "TIFF"):
        raise ValueError(f"{path}: expected a name that ends in .png, .jpg, .webp, .bmp or .tif")
    options = {"quality": 92} if format in ("JPEG", "WEBP") else {}
    with replacing(path) as file:
        Image.fromarray(image).save(file, format, **options)


def colour_of(class_id: Any) -> Colour:
    colour: Colour = _COLOURS[int(class_id) % len(_COLOURS)]
    return colour


def _rgb(picture: Path | Pixels) -> Pixels:
    if isinstance(picture, (str, os.PathLike)):
        return read(picture)
    image = np.array(picture, order="C")
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise ValueError(
            f"expected a uint8 picture of shape (h, w, 3), found {image.dtype} {image.shape}"
        )
    return image


def _tint(image: Pixels, mask: Any, colour: Colour) -> None:
    image[mask] = image[mask] * 0.55 + np.multiply(colour, 0.45)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(image, outlines, -1, colour, max(_line_width(image) // 2, 1), cv2.LINE_AA)


def _line_width(image: Pixels) -> int:
    return max(round(max(image.shape) / 400), 2)


def annotate(image: Pixels, detections: Detections, captions: list[str], zoom: float) -> Pixels:
    """Draws on `image`, which is `zoom` times the size that the detections refer to."""
    width, size = _line_width(image), (image.shape[1], image.shape[0])
    if detections.obb is None:
        # Boxes at the picture's edge are pulled in, so that all four sides show.
        inset = np.clip(
            clamp(detections.xyxy * zoom, *size), width / 2, np.subtract(size * 2, width / 2)
        )
        upright = convert(inset, "xyxy", "cxcywh")
        outlines = obb_corners(np.column_stack([upright, np.zeros(len(upright))]))
    else:
        outlines = obb_corners(detections.obb) * zoom
    outlines = np.nan_to_num(outlines)
    for i, outline in enumerate(outlines):
        _lines(image, outline, colour_of(detections.class_id[i]), width)
        if detections.keypoints is not None:
            _skeleton(image, detections.keypoints[i] * [zoom, zoom, 1], width)
    colours = list(map(colour_of, detections.class_id))
    return with_captions(image, outlines[::-1], captions[::-1], colours[::-1], width)


def _fixed_point(points: Any) -> Any:
    return np.rint((np.clip(points, -(2**17), 2**17) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _lines(image: Pixels, points: Any, colour: Colour, width: int) -> None:
    cv2.polylines(
        image,
        [_fixed_point(points).copy()],
        len(points) > 2,
        colour,
        width,
        cv2.LINE_AA,
        _SUBPIXEL_BITS,
    )


def _skeleton(image: Pixels, points: Any, width: int) -> None:
    visible = (points[:, 2] > _VISIBLE) & np.isfinite(points).all(axis=1)
    for index, limb in enumerate(_LIMBS if len(points) == 17 else ()):
        if visible[list(limb)].all():
            _lines(image, points[list(limb), :2], colour_of(2 + index // 4), width)
    for x, y in _fixed_point(points[visible, :2]).tolist():
        for radius, colour in (width + 2, (30, 30, 30)), (width + 1, (255, 255, 255)):
            cv2.circle(
                image, (x, y), radius << _SUBPIXEL_BITS, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS
            )
