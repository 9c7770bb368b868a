"""The bytes of whatever holds a payload."""

from typing import Any, Protocol

import numpy as np

Bytes = bytes | memoryview


class Buffer(Protocol):
    """bytes, bytearray, memoryview, mmap and the like."""

    def __buffer__(self, flags: int, /) -> memoryview: ...


class Array(Protocol):
    def __array__(self) -> Any: ...


class Tensor(Protocol):
    """One of pyneat's."""

    def to_numpy(self) -> Any: ...


Payload = Buffer | Array | Tensor


def as_bytes(payload: Any) -> Bytes:
    """Without a copy, where they are contiguous."""
    if type(payload) is bytes:
        return payload
    if isinstance(payload, np.ndarray):
        return _array_bytes(payload)
    try:
        view = memoryview(payload)
    except TypeError:
        return _tensor_bytes(payload)
    if view.itemsize != 1:
        raise _not_bytes(f"items of {view.itemsize} bytes")
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def _array_bytes(array: np.ndarray[Any, Any]) -> Bytes:
    if array.dtype.kind not in "iu" or array.itemsize != 1:
        raise _not_bytes(array.dtype)
    has_one_long_axis = array.ndim == 1 or array.size == max(array.shape, default=0)
    if not has_one_long_axis:
        raise TypeError(
            f"expected one payload, found an array of shape {array.shape}: "
            "decode_batch takes rows of payloads, and BoxDecoder takes raw heads"
        )
    return array.ravel().view(np.uint8).data


def _tensor_bytes(tensor: Any) -> Bytes:
    # to_numpy goes first because it alone tells a raw head from a payload.
    for method in "to_numpy", "copy_payload_bytes", "to_bytes", "__array__":
        if hasattr(tensor, method):
            return as_bytes(getattr(tensor, method)())
    raise TypeError(f"expected a payload's bytes, found {type(tensor).__name__}")


def _not_bytes(found: object) -> TypeError:
    return TypeError(f"expected a payload's bytes, found {found}: decode raw heads with BoxDecoder")
