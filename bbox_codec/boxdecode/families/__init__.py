"""The decode types. A new family is one module with a `TYPES` dict, added to the list below."""

import re

from .._family import Family, Match
from .._layout import Head
from .._options import Options
from . import centernet, detr, effdet, rcnn, ssd, yolo, yolo_nas, yolov5, yolov6, yolov8, yolox
from ._masks import PROTOTYPE_STRIDE as PROTOTYPE_STRIDE

_MODULES = (yolov8, yolov5, yolov6, yolox, yolo_nas, yolo, detr, ssd, effdet, centernet, rcnn)
BY_TYPE: dict[str, Family] = {
    name: family for module in _MODULES for name, family in module.TYPES.items()
}
DECODE_TYPES = tuple(BY_TYPE)


def _spelling(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower()).replace("yolov", "yolo")


_BY_SPELLING = {_spelling(name): name for name in BY_TYPE}


def canonical(decode_type: object) -> str:
    """Our name for a type, which the vendor may spell like "YoloV26Seg", or give as an enum."""
    if hasattr(type(decode_type), "__members__"):
        decode_type = getattr(decode_type, "name", decode_type)
    if decode_type is not None and not isinstance(decode_type, str):
        raise TypeError(f"expected a string as decode_type, found {decode_type!r}")
    name = _BY_SPELLING.get(_spelling(decode_type or ""))
    if name is None:
        raise ValueError(
            f"expected `decode_type` to be one of {', '.join(BY_TYPE)}; found {decode_type!r}"
        )
    return name


def matches(heads: list[Head], options: Options) -> list[Match]:
    """Every way in which the decoder's type can read these heads."""
    found: list[Match] = []
    for channels in [options.channels] if options.channels else ["last", "first"]:
        for match in BY_TYPE[options.decode_type].matches(heads, options, channels):
            same_but_for_its_name = match.layout._replace(channels="")
            if all(other.layout._replace(channels="") != same_but_for_its_name for other in found):
                found.append(match)
    return found


def has_the_classes(match: Match, options: Options) -> bool:
    """Whether it has `num_classes`, which may count a background class or leave it out."""
    count = match.layout.num_classes
    if count is None or options.num_classes is None:
        return True
    return options.num_classes in (count, count - match.layout.first_class)
