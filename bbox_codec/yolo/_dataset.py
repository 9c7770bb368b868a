"""The data set that a training loop indexes."""

import operator
import os
import pathlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from .._io import Path
from ..datasets import (
    DatasetIndex,
    Problem,
    Reading,
    Sources,
    open_index,
    with_each_picture,
    without_bad_pictures,
)
from ..datasets.formats.yolo.files import as_rows
from ..geometry import Floats, Placement, Size
from ..pictures import files
from ..pictures.description import Description
from ..pictures.disk_cache import DEFAULT_CACHE_SIZE, DiskCache
from ..pictures.files import Picture
from . import steps
from ._augment import Augment
from ._random import Randomness
from .steps import Sample

MAX_IMAGE_SIZE = 8192
_ANY = Description("", (1, 1))  # for labels that do not depend on their picture
_RECENT_PICTURES, _FEWEST_RECENT = 32, 8


class Dataset:
    """The pictures and labels of any data set that `read_dataset` opens.

    `dataset[i]` is `(image, labels)`: uint8 RGB (3, S, S), and float32 (n, 5) of class, cx, cy, w
    and h in 0..1 of that image. docs/yolo.md describes the layouts and options.

    Attributes:
        names: {id: name}. Where the data set names none, each id in use is its own name.
        problems: what was repaired, ignored or skipped.
    """

    def __init__(
        self,
        source: Sources | DatasetIndex,
        split: str | None = None,
        *,
        image_size: int = 640,
        augment: Augment | None = None,
        cache: Literal["ram", "disk"] | None = None,
        cache_dir: Path | None = None,
        cache_size: int = DEFAULT_CACHE_SIZE,
        seed: int | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        transforms: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        if not 1 <= operator.index(image_size) <= MAX_IMAGE_SIZE:
            raise ValueError(
                f"expected an image_size from 1 to {MAX_IMAGE_SIZE}, found {image_size}"
            )
        if cache not in (None, "ram", "disk"):
            raise ValueError(f"expected cache to be 'ram', 'disk' or None, found {cache!r}")
        if augment is not None and not callable(augment):
            raise TypeError(f"expected augment to be an Augment or None, found {augment!r}")
        if transforms is not None and (transform is not None or target_transform is not None):
            raise ValueError("pass either transforms, or transform and target_transform")
        self.image_size, self.augment, self.cache = operator.index(image_size), augment, cache
        self.transform, self.target_transform, self.transforms = (
            transform,
            target_transform,
            transforms,
        )
        self._randomness = Randomness(seed)
        self._disk = DiskCache(cache_dir, operator.index(cache_size)) if cache == "disk" else None
        self._recent: list[Sample] = []
        self._in_ram: list[Picture] = []
        reading = Reading.of(split, on_error)
        reading.needs_one_split = True
        index = open_index(source, reading)
        index.require_boxes("training a detector")
        if augment is not None and split is None:
            _refuse_several_splits(index)
        if cache == "ram":  # filled now, so that forked workers share it
            _refuse_oversized_cache(len(index), self.image_size)
            index, self._in_ram = with_each_picture(
                index, partial(self._decoded, index), reading.skips
            )
        elif reading.skips:
            index = without_bad_pictures(index)
        self._index = index
        self.names = index.names
        self.problems: list[Problem] = index.problems

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        sample = self._sample(index)
        if self.augment is None:
            image, labels = steps.letterbox(sample, self.image_size)
        else:
            rng = self._randomness.generator()
            image, labels = self.augment(sample, partial(self._draw, rng), self.image_size, rng)
            self._remember(sample)
        if self.transforms is not None:
            return self.transforms(image, labels)  # type: ignore[no-any-return]
        return (
            image if self.transform is None else self.transform(image),
            labels if self.target_transform is None else self.target_transform(labels),
        )

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        boxes = (self._index.ends - self._index.starts).sum()
        return (
            f"<yolo.Dataset: {len(self)} pictures, {boxes} boxes, {len(self.names)} classes, "
            f"{len(self.problems)} problems>"
        )

    @cached_property
    def image_paths(self) -> list[pathlib.Path]:
        return [pathlib.Path(self._index.label(number)) for number in range(len(self))]

    def labels(self, index: int) -> Floats:
        """float32 (n, 5) of class, cx, cy, w and h in 0..1 of the source picture."""
        return self._rows(
            index, self._description(index) if self._index.drawn is not None else _ANY
        )

    def _rows(self, index: int, picture: Description) -> Floats:
        objects = self._index.upright_objects(index, picture, outlines=False)
        return as_rows(objects)[~objects.crowd]

    def source_size(self, index: int) -> Size:
        """The picture's (width, height), turned as its EXIF says."""
        return self._description(index).size

    def _description(self, index: int) -> Description:
        return self._in_ram[index].description if self._in_ram else self._index.describe(index)

    def placement(self, index: int) -> Placement:
        """Where the picture sits in its sample when there is no augmentation."""
        return Placement.fit(self.source_size(index), (self.image_size, self.image_size))

    def _sample(self, index: int) -> Sample:
        number = range(len(self))[operator.index(index)]
        picture = self._in_ram[number] if self._in_ram else self._loaded(number)
        return picture.pixels, self._rows(number, picture.description)

    def _loaded(self, number: int) -> Picture:
        index = self._index
        decode = partial(self._decoded, index, number)
        if self._disk is None:
            return decode()
        file = index.store.file(index.locations[number])
        return self._disk.load(
            file, index.label(number), (self.image_size, self.image_size), decode
        )

    def _decoded(self, index: DatasetIndex, number: int) -> Picture:
        with index.about(number):
            return files.load(index.picture_source(number), (self.image_size, self.image_size))

    def _draw(self, rng: np.random.Generator) -> Sample:
        """A mosaic partner. Without a cache it is a recent picture, to save decoding three more."""
        if len(self._recent) >= _FEWEST_RECENT:
            return self._recent[rng.integers(len(self._recent))]
        sample = self._sample(int(rng.integers(len(self))))
        self._remember(sample)
        return sample

    def _remember(self, sample: Sample) -> None:
        if self.cache is None:
            self._recent = [*self._recent[1 - _RECENT_PICTURES :], sample]


def collate(samples: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """Joins samples for a DataLoader: images (B, 3, S, S), and labels (n, 6) led by sample index.

    Tensors give tensors, and arrays give arrays.
    """
    images, labels = zip(*samples)
    rows = [np.asarray(part, np.float32).reshape(-1, 5) for part in labels]
    owners = np.arange(len(rows), dtype=np.float32).repeat(list(map(len, rows)))
    table = np.column_stack([owners, np.concatenate(rows)])
    if (torch := sys.modules.get("torch")) and isinstance(images[0], torch.Tensor):
        return torch.utils.data.default_collate(list(images)), torch.from_numpy(table)
    return np.stack(images), table


def _refuse_several_splits(index: DatasetIndex) -> None:
    if len(set(filter(None, index.picture_splits))) > 1:
        raise ValueError(
            f"{index.source} holds the splits {', '.join(sorted(index.splits))}: name the one to "
            "augment, so as not to train on the others"
        )


def _refuse_oversized_cache(count: int, side: int) -> None:
    needed, memory = (
        count * side * side * 3 // 2,
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )
    if needed > memory:
        raise ValueError(
            f"cache='ram' needs over {needed / 1e9:.0f} GB of memory: use cache='disk'"
        )
