"""TFRecord framing. A fault is always in the first record, so errors leave the place to callers."""

from mmap import mmap

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import byte_pointer, checked, fault, lib, pointer, problem_of

Buffer = bytes | mmap | memoryview | NDArray[np.uint8]

HEADER_SIZE: int = lib.BBC_RECORD_HEADER_SIZE
FOOTER_SIZE: int = lib.BBC_RECORD_FOOTER_SIZE
CUT_SHORT = "expected a whole record, but the file is cut short"
BAD_LENGTH = "expected the record's length to match its checksum"
_BAD_DATA = "expected the record's data to match its checksum"
_verify_record = lib.bbc_verify_record  # looked up once, as it is called for each record


def _error(result: int) -> FormatError:
    problems = {
        lib.BBC_CUT_SHORT: CUT_SHORT,
        lib.BBC_BAD_CHECKSUM: _BAD_DATA if fault(result).position else BAD_LENGTH,
        lib.BBC_TOO_LARGE: "expected a record length that a file could hold",
    }
    return FormatError(problem_of(result, problems))


def claimed_size(data: Buffer, size: int) -> int | None:
    """The framed size of the record whose header starts `data`, or None if that is not a header."""
    claimed: int = lib.bbc_record_size(data if type(data) is bytes else byte_pointer(data), size)
    return claimed if claimed >= 0 else None


def verified_size(data: bytes) -> int:
    """The framed size of the record that starts `data`, whose two checksums must be right."""
    size: int = _verify_record(data, len(data))
    if size < 0:
        raise _error(size)
    return size


def split(data: Buffer, size: int, most: int, *, headers_only: bool = False) -> NDArray[np.int64]:
    """Where up to `most` good records start in the first `size` bytes, and then their end.

    With `headers_only` the data is not checked, and the last record may end past `size`.
    """
    starts = np.empty(most + 1, np.int64)
    count = lib.bbc_split_records(byte_pointer(data), size, headers_only, pointer(starts), most)
    if count < 0:
        raise _error(count)
    return starts[: count + 1]


def seal(framed: NDArray[np.uint8]) -> None:
    """Fills in the checksums of records that have only their lengths and data."""
    checked(lib.bbc_seal_records(pointer(framed), len(framed)))


def gather(data: Buffer, starts: NDArray[np.int64], ends: NDArray[np.int64], out: Buffer) -> None:
    """Copies each `data[start:end]` to `out`, one after the other."""
    spans = pointer(starts), pointer(ends), min(len(starts), len(ends))
    checked(
        lib.bbc_gather_records(byte_pointer(data), len(data), *spans, byte_pointer(out), len(out))
    )
