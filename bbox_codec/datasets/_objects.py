"""YOLO data sets as Examples with the keys of TensorFlow's Object Detection API."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from .. import geometry, tfrecord
from .._io import tracked
from ..errors import FormatError, needs_extra
from ..geometry import Floats
from ..pictures import files as _pictures
from ..yolo import Dataset
from ._images import listed
from ._output import Output
from .formats.yolo._config import MAX_CLASSES
from .formats.yolo._destination import keeps_its_config
from .formats.yolo._folders import folded, is_picture, split_named, stem_of
from .formats.yolo._labels import label_text

with needs_extra("images"):
    import yaml

Example = Mapping[str, Any]

_CORNERS = [f"image/object/bbox/{name}" for name in ("xmin", "ymin", "xmax", "ymax")]
_LABEL, _TEXT = "image/object/class/label", "image/object/class/text"
# Only in each file's first record, so that classes without boxes keep their names too.
_ALL_LABELS, _ALL_TEXTS = "dataset/class/label", "dataset/class/text"
_VERSION = "dataset/version"
_BEYOND_BOXES = {
    "crowd": "image/object/is_crowd",
    "difficult": "image/object/difficult",
    "masks": "image/object/mask",
    "keypoints": "image/object/keypoint/num",
}
_LONGEST_NAME = 200  # bytes, leaving room for a number and a suffix


def yolo_to_records(
    source: str, split: str | None, on_error: Literal["raise", "skip"], output: Output
) -> dict[str, Any]:
    dataset = Dataset(source, split, on_error=on_error)
    paths, names, notes = dataset.image_paths, dataset.names, list(map(str, dataset.problems))
    root = os.path.commonpath([str(path.parent) for path in paths] or ["."])
    numbers = tracked(range(len(dataset)), " pictures", len(dataset))
    all_names: dict[str, Any] = {
        _VERSION: 2,
        _ALL_LABELS: np.array(list(names), np.int64) + 1,
        _ALL_TEXTS: np.array(list(names.values()), object),
    }

    def write(writer: tfrecord.Writer, rows: range) -> None:
        for _, i in zip(rows, numbers):
            name = "/".join(
                part for part in paths[i].relative_to(root).parts if folded(part) != "images"
            )
            described = _pictures.describe(paths[i])
            example = _example(paths[i].read_bytes(), name, described, dataset.labels(i), names)
            writer.write_example(example | all_names if i == rows.start else example)

    output.write_records(len(dataset), write)
    next(numbers, None)
    return {"pictures": len(dataset), "dropped": dataset.unused_geometry, "problems": notes}


def _example(
    data: bytes, name: str, picture: _pictures.Description, labels: Floats, names: dict[int, str]
) -> dict[str, Any]:
    labels = _oriented(labels, picture.orientation, undo=True)  # TensorFlow ignores EXIF
    corners = geometry.clamp(geometry.convert(labels[:, 1:], "cxcywh", "xyxy"), 1, 1)
    class_ids = labels[:, 0].astype(np.int64)
    return dict(zip(_CORNERS, corners.T)) | {
        "image/encoded": data,
        "image/format": picture.format,
        "image/filename": os.fsencode(name),
        "image/source_id": os.fsencode(name),
        "image/width": picture.stored_size[0],
        "image/height": picture.stored_size[1],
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


def located_examples(paths: list[str]) -> Iterator[tuple[str, int, Example, bool]]:
    """Each Example with its file, its number, and whether its boxes are known to follow EXIF."""
    for path in paths:
        follows_exif = False
        for number, example in enumerate(tfrecord.read_examples(path)):
            if _ALL_LABELS in example:
                follows_exif = _VERSION not in example  # as version 1 of our records has them
            yield path, number, example, follows_exif


def upright(
    labels: Floats, example: Example, picture: _pictures.Description, follows_exif: bool
) -> Floats:
    """A record's labels on its picture as EXIF turns it. TensorFlow ignores that turn."""
    sizes = [_values(example, f"image/{side}", np.int64)[:1] for side in ("width", "height")]
    stated_size = tuple(np.concatenate(sizes).tolist())
    drawn_upright = stated_size == picture.size and picture.size != picture.stored_size
    if follows_exif or drawn_upright:
        return labels
    return _oriented(labels, picture.orientation)


def _oriented(labels: Floats, orientation: int, undo: bool = False) -> Floats:
    if orientation == 1:
        return labels
    corners = geometry.convert(labels[:, 1:], "cxcywh", "xyxy")
    matrix = geometry.exif_matrix(orientation)
    moved = geometry.warp(corners, np.linalg.inv(matrix) if undo else matrix)
    return np.column_stack([labels[:, 0], geometry.convert(moved, "xyxy", "cxcywh")])


def records_to_yolo(paths: list[str], output: Output) -> dict[str, Any]:
    folder = output.path
    names: dict[int, str] = {}
    taken: dict[str, int] = {}
    written: list[str] = []
    used: set[int] = set()
    dropped: Counter[str] = Counter()
    with output.folder() as outputs:
        for path, number, example, follows_exif in tracked(located_examples(paths), " pictures"):
            try:
                encoded = _values(example, "image/encoded", bytes)
                if len(encoded) != 1:
                    raise FormatError(f"expected image/encoded, found {listed(example)}")
                picture = _pictures.describe(encoded[0])
                labels = upright(labels_in(example, names), example, picture, follows_exif)
                text = label_text(labels)
                given, *_ = _values(example, "image/filename", bytes) or [b""]
            except ValueError as error:
                problem = getattr(error, "problem", str(error))
                raise FormatError(problem, file=path, record=number) from None
            suffix = picture.format.replace("jpeg", "jpg")
            name = _unused(safe_name(given, f"{len(taken):06}", suffix), taken)
            outputs.write(os.path.join(folder, "images", name), encoded[0])
            outputs.write(os.path.join(folder, "labels", stem_of(name) + ".txt"), text)
            written.append(name)
            used.update(map(int, labels[:, 0].tolist()))
            dropped += _beyond_boxes(example)
        if not written:
            raise FormatError("expected records, found none", file=paths[0])
        names = dict(sorted(({i: str(i) for i in used} | names).items()))
        splits = _splits({name.partition("/")[0] if "/" in name else "" for name in written})
        split_of = {
            os.path.abspath(os.path.join(folder, "images", name)): split
            for split, place in splits.items()
            for name in written
            if f"images/{name}".startswith(f"{place}/")
        }
        if not keeps_its_config(os.path.abspath(folder), split_of, names, output.force):
            config = yaml.safe_dump(splits | {"names": names}, allow_unicode=True, sort_keys=False)
            outputs.write(os.path.join(folder, "data.yaml"), config.encode())
    return {"pictures": len(written), "classes": len(names), "dropped": dict(dropped)}


def _beyond_boxes(example: Example) -> Counter[str]:
    """How many objects have each thing that a YOLO box row leaves out."""
    counts: Counter[str] = Counter()
    for kind, key in _BEYOND_BOXES.items():
        values = example.get(key)
        if values is not None:
            counts[kind] = sum(map(bool, values))
    return counts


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
