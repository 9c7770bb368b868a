"""The records that pass between the parts of the reference. Sizes are (width, height)."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

# Each role's tensors, finest level first. They have a batch axis of 1, and channels come first.
Heads = dict[str, list[np.ndarray]]


@dataclass(frozen=True)
class Model:
    """Facts about a trained model. What is None is the family's default."""

    decode_type: str
    size: tuple[int, int]
    num_classes: int = 5
    strides: tuple[int, ...] | None = None
    anchors: list[list[tuple[float, float]]] | None = None
    num_keypoints: int = 17
    point_depth: int = 3  # 2 for keypoints without visibility
    angle: str | None = None
    crowded: bool = True  # whether several neighbouring cells report each object

    @property
    def task(self):
        suffix = self.decode_type.rpartition("-")[2]
        return suffix if suffix in ("seg", "pose", "obb") else "detect"

    @property
    def family(self):
        return self.decode_type.removesuffix(f"-{self.task}")

    def grid(self, stride):
        """The rows and columns of one level."""
        width, height = self.size
        return height // stride, width // stride


@dataclass(frozen=True)
class Request:
    """What a caller asks for. The names and defaults are those of the product's options."""

    source_size: tuple[int, int]
    score_threshold: float = 0.25
    iou_threshold: float | None = None
    top_k: int | None = 300
    classes: list[int] | None = None
    agnostic: bool = False
    multi_label: bool = False
    resize: str | None = None
    placement: tuple | None = None
    coords: str | None = None  # for the product only, since a `Layout` knows its own units


@dataclass
class Cells:
    """Every cell, anchor or query of a frame, decoded to model pixels. Earlier rows win ties."""

    xyxy: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n, classes)
    level: np.ndarray | None = None  # (n,)
    anchor: np.ndarray | None = None  # (n,)
    keypoints: np.ndarray | None = None  # (n, points, 3)
    obb: np.ndarray | None = None  # (n, 5)
    coefficients: np.ndarray | None = None  # (n, 32)

    def __post_init__(self):
        if self.level is None:
            self.level = np.zeros(len(self.xyxy), int)
        if self.anchor is None:
            self.anchor = np.zeros(len(self.xyxy), int)


@dataclass(frozen=True)
class Policy:
    """How a family chooses among its cells."""

    every_class: bool = False  # or else only each cell's best
    default_iou: float | None = None
    best_class_on_request: bool = False  # an iou_threshold below 1 turns every_class off
    has_had_nms: bool = False  # so that no option runs a second one
    clips_first: bool = False
    limit_per_level: int | None = None
    smallest_side: float | None = None
    nms_per_level: bool = False


@dataclass(frozen=True)
class Layout:
    """One form in which some decode types give their outputs."""

    name: str
    decode_types: list[str]
    make: Callable[[np.random.Generator, Model], Heads]
    read: Callable[[Heads, Model], Cells]
    policy: Policy
    resize: str = "letterbox"
    joinable: bool = False  # a level's heads may also come as one tensor
    fits_8_bits: bool = True  # not so where one tensor holds both pixels and scores
    is_rigid: bool = False  # its outputs come in one order, each with one arrangement of axes
    needs_class_count: bool = False  # or else the shapes fit another layout
    options: dict = field(default_factory=dict)  # what a user of this layout would set
