"""What a reader repaired, ignored or skipped."""

import pathlib
from dataclasses import dataclass, field
from typing import NamedTuple

from .._choices import OnError, check_choice
from .._io import Path, printable
from ..errors import FormatError
from ..geometry import Size
from ._folders import Folders
from ._stores import Files, Store, describe


class Problem(NamedTuple):
    """Something in a data set that was repaired, ignored or skipped.

    Attributes:
        path: the file or folder that it is in.
        line: the line of a text file, counted from 1.
        message: what was found, and what was done about it.
        is_damage: whether a picture was left out, which only `on_error="skip"` allows.
    """

    path: pathlib.Path
    line: int | None
    message: str
    is_damage: bool = False

    def __str__(self) -> str:
        return printable(str(FormatError(self.message, file=self.path, line=self.line)))


@dataclass
class Reading:
    """What the formats share while one source is opened.

    Attributes:
        split: the only one that is wanted.
        skips: whether pictures with errors are left out, and not refused.
        needs_one_split: whether a config is an error without a split, as it is for training.
    """

    split: str | None = None
    skips: bool = False
    needs_one_split: bool = False
    folders: Folders = field(default_factory=Folders)
    problems: list[Problem] = field(default_factory=list)
    store: Store = field(default_factory=Files)  # for a reader that must look at a picture

    @classmethod
    def of(cls, split: str | None, on_error: str) -> "Reading":
        check_choice("on_error", on_error, OnError)
        return cls(split, skips=on_error == "skip")

    def size_of(self, picture: str) -> Size:
        """Upright, for labels in pixels that state no size."""
        try:
            return describe(self.store.source(picture)).size
        except FormatError as error:
            error.problem += "; its labels give no width and height either"
            raise error.within(picture) from None

    def note(self, path: Path, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(pathlib.Path(path), line, message))

    def refuse_or_note(self, errors: list[FormatError], what: str) -> None:
        refuse_or_note(errors, what, self.skips, self.problems)


def refuse_or_note(errors: list[FormatError], what: str, skips: bool, notes: list[Problem]) -> None:
    """Raises the first error with their count, or else notes each one's picture as left out."""
    if errors and not skips:
        first = errors[0]
        first.problem += f" ({what} affected: {len(errors)}; `on_error='skip'` leaves them out)"
        raise first
    for error in errors:
        record = "" if error.record is None else f"record {error.record}: "
        message = f"skipped: {record}{error.problem}"
        notes.append(Problem(pathlib.Path(error.file or ""), error.line, message, is_damage=True))
