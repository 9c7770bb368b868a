"""Training samples for detectors, and YOLO label files. See docs/training.md and docs/yolo.md."""

from ..errors import needs_extra

with needs_extra("images"):
    from ..datasets import Problem
    from ..datasets.formats.yolo.files import read_labels, read_names, write_labels
    from ..pictures.files import read_picture
    from . import steps
    from ._augment import Augment
    from ._collate import collate
    from ._dataset import Dataset
    from ._trainer import ultralytics_trainer

__all__ = [
    "Augment",
    "Dataset",
    "Problem",
    "collate",
    "read_labels",
    "read_names",
    "read_picture",
    "steps",
    "ultralytics_trainer",
    "write_labels",
]
