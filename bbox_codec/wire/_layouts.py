"""Where things are in each kind of payload. Decoding and encoding both work from this."""

import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._choices import Kind, check_choice
from .._native.wire import COUNT_SIZE as COUNT_SIZE
from ..errors import FormatError
from ..geometry.masks import PAYLOAD_MASK_SIDE
from ..geometry.sizes import MAX_SIDE

POSE_POINTS = 17
RAW_BOX = np.dtype(
    [("x", "<i4"), ("y", "<i4"), ("w", "<i4"), ("h", "<i4"), ("score", "<f4"), ("class_id", "<i4")]
)
ROTATED_BOX = np.dtype(
    [("obb", "<f4", (5,)), ("score", "<f4"), ("class_id", "<i4"), ("reserved", "<u4")]
)
ROTATED_MAGIC = b"OBV1"
MASKS_MAGIC = b"MAS1"
SUPERPOINT_MAGIC = b"FPV1"
_MAGICS = (ROTATED_MAGIC, MASKS_MAGIC, SUPERPOINT_MAGIC)

SECTIONS: dict[str, np.dtype[Any]] = {
    "records": RAW_BOX,
    "masks": np.dtype((np.uint8, (PAYLOAD_MASK_SIDE, PAYLOAD_MASK_SIDE))),
    "poses": np.dtype(("<u4", (POSE_POINTS, 3))),  # the third word of a point is a float32
}
KINDS = {
    "bbox": ("records",),
    "pose": ("records", "poses"),
    "segmentation": ("records", "masks"),
    "segmentation-pose": ("records", "masks", "poses"),
}
_SLOT_SIZES = {kind: sum(SECTIONS[name].itemsize for name in KINDS[kind]) for kind in KINDS}


def slot_size(kind: str) -> int:
    """The bytes that each unit of capacity adds to a payload."""
    if kind not in KINDS:
        check_choice("kind", kind, Kind)
    return _SLOT_SIZES[kind]


def capacity_of(kind: str, size: int) -> int:
    """That of a payload with sections, whose size must be exact."""
    capacity, spare = divmod(size - COUNT_SIZE, slot_size(kind))
    if spare:
        expected = f"4 + {slot_size(kind)}K bytes for kind {kind!r}"
        raise FormatError(f"expected {expected}, found {size}", byte=max(size - spare, 0))
    return capacity


class Section(NamedTuple):
    name: str
    start: int
    element: np.dtype[Any]


@lru_cache(maxsize=64)
def extra_sections(kind: str, size: int) -> tuple[Section, ...]:
    """The sections after the records in a payload of this size."""
    capacity = capacity_of(kind, size)
    start = COUNT_SIZE
    sections = []
    for name in KINDS[kind]:
        sections.append(Section(name, start, SECTIONS[name]))
        start += capacity * SECTIONS[name].itemsize
    return tuple(sections[1:])


def has_magic(data: bytes | memoryview) -> bool:
    return data[:4] in _MAGICS


@dataclass(frozen=True)
class Header:
    """What varies in the header of a payload that starts with a magic number."""

    magic: bytes
    boxes: int
    capacity: int
    mask_height: int = 0
    mask_width: int = 0

    @cached_property
    def records_start(self) -> int:
        return _HEADERS[self.magic].size

    @cached_property
    def record(self) -> np.dtype[Any]:
        return ROTATED_BOX if self.magic == ROTATED_MAGIC else RAW_BOX

    @cached_property
    def masks_start(self) -> int:
        end = self.records_start + self.capacity * self.record.itemsize
        return end + -end % 16

    @cached_property
    def size(self) -> int:
        return self.masks_start + self.capacity * self.mask_height * self.mask_width

    def fields(self) -> dict[str, int]:
        """Every field after the magic number, as it must be stored."""
        start = {"version": 1, "header size": self.records_start, "total length": self.size}
        counts = {"count": self.boxes, "capacity": self.capacity}
        records = {"records offset": self.records_start, "record stride": self.record.itemsize}
        if self.magic == ROTATED_MAGIC:
            return start | counts | records | {"flags": 0}
        shape = {"mask height": self.mask_height, "mask width": self.mask_width}
        masks = {
            "masks offset": self.masks_start,
            "mask stride": self.mask_height * self.mask_width,
        }
        return start | counts | shape | records | masks | {"flags": 0}

    def pack(self) -> bytes:
        if max(self.fields().values()) >= 2**32:
            raise ValueError(f"a payload of {self.size} bytes does not fit its length field")
        return _HEADERS[self.magic].pack(self.magic, *self.fields().values())


_HEADERS = {ROTATED_MAGIC: struct.Struct("<4sHH6I"), MASKS_MAGIC: struct.Struct("<4sHH10I")}
MAX_HEADER_SIZE = _HEADERS[MASKS_MAGIC].size


def parse_header(data: bytes | memoryview) -> Header:
    """Checks a header that starts with a magic number. The body need not be there yet."""
    magic = bytes(data[:4])
    if magic == SUPERPOINT_MAGIC:
        raise FormatError("found a SuperPoint payload (FPV1), which holds no boxes", byte=0)
    size = _HEADERS[magic].size
    if len(data) < size:
        raise FormatError(f"expected a header of {size} bytes, found {len(data)}", byte=len(data))
    return _parse_whole_header(bytes(data[:size]))


@lru_cache(maxsize=1024)
def _parse_whole_header(data: bytes) -> Header:
    magic, *stored = _HEADERS[data[:4]].unpack(data)
    _, _, _, count, capacity, *rest = stored
    mask_shape = rest[:2] if magic == MASKS_MAGIC else ()
    header = Header(magic, count, capacity, *mask_shape)
    for index, ((name, expected), found) in enumerate(zip(header.fields().items(), stored)):
        if found != expected:
            problem = f"expected {name} {expected} in this {magic.decode()} header, found {found}"
            is_short_field = index < 2  # the version and the header's size have two bytes each
            raise FormatError(problem, byte=4 + 2 * index if is_short_field else 4 * index)
    if header.boxes > header.capacity:
        problem = f"expected at most {header.capacity} boxes, found a count of {header.boxes}"
        raise FormatError(problem, byte=12)
    mask_sides = header.mask_width, header.mask_height
    if magic == MASKS_MAGIC and not all(0 < side <= MAX_SIDE for side in mask_sides):
        problem = f"expected a mask size, found {header.mask_width}x{header.mask_height}"
        raise FormatError(problem, byte=20)
    return header
