"""What a training loop tells its workers, and the random numbers that follow from that."""

import ctypes
import multiprocessing
import multiprocessing.context
import os
import sys
import weakref
from typing import Any

import numpy as np

_MOST_WORKERS = 1024
# The kinds of stream, so that no two kinds can have the same seed.
_MAIN, _SEEDED_WORKER, _NUMBERED_WORKER, _OTHER_PROCESS = range(4)


class _Board(ctypes.Structure):
    """Lives in shared memory. The loop's process writes it, and its workers read it."""

    _fields_ = (
        ("epoch", ctypes.c_uint64),
        ("epochs_set", ctypes.c_uint64),
        ("is_mosaic_closed", ctypes.c_bool),
        ("starts", ctypes.c_uint32 * _MOST_WORKERS),  # by each worker, since the epoch was set
    )


def _shared_board(content: bytes = b"") -> Any:
    board: Any = multiprocessing.RawValue(_Board)
    ctypes.memmove(ctypes.addressof(board), content, len(content))
    return board


class Controls:
    """The epoch, the mosaic's switch, and a generator that no two workers, ranks or epochs share.

    Attributes:
        generator: this process's, as of the last `refresh`.
    """

    def __init__(self, seed: int | None) -> None:
        self._seed = np.random.SeedSequence(seed).generate_state(4).tolist()
        self._board = _shared_board()
        self._maker = os.getpid()
        self._board_owner = self._maker
        self._parents_rank: int | None = None
        self._stream: tuple[int, int, int | None] | None = None
        self.generator = np.random.default_rng(self._seed)
        _LIVE.add(self)

    @property
    def is_mosaic_closed(self) -> bool:
        return bool(self._board.is_mosaic_closed)

    def close_mosaic(self) -> None:
        self._own_the_board()
        self._board.is_mosaic_closed = True

    def set_epoch(self, epoch: int) -> None:
        self._own_the_board()
        self._board.epoch = epoch
        self._board.starts[:] = [0] * _MOST_WORKERS
        self._board.epochs_set += 1  # last, since it is what workers watch

    def refresh(self) -> bool:
        """Starts a new stream if the process, epoch or rank is new, and says whether it did."""
        rank = _rank()
        if rank is None:
            rank = self._parents_rank  # a spawned worker is not in its parent's process group
        stream = os.getpid(), self._board.epochs_set, rank
        if stream == self._stream:
            return False
        self._stream = stream
        words = [*self._seed, rank or 0, self._board.epoch, *self._name_of_stream(rank)]
        self.generator = np.random.default_rng(words)
        return True

    def _name_of_stream(self, rank: int | None) -> tuple[int, ...]:
        worker = _loader_worker()
        if worker is None:
            is_a_new_rank = rank != self._parents_rank
            if os.getpid() == self._maker or is_a_new_rank or self._is_the_loops_process():
                return (_MAIN,)
            return _OTHER_PROCESS, int.from_bytes(os.urandom(16), "little")
        if not self._board.epochs_set:
            return _SEEDED_WORKER, worker.seed % 2**64  # new each epoch, from torch.manual_seed
        # A resumed run has other torch seeds. The count keeps two passes in one epoch apart.
        slot = worker.id % _MOST_WORKERS
        self._board.starts[slot] += 1
        return _NUMBERED_WORKER, worker.id, self._board.starts[slot]

    def _is_the_loops_process(self) -> bool:
        return self._board_owner == os.getpid() and bool(self._board.epochs_set)

    def _own_the_board(self) -> None:
        """Ranks that were handed one data set each need a board, for their own workers."""
        if self._board_owner != os.getpid() and _loader_worker() is None:
            self._board = _shared_board(bytes(self._board))
            self._board_owner = os.getpid()

    def prepare_for_children(self) -> None:
        self._own_the_board()
        if (rank := _rank()) is not None:
            self._parents_rank = rank

    def __getstate__(self) -> dict[str, Any]:
        self.prepare_for_children()
        if multiprocessing.context.get_spawning_popen() is None:
            return vars(self) | {"_board": bytes(self._board)}  # a plain copy is on its own
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(self._board, bytes):
            self._board = _shared_board(self._board)
        _LIVE.add(self)


def _loader_worker() -> Any:
    """torch's description of this process, if it is a DataLoader's worker."""
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data else None


def _rank() -> int | None:
    """torchrun sets RANK, but `mp.spawn` leaves only the process group to ask."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else None


def _before_fork() -> None:
    for controls in list(_LIVE):
        controls.prepare_for_children()


_LIVE: "weakref.WeakSet[Controls]" = weakref.WeakSet()
os.register_at_fork(before=_before_fork)
