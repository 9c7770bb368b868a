"""The bridge to Albumentations and AlbumentationsX, which are never imported here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import geometry
from ..annotations import Annotations, Coordinates
from ..geometry import BoxFormat, Floats, Size, rings
from ..geometry.polygons import Indices, Points, Polygons
from ..pictures.files import Pixels
from ._labels import smallest_rectangles
from ._moves import hide_outside
from ._pixels import interleaved, planar
from ._samples import Labels, Sample, objects_of

_MARGIN = 1e-6  # it refuses a box that rounding puts on or past an edge
_HALF_A_PIXEL = 0.5  # it puts pixel i's centre at i
_MIRRORS = ("HorizontalFlip", "VerticalFlip", "Flip", "Transpose", "D4", "SquareSymmetry")
_FORMATS: dict[str, tuple[BoxFormat, bool]] = {  # ours, and whether it is in pixels
    "yolo": ("cxcywh", False),
    "albumentations": ("xyxy", False),
    "pascal_voc": ("xyxy", True),
    "coco": ("xywh", True),
    "cxcywh": ("cxcywh", True),
}


class _Target(NamedTuple):
    """How a transform takes boxes or keypoints. Each has a whole number that travels with it."""

    key: str
    format: str
    fields: list[str]  # without any, the number is a last column

    def arguments(self, values: NDArray[Any], numbers: NDArray[Any]) -> dict[str, Any]:
        if not self.fields:
            return {self.key: np.column_stack([values, numbers])}
        return {self.key: np.ascontiguousarray(values), **dict.fromkeys(self.fields, numbers)}

    def results(self, out: dict[str, Any], columns: int) -> tuple[NDArray[Any], Indices]:
        table = np.array(out[self.key], np.float64).reshape(-1, columns + (not self.fields))
        numbers = out[self.fields[0]] if self.fields else table[:, columns]
        return table[:, :columns], np.asarray(numbers).astype(np.intp)


class _Wants(NamedTuple):
    boxes: _Target | None
    keypoints: _Target | None
    moves_pixels: bool


def albumentations(
    sample: Sample, transform: Callable[..., Any], seed: int | None = None
) -> Sample:
    """Passes a sample through a `Compose`, or any callable like one.

    A `Compose` is given the formats and label fields of its own parameters. Any other callable gets
    `image` (h, w, 3), YOLO `bboxes` and `class_labels`; also `keypoints` as x, y and a number, or
    `masks`, if the sample has keypoints or outlines. With `Annotations`, the labels of boxes are
    their row numbers.

    Args:
        sample: an image and its labels.
        transform: returns a dict with the keys that it was given.
        seed: for a `Compose`'s own random numbers.

    Returns:
        A new sample, of whatever size the transform made.

    Raises:
        ValueError: if the transform would leave labels behind, or does not return uint8 RGB.
    """
    if seed is not None and hasattr(transform, "set_random_seed"):
        transform.set_random_seed(seed)
    image = interleaved(sample[0])
    wants = _wants_of(transform, sample[1])
    labels: Labels
    if isinstance(sample[1], Annotations):
        image, labels = _with_objects(transform, wants, image, objects_of(sample))
    else:
        image, labels = _with_rows(transform, wants, image, sample[1])
    return planar(image), labels


def _wants_of(transform: Any, labels: Labels) -> _Wants:
    has_keypoints = getattr(labels, "keypoints", None) is not None
    has_outlines = getattr(labels, "polygons", None) is not None
    processors = getattr(transform, "processors", None)
    if processors is None:
        keypoints = _Target("keypoints", "xy", []) if has_keypoints else None
        return _Wants(_Target("bboxes", "yolo", ["class_labels"]), keypoints, moves_pixels=True)
    moves_pixels = not {"mask", "masks"}.isdisjoint(transform.available_keys)
    wants = _Wants(_target(processors, "bboxes"), _target(processors, "keypoints"), moves_pixels)
    if moves_pixels and wants.boxes is None and not has_outlines:
        raise ValueError("this Compose moves pixels, so it needs bbox_params to move the boxes too")
    if moves_pixels and wants.keypoints is None and has_keypoints:
        raise ValueError("this Compose moves pixels, so it needs keypoint_params for the keypoints")
    if has_keypoints and (mirror := _first_mirror(transform)):
        raise ValueError(
            f"{mirror} would mirror keypoints without swapping left and right: "
            "leave flips to Augment's fliplr and flipud"
        )
    if wants.keypoints is not None and wants.keypoints.format != "xy":
        raise ValueError(f"expected keypoint_params in 'xy', found {wants.keypoints.format!r}")
    return wants


def _first_mirror(transform: Any) -> str | None:
    if (name := type(transform).__name__) in _MIRRORS:
        return name
    inner = map(_first_mirror, getattr(transform, "transforms", ()))
    return next(filter(None, inner), None)


def _target(processors: dict[str, Any], key: str) -> _Target | None:
    if key not in processors:
        return None
    params = processors[key].params
    if getattr(params, "bbox_type", "hbb") != "hbb":
        raise ValueError("expected bbox_params for upright boxes: rotated ones travel as masks")
    format = params.coord_format if hasattr(params, "coord_format") else params.format
    return _Target(key, format, list(params.label_fields or []))


def _with_rows(
    transform: Callable[..., Any], wants: _Wants, image: Pixels, rows: Floats
) -> tuple[Pixels, Floats]:
    corners = geometry.convert(rows[:, 1:].astype(np.float64), "cxcywh", "xyxy")
    given = _box_arguments(wants.boxes, corners, rows[:, 0].astype(np.int64), _size_of(image))
    out = _call(transform, image, given | _keypoint_arguments(wants.keypoints, None))
    if wants.boxes is None:
        return out["image"], rows
    corners, classes = _boxes_in(out, wants.boxes)
    moved = np.column_stack([classes, geometry.convert(corners, "xyxy", "cxcywh")])
    return out["image"], moved.astype(np.float32)


def _with_objects(
    transform: Callable[..., Any], wants: _Wants, image: Pixels, objects: Annotations
) -> tuple[Pixels, Annotations]:
    rows: Indices = np.arange(len(objects))
    corners = geometry.normalize(objects.xyxy.astype(np.float64), *objects.size)
    given = _box_arguments(wants.boxes, corners, rows, objects.size)
    given |= _keypoint_arguments(wants.keypoints, objects.keypoints)
    # Masks follow every transform. Vertices would miss a bend, or a crop that is padded again.
    if wants.moves_pixels and objects.polygons is not None and len(objects):
        given["masks"] = objects.masks().view(np.uint8)
    out = _call(transform, image, given)
    size = _size_of(out["image"])
    if not wants.moves_pixels:
        return out["image"], objects

    if wants.boxes is not None:
        corners, rows = _boxes_in(out, wants.boxes)
    if objects.keypoints is not None or objects.polygons is not None:
        _refuse_copies(rows)
    moved = objects[rows]
    moved.size = size
    moved.xyxy = geometry.denormalize(corners, *size).astype(np.float32)
    if wants.keypoints is not None and objects.keypoints is not None:
        moved.keypoints = _keypoints_in(out, wants.keypoints, objects.keypoints)[rows]
    if "masks" in given:
        moved = _with_masks(moved, _masks_in(out, len(objects))[rows])
    return out["image"], moved


def _call(transform: Callable[..., Any], image: Pixels, given: dict[str, Any]) -> dict[str, Any]:
    out: dict[str, Any] = transform(image=image, **given)
    result = out["image"]
    if not isinstance(result, np.ndarray) or result.dtype != np.uint8 or result.shape[2:] != (3,):
        raise ValueError(
            "expected albumentations to return a uint8 RGB image: normalize in `transform`"
        )
    return out


def _size_of(image: Pixels) -> Size:
    return image.shape[1], image.shape[0]


def _refuse_copies(numbers: Indices) -> None:
    if len(set(numbers.tolist())) < len(numbers):
        raise ValueError(
            "albumentations repeated an object, whose points cannot be told apart: "
            "use a constant border, not a reflecting one"
        )


def _box_arguments(
    target: _Target | None, corners: NDArray[Any], numbers: NDArray[Any], size: Size
) -> dict[str, Any]:
    """For corners in fractions."""
    if target is None:
        return {}
    format, is_in_pixels = _FORMATS[target.format]
    corners = corners.clip(_MARGIN, 1 - _MARGIN)
    has_area = (corners[:, 2:] - corners[:, :2] > _MARGIN).all(axis=1)
    boxes = geometry.convert(corners[has_area], "xyxy", format)
    if is_in_pixels:
        boxes = geometry.denormalize(boxes, *size)
    return target.arguments(boxes, numbers[has_area])


def _boxes_in(out: dict[str, Any], target: _Target) -> tuple[NDArray[Any], Indices]:
    """Corners in fractions, and their numbers."""
    format, is_in_pixels = _FORMATS[target.format]
    boxes, numbers = target.results(out, 4)
    if is_in_pixels:
        boxes = geometry.normalize(boxes, *_size_of(out["image"]))
    return geometry.convert(boxes, format, "xyxy"), numbers


def _keypoint_arguments(target: _Target | None, keypoints: Coordinates | None) -> dict[str, Any]:
    if target is None:
        return {}
    points = np.empty((0, 3)) if keypoints is None else keypoints.reshape(-1, 3)
    numbers = np.flatnonzero(points[:, 2])
    return target.arguments(np.maximum(points[numbers, :2] - _HALF_A_PIXEL, 0), numbers)


def _keypoints_in(out: dict[str, Any], target: _Target, before: Coordinates) -> Coordinates:
    xy, numbers = target.results(out, 2)
    _refuse_copies(numbers)
    keypoints = np.zeros(before.shape, np.float32)
    points = keypoints.reshape(-1, 3)
    points[numbers, :2] = xy + _HALF_A_PIXEL
    points[numbers, 2] = before.reshape(-1, 3)[numbers, 2]
    hide_outside(keypoints, (0, 0, *_size_of(out["image"])))
    return keypoints


def _with_masks(objects: Annotations, masks: NDArray[np.bool_]) -> Annotations:
    is_shown = masks.any(axis=(1, 2))
    shown = objects[is_shown]
    outlines = Polygons.of([[_ring_around(mask)] for mask in masks[is_shown]])
    shown.polygons = outlines.with_points(outlines.points.astype(np.float32))
    shown.xyxy = shown.polygons.bounds()
    if shown.is_rotated:
        shown.polygons = smallest_rectangles(shown.polygons)
    return shown


def _masks_in(out: dict[str, Any], count: int) -> NDArray[np.bool_]:
    if len(out["masks"]) != count:
        raise ValueError(f"expected {count} masks from albumentations, found {len(out['masks'])}")
    width, height = _size_of(out["image"])
    masks: NDArray[np.bool_] = np.reshape(out["masks"], (count, height, width)) > 0
    return masks


def _ring_around(mask: NDArray[np.bool_]) -> Points:
    top, bottom = np.flatnonzero(mask.any(axis=1))[[0, -1]]
    left, right = np.flatnonzero(mask[top : bottom + 1].any(axis=0))[[0, -1]]
    ring = rings.traced(mask[top : bottom + 1, left : right + 1])
    return ring + np.array([left, top], np.float64)
