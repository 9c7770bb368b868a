"""Gives every frame of a stream of results a number of its own."""

from collections.abc import Iterable, Iterator
from copy import copy

from ..detections import DetectionBatch, Detections

Results = Detections | DetectionBatch | Iterable[Detections | DetectionBatch]


def numbered_batches(results: Results) -> Iterator[DetectionBatch]:
    """At least one batch, so that there is always a header.

    Frames count on from those before them. A recording's batches keep their own numbers, unless
    those are taken: that is a second recording, so it counts on too.
    """
    taken: list[range] = []
    end = shift = 0
    for result in [results] if isinstance(results, (Detections, DetectionBatch)) else results:
        batch = _as_batch(result)
        first = batch.first_frame + shift if batch.is_numbered else end
        if first < end and _overlaps(range(first, first + len(batch)), taken):
            shift += end - first
            first = end
        batch.first_frame = first
        start = taken.pop().start if taken and taken[-1].stop == first else first
        taken.append(range(start, first + len(batch)))
        end = max(end, first + len(batch))
        yield batch
    if not taken:
        yield DetectionBatch.join([])


def _as_batch(result: Detections | DetectionBatch) -> DetectionBatch:
    """A batch that can be renumbered without changing the caller's."""
    if isinstance(result, Detections):
        return DetectionBatch.of_frame(result)
    if not isinstance(result, DetectionBatch):
        raise TypeError(f"expected Detections or a DetectionBatch, found {type(result).__name__}")
    return copy(result)


def _overlaps(frames: range, others: list[range]) -> bool:
    return any(other.start < frames.stop and frames.start < other.stop for other in others)
