"""Results: one frame's detections, and many frames' detections in flat arrays."""

from ._batch import DetectionBatch
from ._frame import Detections, Rows, adopt, mask_crops
from ._table import EXTRAS, Box, Names, names_by_id

__all__ = [
    "EXTRAS",
    "Box",
    "DetectionBatch",
    "Detections",
    "Names",
    "Rows",
    "adopt",
    "mask_crops",
    "names_by_id",
]
