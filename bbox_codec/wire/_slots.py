"""What the used slots of a payload mean, whether they come from one frame or from many."""

import numpy as np
from numpy.typing import NDArray

from .._floats import without_float_warnings
from .._native.wire import count_finite
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import Floats, planes
from ._layouts import ROTATED_BOX

_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)


def to_corners(xywh: Floats, limits: Floats | None) -> None:
    """Turns four planes into corners, and clamps them if there are limits."""
    planes.xywh_to_xyxy(xywh)
    if limits is not None:
        planes.clamp(xywh, limits, out=xywh)


def upright_boxes(unpacked: Floats) -> Detections:
    """From six planes whose first four are corners by now."""
    return adopt(unpacked[:4].T, unpacked[4], unpacked[5].view(_INT32), None)


def rotated_boxes(records: NDArray[np.uint8], start: int, limits: Floats | None) -> Detections:
    """From a row of bytes for each rotated record, of which the first was at byte `start`."""
    words = records.view(_FLOAT32).T[:7].copy()
    numbers = words[:6]
    if count_finite(numbers) < numbers.size:
        refuse_non_finite(numbers.T, "box and score", start, ROTATED_BOX.itemsize)
    hull = without_float_warnings().run(planes.obb_hull, words)
    if limits is not None:
        planes.clamp(hull, limits, out=hull)
    found = adopt(hull.T, words[5], words[6].view(_INT32), None)
    found.obb = words[:5].T
    return found


def refuse_non_finite(values: Floats, name: str, start: int, stride: int) -> None:
    """`values` has a row for each record, and the first one is at byte `start`."""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:  # `all` takes four times as long to start
        row, *column = np.argwhere(~finite)[0].tolist()
        byte = start + row * stride + 4 * sum(column)
        raise FormatError(f"expected a finite {name}, found NaN or infinity", byte=byte)
