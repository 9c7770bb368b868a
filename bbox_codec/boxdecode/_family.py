"""What a family of models tells the decoder: where values lie, what they mean, and what to keep."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from ..geometry import Floats, Resize
from ._layout import Head, Layout
from ._matching import USUAL_STRIDES
from ._options import Options
from ._policy import BEST_CLASS_WITH_NMS, Policy
from ._survivors import Survivors, Unit

# "sigmoid" and "softmax" are for logits, though the graph may have applied them already.
Scoring = Literal["probability", "sigmoid", "softmax"]
Decoding = Callable[[Survivors], Floats]


class Maths(NamedTuple):
    """From a survivor's values to model pixels."""

    boxes: Decoding  # to planes of corners; for a rotated type, of cx, cy, w, h and radians
    keypoints: Decoding | None = None  # to (points, 3, survivors)
    scoring: Scoring = "sigmoid"
    units: tuple[Unit, ...] = ("cells",)  # that the box role can have
    box_format: Literal["cxcywh", "xyxy"] | None = None  # if the graph has decoded the boxes


class Match(NamedTuple):
    layout: Layout
    maths: Maths
    policy: Policy = BEST_CLASS_WITH_NMS


class Family(NamedTuple):
    """What makes a decode type. `matches` is told the channel order to try."""

    matches: Callable[[list[Head], Options, str], Iterable[Match]]
    expected: Callable[[Options], str]
    resize: Resize = "letterbox"
    finest_stride: int = USUAL_STRIDES[0]
    has_grids: bool = True  # whose shapes follow from `model_size` and `strides`
