"""Where each record of some plain files is."""

import os
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from .._io import MAX_ITEM_SIZE, Path, Source, open_source, shared_file
from .._native.records import verified_size
from ..errors import FormatError
from ._framing import FOOTER_SIZE, HEADER_SIZE, Place, looks_like_records, placed, walk_headers
from ._index_files import read_index


class Catalog:
    """Numbers the records, and counts the bytes, as if the files were joined into one.

    Attributes:
        starts: of each record, and then the end.
        firsts: the number of each file's first record.
        origins: the position of each file's first byte.
        paths: of the files that have names, from the root.
    """

    def __init__(self, sources: Sequence[Source], indexes: Sequence[Path] | None = None) -> None:
        self.files = []
        self.firsts: list[int] = []
        self.origins: list[int] = []
        self.paths: list[str] = []
        self._names: list[str | None] = []
        self.count = 0
        self.size = 0
        parts = []
        for number, source in enumerate(sources):
            with open_source(source, looks_like_records) as stream:
                if (size := stream.size()) is None:
                    found = f"{stream.compression or 'streamed'} data"
                    place = f" in {stream.name}" if stream.name else ""
                    raise ValueError(f"random access needs a plain file, found {found}{place}")
                if indexes is None:
                    in_file = [starts + self.size for starts in walk_headers(stream, size)]
                else:
                    in_file = [read_index(indexes[number], size)[:-1] + self.size]
                self.files.append(shared_file(source, stream))
            parts += in_file
            self._add_file(stream.name, sum(map(len, in_file)), size)
        self.starts = np.concatenate([*parts, np.array([self.size], np.int64)])

    def _add_file(self, name: str | None, count: int, size: int) -> None:
        self._names.append(name)
        if name:
            self.paths.append(os.path.abspath(name))
        self.firsts.append(self.count)
        self.origins.append(self.size)
        self.count += count
        self.size += size

    def place_of(self, number: int) -> Place:
        file = bisect_right(self.firsts, number) - 1
        position = self.starts.item(number) - self.origins[file]
        return Place(self._names[file], number - self.firsts[file], position)

    def read(self, number: int) -> bytes:
        """One verified record, without its framing."""
        file = bisect_right(self.firsts, number) - 1
        start = self.starts.item(number)
        size = self.starts.item(number + 1) - start
        try:
            if size > MAX_ITEM_SIZE:
                raise FormatError(f"expected a record of at most {MAX_ITEM_SIZE} bytes")
            framed = self.files[file].read(start - self.origins[file], size)
            if verified_size(framed) != size:
                raise FormatError(f"expected a record of the index's {size} bytes")
        except FormatError as error:
            raise self._placed(error, number) from None
        return framed[HEADER_SIZE:-FOOTER_SIZE]

    def error_in(self, number: int) -> FormatError:
        """What is wrong with a record that failed among others. Reading it alone tells."""
        try:
            self.read(number)
        except FormatError as error:
            return error
        return self._placed(FormatError("the file changed while it was read"), number)

    def _placed(self, error: FormatError, number: int) -> FormatError:
        place = self.place_of(number)
        return placed(error, place.record, place.byte).within(place.file)

    def close(self) -> None:
        for file in self.files:
            file.close()
