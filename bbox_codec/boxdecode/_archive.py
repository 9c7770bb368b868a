"""Decoder settings from the vendor's model archives."""

import json
import os
import re
from numbers import Real
from typing import Any

from .._io import Source
from ..errors import FormatError
from ._members import read_members
from ._options import checked_count, checked_option
from .families import canonical

_CONFIG = re.compile(r"(\d+_)?boxdecode[^/]*\.json")
_MANIFEST = re.compile(r"[^.].*_mpk\.json")
_PREPROC = re.compile(r"(\d+_)?preproc\.json")
# What JSON of a wrong structure makes the readers below raise.
_BAD_SETTINGS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
_SETTINGS = {
    "decode_type": "decode_type",
    "detection_threshold": "score_threshold",
    "nms_iou_threshold": "iou_threshold",
    "topk": "top_k",
    "num_classes": "num_classes",
    "original_width": "original_width",
    "original_height": "original_height",
}


def read_archive(source: Source) -> dict[str, Any]:
    """Reads the settings that the vendor packaged with a model, and verifies the whole archive.

    Args:
        source: the model's .tar.gz, or its unpacked folder.

    Returns:
        The settings that it gives. The keys are `from_archive`'s arguments, `frame_size` for the
        length of the model's payloads, and `padding_type` for a letterbox that we do not know.

    Raises:
        FormatError: if the archive is damaged, or has no settings.
    """
    where = source if isinstance(source, (str, os.PathLike)) else None
    files = read_members(source, lambda name: is_settings_file(name) or _PREPROC.fullmatch(name))
    if not any(is_settings_file(os.path.basename(name)) for name in files):
        raise FormatError("expected a *_mpk.json or a boxdecoder.json, found neither", file=where)
    settings: dict[str, Any] = {}
    readers = (_MANIFEST, _from_manifest), (_PREPROC, _from_preproc), (_CONFIG, _from_config)
    for pattern, read in readers:
        names = [name for name in files if pattern.fullmatch(os.path.basename(name))]
        if not names:
            continue
        name = min(names, key=_precedence)
        try:
            found = read(json.loads(files[name]))
            settings |= {key: _checked(key, value) for key, value in found.items() if value}
        except _BAD_SETTINGS as error:
            problem = f"expected model settings in {name}, but {_cause(error)}"
            raise FormatError(problem, file=where) from None
    return settings


def decoder_options(packaged: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """`BoxDecoder`'s arguments, from an archive's settings and those that the caller gave."""
    given = {key: value for key, value in overrides.items() if _is_given(value)}
    options = packaged | given
    if "num_classes" not in given:  # it can be a placeholder, so the heads' shapes outrank it
        options.pop("num_classes", None)
    options.pop("frame_size", None)
    size = options.pop("original_width", 0), options.pop("original_height", 0)
    if all(size):
        options.setdefault("source_size", size)
    elif "original_width" in given or "original_height" in given:
        raise ValueError(
            "the archive has no source size: pass both original_width and original_height"
        )
    for required in "decode_type", "model_size":
        if required not in options:
            raise ValueError(f"the archive does not give `{required}`, so pass it")
    padding_type = options.pop("padding_type", None)
    if padding_type and "resize" not in given:
        raise ValueError(f"the archive's letterbox pads as {padding_type}, so pass `resize`")
    options.setdefault("resize", "letterbox")  # the board centres the picture for every type
    if "detr" in canonical(options["decode_type"]) and "iou_threshold" not in given:
        options.pop("iou_threshold", None)  # the board runs no NMS for these
    return options


def _is_given(value: Any) -> bool:
    is_blank = isinstance(value, (str, Real)) and not value
    return value is not None and not is_blank


def is_settings_file(name: str) -> bool:
    return bool(_CONFIG.fullmatch(name) or _MANIFEST.fullmatch(name))


def _precedence(path: str) -> tuple[bool, bool, str]:
    name = os.path.basename(path)
    return name != "0_boxdecoder.json", name != "boxdecoder.json", path


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return f"found this: {error}"


def _checked(key: str, value: Any) -> Any:
    if key in ("decode_type", "padding_type"):
        return value.strip()
    if key in ("original_width", "original_height", "frame_size"):
        return checked_count(value)
    return checked_option(key, value)


def _from_config(config: dict[str, Any]) -> dict[str, Any]:
    settings = {ours: config.get(theirs) for theirs, ours in _SETTINGS.items()}
    model_size = config.get("model_width"), config.get("model_height")
    pairs = zip(config.get("dq_scale") or (), config.get("dq_zp") or (), strict=True)
    labels = config.get("labels")
    return settings | {
        "model_size": any(model_size) and model_size,
        "quantization": [_multiplying(*pair) for pair in pairs],
        "names": isinstance(labels, list) and list(map(str, labels)),
        "frame_size": config.get("buffers", {}).get("output", {}).get("size"),
    }


def _from_preproc(config: dict[str, Any]) -> dict[str, Any]:
    if not config.get("aspect_ratio", True):
        return {"resize": "stretch"}
    padding_type = config.get("padding_type", "CENTER")
    known = {"CENTER": {}, "TOPLEFT": {"resize": "letterbox-top-left"}}
    return known.get(padding_type.upper().replace("_", ""), {"padding_type": padding_type})


def _from_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    plugins = manifest["plugins"]
    shapes = plugins[0].get("config_params", {}).get("params", {}).get("input_shapes")
    pairs = {}
    order = None
    for plugin in plugins:
        config = plugin.get("config_params", {})
        if config.get("kernel") == "dequantization_transform":
            (pair,) = config["params"]["channel_params"]
            pairs[plugin["output_nodes"][0]["name"]] = _multiplying(*pair)
        elif config.get("kernel") == "pass_through":
            order = [node["name"] for node in plugin["input_nodes"]]
    return {
        "model_size": shapes and (shapes[0][-2], shapes[0][-3]),
        "quantization": pairs and [pairs.get(name) for name in order or pairs],
    }


def _multiplying(scale: float, zero_point: int) -> tuple[float, int] | None:
    """The vendor divides by its scale, where ONNX and we multiply."""
    return (1 / scale, zero_point) if scale else None
