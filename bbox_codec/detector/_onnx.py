"""ONNX files, run by ONNX Runtime."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import FormatError, needs_extra
from ._model import Array, Port, Provider, one_line, silenced

_ONLY_FATAL_LOGS = 4
_NUMPY_NAMES = {"float": "float32", "double": "float64"}
_PREAMBLE = re.compile(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .*? failed:)?")


class OnnxModel:
    def __init__(self, path: str, threads: int | None, providers: Sequence[Provider]) -> None:
        with needs_extra("onnx"), silenced():
            import onnxruntime

        _check_providers(providers, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL_LOGS  # any error is raised as well
        options.intra_op_num_threads = threads or 0
        chosen = list(providers) or ["CPUExecutionProvider"]
        try:
            with silenced():
                session = onnxruntime.InferenceSession(path, options, chosen, enable_fallback=False)
        except Exception as error:  # its errors share no narrower class
            raise FormatError(f"expected an ONNX model, but {_reported(error)}") from None
        # It would quietly use the processor for a provider whose libraries are missing.
        _check_providers(providers, session.get_providers())
        self._session = session
        self.inputs = list(map(_port, session.get_inputs()))
        self.outputs = list(map(_port, session.get_outputs()))
        self.metadata: Mapping[str, object] = session.get_modelmeta().custom_metadata_map
        self._input_names = [port.name for port in self.inputs]
        self._output_names = [port.name for port in self.outputs]

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        feed = dict(zip(self._input_names, inputs))
        try:
            outputs: list[Array] = self._session.run(self._output_names, feed)
        except Exception as error:
            raise FormatError(f"expected the model to run, but {_reported(error)}") from None
        return outputs


def _check_providers(providers: Sequence[Provider], available: list[str]) -> None:
    for provider in providers:
        name = provider if isinstance(provider, str) else provider[0]
        if name not in available:
            raise ValueError(
                f"expected `providers` that work here ({', '.join(available)}), found {name!r}"
            )


def _reported(error: Exception) -> str:
    return f"ONNX Runtime reports: {_PREAMBLE.sub('', one_line(error)).strip()}"


def _port(argument: Any) -> Port:
    element = argument.type.removeprefix("tensor(").removesuffix(")")
    if not re.fullmatch(r"float|float16|double|bool|u?int(8|16|32|64)", element):
        raise FormatError(
            f"expected tensors of numbers, found {argument.type} in {argument.name!r}"
        )
    shape = [side if isinstance(side, int) and side > 0 else None for side in argument.shape]
    return Port(argument.name, tuple(shape), np.dtype(_NUMPY_NAMES.get(element, element)))
