"""Moves instance masks between a model's grid and the source picture."""

import numpy as np
from numpy.typing import NDArray

from .._native import checked, lib, pointer
from ._boxes import Floats, Placement, Size

Masks = NDArray[np.uint8]

PAYLOAD_MASK_SIDE = 160
PAYLOAD_MODEL_SIZE = (640, 640)


def to_source(
    masks: Masks, xyxy: Floats, size: Size, placement: Placement, model_size: Size
) -> NDArray[np.bool_]:
    """Samples masks at the source's pixel centres, for the centres inside each box."""
    cells_per_pixel = np.divide(masks.shape[:0:-1], model_size)
    covered = placement.to_source([0, 0, *model_size])
    corners = np.clip(xyxy, np.tile(covered[:2], 2), np.tile(covered[2:], 2))
    regions = np.clip(np.ceil(np.nan_to_num(corners) - 0.5), 0, size * 2).astype(np.int64)
    out = np.zeros((len(masks), size[1], size[0]), np.bool_)
    _resample(
        masks, out, cells_per_pixel * placement.gain, cells_per_pixel * placement.pad, regions
    )
    return out


def to_payload(masks: Masks, at_source_size: bool) -> Masks:
    """Masks on the payload's 160 x 160 grid, which covers the model's input with its padding."""
    side = PAYLOAD_MASK_SIDE
    size = masks.shape[2], masks.shape[1]
    if size == (side, side) or not len(masks):
        return masks
    placement = Placement.fit(
        size, PAYLOAD_MODEL_SIZE, "letterbox" if at_source_size else "stretch"
    )
    pixels_per_cell = PAYLOAD_MODEL_SIZE[0] / side
    region = np.ceil(placement.to_model([0, 0, *size]) / pixels_per_cell - 0.5).astype(np.int64)
    gain, pad = np.array(placement)
    out = np.zeros((len(masks), side, side), np.uint8)
    _resample(masks, out, pixels_per_cell / gain, -pad / gain, np.tile(region, (len(masks), 1)))
    return out


def _resample(
    masks: Masks,
    out: Masks | NDArray[np.bool_],
    gain: NDArray[np.float64],
    pad: NDArray[np.float64],
    regions: NDArray[np.int64],
) -> None:
    (gain_x, gain_y), (pad_x, pad_y) = gain.tolist(), pad.tolist()
    _, height, width = masks.shape
    _, out_height, out_width = out.shape
    binary = out.dtype == np.bool_
    for mask, target, (x1, y1, x2, y2) in zip(np.ascontiguousarray(masks), out, regions.tolist()):
        x, y = [(gain_x, pad_x, x1, x2)], [(gain_y, pad_y, y1, y2)]
        checked(
            lib.bbc_resample_mask(
                pointer(mask), width, height, pointer(target), out_width, out_height, x, y, binary
            )
        )
