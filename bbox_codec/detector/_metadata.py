"""What Ultralytics and YOLOv5 write into a model's file. It is parsed, and never evaluated."""

import ast
import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..errors import FormatError
from ..geometry import Size
from ..geometry.sizes import checked_size

# Room for ten thousand long class names. Python's parser needs some 300 times a literal's size.
MAX_SIZE = 2**19
_MEMBERS = ("metadata.json", "temp_meta.txt", "meta.txt")
_PARSING_ERRORS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Metadata(NamedTuple):
    """Each is None where the file does not say."""

    description: str | None = None
    task: str | None = None
    head: str | None = None
    names: dict[int, str] | None = None
    model_size: Size | None = None
    num_keypoints: int | None = None
    end_to_end: bool | None = None
    has_nms: bool | None = None


def appended_metadata(path: str) -> Mapping[str, object]:
    """The entries in a zip archive at the end of a TFLite file. Other tools' archives have none."""
    if not zipfile.is_zipfile(path):
        return {}
    try:
        with zipfile.ZipFile(path) as archive:
            name = next((name for name in _MEMBERS if name in archive.namelist()), None)
            if name is None:
                return {}
            with archive.open(name) as member:
                data = member.read(MAX_SIZE + 1)
    except _ARCHIVE_ERRORS as error:
        raise FormatError(f"expected a readable archive of metadata, found: {error}") from None
    text = data.decode(errors="replace")
    _check_size(name, len(data))
    try:
        return dict(_parsed(text))
    except _PARSING_ERRORS:
        raise FormatError(f"expected a dict in the metadata {name}, found {text[:40]!r}") from None


def read_metadata(entries: Mapping[str, object]) -> Metadata:
    """The entries that matter here, checked. ONNX gives each one as text."""

    def entry(key: str, expected: str, convert: Callable[[Any], Any]) -> Any:
        value = entries.get(key)
        if value is None:
            return None
        is_text = isinstance(value, str)
        _check_size(key, len(str(value)) if is_text else 0)
        try:
            return convert(_parsed(str(value)) if is_text and convert is not str else value)
        except (*_PARSING_ERRORS, AttributeError, OverflowError):
            found = repr(value)[:40]
            raise FormatError(f"expected {expected} as the metadata {key}, found {found}") from None

    return Metadata(
        description=entry("description", "text", str),
        task=entry("task", "text", str),
        head=entry("head", "text", str),
        names=entry("names", "class names", _names),
        model_size=entry("imgsz", "a height and a width", _model_size),
        num_keypoints=entry("kpt_shape", "two whole numbers", _keypoint_count),
        end_to_end=entry("end2end", "True or False", bool),
        has_nms=entry("args", "a dict", lambda arguments: bool(arguments.get("nms"))),
    )


def _check_size(name: str, size: int) -> None:
    if size > MAX_SIZE:
        raise FormatError(f"expected at most {MAX_SIZE} bytes in the metadata {name}, found more")


def _parsed(text: str) -> Any:
    """JSON, or a Python literal."""
    try:
        return json.loads(text)
    except ValueError:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about unknown escapes, as in a Windows path
            return ast.literal_eval(text)


def _names(value: Any) -> dict[int, str]:
    pairs = enumerate(value) if isinstance(value, list | tuple) else value.items()
    names = {int(class_id): str(name) for class_id, name in pairs}
    if not all(0 <= class_id < 2**31 for class_id in names):
        raise ValueError
    return names


def _model_size(value: Any) -> Size:
    height, width = (value, value) if isinstance(value, int) else value
    return checked_size(width, height)


def _keypoint_count(value: Any) -> int:
    count, depth = value
    if not isinstance(count, int) or count < 1 or depth not in (2, 3):
        raise ValueError
    return count
