"""The decode types. A new family is one module with a `TYPES` dict, added to the list below."""

import re

from .._layout import Family
from . import centernet, detr, effdet, rcnn, yolo, yolov5, yolov8, yolox

BY_TYPE: dict[str, Family] = {
    name: family
    for module in (yolo, yolov5, yolov8, yolox, detr, effdet, centernet, rcnn)
    for name, family in module.TYPES.items()
}
DECODE_TYPES = tuple(BY_TYPE)


def _spelling(name: str) -> str:
    return re.sub(r"[-_ ]|(?<=yolo)v", "", name.lower())


_BY_SPELLING = {_spelling(name): name for name in BY_TYPE}


def canonical(decode_type: object) -> str:
    """Our name for a type, which the vendor may spell like "YoloV26Seg"."""
    if decode_type is not None and not isinstance(decode_type, str):
        raise TypeError(f"expected a string as decode_type, found {decode_type!r}")
    if (name := _BY_SPELLING.get(_spelling(decode_type or ""))) is None:
        raise ValueError(
            f"expected decode_type to be one of {', '.join(BY_TYPE)}; found {decode_type!r}"
        )
    return name
