"""Looking into folders whose names have crossed between operating systems."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from ..pictures.description import is_picture as is_picture

Finding = TypeVar("Finding")

_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[-_ ]?(?:\d{4}|set))?", re.IGNORECASE)


def folded(name: str) -> str:
    """The same for names that differ only in letter case or in how accents are encoded."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def _all_folded(names: list[str]) -> Iterable[str]:
    """For files' names, which cannot hold a NUL."""
    joined = "\0".join(names)
    return folded(joined).split("\0") if joined.isascii() else map(folded, names)


def split_named(name: str) -> str | None:
    """Which of train, val and test this is a usual name for, if any."""
    return match[1].lower() if (match := _SPLIT.fullmatch(name)) else None


def split_in_name(name: str) -> str | None:
    """The one split that a file's name mentions, as pets_train.record does."""
    splits = set(filter(None, map(split_named, re.split(r"[-_. ]", name))))
    return splits.pop() if len(splits) == 1 else None


def split_in_path(path: str, root: str) -> str | None:
    """The first split that a folder is named for, from `root` itself down to `path`."""
    folders = [os.path.basename(root), *os.path.relpath(path, root).split(os.sep)]
    return next(filter(None, map(split_named, [*folders[1:], folders[0]])), None)


def parts_of(path: str) -> list[str]:
    """The names in a path from any system. An absolute one starts with "/"."""
    path = os.path.expanduser(path.replace("\\", "/"))
    names = [part for part in path.split("/") if part not in ("", ".")]
    return ["/", *names] if path.startswith("/") else names


def head_of(path: str, size: int) -> bytes:
    """A file's first bytes, to tell its kind. Nothing if it cannot be read, or is a pipe."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    return b""


def stem_of(name: str) -> str:
    return name[: name.rfind(".")] if "." in name else name


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]


class Folders:
    """Lists each folder once. Hidden files, which include macOS's `._` files, do not exist here."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}
        self._file_names: dict[str, set[str]] = {}
        self._spellings: dict[str, dict[str, str]] = {}
        self._findings: dict[object, Any] = {}

    def once(self, look: Callable[[str, "Folders"], Finding], folder: str) -> Finding:
        """What `look` finds there. Telling a set's format and reading it ask the same things."""
        if (look, folder) not in self._findings:
            self._findings[look, folder] = look(folder, self)
        finding: Finding = self._findings[look, folder]
        return finding

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            found = Listing([], [])
            if os.path.isdir(folder):
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.name[0] != "." and entry.name != "__MACOSX":
                            names = found.folders if entry.is_dir() else found.files
                            names.append(entry.name)
            self._listings[folder] = Listing(*map(sorted, found))
        return self._listings[folder]

    def find(self, base: str, parts: Iterable[str]) -> str | None:
        """The existing path that these parts lead to from `base`, as the disk spells it."""
        for part in parts:
            if not os.path.exists(path := os.path.join(base, part)):
                name = self._spelling(base).get(folded(part)) if os.access(base, os.R_OK) else None
                if name is None:
                    return None
                path = os.path.join(base, name)
            base = path
        return os.path.abspath(base)

    def file_in(self, folder: str, name: str) -> str | None:
        """As `find` for one name, but from the listing, as lists name thousands of files."""
        if folder not in self._file_names:
            self._file_names[folder] = set(self.listing(folder).files)
        found = (
            name if name in self._file_names[folder] else self._spelling(folder).get(folded(name))
        )
        return found and f"{folder.rstrip(os.sep)}{os.sep}{found}"

    def pictures_in(self, folder: str) -> list[str]:
        """Their names, in sorted order."""
        return self.once(_pictures_in, folder)

    def pictures_under(self, folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
        """In sorted order. Links to folders are followed, but not round in a circle."""
        if (real := os.path.realpath(folder)) in above:
            return
        folders = self.listing(folder).folders
        prefix = os.path.join(folder, "")
        pictures = self.pictures_in(folder)
        subfolders = set(folders)
        for name in sorted(pictures + folders):
            if name in subfolders:
                yield from self.pictures_under(prefix + name, (*above, real))
            else:
                yield prefix + name

    def walk(self, folder: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
        """Each folder from this one down, with its files, in sorted order."""
        real = os.path.realpath(folder)
        if real in above:
            return
        files, folders = self.listing(folder)
        yield folder, files
        for name in folders:
            yield from self.walk(os.path.join(folder, name), (*above, real))

    def _spelling(self, folder: str) -> dict[str, str]:
        if folder not in self._spellings:
            files, folders = self.listing(folder)
            names = files + folders
            self._spellings[folder] = dict(zip(_all_folded(names), names))
        return self._spellings[folder]


def _pictures_in(folder: str, folders: Folders) -> list[str]:
    return list(filter(is_picture, folders.listing(folder).files))
