"""A runtime's output tensors as arrays that C can read where they lie."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import byte_pointer, c_type, lib, new
from ..errors import FormatError

Array = NDArray[Any]

# NumPy has no bfloat16, so its bits travel under a type that no head has otherwise.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)
DTYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): getattr(lib, f"BBC_{name.upper()}")
    for name in ("float32", "float16", "int8", "uint8", "int16", "uint16", "int32")
} | {BFLOAT16: lib.BBC_BFLOAT16}
_HEADS = c_type("bbc_head[]")
MAX_HEADS = 64
MAX_VALUES = 2**31 - 1


class Head(NamedTuple):
    """What a layout may know of a head. Strides count values."""

    number: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def with_rank(self, rank: int) -> "Head | None":
        """The head without its leading axes, if those have length 1."""
        extra = len(self.shape) - rank
        if extra < 0 or 0 in self.shape or any(length != 1 for length in self.shape[:extra]):
            return None
        return Head(self.number, self.shape[extra:], self.strides[extra:])


def as_arrays(heads: Any) -> list[Array]:
    """Each head as an aligned array with positive strides, which is a view where it can be."""
    if type(heads) is np.ndarray:
        return [_as_array(heads)]
    if isinstance(heads, Mapping):
        heads = list(heads.values())
    return [_as_array(head) for head in (heads if isinstance(heads, (list, tuple)) else [heads])]


def _as_array(head: Any) -> Array:
    array: Array = head if type(head) is np.ndarray else _from_tensor(head)
    if array.dtype not in DTYPE_CODES:
        array = _with_known_dtype(array)
    flags = array.flags
    if flags.aligned and (flags.c_contiguous or min(array.strides) > 0):
        return array
    return array.copy()


def _from_tensor(tensor: Any) -> Array:
    if (torch := sys.modules.get("torch")) and isinstance(tensor, torch.Tensor):
        tensor = tensor.detach()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.view(torch.int16).numpy()).view(BFLOAT16)
    for method in "to_numpy", "numpy", "__array__":
        if hasattr(tensor, method):
            return np.asarray(getattr(tensor, method)())
    if hasattr(tensor, "__dlpack__"):
        return np.from_dlpack(tensor)
    raise TypeError(f"expected arrays or CPU tensors as heads, found {type(tensor).__name__}")


def _with_known_dtype(array: Array) -> Array:
    if array.dtype.name == "bfloat16":
        return array.view(BFLOAT16)
    if (native := array.dtype.newbyteorder("=")) in DTYPE_CODES:
        return array.astype(native)
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    raise TypeError(f"expected heads of floats, or of integers up to int32, found {array.dtype}")


def describe(arrays: list[Array]) -> list[Head]:
    if len(arrays) > MAX_HEADS or any(_span(array) > MAX_VALUES for array in arrays):
        raise FormatError(f"expected at most {MAX_HEADS} heads of at most {MAX_VALUES} values")
    return [
        Head(number, array.shape, tuple(stride // array.itemsize for stride in array.strides))
        for number, array in enumerate(arrays)
    ]


def _span(array: Array) -> int:
    """How many values lie from the array's first to its last."""
    last = sum((length - 1) * stride for length, stride in zip(array.shape, array.strides))
    return int(last // array.itemsize + 1)


class Memory:
    """The heads as the first two arguments of a C call, which are valid while this is kept."""

    __slots__ = ("_pointers", "arguments")

    def __init__(self, arrays: list[Array]) -> None:
        self._pointers = [
            byte_pointer(a if a.flags.c_contiguous else _underlying(a)) for a in arrays
        ]
        self.arguments = new(_HEADS, [(p, len(p)) for p in self._pointers]), len(arrays)


def _underlying(array: Array) -> Array:
    return np.lib.stride_tricks.as_strided(
        array, (_span(array),), (array.itemsize,), writeable=False
    )
