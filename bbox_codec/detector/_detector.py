"""Detector: the call that users make."""

import operator
import os
import threading
from collections.abc import Sequence
from typing import Any

from .._choices import FrameColor, YuvMatrix, YuvRange
from .._io import Path, note_inputs
from ..boxdecode import BoxDecoder, Outputs
from ..detections import Detections
from ..errors import FormatError, needs_extra
from ..pictures.colors import Frame, size_of
from ..pictures.preprocessor import Preprocessor
from ._model import Array, Model, Provider
from ._onnx import OnnxModel
from ._stages import check_names, stages_of
from ._tflite import TfliteModel

_TFLITE_MAGIC = b"TFL3"  # after the four bytes that start any flatbuffer
_OTHER_FORMATS = {
    ".pt": "a PyTorch checkpoint",
    ".pth": "a PyTorch checkpoint",
    ".engine": "a TensorRT engine",
    ".pb": "a TensorFlow graph",
    ".xml": "an OpenVINO model",
}


class Detector:
    """Runs an ONNX or TFLite model on frames, between a `Preprocessor` and a `BoxDecoder`.

    The input's size, layout and quantization come from the file, and the type, task, names and
    keypoints from its metadata. Several threads may share a detector. A pickle holds the file's
    path, and not its content.

    Args:
        path: the model. ONNX needs the `onnx` extra, and TFLite the `tflite` extra.
        threads: how many the runtime may use for one frame; by default, its own choice.
        providers: ONNX Runtime's execution providers, or the libraries of LiteRT's delegates.
            Each is a name, or a name and its options. By default the processor does the work.
        **options: those of either stage, which outrank the file. `channels` and `quantization` are
            the decoder's, and `input_channels` and `input_quantization` the preprocessor's.

    Attributes:
        path: the model's file.
        preprocessor: the first stage.
        decoder: the last stage, whose options may be changed between calls.

    Raises:
        FormatError: if the file is not a model that finds objects in one picture.
        ModuleNotFoundError: if its runtime is not installed.
        TypeError: for an unknown option, or one of a wrong type.
        ValueError: if an option is wrong, or is needed because the file does not say.
    """

    preprocessor: Preprocessor
    decoder: BoxDecoder

    def __init__(
        self,
        path: Path,
        *,
        threads: int | None = None,
        providers: str | Sequence[Provider] | None = None,
        **options: object,
    ) -> None:
        check_names(options)
        if threads is not None and not 1 <= operator.index(threads) <= 4096:
            raise ValueError(f"expected `threads` from 1 to 4096, found {threads}")
        self.path = os.fspath(path)
        self._absolute_path = os.path.abspath(self.path)
        self._threads = threads
        self._providers = [providers] if isinstance(providers, str) else list(providers or ())
        try:
            self._load(self.path)
            self._inputs, self.preprocessor, self.decoder = stages_of(self._model, options)
        except FormatError as error:
            raise error.within(self.path) from None

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key not in ("_model", "_kept")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._load(self._absolute_path)

    def __repr__(self) -> str:
        return f"<Detector {self.path!r}: {self.preprocessor}, {self.decoder}>"

    def __call__(
        self,
        frame: Frame | Path,
        color: FrameColor | None = None,
        *,
        yuv_matrix: YuvMatrix | None = None,
        yuv_range: YuvRange | None = None,
    ) -> Detections:
        """Finds the objects in one frame.

        Args:
            frame: pixels as `Preprocessor` takes them, or the path of a picture, which needs the
                `images` extra and OpenCV.
            color: what pixels hold: "bgr", "rgb", "gray", "nv12" or "i420". A path needs none.
            yuv_matrix: for this frame, in place of the preprocessor's.
            yuv_range: likewise.

        Returns:
            The detections in the frame's pixels, best first, with their names if those are known.

        Raises:
            FormatError: if the picture is damaged, or the model's outputs do not fit its type.
            TypeError: if the frame is not uint8, or has no `color`.
            ValueError: if its shape does not fit `color`.
        """
        if isinstance(frame, str | os.PathLike):
            frame, color = _read_picture(frame), "bgr"
        if color is None:
            raise TypeError("pixels need their `color`: 'bgr' from OpenCV, or 'rgb' from Pillow")
        preprocessor = self.preprocessor
        out = self._input_for(preprocessor)
        _, placement = preprocessor(frame, color, out, yuv_matrix=yuv_matrix, yuv_range=yuv_range)
        try:
            outputs = self._model.run(self._inputs.around(out))
            return self.decoder(self._as_heads(outputs), *size_of(frame, color), placement)
        except FormatError as error:
            raise error.within(self.path) from None

    def _load(self, path: str) -> None:
        self._model = _open_model(path, self._threads, self._providers)
        self._kept = threading.local()

    def _input_for(self, preprocessor: Preprocessor) -> Array:
        """Each thread keeps its own, since a new array's pages would fault on every frame."""
        kept = self._kept
        if getattr(kept, "preprocessor", None) is not preprocessor:
            kept.pixels = preprocessor.empty()
            kept.preprocessor = preprocessor
        pixels: Array = kept.pixels
        return pixels

    def _as_heads(self, outputs: list[Array]) -> Outputs:
        """Names such as "labels" help the decoder, but quantization goes by position."""
        if len(outputs) == 1 or self.decoder.quantization:
            return outputs
        by_name = {port.name: output for port, output in zip(self._model.outputs, outputs)}
        return by_name if len(by_name) == len(outputs) else outputs


def _open_model(path: str, threads: int | None, providers: Sequence[Provider]) -> Model:
    note_inputs([path])
    with open(path, "rb") as file:
        start = file.read(64)
    suffix = os.path.splitext(path)[1].lower()
    if not start:
        raise FormatError("expected a model, found an empty file")
    if start.startswith(b"version https://git-lfs"):
        raise FormatError("expected a model, found a Git LFS pointer to one: run git lfs pull")
    if start[4:8] == _TFLITE_MAGIC:
        return TfliteModel(path, threads, providers)
    if suffix in (".onnx", ".ort"):
        return OnnxModel(path, threads, providers)
    if suffix == ".tflite":
        raise FormatError(f"expected a TFLite model, marked TFL3, found {start[4:8]!r}", byte=4)
    found = _OTHER_FORMATS.get(suffix, "another kind of file")
    raise FormatError(f"expected an .onnx or .tflite model, found {found}: export it to either")


def _read_picture(path: Path) -> Any:
    with needs_extra("images"):
        from ..pictures.files import decode

    return decode(path)[0]
