"""An index as annotations/instances_<split>.json, with its pictures in images/<split>."""

import os
from typing import Any

from msgspec.json import encode

from ...._io import Outputs
from ..._chunks import FileNames, chunks, drop_flags, drop_rotations, numeric_ids
from ..._index import Index
from ..._naming import split_folders
from ..._problems import Reading
from ..._writing import Writing
from ._classes import flip_by_names
from ._files import UNSPLIT
from .entries import annotation_entries, categories
from .sniff import files_under


def write(index: Index, writing: Writing) -> None:
    index.require_boxes("COCO")
    parts = index.by_split()
    subsets = split_folders([split or UNSPLIT for split in parts])
    kind = "person_keypoints" if index.task == "pose" else "instances"
    paths = [
        os.path.join(writing.path, "annotations", f"{kind}_{subset}.json") for subset in subsets
    ]
    with writing.folder() as outputs:
        writing.refuse_others(_rivals(writing.path, paths, kind))
        for path in paths:
            outputs.check(path)
        for path, subset, part in zip(paths, subsets, parts.values()):
            _write_split(part, path, f"{writing.path}/images/{subset}", outputs, writing)
    if index.pose.flip and list(index.pose.flip) != flip_by_names(index.pose.names):
        writing.drop("flip_idx", 1)


def _rivals(folder: str, written: list[str], kind: str) -> list[str]:
    """Other splits may stay, but not files that would be read in place of the new ones."""
    subsets = {os.path.basename(path).removeprefix(kind) for path in written}
    rivals = {f"instances{subset}" for subset in subsets} if kind != "instances" else set()
    return [path for path in files_under(folder, Reading()) if os.path.basename(path) in rivals]


def _write_split(index: Index, path: str, folder: str, outputs: Outputs, writing: Writing) -> None:
    """Annotations are the bulk, so they go to the file as they come."""
    file_names = FileNames(index, writing)
    ids = numeric_ids(index, writing)
    images: list[dict[str, Any]] = []
    count = 0
    with outputs.open(path) as file:
        file.write(
            b'{"info":{},"licenses":[],"categories":%s,"annotations":[' % encode(categories(index))
        )
        for chunk in chunks(index):
            for number, picture, data in zip(chunk.numbers, chunk.pictures, chunk.files):
                name = file_names.claim(number, picture)
                outputs.write(f"{folder}/{name}", data)
                width, height = picture.size
                images.append(
                    {"id": ids[number], "file_name": name, "width": width, "height": height}
                )
            drop_flags(chunk.objects, writing)
            drop_rotations(chunk.objects, writing)
            entries = annotation_entries(
                index, chunk, ids[chunk.numbers.start : chunk.numbers.stop], count + 1
            )
            if entries:
                file.write(b"," * bool(count) + encode(entries)[1:-1])
            count += len(entries)
        file.write(b'],"images":%s}\n' % encode(images))
