"""Pictures and masks in records, found by the record's number among all the files."""

import tempfile
import threading
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import tfrecord
from ...._io import open_source
from ....annotations import RunLengths, run_length_column
from ....errors import FormatError
from ....geometry import run_lengths
from ....geometry.polygons import Indices, Polygons, Starts
from . import _keys
from ._keys import Example

_opening = threading.Lock()


class Records:
    """A `Store`, in which `picture_in` gets a picture file from an Example."""

    def __init__(
        self, paths: list[str], counts: list[int], picture_in: Callable[[Example], bytes]
    ) -> None:
        self._paths = paths
        self._firsts = np.cumsum([0, *counts]).tolist()
        self._picture_in = picture_in
        self._records: tfrecord.RecordFile | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_records": None}

    def example(self, number: int) -> Example:
        if self._records is None:
            with _opening:
                self._records = self._records or _with_random_access(self._paths)
        return tfrecord.parse_example(self._records[number])

    def source(self, location: int) -> bytes:
        return self._picture_in(self.example(location))

    def label(self, location: int) -> str:
        file = self._file_number(location)
        return f"{self._paths[file]}: record {location - self._firsts[file]}"

    def file(self, location: int) -> str:
        return self._paths[self._file_number(location)]

    def _file_number(self, location: int) -> int:
        return bisect_right(self._firsts, location) - 1


def _with_random_access(paths: list[str]) -> tfrecord.RecordFile:
    """Compressed records are unpacked into a file without a name, which goes when it is closed."""
    if not any(map(_is_compressed, paths)):
        return tfrecord.RecordFile(paths)
    plain = tempfile.TemporaryFile()  # noqa: SIM115
    with tfrecord.Writer(plain) as writer:
        for record in tfrecord.read_records(paths):
            writer.write(record)
    plain.seek(0)
    return tfrecord.RecordFile(plain)


def _is_compressed(path: str) -> bool:
    with open_source(path, tfrecord.looks_like_records) as stream:
        return stream.compression is not None


def encoded_picture(example: Example) -> bytes:
    encoded: list[bytes] = _keys.values(example, _keys.ENCODED, bytes)
    if len(encoded) != 1:
        raise FormatError(f"expected {_keys.ENCODED}, found {_keys.listed(example)}")
    return encoded[0]


@dataclass
class Masks:
    """They stay in their records until they are needed."""

    records: Records
    starts: Starts  # of each record's objects

    def at(self, rows: Indices) -> tuple[Polygons, NDArray[np.object_] | None]:
        numbers = self.starts.searchsorted(rows, "right") - 1
        found = {}
        example: Example = {}
        previous = None
        for position, (row, number) in enumerate(zip(rows.tolist(), numbers.tolist())):
            if number != previous:
                example = self.records.example(number)
                previous = number
            try:
                mask = _mask_in(example, row - int(self.starts[number]))
            except FormatError as error:
                raise FormatError(
                    f"{_keys.MASK}: {error.problem}", file=self.records.label(number)
                ) from None
            if mask is not None:
                found[position] = RunLengths(
                    run_lengths.of_mask(mask), (mask.shape[1], mask.shape[0])
                )
        return Polygons.none_for(len(rows)), run_length_column(found, len(rows))


def _mask_in(example: Example, number: int) -> NDArray[np.bool_] | None:
    from ....pictures.headers import opened

    stored = example.get(_keys.MASK)
    if stored is None or not len(stored):
        return None
    if isinstance(stored, list):
        if not stored[number]:
            return None
        with opened(stored[number]) as image:
            return np.atleast_3d(np.asarray(image))[..., 0] > 0
    width, height = (int(example[side][0]) for side in _keys.SIDES)
    mask: NDArray[np.bool_] = stored.reshape(-1, height, width)[number] > 0
    return mask
