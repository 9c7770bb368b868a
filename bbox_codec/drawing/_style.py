"""The colours, and how large lines and text are on a picture."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import Size

Colours = NDArray[np.uint8]

_CYCLE = "ff4d4f 1e90ff ffc53d 36cfc9 b37feb 73d13d ff7a45 f759ab 597ef7 bae637 00a870 d4a373"
_NEUTRALS = "a0a0a0 1e1e1e ffffff"
_PALETTE = np.frombuffer(bytes.fromhex(_CYCLE + _NEUTRALS), np.uint8).reshape(-1, 3)
# Places in the palette.
CYCLE_LENGTH = len(_CYCLE.split())
GREY, DARK, WHITE = range(CYCLE_LENGTH, len(_PALETTE))

_IS_LIGHT = _PALETTE @ (0.299, 0.587, 0.114) > 140
_INKS = np.where(_IS_LIGHT[:, None], 0, [255, 255, 255]).astype(np.uint8)
_SMALLEST_FONT = 6
_LARGEST_FONT = 256


class Style(NamedTuple):
    palette: Colours  # in the picture's own order
    inks: Colours  # black or white, to write on each colour of the palette
    line_width: int
    font_size: int
    small_side: int  # objects under this are kept clear of captions and thick lines


@lru_cache(maxsize=64)
def style_of(size: Size, scale: float, is_bgr: bool) -> Style:
    side = max(size)
    font_size = round(scale * (6 + max(side, 640) / 130))  # 11 at 640, and 21 at 1920
    font_size = min(max(font_size, _SMALLEST_FONT), _LARGEST_FONT)
    return Style(
        palette=_PALETTE[:, ::-1].copy() if is_bgr else _PALETTE,
        inks=_INKS,
        line_width=max(round(scale * max(side / 480, 2)), 1),
        font_size=font_size,
        small_side=4 * font_size,
    )
