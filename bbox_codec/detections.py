"""Results: one frame's detections, and many frames' detections in flat arrays."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .geometry import Floats, FrameSizes, Placement, Size, checked_size, obb_corners
from .geometry import masks as _masks
from .geometry.masks import Masks

Names = Mapping[int, str] | Sequence[str]

EXTRAS = ("keypoints", "masks", "obb")
_PER_BOX = ("xyxy", "score", "class_id", *EXTRAS)
_ROWS_SHOWN = 10
_new = object.__new__


class Box(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    class_id: int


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

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name in _PER_BOX if (array := getattr(self, name)) is not None}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the (N, 6) table is always a copy")
        table = np.empty((len(self.score), 6), dtype or np.float32)
        table[:, :4], table[:, 4], table[:, 5] = self.xyxy, self.score, self.class_id
        return table

    @property
    def layout(self) -> str:
        """What each row holds, such as "boxes" or "boxes, keypoints 17x3"."""
        extras = [(name, array) for name in EXTRAS if (array := getattr(self, name)) is not None]
        shapes = [f"{name} {'x'.join(map(str, array.shape[1:]))}" for name, array in extras]
        return ", ".join(["boxes", *shapes])

    def columns(self) -> dict[str, NDArray[Any]]:
        """1-D arrays by name, as `pandas.DataFrame` and `pyarrow.table` take them."""
        columns = dict(zip(Box._fields, [*self.xyxy.T, self.score, self.class_id]))
        if self.obb is not None:
            columns |= zip(("cx", "cy", "w", "h", "angle"), self.obb.T)
        return columns


class Detections(_Boxes):
    """One frame's detections, in source pixels.

    Attributes:
        xyxy: float32 (N, 4).
        score: float32 (N,).
        class_id: int32 (N,).
        keypoints: float32 (N, K, 3) of x, y and visibility, or None.
        masks: uint8 (N, h, w) of probability times 255 over the model's input, or None.
        obb: float32 (N, 5) of cx, cy, w, h and radians, or None.
        size: the source's (width, height), if known.
        placement, model_size: how the masks lie over the source, if known.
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
        size: Size | None = None,
    ) -> None:
        """Copies the arrays. Masks with the shape of the source are taken to cover just that."""
        self.xyxy = _copy("xyxy", xyxy, np.float32, (None, 4))
        count = len(self.xyxy)
        self.score = _copy("score", score, np.float32, (count,))
        self.class_id = _copy("class_id", class_id, np.int32, (count,))
        if size is not None:
            self.size = checked_size(*size)
        if keypoints is not None:
            self.keypoints = _copy("keypoints", keypoints, np.float32, (count, None, 3))
        if obb is not None:
            self.obb = _copy("obb", obb, np.float32, (count, 5))
        if masks is not None:
            masks = np.asarray(masks)
            masks = masks * np.uint8(255) if masks.dtype == np.bool_ else masks
            self.masks = _copy("masks", masks, np.uint8, (count, None, None))
            if self.masks.shape[:0:-1] == self.size != (_masks.PAYLOAD_MASK_SIDE,) * 2:
                self.placement, self.model_size = Placement(), self.size

    def __len__(self) -> int:
        return len(self.score)

    def __iter__(self) -> Iterator[Box]:
        return map(Box, *self.xyxy.T.tolist(), self.score.tolist(), self.class_id.tolist())

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Box: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Detections": ...
    def __getitem__(self, index: Any) -> "Box | Detections":
        """One `Box` for an integer; otherwise the rows that a slice, mask or indices select."""
        if not isinstance(index, (int, np.integer, slice, np.ndarray, list, tuple)):
            index = np.asarray(index)[()]  # NumPy would take a tensor of one value for an integer
        if isinstance(index, (int, np.integer)):
            return Box._make(
                [*self.xyxy[index].tolist(), self.score.item(index), self.class_id.item(index)]
            )
        chosen = _new(Detections)
        vars(chosen).update(vars(self), **{k: array[index] for k, array in self._arrays().items()})
        if chosen.score.ndim != 1:
            raise IndexError("expected an integer, a slice, or a 1-D mask or list of rows")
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
        """Only the boxes that have an area."""
        x1, y1, x2, y2 = self.xyxy.T
        return self[np.flatnonzero((x2 > x1) & (y2 > y1))]

    def source_masks(
        self, placement: Placement | None = None, model_size: Size | None = None
    ) -> NDArray[np.bool_]:
        """The masks as bool (N, height, width) over the source picture, each cut to its box.

        A `BoxDecoder`'s results know their placement. A payload's masks are taken to come from a
        centred letterbox on a square input, unless the model's size or placement says otherwise.
        """
        if self.masks is None:
            raise ValueError("these detections have no masks")
        if self.size is None:
            raise ValueError("the source's size is unknown: decode with a width and a height")
        model_size = model_size or self.model_size
        if placement is not None and model_size is None:
            raise ValueError("a placement is in model pixels, so it needs model_size too")
        model_size = checked_size(*model_size or _masks.PAYLOAD_MODEL_SIZE)
        if placement is None:
            known = self.placement if model_size == self.model_size else None
            placement = known or Placement.fit(self.size, model_size)
        return _masks.to_source(self.masks, self.xyxy, self.size, placement, model_size)

    def to_supervision(self, names: Names | None = None) -> Any:
        """A copy as `supervision.Detections`, with masks, rotated corners and class names."""
        import supervision

        data: dict[str, Any] = {}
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


class DetectionBatch(_Boxes):
    """Many frames' detections. It has the arrays of `Detections`, with all frames' rows in each.

    Attributes:
        offsets: int64 (frames + 1,). Frame i has rows offsets[i] to offsets[i + 1] - 1.
        first_frame: the number of frame 0 in its recording.
    """

    _first_frame: int | None = None
    _mask_frames: Sequence[tuple[Placement | None, Size | None]] = ()

    def __init__(
        self,
        boxes: Detections,
        offsets: NDArray[np.int64],
        sizes: FrameSizes = None,
    ) -> None:
        """Divides `boxes` into frames, which have one size or a row of `sizes` each."""
        vars(self).update(boxes._arrays())
        self.offsets, self._sizes = offsets, sizes

    @property
    def first_frame(self) -> int:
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
        """Makes a batch of frames that all hold the same kinds of array."""
        parts = [frame._arrays() for frame in frames or [Detections([], [], [])]]
        if len(layouts := {frame.layout for frame in frames}) > 1:
            raise ValueError(
                f"expected frames of one layout, found {' and '.join(sorted(layouts))}"
            )
        boxes = _new(Detections)
        vars(boxes).update({k: np.concatenate([part[k] for part in parts]) for k in parts[0]})
        sizes = np.array([frame.size or (0, 0) for frame in frames], np.int64)
        batch = cls(boxes, np.cumsum([0, *map(len, frames)], dtype=np.int64), sizes)
        if boxes.masks is not None:
            batch._mask_frames = [(frame.placement, frame.model_size) for frame in frames]
        return batch

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Detections:
        """One frame, as views of the batch's arrays."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"frame {index} is not in a batch of {len(self)}")
        index %= len(self)
        rows = slice(self.offsets.item(index), self.offsets.item(index + 1))
        frame = adopt(self.xyxy[rows], self.score[rows], self.class_id[rows], self._size(index))
        for name in EXTRAS:
            if (array := getattr(self, name)) is not None:
                setattr(frame, name, array[rows])
        if self._mask_frames:
            frame.placement, frame.model_size = self._mask_frames[index]
        return frame

    def __iter__(self) -> Iterator[Detections]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<DetectionBatch: {len(self.score)} {self.layout} in {len(self)} frames>"

    def _size(self, index: int) -> Size | None:
        if not isinstance(self._sizes, np.ndarray):
            return self._sizes
        width, height = self._sizes[index].tolist()
        return (width, height) if width else None

    def columns(self) -> dict[str, NDArray[Any]]:
        """As for `Detections`, after a column with each box's frame number."""
        numbers = np.arange(self.first_frame, self.first_frame + len(self), dtype=np.int64)
        return {"frame": numbers.repeat(np.diff(self.offsets).astype(np.intp))} | super().columns()


def _copy(name: str, values: ArrayLike, dtype: DTypeLike, shape: tuple[int | None, ...]) -> Any:
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers for {name}, found {given.dtype}")
    if given.shape == (0,):
        given = given.reshape(0, *(length or 0 for length in shape[1:]))
    if given.ndim != len(shape) or any(
        want not in (None, got) for want, got in zip(shape, given.shape)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"expected {name} of shape ({wanted}), found {given.shape}")
    with np.errstate(invalid="ignore"):
        array = given.astype(dtype, order="C")
    if array.dtype.kind != "f" and array.dtype != given.dtype and (array != given).any():
        raise ValueError(f"expected {name} to hold whole numbers that fit {array.dtype}")
    return array
