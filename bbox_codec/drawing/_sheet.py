"""A labelled contact sheet of a data set."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from .. import geometry, idx, yolo
from .._io import Path, printable
from ..datasets._identify import Identified, identify, idx_labels
from ..datasets._images import raw_image
from ..datasets._objects import labels_in, located_examples, upright
from ..detections import Detections, Names, names_by_id
from ..errors import FormatError
from ..geometry import Floats
from ..idx import read_rows
from ..pictures.files import Pixels, decode, describe, fitted_size, resized
from ._captions import font_of
from ._draw import annotate

MAX_COUNT = 400
_SMALL_CELL, _LARGE_CELL, _SMALL_PICTURE = 112, 384, 64
_GAP, _CAPTION, _TITLE = 10, 22, 36
_PAPER, _INK, _FAINT = (24, 26, 30), (235, 235, 235), (170, 175, 185)
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF", b"BM")
_NO_BOXES: Floats = np.zeros((0, 5), np.float32)


class _Item(NamedTuple):
    image: Pixels
    caption: str
    labels: Floats = _NO_BOXES


def contact_sheet(
    source: Path | Sequence[Path],
    *,
    count: int | None = None,
    start: int = 0,
    split: str | None = None,
    augment: yolo.Augment | None = None,
    seed: int | None = None,
    names: Names | None = None,
) -> Pixels:
    """The pictures of an IDX file, TFRecord or YOLO data set from `start` on, with their labels.

    `count` is by default 60 small pictures or 12 large ones. `split` and `augment` are for YOLO.
    """
    if start < 0 or not 1 <= (1 if count is None else count) <= MAX_COUNT:
        raise ValueError(f"expected a start from 0 and a count from 1 to {MAX_COUNT}")
    found, known = identify(source), {}
    if found.format == "yolo":
        dataset = yolo.Dataset(found.paths[0], split, augment=augment, seed=seed)
        items, known = _yolo_items(dataset, start), dataset.names
    elif split or augment:
        raise ValueError(f"{found.paths[0]}: only a YOLO data set has splits and augmentation")
    elif found.format not in ("idx", "tfrecord"):
        raise ValueError(f"{found.paths[0]}: expected a data set of pictures, found {found.format}")
    elif found.format == "idx":
        items = _idx_items(found, start, names_by_id(names))
    else:
        items = _record_items(found.paths, start, known, names_by_id(names))
    if (first := next(items, None)) is None:
        raise ValueError(f"{found.paths[0]}: there is no picture number {start}")
    is_small = max(first.image.shape) <= _SMALL_PICTURE and not len(first.labels)
    side, chosen = (
        _SMALL_CELL if is_small else _LARGE_CELL,
        islice(chain([first], items), count or (60 if is_small else 12)),
    )
    cells = [(_cell(item, side, known | names_by_id(names)), item.caption) for item in chosen]
    title = os.path.basename(os.path.abspath(found.paths[0]))
    span = f"pictures {start} to {start + len(cells) - 1}"
    facts = filter(None, [title, split, span, "augmented" if augment else None])
    return _page(cells, side, "  |  ".join(facts))


def _yolo_items(dataset: yolo.Dataset, start: int) -> Iterator[_Item]:
    for i, path in enumerate(dataset.image_paths[start:], start):
        if dataset.augment:
            image, labels = dataset[i]
            yield _Item(image.transpose(1, 2, 0), path.name, labels)
        else:
            yield _Item(decode(path, _LARGE_CELL)[0][..., ::-1], path.name, dataset.labels(i))


def _idx_items(found: Identified, start: int, names: dict[int, str]) -> Iterator[_Item]:
    shape = idx.read_header(found.paths[0]).shape
    if len(shape) != 3 and shape[3:] not in ((1,), (3,), (4,)):
        raise ValueError(f"{found.paths[0]}: expected images, found shape {shape}")
    path = idx_labels(found)
    labels: Any = idx.read(path) if path else repeat(None)
    if path and labels.shape[:1] != shape[:1]:
        raise FormatError(f"expected {shape[0]} labels, found shape {labels.shape}", file=path)
    for image, label in islice(
        zip(chain.from_iterable(read_rows(found.paths[0])), labels), start, None
    ):
        yield _Item(_visible(image), _label_text(label, names))


def _label_text(label: Any, names: dict[int, str]) -> str:
    if label is None or not np.size(label):
        return ""
    value = (
        label[0].decode(errors="replace") if isinstance(label, list) else np.ravel(label)[0].item()
    )
    return str(names.get(value, value))


def _record_items(
    paths: list[str], start: int, found_names: dict[int, str], names: dict[int, str]
) -> Iterator[_Item]:
    for path, number, example, follows_exif in islice(located_examples(paths), start, None):
        try:
            has_boxes = "image/object/bbox/xmin" in example
            label = next(
                (
                    example[key]
                    for key in ("label", "image/class/label", "image_class", "image/filename")
                    if key in example
                ),
                None,
            )
            image = _picture_in(example)
            labels = labels_in(example, found_names) if has_boxes else _NO_BOXES
            if len(labels) and "image/encoded" in example:
                labels = upright(
                    labels, example, describe(example["image/encoded"][0]), follows_exif
                )
            yield _Item(image, _label_text(label, names), labels)
        except FormatError as error:
            raise error.within(path, record=number) from None


def _picture_in(example: Mapping[str, Any]) -> Pixels:
    keys = sorted(example, key=lambda key: key != "image/encoded")
    for value in (example[key] for key in keys if "image" in key or "img" in key):
        if (
            isinstance(value, list)
            and value
            and value[0].startswith(_PICTURE_STARTS)
            and "depth" not in example
        ):
            return decode(value[0], _LARGE_CELL)[0][..., ::-1]
        side = math.isqrt(value.size) if isinstance(value, np.ndarray) else 0
        if side >= 8 and side * side == value.size and value.dtype.kind == "f":
            return _visible(value.reshape(side, side))
    return _visible(raw_image(example))


def _visible(image: NDArray[Any]) -> Pixels:
    """Any numbers as RGB. Other types than uint8 are stretched over the whole range."""
    if not image.size:
        raise FormatError(f"expected an image with pixels, found shape {image.shape}")
    if image.dtype != np.uint8:
        values = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
        image = np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8)
    image = np.atleast_3d(image)
    return image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)


def _cell(item: _Item, side: int, names: dict[int, str]) -> Pixels:
    image = np.ascontiguousarray(item.image)
    size = fitted_size((image.shape[1], image.shape[0]), side)
    if max(image.shape) <= _SMALL_PICTURE:
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    xyxy = geometry.denormalize(geometry.convert(item.labels[:, 1:], "cxcywh", "xyxy"), *size)
    boxes = Detections(xyxy, np.ones(len(xyxy)), item.labels[:, 0])
    return annotate(
        resized(image, size).copy(),
        boxes,
        [names.get(i, str(i)) for i in boxes.class_id.tolist()],
        1,
    )


def _page(cells: list[tuple[Pixels, str]], side: int, title: str) -> Pixels:
    columns = min(math.ceil(math.sqrt(len(cells) * 1.3)) + (side == _SMALL_CELL), len(cells))
    rows = [cells[first : first + columns] for first in range(0, len(cells), columns)]
    heights = [max(len(image) for image, _ in row) + _CAPTION + _GAP for row in rows]
    page = Image.new("RGB", (columns * (side + _GAP) + _GAP, _TITLE + sum(heights)), _PAPER)
    pen, top = ImageDraw.Draw(page), _TITLE
    pen.text(
        (_GAP, _TITLE // 2), _fitted(title, 16, page.width - 2 * _GAP), _INK, font_of(16), "lm"
    )
    for row, height in zip(rows, heights):
        bottom = top + height - _CAPTION - _GAP
        for column, (image, caption) in enumerate(row):
            centre = _GAP + column * (side + _GAP) + side // 2
            page.paste(Image.fromarray(image), (centre - image.shape[1] // 2, bottom - len(image)))
            pen.text(
                (centre, bottom + _CAPTION // 2),
                _fitted(caption, 13, side),
                _FAINT,
                font_of(13),
                "mm",
            )
        top += height
    return np.array(page)


def _fitted(text: str, font_size: int, width: int) -> str:
    whole = text = printable(text[:300])
    for length in range(len(whole), 0, -1):
        if font_of(font_size).getlength(text) <= width:
            break
        text = f"{whole[: length // 2]}...{whole[len(whole) - length // 2 :]}"
    return text
