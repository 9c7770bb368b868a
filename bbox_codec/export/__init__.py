"""Detections as text: a table, JSON lines, CSV, or COCO results."""

from .._choices import TextFormat
from .._io import read_names
from ._numbering import Results
from ._write import format_of, write

__all__ = ["COCO_CATEGORY_IDS", "Results", "TextFormat", "format_of", "read_names", "write"]

# Models number COCO's 80 classes from 0, while its annotations use these ids.
COCO_CATEGORY_IDS = tuple(sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}))
