"""Where the pictures and the splits of a folder of XML files are."""

import os
import re
from collections.abc import Iterator

from ...._io import read_lines
from ..._folders import Folders, folded, is_picture, parts_of, split_named, stem_of
from ..._index import Splits
from ..._problems import Reading

_USUAL_FOR_PICTURES = ("jpegimages", "images")
_NOT_PICTURES = re.compile(r"(?i)segmentation.*|masks?|.*visuali[sz]ations?")
_USUAL_FOR_XML = re.compile(r"(?i)annotations?|annots?|xmls?|labels?")
_OF_ONE_CLASS = re.compile(r".*\s(-1|0|1)")  # as the lines of dog_train.txt are
_COMBINED = "trainval"


def set_root(folder: str) -> str:
    return os.path.dirname(folder) if _USUAL_FOR_XML.fullmatch(os.path.basename(folder)) else folder


def root_of_source(folder: str) -> str:
    """A source may be only the folder of XML files, or one split of that."""
    parent = os.path.dirname(folder)
    is_a_split_of_them = split_named(os.path.basename(folder)) and set_root(parent) != parent
    return set_root(parent if is_a_split_of_them else folder)


class Pictures:
    """Those that the XML files of one folder can describe."""

    def __init__(self, folder: str, root: str, stems: set[str], folders: Folders) -> None:
        self.folder = folder
        self._by_stem: dict[str, list[str]] = {}
        best = (-1, 0)
        for candidate in _candidates(folder, root, folders):
            by_stem = _by_stem(candidate, folders)
            is_usual = candidate == folder or not {
                *map(folded, candidate.split(os.sep))
            }.isdisjoint(_USUAL_FOR_PICTURES)
            matches = len(stems & by_stem.keys())
            rank = (bool(matches) + (bool(by_stem) and is_usual), matches)
            if rank > best and rank[0]:
                best = rank
                self.folder = candidate
                self._by_stem = by_stem

    def all(self) -> list[str]:
        return [
            os.path.join(self.folder, name) for names in self._by_stem.values() for name in names
        ]

    def find(self, stem: str, stated_name: str) -> str | None:
        """People rename both files and leave <filename> as it was, so the stem comes first."""
        names = self._by_stem.get(folded(stem), [])
        if len(names) != 1:
            names = self._likeliest(names, stem, stated_name)
        return os.path.join(self.folder, names[0]) if len(names) == 1 else None

    def _likeliest(self, names: list[str], stem: str, stated_name: str) -> list[str]:
        stated = folded("".join(parts_of(stated_name)[-1:]))
        names = names or self._by_stem.get(stem_of(stated) if is_picture(stated) else stated, [])
        for is_meant in lambda name: stem_of(name) == stem, lambda name: folded(name) == stated:
            names = list(filter(is_meant, names)) or names
        return names


def _by_stem(folder: str, folders: Folders) -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for name in folders.pictures_in(folder):
        by_stem.setdefault(folded(stem_of(name)), []).append(name)
    return by_stem


def _candidates(folder: str, root: str, folders: Folders) -> Iterator[str]:
    """The folder itself, and those at its place under a sibling. Another split's is never one."""
    yield folder
    parts = os.path.relpath(folder, root).split(os.sep) if folder != root else []
    for depth in reversed(range(len(parts))):
        is_usual = _USUAL_FOR_XML.fullmatch(parts[depth])
        parent = os.path.join(root, *parts[:depth])
        for sibling in folders.listing(parent).folders:
            may_hold_them = is_usual or folded(sibling) in _USUAL_FOR_PICTURES
            if may_hold_them and not _NOT_PICTURES.fullmatch(sibling) and not split_named(sibling):
                yield from filter(None, [folders.find(parent, [sibling, *parts[depth + 1 :]])])
        if is_usual:
            yield os.path.join(parent, *parts[depth + 1 :])


class SplitLists:
    """The lists in ImageSets/Main, which name XML files by their stems."""

    def __init__(self, root: str, reading: Reading) -> None:
        self._splits: dict[str, Splits] = {}
        self.unused: dict[str, tuple[str, int]] = {}  # the file and line of each
        folders = reading.folders
        folder = folders.find(root, ["ImageSets", "Main"]) or folders.find(root, ["ImageSets"])
        names = (
            [name for name in folders.listing(folder).files if name.lower().endswith(".txt")]
            if folder
            else []
        )
        for name in sorted(names, key=lambda name: folded(stem_of(name)) == _COMBINED):
            self._add(os.path.join(folder or "", name), stem_of(name), reading)

    def _add(self, path: str, name: str, reading: Reading) -> None:
        lines = read_lines(path)
        if "_" in name and all(map(_OF_ONE_CLASS.fullmatch, filter(None, lines))):
            return
        if not lines:
            reading.note(path, "the list is empty")
        split = split_named(name) or name
        for number, line in enumerate(lines, 1):
            key = folded(stem_of(line) if is_picture(line) else line).replace("\\", "/")
            known = self._splits.get(key, ())
            repeats_others = known and folded(name) == _COMBINED
            if line and split not in known and not repeats_others and folded(name) != "default":
                self._splits[key] = (*known, split)
                self.unused.setdefault(key, (path, number))

    def __bool__(self) -> bool:
        return bool(self._splits)

    def splits_of(self, stem: str) -> Splits:
        key = folded(stem)
        self.unused.pop(key, None)
        return self._splits.get(key, ())
