"""What the library raises."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class FormatError(ValueError):
    """Bad data: what was expected, what was found, and where.

    The parts of the place that do not apply are None. Frames, records and bytes count from 0, and
    lines from 1.

    Attributes:
        problem: the message without its place.
        file: the file's name.
        frame: the frame of a batch or recording.
        record: the record of a TFRecord file.
        line: the line of a text file.
        byte: the position in the data, after any decompression.
    """

    def __init__(
        self,
        problem: str,
        *,
        file: str | os.PathLike[str] | None = None,
        frame: int | None = None,
        record: int | None = None,
        line: int | None = None,
        byte: int | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.file = None if file is None else os.fspath(file)
        self.frame = frame
        self.record = record
        self.line = line
        self.byte = byte

    def __str__(self) -> str:
        units = {"frame": self.frame, "record": self.record, "line": self.line, "byte": self.byte}
        place = ", ".join(f"{unit} {at}" for unit, at in units.items() if at is not None)
        return ": ".join(part for part in (self.file, place, self.problem) if part)

    def within(
        self,
        file: str | None = None,
        *,
        frame: int | None = None,
        record: int | None = None,
        byte: int = 0,
    ) -> "FormatError":
        """Restates the place in a larger whole, of which the bad part starts at the given place."""
        self.file = self.file or file
        if frame is not None:
            self.frame = frame + (self.frame or 0)
        if record is not None:
            self.record = record + (self.record or 0)
        if self.byte is not None:
            self.byte += byte
        return self


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into one line that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error.name} is missing: install bbox-codec with its '{extra}' extra"
        if error.name == "cv2":
            extras = f"install bbox-codec with its '{extra},opencv' extras"
            message = f"cv2 is missing: {extras}, or with '{extra}' beside any build of OpenCV"
        raise ModuleNotFoundError(message, name=error.name) from None


def about(subject: str, error: Exception) -> Exception:
    """A `TypeError` again, or else a `ValueError`, that says what it is about."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{subject}: {error}")
