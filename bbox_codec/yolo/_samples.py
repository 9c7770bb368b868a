"""What the steps pass to one another."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import annotations
from .._native.pictures import size_of_planes
from ..annotations import Annotations
from ..geometry import Floats, Size
from ..pictures.files import Pixels

Labels = Floats | Annotations
Sample = tuple[Pixels, Labels]
SampleSize = int | Size  # one number is a square's side
Matrix = NDArray[np.float64]
Window = tuple[int, int, int, int]  # x1, y1, x2, y2

GREY = 114


class Tile(NamedTuple):
    """A sample on a canvas.

    Attributes:
        sample: an image and its labels.
        x: where its left edge lies.
        y: where its top edge lies.
    """

    sample: Sample
    x: int
    y: int

    def window(self, canvas: Size) -> Window:
        """Finds the part of a canvas that it covers.

        Args:
            canvas: its (width, height).

        Returns:
            x1, y1, x2 and y2.
        """
        width, height = size_of_planes(self.sample[0])
        right = min(self.x + width, canvas[0])
        bottom = min(self.y + height, canvas[1])
        return max(self.x, 0), max(self.y, 0), right, bottom


class Scene(NamedTuple):
    """Tiles on a grey canvas. It is not drawn until `warp`, which then touches each pixel once.

    Attributes:
        tiles: later ones cover earlier ones.
        size: the canvas's (width, height).
    """

    tiles: Sequence[Tile]
    size: Size

    @classmethod
    def of(cls, sample: Sample) -> "Scene":
        """Makes the scene that is one sample.

        Args:
            sample: an image and its labels.

        Returns:
            A canvas of just that size.
        """
        return cls([Tile(sample, 0, 0)], size_of_planes(sample[0]))


def width_and_height(size: SampleSize) -> Size:
    if not isinstance(size, tuple | list):
        return operator.index(size), operator.index(size)
    if len(size) != 2:
        raise ValueError(f"expected a side or (width, height), found {size!r}")
    return operator.index(size[0]), operator.index(size[1])


def objects_of(sample: Sample) -> Annotations:
    """A sample's `Annotations`, ready to move: if any object has an outline, all have polygons."""
    image, objects = sample
    if not isinstance(objects, Annotations):
        raise TypeError("expected every sample to have Annotations, or else every one to have rows")
    size = size_of_planes(image)
    if objects.size != size:
        raise ValueError(f"expected objects in an image of {size}, found them in {objects.size}")
    if objects.run_lengths is not None:
        traced = annotations.traced_outlines(objects)
        return annotations.changed(objects, polygons=traced, run_lengths=None)
    if objects.polygons is not None and not objects.polygons.part_counts().all():
        return annotations.changed(objects, polygons=annotations.outlines_or_boxes(objects))
    return objects


def rows_of(sample: Sample) -> Floats:
    rows = sample[1]
    if isinstance(rows, Annotations):
        raise TypeError("expected every sample to have rows, or else every one to have Annotations")
    return rows
