"""Which label file belongs to each picture."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._folders import Folders, folded, is_picture, split_named, stem_of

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
            by_folder[folder] = labels_by_stem(folder or os.sep, folders, pairing)
        pairing.labels.append(by_folder[folder].get(name[: name.rfind(".")]))
    pairing.unlabelled = [folder for folder, labels in by_folder.items() if not labels]
    return pairing


def labels_by_stem(folder: str, folders: Folders, pairing: Pairing) -> dict[str, str]:
    """The label files of a folder's pictures."""
    names = folders.listing(folder).files
    stems: set[str] | None = None
    labels: dict[str, str] = {}
    for place in _label_folders(folder, folders):
        pairing.searched.append(place)
        prefix = os.path.join(place, "")
        files = folders.listing(place).files
        texts = {name[:-4]: prefix + name for name in files if name[-4:].lower() == ".txt"}
        if not texts:
            continue
        stems = stems or {stem_of(name) for name in names if is_picture(name)}
        spare = {stem: texts.pop(stem) for stem in texts.keys() - stems}
        if spare:  # some may be the same name in other letters
            respelt = {folded(stem): stem for stem in stems - texts.keys()}
            for stem in [stem for stem in spare if folded(stem) in respelt]:
                texts[respelt[folded(stem)]] = spare.pop(stem)
        if texts or place != folder:
            pairing.unpaired += sorted(path for stem, path in spare.items() if _is_a_label(stem))
        labels = texts | labels
    return labels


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
