"""The names of features, and their values checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....errors import FormatError

Example = Mapping[str, Any]

ENCODED = "image/encoded"
FILE_NAME = "image/filename"
SOURCE_ID = "image/source_id"
SIDES = ("image/width", "image/height")
CORNERS = tuple(f"image/object/bbox/{name}" for name in ("xmin", "ymin", "xmax", "ymax"))
LABEL = "image/object/class/label"
TEXT = "image/object/class/text"
FLAGS = {
    "crowd": "image/object/is_crowd",
    "difficult": "image/object/difficult",
    "truncated": "image/object/truncated",
}
GROUP_OF = "image/object/group_of"  # Open Images' word for a crowd
AREA = "image/object/area"
MASK = "image/object/mask"
POINT_X, POINT_Y, POINT_VISIBILITY, POINT_COUNT, POINT_TEXT = (
    f"image/object/keypoint/{name}" for name in ("x", "y", "visibility", "num", "text")
)

# Our own. Those under dataset/ are only in each file's first record.
SPLIT = "image/split"
ALL_LABELS = "dataset/class/label"  # so that classes without boxes keep their names too
ALL_TEXTS = "dataset/class/text"
FLIP = "dataset/keypoint/flip"
VERSION = "dataset/version"  # absent in version 1, whose boxes follow a picture's EXIF turn
NEWEST_VERSION = 2

KNOWN = {
    *(ENCODED, FILE_NAME, SOURCE_ID, *SIDES, "image/format", "image/key/sha256", SPLIT),
    *(*CORNERS, LABEL, TEXT, *FLAGS.values(), GROUP_OF, AREA, MASK),
    *(POINT_X, POINT_Y, POINT_VISIBILITY, POINT_COUNT, POINT_TEXT),
    *(ALL_LABELS, ALL_TEXTS, FLIP, VERSION),
}


def values(example: Example, key: str, dtype: Any) -> Any:
    found = example.get(key)
    if found is None or not len(found):
        return [] if dtype is bytes else np.empty(0, dtype)
    if getattr(found, "dtype", bytes) != dtype:
        raise FormatError(f"expected {key} to hold {np.dtype(dtype).name}")
    return found


def texts(example: Example, key: str) -> list[str]:
    return [text.decode(errors="backslashreplace") for text in values(example, key, bytes)]


def listed(example: Example) -> str:
    return ", ".join(sorted(example)[:20]) or "no features"
