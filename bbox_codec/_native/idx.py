"""IDX headers."""

from typing import NamedTuple

from ._ffi import fault, ffi, format_error, lib

MAX_RANK: int = lib.BBC_IDX_MAX_RANK
_PROBLEMS = {
    lib.BBC_CUT_SHORT: "expected an IDX header, but the data ends",
    lib.BBC_BAD_MAGIC: "expected an IDX header, which starts with two zero bytes",
    lib.BBC_BAD_TYPE: "expected an IDX type of 08, 09, 0b, 0c, 0d or 0e",
    lib.BBC_BAD_COUNT: f"expected at most {MAX_RANK} dimensions",
    lib.BBC_TOO_LARGE: "expected dimensions that a file could hold",
}


class ParsedHeader(NamedTuple):
    type_code: int
    shape: tuple[int, ...]
    size: int  # of the header itself


def parse_header(data: bytes) -> ParsedHeader:
    parsed = ffi.new("bbc_idx_header *")
    size = lib.bbc_parse_idx_header(data, len(data), parsed)
    if size >= 0:
        return ParsedHeader(parsed.type, tuple(parsed.shape[0 : parsed.rank]), size)
    error = format_error(size, _PROBLEMS)
    if fault(size).code != lib.BBC_CUT_SHORT:
        error.problem += f", found {data[:16].hex(' ', -4)}"
    raise error
