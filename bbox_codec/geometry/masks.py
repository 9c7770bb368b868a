"""Moves instance masks between a model's grid and the source picture."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.pictures import Sampling, resample_mask
from ._placement import Placement
from .planes import Floats
from .sizes import USUAL_MODEL_SIZE, Size

Masks = NDArray[np.uint8]
Pair = NDArray[np.float64]  # of x and y

PAYLOAD_MASK_SIDE = 160


def size_of(masks: Masks) -> Size:
    _, height, width = masks.shape
    return width, height


class Crop(NamedTuple):
    """The part of a mask that is inside its box, and where that starts in the source."""

    flags: NDArray[np.bool_]
    left: int
    top: int


def to_source(
    masks: Masks, xyxy: Floats, size: Size, placement: Placement, model_size: Size
) -> NDArray[np.bool_]:
    """Samples masks at the source's pixel centres, for the centres inside each box."""
    width, height = size
    out = np.zeros((len(masks), height, width), np.bool_)
    gain, pad = _sampling(masks, placement, model_size)
    _resample(masks, out, gain, pad, _regions(xyxy, size, placement, model_size))
    return out


def crops(
    masks: Masks,
    xyxy: Floats,
    rows: Iterable[int],
    size: Size,
    placement: Placement,
    model_size: Size,
    margin: int = 0,
) -> Iterator[Crop]:
    """As `to_source`, but one at a time and only the box, with an empty margin around it."""
    gain, pad = _sampling(masks, placement, model_size)
    gain_x, gain_y = gain.tolist()
    pad_x, pad_y = pad.tolist()
    regions = _regions(xyxy, size, placement, model_size).tolist()
    for row in rows:
        left, top, right, bottom = regions[row]
        width = max(right - left, 0)
        height = max(bottom - top, 0)
        flags = np.zeros((height + 2 * margin, width + 2 * margin), np.bool_)
        x = Sampling(gain_x, pad_x + (left - margin) * gain_x, margin, margin + width)
        y = Sampling(gain_y, pad_y + (top - margin) * gain_y, margin, margin + height)
        resample_mask(masks[row], flags, x, y)
        yield Crop(flags, left, top)


def _sampling(masks: Masks, placement: Placement, model_size: Size) -> tuple[Pair, Pair]:
    """The gain and the pad from source pixels to the masks' cells."""
    cells_per_pixel = np.divide(size_of(masks), model_size)
    return cells_per_pixel * placement.gain, cells_per_pixel * placement.pad


def _regions(xyxy: Floats, size: Size, placement: Placement, model_size: Size) -> NDArray[np.int64]:
    """The pixels whose centres are inside the box, the picture and what the model saw."""
    x1, y1, x2, y2 = placement.to_source([0, 0, *model_size]).tolist()
    corners = np.minimum(np.maximum(xyxy, (x1, y1, x1, y1)), (x2, y2, x2, y2))
    pixels = np.fmax(np.ceil(corners - 0.5), 0)  # which also turns NaN into 0
    regions: NDArray[np.int64] = np.minimum(pixels, size * 2).astype(np.int64)
    return regions


def to_payload(masks: Masks, at_source_size: bool) -> Masks:
    """Masks on the payload's 160 x 160 grid, which covers the model's input with its padding."""
    side = PAYLOAD_MASK_SIDE
    size = size_of(masks)
    if size == (side, side) or not len(masks):
        return masks
    placement = Placement.fit(size, USUAL_MODEL_SIZE, "letterbox" if at_source_size else "stretch")
    pixels_per_cell = USUAL_MODEL_SIZE[0] / side
    region = np.ceil(placement.to_model([0, 0, *size]) / pixels_per_cell - 0.5).astype(np.int64)
    gain, pad = np.array(placement)
    out = np.zeros((len(masks), side, side), np.uint8)
    _resample(masks, out, pixels_per_cell / gain, -pad / gain, np.tile(region, (len(masks), 1)))
    return out


def _resample(
    masks: Masks, out: Masks | NDArray[np.bool_], gain: Pair, pad: Pair, regions: NDArray[np.int64]
) -> None:
    gain_x, gain_y = gain.tolist()
    pad_x, pad_y = pad.tolist()
    for mask, target, (x1, y1, x2, y2) in zip(masks, out, regions.tolist()):
        resample_mask(
            mask, target, Sampling(gain_x, pad_x, x1, x2), Sampling(gain_y, pad_y, y1, y2)
        )
