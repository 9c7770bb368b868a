"""Which annotation files make up a set, and where their pictures are."""

import os
import re
from collections import Counter
from typing import NamedTuple

from ..._folders import folded, parts_of, split_in_name, split_in_path, split_named, stem_of
from ..._problems import Reading
from .sniff import files_under

UNSPLIT = "default"  # as CVAT calls it
_KIND_AND_SUBSET = re.compile(
    r"(?is)(instances|person_keypoints|captions|stuff|panoptic|image_info|labels)_(.+)"
)
_KINDS_WITH_OBJECTS = ("", "instances", "person_keypoints")
_MOST_FOLDERS = 16


class AnnotationFile(NamedTuple):
    path: str
    kind: str
    subset: str  # as the file's name spells it
    split: str | None

    @classmethod
    def at(cls, path: str, root: str) -> "AnnotationFile":
        name = os.path.basename(path)
        match = _KIND_AND_SUBSET.fullmatch(stem_of(name))
        kind, subset = (match[1].lower(), match[2]) if match else ("", stem_of(name))
        other_name = subset if match and folded(subset) != UNSPLIT else None
        in_path = split_in_path(os.path.dirname(path), root)
        split = split_named(subset) or other_name if match else split_in_name(name)
        return cls(path, kind, subset, split or in_path)

    @property
    def root(self) -> str:
        folder = os.path.dirname(self.path)
        is_apart = folded(os.path.basename(folder)) in ("annotations", "annotation", "labels")
        return os.path.dirname(folder) if is_apart else folder


def annotation_files(paths: list[str], reading: Reading) -> list[AnnotationFile]:
    if not os.path.isdir(paths[0]):
        return [AnnotationFile.at(path, os.path.dirname(path)) for path in paths]
    found = [AnnotationFile.at(path, paths[0]) for path in files_under(paths[0], reading)]
    with_instances = {(file.root, file.subset) for file in found if file.kind == "instances"}
    chosen = []
    for file in found:
        if file.kind == "person_keypoints" and (file.root, file.subset) in with_instances:
            reading.note(file.path, "took the instances instead: open this file for its keypoints")
        elif file.kind in _KINDS_WITH_OBJECTS:
            chosen.append(file)
        else:
            reading.note(file.path, f"ignored its {file.kind.replace('_', ' ')}")
    return chosen or found


class PictureFinder:
    """For one annotation file. It never looks outside the data set, whatever a name says."""

    def __init__(self, file: AnnotationFile, reading: Reading) -> None:
        self._folders = reading.folders
        self._bases = list(dict.fromkeys(self._likely_folders(file)))
        self._places: dict[str, list[str]] = {}

    def _likely_folders(self, file: AnnotationFile) -> list[str]:
        parents = [
            self._folders.find(file.root, [name]) for name in ("images", "JPEGImages", "data")
        ]
        shared = [*filter(None, parents), file.root]
        named = []
        alike = []
        for parent in shared:
            for name in self._folders.listing(parent).folders:
                if folded(name) == folded(file.subset):
                    named.append(os.path.join(parent, name))
                elif file.split and split_in_name(name) == file.split:
                    alike.append(os.path.join(parent, name))
        own = named or alike
        inner = filter(None, (self._folders.find(folder, ["images"]) for folder in own))
        return [*own, *inner, *shared, os.path.dirname(file.path)]

    def find_all(self, names: list[str]) -> tuple[list[str], list[int]]:
        """Each picture's path, or where it should be; and the numbers of the missing ones."""
        found = list(map(self._find, names))
        if all(found) and len(set(found)) == len(found):
            return found, []
        uses = Counter(path for path, _ in set(zip(found, names)))
        # Two names that lead to one file have lost the folders that told them apart.
        missing = [number for number, path in enumerate(found) if not path or uses[path] > 1]
        for number in missing:
            inside = [part for part in parts_of(names[number]) if part not in ("..", "/")]
            found[number] = os.path.join(self._bases[0], *inside or ["_"])
        return found, missing

    def _find(self, name: str) -> str:
        written, _, base_name = name.replace("\\", "/").rpartition("/")
        if written not in self._places:
            self._places[written] = self._folders_for(parts_of(written))
        for folder in self._places[written]:
            if path := self._folders.file_in(folder, base_name):
                return path
        return ""

    def _folders_for(self, parts: list[str]) -> list[str]:
        """Those for the longest end of the path that exists."""
        for start in range(max(len(parts) - _MOST_FOLDERS, 0), len(parts)):
            tail = parts[start:]
            if ".." not in tail and "/" not in tail:
                found = (self._folders.find(base, tail) for base in self._bases)
                if folders := list(filter(None, found)):
                    return folders
        return self._bases
