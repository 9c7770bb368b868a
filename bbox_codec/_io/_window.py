"""A buffer that moves along a stream."""

from collections.abc import Callable
from mmap import mmap
from typing import Generic, TypeVar

from ..errors import FormatError
from ._source import MAX_ITEM_SIZE, Stream

Buffer = TypeVar("Buffer", mmap, memoryview)

_WINDOW_SIZE = 2**20


class Window(Generic[Buffer]):
    """The bytes of a stream that have arrived and are not yet parsed: `buffer[:size]`.

    Args:
        allocate: gives a buffer of some size, which should cost no memory until it is touched.
    """

    def __init__(
        self, stream: Stream, allocate: Callable[[int], Buffer], position: int = 0
    ) -> None:
        self.stream = stream
        self.position = position  # of the first byte, in the stream
        self.size = 0
        self.buffer: Buffer = allocate(_WINDOW_SIZE)
        self._allocate: Callable[[int], Buffer] = allocate

    def view(self) -> memoryview:
        return memoryview(self.buffer)[: self.size]

    def fill(self, needed: int, wanted: int | None = None) -> bool:
        """Reads until `needed` bytes are here, or returns False if the stream has fewer.

        It reads ahead, though not past `wanted`. `needed` may be a lie, so unless the stream's size
        bears it out, the buffer grows only as bytes arrive.
        """
        if needed > len(self.buffer):
            total = self.stream.size()
            if total is not None and needed > total - self.position:
                return False
            if needed > MAX_ITEM_SIZE:
                raise FormatError(
                    f"expected at most {MAX_ITEM_SIZE} bytes in one piece, found {needed}"
                )
            if total is not None:
                self._grow(2 * needed)
        while self.size < needed:
            if self.size == len(self.buffer):
                self._grow(4 * self.size)
            end = max(needed, min(self.size + _WINDOW_SIZE, wanted or MAX_ITEM_SIZE))
            count = self.stream.read_some(memoryview(self.buffer)[self.size : end])
            if not count:
                return False
            self.size += count
        return True

    def _grow(self, size: int) -> None:
        larger = self._allocate(min(size, MAX_ITEM_SIZE))
        larger[: self.size] = self.view()
        self.buffer = larger

    def remaining(self) -> int:
        """How many bytes the stream had left when `fill` returned False."""
        total = self.stream.size()
        return self.size if total is None else total - self.position

    def consume(self, count: int) -> None:
        self.size -= count
        self.position += count
        whole = memoryview(self.buffer)
        whole[: self.size] = whole[count : count + self.size]
