"""Heads that were saved with NumPy, away from their model."""

import os
import re
import zlib
from typing import Any

import numpy as np

from .._io import MAX_ITEM_SIZE, Path
from ..errors import FormatError
from ..geometry import MAX_SIDE, Size
from . import families
from ._decoder import BoxDecoder
from ._heads import Array, as_arrays, describe
from .families._shared import PROTOTYPE_STRIDE


def read_heads(path: Path) -> list[Array]:
    """The arrays of a .npy or .npz file in stored order, or just its head0, head1 and so on."""
    import zipfile

    os.stat(path)
    try:
        if not zipfile.is_zipfile(path):
            return [np.array(np.lib.format.open_memmap(os.fspath(path), "r"))]
        with np.load(path) as saved:
            numbered = {int(name[4:]): name for name in saved if re.fullmatch(r"head\d+", name)}
            if sum(member.file_size for member in saved.zip.infolist()) > MAX_ITEM_SIZE:
                raise ValueError(f"it unpacks to more than {MAX_ITEM_SIZE} bytes")
            return [saved[name] for name in [numbered[n] for n in sorted(numbered)] or saved]
    except (
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FormatError(
            f"expected arrays from np.save or np.savez, but {error}", file=path
        ) from None


def infer_model_size(heads: Any, decode_type: str, **options: Any) -> Size:
    """The size of the model that gave these heads at its family's usual strides.

    An exported tensor is taken to be from a square model. Raises `ValueError` where shapes cannot
    tell, as for an end-to-end tensor.
    """
    decoder = BoxDecoder(decode_type, (640, 640), **options)
    family = families.BY_TYPE[decoder.decode_type]
    if (
        family.resize == "stretch"
        and decoder.resize in (None, "stretch")
        and decoder.coords != "pixels"
    ):
        return decoder.model_size  # normalized boxes on a stretched picture do not depend on it
    one_frame = describe([head[:1] if head.ndim > 2 else head for head in as_arrays(heads)])
    stride, found = min(decoder.strides or [family.finest_stride]), set()
    for size in _likely_sizes([head.shape for head in one_frame], stride):
        decoder.model_size = size
        for channels in [decoder.channels] if decoder.channels else ["first", "last"]:
            for layout in family.layouts(one_frame, decoder, channels):
                if (
                    layout.form == "exported"
                    or layout.prototypes
                    or layout.blocks[0].stride == stride
                ):
                    found.add(size)
    # The channels of an exported tensor can pass for the cells of a tiny model.
    if not found or (len(found) > 1 and len(one_frame) > 1):
        shapes = ", ".join(str(list(head.shape)) for head in one_frame)
        raise ValueError(
            f"the shapes {shapes} do not show a {decode_type} model's size: give its --model-size"
        )
    return max(found)


def _likely_sizes(shapes: list[tuple[int, ...]], stride: int) -> set[Size]:
    grids = {shape[axis : axis + 2] for shape in shapes if len(shape) > 3 for axis in (1, 2)}
    sizes = {
        (width * step, height * step)
        for height, width in grids
        for step in (stride, PROTOTYPE_STRIDE)
    }
    squares = {(side, side) for side in range(96, 2049, 32)}
    return {size for size in sizes if 0 < min(size) <= max(size) <= MAX_SIDE} or squares
