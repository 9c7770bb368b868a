"""Where the frames are in a run of payloads."""

import operator
from typing import Literal

import numpy as np

from .._native.wire import Starts, split_packed
from ..errors import FormatError
from . import _layouts
from ._holders import Bytes
from ._layouts import COUNT_SIZE, RAW_BOX

FrameSize = int | Literal["packed"]


def checked_frame_size(frame_size: FrameSize, kind: str) -> FrameSize:
    _layouts.slot_size(kind)
    if frame_size == "packed":
        if kind != "bbox":
            raise ValueError(f"frames of kind {kind!r} cannot be packed: give their length")
        return "packed"
    if isinstance(frame_size, str) or operator.index(frame_size) < COUNT_SIZE:
        raise ValueError(f"expected a frame size of 4 or more, or 'packed', found {frame_size!r}")
    return operator.index(frame_size)


def split(data: Bytes, frame_size: FrameSize) -> Starts:
    """Where each whole frame starts, and then where the last one ends."""
    if frame_size == "packed":
        return split_packed(data)
    return np.arange(0, len(data) + 1, min(frame_size, len(data) + 1), dtype=np.int64)


def next_frame_size(data: Bytes, frame_size: FrameSize) -> int:
    """The size of the frame that `data` starts with, as far as its first bytes tell."""
    if frame_size != "packed":
        return frame_size
    if len(data) < COUNT_SIZE:
        return COUNT_SIZE
    if _layouts.has_magic(data):
        size = _layouts.parse_header(data).size
        raise FormatError(f"expected a packed frame, found one with a frame size of {size}", byte=0)
    return COUNT_SIZE + RAW_BOX.itemsize * int.from_bytes(data[:COUNT_SIZE], "little")


def cut_frame(found: int, expected: int) -> FormatError:
    return FormatError(f"expected a frame of {expected} bytes, but only {found} are left", byte=0)
