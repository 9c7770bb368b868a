"""TFRecords without TensorFlow, as a user would write it for speed. Readers verify checksums.

As a program, it is the peer of `bbox-codec convert` on IDX images and labels.
"""

import mmap
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from crc32c import crc32c
from isal import igzip
from numpy.typing import NDArray

LENGTH, CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
HEADER_BYTES, FOOTER_BYTES = 12, 4
IMAGES_A_PIECE = 512


def mapped(path: Path) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def read_records(path: Path) -> Iterator[bytes]:
    if path.suffix == ".gz":
        return _read_gzip_records(path)
    return _read_plain_records(path)


def _read_plain_records(path: Path) -> Iterator[bytes]:
    content = mapped(path)
    position, end = 0, len(content)
    lengths = _Lengths()
    checksum_at = CHECKSUM.unpack_from
    while position < end:
        start = position + HEADER_BYTES
        stop = start + lengths[content[position:start]]
        record = content[start:stop]
        crc = crc32c(record)
        if ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF != checksum_at(content, stop)[0]:
            raise ValueError("bad checksum")
        yield record
        position = stop + FOOTER_BYTES


def _read_gzip_records(path: Path) -> Iterator[bytes]:
    lengths = _Lengths()
    with igzip.open(path) as file:
        read = file._buffer.read  # skips a Python method on every call
        while header := read(HEADER_BYTES):
            record = read(lengths[header])
            if _masked(crc32c(record)) != CHECKSUM.unpack(read(FOOTER_BYTES))[0]:
                raise ValueError("bad checksum")
            yield record


class _Lengths(dict[bytes, int]):
    """The length in each header. Headers repeat, so each is verified only once."""

    def __missing__(self, header: bytes) -> int:
        length = LENGTH.unpack_from(header)[0]
        if header != _header(length):
            raise ValueError("bad checksum")
        self[header] = length
        return length


def slice_records(path: Path) -> Iterator[bytes]:
    """This verifies nothing, so it is a floor."""
    content = mapped(path)
    position, end, length_at = 0, len(content), LENGTH.unpack_from
    while position < end:
        start = position + HEADER_BYTES
        stop = start + length_at(content, position)[0]
        yield content[start:stop]
        position = stop + FOOTER_BYTES


def index_text(path: Path) -> str:
    """Each record's position and length, as DALI reads them."""
    content = mapped(path)
    position, end, lines = 0, len(content), []
    lengths = _Lengths()
    while position < end:
        length = lengths[content[position : position + HEADER_BYTES]] + HEADER_BYTES + FOOTER_BYTES
        lines.append(f"{position} {length}\n")
        position += length
    return "".join(lines)


def record_getter(path: Path, verify: bool) -> Callable[[int], bytes]:
    content = mapped(path)
    index = [tuple(map(int, line.split())) for line in index_text(path).splitlines()]
    spans = [(start + HEADER_BYTES, start + size - FOOTER_BYTES) for start, size in index]
    checksum_at = CHECKSUM.unpack_from

    def sliced(number: int) -> bytes:
        start, stop = spans[number]
        return content[start:stop]

    def verified(number: int) -> bytes:
        start, stop = spans[number]
        record = content[start:stop]
        crc = crc32c(record)
        if ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF != checksum_at(content, stop)[0]:
            raise ValueError("bad checksum")
        return record

    return verified if verify else sliced


def _masked(checksum: Any) -> Any:
    return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _header(length: int) -> bytes:
    packed = LENGTH.pack(length)
    return packed + CHECKSUM.pack(_masked(crc32c(packed)))


def write_records(path: Path, records: Iterable[bytes]) -> None:
    with open(path, "wb", buffering=2**19) as file:
        for record in records:
            footer = CHECKSUM.pack(_masked(crc32c(record)))
            file.writelines([_header(len(record)), record, footer])


def _field(number: int, content: bytes) -> bytes:
    """A protobuf field of under 16 KiB."""
    high, low = divmod(len(content), 128)
    length = [low | 128, high] if high else [low]
    return bytes([number << 3 | 2, *length]) + content


def _feature(name: bytes, kind: int, values: bytes) -> bytes:
    return _field(1, _field(1, name) + _field(2, _field(kind, _field(1, values))))


def _image_template() -> bytes:
    """A framed Example of a 28 x 28 image, with # for its pixels and ? for its label."""
    features = [
        _feature(b"depth", 3, bytes([1])),
        _feature(b"height", 3, bytes([28])),
        _feature(b"image_raw", 1, b"#" * 784),
        _feature(b"label", 3, b"?"),
        _feature(b"width", 3, bytes([28])),
    ]
    example = _field(1, b"".join(features))
    return _header(len(example)) + example + bytes(FOOTER_BYTES)


TEMPLATE = _image_template()
PIXELS = slice(TEMPLATE.index(b"#" * 784), TEMPLATE.index(b"#" * 784) + 784)
LABEL = TEMPLATE.index(b"?", PIXELS.stop)


def write_images(path: Path, images: NDArray[np.uint8], labels: NDArray[Any]) -> None:
    """With labels under 128 all records have one length, so NumPy can fill in a template."""
    frames = np.tile(np.frombuffer(TEMPLATE, np.uint8), (IMAGES_A_PIECE, 1))
    examples = [memoryview(frame[HEADER_BYTES:-FOOTER_BYTES]) for frame in frames]
    with open(path, "wb") as file:
        for first in range(0, len(images), IMAGES_A_PIECE):
            count = min(IMAGES_A_PIECE, len(images) - first)
            frames[:count, PIXELS] = images[first : first + count].reshape(count, -1)
            frames[:count, LABEL] = labels[first : first + count]
            checksums = np.fromiter(map(crc32c, examples), np.uint32, count)
            frames[:count, -FOOTER_BYTES:] = _masked(checksums)[:, None].view(np.uint8)
            file.write(frames[:count])


def slice_images(path: Path, batch_size: int) -> Iterator[Any]:
    """Copies from where the template has its values. This parses nothing, so it is a floor."""
    frames = np.frombuffer(mapped(path), np.uint8).reshape(-1, len(TEMPLATE))
    for first in range(0, len(frames), batch_size):
        batch = frames[first : first + batch_size]
        yield batch[:, PIXELS].copy(), batch[:, LABEL].astype(np.int64)


if __name__ == "__main__":
    images_path, labels_path, destination = map(Path, sys.argv[1:])
    pixels = np.frombuffer(mapped(images_path), np.uint8, offset=16).reshape(-1, 784)
    write_images(destination, pixels, np.fromfile(labels_path, np.uint8, offset=8))
