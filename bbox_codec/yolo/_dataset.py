"""The data set that a training loop indexes."""

import operator
import os
import pathlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from .._io import Path, note_inputs
from ..datasets.formats.yolo._find import Found, find
from ..datasets.formats.yolo._labels import Labels, Problem
from ..datasets.formats.yolo._pairing import names_of, pair
from ..errors import FormatError
from ..geometry import Floats, Placement, Size
from ..pictures import files as _pictures
from ..pictures.disk_cache import DEFAULT_CACHE_SIZE, DiskCache
from ..pictures.files import Picture
from . import steps
from ._augment import Augment
from ._random import Randomness
from .steps import Sample

MAX_IMAGE_SIZE = 8192
_RECENT_PICTURES, _FEWEST_RECENT = 32, 8


class Dataset:
    """The pictures and labels of a folder, a data.yaml, a Darknet .data file or a list of pictures.

    `dataset[i]` is `(image, labels)`: uint8 RGB (3, S, S), and float32 (n, 5) of class, cx, cy, w
    and h in 0..1 of that image. docs/yolo.md describes the layouts and options.

    Attributes:
        names: {id: name}. Where the data set names none, each id in use is its own name.
        problems: what was repaired, ignored or skipped.
        unused_geometry: how many objects have "polygons" or "keypoints" beyond their box.
    """

    def __init__(
        self,
        source: Path,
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
        if on_error not in ("raise", "skip"):
            raise ValueError(f"expected on_error to be 'raise' or 'skip', found {on_error!r}")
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
        self.problems: list[Problem] = []
        found = find(os.fspath(source), split)
        if augment is not None and found.whole_folder:
            _refuse_several_splits(found)
        self._open(found, source, skip=on_error == "skip")

    def _open(self, found: Found, source: Path, skip: bool) -> None:
        self._refuse_or_note(found.missing, skip, "listed pictures")
        if not found.pictures:
            raise FormatError("expected pictures, found none", file=source)
        pairing = pair(found)
        note_inputs(found.pictures)
        note_inputs(filter(None, pairing.labels))
        names = names_of(found, pairing)
        labels = Labels(pairing.labels, names, found.config.pose_columns if found.config else 0)
        self._refuse_or_note([labels.errors[i] for i in sorted(labels.errors)], skip, "label files")
        self.problems += sorted(labels.notes)
        for paths, message in (
            (pairing.unpaired, "ignored a label file that has no picture"),
            (pairing.unlabelled_splits, "took every picture as background, as none has a label"),
        ):
            self.problems += (Problem(pathlib.Path(path), None, message) for path in paths)
        kept = [i for i in range(len(found.pictures)) if i not in labels.errors]
        if self.cache == "ram" or skip:
            kept = self._read_pictures(found.pictures, kept, skip)
        self._paths = [found.pictures[i] for i in kept]
        self._rows, self._starts, self._ends = (
            labels.rows,
            labels.offsets[:-1][kept],
            labels.offsets[1:][kept],
        )
        self.unused_geometry = dict(labels.unused_geometry)
        self.names = names or {int(i): str(int(i)) for i in np.unique(labels.rows[:, 0])}

    def _read_pictures(self, paths: list[str], indices: list[int], skip: bool) -> list[int]:
        """Fills the RAM cache now, so that forked workers share it. Returns the readable ones."""
        work: Callable[[str], Any] = _pictures.check
        if self.cache == "ram":
            _refuse_oversized_cache(len(indices), self.image_size)
            work = partial(_pictures.load, side=self.image_size)
        results = _pictures.attempt_all(work, [paths[i] for i in indices])
        self._refuse_or_note([r for r in results if isinstance(r, FormatError)], skip, "pictures")
        self._in_ram = [result for result in results if isinstance(result, Picture)]
        return [i for i, result in zip(indices, results) if not isinstance(result, FormatError)]

    def _refuse_or_note(self, errors: list[FormatError], skip: bool, what: str) -> None:
        if errors and not skip:
            errors[
                0
            ].problem += f" ({what} affected: {len(errors)}; `on_error='skip'` leaves them out)"
            raise errors[0]
        self.problems += (
            Problem(pathlib.Path(e.file or ""), e.line, f"skipped: {e.problem}") for e in errors
        )

    def __len__(self) -> int:
        return len(self._paths)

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
        boxes = (self._ends - self._starts).sum()
        return (
            f"<yolo.Dataset: {len(self)} pictures, {boxes} boxes, {len(self.names)} classes, "
            f"{len(self.problems)} problems>"
        )

    @cached_property
    def image_paths(self) -> list[pathlib.Path]:
        return list(map(pathlib.Path, self._paths))

    def labels(self, index: int) -> Floats:
        """float32 (n, 5) of class, cx, cy, w and h in 0..1 of the source picture."""
        return self._rows[self._starts[index] : self._ends[index]].copy()

    def source_size(self, index: int) -> Size:
        """The picture's (width, height), turned as its EXIF says."""
        return (
            self._in_ram[index].source_size
            if self._in_ram
            else _pictures.describe(self._paths[index]).size
        )

    def placement(self, index: int) -> Placement:
        """Where the picture sits in its sample when there is no augmentation."""
        return Placement.fit(self.source_size(index), (self.image_size, self.image_size))

    def _sample(self, index: int) -> Sample:
        index = operator.index(index)
        if self._in_ram:
            return self._in_ram[index].pixels, self.labels(index)
        load = self._disk.load if self._disk else _pictures.load
        return load(self._paths[index], self.image_size).pixels, self.labels(index)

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


def _refuse_several_splits(found: Found) -> None:
    splits = found.by_split()
    if len(set(map(frozenset, splits.values()))) > 1:
        raise ValueError(
            f"{found.folder} holds the splits {', '.join(sorted(splits))}: name the one to "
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
