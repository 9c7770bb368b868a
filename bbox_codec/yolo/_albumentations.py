"""The bridge to Albumentations, which is never imported here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import geometry
from ..geometry import BoxFormat, Floats
from ..pictures.files import Pixels

_MARGIN = 1e-6  # it refuses a box that rounding puts on or past an edge
_FORMATS: dict[str, tuple[BoxFormat, bool]] = {  # ours, and whether it is in pixels
    "yolo": ("cxcywh", False),
    "albumentations": ("xyxy", False),
    "pascal_voc": ("xyxy", True),
    "coco": ("xywh", True),
}


def albumentations(
    sample: tuple[Pixels, Floats], transform: Callable[..., Any], seed: int | None = None
) -> tuple[Pixels, Floats]:
    """Calls `transform(image=, bboxes=, class_labels=)` with an (h, w, 3) image and YOLO boxes.

    A `Compose` is given the format and label fields of its own `bbox_params`, and the seed.
    """
    image, labels = np.ascontiguousarray(sample[0].transpose(1, 2, 0)), sample[1]
    if seed is not None and hasattr(transform, "set_random_seed"):
        transform.set_random_seed(seed)
    processors = getattr(transform, "processors", None)
    if processors is None:
        result, labels = _with_boxes(transform, image, labels, "yolo", ["class_labels"])
    elif "bboxes" in processors:
        params = processors["bboxes"].params
        result, labels = _with_boxes(
            transform, image, labels, params.format, params.label_fields or []
        )
    elif "bboxes" in getattr(transform, "available_keys", ()):
        raise ValueError("this Compose moves pixels, so it needs bbox_params to move the boxes too")
    else:
        result = transform(image=image)["image"]
    if not isinstance(result, np.ndarray) or result.dtype != np.uint8 or result.shape[2:] != (3,):
        raise ValueError(
            "expected albumentations to return a uint8 RGB image: normalize in `transform`"
        )
    return np.ascontiguousarray(result.transpose(2, 0, 1)), labels


def _with_boxes(
    transform: Callable[..., Any], image: Pixels, labels: Floats, format: str, fields: list[str]
) -> tuple[Any, Floats]:
    ours, in_pixels = _FORMATS[format]
    corners = geometry.convert(labels[:, 1:].astype(np.float64), "cxcywh", "xyxy").clip(
        _MARGIN, 1 - _MARGIN
    )
    has_area = (corners[:, 2:] - corners[:, :2] > _MARGIN).all(axis=1)
    boxes, classes = (
        geometry.convert(corners[has_area], "xyxy", ours),
        labels[has_area, 0].astype(np.int64),
    )
    if in_pixels:
        boxes = geometry.denormalize(boxes, image.shape[1], image.shape[0])
    bboxes = np.ascontiguousarray(boxes) if fields else np.column_stack([boxes, classes])
    out = transform(image=image, bboxes=bboxes, **dict.fromkeys(fields, classes))
    moved = np.array(out["bboxes"], np.float64).reshape(-1, bboxes.shape[1])
    boxes = moved[:, :4]
    if in_pixels:
        boxes = geometry.normalize(boxes, out["image"].shape[1], out["image"].shape[0])
    new_classes = out[fields[0]] if fields else moved[:, 4]
    return out["image"], np.column_stack(
        [new_classes, geometry.convert(boxes, ours, "cxcywh")]
    ).astype(np.float32)
