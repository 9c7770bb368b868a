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

_CONFIG = re.compile(r"(\d+_)?boxdecode[^/]*\.json")
_MANIFEST = re.compile(r"[^.].*_mpk\.json")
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
    """The settings in a model's .tar.gz or unpacked folder, after verifying the whole archive.

    The keys are `from_archive`'s arguments, and `frame_size` for the length of the model's
    payloads. Settings that the archive does not give are left out.
    """
    where = source if isinstance(source, (str, os.PathLike)) else None
    files = read_members(source, is_settings_file)
    if not files:
        raise FormatError("expected a *_mpk.json or a boxdecoder.json, found neither", file=where)
    settings: dict[str, Any] = {}
    for pattern, read in (_MANIFEST, _from_manifest), (_CONFIG, _from_config):
        if names := [name for name in files if pattern.fullmatch(os.path.basename(name))]:
            name = min(names, key=_precedence)
            try:
                found = {
                    key: value for key, value in read(json.loads(files[name])).items() if value
                }
                settings |= {key: _checked(key, value) for key, value in found.items()}
            except (
                ValueError,
                TypeError,
                LookupError,
                AttributeError,
                ArithmeticError,
                RecursionError,
            ) as error:
                problem = f"expected model settings in {name}, but {_cause(error)}"
                raise FormatError(problem, file=where) from None
    return settings


def decoder_options(packaged: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """`BoxDecoder`'s arguments, from an archive's settings and those that the caller gave."""
    # The class count can be a placeholder, so the heads' shapes outrank it.
    options = {
        key: value for key, value in packaged.items() if key not in ("num_classes", "frame_size")
    }
    for key, value in overrides.items():
        if value is not None and not (isinstance(value, (str, Real)) and not value):
            options[key] = value
    size = options.pop("original_width", 0), options.pop("original_height", 0)
    if all(size):
        options.setdefault("source_size", size)
    elif overrides["original_width"] or overrides["original_height"]:
        raise ValueError(
            "the archive has no source size: pass both original_width and original_height"
        )
    for required in "decode_type", "model_size":
        if required not in options:
            raise ValueError(f"the archive does not give {required}, so pass it")
    return options


def is_settings_file(name: str) -> bool:
    return bool(_CONFIG.fullmatch(name) or _MANIFEST.fullmatch(name))


def _precedence(path: str) -> tuple[bool, bool, str]:
    name = os.path.basename(path)
    return name != "0_boxdecoder.json", name != "boxdecoder.json", path


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return (
        "it is nested too deeply" if isinstance(error, RecursionError) else f"found this: {error}"
    )


def _checked(key: str, value: Any) -> Any:
    if key == "decode_type":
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


def _from_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    plugins = manifest["plugins"]
    shapes = plugins[0].get("config_params", {}).get("params", {}).get("input_shapes")
    pairs, order = {}, None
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
