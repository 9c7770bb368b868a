"""Many frames' detections in flat arrays."""

import operator
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import Placement, Size
from ..geometry.sizes import FrameSizes, size_of_frame
from ._frame import Detections, adopt
from ._table import EXTRAS, PER_BOX, BoxTable


class DetectionBatch(BoxTable):
    """Many frames' detections. It has the arrays of `Detections`, with all frames' rows in each.

    `len(batch)` counts frames, and `batch[i]` is frame i as views of those arrays.

    Args:
        boxes: the rows of all frames.
        offsets: int64 (frames + 1,). Frame i has rows offsets[i] to offsets[i + 1] - 1.
        sizes: one (width, height) for all frames, or a row of them for each.
    """

    _first_frame: int | None = None
    _blocks: dict[str, NDArray[np.uint8]] | None = None  # under the arrays, for a decoder to reuse
    _mask_frames: Sequence[tuple[Placement | None, Size | None]] = ()

    def __init__(
        self, boxes: Detections, offsets: NDArray[np.int64], sizes: FrameSizes = None
    ) -> None:
        self.xyxy = boxes.xyxy
        self.score = boxes.score
        self.class_id = boxes.class_id
        self.keypoints = boxes.keypoints
        self.masks = boxes.masks
        self.obb = boxes.obb
        self.track_id = boxes.track_id
        self.names = boxes.names
        self.offsets = offsets
        self._sizes = sizes

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_blocks"}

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
            frames: detections that all hold the same kinds of array, unless they are empty.

        Returns:
            A batch with copies of their rows.

        Raises:
            ValueError: if the frames differ in what they hold, or give one class two names.
        """
        counts = [len(frame.score) for frame in frames]
        # A tracker's empty frames lack the arrays that its others have.
        filled = list(compress(frames, counts)) or frames[:1] or [Detections([], [], [])]
        boxes = object.__new__(Detections)
        for name in PER_BOX:
            arrays = list(map(operator.attrgetter(name), filled))
            is_in_any_frame = any(map(operator.is_not, arrays, repeat(None)))
            if not is_in_any_frame:
                continue
            try:
                setattr(boxes, name, np.concatenate(arrays))
            except ValueError:
                layouts = " and ".join(sorted({frame.layout for frame in filled}))
                raise ValueError(f"expected frames of one layout, found {layouts}") from None
        boxes.names = _joined_names(frames)
        offsets = np.fromiter(accumulate(counts, initial=0), np.int64)
        batch = cls(boxes, offsets, _joined_sizes(frames))
        if boxes.masks is not None:
            batch._mask_frames = [(frame.placement, frame.model_size) for frame in frames]
        return batch

    @classmethod
    def of_frame(cls, frame: Detections) -> "DetectionBatch":
        """Makes a batch of one frame.

        Args:
            frame: its detections.

        Returns:
            A batch that shares their arrays.
        """
        batch = cls(frame, np.array([0, len(frame)], np.int64), frame.size)
        batch._mask_frames = [(frame.placement, frame.model_size)]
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
        has_extras = any(getattr(self, name) is not None for name in (*EXTRAS, "names"))
        if has_extras or self._mask_frames or isinstance(self._sizes, np.ndarray):
            return map(self.__getitem__, range(len(self)))
        # The usual batch, without a call in Python for each of its arrays.
        edges = self.offsets.tolist()
        rows = list(map(slice, edges, edges[1:]))
        arrays = (map(array.__getitem__, rows) for array in (self.xyxy, self.score, self.class_id))
        return map(adopt, *arrays, repeat(self._sizes))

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


def _joined_sizes(frames: Sequence[Detections]) -> FrameSizes:
    sizes = [frame.size for frame in frames]
    if sizes and sizes.count(sizes[0]) == len(sizes):
        return sizes[0]
    return np.array([size or (0, 0) for size in sizes], np.int64)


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
