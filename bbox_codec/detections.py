"""Results: one frame's detections, and many frames' detections in flat arrays."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import checked_copy, selected_rows
from .geometry import Floats, Placement, Size, obb_corners
from .geometry import masks as mask_maths
from .geometry.masks import Masks
from .geometry.sizes import USUAL_MODEL_SIZE, FrameSizes, checked_size, size_of_frame

if TYPE_CHECKING:
    import supervision

Names = Mapping[int, str] | Sequence[str]

EXTRAS = ("keypoints", "masks", "obb", "track_id")
_PER_BOX = ("xyxy", "score", "class_id", *EXTRAS)
_ROWS_SHOWN = 10
_new = object.__new__
_new_tuple = tuple.__new__


class Box(NamedTuple):
    """One detection, in source pixels."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    class_id: int


class _ArrayOfRows(Protocol):
    def __array__(self) -> NDArray[Any]: ...


Rows = slice | Sequence[int] | Sequence[bool] | _ArrayOfRows


def names_by_id(names: Names | None) -> dict[int, str]:
    return dict(names) if isinstance(names, Mapping) else dict(enumerate(names or ()))


class _Boxes:
    """Parallel arrays with one row for each box."""

    xyxy: Floats
    score: Floats
    class_id: NDArray[np.int32]
    keypoints: Floats | None = None
    masks: Masks | None = None
    obb: Floats | None = None
    track_id: NDArray[np.int64] | None = None
    names: dict[int, str] | None = None

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name in _PER_BOX if (array := getattr(self, name)) is not None}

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


class Detections(_Boxes):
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
        return map(_new_tuple, repeat(Box), rows)  # Box's own constructor is a Python function

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Box: ...
    @overload
    def __getitem__(self, index: Rows) -> "Detections": ...
    def __getitem__(self, index: int | np.integer[Any] | Rows) -> "Box | Detections":
        rows = selected_rows(index, len(self.score))
        if isinstance(rows, int):
            x1, y1, x2, y2 = self.xyxy[rows].tolist()
            return Box(x1, y1, x2, y2, self.score.item(rows), self.class_id.item(rows))
        return self._with_rows(rows)

    def _with_rows(self, rows: slice | NDArray[np.intp]) -> "Detections":
        chosen = _new(Detections)
        chosen.__dict__ = self.__dict__.copy()
        # Taking columns of the planes is three times as fast as indexing their transpose.
        chosen.xyxy = self.xyxy[rows] if isinstance(rows, slice) else self.xyxy.T.take(rows, 1).T
        chosen.score = self.score[rows]
        chosen.class_id = self.class_id[rows]
        for name in EXTRAS:
            if (array := getattr(self, name)) is not None:
                setattr(chosen, name, array[rows])
        return chosen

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
        corners = self.xyxy.T
        has_area = (corners[2] > corners[0]) & (corners[3] > corners[1])
        return self._with_rows(has_area.nonzero()[0])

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
        if self.size is None:
            raise ValueError("the source's size is unknown: decode with a width and a height")
        model_size = model_size or self.model_size
        if placement is not None and model_size is None:
            raise ValueError("a placement is in model pixels, so it needs model_size too")
        model_size = checked_size(*model_size or USUAL_MODEL_SIZE)
        if placement is None:
            known = self.placement if model_size == self.model_size else None
            placement = known or Placement.fit(self.size, model_size)
        return mask_maths.to_source(self.masks, self.xyxy, self.size, placement, model_size)

    def to_supervision(self, names: Names | None = None) -> "supervision.Detections":
        """Hands the results to the supervision library.

        Args:
            names: class names, as a list or by id; by default the results' own.

        Returns:
            A copy, with masks, rotated corners and class names.
        """
        import supervision

        data: dict[str, Any] = {}
        names = self.names if names is None else names
        if names is not None:
            known = names_by_id(names)
            data["class_name"] = np.array(
                [known.get(i, str(i)) for i in self.class_id.tolist()], str
            )
        if self.obb is not None:
            data["xyxyxyxy"] = np.ascontiguousarray(obb_corners(self.obb))
        if self.keypoints is not None:
            data["keypoints"] = self.keypoints.copy()
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            mask=None if self.masks is None else self.source_masks(),
            confidence=self.score.copy(),
            class_id=self.class_id.astype(int),
            tracker_id=None if self.track_id is None else self.track_id.copy(),
            data=data,
        )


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


def _joined_names(frames: Sequence[Detections]) -> dict[int, str] | None:
    joined = None
    for names in (frame.names for frame in frames):
        if joined is None:
            joined = names
        elif names is not None and names is not joined and names != joined:
            for class_id in sorted(names.keys() & joined.keys()):
                if names[class_id] != joined[class_id]:
                    found = f"{joined[class_id]!r} and {names[class_id]!r}"
                    raise ValueError(f"expected one name for class {class_id}, found {found}")
            joined = joined | names
    return joined


class DetectionBatch(_Boxes):
    """Many frames' detections. It has the arrays of `Detections`, with all frames' rows in each.

    `len(batch)` counts frames, and `batch[i]` is frame i as views of those arrays.

    Args:
        boxes: the rows of all frames.
        offsets: int64 (frames + 1,). Frame i has rows offsets[i] to offsets[i + 1] - 1.
        sizes: one (width, height) for all frames, or a row of them for each.
    """

    _first_frame: int | None = None
    _mask_frames: Sequence[tuple[Placement | None, Size | None]] = ()

    def __init__(
        self, boxes: Detections, offsets: NDArray[np.int64], sizes: FrameSizes = None
    ) -> None:
        vars(self).update(boxes._arrays())
        self.names = boxes.names
        self.offsets = offsets
        self._sizes = sizes

    @property
    def first_frame(self) -> int:
        """The number of frame 0 in its recording."""
        return self._first_frame or 0

    @first_frame.setter
    def first_frame(self, number: int) -> None:
        self._first_frame = number

    @property
    def is_numbered(self) -> bool:
        """Whether `first_frame` was set, as it is for a batch from a recording."""
        return self._first_frame is not None

    @classmethod
    def join(cls, frames: Sequence[Detections]) -> "DetectionBatch":
        """Makes a batch of single frames.

        Args:
            frames: detections that all hold the same kinds of array.

        Returns:
            A batch with copies of their rows.

        Raises:
            ValueError: if the frames differ in what they hold, or give one class two names.
        """
        layouts = sorted({frame.layout for frame in frames})
        if len(layouts) > 1:
            raise ValueError(f"expected frames of one layout, found {' and '.join(layouts)}")
        parts = [frame._arrays() for frame in frames or [Detections([], [], [])]]
        boxes = _new(Detections)
        for name in parts[0]:
            setattr(boxes, name, np.concatenate([part[name] for part in parts]))
        boxes.names = _joined_names(frames)
        sizes = np.array([frame.size or (0, 0) for frame in frames], np.int64)
        batch = cls(boxes, np.cumsum([0, *map(len, frames)], dtype=np.int64), sizes)
        if boxes.masks is not None:
            batch._mask_frames = [(frame.placement, frame.model_size) for frame in frames]
        return batch

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Detections:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"frame {index} is not in a batch of {len(self)}")
        index %= len(self)
        rows = slice(self.offsets.item(index), self.offsets.item(index + 1))
        size = size_of_frame(self._sizes, index)
        frame = adopt(self.xyxy[rows], self.score[rows], self.class_id[rows], size)
        for name in EXTRAS:
            if (array := getattr(self, name)) is not None:
                setattr(frame, name, array[rows])
        if self.names is not None:
            frame.names = self.names
        if self._mask_frames:
            frame.placement, frame.model_size = self._mask_frames[index]
        return frame

    def __iter__(self) -> Iterator[Detections]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<DetectionBatch: {len(self.score)} {self.layout} in {len(self)} frames>"

    def columns(self) -> dict[str, NDArray[Any]]:
        """The boxes as a table.

        Returns:
            The columns of `Detections`, after one with each box's frame number.
        """
        numbers = np.arange(self.first_frame, self.first_frame + len(self), dtype=np.int64)
        counts = np.diff(self.offsets).astype(np.intp)
        return {"frame": numbers.repeat(counts)} | super().columns()
