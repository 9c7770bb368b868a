"""Makes a model's two stages from its file and the user's options, which outrank the file."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..boxdecode import BoxDecoder
from ..errors import FormatError
from ..pictures.preprocessor import Preprocessor
from ._conventions import convention_of, ssd_values
from ._identify import check_task, decode_type_of
from ._inputs import Inputs, read_inputs
from ._metadata import Metadata, read_metadata
from ._model import Model, Port, Shape

Options = Mapping[str, Any]

_DECODER_OPTIONS = {field.name for field in fields(BoxDecoder)}
# Both stages have these two. Under their plain names they are the decoder's.
_RENAMED = {"channels": "input_channels", "quantization": "input_quantization"}
_PREPROCESSOR_OPTIONS = {_RENAMED.get(f.name, f.name): f.name for f in fields(Preprocessor)}
_VALUE_OPTIONS = {"scale", "mean", "std", "quantization"}
_PLAIN_BYTES = {"scale": 1, "mean": 0, "std": 1, "quantization": None}


class Stages(NamedTuple):
    inputs: Inputs
    preprocessor: Preprocessor
    decoder: BoxDecoder


def check_names(options: Options) -> None:
    known = sorted({*_DECODER_OPTIONS, *_PREPROCESSOR_OPTIONS, "threads", "providers"})
    for name in sorted(options.keys() - known):
        usual = {"conf": ["score_threshold"], "imgsz": ["model_size"], "iou": ["iou_threshold"]}
        close = usual.get(name) or difflib.get_close_matches(name, known, 1)
        advice = f"did you mean `{close[0]}`?" if close else f"it has {', '.join(known)}"
        raise TypeError(f"Detector has no option {name!r}: {advice}")


def stages_of(model: Model, options: Options) -> Stages:
    metadata = read_metadata(model.metadata)
    declared_shapes = [port.shape for port in model.outputs]
    check_task(metadata, declared_shapes)
    inputs = read_inputs(
        model.inputs, options.get("model_size"), metadata.model_size, options.get("input_channels")
    )

    @cache
    def output_shapes() -> list[Shape]:
        if all(shape and None not in shape for shape in declared_shapes):
            return declared_shapes
        return [output.shape for output in model.run(inputs.blank())]

    decode_type = options.get("decode_type") or decode_type_of(metadata, inputs.size, output_shapes)
    decoder = _decoder(model, metadata, {**options, "decode_type": decode_type}, inputs)
    preprocessor = _preprocessor(inputs, decoder, options, output_shapes)
    decoder.resize = preprocessor.resize  # for whoever calls the decoder without a placement
    return Stages(inputs, preprocessor, decoder)


def _decoder(model: Model, metadata: Metadata, options: Options, inputs: Inputs) -> BoxDecoder:
    settings: dict[str, Any] = {}
    if metadata.names:
        settings["names"] = metadata.names
        settings["num_classes"] = max(metadata.names) + 1
    if metadata.num_keypoints:
        settings["num_keypoints"] = metadata.num_keypoints
    if any(port.quantization for port in model.outputs):
        settings["quantization"] = [port.quantization for port in model.outputs]
    settings |= {name: value for name, value in options.items() if name in _DECODER_OPTIONS}
    settings["model_size"] = inputs.size
    return BoxDecoder(**settings)


def _preprocessor(
    inputs: Inputs, decoder: BoxDecoder, options: Options, output_shapes: Callable[[], list[Shape]]
) -> Preprocessor:
    port = inputs.picture
    given = {
        name: options[our_name]
        for our_name, name in _PREPROCESSOR_OPTIONS.items()
        if options.get(our_name) is not None
    }
    if port.dtype.itemsize > (4 if port.dtype.kind == "f" else 2) or port.dtype.kind == "b":
        raise FormatError(
            f"expected an input of float32, float16 or 8- or 16-bit integers, found {port.dtype}"
        )
    settings = dict(convention_of(decoder.decode_type, inputs.takes_sizes))
    settings |= {"dtype": port.dtype, "quantization": port.quantization}
    if inputs.depth == 1:
        settings["model_color"] = "gray"
    settings |= _values(port, decoder, given, output_shapes)
    settings |= given | {"model_size": inputs.size, "channels": inputs.channels}
    try:
        preprocessor = Preprocessor(**settings)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("`quantization`", "`input_quantization`")) from None
    if preprocessor.dtype != port.dtype:
        raise ValueError(f"this model takes only {port.dtype}, but `dtype` is {preprocessor.dtype}")
    if (preprocessor.model_color == "gray") != (inputs.depth == 1) and None not in port.shape[-3:]:
        raise ValueError(
            f"this model's input has a depth of {inputs.depth}, "
            f"but `model_color` is {preprocessor.model_color!r}"
        )
    return preprocessor


def _values(
    port: Port, decoder: BoxDecoder, given: Options, output_shapes: Callable[[], list[Shape]]
) -> Options:
    """The range of the input, where the family alone does not settle it."""
    is_left_to_us = not given.keys() & _VALUE_OPTIONS
    # TensorFlow's detectors take bytes, whatever range their file then gives them.
    takes_bytes = not port.quantization or decoder.decode_type in ("ssd", "effdet")
    if is_left_to_us and port.dtype == np.uint8 and takes_bytes:
        return _PLAIN_BYTES
    if is_left_to_us and port.dtype.kind != "f" and not port.quantization:
        raise ValueError(
            f"the file does not say how its {port.dtype} input is quantized: "
            "give `input_quantization`"
        )
    if decoder.decode_type == "ssd" and "scale" not in given:
        return ssd_values(decoder.recipe, output_shapes)
    return {}
