"""Text that comes from users: reading it, and showing it safely."""

import os
import re

from ..errors import FormatError
from ._inputs import note_inputs
from ._source import Path

MAX_TEXT_SIZE = 2**28
_FIRST_READ_SIZE = 2**15
# Controls, line separators, overrides of direction, and surrogates.
_CONTROLS = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
NOT_UTF8 = "expected UTF-8 text: save the file with that encoding"


def read_bytes(path: Path, limit: int, what: str, *, was_named: bool = True) -> bytes:
    """A whole file, unless it has more than `limit` bytes of `what`.

    One that was found in a folder, and not named by the user, is never waited for if it is a pipe.
    """
    if was_named:
        note_inputs([path])
    # open() takes three times as long for a small file.
    descriptor = os.open(path, os.O_RDONLY if was_named else os.O_RDONLY | os.O_NONBLOCK)
    try:
        data = os.read(descriptor, _FIRST_READ_SIZE)
        if len(data) == _FIRST_READ_SIZE and (size := os.fstat(descriptor).st_size):
            if size > limit:
                raise _too_long(path, limit, what)
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                file.seek(0)
                return file.read()
        while len(data) <= limit and (more := os.read(descriptor, len(data))):
            data += more
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)
    if len(data) > limit:
        raise _too_long(path, limit, what)
    return data


def _too_long(path: Path, limit: int, what: str) -> FormatError:
    return FormatError(f"expected at most {limit} bytes of {what}", file=path)


def read_text(path: Path, limit: int = MAX_TEXT_SIZE) -> str:
    """A UTF-8 file's text, without a byte order mark."""
    data = read_bytes(path, limit, "text")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(NOT_UTF8, file=path, line=data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise FormatError(NOT_UTF8, file=path, line=text.count("\n", 0, text.index("\0")) + 1)
    return text


def read_lines(path: Path, limit: int = MAX_TEXT_SIZE) -> list[str]:
    """A text file's lines, stripped, whichever system's line ends it has."""
    text = read_text(path, limit).rstrip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return list(map(str.strip, text.split("\n"))) if text else []


def read_names(path: Path) -> dict[int, str]:
    """Reads class names from a UTF-8 file with one on each line.

    Args:
        path: the file.

    Returns:
        The names by id, counted from 0.

    Raises:
        FormatError: if the file is not UTF-8, or has a blank line before its last name.
    """
    names = read_lines(path)
    if not all(names):
        problem = "found a blank line, which may or may not stand for a class: name it or remove it"
        raise FormatError(problem, file=path, line=names.index("") + 1)
    return dict(enumerate(names))


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal does not obey them."""
    if text.isprintable():
        return text
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)
