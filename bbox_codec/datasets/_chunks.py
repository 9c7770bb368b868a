"""What the writers share: pictures a few hundred at a time, with their objects in one table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import annotations
from .._io import tracked
from ..annotations import Annotations
from ..errors import FormatError
from ..geometry import rings
from ..geometry.polygons import Indices, Polygons, Starts, lengths_of, starts_of
from ..pictures import headers
from ..pictures.description import Description
from ._index import Index
from ._naming import UniqueNames, safe_name
from ._writing import Writing

_MOST_PICTURES = 512
_MOST_BYTES = 2**24
_NOTICEABLE_OVERHANG = 0.5  # pixels


class Chunk(NamedTuple):
    numbers: range
    files: list[bytes]
    pictures: list[Description]
    starts: Starts  # of each picture's objects, and then their end
    rows: Indices  # of the objects in the index
    objects: Annotations  # in fractions of the upright pictures

    def spans(self) -> Iterator[tuple[int, int]]:
        return pairwise(self.starts.tolist())

    def sizes(self) -> NDArray[np.float64]:
        """For each object, its picture's width and height."""
        sizes = np.array([picture.size for picture in self.pictures], np.float64)
        return sizes.repeat(lengths_of(self.starts), axis=0)

    def only(self, is_kept: NDArray[np.bool_]) -> "Chunk":
        if is_kept.all():
            return self
        starts = starts_of(is_kept)[self.starts]
        return self._replace(starts=starts, rows=self.rows[is_kept], objects=self.objects[is_kept])

    def in_pixels(self, polygons: Polygons) -> Polygons:
        sizes = self.sizes().repeat(lengths_of(polygons.point_starts()), axis=0)
        return polygons.with_points(polygons.points * sizes)


def chunks(index: Index) -> Iterator[Chunk]:
    files: list[bytes] = []
    pictures: list[Description] = []
    size = 0
    for number in tracked(range(len(index)), " pictures", len(index)):
        try:
            source = index.picture_source(number)
            files.append(headers.bytes_of(source))
            pictures.append(headers.describe(source, files[-1]))
        except FormatError as error:
            error.problem += " (`on_error='skip'` leaves such pictures out)"
            raise error.within(index.label(number)) from None
        size += len(files[-1])
        if size > _MOST_BYTES or len(files) == _MOST_PICTURES or number == len(index) - 1:
            yield chunk_of(index, range(number + 1 - len(files), number + 1), files, pictures)
            files = []
            pictures = []
            size = 0


def chunk_of(
    index: Index, numbers: range, files: list[bytes], pictures: list[Description]
) -> Chunk:
    rows, starts = index.rows_of(slice(numbers.start, numbers.stop))
    objects = index.objects_at(rows)
    orientations = list(map(index.orientation_of_labels, numbers, pictures))
    if max(orientations) > 1:
        each = [objects[start:end] for start, end in pairwise(starts.tolist())]
        objects = annotations.joined(list(map(annotations.turned, each, orientations)))
    return Chunk(numbers, files, pictures, starts, rows, objects)


class FileNames:
    """Gives the pictures of one folder names that stay in it and differ in their stems."""

    def __init__(self, index: Index, writing: Writing) -> None:
        self._index = index
        self._writing = writing
        self._unique = UniqueNames()

    def claim(self, number: int, picture: Description) -> str:
        given = self._index.picture_names[number]
        safe = safe_name(given, f"{number:06}", picture.suffix)
        name = self._unique.claim(safe)
        if name != safe:
            self._writing.drop("repeated file names", 1)
        return name


def without_crowds(chunk: Chunk, writing: Writing) -> Chunk:
    writing.drop("crowd", chunk.objects.crowd)
    return chunk.only(~chunk.objects.crowd)


def boxes_inside(chunk: Chunk, writing: Writing) -> NDArray[np.float64]:
    """For formats whose boxes cannot overhang."""
    xyxy = chunk.objects.xyxy
    inside: NDArray[np.float64] = xyxy.astype(np.float64).clip(0, 1)
    overhang = abs(inside - xyxy) * np.tile(chunk.sizes(), 2)
    writing.drop("overhangs", (overhang > _NOTICEABLE_OVERHANG).any(axis=1))
    return inside


def single_rings(objects: Annotations, writing: Writing) -> Polygons:
    """For formats with one polygon an object. It covers the same pixels; a box gives its own."""
    if objects.polygons is not None:
        writing.drop("separate parts", objects.polygons.part_counts() > 1)
    writing.drop("run lengths", len(annotations.run_length_rows(objects)))
    return rings.as_single_rings(annotations.traced_outlines(objects))


def drop_flags(objects: Annotations, writing: Writing) -> None:
    writing.drop("difficult", objects.difficult)
    writing.drop("truncated", objects.truncated)


def drop_keypoints(objects: Annotations, writing: Writing) -> None:
    if objects.keypoints is not None:
        writing.drop("keypoints", objects.keypoints[..., 2].any(axis=1))


def drop_rotations(objects: Annotations, writing: Writing) -> None:
    """The corners stay as a polygon, but nothing marks that as a rotated box."""
    writing.drop("rotations", len(objects) if objects.is_rotated else 0)


def drop_ids(index: Index, writing: Writing) -> None:
    writing.drop("picture ids", len(index.picture_ids or ()))


def numeric_ids(index: Index, writing: Writing) -> list[int]:
    """For formats whose picture ids are numbers. Others are replaced, and counted."""
    ids = index.numeric_ids()
    if ids != list(index.picture_ids or ()):
        drop_ids(index, writing)
    return ids
