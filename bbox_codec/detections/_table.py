"""What one frame's results and a batch's have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..geometry import Floats
from ..geometry.masks import Masks

Names = Mapping[int, str] | Sequence[str]

EXTRAS = ("keypoints", "masks", "obb", "track_id")
PER_BOX = ("xyxy", "score", "class_id", *EXTRAS)


class Box(NamedTuple):
    """One detection, in source pixels."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    class_id: int


def names_by_id(names: Names | None) -> dict[int, str]:
    return dict(names) if isinstance(names, Mapping) else dict(enumerate(names or ()))


class BoxTable:
    """Parallel arrays with one row for each box."""

    xyxy: Floats
    score: Floats
    class_id: NDArray[np.int32]
    keypoints: Floats | None = None
    masks: Masks | None = None
    obb: Floats | None = None
    track_id: NDArray[np.int64] | None = None
    names: dict[int, str] | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the (N, 6) table is always a copy")
        table = np.empty((len(self.score), 6), dtype or np.float32)
        table[:, :4] = self.xyxy
        table[:, 4] = self.score
        table[:, 5] = self.class_id
        return table

    @property
    def layout(self) -> str:
        """What each row holds, such as "boxes" or "boxes, keypoints 17x3"."""
        parts = ["boxes"]
        for name in EXTRAS:
            if (array := getattr(self, name)) is not None:
                row_shape = "x".join(map(str, array.shape[1:]))
                parts.append(f"{name} {row_shape}".strip())
        return ", ".join(parts)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The boxes as a table.

        Returns:
            1-D arrays by name, as `pandas.DataFrame` and `pyarrow.table` take them.
        """
        columns = dict(zip(Box._fields, [*self.xyxy.T, self.score, self.class_id]))
        if self.track_id is not None:
            columns["track_id"] = self.track_id
        if self.obb is not None:
            columns |= zip(("cx", "cy", "w", "h", "angle"), self.obb.T)
        return columns
