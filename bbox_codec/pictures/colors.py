"""What the bytes of a camera frame mean: its planes, and the colours that they mix to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._choices import FrameColor, ModelColor, YuvMatrix, YuvRange, check_choice

Pixels = NDArray[np.uint8]
Frame = Pixels | Sequence[Pixels]

# The shares of red and of blue in luma, from each ITU recommendation.
_LUMA_SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
_UINT8 = np.dtype(np.uint8)
_SHAPES = {
    "bgr": "(height, width, 3)",
    "rgb": "(height, width, 3)",
    "gray": "(height, width)",
    "nv12": "(height * 3 / 2, width) with an even height and width, or its planes (y, uv)",
    "i420": "(height * 3 / 2, width) with an even height and width, or its planes (y, u, v)",
}


def planes_of(frame: Frame, color: FrameColor) -> list[Pixels]:
    """A frame's planes as views, the one of full size first.

    Raises:
        TypeError: if the frame is not made of uint8 arrays.
        ValueError: if its shape is not that of such a frame.
    """
    if type(color) is not str or color not in _SHAPES:
        check_choice("`color`", color, FrameColor)
    is_yuv = color in ("nv12", "i420")
    if is_yuv and isinstance(frame, (tuple, list)):
        return _separate_planes([_checked_bytes(plane) for plane in frame], color)
    pixels = _checked_bytes(frame)
    shape = pixels.shape
    if pixels.size and color in ("bgr", "rgb"):
        if shape[2:] == (3,):
            return [pixels]
    elif pixels.size and pixels.ndim > 1 and shape[2:] in ((), (1,)):
        if not is_yuv:
            return [pixels]
        if shape[0] % 3 == shape[1] % 2 == 0:
            return _stacked_planes(pixels.reshape(shape[:2]), color)
    hint = "; leave out alpha with frame[..., :3]" if shape[2:] == (4,) and not is_yuv else ""
    raise ValueError(f"expected {color} pixels of shape {_SHAPES[color]}, found {shape}{hint}")


def size_of(frame: Frame, color: FrameColor) -> tuple[int, int]:
    """The (width, height) of a frame that `planes_of` takes."""
    if not isinstance(frame, np.ndarray):
        return frame[0].shape[1], frame[0].shape[0]
    rows, width = frame.shape[:2]
    return width, rows * 2 // 3 if color in ("nv12", "i420") else rows


def _checked_bytes(pixels: Any) -> Pixels:
    if not isinstance(pixels, np.ndarray):
        hint = ", which is what OpenCV gives when a read fails" if pixels is None else ""
        found = "None" if pixels is None else type(pixels).__name__
        raise TypeError(f"expected a uint8 array as the frame, found {found}{hint}")
    if pixels.dtype != _UINT8:
        raise TypeError(f"expected a uint8 array as the frame, found {pixels.dtype}")
    return pixels


def _stacked_planes(pixels: Pixels, color: FrameColor) -> list[Pixels]:
    """OpenCV keeps the chroma in further rows under the luma."""
    height = len(pixels) * 2 // 3
    luma = pixels[:height]
    chroma_shape = height // 2, pixels.shape[1] // 2
    if color == "nv12":
        return [luma, pixels[height:].reshape(*chroma_shape, 2)]
    chroma = pixels[height:].reshape(2, *chroma_shape)
    return [luma, chroma[0], chroma[1]]


def _separate_planes(planes: list[Pixels], color: FrameColor) -> list[Pixels]:
    shapes = [plane.shape for plane in planes]
    if not planes or planes[0].ndim != 2 or not planes[0].size:
        raise ValueError(f"expected {color} planes, the first (height, width), found {shapes}")
    rows, columns = ((side + 1) // 2 for side in shapes[0])
    if color == "nv12" and shapes[1:] == [(rows, 2 * columns)]:
        return [planes[0], planes[1].reshape(rows, columns, 2)]
    chroma_shapes = [(rows, columns, 2)] if color == "nv12" else [(rows, columns)] * 2
    if shapes[1:] != chroma_shapes:
        expected = [shapes[0], *chroma_shapes]
        raise ValueError(f"expected {color} planes of shapes {expected}, found {shapes}")
    return planes


def mixing(
    color: FrameColor, model_color: ModelColor, yuv_matrix: YuvMatrix, yuv_range: YuvRange
) -> NDArray[np.float64]:
    """A row for each of the model's channels: shares of the frame's three, and an offset."""
    if color in ("nv12", "i420"):
        rgb = _rgb_from_yuv(yuv_matrix, yuv_range)
    else:
        sources = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "gray": [0, 0, 0]}[color]
        rgb = np.eye(4)[sources]
    if model_color != "gray":
        return rgb if model_color == "rgb" else rgb[::-1]
    # A video's grey is its own luma. For other frames it is that of OpenCV and Pillow.
    red, blue = _LUMA_SHARES[yuv_matrix if color in ("nv12", "i420") else "bt601"]
    return np.array([[red, 1 - red - blue, blue]]).dot(rgb).round(9)  # type: ignore[no-any-return]


def _rgb_from_yuv(yuv_matrix: YuvMatrix, yuv_range: YuvRange) -> NDArray[np.float64]:
    red, blue = _LUMA_SHARES[yuv_matrix]
    green = 1 - red - blue
    red_from_v = 2 * (1 - red)
    blue_from_u = 2 * (1 - blue)
    shares = np.array(
        [
            [1, 0, red_from_v],
            [1, -blue_from_u * blue / green, -red_from_v * red / green],
            [1, blue_from_u, 0],
        ]
    )
    black = 0
    if yuv_range == "limited":  # luma runs from 16 to 235, and chroma from 16 to 240
        shares *= 255 / 219, 255 / 224, 255 / 224
        black = 16
    return np.column_stack([shares, -shares @ (black, 128, 128)])
