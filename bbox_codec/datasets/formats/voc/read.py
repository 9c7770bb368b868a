"""Pascal VOC files as an index."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .... import annotations
from ...._io import note_inputs, read_names, tracked
from ....annotations import FRACTIONS, Annotations
from ....errors import FormatError
from ....geometry.polygons import Polygons, lengths_of, starts_of
from ..._folders import folded, split_in_path, stem_of
from ..._index import Drawn, Index, Naming, Splits
from ..._naming import names_within_splits
from ..._problems import Reading
from ._layout import Pictures, SplitLists, root_of_source, set_root
from ._parse import Object, Page, parse
from .sniff import holds_annotations, xml_among

NAMES_FILE = "classes.txt"
_NO_PAGE = Page("", (0, 0), [])


class _Entry(NamedTuple):
    picture: str
    splits: Splits
    page: Page


def read(paths: list[str], reading: Reading) -> Index:
    source = paths[0]
    is_folder = os.path.isdir(source)
    root = root_of_source(source if is_folder else os.path.dirname(source))
    collector = _Collector(root, reading)
    if is_folder:
        collector.add_everything_under(source)
    else:
        for path in paths:
            collector.add_files(os.path.dirname(path), [os.path.basename(path)])
    reading.refuse_or_note(collector.errors, "pictures")
    entries = collector.entries
    found = [each for entry in entries for each in entry.page.objects]
    names = _class_names(root, {each.name for each in found}, reading)
    pictures = [entry.picture for entry in entries]
    splits = [entry.splits for entry in entries]
    sizes = np.array([entry.page.size for entry in entries], np.int64).reshape(-1, 2)
    starts = starts_of([len(entry.page.objects) for entry in entries])
    objects = _table(found, names, sizes.repeat(lengths_of(starts), axis=0))
    note_inputs(pictures)
    return Index(
        format="voc",
        source=source,
        task="detect" if objects.polygons is None else "segment",
        names=dict(enumerate(names)),
        locations=pictures,
        naming=lambda: Naming(names_within_splits(pictures, splits), splits),
        starts=starts[:-1],
        ends=starts[1:],
        objects=objects,
        stated_sizes=sizes,
        drawn=np.full(len(sizes), Drawn.PROBABLY_UPRIGHT, np.uint8),
        unread=partial(Counter, collector.unread),
    )


class _Collector:
    """Every split is read, since the names of all the objects decide the class ids."""

    def __init__(self, root: str, reading: Reading) -> None:
        self.entries: list[_Entry] = []
        self.errors: list[FormatError] = []
        self.unread: Counter[str] = Counter()
        self._root = root
        self._reading = reading
        self._lists: dict[str, SplitLists] = {}
        self._described: dict[str, str] = {}  # the XML file of each picture

    def add_everything_under(self, source: str) -> None:
        folders = [
            (folder, self.add_files(folder, xml_among(files)))
            for folder, files in self._reading.folders.walk(source)
            if holds_annotations(folder, files)
        ]
        for folder, pictures in folders:
            self._add_backgrounds(folder, pictures)
        for lists in self._lists.values():
            for stem, (path, line) in lists.unused.items():
                problem = f"expected the name of an XML file or a picture, found {stem[:200]!r}"
                self.errors.append(FormatError(problem, file=path, line=line))

    def add_files(self, folder: str, names: list[str]) -> Pictures:
        stems = {folded(stem_of(name)) for name in names}
        pictures = Pictures(folder, self._root, stems, self._reading.folders)
        splits_of = self._splits_in(folder)
        prefix = os.path.join(folder, "")
        note_inputs(prefix + name for name in names)
        for name in tracked(names, " files", len(names)):
            path = prefix + name
            stem = stem_of(name)
            try:
                self._add_file(path, stem, pictures, splits_of(stem))
            except FormatError as error:
                self.errors.append(error)
                self._described[pictures.find(stem, "") or ""] = path
        return pictures

    def _add_file(self, path: str, stem: str, pictures: Pictures, splits: Splits) -> None:
        page = parse(path, self.unread)
        picture = pictures.find(stem, page.file_name)
        if picture is None:
            self._reading.note(path, f"found no one picture for it in {pictures.folder}")
            picture = os.path.join(pictures.folder, f"{stem} (missing).jpg")
        if self._described.setdefault(picture, path) != path:
            raise FormatError(f"{self._described[picture]} describes {picture} too", file=path)
        if page.objects and not page.size[0]:
            page = page._replace(size=self._reading.size_of(picture))
        self.entries.append(_Entry(picture, splits, page))

    def _add_backgrounds(self, folder: str, pictures: Pictures) -> None:
        """Labelling tools save no file for a picture without objects."""
        splits_of = self._splits_in(folder)
        for picture in pictures.all():
            if picture not in self._described:
                self._described[picture] = ""
                splits = splits_of(stem_of(os.path.basename(picture)))
                self.entries.append(_Entry(picture, splits, _NO_PAGE))
                self._reading.note(picture, "took it as background, as it has no XML file")

    def _splits_in(self, folder: str) -> Callable[[str], Splits]:
        """What gives the splits of each of its files, by the stem."""
        base = folder
        while base != self._root and set_root(base) == base and base.startswith(self._root):
            base = os.path.dirname(base)
        lists_root = set_root(base)
        if lists_root not in self._lists:
            self._lists[lists_root] = SplitLists(lists_root, self._reading)
        lists = self._lists[lists_root]
        prefix = os.path.join(folder, "")[len(base) + 1 :]
        by_folder = split_in_path(folder, self._root)
        unlisted = (by_folder,) if by_folder else ()
        return lambda stem: lists.splits_of(prefix + stem) or unlisted


def _class_names(root: str, used: set[str], reading: Reading) -> list[str]:
    """In the order of the set's own list if it has one, and otherwise of the alphabet."""
    path = reading.folders.find(root, [NAMES_FILE])
    listed = list(read_names(path).values()) if path else []
    return listed + sorted(used.difference(listed))


def _table(found: list[Object], names: list[str], sizes: NDArray[np.int64]) -> Annotations:
    class_ids = {name: class_id for class_id, name in enumerate(names)}
    objects = annotations.adopt(
        np.reshape([each.xyxy for each in found], (-1, 4)) / np.tile(sizes, 2),
        np.array([class_ids[each.name] for each in found], np.int32),
        FRACTIONS,
        difficult=np.array([each.difficult for each in found], np.bool_),
        truncated=np.array([each.truncated for each in found], np.bool_),
    )
    if any(each.polygon for each in found):
        polygons = Polygons.of([[each.polygon] if each.polygon else [] for each in found])
        point_sizes = sizes.repeat(lengths_of(polygons.point_starts()), axis=0)
        objects.polygons = polygons.with_points(polygons.points / point_sizes)
    return objects
