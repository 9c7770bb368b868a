"""The pixels that each family of models was trained on, as a `Preprocessor`'s options."""

from collections.abc import Callable, Mapping
from typing import Any

from ._model import Shape

Convention = Mapping[str, Any]

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_STRETCHED = {"resize": "stretch"}
_PADDED_WITH_THE_MEAN = {
    "resize": "letterbox-top-left",
    "pad_value": tuple(255 * mean for mean in _IMAGENET["mean"]),
}
_YOLO: Convention = {}  # the Preprocessor's defaults
_BY_TYPE: dict[str, Convention] = {
    "yolox": {"resize": "letterbox-top-left", "model_color": "bgr", "scale": 1},
    "detr": _STRETCHED | _IMAGENET,
    "detr-focal": _STRETCHED | _IMAGENET,
    "rtdetr": _STRETCHED,
    "ssd": _STRETCHED,
    "rcnn": _STRETCHED,
    "rcnn-stage1": _PADDED_WITH_THE_MEAN | _IMAGENET,
    "effdet": _PADDED_WITH_THE_MEAN | _IMAGENET,
    "centernet": {
        "model_color": "bgr",
        "mean": (0.408, 0.447, 0.470),
        "std": (0.289, 0.274, 0.278),
        "pad_value": 0,
    },
}

_FROM_MINUS_ONE_TO_ONE = {"scale": 1 / 127.5, "mean": 1}
_NVIDIA_GRID = 38
_RAW_SSD_HEADS = 12


def convention_of(decode_type: str, takes_sizes: bool) -> Convention:
    """`takes_sizes` is for a second input, which D-FINE and RT-DETR have and RF-DETR has not."""
    if decode_type == "detr-focal" and takes_sizes:
        return _BY_TYPE["rtdetr"]
    return _BY_TYPE.get(decode_type, _YOLO)


def ssd_values(recipe: str | None, output_shapes: Callable[[], list[Shape]]) -> Convention:
    """SSD's makers each normalize in their own way, and its outputs tell whose it is."""
    shapes = output_shapes()
    is_whole_torchvision_model = len(shapes) == 3
    if is_whole_torchvision_model:
        return {}  # it maps 0..1 to -1..1 itself
    is_raw = len(shapes) == _RAW_SSD_HEADS
    has_nvidia_grid = any(shape.count(_NVIDIA_GRID) >= 2 for shape in shapes)
    if recipe == "nvidia" or (not recipe and is_raw and has_nvidia_grid):
        return _IMAGENET
    is_tflite_post_process = len(shapes) == 4
    if recipe or is_raw or is_tflite_post_process:
        return _FROM_MINUS_ONE_TO_ONE
    raise ValueError(
        "the file does not say which values this SSD takes: give its `scale`, `mean` and `std`"
    )
