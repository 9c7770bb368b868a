"""The names that options choose from. The command line lists them without importing NumPy."""

from typing import Any, Literal, get_args

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]
Resize = Literal["letterbox", "letterbox-top-left", "stretch"]
Kind = Literal["bbox", "pose", "segmentation", "segmentation-pose"]
Channels = Literal["first", "last"]
Scores = Literal["logit", "probability"]
Coords = Literal["pixels", "normalized"]
Angle = Literal["sigmoid", "raw"]
Recipe = Literal["nvidia", "tensorflow", "torchvision"]
TextFormat = Literal["table", "jsonl", "csv", "coco"]
FrameColor = Literal["bgr", "rgb", "gray", "nv12", "i420"]
ModelColor = Literal["rgb", "bgr", "gray"]
YuvMatrix = Literal["bt601", "bt709", "bt2020"]
YuvRange = Literal["limited", "full"]
DatasetFormat = Literal["yolo", "coco", "voc", "tfrecord", "idx"]
OnError = Literal["raise", "skip"]


def check_choice(option: str, value: object, choices: Any) -> None:
    """Refuses a value that is not among those of the `Literal` type `choices`."""
    if value not in get_args(choices):
        *others, last = map(repr, get_args(choices))
        raise ValueError(f"expected {option} to be {', '.join(others)} or {last}, found {value!r}")
