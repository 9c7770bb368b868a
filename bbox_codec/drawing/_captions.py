"""Which captions are shown, and where."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.paint import Canvas, Ints, place_captions
from ..geometry import Floats
from ._style import Style
from ._text import caption_height, caption_width, rendered

_MOST_COVERED = 0.08  # of the picture, by all captions
_ALWAYS_ROOM_FOR = 100  # ems of text, however small the picture
_CROWD = 16  # objects
_NO_LIMIT = 2**30


class Captions(NamedTuple):
    """Each object's text, and a briefer one for a crowd. An empty text is not shown."""

    full: Sequence[str]
    brief: Sequence[str]
    brief_is_class: bool = False  # and so says no more than the colour does


def paint_captions(
    canvas: Canvas,
    style: Style,
    captions: Captions,
    anchors: Ints,
    small_boxes: Ints,
    spans: Floats,
    class_id: Ints,
    colour: NDArray[np.intp],
) -> None:
    """Earlier objects choose their place first, and a caption that finds no room is left out.

    The first object of each class goes before all others and may cover small objects, so that the
    picture shows what its colours mean. `spans` are the objects' widths.
    """
    size = style.font_size
    height = caption_height(size)
    leaders = _first_of_each(class_id)
    widths = np.empty((len(anchors), 2), np.int32)
    widths[:, 0] = list(map(caption_width, captions.full, repeat(size)))
    widths[:, 1] = list(map(caption_width, captions.brief, repeat(size)))
    is_follower = np.ones(len(anchors), np.bool_)
    is_follower[leaders] = False
    if len(anchors) >= _CROWD:
        widths[is_follower & (widths[:, 0] > spans), 0] = 0
        if captions.brief_is_class:
            colour_tells_class = np.bincount(colour[leaders])[colour] == 1
            widths[is_follower & colour_tells_class & (widths[:, 1] > 2 * spans), 1] = 0
    most_hidden = np.where(is_follower, np.int32(height * height // 2), np.int32(_NO_LIMIT))

    order = is_follower.argsort(kind="stable")
    area = canvas.size[0] * canvas.size[1]
    total_width = max(int(_MOST_COVERED * area / height), _ALWAYS_ROOM_FOR * size)
    wishes = anchors.take(order, 0), widths.take(order, 0), most_hidden[order]
    places = place_captions(canvas.size, height, total_width, small_boxes, *wishes)

    (placed,) = places[:, 2].nonzero()
    places = places.take(placed, 0)
    rows = order[placed]
    is_full = places[:, 2] - places[:, 0] == widths[rows, 0]
    texts = [
        rendered(captions.full[row] if full else captions.brief[row], size)
        for row, full in zip(rows.tolist(), is_full.tolist())
    ]
    colour = colour[rows]
    colours = style.palette.take(colour, 0)
    canvas.captions(b"".join(texts), places, colours, style.inks.take(colour, 0))


def _first_of_each(class_id: Ints) -> list[int]:
    backwards = zip(class_id[::-1].tolist(), reversed(range(len(class_id))))
    return list(dict(backwards).values())
