"""Which label file belongs to each picture."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._folders import Folders, folded, split_named, stem_of

_NOT_LABELS = re.compile(r"(?i)classes|labels|readme.*|licen[cs]e.*|notes")
_PICTURE_FOLDERS = ("images", "jpegimages")


@dataclass
class Pairing:
    labels: list[str | None] = field(default_factory=list)  # for each picture
    unpaired: list[str] = field(default_factory=list)  # label files
    unlabelled: list[str] = field(default_factory=list)  # folders of pictures
    searched: list[str] = field(default_factory=list)  # folders


def pair(pictures: list[str], folders: Folders) -> Pairing:
    pairing = Pairing()
    by_folder: dict[str, dict[str, str]] = {}
    for picture in pictures:
        folder, _, name = picture.rpartition(os.sep)
        if folder not in by_folder:
            found = folders.once(labels_of_folder, folder or os.sep)
            by_folder[folder] = found.by_stem
            pairing.unpaired += found.unpaired
            pairing.searched += found.searched
        pairing.labels.append(by_folder[folder].get(name[: name.rfind(".")]))
    pairing.unlabelled = [folder for folder, labels in by_folder.items() if not labels]
    return pairing


class FolderLabels(NamedTuple):
    by_stem: dict[str, str]  # the label files of one folder's pictures
    unpaired: list[str]
    searched: list[str]


def labels_of_folder(folder: str, folders: Folders) -> FolderLabels:
    stems: set[str] | None = None
    labels: dict[str, str] = {}
    unpaired = []
    searched = list(_label_folders(folder, folders))
    for place in searched:
        prefix = os.path.join(place, "")
        files = folders.listing(place).files
        texts = {name[:-4]: prefix + name for name in files if name[-4:].lower() == ".txt"}
        if not texts:
            continue
        stems = stems or set(map(stem_of, folders.pictures_in(folder)))
        spare = {stem: texts.pop(stem) for stem in texts.keys() - stems}
        if spare:  # some may be the same name in other letters
            respelt = {folded(stem): stem for stem in stems - texts.keys()}
            for stem in [stem for stem in spare if folded(stem) in respelt]:
                texts[respelt[folded(stem)]] = spare.pop(stem)
        if texts or place != folder:
            unpaired += sorted(path for stem, path in spare.items() if _is_a_label(stem))
        labels = texts | labels
    return FolderLabels(labels, unpaired, searched)


def _is_a_label(stem: str) -> bool:
    return not (_NOT_LABELS.fullmatch(stem) or split_named(stem))


def _label_folders(folder: str, folders: Folders) -> Iterator[str]:
    parts = folder.split(os.sep)
    known = [i for i, part in enumerate(parts) if folded(part) in _PICTURE_FOLDERS]
    if known:
        base = os.sep.join(parts[: known[-1]]) or os.sep
        rest = ["labels", *parts[known[-1] + 1 :]]
        yield folders.find(base, rest) or os.path.join(base, *rest)
    yield folder
