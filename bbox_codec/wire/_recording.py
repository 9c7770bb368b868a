"""Payloads from files, pipes and sockets."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._choices import Kind
from .._io import Source, Stream, Window, open_source
from .._native.wire import Starts
from ..detections import DetectionBatch, Detections
from ..errors import FormatError
from ..geometry.sizes import Side, Size, checked_size
from . import _layouts
from ._batch import decode_frames
from ._decode import decode
from ._frames import FrameSize, checked_frame_size, cut_frame, next_frame_size, split
from ._layouts import COUNT_SIZE

# A count such as 376 starts like zlib data, but real compressed data reads as a higher count.
_MAX_PLAIN_COUNT = 2**16


def read_recording(
    source: Source,
    width: Side | None = None,
    height: Side | None = None,
    *,
    frame_size: FrameSize,
    kind: Kind = "bbox",
    start: int = 0,
    stop: int | None = None,
) -> Iterator[DetectionBatch]:
    """Streams payloads that are stored one after another.

    Args:
        source: a path, bytes, a binary file, a pipe or a socket; plain or compressed.
        width: the source picture's width. Without a size, boxes are not clamped.
        height: the source picture's height.
        frame_size: each frame's length in bytes, or "packed" if each was cut after its last box.
        kind: what follows the boxes in each payload.
        start: the first frame to decode. A plain file of one frame size is read only from there.
        stop: the frame to stop before. A plain source is left standing at that frame.

    Returns:
        Batches of the frames that have arrived, each with its `first_frame`.

    Raises:
        FormatError: at a bad frame, once every whole frame before it has been yielded.
        ValueError: for a wrong size, `frame_size`, `kind` or range.
    """
    size = None if width is None and height is None else checked_size(width, height)
    frame_size = checked_frame_size(frame_size, kind)
    if start < 0 or (stop is not None and stop < start):
        raise ValueError(f"expected 0 <= start <= stop, found {start} and {stop}")
    return _batches(source, size, frame_size, kind, start, stop)


def count_frames(source: Source, *, frame_size: FrameSize) -> int:
    """Counts a recording's frames. A plain file of one frame size is only measured.

    Args:
        source: as for `read_recording`.
        frame_size: each frame's length in bytes, or "packed".

    Returns:
        The number of frames.

    Raises:
        FormatError: if the recording ends inside a frame.
    """
    frame_size = checked_frame_size(frame_size, "bbox")
    with open_source(source, looks_like_payloads) as stream:
        size = stream.size()
        skipped = size // frame_size if size and frame_size != "packed" else 0
        runs = _runs(stream, frame_size, skipped, None)
        return skipped + sum(len(run.starts) - 1 for run in runs)


def read_payload(
    source: Source, width: Side | None = None, height: Side | None = None, *, kind: Kind = "bbox"
) -> Detections:
    """Decodes a file of one payload.

    Args:
        source: as for `read_recording`.
        width: the source picture's width. Without a size, boxes are not clamped.
        height: the source picture's height.
        kind: what follows the boxes.

    Returns:
        The detections.

    Raises:
        FormatError: if it is damaged, or has data after its last box, which may be more frames.
    """
    with open_source(source, looks_like_payloads) as stream:
        window = Window(stream, _new_buffer)
        window.fill(_layouts.MAX_HEADER_SIZE)
        has_magic = _layouts.has_magic(window.view())
        if has_magic:
            end = _layouts.parse_header(window.view()).size
        else:
            end = next_frame_size(window.view(), "packed")
        if not window.fill(end):
            raise cut_frame(window.remaining(), end)
        has_sections = kind != "bbox" and not has_magic
        while has_sections and window.fill(window.size + 1):
            pass
        detections = decode(window.view(), width, height, kind=kind)
        if has_sections:
            records_end = _layouts.extra_sections(kind, window.size)[0].start
            _refuse_more_data(window.view()[end:records_end], end)
        else:
            window.consume(end)
            while window.fill(1):
                _refuse_more_data(window.view(), window.position)
                window.consume(window.size)
        return detections


def _new_buffer(size: int) -> memoryview:
    """It can take over freed memory, whose pages need not fault again as a mapping's would."""
    return np.empty(size, np.uint8).data


def _refuse_more_data(padding: memoryview, position: int) -> None:
    values = np.frombuffer(padding, np.uint8)
    if np.count_nonzero(values):
        raise FormatError(
            "found data after the last box. If this is a recording, or one frame with stale "
            "padding, read it as a recording with its `frame_size`; if it holds poses or "
            "masks, give its `kind`",
            byte=position + int((values != 0).argmax()),
        )


def looks_like_payloads(stream: Stream) -> bool:
    head = stream.peek(COUNT_SIZE)
    return _layouts.has_magic(head) or int.from_bytes(head, "little") < _MAX_PLAIN_COUNT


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
            starts = starts - starts[0]
            failure = None
            try:
                batch = decode_frames(data, starts, size, kind)
            except FormatError as error:
                good_frames = error.frame or 0
                batch = decode_frames(data, starts[: good_frames + 1], size, kind)
                failure = error.within(frame=first, byte=position)
            if len(batch):
                batch.first_frame = first
                yield batch
            if failure:
                raise failure


class _Run(NamedTuple):
    """Whole frames that have arrived."""

    window: Window[memoryview]
    first_frame: int
    starts: Starts  # in the window


def _runs(stream: Stream, frame_size: FrameSize, start: int, stop: int | None) -> Iterator[_Run]:
    frame = 0
    window = Window(stream, _new_buffer)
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
        arrived = len(starts) - 1
        taken = arrived if stop is None else min(arrived, stop - frame)
        skipped = max(start - frame, 0)
        if skipped < taken:
            yield _Run(window, frame + skipped, starts[skipped : taken + 1])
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
