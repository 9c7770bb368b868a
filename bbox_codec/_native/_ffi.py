"""Arrays become pointers here, and fault codes exceptions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._core import ffi as ffi
from ._core import lib as lib

NULL = ffi.NULL
uninitialised = ffi.new_allocator(should_clear_after_alloc=False)
_from_buffer = ffi.from_buffer
_UINT8 = np.dtype(np.uint8)
_BYTES = ffi.typeof("uint8_t[]")
_ARRAY_TYPES: dict[np.dtype[Any], Any] = {
    np.dtype(np.bool_): _BYTES,
    _UINT8: _BYTES,
    np.dtype(np.int32): ffi.typeof("int32_t[]"),
    np.dtype(np.int64): ffi.typeof("int64_t[]"),
    np.dtype(np.float32): ffi.typeof("float[]"),
    np.dtype(np.float64): ffi.typeof("double[]"),
}


def pointer(array: NDArray[Any]) -> Any:
    """A pointer into a C-ordered array, typed by its dtype so that cffi refuses a wrong one."""
    if not array.flags.aligned:
        raise ValueError("expected an aligned array")
    return _from_buffer(_ARRAY_TYPES[array.dtype], array)


def byte_pointer(buffer: Any) -> Any:
    """A pointer to the bytes of any contiguous buffer. It keeps the buffer alive and in place."""
    if type(buffer) is memoryview:
        # Python before 3.13 crashes if it collects a cycle that holds both a memoryview and a
        # pointer into it, as a traceback can. An array in between keeps the view out of it.
        buffer = np.frombuffer(buffer, _UINT8)
    return _from_buffer(_BYTES, buffer)


def struct_dtype(name: str) -> np.dtype[Any]:
    """The NumPy type of a C struct of numbers, read from its one declaration in the header."""
    fields = [(key, _dtype_of(field.type)) for key, field in ffi.typeof(name).fields]
    return np.dtype(fields, align=True)


def _dtype_of(ctype: Any) -> Any:
    if ctype.kind == "array":
        return _dtype_of(ctype.item), ctype.length
    return ctype.cname.removesuffix("_t")


class Fault(NamedTuple):
    code: int
    position: int


def fault(result: int) -> Fault:
    """What a negative result says."""
    position, code = divmod(-result, lib.BBC_FAULT_LIMIT)
    return Fault(code, position)


def checked(result: int) -> int:
    """The result of a call that no input can make fail."""
    if result < 0:
        raise RuntimeError("internal error {} at {} in the C core".format(*fault(result)))
    return result


def problem_of(result: int, problems: Mapping[int, str]) -> str:
    """The wording of a negative result, given that of each fault that data can cause."""
    code = fault(result).code
    if code not in problems:
        checked(result)
    return problems[code]


def format_error(result: int, problems: Mapping[int, str]) -> FormatError:
    """The same as an exception, for a function whose positions are bytes."""
    return FormatError(problem_of(result, problems), byte=fault(result).position)
