"""An index as Annotations/, JPEGImages/, the lists in ImageSets/Main/, and the class names."""

import os
from collections.abc import Iterable
from html import escape

import numpy as np

from ....geometry import Size
from ... import _chunks
from ..._chunks import Chunk, FileNames
from ..._folders import Folders, stem_of
from ..._index import Index
from ..._naming import distinct_class_names, split_folders
from ..._writing import Writing
from .read import NAMES_FILE

_PAGE = """\
<annotation>
  <folder>JPEGImages</folder>
  <filename>{name}</filename>
  <size><width>{size[0]}</width><height>{size[1]}</height><depth>3</depth></size>
  <segmented>0</segmented>
{objects}</annotation>
"""
_OBJECT = """\
  <object>
    <name>{}</name>
    <pose>Unspecified</pose>
    <truncated>{:d}</truncated>
    <difficult>{:d}</difficult>
    <bndbox><xmin>{:.10g}</xmin><ymin>{:.10g}</ymin><xmax>{:.10g}</xmax><ymax>{:.10g}</ymax></bndbox>
{}  </object>
"""
_DECIMALS = 3


def write(index: Index, writing: Writing) -> None:
    index.require_boxes("VOC")
    names = distinct_class_names(index.names)
    writing.drop("spellings of class names", sum(names[i] != index.names[i] for i in names))
    escaped = {class_id: escape(name) for class_id, name in names.items()}
    lists: dict[str, list[str]] = {split: [] for split in index.splits}
    file_names = FileNames(index, writing)
    written: set[str] = set()
    with writing.folder() as outputs:

        def add(name: str, data: bytes) -> None:
            outputs.write(os.path.join(writing.path, name), data)
            written.add(name)

        for chunk in _chunks.chunks(index):
            texts = _objects_of_each(chunk, escaped, writing)
            for number, picture, data, objects in zip(
                chunk.numbers, chunk.pictures, chunk.files, texts
            ):
                name = file_names.claim(number, picture)
                add(f"JPEGImages/{name}", data)
                add(f"Annotations/{stem_of(name)}.xml", _page(name, picture.size, objects))
                for split in index.picture_splits[number]:
                    lists[split].append(stem_of(name))
        for split, stems in zip(split_folders(list(lists)), lists.values()):
            add(f"ImageSets/Main/{split}.txt", _lines(stems))
        add(NAMES_FILE, _lines(names.values()))
        writing.refuse_others(_others(writing.path, written))
    _chunks.drop_ids(index, writing)


def _page(name: str, size: Size, objects: str) -> bytes:
    return _PAGE.format(name=escape(os.path.basename(name)), size=size, objects=objects).encode()


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _objects_of_each(chunk: Chunk, names: dict[int, str], writing: Writing) -> list[str]:
    chunk = _chunks.without_crowds(chunk, writing)
    objects = chunk.objects
    _chunks.drop_keypoints(objects, writing)
    _chunks.drop_rotations(objects, writing)
    boxes = (objects.xyxy * np.tile(chunk.sizes(), 2)).round(_DECIMALS)
    columns = (
        objects.class_id.tolist(),
        objects.truncated.tolist(),
        objects.difficult.tolist(),
        boxes.tolist(),
    )
    texts = [
        _OBJECT.format(names[class_id], truncated, difficult, *box, polygon)
        for class_id, truncated, difficult, box, polygon in zip(*columns, _polygons(chunk, writing))
    ]
    return ["".join(texts[start:end]) for start, end in chunk.spans()]


def _polygons(chunk: Chunk, writing: Writing) -> list[str]:
    """As Roboflow writes them."""
    texts = [""] * len(chunk.objects)
    rows = np.flatnonzero(chunk.objects.has_outline()).tolist()
    if not rows:
        return texts
    rings = chunk.in_pixels(_chunks.single_rings(chunk.objects, writing))
    points = rings.points.round(_DECIMALS).tolist()
    starts = rings.point_starts().tolist()
    for row in rows:
        ring = points[starts[row] : starts[row + 1]]
        tags = "".join(f"<x{i}>{x}</x{i}><y{i}>{y}</y{i}>" for i, (x, y) in enumerate(ring, 1))
        texts[row] = f"    <polygon>{tags}</polygon>\n" if ring else ""
        writing.drop("empty outlines", not ring)
    return texts


def _others(folder: str, written: set[str]) -> list[str]:
    """One list of classes and one of each split serve the whole folder."""
    folders = Folders()
    tops = [os.path.join(folder, name) for name in ("Annotations", "JPEGImages", "ImageSets")]
    paths = (
        os.path.join(each, name)
        for top in tops
        for each, files in folders.walk(top)
        for name in files
    )
    return [path for path in paths if os.path.relpath(path, folder) not in written]
