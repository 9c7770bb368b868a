"""What the numbers of a label row must be, for reading and for writing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._index import LARGEST_COORDINATE, MAX_CLASSES

Broken = dict[str, NDArray[np.bool_]]  # for what is expected, the rows that are not so


def broken_rules(class_id: NDArray[Any], box: NDArray[Any], is_box: Any = True) -> Broken:
    """`box` is planes of cx, cy, w and h where a row `is_box`, and otherwise of corners."""
    return {
        "a whole class number from 0": class_id != np.floor(class_id).clip(0, MAX_CLASSES - 1),
        "coordinates from 0 to 1, not pixels": ~(box.max(axis=0) <= LARGEST_COORDINATE),
        "a width and a height that are not negative": is_box & (np.minimum(box[2], box[3]) < 0),
    }
