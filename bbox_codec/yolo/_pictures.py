"""A data set's pictures at the training size: from memory, the disk cache or their files."""

import os
from functools import partial
from typing import Literal

from ..datasets import DatasetIndex, with_each_picture
from ..geometry import Size
from ..pictures import files
from ..pictures.description import Description
from ..pictures.disk_cache import DiskCache
from ..pictures.files import Picture

Cache = Literal["ram", "disk"]


class Pictures:
    """Each is scaled to fit `size`.

    Attributes:
        index: the data set, without any pictures that `load_all` skipped.
    """

    def __init__(self, index: DatasetIndex, size: Size, disk: DiskCache | None) -> None:
        self.index = index
        self._size = size
        self._disk = disk
        self._in_ram: list[Picture] = []

    def load_all(self, skips: bool) -> None:
        """Fills the RAM cache now, so that forked workers share it."""
        width, height = self._size
        needed = len(self.index) * width * height * 3 // 2  # most pictures fill over half
        if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise ValueError(
                f"cache='ram' needs over {needed / 1e9:.0f} GB of memory: use cache='disk'"
            )
        decode = partial(self._decoded, will_be_kept=True)
        self.index, self._in_ram = with_each_picture(self.index, decode, skips)

    def __getitem__(self, number: int) -> Picture:
        if self._in_ram:
            return self._in_ram[number]
        if self._disk is None:
            return self._decoded(number)
        file = self.index.store.file(self.index.locations[number])
        decode = partial(self._decoded, number)
        return self._disk.load(file, self.index.label(number), self._size, decode)

    def describe(self, number: int) -> Description:
        return self._in_ram[number].description if self._in_ram else self.index.describe(number)

    def _decoded(self, number: int, will_be_kept: bool = False) -> Picture:
        with self.index.about(number):
            return files.load(self.index.picture_source(number), self._size, will_be_kept)
