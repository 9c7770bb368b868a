"""A detector's raw heads to detections. docs/heads.md lists the types, layouts and options."""

from ._archive import read_archive
from ._decoder import BoxDecoder
from ._files import infer_model_size, read_heads
from ._nms import nms
from .families import DECODE_TYPES

__all__ = ["DECODE_TYPES", "BoxDecoder", "infer_model_size", "nms", "read_archive", "read_heads"]
