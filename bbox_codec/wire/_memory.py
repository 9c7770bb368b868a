"""Memory for a batch's arrays. Getting fresh pages from the system costs more than decoding."""

import numpy as np
from numpy.typing import NDArray

from ..detections import DetectionBatch

Block = NDArray[np.uint8]

_HUGE_PAGE = 2**21
_WORTH_A_HUGE_PAGE = _HUGE_PAGE // 2  # so that no block takes more than twice its size
_HEADROOM = 8  # an eighth more, so that a slightly fuller batch fits next time


class Memory:
    """Gives each array of a new batch its block, from a spent batch if that has one large enough.

    Attributes:
        blocks: by name, to keep with the new batch.
    """

    __slots__ = ("_spent", "blocks")

    def __init__(self, spent: DetectionBatch | None) -> None:
        self._spent = None if spent is None else spent._blocks
        self.blocks: dict[str, Block] = {}

    def take(self, name: str, size: int) -> Block:
        """`size` bytes, with any content."""
        if self._spent is None:
            block = _new_block(size)
        elif name in self._spent and len(self._spent[name]) >= size:
            block = self._spent[name]
        else:
            block = _new_block(size + size // _HEADROOM)
        self.blocks[name] = block
        return block[:size]


def _new_block(size: int) -> Block:
    """At least `size` bytes. A large block is whole huge pages, each of which faults only once.

    NumPy asks Linux for those under any array of 4 MiB, but gets them only where they are aligned.
    The spare bytes around the block are never touched, so they take up no memory.
    """
    if size < _WORTH_A_HUGE_PAGE:
        return np.empty(size, np.uint8)
    size += -size % _HUGE_PAGE
    spacious = np.empty(size + _HUGE_PAGE, np.uint8)
    start = -spacious.ctypes.data % _HUGE_PAGE
    return spacious[start : start + size]
