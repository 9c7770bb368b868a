"""A frame's planes to a model's input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import byte_pointer, checked, ffi, lib
from .pictures import Pixels, Sampling

INPUT_TYPES: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): lib.BBC_INPUT_FLOAT32,
    np.dtype(np.float16): lib.BBC_INPUT_FLOAT16,
    np.dtype(np.int8): lib.BBC_INPUT_INT8,
    np.dtype(np.uint8): lib.BBC_INPUT_UINT8,
    np.dtype(np.int16): lib.BBC_INPUT_INT16,
    np.dtype(np.uint16): lib.BBC_INPUT_UINT16,
}
_BYTE_POINTER = ffi.typeof("uint8_t *")

Layout = tuple[tuple[int, ...], tuple[int, ...]]  # an array's shape and strides


class Channel(NamedTuple):
    """One of a model's channels: clamp(mix . frame's channels + offset) * gain + bias."""

    mix: Sequence[float]
    offset: float
    pad: float
    gain: float
    bias: float


class Preparation:
    """All that is the same for frames of one layout. It never changes, so threads can share it.

    Args:
        layouts: of each uint8 plane, which is (height, width) or (height, width, channels).
        samplings: the x and y of each plane.
        size: the model's (width, height).
        channels: the model's channels.
        channels_last: whether those are interleaved.
        dtype: one of `INPUT_TYPES`.
    """

    def __init__(
        self,
        layouts: Sequence[Layout],
        samplings: Sequence[tuple[Sampling, Sampling]],
        size: tuple[int, int],
        channels: Sequence[Channel],
        channels_last: bool,
        dtype: np.dtype[Any],
    ) -> None:
        planes = [_plane(layout, *sampling) for layout, sampling in zip(layouts, samplings)]
        model_input = (*size, len(channels), channels_last, INPUT_TYPES[dtype], list(channels))
        self._layouts = list(layouts)
        self._lowest_offsets = [sum(min(span, 0) for span in _spans(each)) for each in layouts]
        self._planes = ffi.new("bbc_frame_plane[]", planes)
        self._input = ffi.new("bbc_model_input *", model_input)

    def run(self, planes: Sequence[Pixels], out: NDArray[Any]) -> None:
        """Fills `out`, which must be C-ordered, aligned and writable."""
        if [(plane.shape, plane.strides) for plane in planes] != self._layouts:
            raise ValueError("expected planes of the layout that was planned for")
        starts = list(map(_lowest_byte, planes, self._lowest_offsets))
        target = byte_pointer(out), out.nbytes
        checked(lib.bbc_prepare_frame(starts, self._planes, len(starts), self._input, *target))


def _spans(layout: Layout) -> list[int]:
    """The bytes from the first item of each axis to its last."""
    return [(length - 1) * stride for length, stride in zip(*layout)]


def _plane(layout: Layout, x: Sampling, y: Sampling) -> tuple[Any, ...]:
    shape, strides = layout
    size = 1 + sum(map(abs, _spans(layout)))
    # NumPy leaves any stride on an axis of one item.
    steps = [stride if length > 1 else 0 for length, stride in zip(shape, strides)]
    return size, *(*shape, 1)[:3], *(*steps, 0)[:3], x, y


def _lowest_byte(plane: Pixels, offset: int) -> Any:
    if plane.flags.c_contiguous:
        return byte_pointer(plane)
    return ffi.cast(_BYTE_POINTER, plane.ctypes.data + offset)
