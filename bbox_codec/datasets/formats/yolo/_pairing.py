"""Which label file belongs to each picture, and where the class names are."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .... import _io
from ....errors import FormatError
from ._find import Found
from ._folders import Folders, folded, is_picture, split_named, stem_of

_NOT_LABELS = re.compile(r"(?i)classes|labels|readme.*|licen[cs]e.*|notes")
_NAMES_FILES = ("obj.names", "classes.txt", "classes.names")


class Pairing(NamedTuple):
    labels: list[str | None]  # for each picture
    unpaired: list[str]
    unlabelled_splits: list[str]  # folders
    searched: list[str]  # folders


def pair(found: Found) -> Pairing:
    pairing, by_folder = Pairing([], [], [], []), {}
    for picture in found.pictures:
        folder, _, name = picture.rpartition(os.sep)
        if folder not in by_folder:
            by_folder[folder] = _labels_by_stem(folder or os.sep, found.folders, pairing)
        pairing.labels.append(by_folder[folder].get(stem_of(name)))
    if not any(pairing.labels):
        sought = ", ".join(pairing.searched[:6]) + ", ..." * (len(pairing.searched) > 6)
        example = stem_of(os.path.basename(found.pictures[0]))
        raise FormatError(f"found no label file, such as {example}.txt, in {sought}")
    pairing.unlabelled_splits.extend(
        folder
        for folder, labels in by_folder.items()
        if not labels and any(map(split_named, folder[len(found.folder) :].split(os.sep)))
    )
    return pairing


def _labels_by_stem(folder: str, folders: Folders, pairing: Pairing) -> dict[str, str]:
    stems = {stem_of(name) for name in folders.listing(folder).files if is_picture(name)}
    labels: dict[str, str] = {}
    for place in _label_folders(folder, folders):
        pairing.searched.append(place)
        prefix = os.path.join(place, "")
        texts = {
            name[:-4]: prefix + name
            for name in folders.listing(place).files
            if name[-4:].lower() == ".txt"
        }
        spare = {stem: texts.pop(stem) for stem in texts.keys() - stems}
        if spare:  # some may be the same name in other letters
            respelt = {folded(stem): stem for stem in stems - texts.keys()}
            texts |= {
                respelt[folded(stem)]: spare.pop(stem)
                for stem in list(spare)
                if folded(stem) in respelt
            }
        if texts or place != folder:
            pairing.unpaired.extend(
                sorted(
                    path
                    for stem, path in spare.items()
                    if not (_NOT_LABELS.fullmatch(stem) or split_named(stem))
                )
            )
        labels = texts | labels
    return labels


def _label_folders(folder: str, folders: Folders) -> Iterator[str]:
    parts = folder.split(os.sep)
    if last := max((i for i, part in enumerate(parts) if folded(part) == "images"), default=0):
        base, rest = os.sep.join(parts[:last]) or os.sep, ["labels", *parts[last + 1 :]]
        yield folders.find(base, rest) or os.path.join(base, *rest)
    yield folder


def names_of(found: Found, pairing: Pairing) -> dict[int, str] | None:
    if found.config and found.config.names:
        return found.config.names
    places = [found.folder]
    for folder in pairing.searched:
        # Labelling tools leave the file among the labels, or people move it beside their folder.
        parts = folder.split(os.sep)
        top = max(
            (i for i, part in enumerate(parts) if folded(part) in ("images", "labels")),
            default=len(parts),
        )
        places += (os.sep.join(parts[:end]) for end in range(len(parts), top - 1, -1))
    paths = [
        path
        for place in dict.fromkeys(filter(None, places))
        for name in _NAMES_FILES
        if (path := found.folders.find(place, [name]))
    ]
    lists = {path: names for path in paths if (names := _io.read_names(path))}
    longest = max(lists.values(), key=len, default=None)
    if longest and any(not names.items() <= longest.items() for names in lists.values()):
        raise FormatError(f"found class names that disagree in {' and '.join(lists)}")
    return longest
