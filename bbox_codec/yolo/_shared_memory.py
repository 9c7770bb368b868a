"""Stacks a batch in shared memory that is used again once nobody holds the batch.

torch gives each batch new shared memory, whose pages take the system as long as we take to make
the samples.
"""

import math
import os
import weakref
from collections.abc import Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_HEADER_SIZE = 64  # which keeps the values aligned. Its first byte is one of these:
_FREE, _SENT, _RETIRED = range(3)
_MOST_BLOCKS = 32  # each keeps a file open. A loop that keeps more batches gets torch's memory


class _Block:
    def __init__(self, size: int) -> None:
        self.size = size + -size % _HEADER_SIZE  # so that it can be viewed as any type
        self.memory = torch.zeros(_HEADER_SIZE + self.size, dtype=torch.uint8).share_memory_()
        self.bytes: NDArray[np.uint8] = self.memory.numpy()
        self._values_here: weakref.ref[Any] | None = None

    def is_free(self) -> bool:
        # In this order, since a batch is marked as sent before it is dropped here.
        is_held_here = self._values_here is not None and self._values_here() is not None
        return not is_held_here and bool(self.bytes[0] == _FREE)

    def lend(self, shape: Sequence[int], dtype: torch.dtype) -> "_Batch":
        values = self.bytes[_HEADER_SIZE:]
        self._values_here = weakref.ref(values)
        batch: _Batch = _tensor_over(values, shape, dtype).as_subclass(_Batch)
        batch.block = self
        return batch


class _Batch(torch.Tensor):  # type: ignore[misc]
    """A tensor in a block. Whatever is computed from it, or received of it, is a plain tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    block: _Block


def _tensor_over(values: NDArray[np.uint8], shape: Sequence[int], dtype: torch.dtype) -> Any:
    """It keeps `values` alive, and so does each view of it."""
    return torch.from_numpy(values).view(dtype)[: math.prod(shape)].view(tuple(shape))


_blocks_by_process: dict[int, list[_Block]] = {}
_forks = 0


def stack(tensors: Sequence[torch.Tensor]) -> Any:
    """As torch's own collate does."""
    first = tensors[0]
    are_alike = all(each.dtype == first.dtype and each.shape == first.shape for each in tensors)
    is_plain = first.is_cpu and first.numel() > 0 and not first.requires_grad
    is_a_worker = torch.utils.data.get_worker_info() is not None
    block = None
    if is_a_worker and are_alike and is_plain:
        block = _free_block(len(tensors) * first.numel() * first.element_size())
    if block is None:
        return torch.utils.data.default_collate(list(tensors))
    batch = block.lend((len(tensors), *first.shape), first.dtype)
    torch.stack(list(tensors), out=batch)
    return batch


def _free_block(size: int) -> _Block | None:
    blocks = _blocks_by_process.setdefault(os.getpid(), [])
    blocks[:] = [block for block in blocks if block.bytes[0] != _RETIRED]
    free = [block for block in blocks if block.is_free()]
    if fitting := [block for block in free if block.size >= size]:
        return min(fitting, key=lambda block: block.size)
    if len(blocks) == _MOST_BLOCKS:
        return None
    blocks.append(_Block(size))
    return blocks[-1]


def _send(batch: _Batch) -> tuple[Any, ...]:
    block = batch.block
    is_in_place = batch.data_ptr() == block.memory.data_ptr() + _HEADER_SIZE
    if not is_in_place or not batch.is_contiguous():  # a user's own collate has changed it
        return _as_it_is, (batch.clone(),)
    block.bytes[0] = _SENT
    return _receive, (block.memory, tuple(batch.shape), batch.dtype)


def _as_it_is(tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def _receive(memory: torch.Tensor, shape: Sequence[int], dtype: torch.dtype) -> Any:
    whole = memory.numpy()
    values = whole[_HEADER_SIZE:]
    weakref.finalize(values, _give_back, whole, _forks).atexit = False
    return _tensor_over(values, shape, dtype)


def _give_back(whole: NDArray[np.uint8], forks_on_receipt: int) -> None:
    """After a fork, some other process may still hold the batch."""
    whole[0] = _FREE if _forks == forks_on_receipt else _RETIRED


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)
ForkingPickler.register(_Batch, _send)
