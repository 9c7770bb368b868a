"""The DataLoader that Ultralytics' trainers get. Ultralytics is not imported here."""

from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import DataLoader, DistributedSampler

from ._trainer_data import TrainerData


class TrainerLoader(DataLoader[Any]):  # type: ignore[misc]
    """Each pass depends only on the seed and the epoch, so a resumed run draws what it would have.

    Their own loader reads ahead into the next epoch, and starts its order afresh on resuming.

    Args:
        theirs: a loader of `TrainerData`, whose settings are taken.
        current_epoch: is asked as each pass starts.
    """

    dataset: TrainerData

    def __init__(self, theirs: Any, seed: int, current_epoch: Callable[[], int]) -> None:
        self._current_epoch = current_epoch
        self._order: DistributedSampler[int] = DistributedSampler(
            theirs.dataset,
            num_replicas=getattr(theirs.sampler, "num_replicas", 1),
            rank=getattr(theirs.sampler, "rank", 0),
            seed=seed,
        )
        super().__init__(
            theirs.dataset,
            theirs.batch_size,
            sampler=self._order,
            num_workers=theirs.num_workers,
            collate_fn=theirs.collate_fn,
            pin_memory=theirs.pin_memory,
            drop_last=theirs.drop_last,
            prefetch_factor=theirs.prefetch_factor,
            persistent_workers=theirs.num_workers > 0,
        )

    def __iter__(self) -> Iterator[Any]:
        """A generator, since the trainer asks for passes that it never starts."""
        epoch = self._current_epoch()
        self._order.set_epoch(epoch)
        self.dataset.dataset.set_epoch(epoch)
        yield from super().__iter__()

    def reset(self) -> None:
        """The trainer calls this on closing the mosaic, which reaches our workers without it."""

    def close(self) -> None:
        """Ends the workers."""
        self._iterator = None
