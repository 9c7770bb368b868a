"""What the detector needs from a runtime, whichever it is."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int | None, ...]  # None for an axis that the file leaves open
Provider = str | tuple[str, Mapping[str, object]]

_STANDARD_ERROR = 2
_redirecting = threading.Lock()


class Port(NamedTuple):
    """An input or an output."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]
    quantization: tuple[float, int] | None = None


class Model(Protocol):
    inputs: list[Port]
    outputs: list[Port]
    metadata: Mapping[str, object]

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """Takes and gives arrays in the order of the ports. Several threads may call it."""


def shapes_text(shapes: Sequence[Shape]) -> str:
    return ", ".join(str(list(shape)).replace("None", "?") for shape in shapes)


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


@contextmanager
def silenced() -> Iterator[None]:
    """Runtimes print notes as they load, and LiteRT has no switch for that."""
    with _redirecting, open(os.devnull, "wb") as nowhere:
        try:
            saved = os.dup(_STANDARD_ERROR)
        except OSError:  # it is closed, and so silent already
            yield
            return
        with suppress(AttributeError, OSError, ValueError):
            sys.stderr.flush()
        try:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
            yield
        finally:
            os.dup2(saved, _STANDARD_ERROR)
            os.close(saved)
