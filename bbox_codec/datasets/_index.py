"""One model of a data set, whatever its format: flat arrays, with offsets for the pictures."""

import math
import operator
import pathlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import annotations
from ..annotations import Annotations
from ..errors import FormatError
from ..geometry import Size
from ..geometry.polygons import Indices, Polygons, Starts, spans
from ..pictures.description import Description, Source
from ._folders import folded, split_named
from ._problems import Problem
from ._stores import Files, Store, describe

Task = Literal["detect", "segment", "pose", "obb", "classify"]
Splits = tuple[str, ...]  # that one picture is in

MAX_CLASSES = 2**24  # float32 labels hold no more
FARTHEST = 1e9  # pixels, for any coordinate
LARGEST_COORDINATE = 2  # above this a fraction is in pixels, and no mere overhang


class Drawn(IntEnum):
    """Which way up a picture with an EXIF turn was when it was labelled."""

    UPRIGHT = 0
    PROBABLY_UPRIGHT = 1  # unless its stated size says otherwise
    PROBABLY_AS_STORED = 2


class Pose(NamedTuple):
    """What the keypoints of a data set mean.

    Attributes:
        names: one for each point, if they have names.
        flip: the point that each becomes in a mirror, if that is known.
        skeleton: pairs of points to join, counted from 0.
        has_visibility: whether the source gives one for each point.
    """

    names: Sequence[str] = ()
    flip: Sequence[int] | None = None
    skeleton: Sequence[tuple[int, int]] = ()
    has_visibility: bool = True


class LazyOutlines(Protocol):
    def at(self, rows: Indices) -> tuple[Polygons, NDArray[np.object_] | None]:
        """The polygons, in fractions, and the run-length masks of these objects."""


class Arrays(Protocol):
    """Pictures that are stored as numbers, all of one shape and type."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # of one picture
    labels: NDArray[Any] | None  # one or a row of them for each

    def pieces(self) -> Iterator[NDArray[Any]]:
        """All pictures, a few at a time."""


class Naming(NamedTuple):
    """For each picture."""

    names: list[str]  # relative paths, without the folders of a split
    splits: list[Splits]


@dataclass(eq=False, repr=False)
class Index:
    """A data set's pictures and objects. It is a sequence of `Picture`.

    Attributes:
        format: "yolo", "coco", "voc", "tfrecord" or "idx".
        task: "detect", "segment", "pose", "obb" or "classify".
        names: the class names by id.
        pose: what the keypoints mean.
        problems: what was repaired, ignored or skipped.
    """

    format: str
    source: str
    task: Task
    names: dict[int, str]
    # For each picture:
    locations: Sequence[Any]
    naming: Callable[[], Naming]  # training needs neither names nor splits, so they can wait
    starts: Starts  # of its rows among the objects
    ends: Starts
    # For each object, in fractions of its picture:
    objects: Annotations
    store: Store = field(default_factory=Files)
    outlines: LazyOutlines | None = None
    areas: NDArray[np.float64] | None = None  # as stated, or NaN
    stated_sizes: NDArray[np.int64] | None = None  # zeros where a picture has none
    drawn: NDArray[np.uint8] | None = None  # a `Drawn` for each picture
    picture_ids: Sequence[int | str] | None = None
    category_ids: dict[int, int | str] | None = None
    arrays: Arrays | None = None
    pose: Pose = field(default_factory=Pose)
    unread: Callable[[], Counter[str]] = Counter  # what the source has beyond all this
    is_one_split: bool = False  # because the reader took only the one that was asked for
    problems: list[Problem] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.locations)

    def __getitem__(self, number: int) -> "Picture":
        return Picture(self, range(len(self))[operator.index(number)])

    def __iter__(self) -> Iterator["Picture"]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        objects = int((self.ends - self.starts).sum())
        counts = f"{len(self)} pictures, {objects} objects, {len(self.names)} classes"
        return f"<{self.format} data set: {counts}, {len(self.problems)} problems>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"naming": None, "_naming": self._naming}

    @cached_property
    def _naming(self) -> Naming:
        return self.naming()

    @property
    def picture_names(self) -> list[str]:
        return self._naming.names

    @property
    def picture_splits(self) -> list[Splits]:
        return self._naming.splits

    @property
    def splits(self) -> list[str]:
        """The names of the splits, in the order of their first pictures."""
        return [
            *dict.fromkeys(
                split for splits in dict.fromkeys(self.picture_splits) for split in splits
            )
        ]

    def take(self, numbers: Sequence[int], splits: list[Splits] | None = None) -> "Index":
        """Some of the pictures, perhaps in other splits. The objects' arrays are shared."""
        rows = np.array(numbers, np.intp)

        def naming() -> Naming:
            names = [self.picture_names[number] for number in numbers]
            return Naming(names, splits or [self.picture_splits[number] for number in numbers])

        ids = self.picture_ids
        return replace(
            self,
            locations=[self.locations[number] for number in numbers],
            naming=naming,
            starts=self.starts[rows],
            ends=self.ends[rows],
            stated_sizes=None if self.stated_sizes is None else self.stated_sizes[rows],
            drawn=None if self.drawn is None else self.drawn[rows],
            picture_ids=None if ids is None else [ids[number] for number in numbers],
            arrays=None,
        )

    def without(self, numbers: Collection[int]) -> "Index":
        if not numbers:
            return self
        return self.take([number for number in range(len(self)) if number not in numbers])

    def only(self, split: str) -> "Index":
        chosen = self.by_split()[split_among(self.splits, split, self.source)]
        chosen.arrays = self.arrays if len(chosen) == len(self) else None
        return chosen

    def by_split(self) -> dict[str | None, "Index"]:
        """The pictures of each split, and under None those that are in none."""
        numbers: dict[str | None, list[int]] = {}
        for number, splits in enumerate(self.picture_splits):
            for split in splits or [None]:
                numbers.setdefault(split, []).append(number)
        return {
            split: self.take(members, [(split,) if split else ()] * len(members))
            for split, members in numbers.items()
        }

    def numeric_ids(self) -> list[int]:
        """The pictures' own, if they are distinct whole numbers; and else their places from 1."""
        own = [id for id in self.picture_ids or () if isinstance(id, int) and 0 <= id < 2**63]
        return own if len(set(own)) == len(self) else list(range(1, len(self) + 1))

    def require_boxes(self, target: str) -> None:
        if self.task == "classify":
            others = ", ".join(list(self.unread())[:10])
            unread = f"; we do not read its {others}" if others else ""
            raise ValueError(f"{self.source}: found no boxes for {target}{unread}")

    def rows_of(self, pictures: slice) -> tuple[Indices, Starts]:
        """The rows of some pictures' objects, and where each picture starts among those."""
        return spans(self.starts[pictures], self.ends[pictures])

    def objects_at(self, rows: Indices, *, outlines: bool = True) -> Annotations:
        """In fractions, and as drawn: see `orientation_of_labels`."""
        objects = self.objects if outlines else annotations.changed(self.objects, polygons=None)
        chosen = objects[rows]
        if outlines and self.outlines:
            chosen.polygons, chosen.run_lengths = self.outlines.at(rows)
        return chosen

    def upright_objects(
        self, number: int, picture: Description, *, outlines: bool = True
    ) -> Annotations:
        """One picture's objects, in fractions of it as EXIF turns it."""
        rows = np.arange(self.starts[number], self.ends[number], dtype=np.intp)
        objects = self.objects_at(rows, outlines=outlines)
        return annotations.turned(objects, self.orientation_of_labels(number, picture))

    def orientation_of_labels(self, number: int, picture: Description) -> int:
        """The EXIF turn that a picture's objects still need, to lie on it upright."""
        if self.drawn is None or self.stated_sizes is None or self.drawn[number] == Drawn.UPRIGHT:
            return 1
        width = self.stated_sizes.item(number, 0)
        height = self.stated_sizes.item(number, 1)
        if picture.orientation == 1 and (not width or (width, height) == picture.size):
            return 1
        fits_upright = _has_the_shape((width, height), picture.size)
        fits_stored = _has_the_shape((width, height), picture.stored_size)
        if width and (width, height) not in (picture.size, picture.stored_size):
            stated = f"its labels are for {width}x{height} pixels"
            self._note(number, "{}, and were scaled to its {}x{}".format(stated, *picture.size))
        if fits_upright != fits_stored:
            return 1 if fits_upright else picture.orientation
        if self.drawn[number] == Drawn.PROBABLY_AS_STORED:
            return picture.orientation
        if picture.orientation != 1:
            self._note(
                number, "took its labels to follow its EXIF turn, which its size does not show"
            )
        return 1

    def _note(self, number: int, message: str) -> None:
        problem = Problem(pathlib.Path(self.label(number)), None, message)
        if problem not in self._noted:
            self._noted.add(problem)
            self.problems.append(problem)

    @cached_property
    def _noted(self) -> set[Problem]:
        return set(self.problems)

    def label(self, number: int) -> str:
        """How messages name a picture."""
        return self.store.label(self.locations[number])

    def picture_source(self, number: int) -> Source:
        return self.store.source(self.locations[number])

    @contextmanager
    def about(self, number: int) -> Iterator[None]:
        """Names the picture in an error, which cannot know it if it came from bytes."""
        try:
            yield
        except FormatError as error:
            raise error.within(self.label(number)) from None

    def describe(self, number: int) -> Description:
        with self.about(number):
            return describe(self.picture_source(number))

    def described_or_stated(self, number: int) -> Description:
        """Annotations can come without their pictures."""
        try:
            return self.describe(number)
        except FormatError:
            is_absent = not pathlib.Path(self.store.file(self.locations[number])).exists()
            if not is_absent or self.stated_sizes is None or not self.stated_sizes[number].all():
                raise
            width, height = self.stated_sizes[number].tolist()
            return Description("", (width, height))


def split_among(splits: Iterable[str], wanted: str, source: str) -> str:
    """The split that a user means."""
    known = list(dict.fromkeys(splits))
    name = split_named(wanted) or folded(wanted)
    for split in known:
        if folded(split) == name:
            return split
    there_are = f"its splits are {', '.join(known)}" if known else "it has none"
    raise ValueError(f"{source}: it has no split {wanted!r}; {there_are}")


def _has_the_shape(stated: Size, size: Size) -> bool:
    return math.isclose(stated[0] * size[1], stated[1] * size[0], rel_tol=0.01)


class Picture:
    """One picture of a data set. Its file is read only when something needs that."""

    def __init__(self, index: Index, number: int) -> None:
        self._index = index
        self._number = number

    def __repr__(self) -> str:
        return f"<Picture {self.name!r}>"

    @property
    def name(self) -> str:
        """Its file name, after any folders within its split."""
        return self._index.picture_names[self._number]

    @property
    def split(self) -> str | None:
        """Its first split: "train", "val", "test", another name, or None."""
        return next(iter(self.splits), None)

    @property
    def splits(self) -> Splits:
        """Every split that it is in."""
        return self._index.picture_splits[self._number]

    @property
    def size(self) -> Size:
        """Its (width, height), turned as its EXIF says."""
        return self._description.size

    @cached_property
    def annotations(self) -> Annotations:
        """Its objects, in those pixels."""
        objects = self._index.upright_objects(self._number, self._description)
        return annotations.resized(objects, self.size)

    def read_bytes(self) -> bytes:
        """Reads its file as it is stored.

        Returns:
            The bytes of a JPEG, PNG or other picture file.

        Raises:
            FormatError: if it is missing.
        """
        from ..pictures.headers import bytes_of

        with self._index.about(self._number):
            return bytes_of(self._index.picture_source(self._number))

    def read(self) -> NDArray[np.uint8]:
        """Decodes it, which needs OpenCV.

        Returns:
            8-bit RGB of shape (height, width, 3), turned as its EXIF says.

        Raises:
            FormatError: if it is missing or damaged.
        """
        from ..pictures.files import decode, swapped_colors

        with self._index.about(self._number):
            bgr, _ = decode(self._index.picture_source(self._number))
        return swapped_colors(bgr)

    @cached_property
    def _description(self) -> Description:
        return self._index.described_or_stated(self._number)
