"""Memory for pixels, which is used again once nobody holds the array or a view of it.

An allocator hands blocks of this size back to the system, and faulting them in afresh takes as long
as decoding a picture into them.
"""

import math
import weakref
from collections import defaultdict, deque

import numpy as np
from numpy.typing import NDArray

_MOST_IDLE_BYTES = 2**27  # a hundred samples of 640 x 640, which is more than a usual batch
_SIZE_BITS = 4  # so that similar pictures share blocks, and at most an eighth is wasted

_idle_by_size: defaultdict[int, deque[bytearray]] = defaultdict(deque)


def empty(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """As `np.empty`, for uint8. Threads may call it at once."""
    size = _block_size(math.prod(shape))
    try:
        block = _idle_by_size[size].pop()  # the latest is likeliest to be in the processor's cache
    except IndexError:
        block = bytearray(size)
    pixels: NDArray[np.uint8] = np.ndarray(shape, np.uint8, block)
    weakref.finalize(pixels, _keep, block).atexit = False  # each view holds `pixels`
    return pixels


def _block_size(size: int) -> int:
    step = 1 << max(size.bit_length() - _SIZE_BITS, 0)
    return size + -size % step


def _keep(block: bytearray) -> None:
    idle_bytes = sum(size * len(blocks) for size, blocks in _idle_by_size.copy().items())
    if idle_bytes + len(block) > _MOST_IDLE_BYTES:
        _idle_by_size.clear()  # or blocks of sizes that are over would keep out those in use
    else:
        _idle_by_size[len(block)].append(block)
