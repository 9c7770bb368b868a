"""YOLO data sets as Examples with the keys of TensorFlow's Object Detection API."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .. import geometry, tfrecord
from .._io import tracked
from ..errors import FormatError, needs_extra
from ..geometry import Floats
from ..yolo import Dataset, _pictures
from ..yolo._config import MAX_CLASSES
from ..yolo._folders import folded, is_picture, split_named, stem_of
from ..yolo._labels import label_text
from ._images import listed
from ._output import Output

with needs_extra("images"):
    import yaml

Example = Mapping[str, Any]

_CORNERS = [f"image/object/bbox/{name}" for name in ("xmin", "ymin", "xmax", "ymax")]
_LABEL, _TEXT = "image/object/class/label", "image/object/class/text"
# Only in each file's first record, so that classes without boxes keep their names too.
_ALL_LABELS, _ALL_TEXTS = "dataset/class/label", "dataset/class/text"
_LONGEST_NAME = 200  # bytes, leaving room for a number and a suffix


def yolo_to_records(
    source: str, split: str | None, on_error: Literal["raise", "skip"], output: Output
) -> dict[str, Any]:
    dataset = Dataset(source, split, on_error=on_error)
    paths, names, notes = dataset.image_paths, dataset.names, list(map(str, dataset.problems))
    root = os.path.commonpath([str(path.parent) for path in paths] or ["."])
    numbers = tracked(range(len(dataset)), " pictures", len(dataset))
    all_names = {
        _ALL_LABELS: np.array(list(names), np.int64) + 1,
        _ALL_TEXTS: np.array(list(names.values()), object),
    }

    def write(writer: tfrecord.Writer, rows: range) -> None:
        for _, i in zip(rows, numbers):
            name = "/".join(
                part for part in paths[i].relative_to(root).parts if folded(part) != "images"
            )
            described = _pictures.describe(paths[i])
            if described.is_turned:
                notes.append(
                    f"{paths[i]}: its boxes follow its EXIF orientation, which TensorFlow ignores"
                )
            example = _example(paths[i].read_bytes(), name, described, dataset.labels(i), names)
            writer.write_example(example | all_names if i == rows.start else example)

    output.write_records(len(dataset), write, [source, *map(str, paths)])
    next(numbers, None)
    return {"pictures": len(dataset), "problems": notes}


def _example(
    data: bytes, name: str, picture: _pictures.Description, labels: Floats, names: dict[int, str]
) -> dict[str, Any]:
    corners = geometry.clamp(geometry.convert(labels[:, 1:], "cxcywh", "xyxy"), 1, 1)
    class_ids = labels[:, 0].astype(np.int64)
    return dict(zip(_CORNERS, corners.T)) | {
        "image/encoded": data,
        "image/format": picture.format,
        "image/filename": os.fsencode(name),
        "image/source_id": os.fsencode(name),
        "image/width": picture.size[0],
        "image/height": picture.size[1],
        _LABEL: class_ids + 1,
        _TEXT: np.array([names[i] for i in class_ids.tolist()], object),
    }


def _values(example: Example, key: str, dtype: Any) -> Any:
    values = example.get(key)
    if values is None or not len(values):
        return [] if dtype is bytes else np.empty(0, dtype)
    if getattr(values, "dtype", bytes) != dtype:
        raise FormatError(f"expected {key} to hold {np.dtype(dtype).name}")
    return values


def labels_in(example: Example, names: dict[int, str]) -> Floats:
    """An Example's boxes as YOLO rows. The class names that it gives are added to `names`."""
    corners, labels = (
        [_values(example, key, np.float32) for key in _CORNERS],
        _values(example, _LABEL, np.int64),
    )
    if any(len(plane) != len(labels) for plane in corners):
        raise FormatError(f"expected as many values in each of image/object/bbox/* as in {_LABEL}")
    for label_key, text_key in (_ALL_LABELS, _ALL_TEXTS), (_LABEL, _TEXT):
        numbers, texts = _values(example, label_key, np.int64), _values(example, text_key, bytes)
        if len(numbers) and not 1 <= numbers.min() <= numbers.max() <= MAX_CLASSES:
            raise FormatError(
                f"expected {label_key} to count from 1, found {numbers.min()} to {numbers.max()}"
            )
        if len(texts) not in (0, len(numbers)):
            raise FormatError(f"expected as many values in {text_key} as in {label_key}")
        for label, text in zip(numbers.tolist(), texts):
            if names.setdefault(label - 1, name := text.decode(errors="backslashreplace")) != name:
                raise FormatError(f"label {label} has two names, {names[label - 1]!r} and {name!r}")
    boxes = geometry.convert(np.transpose(corners), "xyxy", "cxcywh")
    return np.column_stack([labels - 1, boxes]).astype(np.float32)


def located_examples(paths: list[str]) -> Iterator[tuple[str, int, Example]]:
    return (
        (path, number, example)
        for path in paths
        for number, example in enumerate(tfrecord.read_examples(path))
    )


def records_to_yolo(paths: list[str], output: Output) -> dict[str, Any]:
    names: dict[int, str] = {}
    taken: dict[str, int] = {}
    used, top_folders = set[int](), set[str]()
    with output.folder(["images", "labels", "data.yaml"], paths) as folder:
        for path, number, example in tracked(located_examples(paths), " pictures"):
            try:
                if len(encoded := _values(example, "image/encoded", bytes)) != 1:
                    raise FormatError(f"expected image/encoded, found {listed(example)}")
                labels, (given, *_) = (
                    labels_in(example, names),
                    _values(example, "image/filename", bytes) or [b""],
                )
                text, suffix = label_text(labels), _pictures.describe(encoded[0]).format
            except ValueError as error:
                raise FormatError(
                    getattr(error, "problem", str(error)), file=path, record=number
                ) from None
            name = _unused(
                safe_name(given, f"{len(taken):06}", suffix.replace("jpeg", "jpg")), taken
            )
            for target, data in (
                (Path(folder, "images", name), encoded[0]),
                (Path(folder, "labels", stem_of(name) + ".txt"), text),
            ):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data)
            used.update(map(int, labels[:, 0].tolist()))
            top_folders.add(name.partition("/")[0] if "/" in name else "")
        if not taken:
            raise FormatError("expected records, found none", file=paths[0])
        names = dict(sorted(({i: str(i) for i in used} | names).items()))
        config = _splits(top_folders) | {"names": names}
        Path(folder, "data.yaml").write_text(
            yaml.safe_dump(config, allow_unicode=True, sort_keys=False), "utf-8"
        )
    return {"pictures": len(taken), "classes": len(names)}


def _splits(folders: set[str]) -> dict[str, Any]:
    by_split = {split_named(folder) or "": f"images/{folder}" for folder in sorted(folders)}
    return {"train": "images"} if "" in by_split or len(by_split) < len(folders) else by_split


def safe_name(given: bytes, default: str, suffix: str) -> str:
    """A relative path to a picture that stays inside its folder, whatever a record says."""
    parts = given.decode(errors="replace").replace("\\", "/").split("/")
    if not parts[0] or ":" in parts[0] or ".." in parts or len(parts) > 8:
        parts = parts[-1:]
    # A leading dot would hide the file, and a folder called images would unpair its label.
    *folders, name = (re.sub(r'^[. ]+|[\x00-\x1f\x7f-\x9f:*?"<>|]', "_", part) for part in parts)
    folders = [new for old, new in zip(parts, folders) if folded(old) not in ("", ".", "images")]
    stem, suffix = (
        (stem_of(name), name[name.rfind(".") + 1 :])
        if is_picture(name)
        else (name or default, suffix)
    )
    return (
        "/".join(part.encode()[:_LONGEST_NAME].decode(errors="ignore") for part in [*folders, stem])
        + f".{suffix}"
    )


def _unused(name: str, taken: dict[str, int]) -> str:
    """Pictures with one stem would share a label file, so later ones get a number."""
    stem = candidate = stem_of(name)
    while folded(candidate) in taken:
        taken[folded(stem)] += 1
        candidate = f"{stem}-{taken[folded(stem)]}"
    taken[folded(candidate)] = 1
    return candidate + name[len(stem) :]
