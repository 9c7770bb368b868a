"""Paints on pictures in place. Colours are rows of three bytes, in the picture's own order."""

import numpy as np
from numpy.typing import NDArray

from ._ffi import ffi, lib, pointer

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]

_CANVAS = ffi.typeof("bbc_canvas *")
_ADDRESS = ffi.typeof("uint8_t *")


class Canvas:
    """A writable uint8 array of (height, width, 3), with any strides. Painting stays inside it."""

    def __init__(self, picture: Bytes) -> None:
        height, width, channels = picture.shape
        if picture.dtype != np.uint8 or channels != 3 or not picture.flags.writeable:
            raise ValueError("expected a writable picture with three bytes for each pixel")
        self.size = width, height
        self._picture = picture  # the struct holds only its address
        pixels = ffi.cast(_ADDRESS, picture.ctypes.data)
        self._struct = ffi.new(_CANVAS, (pixels, width, height, *picture.strides))

    def boxes(self, boxes: Ints, line_width: int, colours: Bytes) -> None:
        """Outlines that lie just inside the boxes."""
        count = _count_rows((boxes, 4), (colours, 3))
        arrays = pointer(boxes), line_width, pointer(colours)
        lib.bbc_paint_boxes(self._struct, *arrays, count)

    def lines(self, lines: NDArray[np.float32], colours: Bytes) -> None:
        """Smooth lines from rows of x1, y1, x2, y2 and radius. One of no length is a dot."""
        count = _count_rows((lines, lib.BBC_LINE_FIELDS), (colours, 3))
        lib.bbc_paint_lines(self._struct, pointer(lines), pointer(colours), count)

    def mask(
        self, flags: NDArray[np.bool_], left: int, top: int, edge: int, opacity: int, colour: Bytes
    ) -> None:
        """Tints and outlines a mask. `flags` has a margin of `edge` pixels around (left, top)."""
        _count_rows((colour[None], 3))
        height, width = flags.shape
        box = left, top, left + width - 2 * edge, top + height - 2 * edge
        lib.bbc_paint_mask(self._struct, pointer(flags), box, edge, opacity, pointer(colour))

    def captions(self, text: bytes, boxes: Ints, colours: Bytes, inks: Bytes) -> None:
        """Fills boxes and writes on them. `text` is the ink's opacity, column by column."""
        count = _count_rows((boxes, 4), (colours, 3), (inks, 3))
        arrays = pointer(boxes), pointer(colours), pointer(inks)
        lib.bbc_paint_captions(self._struct, text, len(text), *arrays, count)


def place_captions(
    size: tuple[int, int],
    height: int,
    total_width: int,
    small_boxes: Ints,
    boxes: Ints,
    widths: Ints,
    most_hidden: Ints,
) -> Ints:
    """Finds a place for each caption in turn, where it covers no other.

    Args:
        size: the picture's.
        height: that of every caption.
        total_width: the most that all captions may have together.
        small_boxes: the objects that captions keep clear of.
        boxes: what each caption must touch.
        widths: for each caption, that of its long and its short form; or 0 to leave a form out.
        most_hidden: how many pixels of small objects each caption may cover.

    Returns:
        The captions' corners, which are zeros where there was no room.
    """
    count = _count_rows((boxes, 4), (widths, 2), (most_hidden, 1))
    cell_bits = min(max(height.bit_length() - 3, 0), 8)  # four to eight cells to a caption's height
    cells = np.zeros([(side >> cell_bits) + 1 for side in size], np.uint8)
    room = pointer(cells), *size, cell_bits, height, total_width
    small = pointer(small_boxes), _count_rows((small_boxes, 4))
    captions = pointer(boxes), pointer(widths), pointer(most_hidden), count
    places = np.empty((count, 4), np.int32)
    lib.bbc_place_captions([room], *small, *captions, pointer(places))
    return places


def _count_rows(*tables: tuple[NDArray[np.generic], int]) -> int:
    """The number of rows in arrays that each come with the number of values in a row."""
    count = len(tables[0][0])
    for array, row_length in tables:
        if array.size != count * row_length:
            raise ValueError(f"expected {count} rows of {row_length}, found shape {array.shape}")
    return count
