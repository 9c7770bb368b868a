"""Codecs for the bytes around an object detector. Each part loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import boxdecode, export, geometry, idx, tfrecord
    from . import drawing as drawing
    from . import yolo as yolo
    from .boxdecode import BoxDecoder, nms
    from .datasets import convert, inspect
    from .detections import Box, DetectionBatch, Detections
    from .errors import FormatError
    from .geometry import Placement
    from .wire import (
        count_frames,
        decode,
        decode_batch,
        encode,
        read_payload,
        read_recording,
        unpack,
    )

__version__ = "0.1.0"
__all__ = [
    "Box",
    "BoxDecoder",
    "DetectionBatch",
    "Detections",
    "FormatError",
    "Placement",
    "boxdecode",
    "convert",
    "count_frames",
    "decode",
    "decode_batch",
    "encode",
    "export",
    "geometry",
    "idx",
    "inspect",
    "nms",
    "read_payload",
    "read_recording",
    "tfrecord",
    "unpack",
]

_WITH_EXTRAS = ("drawing", "yolo")  # not in __all__, so that `import *` works without them
_NAMES_BY_MODULE = {
    "boxdecode": "BoxDecoder nms",
    "datasets": "convert inspect",
    "detections": "Box DetectionBatch Detections",
    "errors": "FormatError",
    "geometry": "Placement",
    "wire": "count_frames decode decode_batch encode read_payload read_recording unpack",
}

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name

    def __getattr__(name: str) -> object:
        if name not in (*__all__, *_WITH_EXTRAS):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = next((key for key, names in _NAMES_BY_MODULE.items() if name in names.split()), None)
        module = import_module(f".{home or name}", __name__)
        globals()[name] = getattr(module, name) if home else module
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, *_WITH_EXTRAS]
