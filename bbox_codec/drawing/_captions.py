"""Captions beside boxes, placed so that they can be read."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .._io import printable
from ..pictures.files import Pixels

Colour = tuple[int, int, int]
Rectangles = NDArray[Any]

_LONGEST_CAPTION = 40
_MOST_HIDDEN = 0.03  # of a caption, by others


@cache
def font_of(size: int) -> Any:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)  # it has more scripts than Pillow's own
    except OSError:
        return ImageFont.load_default(size)


def with_captions(
    image: Pixels,
    outlines: NDArray[Any],
    captions: list[str],
    colours: list[Colour],
    line_width: int,
) -> Pixels:
    """Earlier captions choose their place first. In a crowd, one with no room is left out."""
    page = Image.fromarray(image)
    pen, font = ImageDraw.Draw(page), font_of(max(round(max(page.size) / 55), 11))
    bounds = np.hstack([outlines.min(axis=1), outlines.max(axis=1)])
    small_boxes = bounds[(bounds[:, 2:] - bounds[:, :2]).prod(axis=1) < 16 * font.size**2]
    taken = np.empty((0, 4))
    for outline, caption, colour in zip(outlines, map(_shortened, captions), colours):
        size = font.getlength(caption) + 0.6 * font.size, 1.3 * font.size
        places = _places(outline, size, page.size, line_width)
        hidden = _covered(places, taken)
        best = (
            hidden + _covered(places, small_boxes) / 2 + (hidden > _MOST_HIDDEN) * len(bounds)
        ).argmin()
        if hidden[best] <= _MOST_HIDDEN:
            taken, place = np.vstack([taken, places[best]]), places[best]
            ink = "black" if np.dot(colour, (0.299, 0.587, 0.114)) > 140 else "white"
            pen.rounded_rectangle(place.tolist(), font.size // 5, colour)
            pen.text(tuple((place[:2] + place[2:]) / 2), caption, ink, font, "mm")
    return np.array(page)


def _shortened(caption: str) -> str:
    text = printable(caption)
    return (
        text if len(text) <= _LONGEST_CAPTION else f"{text[: _LONGEST_CAPTION - 9]}...{text[-6:]}"
    )


def _places(
    outline: NDArray[Any], size: tuple[float, float], limits: tuple[int, int], line_width: int
) -> Rectangles:
    """Above and below each corner, from the top left one on, and within the picture."""
    (width, height), middle = size, outline[:, 0].mean()
    corners = sorted(outline.tolist(), key=lambda corner: (round(corner[1]), corner[0]))
    starts = [
        (x - line_width / 2 if x <= middle else x + line_width / 2 - width, top)
        for x, y in corners
        for top in (y - height, y)
    ]
    inside = np.maximum(np.minimum(starts, np.subtract(limits, size)), 0)
    return np.hstack([inside, inside + size])


def _covered(places: Rectangles, others: Rectangles) -> NDArray[Any]:
    """How much of each place the others take up."""
    common = np.minimum(places[:, None, 2:], others[:, 2:]) - np.maximum(
        places[:, None, :2], others[:, :2]
    )
    shares: NDArray[Any] = common.clip(0).prod(axis=2).sum(axis=1) / np.prod(
        places[0, 2:] - places[0, :2]
    )
    return shares.round(2)
