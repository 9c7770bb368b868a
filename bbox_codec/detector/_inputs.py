"""What a model's inputs ask for: a picture of some size and layout, and perhaps more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._choices import Channels, check_choice
from ..errors import FormatError, about
from ..geometry import Size
from ..geometry.sizes import checked_pair
from ._model import Array, Port, shapes_text

_DEPTHS = (1, 3)
_SIZES, _MASK = "orig_target_sizes", "pixel_mask"


class Inputs(NamedTuple):
    picture: Port
    position: int  # of the picture among the inputs
    size: Size
    channels: Channels
    depth: int
    others: list[Array]  # the same for every frame
    takes_sizes: bool

    def around(self, pixels: Array) -> list[Array]:
        """Every input in its place. torchvision's models take a picture without a batch axis."""
        inputs = self.others.copy()
        inputs.insert(self.position, pixels if len(self.picture.shape) == 4 else pixels[0])
        return inputs

    def blank(self) -> list[Array]:
        width, height = self.size
        is_first = self.channels == "first"
        shape = (self.depth, height, width) if is_first else (height, width, self.depth)
        return self.around(np.zeros((1, *shape), self.picture.dtype))


def read_inputs(
    ports: Sequence[Port],
    given_size: Size | None,
    usual_size: Size | None,
    channels: Channels | None,
) -> Inputs:
    """`usual_size` is the metadata's, which counts only where an axis is left open."""
    pictures = [port for port in ports if len(port.shape) in (3, 4) and port.name != _MASK]
    if len(pictures) != 1:
        found = shapes_text([port.shape for port in ports]) or "none"
        raise FormatError(f"expected one input that is a picture, found {found}")
    (picture,) = pictures
    if picture.shape[:-3] not in ((), (1,), (None,)):
        raise FormatError(
            f"expected a model for one picture at a time, found a batch of {picture.shape[0]}: "
            "export it with a batch of 1"
        )
    channels = _channels(picture, channels)
    axes = picture.shape[-3:]
    depth, height, width = axes if channels == "first" else (axes[2], axes[0], axes[1])
    size = _size((width, height), given_size, usual_size)
    others = [_other_input(port, size) for port in ports if port is not picture]
    takes_sizes = any(port.name == _SIZES for port in ports)
    return Inputs(picture, ports.index(picture), size, channels, depth or 3, others, takes_sizes)


def _channels(picture: Port, given: Channels | None) -> Channels:
    depths: dict[Channels, int | None] = {"first": picture.shape[-3], "last": picture.shape[-1]}
    possible = [order for order, depth in depths.items() if depth in (*_DEPTHS, None)]
    certain = [order for order in possible if depths[order]] or possible
    shape = shapes_text([picture.shape])
    if not possible:
        raise FormatError(f"expected an input of 1 or 3 channels, found {shape}")
    if given is None and len(certain) > 1:
        raise ValueError(f"the input {shape} does not show its layout: give `input_channels`")
    if given is None:
        return certain[0]
    check_choice("`input_channels`", given, Channels)
    if given not in possible:
        raise ValueError(f"`input_channels` cannot be {given!r} for the input {shape}")
    return given


def _size(fixed: tuple[int | None, int | None], given: Size | None, usual: Size | None) -> Size:
    if given is None:
        width, height = (side or other for side, other in zip(fixed, usual or fixed))
        if width is None or height is None:
            raise ValueError("this model takes pictures of any size: choose its `model_size`")
        return width, height
    try:
        size = checked_pair(given)
    except (TypeError, ValueError) as error:
        raise about("`model_size`", error) from None
    if any(side not in (None, wanted) for side, wanted in zip(fixed, size)):
        sides = "x".join(str(side or "?") for side in fixed)
        raise ValueError(f"this model takes only {sides}, but `model_size` is {size[0]}x{size[1]}")
    return size


def _other_input(port: Port, size: Size) -> Array:
    if port.name == _SIZES:  # boxes are scaled by this, and the decoder expects model pixels
        return np.array([size], port.dtype)
    if port.name == _MASK and len(port.shape) == 3:  # DETR's, which says that nothing is padding
        return np.ones((1, port.shape[1] or size[1], port.shape[2] or size[0]), port.dtype)
    raise FormatError(
        f"expected no input beside the picture but {_SIZES} or {_MASK}, found {port.name!r}: "
        "run this model yourself, between a Preprocessor and a BoxDecoder"
    )
