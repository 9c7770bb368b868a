"""Moves instance masks between a model's grid and the source picture."""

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


def to_source(
    masks: Masks, xyxy: Floats, size: Size, placement: Placement, model_size: Size
) -> NDArray[np.bool_]:
    """Samples masks at the source's pixel centres, for the centres inside each box."""
    cells_per_pixel = np.divide(size_of(masks), model_size)
    covered = placement.to_source([0, 0, *model_size])
    corners = np.clip(xyxy, np.tile(covered[:2], 2), np.tile(covered[2:], 2))
    regions = np.clip(np.ceil(np.nan_to_num(corners) - 0.5), 0, size * 2).astype(np.int64)
    width, height = size
    out = np.zeros((len(masks), height, width), np.bool_)
    gain = cells_per_pixel * placement.gain
    pad = cells_per_pixel * placement.pad
    _resample(masks, out, gain, pad, regions)
    return out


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
