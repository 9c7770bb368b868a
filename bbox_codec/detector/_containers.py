"""Whether a video's file is shorter than it says. FFmpeg takes most cuts for a normal end."""

import os
from typing import BinaryIO

_MATROSKA = bytes.fromhex("1a45dfa3")
_TRANSPORT_PACKET, _TRANSPORT_SYNC = 188, b"G"
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"styp", b"sidx", b"mfra")


def missing_bytes(path: str) -> int:
    """At least how many bytes are cut off. It is 0 where the format cannot tell."""
    if not os.path.isfile(path):
        return 0
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return max(_declared_size(file, size) - size, 0)


def _declared_size(file: BinaryIO, size: int) -> int:
    start = file.read(4 * _TRANSPORT_PACKET)
    if start[4:8] in _MP4_BOXES:
        return _end_of_boxes(file, size)
    if start.startswith(_MATROSKA):
        return _end_of_segment(start)
    if start.startswith(b"RIFF"):
        length = int.from_bytes(start[4:8], "little")
        return 0 if length == 2**32 - 1 else 8 + length  # all ones, if written to a pipe
    if start[::_TRANSPORT_PACKET] == 4 * _TRANSPORT_SYNC:
        return size + -size % _TRANSPORT_PACKET
    return 0


def _end_of_boxes(file: BinaryIO, size: int) -> int:
    """An MP4 is a row of boxes, each of which starts with its length and its name."""
    end = 0
    while end < size:
        file.seek(end)
        header = file.read(16)
        length = int.from_bytes(header[:4], "big")
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        is_a_trailer = end + length > size and header[4:8] not in _MP4_BOXES  # as phones append
        if length < 8 or is_a_trailer:
            return 0
        end += length
    return end


def _end_of_segment(start: bytes) -> int:
    """Matroska and WebM are a header and a segment, each an id of 4 bytes, a length and a body."""
    end = 0
    for _ in range(2):
        field = start[end + 4 : end + 12]
        if len(field) < 8 or not field[0]:
            return 0
        width = 9 - field[0].bit_length()  # its leading zeros count the further bytes
        all_ones = 2 ** (7 * width) - 1
        length = int.from_bytes(field[:width], "big") & all_ones
        if length == all_ones:  # unknown, as in a live recording
            return 0
        end += 4 + width + length
    return end
