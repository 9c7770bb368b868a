"""An ONNX or TFLite file between a `Preprocessor` and a `BoxDecoder`. See docs/frames.md.

`bbox_codec.detector.video` reads and writes videos, and needs the `video` extra.
"""

from ._detector import Detector

__all__ = ["Detector"]
