"""Segmentations, parsed when they are first needed."""

import pathlib
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw
from numpy.typing import NDArray

from ....annotations import RunLengths, run_length_column
from ....errors import FormatError
from ....geometry import run_lengths
from ....geometry.polygons import Indices, Polygons, lengths_of
from ..._index import FARTHEST
from ..._problems import Problem
from ._schema import Id, Side, in_plain_words

MAX_MASK_PIXELS = 2**28
_DIGIT = re.compile(rb"\d")
_SHORTEST = len("[0,0,0,0,0,0]")


class _Mask(msgspec.Struct, gc=False):
    size: tuple[Side, Side]
    counts: list[int] | str


_decode = msgspec.json.Decoder(list[list[float] | float] | _Mask | None, strict=False).decode


def is_outline(text: Raw) -> bool:
    return len(text) >= _SHORTEST and bool(_DIGIT.search(memoryview(text)))


def any_outline(texts: Iterable[Raw]) -> bool:
    return any(is_outline(text) for text in texts if len(text) >= _SHORTEST)


@dataclass
class Outlines:
    """Each list or array has one entry for each annotation."""

    texts: list[Raw]
    sizes: NDArray[np.float64]  # of its picture
    ids: list[Id | None]
    files: list[str]
    problems: list[Problem]

    def at(self, rows: Indices) -> tuple[Polygons, NDArray[np.object_] | None]:
        values = array("d")
        part_ends = [0]
        object_ends = [0]
        masks = {}
        for position, row in enumerate(rows.tolist()):
            parsed = self._parsed(row)
            if isinstance(parsed, RunLengths):
                masks[position] = parsed
            else:
                for part in parsed:
                    values.fromlist(part)
                    part_ends.append(len(values) // 2)
            object_ends.append(len(part_ends) - 1)
        points = np.asarray(values).reshape(-1, 2)
        polygons = Polygons(points, np.array(part_ends, np.int64), np.array(object_ends, np.int64))
        owners = rows.repeat(lengths_of(polygons.point_starts()))
        if len(points) and not abs(points).max() < FARTHEST:
            worst = int(owners[(abs(points) < FARTHEST).all(axis=1).argmin()])
            raise self._error(worst, "expected a polygon in pixels, found a huge number or NaN")
        points /= self.sizes.take(owners, 0)
        return polygons, run_length_column(masks, len(rows))

    def _parsed(self, row: int) -> list[list[float]] | RunLengths:
        text = self.texts[row]
        try:
            parsed: Any = _decode(text) if len(text) else None
            if isinstance(parsed, _Mask):
                return _run_lengths(parsed)
            parts = [parsed] if parsed and type(parsed[0]) is float else parsed or []
            for part in parts:
                if len(part) < 6 or len(part) % 2:
                    return self._without_short_parts(row, parts)
            if parts and parts[0] is parsed and not all(type(value) is float for value in parsed):
                raise TypeError
            return parts
        except TypeError:
            raise self._error(row, "expected lists of x and y, found lists among numbers") from None
        except (msgspec.ValidationError, OverflowError) as error:
            raise self._error(
                row, f"expected a segmentation, but {in_plain_words(error)}"
            ) from None
        except FormatError as error:
            raise self._error(row, error.problem) from None

    def _without_short_parts(self, row: int, parts: list[list[float]]) -> list[list[float]]:
        if any(len(part) % 2 for part in parts):
            raise FormatError("expected pairs of x and y in its polygon, found an odd number")
        message = f"annotation {self.ids[row]!r}: ignored a polygon of fewer than three points"
        problem = Problem(pathlib.Path(self.files[row]), None, message)
        if any(0 < len(part) < 6 for part in parts) and problem not in self.problems[-100:]:
            self.problems.append(problem)
        return [part for part in parts if len(part) >= 6]

    def _error(self, row: int, problem: str) -> FormatError:
        return FormatError(f"annotation {self.ids[row]!r}: {problem}", file=self.files[row])


@dataclass
class Reordered:
    outlines: Outlines
    order: Indices

    def at(self, rows: Indices) -> tuple[Polygons, NDArray[np.object_] | None]:
        return self.outlines.at(self.order[rows])


def _run_lengths(mask: _Mask) -> RunLengths:
    height, width = mask.size
    if not 0 < width * height <= MAX_MASK_PIXELS:
        raise FormatError(
            f"expected a mask of 1 to {MAX_MASK_PIXELS} pixels, found {width}x{height}"
        )
    stored = mask.counts
    counts = run_lengths.unpack(stored) if isinstance(stored, str) else np.array(stored, np.int64)
    run_lengths.check(counts, (width, height))
    return RunLengths(counts, (width, height))
