"""The categories of a set's files as one list of classes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ....errors import FormatError
from ..._index import Pose
from ._schema import Category, Classes, File, Id


class ClassTable(NamedTuple):
    names: dict[int, str]
    category_ids: dict[int, Id] | None  # by class, if the files agree on them
    by_file: dict[str, dict[Id, int]]  # the class of each category id


def class_table(files: dict[str, File | Classes]) -> ClassTable:
    """Classes count from 0 in the order of their ids, whichever splits are read."""
    lists = {path: _by_id(file.categories, path) for path, file in files.items()}
    parents = _unused_parents(list(files.values()))
    pairs = {(id, name) for names in lists.values() for id, name in names.items()} - parents
    ordered = sorted(pairs, key=lambda pair: (isinstance(pair[0], str), pair))
    ids = [id for id, _ in ordered]
    if len(set(ids)) == len(ids):
        classes = {pair: number for number, pair in enumerate(ordered)}
        category_ids = dict(enumerate(ids))
    else:  # each file numbers its categories in its own way
        by_name = {
            name: number for number, name in enumerate(dict.fromkeys(name for _, name in ordered))
        }
        classes = {pair: by_name[pair[1]] for pair in ordered}
        category_ids = None
    by_file = {
        path: {id: classes[id, name] for id, name in names.items() if (id, name) in classes}
        for path, names in lists.items()
    }
    names = dict(sorted((number, name) for (_, name), number in classes.items()))
    return ClassTable(names, category_ids, by_file)


def _by_id(categories: list[Category], path: str) -> dict[Id, str]:
    names: dict[Id, str] = {}
    for category in categories:
        if names.setdefault(category.id, str(category.name)) != str(category.name):
            both = f"{names[category.id]!r} and {category.name!r}"
            raise FormatError(f"category {category.id!r} has two names, {both}", file=path)
    return names


def _unused_parents(files: list[File | Classes]) -> set[tuple[Id, str]]:
    """Roboflow adds a category above the real ones, which would take up a class."""
    parents: set[tuple[Id, str]] = set()
    for file in files:
        for first in file.categories[:1]:
            is_parent = any(other.supercategory == first.name for other in file.categories[1:])
            if first.id == 0 and is_parent:
                parents.add((first.id, str(first.name)))
    if parents and any(each.category_id in (0, "0") for file in files for each in file.annotations):
        return set()
    return parents


def pose_of(categories: list[Category], count: int) -> Pose:
    """If categories differ in their points, those have no one meaning."""
    kinds = {tuple(map(str, each.keypoints)): each for each in categories if each.keypoints}
    if len(kinds) != 1:
        return Pose()
    ((names, category),) = kinds.items()
    if len(names) != count:
        return Pose()
    pairs = category.skeleton or []
    first = 0 if any(0 in pair for pair in pairs) else 1
    skeleton = [
        (a - first, b - first) for a, b in pairs if min(a, b) >= 0 and max(a, b) < count + first
    ]
    return Pose(names, flip_by_names(names), skeleton)


def flip_by_names(names: Sequence[str]) -> list[int] | None:
    """Points named left and right swap in a mirror."""
    other = {"left": "right", "right": "left"}
    lower = [name.lower() for name in names]
    mirrored = [re.sub("left|right", lambda side: other[side[0]], name) for name in lower]
    numbers = {name: number for number, name in enumerate(lower)}
    if mirrored == lower or len(numbers) != len(lower) or set(mirrored) != set(lower):
        return None
    return [numbers[name] for name in mirrored]
