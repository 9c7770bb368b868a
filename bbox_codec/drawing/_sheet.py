"""A labelled contact sheet of a data set."""

import math
import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw

from .. import annotations
from .._io import printable
from ..annotations import Annotations
from ..datasets import DatasetIndex, Sources, read_dataset
from ..detections import Names, names_by_id
from ..geometry import Fit
from ..pictures.files import Pixels, decode, resized, swapped_colors
from ._objects import draw_objects
from ._text import font_of

MAX_COUNT = 400
_SMALL_CELL, _LARGE_CELL, _SMALL_PICTURE = 112, 384, 64
_GAP, _CAPTION, _TITLE = 10, 22, 36
_PAPER, _INK, _FAINT = (24, 26, 30), (235, 235, 235), (170, 175, 185)
_MASKS_AT_MOST = 1000  # in one cell


class Previewer(Protocol):
    """What `yolo.Augment` offers."""

    def preview(
        self, dataset: DatasetIndex, start: int, seed: int | None
    ) -> Iterator[tuple[Pixels, Annotations]]: ...


class _Item(NamedTuple):
    image: Pixels  # RGB (height, width, 3)
    objects: Annotations


def contact_sheet(
    source: Sources,
    *,
    count: int | None = None,
    start: int = 0,
    split: str | None = None,
    augment: Previewer | None = None,
    seed: int | None = None,
    names: Names | None = None,
) -> Pixels:
    """Draws some of a data set's pictures on one page, with their boxes, outlines and keypoints.

    Args:
        source: as for `read_dataset`.
        count: by default 60 small pictures or 12 large ones.
        start: the first picture's number.
        split: the only one to show.
        augment: a `yolo.Augment`, to show training samples.
        seed: repeats those samples.
        names: class names to use in place of the data set's.

    Returns:
        uint8 RGB (height, width, 3).

    Raises:
        FormatError: for bad data.
        ValueError: if there is no picture at `start`.
    """
    if start < 0 or not 1 <= (1 if count is None else count) <= MAX_COUNT:
        raise ValueError(f"expected a start from 0 and a count from 1 to {MAX_COUNT}")
    index = read_dataset(source, split)
    if start >= len(index):
        raise ValueError(f"{index.source}: there is no picture number {start}")
    items = (
        map(_Item._make, augment.preview(index, start, seed)) if augment else _items(index, start)
    )
    first = next(items)
    is_small = max(first.image.shape) <= _SMALL_PICTURE and index.task == "classify"
    side = _SMALL_CELL if is_small else _LARGE_CELL
    chosen = islice(chain([first], items), count or (60 if is_small else 12))
    known = index.names | names_by_id(names)
    cells = [_cell(index, number, item, side, known) for number, item in enumerate(chosen, start)]
    span = f"pictures {start} to {start + len(cells) - 1}"
    facts = filter(
        None, [os.path.basename(index.source), split, span, "augmented" if augment else None]
    )
    return _page(cells, side, "  |  ".join(facts))


def _items(index: DatasetIndex, start: int) -> Iterator[_Item]:
    for number in range(start, len(index)):
        with index.about(number):
            bgr, _ = decode(index.picture_source(number), _LARGE_CELL)
        yield _Item(swapped_colors(bgr), index[number].annotations)


def _cell(
    index: DatasetIndex, number: int, item: _Item, side: int, names: dict[int, str]
) -> tuple[Pixels, str]:
    """A picture and its caption."""
    height, width, _ = item.image.shape
    size = Fit.of((width, height), (side, side)).size
    if max(width, height) <= _SMALL_PICTURE:
        image = np.asarray(
            cv2.resize(item.image, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8
        )
    else:
        image = resized(item.image, size).copy()
    objects = annotations.resized(item.objects, size)
    captions = [names.get(class_id, str(class_id)) for class_id in objects.class_id.tolist()]
    if index.task == "classify":
        return image, "".join(captions)
    captions = [
        f"{name} (crowd)" if is_crowd else name for name, is_crowd in zip(captions, objects.crowd)
    ]
    masks = None
    if not objects.is_rotated and objects.has_outline().any() and len(objects) <= _MASKS_AT_MOST:
        masks = objects.masks() & objects.has_outline()[:, None, None]
    draw_objects(
        image,
        objects.xyxy,
        objects.class_id,
        captions,
        obb=objects.obb,
        keypoints=objects.keypoints,
        masks=masks,
    )
    return image, os.path.basename(index.picture_names[number])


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
