"""How features map to columns, for reading and for writing."""

import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._native.examples import BYTES_LIST, FLOAT_LIST, INT64_LIST

_KINDS = {"S": BYTES_LIST, "f": FLOAT_LIST, "i": INT64_LIST}


class _Spec:
    dtype: np.dtype[Any]
    kind: int
    shape: tuple[int, ...] = ()
    default: Any = None

    def _set_type(self, dtype: DTypeLike) -> None:
        # NumPy would make these two float64, and int32 on a 32-bit machine.
        self.dtype = np.dtype(np.float32 if dtype is float else np.int64 if dtype is int else dtype)
        if self.dtype not in (np.dtype(np.int64), np.dtype(np.float32), np.dtype(bytes)):
            raise ValueError(f"a feature holds np.int64, np.float32 or bytes, not {self.dtype}")
        self.kind = _KINDS[self.dtype.kind]

    def _set_shape(self, shape: int | tuple[int, ...]) -> None:
        self.shape = tuple(map(operator.index, np.atleast_1d(np.array(shape, object))))
        if min(self.shape, default=0) < 0 or math.prod(self.shape) >= 2**31:
            raise ValueError(f"expected a shape of fewer than 2**31 values, found {shape}")

    @property
    def holds_bytes(self) -> bool:
        """Whether its column is a list of bytes, and not an array."""
        return self.kind == BYTES_LIST

    @property
    def row_length(self) -> int:
        """How many values a row has, unless it is ragged."""
        return math.prod(self.shape)

    def __repr__(self) -> str:
        shape = f", {self.shape}" if self.shape else ""
        return f"{type(self).__name__}({self.dtype.name}{shape})"


class Fixed(_Spec):
    """A feature with a fixed number of values.

    Args:
        dtype: np.int64, np.float32 or bytes.
        shape: that of each row.
        default: stands in where the feature is absent or has no kind. Without it, that is an error.

    Raises:
        ValueError: for another type, or a default that does not fit.
    """

    def __init__(
        self, dtype: DTypeLike, shape: int | tuple[int, ...] = (), default: ArrayLike | None = None
    ) -> None:
        self._set_type(dtype)
        self._set_shape(shape)
        if default is None:
            return
        values = np.array(default, object) if self.holds_bytes else exactly(default, self.dtype)
        self.default = np.broadcast_to(values, self.shape).flatten()
        if self.holds_bytes:
            self.default[:] = list(map(as_bytes, self.default))


class Raw(_Spec):
    """A feature with one bytes value that holds an array, as `array.tobytes()` gives it.

    Args:
        dtype: the array's type.
        shape: the array's shape.

    Raises:
        ValueError: for a type that has no fixed size.
    """

    kind = BYTES_LIST
    holds_bytes = False
    row_length = 1

    def __init__(self, dtype: DTypeLike, shape: int | tuple[int, ...]) -> None:
        self.dtype = np.dtype(dtype)
        if self.dtype.hasobject or not self.dtype.itemsize:
            raise ValueError(f"expected a type of fixed size for Raw, found {self.dtype}")
        self._set_shape(shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Ragged(_Spec):
    """A feature with any number of values. One that is absent or has no kind is an empty row.

    Args:
        dtype: np.int64, np.float32 or bytes.

    Raises:
        ValueError: for another type.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self._set_type(dtype)


Spec = Fixed | Raw | Ragged
Schema = Mapping[str, Spec]


@dataclass(eq=False)
class RaggedColumn:
    """Rows of any length. `column[i]` is one of them.

    Attributes:
        values: those of all rows, one row after another.
        offsets: where each row starts among them, and then their end.
    """

    values: NDArray[Any] | list[bytes]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[Any] | list[bytes]:
        row = range(len(self))[operator.index(row)]
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[NDArray[Any] | list[bytes]]:
        return map(self.__getitem__, range(len(self)))


def check_schema(schema: Schema) -> None:
    if not isinstance(schema, Mapping) or not all(
        isinstance(name, str) and isinstance(spec, _Spec) for name, spec in schema.items()
    ):
        raise TypeError("expected a schema that maps names to Fixed, Raw or Ragged")
    if not schema:
        raise ValueError("expected a schema with at least one feature")


def as_bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError(f"expected bytes or str, found {type(value).__name__}")
    return bytes(value)


def exactly(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Numbers in that type. Floats may round to another float type, but nothing else may change."""
    given = np.asarray(values)
    if given.dtype == dtype:
        return given
    if dtype.kind in "iu" and given.dtype.kind == "f" and not isinstance(values, np.ndarray):
        given = np.array(values, object)  # NumPy makes floats of a list with a very large integer
    objects = given.ravel().tolist() if given.dtype.hasobject else ()
    if given.dtype.kind not in "biufO" or not all(isinstance(value, Real) for value in objects):
        raise TypeError(f"expected numbers, found {given.dtype}")
    if np.can_cast(given.dtype, dtype):
        return given.astype(dtype)
    try:
        with np.errstate(over="raise", invalid="ignore"):
            converted = given.astype(dtype)
        if dtype.kind == "f" or ((converted == given) & ((converted < 0) == (given < 0))).all():
            return converted
    except ArithmeticError:
        pass
    raise ValueError(f"found a value that {dtype} cannot hold")
