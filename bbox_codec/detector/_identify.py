"""A model's decode type, where its file settles that. Where it does not, the user is asked."""

import re
from collections.abc import Callable, Sequence

from ..boxdecode import DECODE_TYPES
from ..errors import FormatError
from ..geometry import Size
from ._metadata import Metadata
from ._model import Shape, shapes_text

_SUFFIXES = {"detect": "", "segment": "-seg", "pose": "-pose", "obb": "-obb"}
_BY_VERSION = {"9": "yolov9", "10": "yolov10", "11": "yolo11", "12": "yolo12", "26": "yolo26"}
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_ANCHORS = 3  # in each of YOLOv5's cells
_PROTOTYPES = 32
_SELECTED_DEPTH = 6


def check_task(metadata: Metadata, shapes: Sequence[Shape]) -> None:
    """Refuses a model that gives no boxes."""
    is_classifier = metadata.names and [shape[1:] for shape in shapes] == [(len(metadata.names),)]
    # Rows of boxes have two axes as well, but never just one row.
    task = metadata.task or ("classify" if is_classifier and shapes[0][0] == 1 else "detect")
    if task not in _SUFFIXES:
        raise FormatError(
            f"expected a model whose task is detect, segment, pose or obb, found {task[:40]!r}, "
            "which gives no boxes"
        )


def decode_type_of(metadata: Metadata, size: Size, output_shapes: Callable[[], list[Shape]]) -> str:
    """Finding the shapes may mean running the model, so that is left until they are needed."""
    decode_type = None
    if metadata.task:
        decode_type = _of_ultralytics(metadata, _SUFFIXES[metadata.task], output_shapes)
    elif metadata.names:
        decode_type = _of_table(output_shapes(), len(metadata.names), size)
    if decode_type is None:
        raise ValueError(
            "the file does not say what kind of model it holds: give its `decode_type`, such as "
            f"yolov8, yolov5, yolox, rtdetr or ssd. Its outputs are {shapes_text(output_shapes())}"
        )
    return decode_type


def _of_ultralytics(
    metadata: Metadata, suffix: str, output_shapes: Callable[[], list[Shape]]
) -> str | None:
    model_name = (metadata.description or "").split(" trained on ")[0].lower()
    if metadata.head == "RTDETRDecoder" or re.search(r"rt-?detr", model_name):
        return "rtdetr"
    version = re.search(r"yolov?(\d+)", model_name)
    named = _BY_VERSION.get(version[1]) if version else None
    if named and named + suffix in DECODE_TYPES:
        return named + suffix
    if metadata.end_to_end and metadata.head:
        return "yolo26" + suffix
    may_be_rtdetr = not (version or suffix or metadata.head or metadata.has_nms)
    if may_be_rtdetr and output_shapes()[0][-1:] == (_SELECTED_DEPTH,):
        return None  # its rows have the shape of YOLO's, and another meaning
    # Every other model of this library, its YOLOv5u among them, ends as YOLOv8 does.
    return ("yolo26" if metadata.end_to_end else "yolov8") + suffix


def _of_table(shapes: list[Shape], class_count: int, size: Size) -> str | None:
    """YOLOv5 records only names. With their count, a table's two sides tell whose it is."""
    has_prototypes = any(len(shape) == 4 and _PROTOTYPES in shape[1::2] for shape in shapes)
    suffix, extra = ("-seg", _PROTOTYPES) if has_prototypes else ("", 0)
    tables = [shape[1:] for shape in shapes if len(shape) == 3]
    for strides in _STRIDES:
        cells = sum(-(-size[0] // stride) * -(-size[1] // stride) for stride in strides)
        if tables == [(_ANCHORS * cells, 5 + class_count + extra)]:
            return "yolov5" + suffix
        if tables == [(4 + class_count + extra, cells)]:
            return "yolov8" + suffix
    return None
