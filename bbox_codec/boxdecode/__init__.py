"""A detector's raw heads to detections. docs/heads.md lists the types, layouts and options."""

from ._archive import is_settings_file as is_settings_file
from ._archive import read_archive
from ._decoder import BoxDecoder
from ._files import read_heads
from ._members import looks_like_tar as looks_like_tar
from ._model_size import infer_model_size
from ._nms import nms
from ._outputs import Outputs, is_batch
from .families import DECODE_TYPES

__all__ = [
    "DECODE_TYPES",
    "BoxDecoder",
    "Outputs",
    "infer_model_size",
    "is_batch",
    "nms",
    "read_archive",
    "read_heads",
]
