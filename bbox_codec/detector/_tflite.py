"""TFLite files, run by LiteRT."""

import ctypes
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import FormatError, needs_extra
from ._metadata import appended_metadata
from ._model import Array, Port, Provider, one_line, silenced

_POST_PROCESS = "TFLite_Detection_PostProcess"


class TfliteModel:
    def __init__(self, path: str, threads: int | None, providers: Sequence[Provider]) -> None:
        with needs_extra("tflite"), silenced():
            from ai_edge_litert import interpreter as litert

        delegates = [_delegate(litert, provider) for provider in providers]
        try:
            with silenced():
                interpreter = litert.Interpreter(
                    path, experimental_delegates=delegates, num_threads=threads
                )
                inputs = interpreter.get_input_details()
                self.inputs = list(map(_port, inputs))
                self._is_allocated = all(None not in port.shape for port in self.inputs)
                if self._is_allocated:  # until then, some outputs have no shapes
                    interpreter.allocate_tensors()
                outputs = _in_their_usual_order(interpreter.get_output_details())
        except (ValueError, RuntimeError) as error:
            raise FormatError(f"expected a TFLite model, but {_reported(error)}") from None
        self.outputs = list(map(_port, outputs))
        self.metadata: Mapping[str, object] = appended_metadata(path)
        self._interpreter = interpreter
        self._input_indices = [details["index"] for details in inputs]
        self._output_indices = [details["index"] for details in outputs]
        self._lock = threading.Lock()  # an interpreter has one set of tensors

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        interpreter = self._interpreter
        try:
            with self._lock:
                if not self._is_allocated:
                    self._allocate_for(inputs)
                for index, array in zip(self._input_indices, inputs):
                    interpreter.set_tensor(index, array)
                interpreter.invoke()
                return [interpreter.get_tensor(index) for index in self._output_indices]
        except (ValueError, RuntimeError) as error:
            raise FormatError(f"expected the model to run, but {_reported(error)}") from None

    def _allocate_for(self, inputs: Sequence[Array]) -> None:
        with silenced():
            for index, array in zip(self._input_indices, inputs):
                self._interpreter.resize_tensor_input(index, array.shape)
            self._interpreter.allocate_tensors()
        self._is_allocated = True


def _delegate(litert: Any, provider: Provider) -> Any:
    library, options = (provider, {}) if isinstance(provider, str) else provider
    try:
        # Loading it first keeps LiteRT from printing a traceback for a half-made delegate.
        ctypes.CDLL(library)
        return litert.load_delegate(library, dict(options))
    except (OSError, ValueError, AttributeError) as error:
        raise ValueError(
            f"expected LiteRT's `providers` to be delegate libraries, but {one_line(error)}"
        ) from None


def _reported(error: Exception) -> str:
    return f"LiteRT reports: {one_line(error)}"


def _in_their_usual_order(outputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """SSD's classes and scores have one shape and type, so only their order tells them apart."""
    if all(details["name"].startswith(_POST_PROCESS) for details in outputs):
        return sorted(outputs, key=lambda details: details["name"])
    return outputs


def _port(details: dict[str, Any]) -> Port:
    shape = tuple(side if side > 0 else None for side in details["shape_signature"].tolist())
    scale, zero_point = details["quantization"]
    dtype = np.dtype(details["dtype"])
    is_quantized = scale and dtype.kind != "f"
    return Port(details["name"], shape, dtype, (scale, zero_point) if is_quantized else None)
