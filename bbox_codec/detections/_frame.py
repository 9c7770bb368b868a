"""One frame's detections."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import checked_copy, selected_rows
from .._native.wire import rows_with_area
from ..geometry import Floats, Placement, Size
from ..geometry import masks as mask_maths
from ..geometry.sizes import USUAL_MODEL_SIZE, checked_size
from . import _supervision
from ._table import EXTRAS, Box, BoxTable, Names, names_by_id

if TYPE_CHECKING:
    import supervision

_ROWS_SHOWN = 10
_ADOPTED_COUNT = 4  # the attributes that `adopt` sets, which are all that a plain payload has
_BOOL = np.dtype(np.bool_)
_new = object.__new__
_new_tuple = tuple.__new__


class _ArrayOfRows(Protocol):
    def __array__(self) -> NDArray[Any]: ...


Rows = slice | Sequence[int] | Sequence[bool] | _ArrayOfRows


class Detections(BoxTable):
    """One frame's detections, in source pixels. The constructor copies its arrays.

    Iterating gives a `Box` for each row. A mask, slice or list of rows selects from every array,
    and `np.asarray` gives float32 (N, 6).

    Args:
        xyxy: corners, kept as float32 (N, 4).
        score: kept as float32 (N,).
        class_id: kept as int32 (N,).
        keypoints: x, y and visibility, kept as float32 (N, K, 3).
        masks: probability times 255 over the model's input, kept as uint8 (N, h, w). Masks with the
            shape of the source are taken to cover just that.
        obb: cx, cy, w, h and radians, kept as float32 (N, 5).
        track_id: the number that a tracker gave each object, kept as int64 (N,).
        size: the source's (width, height).
        names: class names, as a list or by id. They are kept as a dict by id, which selections
            and batches share.

    Attributes:
        placement: where the source lay in the model's input, if known.
        model_size: the (width, height) of that input, if known.

    Raises:
        TypeError: if an array does not hold numbers.
        ValueError: if the shapes disagree, or a class is not a whole number.
    """

    size: Size | None = None
    placement: Placement | None = None
    model_size: Size | None = None

    def __init__(
        self,
        xyxy: ArrayLike,
        score: ArrayLike,
        class_id: ArrayLike,
        *,
        keypoints: ArrayLike | None = None,
        masks: ArrayLike | None = None,
        obb: ArrayLike | None = None,
        track_id: ArrayLike | None = None,
        size: Size | None = None,
        names: Names | None = None,
    ) -> None:
        self.xyxy = checked_copy("xyxy", xyxy, np.float32, (None, 4))
        count = len(self.xyxy)
        self.score = checked_copy("score", score, np.float32, (count,))
        self.class_id = checked_copy("class_id", class_id, np.int32, (count,))
        if size is not None:
            self.size = checked_size(*size)
        if keypoints is not None:
            self.keypoints = checked_copy("keypoints", keypoints, np.float32, (count, None, 3))
        if obb is not None:
            self.obb = checked_copy("obb", obb, np.float32, (count, 5))
        if track_id is not None:
            self.track_id = checked_copy("track_id", track_id, np.int64, (count,))
        if names is not None:
            self.names = names_by_id(names)
        if masks is not None:
            self._set_masks(np.asarray(masks))

    def _set_masks(self, masks: NDArray[Any]) -> None:
        if masks.dtype == np.bool_:
            masks = masks * np.uint8(255)
        self.masks = checked_copy("masks", masks, np.uint8, (len(self), None, None))
        mask_size = mask_maths.size_of(self.masks)
        on_payload_grid = mask_size == (mask_maths.PAYLOAD_MASK_SIDE, mask_maths.PAYLOAD_MASK_SIDE)
        if mask_size == self.size and not on_payload_grid:
            self.placement = Placement()
            self.model_size = self.size

    def __len__(self) -> int:
        return len(self.score)

    def __iter__(self) -> Iterator[Box]:
        x1, y1, x2, y2 = self.xyxy.T.tolist()
        rows = zip(x1, y1, x2, y2, self.score.tolist(), self.class_id.tolist())
        # Box's own constructor is a Python function, and `zip` reuses its tuple of arguments.
        return map(_new_tuple, repeat(Box), rows)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Box: ...
    @overload
    def __getitem__(self, index: Rows) -> "Detections": ...
    def __getitem__(self, index: int | np.integer[Any] | Rows) -> "Box | Detections":
        if type(index) is np.ndarray and index.dtype is _BOOL and index.shape == self.score.shape:
            return self._with_rows(index.nonzero()[0])  # the usual case, without a further call
        rows = selected_rows(index, len(self.score))
        if not isinstance(rows, int):
            return self._with_rows(rows)
        x1, y1, x2, y2 = self.xyxy[rows].tolist()
        return Box(x1, y1, x2, y2, self.score.item(rows), self.class_id.item(rows))

    def _with_rows(self, rows: slice | NDArray[np.intp]) -> "Detections":
        xyxy = self.xyxy
        # Taking along the axis that the memory is ordered by is several times as fast as indexing.
        if isinstance(rows, slice):
            xyxy = xyxy[rows]
        elif xyxy.flags.c_contiguous:
            xyxy = xyxy.take(rows, 0)
        else:
            xyxy = xyxy.T.take(rows, 1).T
        chosen = adopt(xyxy, self.score[rows], self.class_id[rows], self.size)
        if not self._is_plain():
            attributes = self.__dict__
            chosen.__dict__ = attributes | chosen.__dict__
            for name in EXTRAS:
                if (array := attributes.get(name)) is not None:
                    setattr(chosen, name, array[rows])
        return chosen

    def _is_plain(self) -> bool:
        """Whether it has only what `adopt` sets."""
        attributes = self.__dict__
        return len(attributes) == _ADOPTED_COUNT and "size" in attributes

    def __repr__(self) -> str:
        size = " in {}x{}".format(*self.size) if self.size else ""
        rows = [
            "\n  [{:7.1f} {:7.1f} {:7.1f} {:7.1f}]  score {:.3f}  class {}".format(*box)
            for box in self[:_ROWS_SHOWN]
        ]
        more = f"\n  and {len(self) - _ROWS_SHOWN} more" if len(self) > _ROWS_SHOWN else ""
        return f"<Detections: {len(self)} {self.layout}{size}{''.join(rows)}{more}>"

    def drop_empty(self) -> "Detections":
        """Leaves out the boxes that have no area.

        Returns:
            A copy with only the rows where x2 > x1 and y2 > y1.
        """
        rows = rows_with_area(self.xyxy)
        if rows is not None:
            return self._with_rows(rows)
        if self._is_plain():  # the usual frame, and copying takes half as long as choosing
            return adopt(self.xyxy.copy(), self.score.copy(), self.class_id.copy(), self.size)
        return self._with_rows(np.arange(len(self)))

    def source_masks(
        self, placement: Placement | None = None, model_size: Size | None = None
    ) -> NDArray[np.bool_]:
        """Maps the masks to the source picture, and cuts each to its box.

        A `BoxDecoder`'s results know their placement. A payload's masks are taken to come from a
        centred letterbox on a square input, unless these arguments say otherwise.

        Args:
            placement: where the source lay in the model's input.
            model_size: the (width, height) of that input.

        Returns:
            bool (N, height, width).

        Raises:
            ValueError: if there are no masks, or a size that this needs is unknown.
        """
        if self.masks is None:
            raise ValueError("these detections have no masks")
        size = self._known_size()
        placement, model_size = self._mask_frame(size, placement, model_size)
        return mask_maths.to_source(self.masks, self.xyxy, size, placement, model_size)

    def _known_size(self) -> Size:
        if self.size is None:
            raise ValueError("the source's size is unknown: decode with a width and a height")
        return self.size

    def _mask_frame(
        self, size: Size, placement: Placement | None = None, model_size: Size | None = None
    ) -> tuple[Placement, Size]:
        """Where the source lies in the input that the masks cover, and that input's size."""
        model_size = model_size or self.model_size
        if placement is not None and model_size is None:
            raise ValueError("a placement is in model pixels, so it needs model_size too")
        model_size = checked_size(*model_size or USUAL_MODEL_SIZE)
        if placement is None:
            known = self.placement if model_size == self.model_size else None
            placement = known or Placement.fit(size, model_size)
        return placement, model_size

    def to_supervision(self, names: Names | None = None) -> "supervision.Detections":
        """Hands the results to the supervision library.

        Args:
            names: class names, as a list or by id; by default the results' own.

        Returns:
            A copy, with masks, keypoints, rotated corners, class names and tracker ids.

        Raises:
            ValueError: if there are masks, and the source's size is unknown.
        """
        masks = None if self.masks is None else self.source_masks()
        return _supervision.to_theirs(self, masks, self.names if names is None else names)

    @classmethod
    def from_supervision(
        cls, detections: "supervision.Detections", size: Size | None = None
    ) -> "Detections":
        """Takes results back from the supervision library, or from a tracker that is built on it.

        Args:
            detections: theirs. Without confidences, each score is 1; without classes, each is 0.
            size: the source's (width, height); by default that of the masks, if there are any.

        Returns:
            A copy, with masks, keypoints, rotated boxes, names and track ids.

        Raises:
            TypeError: if these are not supervision's detections.
            ValueError: if the masks are not of that `size`.
        """
        masks = _supervision.masks_in(detections)
        mask_size = None if masks is None else mask_maths.size_of(masks)
        if size is not None and mask_size not in (None, tuple(size)):
            raise ValueError(f"expected masks of `size` {size}, found {mask_size}")
        found = cls(**_supervision.arguments_in(detections), masks=masks, size=size or mask_size)
        if masks is not None:  # even at 160 x 160, they cover just the source
            found.placement = Placement()
            found.model_size = mask_size
        return found


def mask_crops(
    found: Detections, rows: Iterable[int], size: Size | None = None, margin: int = 0
) -> Iterator[mask_maths.Crop]:
    """Some rows of `source_masks()`, each cut to its box. `size` stands in for an unknown one."""
    if found.masks is None:
        raise ValueError("these detections have no masks")
    size = size or found._known_size()
    return mask_maths.crops(found.masks, found.xyxy, rows, size, *found._mask_frame(size), margin)


def adopt(
    xyxy: Floats, score: Floats, class_id: NDArray[np.int32], size: Size | None
) -> Detections:
    """Wraps arrays that a decoder has just made, without the constructor's checks and copies."""
    detections = _new(Detections)
    detections.xyxy = xyxy
    detections.score = score
    detections.class_id = class_id
    detections.size = size
    return detections
