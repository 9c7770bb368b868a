"""Heads that were saved with NumPy, away from their model."""

import math
import re
import zlib
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from .._io import MAX_ITEM_SIZE, Path, note_inputs
from ..errors import FormatError
from ..geometry import MAX_SIDE, Size
from . import families
from ._decoder import BoxDecoder
from ._heads import Array, as_arrays, describe
from .families._shared import PROTOTYPE_STRIDE

if TYPE_CHECKING:
    from zipfile import ZipFile

_NUMBERED_HEAD = re.compile(r"head(\d+)\.npy")
_STEP = 2**20


def read_heads(path: Path) -> list[Array]:
    """The arrays of a .npy or .npz file in stored order, or just its head0, head1 and so on."""
    import zipfile

    note_inputs([path])
    with open(path, "rb") as file:
        try:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            return _read_npz(zipfile.ZipFile(file)) if is_zip else [_read_npy(file)]
        except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            problem = f"expected arrays from np.save or np.savez, but {error}"
            raise FormatError(problem, file=path) from None


def _read_npz(archive: "ZipFile") -> list[Array]:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_ITEM_SIZE:
        raise ValueError(f"it unpacks to more than {MAX_ITEM_SIZE} bytes")
    matches = [(_NUMBERED_HEAD.fullmatch(member.filename), member) for member in members]
    numbered = {int(match[1]): member for match, member in matches if match}
    chosen = [numbered[number] for number in sorted(numbered)] or members
    return [_read_npy(archive.open(member)) for member in chosen]


def _read_npy(file: IO[bytes]) -> Array:
    """Unlike `np.load`, this allocates only for the bytes that are really there."""
    major_version, _ = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if major_version == 1 else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(file)
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_ITEM_SIZE:
        raise ValueError(f"an array of shape {shape} has more than {MAX_ITEM_SIZE} bytes")
    data = bytearray()
    while len(data) <= size and (more := file.read(_STEP)):
        data += more
    if len(data) != size:
        raise ValueError(f"an array of {dtype} {shape} needs {size} bytes, and has {len(data)}")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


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
            f"the shapes {shapes} do not show a {decode_type} model's size: give its `model_size`"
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
