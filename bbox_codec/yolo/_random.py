"""Random numbers that no two workers or epochs share, with nothing for the user to call."""

import os
import sys

import numpy as np


class Randomness:
    def __init__(self, seed: int | None) -> None:
        # Distributed training often gives every rank the same seeds.
        rank = os.environ.get("RANK", "")
        words = np.random.SeedSequence(seed).generate_state(4).tolist()
        self._seed = [*words, int(rank) if rank.isdecimal() else 0]
        self._start(0)

    def _start(self, stream: int) -> None:
        self._process = os.getpid()
        self._generator = np.random.default_rng([*self._seed, stream])

    def generator(self) -> np.random.Generator:
        """A worker inherits the parent's state, so the first call in each starts a new stream."""
        if self._process != os.getpid():
            # DataLoader gives each worker of each epoch a seed that follows torch.manual_seed.
            torch_data = sys.modules.get("torch.utils.data")
            worker = torch_data and torch_data.get_worker_info()
            self._start(
                1 + worker.seed % 2**64 if worker else int.from_bytes(os.urandom(16), "little")
            )
        return self._generator
