"""Puts the C allocator in a known state, the same for every contender."""

import ctypes
from functools import cache
from mmap import MADV_NOHUGEPAGE
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_LIBC = ctypes.CDLL("libc.so.6")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MIB = 2**20


def settle() -> None:
    """Fixes glibc's thresholds at the values that they rise to in a long-running program.

    Left alone, they follow the largest block freed so far. Whether a result's pages fault would
    then depend on what an import, an earlier race or another contender happened to free.
    """
    _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
    _LIBC.mallopt(_M_TRIM_THRESHOLD, 64 * _MIB)


def other_work() -> None:
    """Leaves what a program's other work does: cold caches, and no free pages to reuse."""
    _LIBC.malloc_trim(0)
    _forget_huge_pages()
    unrelated = _unrelated_data()
    unrelated += 1


def _forget_huge_pages() -> None:
    """NumPy asks for huge pages under each large array, and the request outlives the array.

    Making the inputs leaves such requests on the heap, where they would spare a later result most
    of its faults. A result that is itself large still gets its own.
    """
    for line in Path("/proc/self/maps").read_text().splitlines():
        if line.endswith("[heap]"):
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_NOHUGEPAGE)


@cache
def _unrelated_data() -> NDArray[np.uint8]:
    return np.ones(64 * _MIB, np.uint8)
