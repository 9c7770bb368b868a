"""Payloads from files, pipes and sockets."""

import os
from collections.abc import Iterator

import numpy as np

from .._io import Source, Stream, Window, open_source
from ..detections import DetectionBatch, Detections
from ..errors import FormatError
from ..geometry import Size, checked_size
from . import _layouts
from ._batch import (
    FrameSize,
    Starts,
    checked_frame_size,
    cut_frame,
    decode_frames,
    next_frame_size,
    split,
)
from ._decode import decode
from ._layouts import COUNT_SIZE, Kind

# A count such as 376 starts like zlib data, but real compressed data reads as a higher count.
_MAX_PLAIN_COUNT = 2**16


def read_recording(
    source: Source,
    width: int | None = None,
    height: int | None = None,
    *,
    frame_size: FrameSize,
    kind: Kind = "bbox",
    start: int = 0,
    stop: int | None = None,
) -> Iterator[DetectionBatch]:
    """Streams payloads stored one after another, as batches of the frames that have arrived.

    `frame_size` is each frame's length in bytes, or "packed" if each was cut after its last box.
    Only frames `start` to `stop` - 1 are decoded; a plain file of one frame size is read only
    there. Every whole frame before a bad one is yielded before the error.
    """
    size = None if width is None and height is None else checked_size(width, height)
    frame_size = checked_frame_size(frame_size, kind)
    if start < 0 or (stop is not None and stop < start):
        raise ValueError(f"expected 0 <= start <= stop, found {start} and {stop}")
    return _batches(source, size, frame_size, kind, start, stop)


def count_frames(source: Source, *, frame_size: FrameSize) -> int:
    """The number of frames in a recording. A plain file of one frame size is only measured."""
    frame_size = checked_frame_size(frame_size, "bbox")
    with open_source(source, looks_like_payloads) as stream:
        size = stream.size()
        skipped = size // frame_size if size and frame_size != "packed" else 0
        return skipped + sum(len(s) - 1 for _, _, s in _runs(stream, frame_size, skipped, None))


def read_payload(
    source: Source, width: int | None = None, height: int | None = None, *, kind: Kind = "bbox"
) -> Detections:
    """Decodes a file of one payload. Data after its last box is an error, as it may be more."""
    with open_source(source, looks_like_payloads) as stream:
        window = Window(stream)
        window.fill(_layouts.MAX_HEADER_SIZE)
        tagged = window.buffer[:4] in _layouts.MAGICS
        if tagged:
            end = _layouts.parse_header(window.view()).size
        else:
            end = next_frame_size(window.view(), "packed")
        if not window.fill(end):
            raise cut_frame(window.remaining(), end)
        sectioned = kind != "bbox" and not tagged
        while sectioned and window.fill(window.size + 1):
            pass
        detections = decode(window.view(), width, height, kind=kind)
        if sectioned:
            second_section, _ = list(_layouts.sections(kind, window.size).values())[1]
            _refuse_more_data(window.view()[end:second_section], end)
        else:
            window.consume(end)
            while window.fill(1):
                _refuse_more_data(window.view(), window.position)
                window.consume(window.size)
        return detections


def _refuse_more_data(padding: memoryview, position: int) -> None:
    values = np.frombuffer(padding, np.uint8)
    if values.any():
        raise FormatError(
            "found data after the last box. If this is a recording, or one frame with stale "
            "padding, read it as a recording with its `frame_size`; if it holds poses or "
            "masks, give its `kind`",
            byte=position + int((values != 0).argmax()),
        )


def looks_like_payloads(stream: Stream) -> bool:
    head = stream.peek(COUNT_SIZE)
    return head in _layouts.MAGICS or int.from_bytes(head, "little") < _MAX_PLAIN_COUNT


def _batches(
    source: Source,
    size: Size | None,
    frame_size: FrameSize,
    kind: Kind,
    start: int,
    stop: int | None,
) -> Iterator[DetectionBatch]:
    if start == stop == 0 and not isinstance(source, (str, os.PathLike)):
        return  # even a look at its first bytes would take them from a live source
    with open_source(source, looks_like_payloads) as stream:
        for window, first, starts in _runs(stream, frame_size, start, stop):
            data = window.view()[starts[0] :]
            position = window.position + int(starts[0])
            starts, failure = starts - starts[0], None
            try:
                batch = decode_frames(data, starts, size, kind)
            except FormatError as error:
                batch = decode_frames(data, starts[: (error.frame or 0) + 1], size, kind)
                failure = error.within(frame=first, byte=position)
            if len(batch):
                batch.first_frame = first
                yield batch
            if failure:
                raise failure


def _runs(
    stream: Stream, frame_size: FrameSize, start: int, stop: int | None
) -> Iterator[tuple[Window, int, Starts]]:
    """Each run of whole frames: the window that holds it, its first frame's number, its starts."""
    frame, window = 0, Window(stream)
    if start and frame_size != "packed" and (size := stream.size()) is not None:
        frame = min(start, size // frame_size)
        window.position = frame * frame_size
        stream.seek(window.position)
    while stop is None or frame < stop:
        try:
            needed = next_frame_size(window.view(), frame_size)
            if not window.fill(needed, _read_limit(stream, frame_size, needed, frame, stop)):
                if not window.remaining():
                    return
                raise cut_frame(window.remaining(), needed)
        except FormatError as error:
            raise error.within(frame=frame, byte=window.position) from None
        starts = split(window.view(), frame_size)
        wanted = starts[max(start - frame, 0) : None if stop is None else stop - frame + 1]
        if len(wanted) > 1:
            yield window, max(start, frame), wanted
        taken = len(starts) - 1 if stop is None else min(len(starts) - 1, stop - frame)
        frame += taken
        window.consume(int(starts[taken]))
    if stream.seekable:
        stream.seek(window.position)  # so that the caller's file stands at the next frame


def _read_limit(
    stream: Stream, frame_size: FrameSize, needed: int, frame: int, stop: int | None
) -> int | None:
    """How many bytes are sure to come before frame `stop`. What a socket gave cannot go back."""
    if stop is None:
        return None
    if frame_size != "packed":
        return (stop - frame) * frame_size
    if stream.seekable or stream.compression:
        return None
    later_frames = stop - frame - 1
    return needed + later_frames * COUNT_SIZE
