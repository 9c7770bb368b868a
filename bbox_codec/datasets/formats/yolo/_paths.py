"""Where the paths in a config lead, now that the data set may have moved."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..._folders import Folders, folded, parts_of, split_named
from ._config import Config

_DARKNET_FOLDERS_ABOVE = 2  # its paths start from its root, and its configs lie in cfg/ or data/x/
_USUAL_PREFIXES = ("..", "data")  # Roboflow and CVAT write these before paths that have none


class Place(NamedTuple):
    path: str
    note: str | None = None  # says which one was taken, where a user might expect another
    is_as_written: bool = True


def tails(parts: list[str], split: str | None) -> Iterator[list[str]]:
    """A path without its first names, longest first, except those that could be another split."""
    kind = split and split_named(split)
    names_the_split = [bool(kind) and split_named(part) == kind for part in parts]
    for start in range(1, len(parts)):
        is_bare = list(map(folded, parts[start:])) == ["images"]
        if not is_bare and any(names_the_split[start:]) == any(names_the_split):
            yield parts[start:]


class Locator:
    """For one config."""

    def __init__(self, config: Config, folders: Folders) -> None:
        self._config = config
        self._folders = folders
        self._roots = self._find_roots()

    def bases(self) -> list[str]:
        """The folders that a relative path may start from, likeliest first."""
        folder = self._config.folder
        own = [folder]
        if self._config.path.lower().endswith(".data"):
            for _ in range(_DARKNET_FOLDERS_ABOVE):
                own.append(os.path.dirname(own[-1]))
        return list(dict.fromkeys([*self._roots, *own]))

    def _find_roots(self) -> list[str]:
        """The folders that `path:` can mean. Ultralytics starts it from two of these."""
        if not self._config.root:
            return []
        bases = self._config.folder, os.getcwd(), os.path.abspath("datasets")
        found = (self._folders.find(base, parts_of(self._config.root)) for base in bases)
        by_real_path: dict[str, str] = {}
        for root in filter(None, found):
            by_real_path.setdefault(os.path.realpath(root), root)
        return list(by_real_path.values())

    def locate(self, written: str, split: str | None) -> Place | None:
        """A missing folder never turns into one that another path of the config leads to."""
        place = self._locate(written, split)
        if place is None or place.is_as_written:
            return place
        for key in self._config.splits:
            for other in self._config.entries[key]:
                rival = self._locate(other, key) if parts_of(other) != parts_of(written) else None
                if rival and rival.path == place.path:
                    return None
        return place

    def _locate(self, written: str, split: str | None) -> Place | None:
        parts = parts_of(written)
        is_absolute = parts[:1] == ["/"]
        if self._roots and not is_absolute:
            found = [place for root in self._roots if (place := self._under(root, parts, split))]
            if len(found) > 1:
                return found[0]._replace(
                    note=f"took {found[0].path}, though {found[1].path} is there too"
                )
            if found:
                return found[0]
        own_bases = self.bases()[len(self._roots) :] or [self._config.folder]
        has_lost_its_root = bool(self._config.root) and not is_absolute
        place = None if has_lost_its_root else self._under_any(own_bases, parts, split)
        if place:
            return place
        whole = parts_of(self._config.root) + parts if has_lost_its_root else parts
        guesses = [*tails(whole, split), parts] if has_lost_its_root else tails(whole, split)
        for tail in guesses:
            if place := self._under_any(own_bases, tail, split):
                as_written = (
                    os.path.join(self._config.root, written) if has_lost_its_root else written
                )
                return Place(
                    place.path, f"took {place.path} for {as_written}, which is not there", False
                )
        return None

    def _under_any(self, bases: list[str], parts: list[str], split: str | None) -> Place | None:
        return next(filter(None, (self._under(base, parts, split) for base in bases)), None)

    def _under(self, base: str, parts: list[str], split: str | None) -> Place | None:
        as_written = self._folders.find(base, parts)
        may_drop_its_prefix = (
            parts[:1] and parts[0] in _USUAL_PREFIXES and parts[1:] in tails(parts, split)
        )
        own = self._folders.find(base, parts[1:]) if may_drop_its_prefix else None
        if (
            own and as_written and own != as_written and parts[0] == ".."
        ):  # a set outranks its parent
            return Place(own, f"took {own}, though {as_written} is there too", False)
        if as_written:
            return Place(as_written)
        return Place(own, None, False) if own else None
