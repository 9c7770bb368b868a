"""The data set that a training loop indexes."""

import operator
import pathlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from .._choices import OnError, check_choice
from .._io import Path
from .._native.pictures import size_of_planes
from ..datasets import (
    DatasetIndex,
    Problem,
    Reading,
    Sources,
    open_index,
    without_bad_pictures,
)
from ..geometry import Floats, Placement, Size
from ..pictures.disk_cache import DEFAULT_CACHE_SIZE, DiskCache
from . import steps
from ._augment import Augment
from ._controls import Controls
from ._labels import OUTLINE_TASKS, LabelTable, Task
from ._pictures import Cache, Pictures
from ._samples import Sample, SampleSize, width_and_height

MAX_IMAGE_SIZE = 8192
_MOST_RECENT = 32
_FEWEST_RECENT = 8


class Dataset:
    """Training samples from any data set that `read_dataset` opens. See docs/training.md.

    `dataset[i]` is `(image, labels)`. The image is uint8 RGB (3, height, width). Without `task` the
    labels are float32 (n, 5) of class, cx, cy, w and h in 0..1 of that image; with one they are
    `Annotations` in its pixels. Crowds are left out.

    Args:
        source: as for `read_dataset`, or its result.
        split: the only one to read, such as "train".
        task: "detect", "segment", "pose" or "obb".
        image_size: a square's side, or (width, height).
        augment: how samples vary. Without it, a sample is the centred letterbox.
        flip_idx: the keypoint that each becomes in a mirror, in place of the data set's.
        cache: "ram" or "disk", to keep the scaled pictures.
        cache_dir: the disk cache's folder.
        cache_size: its limit in bytes.
        seed: repeats a run.
        on_error: "skip" leaves out bad pictures, and lists them in `problems`.
        return_index: adds i to each sample, as a third item.
        transform: is applied to the image last.
        target_transform: is applied to the labels last.
        transforms: takes and returns both, in place of those two.

    Attributes:
        names: {id: name}. Where the data set names none, each id in use is its own name.
        problems: what was repaired, ignored or skipped.

    Raises:
        FormatError: for bad data, naming its file.
        ValueError: for a wrong option, or if the data set lacks what the task needs.
    """

    def __init__(
        self,
        source: Sources | DatasetIndex,
        split: str | None = None,
        *,
        task: Task | None = None,
        image_size: SampleSize = 640,
        augment: Augment | None = None,
        flip_idx: Sequence[int] | None = None,
        cache: Cache | None = None,
        cache_dir: Path | None = None,
        cache_size: int = DEFAULT_CACHE_SIZE,
        seed: int | None = None,
        on_error: OnError = "raise",
        return_index: bool = False,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        transforms: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        size = width_and_height(image_size)
        if min(size) < 1 or max(size) > MAX_IMAGE_SIZE:
            raise ValueError(
                f"expected an image_size from 1 to {MAX_IMAGE_SIZE}, found {image_size}"
            )
        if task is not None:
            check_choice("task", task, Task)
        if flip_idx is not None and task != "pose":
            raise ValueError(f"flip_idx is for task='pose', not {task!r}")
        if cache not in (None, "ram", "disk"):
            raise ValueError(f"expected cache to be 'ram', 'disk' or None, found {cache!r}")
        if augment is not None and not callable(augment):
            raise TypeError(f"expected augment to be an Augment or None, found {augment!r}")
        if transforms is not None and (transform is not None or target_transform is not None):
            raise ValueError("pass either transforms, or transform and target_transform")
        self.task = task
        self.image_size: SampleSize = size if np.ndim(image_size) else size[0]
        self.augment = augment
        self.cache = cache
        self.return_index = return_index
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = transforms
        self._controls = Controls(seed)
        self._recent: deque[Sample] = deque(maxlen=_MOST_RECENT)

        reading = Reading.of(split, on_error)
        reading.needs_one_split = True
        index = open_index(source, reading)
        index.require_boxes("training a detector")
        if augment is not None and split is None:
            _refuse_several_splits(index)
        # Filling the RAM cache finds bad pictures too, but not bad outlines.
        if reading.skips and (cache != "ram" or task in OUTLINE_TASKS):
            index = without_bad_pictures(index)
        disk = DiskCache(cache_dir, operator.index(cache_size)) if cache == "disk" else None
        self._pictures = Pictures(index, size, disk)
        if cache == "ram":
            self._pictures.load_all(reading.skips)
        self._index = self._pictures.index
        self._labels = LabelTable(self._index, task, flip_idx)
        self._refuse_blind_flips()
        self.names = self._index.names
        self.problems: list[Problem] = self._index.problems

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        number = self._number(index)
        if self._controls.refresh():
            self._recent.clear()  # so that an epoch does not depend on the one before
        sample = self._sample(number)
        if self.augment is None:
            made = steps.letterbox(sample, self.image_size)
        else:
            augment = self.augment
            if self._controls.is_mosaic_closed:
                augment = _without_mosaic(augment)
            made = augment(sample, self._draw_partner, self.image_size, self._controls.generator)
            self._remember(sample)
        result = self._transformed(*made)
        return (*result, number) if self.return_index else result

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        counts = f"{len(self)} pictures, {self._labels.object_count} boxes"
        return f"<yolo.Dataset: {counts}, {len(self.names)} classes, {len(self.problems)} problems>"

    def set_epoch(self, epoch: int) -> None:
        """Makes the draws that follow depend on `seed` and this number, and on no earlier epoch.

        Call it before each pass over a DataLoader. It reaches workers that are already running.

        Args:
            epoch: from 0.

        Raises:
            ValueError: if it is negative.
        """
        if not 0 <= operator.index(epoch) < 2**63:
            raise ValueError(f"expected an epoch from 0, found {epoch}")
        self._controls.set_epoch(operator.index(epoch))

    def close_mosaic(self) -> None:
        """Turns mosaic and mixup off from now on, also in workers that are already running.

        Raises:
            TypeError: if `augment` is some other callable than an `Augment`.
        """
        if self.augment is not None and not isinstance(self.augment, Augment):
            raise TypeError(f"expected an Augment, to close its mosaic, found {self.augment!r}")
        self._controls.close_mosaic()

    @cached_property
    def image_paths(self) -> list[pathlib.Path]:
        """Each picture's file."""
        return [pathlib.Path(self._index.label(number)) for number in range(len(self))]

    def labels(self, index: int) -> Floats:
        """Gives a picture's boxes, whatever the task.

        Args:
            index: its number.

        Returns:
            float32 (n, 5) of class, cx, cy, w and h in 0..1 of the source picture.
        """
        number = self._number(index)
        may_need_turning = self._index.drawn is not None
        picture = self._pictures.describe(number) if may_need_turning else None
        return self._labels.rows(number, picture)

    def source_size(self, index: int) -> Size:
        """Gives a picture's size before any scaling.

        Args:
            index: its number.

        Returns:
            Its (width, height), turned as its EXIF says.
        """
        return self._pictures.describe(self._number(index)).size

    def placement(self, index: int) -> Placement:
        """Tells where a picture sits in its sample when there is no augmentation.

        Args:
            index: its number.

        Returns:
            What maps detections in the sample back to the picture.
        """
        return Placement.fit(self.source_size(index), width_and_height(self.image_size))

    def _number(self, index: int) -> int:
        return range(len(self))[operator.index(index)]

    def _sample(self, number: int) -> Sample:
        pixels, description = self._pictures[number]
        if self.task is None:
            return pixels, self._labels.rows(number, description)
        return pixels, self._labels.objects(number, description, size_of_planes(pixels))

    def _draw_partner(self) -> Sample:
        """Without a cache it is a recent picture, to save decoding three more for a mosaic."""
        rng = self._controls.generator
        if len(self._recent) >= _FEWEST_RECENT:
            return self._recent[int(rng.integers(len(self._recent)))]
        sample = self._sample(int(rng.integers(len(self))))
        self._remember(sample)
        return sample

    def _remember(self, sample: Sample) -> None:
        if self.cache is None:
            self._recent.append(sample)

    def _transformed(self, image: Any, labels: Any) -> tuple[Any, ...]:
        if self.transforms is not None:
            both: tuple[Any, ...] = self.transforms(image, labels)
            return both
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            labels = self.target_transform(labels)
        return image, labels

    def _refuse_blind_flips(self) -> None:
        flips = isinstance(self.augment, Augment) and (self.augment.fliplr or self.augment.flipud)
        if flips and self.task == "pose" and self._labels.flip_idx is None:
            raise ValueError(
                f"{self._index.source}: it does not say which keypoints swap in a mirror: "
                "pass flip_idx, or Augment(fliplr=0, flipud=0)"
            )


def _without_mosaic(augment: Augment) -> Augment:
    closed = copy(augment)  # the user's own may serve another data set
    closed.mosaic = 0
    closed.mixup = 0
    return closed


def _refuse_several_splits(index: DatasetIndex) -> None:
    if len(set(filter(None, index.picture_splits))) > 1:
        raise ValueError(
            f"{index.source} holds the splits {', '.join(sorted(index.splits))}: name the one to "
            "augment, so as not to train on the others"
        )
